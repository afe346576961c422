package issue

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var (
	// stemRE finds a word for what a subcommand does, in any form.
	stemRE = regexp.MustCompile(`(?i)\b(?:(taint)|(destroy|tear(?:\w* \w+)* down)|(refresh)|(appl[yi]|deploy|provision|(?:bring|spin|stand)(?: \w+){0,3} up\b))`)
	// looksRE matches a step that changes nothing.
	looksRE = regexp.MustCompile(`(?i)^\W*(?:see|observe|notice|note|look|check|inspect|verify|watch|confirm|get (?:an|the) error|if|it|the|this|you|error)\b`)
	butRE   = regexp.MustCompile(`(?i)\b(?:but|except|not)\b`)
)

// loosely returns the actions of a step that is only described. One that it cannot make out becomes an
// edit, so that the timeline either finds the configuration for it or notes that it is missing.
func (r *report) loosely(line string, found []action) []action {
	m := stemRE.FindStringSubmatch(line)
	runs := slices.ContainsFunc(found, func(a action) bool { return a.command != nil })
	switch {
	case runs, looksRE.MatchString(line), strings.HasPrefix(line, "#"):
		return found
	case m == nil || (len(found) > 0 && m[1] == ""):
		if len(found) == 0 && !strings.HasSuffix(line, ":") && !strings.Contains(line, "://") {
			return []action{{edit: line, vague: true}}
		}
		return found
	}
	all, named := r.resources(), r.resources()
	meant := butRE.Split(line, 2)[0]
	named = slices.DeleteFunc(named, func(address string) bool {
		return !text.Mentions(meant, address[strings.LastIndex(address, ".")+1:]) && !strings.Contains(meant, address)
	})
	step := shell.Run("apply")
	switch {
	case m[1] != "" && len(named) > 0:
		step = shell.Run("taint", named[0])
	case m[1] != "" && len(all) > 0:
		step = shell.Run("taint", all[0])
	case m[2] != "" && len(named) > 0 && len(named) < len(all):
		step = shell.Run("destroy", "-target="+named[0])
	case m[2] != "":
		step = shell.Run("destroy")
	case m[3] != "":
		step = shell.Run("refresh")
	}
	r.draft.Notef("guessed %s from: %s", step.Text, line)
	return []action{{command: &step}}
}

// resources returns the addresses of the managed resources in the report's configuration.
func (r *report) resources() (addresses []string) {
	for _, it := range r.items {
		if it.piece == nil {
			continue
		}
		for _, b := range tfconfig.Blocks(it.piece.body(), "resource", 2) {
			if address := strings.Join(b.Labels, "."); !slices.Contains(addresses, address) {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}

var titledRE = regexp.MustCompile("(?i)(?:terraform |tofu |\\b(?:in|on|during|at) |`)(validate|destroy|refresh|fmt|plan)\\b")

// inTitle returns the step that the title names, for a report that has no other.
func (r *report) inTitle() []action {
	m := titledRE.FindStringSubmatch(r.draft.Title)
	if m == nil {
		return nil
	}
	step := shell.Run(strings.ToLower(m[1]))
	r.draft.Notef("no step is given; guessed %s from the title", step.Text)
	if step.Subcommand() == "destroy" || step.Subcommand() == "refresh" {
		return []action{{command: new(shell.Run("apply"))}, {command: &step}}
	}
	return []action{{command: &step}}
}
