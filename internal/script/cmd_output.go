package script

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/symptom"
	"github.com/tfrepro/tfrepro/internal/text"
)

const countOption = "-count="

func outputCommands() group {
	match := func(name, doc string) *command {
		return &command{name: name, usage: "[-count=N] PATTERN", prefixes: "!", options: []string{countOption}, minArgs: 1, maxArgs: 1,
			readsOutput: true, check: checkMatch, run: runMatch, doc: doc}
	}
	return group{"Output", "A PATTERN is a Go regular expression. `!` turns an assertion round.", []*command{
		match("stdout", "The last program's standard output matches, or does so exactly N times. `^` and `$` match at each line."),
		match("stderr", "The same for standard error."),
		match("ttyout", "The same for the terminal that `ttyin` gave it."),
		{name: "diag", usage: "[-error|-warning] [-count=N] PATTERN", prefixes: "!", options: []string{"-error", "-warning", countOption},
			minArgs: 1, maxArgs: 1, readsOutput: true, check: checkMatch, run: runDiag,
			doc: "The last program printed a matching diagnostic, or exactly N, in the form for people or that of `-json`. PATTERN is matched " +
				"against `Error: SUMMARY DETAIL` or `Warning: SUMMARY DETAIL` on one line, without the quoted source. " +
				"Terraform and OpenTofu, and `terraform` and `tofu`, match each other."},
		{name: "jq", usage: "[-s] [-plan=FILE] QUERY SOURCE [VALUE]", prefixes: "!",
			options: []string{"-s", planOption}, minArgs: 2, maxArgs: 3,
			check: checkJQ, run: runJQ,
			doc: "The jq QUERY gives at least one result, and each equals VALUE, or without VALUE is neither false nor null. " +
				"With `!`, no result does. SOURCE is " +
				"`stdout`, `stderr`, a file, or `plan` or `state` for what `terraform show -json` says of them. " +
				"The query runs on each JSON document in SOURCE; with `-s` it gets one array of them all."},
	}}
}

func checkMatch(_ *checker, c call) error {
	_, _, err := parseMatch(c)
	return err
}

// parseMatch returns the pattern, and the number of matches wanted or 0 for any.
func parseMatch(c call) (re *regexp.Regexp, count int, err error) {
	if text, ok := c.options[countOption]; ok {
		if count, err = strconv.Atoi(text); err != nil || count < 1 || c.negated() {
			return nil, 0, errors.New("-count takes a number from 1 up, and does not go with ! before it")
		}
	}
	if _, err := regexp.Compile(c.args[0]); err != nil { // so that the message quotes it as written
		return nil, 0, err
	}
	re, err = regexp.Compile("(?m)" + c.args[0])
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

func runMatch(m *machine, c call) error {
	re, count, err := parseMatch(c)
	if err != nil {
		return err
	}
	name := m.command.name
	content, cut := m.stream(name)
	at := re.FindStringIndex(content)
	claim := fmt.Sprintf("%s matches `%s`", name, c.args[0])
	switch {
	case cut && (at == nil || count > 0):
		return failf(result.KindUnjudged, "cannot tell whether %s: it was too long to keep whole", claim)
	case count > 0:
		n := len(re.FindAllStringIndex(content, -1))
		return c.expect(n == count, claim+" "+text.Count(count, "time"), "it does so "+text.Count(n, "time"))
	case at == nil:
		return c.expect(false, claim, "it does not")
	}
	return c.expect(true, claim, fmt.Sprintf("%.200q", content[at[0]:at[1]]))
}

func runDiag(m *machine, c call) error {
	c.args[0] = strings.Join(strings.Fields(c.args[0]), " ")
	re, count, err := parseMatch(c)
	if err != nil {
		return err
	}
	asTerraform := strings.NewReplacer("OpenTofu", "Terraform", "tofu ", "terraform ", `"tofu"`, `"terraform"`)
	asTofu := strings.NewReplacer("Terraform", "OpenTofu", "terraform ", "tofu ", `"terraform"`, `"tofu"`)
	var all, matching []string
	for _, d := range slices.Concat(symptom.Diagnostics(m.Last.Stdout), symptom.Diagnostics(m.Last.Stderr)) {
		line := d.String()
		all = append(all, fmt.Sprintf("\n  %.400s", line))
		excluded := (c.options["-error"] != "" && d.Warning) || (c.options["-warning"] != "" && !d.Warning)
		if !excluded && slices.ContainsFunc([]string{line, asTerraform.Replace(line), asTofu.Replace(line)}, re.MatchString) {
			matching = append(matching, all[len(all)-1])
		}
	}
	claim, found := fmt.Sprintf("a diagnostic matches `%s`", c.args[0]), "there is none"
	if len(all) > 0 {
		found = "these are all:" + strings.Join(all, "")
	}
	switch {
	case (m.Last.StdoutCut || m.Last.StderrCut) && (len(matching) == 0 || count > 0):
		return failf(result.KindUnjudged, "cannot tell whether %s: the output was too long to keep whole", claim)
	case count > 0:
		return c.expect(len(matching) == count, claim+" "+text.Count(count, "time"), found)
	case len(matching) > 0:
		found = matching[0]
	}
	return c.expect(len(matching) > 0, claim, found)
}
