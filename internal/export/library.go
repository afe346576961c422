package export

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/text"
)

//go:embed runtime
var runtimeFiles embed.FS

// judgeFunction returns the body of the shell function that applies the runner's rules.
func judgeFunction() string {
	var b strings.Builder
	for _, rule := range runner.Rules() {
		var tests []string
		for _, fact := range rule.When {
			tests = append(tests, fmt.Sprintf(`[ -n "$%s" ] && `, fact))
		}
		for _, fact := range rule.Unless {
			tests = append(tests, fmt.Sprintf(`[ -z "$%s" ] && `, fact))
		}
		outcome := "$NO_VERDICT"
		if rule.Verdict == result.Bug {
			outcome = "$BUG"
		} else if rule.Cause == result.OtherFailure {
			outcome = "$OTHER_FAILURE"
		}
		note := ""
		if rule.Note != "" {
			note = text.ShellQuote(strings.ReplaceAll(rule.Note, "\n", ". "))
		}
		fmt.Fprintf(&b, "  %sconclude %s \"$why\"%s\n", strings.Join(tests, ""), outcome, note)
	}
	return b.String()
}

// A part is one top-level statement of a shell file, with the comments before it.
type part struct {
	// name is the function or the awk program that it defines. A part without one is always needed.
	name, text string
	// uses holds every word and variable in it that could name another part.
	uses []string
}

// split divides shell source into parts.
func split(source string) ([]part, error) {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(source), "")
	if err != nil {
		return nil, err
	}
	var parts []part
	var start uint
	for _, stmt := range file.Stmts {
		p := part{text: source[start:stmt.End().Offset()]}
		start = stmt.End().Offset()
		if function, ok := stmt.Cmd.(*syntax.FuncDecl); ok {
			p.name = function.Name.Value
		}
		syntax.Walk(stmt, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.CallExpr: // any argument may be run, as in "not exists" or "trap leave"
				for _, word := range node.Args {
					p.uses = append(p.uses, word.Lit())
				}
			case *syntax.ParamExp:
				// With a default, as in ${query_awk-}, a program is optional. Whoever needs it says so.
				if node.Exp == nil && strings.HasSuffix(node.Param.Value, "_awk") {
					p.uses = append(p.uses, node.Param.Value)
				}
			}
			return true
		})
		parts = append(parts, p)
	}
	return parts, nil
}

// runtimeParts returns all that is under runtime/. NAME.awk becomes the variable NAME_awk.
var runtimeParts = sync.OnceValues(func() (parts []part, err error) {
	for _, pattern := range []string{"runtime/*.sh", "runtime/*.awk"} {
		names, _ := fs.Glob(runtimeFiles, pattern) // the pattern is valid
		for _, name := range names {
			data, err := runtimeFiles.ReadFile(name)
			if err != nil {
				return nil, err
			}
			content := strings.ReplaceAll(string(data), "\r\n", "\n") // as a checkout on Windows may have it
			if program, ok := strings.CutSuffix(path.Base(name), ".awk"); ok {
				parts = append(parts, part{name: program + "_awk", text: "\n\n" + program + "_awk=" + text.ShellQuote("\n"+content)})
				continue
			}
			more, err := split("\n\n" + content)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			parts = append(parts, more...)
		}
	}
	return parts, nil
})

// runtime returns the parts of the runtime that some shell source needs, directly or through others,
// and the optional ones that are named.
func runtime(source string, optional []string) (string, error) {
	callers, err := split(source)
	if err != nil {
		return "", err
	}
	parts, err := runtimeParts()
	if err != nil {
		return "", err
	}
	needed := text.SetOf("")
	var need func(names []string)
	need = func(names []string) {
		for _, name := range names {
			if i := slices.IndexFunc(parts, func(p part) bool { return p.name == name }); i >= 0 && !needed.Has(name) {
				needed[name] = true
				need(parts[i].uses)
			}
		}
	}
	need(optional)
	for _, p := range callers {
		need(p.uses)
	}
	var b strings.Builder
	for _, p := range parts {
		if needed.Has(p.name) {
			b.WriteString(p.text)
		}
	}
	return withoutUnusedAwk(b.String()) + "\n", nil
}

// awkFunctionRE matches a function of an awk program with its comment, on one line or up to a brace in column one.
var awkFunctionRE = text.Regexp(`(?m)(?:^#.*\n)*^function (\w+)\(.*(?:\}\n|\{\n(?:(?:[ \t].*)?\n)*\}\n)`)

// withoutUnusedAwk drops the awk functions that nothing else in a text calls.
func withoutUnusedAwk(s string) string {
	rest := awkFunctionRE().ReplaceAllStringFunc(s, func(function string) string {
		call := awkFunctionRE().FindStringSubmatch(function)[1] + "("
		if strings.Count(s, call) == strings.Count(function, call) {
			return ""
		}
		return function
	})
	if rest == s {
		return s
	}
	return withoutUnusedAwk(rest)
}
