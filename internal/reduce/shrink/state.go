package shrink

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var stateFileRE = text.Regexp(`^(.*?)/?(?:terraform\.tfstate\.d/[^/]+/)?terraform\.tfstate$`)

// stateFiles returns the files in which the local backend keeps the state of a workspace.
func stateFiles(d *testcase.Case) []scenario.File {
	return slices.DeleteFunc(slices.Clone(d.Files), func(f scenario.File) bool { return !stateFileRE().MatchString(f.Name) || !json.Valid(f.Data) })
}

func rootOf(state scenario.File) string {
	return path.Clean(stateFileRE().FindStringSubmatch(state.Name)[1])
}

// A stored is a resource of a state.
type stored struct{ Module, Mode, Type, Name string }

// isDeclared reports whether the configuration of a root module has the resource's block.
func (s stored) isDeclared(d *testcase.Case, root string) bool {
	return len(d.Declared(tfconfig.ID{Dir: d.FolderOf(root, s.Module), Addr: strings.TrimPrefix(s.Mode+"."+s.Type+"."+s.Name, "managed.")})) > 0
}

// withoutResources returns the edit that takes some resources out of a state, if it has any of them.
func withoutResources(f scenario.File, goes func(stored) bool) []tfconfig.Edit {
	var state struct{ Resources json.RawMessage }
	var resources []json.RawMessage
	if json.Unmarshal(f.Data, &state) != nil || json.Unmarshal(state.Resources, &resources) != nil {
		return nil
	}
	var kept []string
	for _, resource := range resources {
		if s := (stored{}); json.Unmarshal(resource, &s) != nil || !goes(s) {
			kept = append(kept, string(resource))
		}
	}
	if len(kept) == len(resources) {
		return nil
	}
	at := strings.LastIndex(string(f.Data), string(state.Resources))
	return []tfconfig.Edit{{File: f.Name, Start: at, End: at + len(state.Resources), Text: "[\n    " + strings.Join(kept, ",\n    ") + "\n  ]"}}
}

// forget takes the blocks that a change has dropped out of the state too. Left there, they would be planned for deletion,
// which fails many a check and hides what the bug needs.
func (v *view) forget(after *testcase.Case) (*testcase.Case, error) {
	var p testcase.Patch
	for _, f := range stateFiles(after) {
		p.Add(withoutResources(f, func(s stored) bool { return s.isDeclared(v.Case, rootOf(f)) && !s.isDeclared(after, rootOf(f)) })...)
	}
	if len(p.Edits) == 0 {
		return after, nil
	}
	return after.Apply(p)
}

// states offers an apply in the place of a state. That takes one line, and follows the configuration as it shrinks. It cannot
// by itself make one step differ from the next, so only a guard with a subject holds it back.
func states(v *view) Offer {
	free := Guard{Everything: v.guard.Everything || v.hasSubject}.view(v.Case)
	return inTurn(applies)(free)
}

func applies(v *view) (changes []change) {
	for _, f := range stateFiles(v.Case) {
		at := slices.IndexFunc(v.Steps, func(s script.Step) bool {
			return s.Terraform != nil && path.Join(s.Dir, s.Terraform.Chdir) == rootOf(f) &&
				slices.Contains([]string{"plan", "apply", "destroy", "refresh"}, s.Terraform.Subcommand)
		})
		// A recording has no answers for that apply. Outside the sandbox, it could do what the scenario only planned.
		if at < 0 || len(v.recorded) > 0 || !v.Sandbox || v.NamesFile(f.Name) {
			continue
		}
		s, apply := v.Steps[at], scenario.Line{Command: "terraform"}
		for _, arg := range s.Terraform.Args {
			if arg.Name == "" && arg.Value == s.Terraform.Subcommand {
				apply.Args = append(apply.Args, "apply", "-auto-approve")
			} else if arg.Name == "chdir" || arg.Name == "var" || arg.Name == "var-file" {
				apply.Args = append(apply.Args, s.Args[arg.Start:arg.End]...)
			}
		}
		lines := apply.String() + "\n"
		if dir := path.Dir(f.Name); dir != rootOf(f) { // a workspace is its folder
			first := v.SetLine(v.Lines[0].Number, "").Start
			changes = append(changes, edit(f.Name, 0, tfconfig.Edit{Start: first, End: first, Text: "mkdir " + string(scenario.Quote(dir)) + "\n"}))
		}
		start := v.SetLine(s.Number, "").Start
		changes = append(changes, change{key: f.Name, patch: testcase.Patch{
			Edits: []tfconfig.Edit{{Start: start, End: start, Text: lines}}, Remove: []string{f.Name},
		}})
	}
	return changes
}
