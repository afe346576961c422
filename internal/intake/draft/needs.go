package draft

import (
	"net/url"
	"path"
	"slices"

	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// NamedWorkspace returns the workspace that a step selects, makes or deletes, and which of those it does. Both may be "".
func NamedWorkspace(step shell.Command) (name, action string) {
	for _, c := range append([]shell.Command{step}, step.Env...) {
		if c.Kind == shell.Assign && c.Name == "TF_WORKSPACE" {
			return c.Value, "select"
		}
	}
	if operands := step.Invocation().Values(""); len(operands) > 2 && operands[0] == "workspace" {
		return operands[2], operands[1]
	}
	return "", ""
}

// workspaceFolder returns the folder whose presence makes a workspace of the root module dir.
func (w *writer) workspaceFolder(dir, workspace string) string {
	return path.Join(dir, path.Dir(w.statePath(dir, workspace)))
}

// provideWorkspace makes a workspace that the copy lacks. The user's own is in a backend or a state that is left out.
func (w *writer) provideWorkspace(dir, workspace string) {
	if !IsWorkspace(workspace) || workspace == tfconfig.DefaultWorkspace {
		return
	}
	if folder := w.workspaceFolder(dir, workspace); !w.paths[folder+"/"] && !w.saved[folder] {
		w.lines, w.saved[folder] = append(w.lines, "mkdir "+w.inWork(folder)), true
	}
}

// prepareWorkspace sees that a step in the root module dir finds the workspace that it names. It returns the step's arguments.
func (w *writer) prepareWorkspace(step shell.Command, dir string, args []string) []string {
	if w.Origin == nil || w.isAbout("orkspace") {
		return args
	}
	w.provideWorkspace(dir, w.env["TF_WORKSPACE"])
	switch name, action := NamedWorkspace(step); {
	case action != "new":
		w.provideWorkspace(dir, name)
	case name == w.Origin.Roots[dir].Workspace && w.Origin.Roots[dir].State != nil: // it has been given the user's state
		return []string{"select", name}
	default:
		w.saved[w.workspaceFolder(dir, name)] = true
	}
	return args
}

// selectWorkspace selects, once, the workspace that the user has selected in the root module dir.
func (w *writer) selectWorkspace(dir string, global []string) {
	if w.Origin == nil || !w.Origin.Roots[dir].IsSelected || w.selected[dir] {
		return
	}
	w.selected[dir] = true
	w.provideWorkspace(dir, w.Origin.Roots[dir].Workspace)
	w.add("terraform", append(slices.Clone(global), "workspace", "select", w.Origin.Roots[dir].Workspace)...)
}

// IsWorkspace reports whether a name is one that Terraform allows for a workspace, and that is safe in a path.
func IsWorkspace(name string) bool {
	return name != "" && name != "." && name != ".." && name[0] != '-' && url.PathEscape(name) == name
}

// hasAllItNeeds reports whether a step is sure to need no more than the configuration, its values and what earlier
// steps have saved. Any other may name an object of the state, a file or a setting that import left out.
func (w *writer) hasAllItNeeds(subcommand string, args []string, dir string) bool {
	plain := []string{"auto-approve", "var", "var-file", "out", "input", "no-color", "json", "destroy", "parallelism", "detailed-exitcode", "upgrade"}
	has := slices.Contains([]string{"init", "validate", "plan", "apply", "destroy"}, subcommand)
	for _, arg := range script.ParseInvocation(args).Args {
		switch file := path.Join(dir, arg.Value); arg.Name {
		case "":
			has = has && w.saved[file]
		case "out":
			has, w.saved[file] = has && w.paths[path.Dir(file)+"/"], true
		default:
			has = has && slices.Contains(plain, arg.Name)
		}
	}
	return has
}
