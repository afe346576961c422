package judge

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// This file is for a scenario that someone has written with the report in view. Such a writer can make a
// run print anything, so it must be shown that the evidence is the core's own.

var (
	commentRE = text.Regexp(`(?m)^\s*(?:#|//).*`)
	// runsProgramRE matches what lets a scenario stall or kill the core from outside.
	runsProgramRE = text.Regexp(`provisioner\s|"provisioner"|"external"|\bdelay\s*=|(?m)^(?:[!?] )?(?:exec .*&|kill )`)
)

// Author returns what in a trial's scenario makes a symptom, or "" if the core does. isFixed says that a later
// release lacks the symptom: the scenario's own words then show only because of what the core does.
func Author(t *Trial, s Symptom, isFixed bool) string {
	line := t.Program.Steps[t.Program.StepAt(s.Step.Line)]
	source := commentRE().ReplaceAllString(string(t.Program.Format()), "")
	isInSource := func(c clause) bool { return c.quotedIn(newPassage(source)) }
	isOwnValue := func(st observe.Statement) bool {
		value := strings.TrimPrefix(strings.TrimPrefix(st.Bare, st.Key), "=")
		constant := regexp.MustCompile(`(?m)\b(?:value|content) *= *` + regexp.QuoteMeta(value) + ` *(?:$|\})`)
		return st.Form == observe.Relayed || constant.MatchString(source) || (len(value) > len(`"word"`) && strings.Contains(observe.Bare(source), value) && st.Form != observe.Assignment)
	}
	switch {
	case line.Terraform == nil:
		return "another program prints it"
	case !line.On.IsZero():
		return "its step always runs on " + line.On.String()
	case isFixed && (s.Kind == Output || s.Diagnostic.Is(observe.FromAuthor|observe.ProgramFailed)):
	case s.Diagnostic.Is(observe.FromAuthor):
		return "it is the scenario's own check that fails"
	case s.Diagnostic.Is(observe.ProgramFailed):
		return "it is the scenario's own program that fails"
	case (s.Kind == Hang || (s.Kind == Crash && len(observe.Frames(s.Step.Stderr)) == 0)) && !isFixed && runsProgramRE().MatchString(source):
		return "a program or a delay in the scenario may cause it"
	case s.Kind == Error && !strings.Contains(s.Step.Stderr, s.Diagnostic.Summary) && !line.Terraform.Has("json") && s.Step.Subcommand != "test":
		return "it is a value that the step prints, and no error"
	case (s.Kind == Error || s.Kind == Warning) && slices.ContainsFunc(s.key, isInSource), s.Kind == Crash && slices.ContainsFunc(clausesOf(s.Step.Panic), isInSource):
		return "the scenario itself holds that text"
	case s.Kind == Output && slices.ContainsFunc(observe.Statements(s.Text), isOwnValue):
		return "the scenario itself gives that value"
	}
	return ""
}

// Muted returns a scenario's files with other words in each fault of its stand-ins, or nil if there is none.
// A symptom that these files do not give was a fault's.
func Muted(p *script.Program) []scenario.File {
	files := slices.Clone(p.Files)
	at := slices.IndexFunc(files, func(f scenario.File) bool { return f.Name == standin.FileName })
	if at < 0 {
		return nil
	}
	var edits []tfconfig.Edit
	var visit func(*hclsyntax.Block)
	visit = func(b *hclsyntax.Block) {
		for _, name := range []string{"error", "warning"} {
			if a := b.Body.Attributes[name]; a != nil && b.Type == "fault" {
				edits = append(edits, tfconfig.EditAt(a.Expr.Range(), `"Muted"`))
			}
		}
		for _, inner := range b.Body.Blocks {
			visit(inner)
		}
	}
	visit(&hclsyntax.Block{Body: tfconfig.ParseDoc(standin.FileName, standin.FileName, files[at].Data).Body})
	if files[at].Data = tfconfig.Splice(files[at].Data, edits); len(edits) == 0 {
		return nil
	}
	return files
}

// WarnsAsPasted reports whether a step gives a warning that the report pastes as what happened. The report's error
// may then be there only for comparison.
func (j *Judge) WarnsAsPasted(step observe.Step) bool {
	return slices.ContainsFunc(step.Diagnostics, func(d observe.Diagnostic) bool { return d.Warning && agreesWithAny(d, j.happened.warnings) })
}

// Supplies reports whether a scenario declares or sets, on some other line, the name that an error says is missing.
func Supplies(p *script.Program, d observe.Diagnostic) bool {
	names := quotedNameRE().FindAllStringSubmatch(d.Detail, 2)
	if len(names) == 0 || !d.Is(observe.Undeclared) {
		return false
	}
	declares, sets := regexp.MustCompile(`"`+names[len(names)-1][1]+`" *\{`), regexp.MustCompile(`(?m)^\s*`+names[len(names)-1][1]+` *=`)
	return slices.ContainsFunc(p.Files, func(f scenario.File) bool {
		lines := strings.Split(string(f.Data), "\n")
		if strings.HasSuffix(f.Name, d.File) && 0 < d.Line && d.Line <= len(lines) {
			lines[d.Line-1] = ""
		}
		rest, holdsValues := strings.Join(lines, "\n"), strings.HasSuffix(f.Name, ".tf") == d.Is(observe.UndeclaredLocal|observe.NoArgument)
		return f.Name != standin.FileName && (declares.MatchString(rest) || (holdsValues && sets.MatchString(rest)))
	})
}

// CouldPass reports whether the check that failed in a run is one that the report itself asks for: it forbids
// the symptom, or demands what is expected. Any other may fail for ever, for all that can be told.
func (j *Judge) CouldPass(s Symptom, failed result.Result) bool {
	a := failed.Assertion
	want, err := regexp.Compile(a.Want)
	switch {
	case failed.Kind == observe.KindSuccess:
		return j.wantsError() || s.Kind == Status
	case failed.Kind != observe.KindAssertion:
		return s.IsFailure()
	case s.Kind == Status:
		return strings.Contains(failed.Text, "status")
	case strings.Contains(failed.Text, "plan-empty"), a.Want == "no-op":
		return english.NoChanges.In(j.wanted)
	case a.Want == "":
		return strings.Contains(j.wanted, a.Subject)
	case !a.Negated:
		return strings.Contains(j.wanted, strings.Trim(a.Want, `"`)) || (err == nil && want.MatchString(j.wanted))
	}
	forbidden := []string{s.Text, "- " + s.Text, "+ " + s.Text, s.Diagnostic.String(), s.Step.Panic}
	return err == nil && !want.MatchString("Error: Plan: any.\n") && slices.ContainsFunc(forbidden, want.MatchString)
}
