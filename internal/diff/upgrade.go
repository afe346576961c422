package diff

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/tfrepro/tfrepro/internal/assertion"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
)

// Upgrade returns a scenario that asks what upgrading from a release will do. In each root module and workspace,
// the steps run on that release up to the last plan or apply, and end with an apply. Then the release under test
// plans, applies, and runs the steps that are left.
func Upgrade(p *script.Program, from release.Release) (*script.Program, error) {
	finals := finalSteps(p.Steps)
	if len(finals) == 0 {
		return nil, errors.New("it has no terraform plan or apply, so there is nothing to upgrade")
	}
	on := func(l scenario.Line) scenario.Line {
		l.Command, l.Args = "on", slices.Concat([]scenario.Word{scenario.Word(from.String()), scenario.Word(l.Command)}, l.Args)
		return l
	}
	var lines []scenario.Line
	inits := map[string]scenario.Line{}
	for i, s := range p.Steps {
		comesBefore := slices.ContainsFunc(finals, func(final int) bool {
			return i < final && (s.Terraform == nil || rootOf(s) == rootOf(p.Steps[final]))
		})
		switch l := assertion.Unmarked(s.Line); {
		case slices.Contains(finals, i):
			init, ran := inits[rootOf(s)]
			if !ran {
				init = rewritten(s, "init", func(option string) bool { return option == "chdir" })
				lines = append(lines, on(init))
			}
			lines = append(lines, on(rewritten(s, "apply", isInput, "-auto-approve")), init)
			lines = append(lines, planAndApply(s, p.Steps[i+1:])...)
		case s.Role() >= script.ChecksOutput:
		case s.Program != nil && s.On.IsZero() && comesBefore:
			lines = append(lines, on(l))
		default:
			lines = append(lines, l)
		}
		if s.Terraform != nil && s.Terraform.Subcommand == "init" {
			inits[rootOf(s)] = rewritten(s, "init", func(string) bool { return true })
		}
	}
	return assertion.Rewrite(p, p.Path, assertion.CarriedHeaders(p, release.Build{}, "requires", "repeat"), lines)
}

// rootOf returns the folder of the root module that a terraform step runs in.
func rootOf(s script.Step) string { return path.Join(s.Dir, s.Terraform.Chdir) }

// isInput reports whether an option says what a plan is made from.
func isInput(option string) bool {
	return slices.Contains([]string{"chdir", "var", "var-file", "state", "parallelism"}, option)
}

// finalSteps returns the index of the last step that makes a plan in each root module, before each change of workspace.
func finalSteps(steps []script.Step) (finals []int) {
	last := map[string]int{}
	for i, s := range steps {
		tf := cmp.Or(s.Terraform, &script.Invocation{})
		switch {
		case tf.Subcommand == "workspace" && len(tf.Values("")) > 2, slices.ContainsFunc(s.Settings(), func(a script.Arg) bool { return a.Name == "TF_WORKSPACE" }):
			finals = slices.AppendSeq(finals, maps.Values(last))
			clear(last)
		case tf.Has("destroy"):
		// A saved plan is applied without the variables that the next plan needs.
		case tf.Subcommand == "plan", tf.Subcommand == "apply" && len(tf.Values("")) == 1:
			last[rootOf(s)] = i
		}
	}
	return slices.AppendSeq(finals, maps.Values(last))
}

// planAndApply returns the lines with which the release under test takes up a final step. It applies in the way that
// the user does, since a saved plan can fail where a direct apply does not.
func planAndApply(final script.Step, later []script.Step) []scenario.Line {
	saved := final.Terraform.SavedPlan()
	if saved == "" {
		return []scenario.Line{rewritten(final, "plan", isInput, "-out=upgrade.plan"), rewritten(final, "apply", isInput, "-auto-approve")}
	}
	lines := []scenario.Line{rewritten(final, "plan", func(option string) bool { return isInput(option) || option == "out" })}
	if !slices.ContainsFunc(later, func(s script.Step) bool {
		return s.Terraform != nil && s.Terraform.Subcommand == "apply" && rootOf(s) == rootOf(final) && slices.Contains(s.Terraform.Values(""), saved)
	}) {
		apply := rewritten(final, "apply", func(option string) bool { return option == "chdir" || option == "state" })
		apply.Args = append(apply.Args, scenario.Quote(saved))
		lines = append(lines, apply)
	}
	return lines
}

// rewritten returns a terraform step with another subcommand, some of its options, and more.
func rewritten(s script.Step, subcommand string, keeps func(option string) bool, more ...scenario.Word) scenario.Line {
	l := scenario.Line{Command: "terraform"}
	for _, arg := range s.Terraform.Args {
		switch {
		case arg.Name == "" && arg.Value == s.Terraform.Subcommand:
			l.Args = append(append(l.Args, scenario.Word(subcommand)), more...)
		case arg.Name != "" && keeps(arg.Name):
			l.Args = append(l.Args, s.Args[arg.Start:arg.End]...)
		}
	}
	return l
}
