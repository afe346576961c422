package issue

import (
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/text"
)

const maxEdits = 50

// editorRE matches the shell commands with which a reporter made an edit.
var editorRE = text.Regexp(`^(?:cp|mv|sed|patch|git (?:apply|checkout|switch)|vim?|nvim|nano|code) `)

// A timeline puts the versions of the files in order among the commands.
type timeline struct {
	*workspace
	actions []action
	// inPlace holds the later versions that stand among the steps, and pending those that stand elsewhere.
	inPlace map[*piece]bool
	pending []*piece
}

// start builds the first version of the files.
func (t *timeline) start(pieces []*piece) {
	t.inPlace = map[*piece]bool{}
	first, last := slices.IndexFunc(t.actions, action.isRun), lastRun(t.actions)
	asksForEdit := t.versionsAre != asTold
	for i, a := range t.actions {
		if first >= 0 && first < i && i < last {
			t.inPlace[a.piece], asksForEdit = true, asksForEdit || (a.edit != "" && a.piece == nil)
		}
	}
	used := map[*piece]bool{}
	lead := "" // of the piece before
	for _, p := range pieces {
		used[p] = true
		if p.before != nil && p.before.text != "" {
			p.before.name = p.name
			if t.clash(p.before) == "" {
				t.add(p.before)
			}
		}
		clash := t.clash(p)
		switch {
		case len(t.names) == 0:
			t.inPlace[p] = false
			t.add(p)
		case t.inPlace[p]:
		case clash != "" && strings.Contains(t.texts[clash], p.text) && !p.whole && p.before == nil: // quoted again
		case clash != "" && !asksForEdit && !english.Later.In(p.lead) && p.before == nil && len(sources(p.blocks)) == 0:
			t.choose(p, clash, lead)
		case clash != "", p.before != nil, asksForEdit && p.isTerraform() && english.Later.In(p.lead) && t.texts[t.nameFor(p)] != "":
			t.pending = append(t.pending, p)
		default:
			t.add(p)
		}
		lead = p.lead
	}
	for p := range t.inPlace {
		t.inPlace[p] = t.inPlace[p] && used[p]
	}
}

// choose keeps one of two versions that are alternatives: the one that is said to fail.
func (t *timeline) choose(p *piece, name, otherLead string) {
	isFine := func(lead string) bool { return english.Works.In(lead) && !english.Broken.In(lead) }
	which := "first"
	if t.edits <= maxEdits && !isFine(p.lead) &&
		(isFine(otherLead) || (english.Broken.In(p.lead) && !english.Broken.In(otherLead)) || p.whole) {
		t.revise(p)
		which = "later"
	}
	t.draft.Guessf("the report has more than one version of %s, and no step that changes it; took the %s", name, which)
}

func lastRun(actions []action) int {
	for i, a := range slices.Backward(actions) {
		if a.isRun() {
			return i
		}
	}
	return -1
}

// play returns the steps.
func (t *timeline) play() (steps []shell.Command) {
	last, ran := lastRun(t.actions), false
	if last < 0 && len(t.pending) > 0 {
		apply := shell.Run("apply")
		t.actions, last = append(t.actions, action{command: &apply}), len(t.actions)
	}
	for i, a := range t.actions {
		if t.edits > maxEdits {
			break
		}
		isBetween := ran && i < last
		if i == last {
			steps = append(steps, t.unannounced(steps, ran)...)
		}
		switch {
		case a.piece != nil:
			if t.inPlace[a.piece] {
				steps = append(steps, t.revise(a.piece))
			}
		case a.edit != "" && isBetween:
			steps = append(steps, t.edit(a.edit)...)
		case a.edit != "" && !ran && !a.vague:
			steps = append(steps, shell.Command{Text: a.edit, SetsUp: !english.Prepare.In(a.edit)})
		case a.command == nil:
		case a.command.Kind == shell.Other && isBetween && len(t.pending) > 0 && editorRE().MatchString(a.command.Text):
			steps = append(steps, t.next()...)
		case a.command.Kind == shell.Write || a.command.Kind == shell.Append: // of a file outside the work folder
			steps = append(steps, shell.Command{Text: a.command.Text, HasEffect: true})
		default:
			steps, ran = append(steps, *a.command), ran || a.isRun()
		}
	}
	return steps
}

func (t *timeline) edit(sentence string) []shell.Command {
	if len(t.pending) > 0 {
		return t.next()
	}
	if writes := t.follow(sentence); len(writes) > 0 {
		return writes
	}
	t.edits++
	t.draft.Guessf("missing: the configuration or the command for the step: %s", sentence)
	return []shell.Command{{Text: sentence, HasEffect: true}}
}

// next applies the next version of the configuration, which may span several files.
func (t *timeline) next() (writes []shell.Command) {
	for done := (text.Set{}); len(t.pending) > 0 && !done[t.target(t.pending[0])] && t.edits <= maxEdits; t.pending = t.pending[1:] {
		done[t.target(t.pending[0])] = true
		writes = append(writes, t.revise(t.pending[0]))
	}
	return writes
}

// unannounced applies the versions for which no step asks, before the last step.
func (t *timeline) unannounced(steps []shell.Command, ran bool) (more []shell.Command) {
	applied := ran && slices.ContainsFunc(steps, func(c shell.Command) bool { return c.Subcommand() == "apply" })
	for len(t.pending) > 0 && t.edits <= maxEdits {
		t.draft.Guessf("the report has a later version of %s; guessed that it is applied over the earlier one, before the last step",
			t.target(t.pending[0]))
		if !applied {
			more = append(more, shell.Run("apply"))
		}
		more, applied = append(more, t.next()...), false
	}
	return more
}
