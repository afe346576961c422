package diff

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/assertion"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
)

// each returns one check for each assertion.
func each(step *scenario.Line, assertions ...scenario.Line) (checks []assertion.Check) {
	for _, l := range assertions {
		checks = append(checks, assertion.Check{Lines: []scenario.Line{assertion.Marked(l)}, Instead: step, Demand: assertion.MayFail})
	}
	return checks
}

func asJSON(v observe.Value) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // it was decoded from JSON
	return strings.TrimSpace(b.String())
}

// Checks returns the checks to try for a difference whose side After is the bug, the most telling first.
// Where one lets its step fail, that is for a step which fails on either side.
func Checks(l observe.Difference, step script.Step) []assertion.Check {
	hasGood := l.Before != nil
	switch l.Aspect {
	case observe.Crashes:
		crash := observe.Observation{Crashed: true, Panic: fmt.Sprint(l.After)}
		return []assertion.Check{{Symptoms: crash.Symptoms(), Demand: assertion.MayFail}, {Symptoms: []string{observe.Crash}, Demand: assertion.MayFail}}
	case observe.Hangs:
		return []assertion.Check{{Symptoms: []string{observe.Hang}, Demand: assertion.MayFail}}
	case observe.Exits:
		return each(nil, assertion.Line(true, "status", fmt.Sprint(l.Before)))
	case observe.Errs, observe.Warns:
		patterns := l.Diagnostic.Symptoms()
		checks := each(nil, assertion.Line(hasGood, "diag", "-"+string(l.Aspect), strings.Join(patterns, ".*")))
		if l.Aspect == observe.Errs && !hasGood {
			checks = slices.Insert(checks, 0, assertion.Check{Symptoms: patterns})
		}
		return checks
	case observe.Leaks:
		secret := regexp.QuoteMeta(l.Secret)
		return []assertion.Check{{Demand: assertion.MayFail, Lines: []scenario.Line{
			assertion.Marked(assertion.Line(false, "stdout", secret)), assertion.Marked(assertion.Line(false, "stderr", secret)),
		}}}
	case observe.Shows, observe.Prints:
		return each(nil, textAssertions(l, func(holds bool, pattern string) scenario.Line { return assertion.Line(holds, "stdout", pattern) })...)
	case observe.Writes:
		if !hasGood || l.After == nil {
			return each(nil, inWork(assertion.Line(hasGood, "exists", l.Subject), step))
		}
		return each(nil, textAssertions(l, func(holds bool, pattern string) scenario.Line {
			return inWork(assertion.Line(holds, "grep", pattern, l.Subject), step)
		})...)
	case observe.Drifts:
		if l.In == observe.InOutput {
			return each(nil, assertion.Line(hasGood, "stdout", "# "+regexp.QuoteMeta(l.Address)+" has (been )?(changed|deleted)"))
		}
	case observe.Plans, observe.Stores, observe.Values, observe.Marks, observe.Rewording:
	}
	inPlan, inState := each(savingPlan(step), planAssertions(l)...), each(nil, stateAssertions(l, step)...)
	switch l.In {
	case observe.InPlan, observe.InPriorState:
		return inPlan
	case observe.InOutput:
		return append(inPlan, inState...)
	}
	return inState
}

// inWork makes the file that a line ends with a path from the work folder, if the script has left that.
func inWork(l scenario.Line, step script.Step) scenario.Line {
	if step.Dir != "." {
		l.Args[len(l.Args)-1] = "$WORK/" + l.Args[len(l.Args)-1]
	}
	return l
}

// savingPlan returns a step that saves the plan which a step makes, or nil if it does so already.
func savingPlan(step script.Step) *scenario.Line {
	tf := step.Terraform
	if tf == nil || tf.Has("out") || !step.On.IsZero() || !slices.Contains([]string{"plan", "apply", "destroy"}, tf.Subcommand) {
		return nil
	}
	more := []scenario.Word{"-out=saved.plan"}
	if tf.Subcommand == "destroy" {
		more = append(more, "-destroy")
	}
	return new(rewritten(step, "plan", func(option string) bool { return option != "auto-approve" }, more...))
}

// scriptPath returns a difference's path as the script's assertions take it.
func scriptPath(l observe.Difference) string {
	if l.Path == "" {
		return "."
	}
	return strings.TrimPrefix(l.Path, ".")
}

