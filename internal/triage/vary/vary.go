// Package vary offers changes to a draft that does not show the reported bug.
//
// What a report pastes may tell more than its configuration and its steps do (pasted.go). A report also
// leaves out what its author took for granted. That may be a step (steps.go), an edit (changes.go), the
// state that the steps began with (earlier.go), or a trait of the real provider that a stand-in lacks
// (traits.go). Nothing here runs anything. The report's words lower the cost of a change, and rule none out.
package vary

import (
	"fmt"
	"slices"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/judge"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A Variant is a draft with one more assumption.
type Variant struct {
	*draft.Draft
	judge.Assumption
}

// The cost of each kind of change, if nothing in the report points to it.
const (
	pastedCost = 1
	stepsCost  = 7
	editCost   = 10
	traitCost  = 11
)

// A base is the draft that is varied, with the variants so far.
type base struct {
	report *judge.Judge
	draft  *draft.Draft
	// built is the draft's scenario.
	built *script.Program
	// isGuessed says that the report gives no step that can be run, so that the last ones are the likeliest.
	isGuessed bool
	variants  []Variant
}

// Of returns the variants of a draft that has been built into a scenario.
func Of(report *judge.Judge, d *draft.Draft, built *script.Program) []Variant {
	b := &base{report: report, draft: d.Clone(), built: built, isGuessed: !slices.ContainsFunc(d.Steps, draft.IsRun)}
	if b.isGuessed {
		b.draft.Steps = append(b.draft.Steps, d.LikelySteps()...)
	}
	for _, source := range []func(){b.substitutions, b.namedFiles, b.impliedOptions, b.earlierState, b.steps, b.changes, b.traits} {
		source()
	}
	return b.variants
}

// offer adds a variant, and returns its draft to be changed. It is never free, so that a search comes to an end.
func (b *base) offer(kind judge.AssumptionKind, cost int, format string, args ...any) *draft.Draft {
	d := b.draft.Clone()
	b.variants = append(b.variants, Variant{d, judge.Assumption{Kind: kind, Note: fmt.Sprintf(format, args...), Cost: max(pastedCost, cost)}})
	return d
}

func isWrite(c shell.Command) bool { return c.Kind == shell.Write }

// model returns the configuration before the first step, without the files that are not in HCL's own syntax.
func (b *base) model() *tfconfig.Model {
	var docs []*tfconfig.Doc
	for _, f := range b.draft.Files {
		if doc := tfconfig.ParseDoc(f.Name, f.Name, f.Data); doc.Kind == tfconfig.Config && doc.Err == nil && !doc.IsJSON {
			docs = append(docs, doc)
		}
	}
	return tfconfig.NewModel(docs...)
}

// count returns 1 for true, so that reasons can be added up to a weight.
func count(reason bool) int {
	if reason {
		return 1
	}
	return 0
}
