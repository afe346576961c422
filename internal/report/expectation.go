package report

import (
	"regexp"
	"strings"

	"github.com/tfrepro/tfrepro/internal/scenario"
)

// bare returns a line without its conditions.
func bare(l scenario.Line) string {
	l.Conditions = nil
	return l.String()
}

// expectation says in words what an assertion demands.
func expectation(l scenario.Line) string {
	templates := map[string][]string{
		"stdout": {"the output {matches|does not match} $1"}, "stderr": {"the error output {matches|does not match} $1"},
		"diag": {"{a|no} diagnostic matches $1"}, "status": {"the exit status {is|is not} $1"},
		"exists": {"$1 {exists|does not exist}"}, "grep": {"", "$2 {matches|does not match} $1"},
		"cmp": {"", "$1 {equals|differs from} $2"}, "state-has": {"the state {has|does not have} $1"},
		"output-value":    {"", "the output $1 {is|is not} $2"},
		"state-value":     {"", "", "in the state, $2 of $1 {is|is not} $3"},
		"state-sensitive": {"in the state, $1 {is|is not} sensitive", "in the state, $2 of $1 {is|is not} sensitive"},
		"plan-action":     {"", "the planned action for $1 {is|is not} $2"},
		"plan-deferred":   {"the read of $1 {is|is not} deferred to apply"},
		"plan-drift": {
			"the plan notes {a|no} change to $1 outside Terraform", "the plan notes {a|no} change to $2 of $1 outside Terraform",
		},
		"plan-value":     {"", "", "in the plan, $2 of $1 {is|is not} $3"},
		"plan-unknown":   {"in the plan, $1 is {unknown|known}", "in the plan, $2 of $1 is {unknown|known}"},
		"plan-sensitive": {"in the plan, $1 {is|is not} sensitive", "in the plan, $2 of $1 {is|is not} sensitive"},
	}[l.Command] // by the number of arguments, from 1
	template := ""
	switch n := len(l.Args); {
	case l.Command == "plan-empty" && n == 0:
		template = "the plan {is|is not} empty"
	case n > 0 && n <= len(templates) && !strings.HasPrefix(string(l.Args[0]), "-"):
		template = templates[n-1]
	}
	if template == "" {
		return bare(l)
	}
	choice := "$1"
	if l.Prefix == "!" {
		choice = "$2"
	}
	template = choiceRE.ReplaceAllString(template, choice)
	return argumentRE.ReplaceAllStringFunc(template, func(ref string) string { return string(l.Args[ref[1]-'1']) })
}

var (
	choiceRE   = regexp.MustCompile(`\{(.*?)\|(.*?)\}`)
	argumentRE = regexp.MustCompile(`\$\d`)
)
