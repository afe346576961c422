package draft

import (
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
)

// A StepGuess is some commands that a text may mean, where it names none or leaves one out.
type StepGuess struct {
	Steps []shell.Command
	// NeedsState says that they mean something only after an apply.
	NeedsState bool
	// Weight says how strongly the text points to them. It may be 0.
	Weight int
}

// GuessSteps returns all guesses, the likeliest for a text first.
func GuessSteps(said string) (guesses []StepGuess) {
	for _, g := range []struct {
		cue        english.Cue
		needsState bool
		commands   string
	}{
		{english.Apply, false, "apply"},
		{english.Plan, false, "plan"},
		{english.Validate, false, "validate"},
		{english.Destroy, true, "destroy"},
		{english.Refresh, true, "refresh"},
		{english.RefreshOnly, true, "apply -refresh-only"},
		{english.SavedPlan, false, "plan -out=saved.plan; apply saved.plan"},
		{english.ShowJSON, false, "plan -out=saved.plan; show -json saved.plan"},
		{english.Show, true, "show"},
		{english.Output, true, "output"},
		{english.Format, false, "fmt -diff"},
		{english.Graph, false, "graph"},
	} {
		guess := StepGuess{NeedsState: g.needsState, Weight: g.cue.Weight(said)}
		for command := range strings.SplitSeq(g.commands, "; ") {
			guess.Steps = append(guess.Steps, shell.Run(strings.Fields(command)...))
		}
		guesses = append(guesses, guess)
	}
	slices.SortStableFunc(guesses, func(a, b StepGuess) int { return b.Weight - a.Weight })
	return guesses
}

// LikelySteps returns what to run where no step is given. A reporter shows a query file because the bug
// is in it, but a project may simply have one. An apply does all that a plan does.
func (d *Draft) LikelySteps() []shell.Command {
	apply := shell.Run("apply")
	switch titled := GuessSteps(d.Title)[0]; {
	case d.Purpose != ShowsBug:
	case d.has("test.hcl"):
		return []shell.Command{shell.Run("test")}
	case !d.Unconfirmed:
	case d.has("query.hcl"):
		return []shell.Command{shell.Run("query")}
	case titled.Weight > 1 && titled.NeedsState:
		return append([]shell.Command{apply}, titled.Steps...)
	case titled.Weight > 1:
		return titled.Steps
	}
	return []shell.Command{apply}
}
