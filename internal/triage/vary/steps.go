package vary

import (
	"slices"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/judge"
)

// last returns the place of the last step that runs Terraform.
func (b *base) last() int {
	at := len(b.draft.Steps) - 1
	for !draft.IsRun(b.draft.Steps[at]) {
		at--
	}
	return at
}

// withState returns the steps before the last, then an apply unless those have one, and then some more.
func (b *base) withState(more ...shell.Command) []shell.Command {
	before, last := b.draft.Steps[:b.last()], b.draft.Steps[b.last()]
	switch {
	case last.Subcommand() == "apply":
		return slices.Concat(before, []shell.Command{last}, more)
	case !slices.ContainsFunc(before, func(c shell.Command) bool { return c.Subcommand() == "apply" }):
		return slices.Concat(before, []shell.Command{withInputs(last, "apply")}, more)
	}
	return slices.Concat(before, more)
}

// steps offers other ways for the steps to end.
func (b *base) steps() {
	const usual = 3 // the weight of what reporters leave out most often
	before, last := b.draft.Steps[:b.last()], b.draft.Steps[b.last()]
	if last.Subcommand() == "test" || len(b.draft.Files) == 0 {
		return
	}
	b.offer(judge.Steps, stepsCost-usual, "an apply is added before the last step").Steps = b.withState(last)
	if last.Subcommand() == "apply" {
		b.offer(judge.Steps, stepsCost-usual, "a plan is added after the apply").Steps = b.withState(withInputs(last, "plan"))
	}
	for _, g := range draft.GuessSteps(b.report.Text()) {
		for i, step := range g.Steps {
			g.Steps[i] = withInputs(last, step.Args...)
		}
		end := g.Steps[len(g.Steps)-1]
		// People leave the form's own plan and apply in place. Any other command was chosen, and elsewhere its error may be right.
		if !slices.Contains([]string{"plan", "apply", end.Subcommand()}, last.Subcommand()) {
			continue
		}
		cost, note := stepsCost-g.Weight+editCost*count(g.Weight == 0), "the steps end with "+shell.Join(g.Steps)
		if g.NeedsState {
			b.offer(judge.Steps, cost, "%s, after an apply", note).Steps = b.withState(g.Steps...)
			b.offer(judge.Steps, cost+1, "%s twice, after an apply", note).Steps = b.withState(end, end)
		}
		b.offer(judge.Steps, cost+count(g.NeedsState), "%s", note).Steps = slices.Concat(before, g.Steps)
	}
}

// withInputs returns a command with the variables of another, if it takes any.
func withInputs(from shell.Command, args ...string) shell.Command {
	takesVariables := slices.Contains([]string{"plan", "apply", "destroy", "refresh"}, args[0]) && !slices.Contains(args, "saved.plan")
	for _, arg := range from.Invocation().Args {
		if takesVariables && (arg.Name == "var" || arg.Name == "var-file") {
			args = append(slices.Clip(args), from.Args[arg.Start:arg.End]...)
		}
	}
	c := shell.Run(args...)
	c.Env = from.Env
	return c
}
