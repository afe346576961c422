package judge

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// Departure says how a given scenario is not the reporter's own case, or returns "". A plain mistake may give the
// same symptom as a bug does. If no release tells the two apart, only the likeness to the report can.
// readings are the drafts that the report can be read as.
func (j *Judge) Departure(t *Trial, s Symptom, hasGood bool, readings []*draft.Draft) string {
	isPastedCrash := s.IsEvident() && j.PastesFailure()
	switch {
	case s.Kind == Given, isPastedCrash, hasGood && !s.IsEvident():
		return ""
	case s.Kind == Error && j.PastesFailure():
		return cmp.Or(otherCommand(t.Program.Steps[t.Program.StepAt(s.Step.Line)], readings), j.otherError(s))
	}
	// The symptom is one that many a configuration gives, so it must be the report's.
	return cmp.Or(otherCommand(t.Program.Steps[t.Program.StepAt(s.Step.Line)], readings), otherConfiguration(t.Program, readings))
}

// otherCommand says how a step is unlike all of the report's, if that has any.
func otherCommand(step script.Step, readings []*draft.Draft) string {
	var theirs []shell.Command
	for _, d := range readings {
		theirs = append(theirs, slices.DeleteFunc(slices.Clone(d.Steps), func(c shell.Command) bool { return c.Kind != shell.Terraform })...)
		if slices.ContainsFunc(d.Files, func(f *draft.File) bool { return strings.HasSuffix(f.Name, "test.hcl") }) {
			theirs = append(theirs, shell.Run("test"))
		}
	}
	ours := step.Terraform
	isAlike := func(c shell.Command) bool {
		their, plansOrApplies := c.Invocation(), text.SetOf("plan", "apply")
		return (their.Subcommand == ours.Subcommand || (plansOrApplies[their.Subcommand] && plansOrApplies[ours.Subcommand])) &&
			their.Has("destroy") == ours.Has("destroy") && (their.Has("var") || !ours.Has("var")) && appliesSavedPlan(their) == appliesSavedPlan(*ours)
	}
	if !slices.ContainsFunc(theirs, draft.IsRun) || slices.ContainsFunc(theirs, isAlike) {
		return ""
	}
	return fmt.Sprintf("the report has no step like %q", step.Bare())
}

func appliesSavedPlan(inv script.Invocation) bool {
	return inv.Subcommand == "apply" && inv.ReadPlan() != ""
}

// otherError says how the errors of a step are unlike those that the report pastes, in more than names.
func (j *Judge) otherError(s Symptom) string {
	kind := func(d observe.Diagnostic) string {
		file := strings.ReplaceAll(d.File, `\`, "/")
		block, _, _ := strings.Cut(d.Block, " ")
		return fmt.Sprint(strings.Contains(path.Clean(file), "/") || strings.HasSuffix(file, ".hcl"), strings.HasSuffix(file, ".hcl"), block)
	}
	ownWords := func(d observe.Diagnostic) []string {
		return append(wordsOf(clausesOf(d.Detail)), actionRE().FindAllString(d.Summary, -1)...)
	}
	for _, pasted := range j.happened.errors {
		isSame := func(d observe.Diagnostic) bool {
			mayBeCut := ownWords(pasted)[:max(0, len(ownWords(pasted))-1)]
			return agrees(d, pasted) && (len(mayBeCut) == 0 || share(mayBeCut, append(words(d.String()), ownWords(d)...)) == 1) &&
				(pasted.File == "" || kind(d) == kind(pasted))
		}
		if !slices.ContainsFunc(s.Step.Diagnostics, isSame) {
			return fmt.Sprintf("it does not give this in the same words and the same kind of place: %.300s%s", observe.Flatten(pasted.String()), pasted.Place())
		}
	}
	return ""
}

var (
	// actionRE matches what the members of a cycle are doing.
	actionRE = text.Regexp(`\(destroy`)
	// incidentalRE matches the lines that say nothing, or only where things come from.
	incidentalRE = text.Regexp(`^(?:\W*$|#|//|(?:source|version|required_\w+|description|terraform)\b|[\w-]+=\{$)`)
)

// otherConfiguration names a line of the report's configuration that a scenario lacks, in the reading that it is nearest to.
func otherConfiguration(p *script.Program, readings []*draft.Draft) string {
	ours := observe.Bare(string(p.Format()))
	var fewest []string
	for i, d := range readings {
		var lacking []string
		for _, f := range d.Files {
			for line := range strings.Lines(string(f.Data)) {
				if bare := observe.Bare(line); tfconfig.IsConfig(f.Name) && !incidentalRE().MatchString(bare) && !strings.Contains(ours, bare) {
					lacking = append(lacking, strings.TrimSpace(line))
				}
			}
		}
		if i == 0 || (len(lacking) < len(fewest) && len(d.Files) == len(readings[0].Files)) {
			fewest = lacking
		}
	}
	switch {
	case len(readings) == 0 || len(readings[0].Files) == 0:
		return "the report has no configuration to compare it with"
	case len(fewest) > 0:
		return fmt.Sprintf("it lacks %s of the report's configuration, such as %.200q", text.Count(len(fewest), "line"), fewest[0])
	}
	return ""
}
