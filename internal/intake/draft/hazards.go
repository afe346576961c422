package draft

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/scenario"
)

// Hazards names the lines of someone's finished scenario that a draft would never hold, because
// they run a program or reach outside the work folder.
func Hazards(s *scenario.Scenario) []string {
	var d Draft
	for _, l := range s.Lines {
		var args []string
		for _, a := range l.Args {
			args = append(args, a.Literal())
		}
		_, isTerraform := l.Terraform()
		switch {
		case l.Program() != nil && !isTerraform:
			d.Notef("line %d runs a program: %s", l.Number, l.Text)
		case l.Command == "env":
			if slices.ContainsFunc(args, func(a string) bool {
				name, _, _ := strings.Cut(a, "=")
				return !allowedVariableRE.MatchString(name) || strings.HasPrefix(name, "TF_CLI_ARGS")
			}) {
				d.Notef("line %d sets a variable that may change what is run: %s", l.Number, l.Text)
			}
		case isTerraform, slices.Contains([]string{"cp", "mv", "rm", "cd", "mkdir", "chmod", "stdin", "unquote", "unix2dos"}, l.Command):
			if _, changes := confine(args, "", "."); len(changes) > 0 {
				d.Notef("line %d may reach outside the work folder: %s", l.Number, l.Text)
			}
		}
	}
	for _, f := range s.Files {
		number := f.Line
		for line := range bytes.Lines(f.Data) {
			number++
			if runsCodeRE.Match(line) {
				d.Notef("line %d runs a program: %s", number, line)
			} else if stateWordRE.Match(line) && !bytes.Contains(line, []byte(`"local"`)) &&
				!bytes.Contains(line, []byte("terraform_remote_state.")) {
				d.Notef("line %d may reach real state: %s", number, line)
			}
		}
	}
	if len(d.notes) == 0 {
		return nil
	}
	return append(d.Notes(), "a scenario is code, and this one is kept as it is; read those lines first, or run it with --sandbox")
}
