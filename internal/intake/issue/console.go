package issue

import (
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/markdown"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/text"
)

var (
	promptedRE = text.Regexp(`(?m)^[ \t]*> +(\S.*)$`)
	callRE     = text.Regexp(`^[\w:]+\(`)
)

// isExpression reports whether a text is an expression that does more than name something.
func isExpression(s string) bool {
	_, parses := parse("x = " + s + "\n")
	isOther := shell.Starts(s) || fileNameRE().MatchString(s+" ") || strings.HasPrefix(s, "[!") // the last is a quote's label, such as [!TIP]
	return parses && (callRE().MatchString(s) || (strings.ContainsAny(s, `([{"?=+*/%-.`) && !isOther))
}

// expressionsIn returns the expressions in the input of a console, each on one line.
func expressionsIn(input string) (expressions []string) {
	pending := ""
	for line := range strings.Lines(input) {
		if pending = strings.TrimSpace(pending + " " + strings.TrimSpace(line)); pending != "" && nesting(pending)+strings.Count(pending, "(")-strings.Count(pending, ")") <= 0 {
			expressions, pending = append(expressions, pending), ""
		}
	}
	return slices.DeleteFunc(expressions, func(e string) bool { return e == "exit" })
}

// findConsole makes a step of the expressions in a report that has a console session and no command for
// it, or has nothing else to run.
func (r *report) findConsole() {
	hasConfig := slices.ContainsFunc(r.items, func(it item) bool { return it.piece != nil && it.piece.isTerraform() })
	var prompted, loose []string
	for _, it := range r.items {
		if it.section == markdown.Expected || it.section == markdown.Context {
			continue
		}
		for _, m := range promptedRE().FindAllStringSubmatch(it.code+it.prose, 20) {
			prompted = append(prompted, strings.TrimSpace(m[1]))
		}
		if code := strings.TrimSpace(it.code); callRE().MatchString(code) {
			loose = append(loose, expressionsIn(code)[:min(1, len(expressionsIn(code)))]...)
		}
		for _, m := range spanRE().FindAllStringSubmatch(it.prose, 8) {
			if code := strings.TrimPrefix(m[1], "> "); callRE().MatchString(code) && !strings.HasSuffix(code, "()") {
				loose = append(loose, code)
			}
		}
	}
	if len(prompted) == 0 && !hasConfig {
		prompted = loose
	}
	for _, e := range prompted {
		if isExpression(e) && !slices.Contains(r.typed, e) {
			r.typed = append(r.typed, e)
		}
	}
}

// withConsole gives the steps the expressions that findConsole found, one step for each, since a
// console that reads from a pipe prints only its last result.
func (r *report) withConsole(actions []action) (all []action) {
	isConsole := func(a action) bool { return a.command != nil && a.command.Subcommand() == "console" }
	if len(r.typed) > 0 && !slices.ContainsFunc(actions, isConsole) {
		actions = append(actions, action{command: new(shell.Run("console"))})
	}
	for _, a := range actions {
		if !isConsole(a) {
			all = append(all, a)
			continue
		}
		expressions := expressionsIn(a.command.Stdin)
		if len(expressions) < 2 && len(r.typed) > len(expressions) && len(slices.DeleteFunc(slices.Clone(actions), func(a action) bool { return !isConsole(a) })) == 1 {
			expressions = r.typed
		}
		for _, e := range expressions {
			step := *a.command
			step.Stdin, step.MayFail = e+"\n", len(expressions) > 1
			all = append(all, action{command: &step})
		}
		if len(expressions) == 0 {
			all = append(all, a)
		}
	}
	return all
}
