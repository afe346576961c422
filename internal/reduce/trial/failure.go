package trial

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/symptom"
)

// A failure is what a candidate's failure must share with the original's. The symptom alone is not
// enough: it may be broad, or hold for a reason that has nothing to do with the bug.
type failure struct {
	kind result.Kind
	line scenario.Line
	// index is the line's place among the commands.
	index   int
	crashed bool
	// errors are the panics, and the summaries of the errors, without names and numbers. reasons are
	// the first sentences under those summaries.
	errors, reasons []string
	// unquoted says that the symptoms hold without the source that Terraform quotes.
	unquoted bool
	// finding is what a failed check said.
	finding string
	// missing says that the check failed because what it is about was not there.
	missing bool
}

var (
	// A numbered line of source, or the line that says where it is, in either form of output.
	quotedRE = regexp.MustCompile(`(?m)^[│ ]*(?:\d+: .*|on \S+ line \d+.*)$|"(?:code|context)": ?"(?:[^"\\]|\\.)*"`)
	// Ids, times and the lists of what else there is differ between runs that fail alike.
	varyingRE = regexp.MustCompile(`(?s)[0-9a-f-]{8,}|\d{5,}|\d\d:\d\d:\d\d|(?:it has|it will|notes drift in|these are all|there is none|\n).*`)
)

func failureOf(s *scenario.Scenario, r result.Result) failure {
	f := failure{
		kind: r.Kind, missing: r.Missing,
		index: slices.IndexFunc(s.Lines, func(l scenario.Line) bool { return l.Number == r.Line }),
	}
	if f.index >= 0 {
		f.line = s.Lines[f.index]
	}
	if r.Kind == result.KindAssertion {
		f.finding = varyingRE.ReplaceAllString(r.Message, "")
	}
	step, _ := r.LastStep()
	f.crashed = slices.Contains(r.Signature, symptom.Crash)
	if f.crashed {
		f.errors = r.Signature
	} else if step.Exit != 0 {
		for _, d := range slices.Concat(symptom.Diagnostics(step.Stderr), symptom.Diagnostics(step.Stdout)) {
			if !d.Warning {
				// What follows a colon is a list that shrinks too, as in "Cycle: a, b".
				summary, _, _ := strings.Cut(d.Summary, ": ")
				f.errors = append(f.errors, strings.Join(symptom.Derive("Error: "+summary, false), ""))
				// A function's panic is reported as an error, and the summary is the same for all of them.
				if _, value, ok := strings.Cut(d.Detail, "panic in function implementation: "); ok {
					f.errors = append(f.errors, strings.Join(symptom.Derive("panic: "+value, true), ""))
				}
				f.reasons = append(f.reasons, strings.Join(symptom.Derive("Error: "+summary+"\n\n"+d.Detail, false), ""))
			}
		}
	}
	f.unquoted = symptom.Holds(s.Symptoms, symptom.Evidence{
		Output:  symptom.Flatten(quotedRE.ReplaceAllString(symptom.StripColour(step.Output()), "")),
		Crashed: f.crashed, Hung: r.Kind == result.KindHang,
	})
	return f
}

// isEvident reports whether the failure is itself an error, a crash or a hang. Any other is a
// departure from what the script expects, which removing the reason to expect it brings about too.
func (f failure) isEvident() bool {
	return f.kind == result.KindCrash || f.kind == result.KindHang || (f.kind == result.KindExit && len(f.errors) > 0)
}

// verb returns what the line does, however it is spelled.
func (f failure) verb() string {
	if _, ok := f.line.Terraform(); ok {
		return f.line.Prefix + "terraform"
	}
	return f.line.Prefix + f.line.Command
}

// resembles reports whether a candidate failed in the way of the original.
func (f failure) resembles(original failure) bool {
	return f.kind == original.kind && f.verb() == original.verb() && f.crashed == original.crashed &&
		(f.unquoted || !original.unquoted) && f.missing == original.missing &&
		(len(f.errors) > 0) == (len(original.errors) > 0) && isSubset(f.errors, original.errors)
}

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(s string) bool { return !slices.Contains(all, s) })
}

// subjects returns what the failed check is about.
func (f failure) subjects() []string {
	// These fail on a change that is there, which no removal can bring about.
	last := len(f.line.Args) - 1
	if f.kind != result.KindAssertion ||
		(f.line.Command == "plan-action" && f.line.Prefix == "" && f.line.Args[last] == "no-op" && !f.missing) {
		return nil
	}
	var subjects []string
	for i, w := range f.line.Args {
		switch word := w.Literal(); {
		case strings.HasPrefix(word, "-"), slices.Contains([]string{"stdout", "stderr", "plan", "state"}, word):
		case i > 0 && (strings.HasPrefix(f.line.Command, "plan-") ||
			strings.HasPrefix(f.line.Command, "state-") || f.line.Command == "output-value") && len(subjects) > 0:
		default:
			subjects = append(subjects, word)
		}
	}
	return subjects
}

// clues returns the part of a failure's output that may name the declarations behind it.
func clues(r result.Result) string {
	step, _ := r.LastStep()
	if step.Exit != 0 && step.Stderr != "" {
		return step.Stderr
	}
	// A plan that is short names what is wrong. A long one names everything.
	const short = 4 << 10
	if len(step.Stdout) > short {
		return strings.Join(plannedRE.FindAllString(step.Stdout, 8), "\n")
	}
	return step.Stdout
}

var plannedRE = regexp.MustCompile(`(?m)^ +# \S+ (?:has|must|will be (?:updated|destroyed|read)).*`)
