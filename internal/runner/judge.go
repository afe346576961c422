package runner

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/symptom"
	"github.com/tfrepro/tfrepro/internal/text"
)

// NotFetched matches an init that could not get something. That says nothing about the release.
const NotFetched = `Error: (Failed to (query available provider packages|install providers?|resolve provider packages|` +
	`download module|retrieve available versions for module)|Error accessing remote module registry)|missing provider "`

var notFetchedRE = regexp.MustCompile(NotFetched)

// judge turns the end of a script into a verdict.
func judge(p *script.Program, o script.Outcome) result.Result {
	res := result.Result{Verdict: result.OK, Steps: o.Steps, Runs: 1}
	if o.Skipped != "" {
		return result.Result{Verdict: result.Skip, Message: o.Skipped, Steps: o.Steps}
	}
	if o.Failure == nil {
		return res
	}
	kind := o.Failure.Kind
	res.Line, res.Text, res.Kind, res.Message = o.Line.Number, o.Line.Text, kind, o.Failure.Message
	res.Missing = o.Failure.Missing
	if o.Last.Exit != 0 && !o.Last.Hung {
		const enough = 1 << 20
		res.Signature = symptom.Derive(text.Clip(o.Last.Stderr, enough)+"\n╵\n"+text.Clip(o.Last.Stdout, enough), o.Last.Crashed)
	}
	evidence := symptom.Evidence{
		Output: symptom.Flatten(o.Last.Stdout, o.Last.Stderr), Cut: o.Last.StdoutCut || o.Last.StderrCut,
		Crashed: o.Last.Crashed, Hung: o.Last.Hung,
	}
	// A symptom that only says what is absent holds for every accident, so it is not enough where
	// the line could not be judged.
	accident := kind == result.KindKilled || kind == result.KindUnjudged
	notFetched := o.Last.Exit != 0 && notFetchedRE.MatchString(evidence.Output)
	shown := symptom.Holds(p.Symptoms, evidence) &&
		(symptom.AnyPositive(p.Symptoms) || (!accident && !notFetched && kind != result.KindFile))

	res.Verdict, res.Runs = result.Error, 0
	switch {
	case kind == result.KindSetup:
		res.Cause = result.Setup
	case o.OnlyOthers:
		res.Cause = result.Setup
		res.Message += "; the release under test had not run yet"
	case shown:
		res.Verdict = result.Bug
	case kind == result.KindHang:
		res.Cause = result.Timeout
	case notFetched:
		res.Cause = result.Setup
		res.Message += "; init could not get a provider or a module (the providers header adds providers to the mirror)"
	case accident:
		res.Cause = result.OtherFailure
	case o.Line.Marked():
		res.Verdict = result.Bug
	case kind == result.KindFile:
		res.Cause = result.Setup
	case !p.HasSymptom():
		res.Verdict = result.Bug
	default:
		res.Cause = result.OtherFailure
		res.Message += "\nThis is not the declared symptom."
	}
	if res.Verdict == result.Bug {
		res.Runs, res.Bugs = 1, 1
	}
	return res
}

// MachineFaults returns the signs, in lower case, of a machine that ran out of something.
func MachineFaults() []string {
	return []string{
		"no space left on device", "disk quota exceeded", "too many open files", "cannot allocate memory",
		"text file busy", "failed to create new os thread",
	}
}

// machineFault finds one of MachineFaults. They can make a step fail, and so also make one
// under "!" pass. A scenario that mentions a sign is taken to be about it.
func machineFault(p *script.Program, o script.Outcome) string {
	var said strings.Builder
	if o.Failure != nil {
		said.WriteString(o.Failure.Message + " ")
	}
	for _, step := range o.Steps {
		if step.Exit != 0 {
			said.WriteString(symptom.Flatten(step.Stdout, step.Stderr) + " ")
		}
	}
	output := strings.ToLower(said.String())
	for _, sign := range MachineFaults() {
		if strings.Contains(output, sign) && !strings.Contains(strings.ToLower(p.Script), sign) {
			return "the machine got in the way: " + sign
		}
	}
	return ""
}

// toleratedFetch finds an init that could not get something, and that "!" or "?" let pass. That is
// taken to be meant only if the next line checks its output.
func toleratedFetch(p *script.Program, o script.Outcome) string {
	for _, step := range o.Steps {
		i := slices.IndexFunc(p.Lines, func(l scenario.Line) bool { return l.Number == step.Line })
		if step.Exit == 0 || p.Lines[i].Prefix == "" || !notFetchedRE.MatchString(symptom.Flatten(step.Stdout, step.Stderr)) {
			continue
		}
		if next := p.Lines[min(i+1, len(p.Lines)-1)]; next.Prefix != "" ||
			!slices.Contains([]string{"stdout", "stderr", "diag"}, next.Command) {
			return fmt.Sprintf("init could not get a provider or a module on line %d; if that is meant, check it with diag on the next line", step.Line)
		}
	}
	return ""
}
