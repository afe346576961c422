package script

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/text"
)

func outputCommands() group {
	match := func(name, english, doc string) *command {
		return &command{name: name, usage: "[-count=N] PATTERN", options: []string{CountOption}, minArgs: 1, maxArgs: 1,
			role: ChecksOutput, want: 1, english: english + " {matches|does not match} $1$n", check: checkMatch, run: runMatch, doc: doc}
	}
	return group{"Output", "A PATTERN is a Go regular expression. `!` negates an assertion.", []*command{
		match("stdout", "the output",
			"The last program's standard output matches, or does so exactly N times. `^` and `$` match at each line."),
		match("stderr", "the error output", "The same for standard error."),
		match("ttyout", "the terminal", "The same for the terminal that `ttyin` gave it."),
		{name: "diag", usage: "[-error|-warning] [-count=N] PATTERN", options: []string{"-error", "-warning", CountOption},
			minArgs: 1, maxArgs: 1, role: ChecksOutput, want: 1, english: "{a|no} diagnostic matches $1$n", check: checkMatch, run: runDiag,
			doc: "The last program printed a matching diagnostic, or exactly N, in the form for people or that of `-json`. PATTERN is matched " +
				"against `Error: SUMMARY DETAIL` or `Warning: SUMMARY DETAIL` on one line, without the quoted source. " +
				"Terraform and OpenTofu, and `terraform` and `tofu`, match each other. Under `-compact-warnings` a warning " +
				"has no DETAIL, so a PATTERN that might have matched it gives `error`."},
		{name: "jq", usage: "[-s] [-plan=FILE] QUERY SOURCE [VALUE]", role: ChecksJSON, subject: 1, want: 3,
			options: []string{"-s", PlanOption}, minArgs: 2, maxArgs: 3,
			english: "$1 on $2 {holds|does not hold}", check: checkJQ, run: runJQ,
			doc: "The jq QUERY gives at least one result, and each equals VALUE, or without VALUE is neither false nor null. " +
				"With `!`, no result does. SOURCE is " +
				"`stdout`, `stderr`, a file, or `plan` or `state` for what `terraform show -json` says of them. " +
				"The query runs on each JSON document in SOURCE; with `-s` it gets one array of them all."},
	}}
}

func checkMatch(_ *Program, c Call) error {
	_, _, err := parseMatch(c)
	return err
}

// parseMatch returns the pattern, and the number of matches wanted or 0 for any.
func parseMatch(c Call) (re *regexp.Regexp, count int, err error) {
	if text, ok := c.Options[CountOption]; ok {
		if count, err = strconv.Atoi(text); err != nil || count < 1 || c.negated() {
			return nil, 0, errors.New("-count takes a number from 1 up, and does not go with ! before it")
		}
	}
	if _, err := regexp.Compile(c.Operands[0]); err != nil { // so that the message quotes it as written
		return nil, 0, err
	}
	re, err = regexp.Compile("(?m)" + c.Operands[0])
	return re, count, err
}

func (m *machine) stream(name string) (content string, cut bool) {
	switch name {
	case "stdout":
		return m.Last.Stdout, m.Last.StdoutCut
	case "stderr":
		return m.Last.Stderr, m.Last.StderrCut
	}
	return m.ttyout, false
}

func runMatch(m *machine, c Call) error {
	re, count, err := parseMatch(c)
	if err != nil {
		return err
	}
	content, cut := m.stream(c.command.name)
	switch at := re.FindStringIndex(content); {
	case cut && (at == nil || count > 0):
		return cannotTell("%s was too long to keep whole", c.command.name)
	case count > 0:
		n := len(re.FindAllStringIndex(content, -1))
		return c.expectValue(n == count, "it does so", text.Count(n, "time"))
	case at != nil:
		return c.expectValue(true, "it has", fmt.Sprintf("%.200q", content[at[0]:at[1]]))
	}
	return c.expect(false, "it does not")
}

func runDiag(m *machine, c Call) error {
	c.Operands[0] = strings.Join(strings.Fields(c.Operands[0]), " ")
	re, count, err := parseMatch(c)
	if err != nil {
		return err
	}
	asTerraform := strings.NewReplacer("OpenTofu", "Terraform", "tofu ", "terraform ", `"tofu"`, `"terraform"`)
	asTofu := strings.NewReplacer("Terraform", "OpenTofu", "terraform ", "tofu ", `"terraform"`, `"tofu"`)
	matches := func(s string) bool {
		return slices.ContainsFunc([]string{s, asTerraform.Replace(s), asTofu.Replace(s)}, re.MatchString)
	}
	wantsErrors := c.Options["-warning"] == ""
	wantsWarnings := c.Options["-error"] == "" && !strings.HasPrefix(strings.TrimPrefix(c.Operands[0], "^"), "Error: ")
	var all, matching []string
	detailHidden := false
	for _, d := range m.Observed.Diagnostics {
		all = append(all, fmt.Sprintf("\n  %.400s", d))
		switch {
		case d.Warning && c.Options["-error"] != "", !d.Warning && !wantsErrors:
		case matches(d.String()):
			matching = append(matching, d.String())
		case d.Compact && wantsWarnings:
			detailHidden = true
		}
	}
	found := "there is none"
	if len(all) > 0 {
		found = "these are all:" + strings.Join(all, "")
	}
	// One match settles the question, unless matches are counted.
	open := len(matching) == 0 || count > 0
	// Old releases print some errors as plain sentences, with no heading.
	unreadError := m.Last.Exit != 0 && m.Last.Stderr != "" && len(all) == 0 && wantsErrors
	switch {
	case open && m.Last.Cut():
		return cannotTell("the output was too long to keep whole")
	case open && detailHidden:
		return cannotTell("-compact-warnings left out the details of the warnings")
	case c.negated() && unreadError && matches("Error: "+observe.Flatten(m.Last.Stderr)):
		return cannotTell("the program failed with matching text that is not in the form of a diagnostic; use stderr")
	case count > 0:
		return c.expect(len(matching) == count, found)
	case len(matching) > 0:
		return c.expectValue(true, "there is", fmt.Sprintf("%.400s", matching[0]))
	}
	return c.expect(false, found)
}
