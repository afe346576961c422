package issue

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/markdown"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/text"
)

var numberedRE = text.Regexp(`^\s*\d+[.)]\s`)

func (a action) isRun() bool { return a.command != nil && draft.IsRun(*a.command) }

// actions returns what some sections say to do, with their pieces of configuration in place.
func (r *report) actions(sections ...markdown.Section) (actions []action) {
	var console *shell.Command // one that still waits for its input
	for _, it := range r.items {
		if !slices.Contains(sections, it.section) || len(actions) > draft.MaxSteps+maxPieces {
			continue
		}
		before := len(actions)
		switch {
		case it.command != nil:
			actions = append(actions, action{command: it.command})
		case it.piece != nil:
			actions = withPiece(actions, it.piece)
		case it.prose != "":
			actions = append(actions, r.sentence(it.prose, it.section == markdown.Steps || numberedRE().MatchString(it.prose))...)
		}
		for _, a := range actions[min(before, len(actions)):] {
			if a.command != nil && a.command.Kind == shell.Terraform {
				console = nil
				if a.command.Subcommand() == "console" && a.command.Stdin == "" {
					console = a.command
				}
			}
		}
		if console != nil && console.Stdin == "" {
			console.Stdin = typed(it.prose)
			if line := strings.TrimSpace(it.code); line != "" && !strings.Contains(line, "\n") {
				console.Stdin = typed("`" + line + "`")
			}
		}
	}
	return actions
}

// withPiece gives a piece to the sentence that announces it, as "change it to this, and apply:" does.
func withPiece(actions []action, p *piece) []action {
	for i := len(actions) - 1; i >= max(0, len(actions)-4); i-- {
		if a := &actions[i]; a.edit != "" && a.piece == nil && strings.Contains(p.lead, a.edit[max(0, len(a.edit)-100):]) {
			a.piece = p
			return actions
		}
	}
	return append(actions, action{piece: p})
}

// findSteps returns the actions of the first part of the report that runs Terraform.
func (r *report) findSteps() []action {
	described := []markdown.Section{markdown.Description, markdown.Config}
	actions := r.actions(markdown.Steps)
	runsOnlyInit := slices.ContainsFunc(actions, func(a action) bool { return a.command != nil && a.command.Subcommand() == "init" })
	if !slices.ContainsFunc(actions, action.isRun) && !runsOnlyInit {
		for _, sections := range [][]markdown.Section{described, {markdown.Actual}, {markdown.Debug}, {markdown.Expected}} {
			if found := r.actions(sections...); slices.ContainsFunc(found, action.isRun) {
				r.draft.Guessf("there are no commands under Steps to Reproduce; took those from elsewhere in the report")
				actions = append(slices.DeleteFunc(actions, func(a action) bool { return a.piece != nil }), found...)
				break
			}
		}
	}
	actions = append(actions, r.shownOnly(actions)...)
	// Variables are often shown only with the configuration or the output.
	assigned := text.Set{}
	for _, a := range actions {
		if a.command != nil {
			for _, c := range append([]shell.Command{*a.command}, a.command.Env...) {
				assigned[c.Name] = true
			}
		}
	}
	var exports []action
	for _, a := range r.commandsIn(markdown.Description, markdown.Config, markdown.Actual, markdown.Debug) {
		for _, c := range append([]shell.Command{*a.command}, a.command.Env...) {
			if c.Kind == shell.Assign && strings.HasPrefix(c.Name, "TF_VAR_") && !assigned[c.Name] {
				exports, assigned[c.Name] = append(exports, action{command: &c}), true
			}
		}
	}
	return append(exports, r.withConsole(actions)...)
}

// shownOnly returns the command that the output is from, if the steps lack it. People often leave
// the form's own "init, apply" in place.
func (r *report) shownOnly(steps []action) []action {
	shown := r.commandsIn(markdown.Actual)
	if strings.Contains(r.text(markdown.Actual), ".tftest.hcl") {
		test := shell.Run("test")
		shown = append([]action{{command: &test}}, shown...)
	}
	last := lastRun(shown)
	if last < 0 {
		return nil
	}
	c := shown[last].command
	if slices.ContainsFunc(steps, func(a action) bool {
		return a.isRun() && (a.command.Subcommand() == c.Subcommand() || (a.command.Subcommand() == "apply" && c.Subcommand() == "plan"))
	}) {
		return nil
	}
	r.draft.Guessf("the actual behaviour shows %s, which the steps lack; added it at the end", c.Text)
	return shown[last : last+1]
}

// commandsIn returns the commands in some sections' code, and the exports in their prose.
func (r *report) commandsIn(sections ...markdown.Section) (actions []action) {
	for _, it := range r.items {
		switch {
		case !slices.Contains(sections, it.section):
		case it.command != nil:
			actions = append(actions, action{command: it.command})
		case strings.Contains(it.prose, "TF_VAR_"):
			actions = append(actions, r.sentence(it.prose, false)...)
		}
	}
	return actions
}

// assemble gives the draft its files, and its steps with the edits between them.
func (r *report) assemble() error {
	d := r.draft
	given := len(d.Steps) > 0
	notesOnly := *r
	if given { // the report's steps are not used, so nothing is to be said about them
		notesOnly.draft = &draft.Draft{}
	}
	actions := notesOnly.findSteps()
	if given {
		actions = nil
		for i := range d.Steps {
			actions = append(actions, action{command: &d.Steps[i]})
		}
	}
	var varFiles []string
	for _, a := range actions {
		if a.command != nil {
			varFiles = append(varFiles, a.command.Invocation().Values("var-file")...)
		}
	}
	r.nameData(varFiles)
	pieces := r.usablePieces()
	trimCommonFolder(pieces)
	r.placeByTree(pieces)
	placeModules(d, pieces)
	pieces = confineNames(d, pieces)
	if !r.configElsewhere && !slices.ContainsFunc(pieces, (*piece).isTerraform) {
		return r.refusal()
	}
	d.Dir = root(pieces, d.Dir)
	t := &timeline{workspace: newWorkspace(d), actions: actions}
	t.versionsAre = r.versionsAre
	t.start(pieces)
	d.Files = t.files()
	d.Steps = t.play()
	if t.edits > maxEdits {
		return fmt.Errorf("more than %d edits of the configuration, the limit for an issue text", maxEdits)
	}
	return nil
}

func holdsFiles(s markdown.Section) bool {
	return s == markdown.Description || s == markdown.Version || s == markdown.Config || s == markdown.Steps
}

// usablePieces leaves out the configuration in the later sections, where people put workarounds
// and what they expected, unless there is no other.
func (r *report) usablePieces() []*piece {
	var main, spare []*piece
	names := text.Set{}
	for _, it := range r.items {
		if it.piece != nil && (holdsFiles(it.section) || (r.everySection && it.piece.isTerraform())) {
			main, names[it.piece.name] = append(main, it.piece), true
		} else if it.piece != nil {
			spare = append(spare, it.piece)
		}
	}
	if !r.configElsewhere && !slices.ContainsFunc(main, (*piece).isTerraform) {
		r.draft.Guessf("there is no configuration under its usual heading; took it from elsewhere in the report")
		return append(main, spare...)
	}
	for _, p := range spare {
		if p.isTerraform() {
			r.draft.Guessf("the block with %s is not used: it is neither under the configuration nor among the steps", describe(p))
		}
	}
	return main
}
