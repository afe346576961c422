// Package vary offers changes to a draft that runs and does not show the reported bug.
//
// A report leaves out what its author took for granted. That may be a step (steps.go), an edit
// (changes.go), the state that the steps began with (earlier.go), or a trait of the real provider that a
// stand-in lacks (traits.go). Nothing here runs anything, and what the report names comes first.
package vary

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A Variant is a draft with other steps. A note in it says how they differ.
type Variant struct {
	*draft.Draft
	// Edits says that the configuration is changed in a way that the report does not spell out. Only a
	// failure that the report shows can tell that the guess was right.
	Edits bool
}

// says reports whether a text has a pattern at the start of a word.
func says(report, pattern string) bool {
	return regexp.MustCompile(`(?i)\b(?:` + pattern + `)`).MatchString(report)
}

func isWrite(c shell.Command) bool { return c.Kind == shell.Write }

// Steps returns the variants of a draft. report is the text that says what happened.
func Steps(d *draft.Draft, report string) (variants []Variant) {
	d = d.Clone()
	if !slices.ContainsFunc(d.Steps, draft.IsRun) {
		d.Steps = append(d.Steps, shell.Run("apply"))
	}
	at := len(d.Steps) - 1
	for !draft.IsRun(d.Steps[at]) {
		at--
	}
	before, last := d.Steps[:at:at], d.Steps[at]
	if last.Subcommand() == "test" || len(d.Files) == 0 {
		return nil
	}
	like := func(args ...string) shell.Command { return withInputs(last, args...) }
	with := func(edits bool, note string, steps ...shell.Command) {
		v := Variant{d.Clone(), edits}
		v.Steps = slices.Concat(before, steps)
		v.Notef("%s", note)
		variants = append(variants, v)
	}
	// applied is what it takes for there to be state.
	var applied []shell.Command
	if last.Subcommand() == "apply" {
		applied = []shell.Command{last}
	} else if !slices.ContainsFunc(before, func(c shell.Command) bool { return c.Subcommand() == "apply" }) {
		applied = []shell.Command{like("apply")}
	}
	then := func(steps ...shell.Command) []shell.Command { return slices.Concat(applied, steps) }
	if earlier := withEarlierState(d, report); earlier != nil {
		variants = append(variants, Variant{Draft: earlier})
	}
	with(false, "an apply is added before the last step", then(last)...)
	if last.Subcommand() == "apply" {
		with(false, "a plan is added after the apply", last, like("plan"))
	}
	for _, c := range []struct {
		words string
		steps []shell.Command
	}{
		{"validate", []shell.Command{shell.Run("validate")}},
		{"plan", []shell.Command{like("plan")}},
		{"apply", []shell.Command{like("apply")}},
		{"destroy", then(like("destroy"))},
		{"destroy", then(like("destroy"), like("destroy"))},
		{"destroy", []shell.Command{like("destroy")}},
		{"refresh-only", then(like("apply", "-refresh-only"))},
		{"refresh", then(like("refresh"))},
		{"saved plan|plan ?file", []shell.Command{like("plan", "-out=saved.plan"), shell.Run("apply", "saved.plan")}},
		{"show -json", []shell.Command{like("plan", "-out=saved.plan"), shell.Run("show", "-json", "saved.plan")}},
		{"(?:terraform|tofu) show", then(shell.Run("show"))},
		{"(?:terraform|tofu) output", then(shell.Run("output"))},
		{"fmt", []shell.Command{shell.Run("fmt", "-diff")}},
		{"(?:terraform|tofu) graph", []shell.Command{shell.Run("graph")}},
	} {
		// People leave the form's own apply in place, but another command was chosen. Elsewhere its error may be right.
		keepsChoice := last.Subcommand() == "apply" || last.Subcommand() == "plan" || c.steps[len(c.steps)-1].Subcommand() == last.Subcommand()
		if keepsChoice && says(report, c.words) && (len(c.steps) > 1 || c.steps[0].Subcommand() != last.Subcommand()) {
			with(false, "the steps end with "+commandList(c.steps)+", which the report speaks of", c.steps...)
		}
	}
	if slices.ContainsFunc(d.Steps, isWrite) {
		return variants
	}
	for _, c := range changes(d, report) {
		with(true, "after an apply, "+c.note, then(c.step, last)...)
	}
	return variants
}

func commandList(steps []shell.Command) string {
	var texts []string
	for _, c := range steps {
		texts = append(texts, c.Text)
	}
	return strings.Join(texts, " and ")
}

// withInputs returns a command with the variables of another.
func withInputs(from shell.Command, args ...string) shell.Command {
	for _, arg := range from.Invocation().Args {
		if arg.Name == "var" || arg.Name == "var-file" {
			args = append(args, from.Args[arg.Start:arg.End]...)
		}
	}
	c := shell.Run(args...)
	c.Env = from.Env
	return c
}

// model returns the configuration before the first step, without the files that are not in HCL's own syntax.
func model(d *draft.Draft) *tfconfig.Model {
	var docs []*tfconfig.Doc
	for _, f := range d.Files {
		if doc := tfconfig.ParseDoc(f.Name, f.Name, f.Data); doc.Kind == tfconfig.Config && doc.Err == nil && !doc.IsJSON {
			docs = append(docs, doc)
		}
	}
	return tfconfig.NewModel(docs...)
}
