package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A Cut is a draft without something that a release refuses.
type Cut struct {
	*draft.Draft
	// What names the thing that is gone.
	What string
	// IsExact says that it is just what the error points at, and no more.
	IsExact bool
	// IsProbe says that it may be a mistake in itself, so that it only tells whether a symptom goes with the thing.
	IsProbe bool
}

// Cuts returns the ways to take out what made a step fail with some errors, or with none, the smallest first.
func Cuts(d *draft.Draft, built *script.Program, step observe.Step, errors []observe.Diagnostic) (cuts []Cut) {
	if len(errors) == 0 || errors[0].Is(observe.CommandLine) {
		return commandCuts(d, step.Subcommand)
	}
	try := func(c Cut, cut func(*site) string) {
		c.Draft = d.Clone()
		if s := locate(c.Draft, built, step.Line, errors[0]); len(s.blocks()) > 0 {
			if c.What = cut(s); c.What != "" {
				cuts = append(cuts, c)
			}
		}
	}
	try(Cut{IsExact: true}, (*site).cutArgument)
	try(Cut{IsExact: true, IsProbe: true}, (*site).cutValue)
	try(Cut{IsExact: len(cuts) == 0}, func(s *site) string {
		inner := s.blocks()[len(s.blocks())-1]
		s.edit(s.doc().Delete(inner.Range()))
		return "the block " + address(inner)
	})
	return cuts
}

func (s *site) cutArgument() string {
	a, owner := s.attribute(), s.blocks()[0]
	if a == nil {
		return ""
	}
	s.edit(s.doc().Delete(a.Range()))
	return fmt.Sprintf("%s of %s", a.Name, address(owner))
}

// cutValue is for an argument that must be there.
func (s *site) cutValue() string {
	a, owner := s.attribute(), s.blocks()[0]
	if a == nil {
		return ""
	}
	s.edit(tfconfig.EditAt(a.Expr.Range(), "null"))
	return fmt.Sprintf("the value of %s in %s", a.Name, address(owner))
}

// commandCuts leaves out each option or operand of a subcommand in turn, the last first.
func commandCuts(d *draft.Draft, subcommand string) (cuts []Cut) {
	for i, step := range d.Steps {
		if step.Kind != shell.Terraform || step.Subcommand() != subcommand {
			continue
		}
		for _, arg := range slices.Backward(step.Invocation().Args) {
			if arg.Start <= slices.Index(step.Args, subcommand) {
				break
			}
			c := Cut{Draft: d.Clone(), What: fmt.Sprintf("the argument %q of %s", strings.Join(step.Args[arg.Start:arg.End], " "), subcommand)}
			c.Steps[i].Args = slices.Delete(slices.Clone(step.Args), arg.Start, arg.End)
			cuts = append(cuts, c)
		}
	}
	return cuts
}