func planAssertions(l observe.Difference) []scenario.Line {
	path, change := scriptPath(l), fmt.Sprintf(".resource_changes[]? | select(.address == %s)", asJSON(l.Address))
	value := func(holds bool, v observe.Value) scenario.Line {
		if v == observe.UnknownValue {
			return assertion.Line(holds, "plan-unknown", l.Address, path)
		}
		return assertion.Line(holds, "plan-value", l.Address, path, asJSON(v))
	}
	switch {
	case l.Aspect == observe.Plans:
		good, goodHow, _ := strings.Cut(fmt.Sprint(l.Before), ", ")
		bad, _, _ := strings.Cut(fmt.Sprint(l.After), ", ")
		return []scenario.Line{
			assertion.Line(true, "plan-action", l.Address, good),
			// The good plan may not list the address at all.
			assertion.Line(false, "jq", change+` | .change.actions | join(",")`, "plan", asJSON(bad)),
			assertion.Line(goodHow != "", "jq", change+" | .previous_address // .change.importing", "plan"),
		}
	case l.Aspect == observe.Drifts:
		return []scenario.Line{assertion.Line(l.Before != nil, "plan-drift", l.Address)}
	case l.Aspect == observe.Marks:
		return []scenario.Line{assertion.Line(l.Before != nil, "plan-sensitive", l.Address, path)}
	case l.In == observe.InPriorState:
		return []scenario.Line{assertion.Line(true, "jq", change+" | .change.before"+l.Path, "plan", asJSON(l.Before))}
	}
	return []scenario.Line{value(true, l.Before), value(false, l.After)}
}

func stateAssertions(l observe.Difference, step script.Step) []scenario.Line {
	switch path := scriptPath(l); {
	case l.Aspect == observe.Marks:
		return []scenario.Line{assertion.Line(l.Before != nil, "state-sensitive", l.Address, path)}
	case l.Aspect != observe.Stores:
		return []scenario.Line{
			assertion.Line(true, "state-value", l.Address, path, asJSON(l.Before)), assertion.Line(false, "state-value", l.Address, path, asJSON(l.After)),
		}
	}
	all := []scenario.Line{assertion.Line(l.Before != nil, "state-has", l.Address)}
	instances := fmt.Sprintf(`.resources[] | select(.type + "." + .name | inside(%s)) | .instances[]`, asJSON(l.Address))
	good, bad := fmt.Sprint(l.Before), fmt.Sprint(l.After)
	for _, trait := range [][2]string{{"create_before_destroy", ".create_before_destroy"}, {"tainted", `.status == "tainted"`}} {
		if has := strings.Contains(good, trait[0]); has != strings.Contains(bad, trait[0]) {
			all = []scenario.Line{inWork(assertion.Line(has, "jq", "any("+instances+"; "+trait[1]+")", l.In), step)}
		}
	}
	if strings.HasSuffix(l.Address, " (deposed)") {
		all = []scenario.Line{inWork(assertion.Line(l.Before != nil, "jq", "any("+instances+"; .deposed)", l.In), step)}
	}
	return all
}

// textAssertions demands a line that only the good text has, or forbids one that only the bad text
// has, or else demands all of the good text.
func textAssertions(l observe.Difference, matches func(holds bool, pattern string) scenario.Line) (all []scenario.Line) {
	good, _ := l.Before.(string)
	bad, _ := l.After.(string)
	for i, texts := range [][2]string{{good, bad}, {bad, good}} {
		others := strings.Split(texts[1], "\n")
		for line := range strings.SplitSeq(texts[0], "\n") {
			if strings.TrimSpace(line) != "" && !slices.Contains(others, line) {
				all = append(all, matches(i == 0, linePattern(line)))
				break
			}
		}
	}
	return append(all, matches(true, `\A`+strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(regexp.QuoteMeta(good))+`\z`))
}

// linePattern matches a line however it is aligned, and whatever ids and times it has.
func linePattern(line string) string {
	pattern := strings.Join(strings.Fields(regexp.QuoteMeta(line)), " +")
	return `(^|\s)` + strings.NewReplacer(`\(id\)`, `\S+`, `\(time\)`, `\S+`).Replace(pattern) + `\s*$`
}
