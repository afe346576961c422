package diff

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
)

// A check is one way to make a script fail on the bad side of a lead. Only a run tells whether it does.
type check struct {
	symptoms   []string
	assertions []scenario.Line
	// step, if set, takes the place of the lead's step. mustSucceed keeps "?" from standing before it.
	step        *scenario.Line
	mustSucceed bool
}

// Assertion returns a line that demands something, or with holds false the opposite.
func Assertion(holds bool, command string, args ...string) scenario.Line {
	l := scenario.Line{Command: command}
	if !holds {
		l.Prefix = "!"
	}
	for _, arg := range args {
		l.Args = append(l.Args, scenario.Quote(arg))
	}
	return l
}

// each returns one check for each assertion.
func each(step *scenario.Line, assertions ...scenario.Line) (checks []check) {
	for _, l := range assertions {
		checks = append(checks, check{assertions: []scenario.Line{l}, step: step})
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

// checksFor returns the checks to try for a lead, the most telling first.
func checksFor(l Lead, step script.Step) []check {
	hasGood := l.Before != nil
	switch l.Aspect {
	case observe.Crashes:
		crash := observe.Observation{Crashed: true, Panic: fmt.Sprint(l.After)}
		return []check{{symptoms: crash.Symptoms()}, {symptoms: []string{observe.Crash}}}
	case observe.Hangs:
		return []check{{symptoms: []string{observe.Hang}}}
	case observe.Exits:
		return each(nil, Assertion(true, "status", fmt.Sprint(l.Before)))
	case observe.Errs, observe.Warns:
		patterns := l.Diagnostic.Symptoms()
		checks := each(nil, Assertion(hasGood, "diag", "-"+string(l.Aspect), strings.Join(patterns, ".*")))
		if l.Aspect == observe.Errs && !hasGood {
			checks = slices.Insert(checks, 0, check{symptoms: patterns, mustSucceed: true})
		}
		return checks
	case observe.Leaks:
		secret := regexp.QuoteMeta(l.Secret)
		return []check{{assertions: []scenario.Line{Assertion(false, "stdout", secret), Assertion(false, "stderr", secret)}}}
	case observe.Shows, observe.Prints:
		return each(nil, textAssertions(l, func(holds bool, pattern string) scenario.Line { return Assertion(holds, "stdout", pattern) })...)
	case observe.Writes:
		if !hasGood || l.After == nil {
			return each(nil, inWork(Assertion(hasGood, "exists", l.Subject), step))
		}
		return each(nil, textAssertions(l, func(holds bool, pattern string) scenario.Line {
			return inWork(Assertion(holds, "grep", pattern, l.Subject), step)
		})...)
	case observe.Drifts:
		if l.In == observe.InOutput {
			return each(nil, Assertion(hasGood, "stdout", "# "+regexp.QuoteMeta(l.Address)+" has (been )?(changed|deleted)"))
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

// scriptPath returns a lead's path as the script's assertions take it.
func (l Lead) scriptPath() string {
	if l.Path == "" {
		return "."
	}
	return strings.TrimPrefix(l.Path, ".")
}

func planAssertions(l Lead) []scenario.Line {
	path, change := l.scriptPath(), fmt.Sprintf(".resource_changes[]? | select(.address == %s)", asJSON(l.Address))
	value := func(holds bool, v observe.Value) scenario.Line {
		if v == observe.UnknownValue {
			return Assertion(holds, "plan-unknown", l.Address, path)
		}
		return Assertion(holds, "plan-value", l.Address, path, asJSON(v))
	}
	switch {
	case l.Aspect == observe.Plans:
		good, goodHow, _ := strings.Cut(fmt.Sprint(l.Before), ", ")
		bad, _, _ := strings.Cut(fmt.Sprint(l.After), ", ")
		return []scenario.Line{
			Assertion(true, "plan-action", l.Address, good),
			// The good plan may not list the address at all.
			Assertion(false, "jq", change+` | .change.actions | join(",")`, "plan", asJSON(bad)),
			Assertion(goodHow != "", "jq", change+" | .previous_address // .change.importing", "plan"),
		}
	case l.Aspect == observe.Drifts:
		return []scenario.Line{Assertion(l.Before != nil, "plan-drift", l.Address)}
	case l.Aspect == observe.Marks:
		return []scenario.Line{Assertion(l.Before != nil, "plan-sensitive", l.Address, path)}
	case l.In == observe.InPriorState:
		return []scenario.Line{Assertion(true, "jq", change+" | .change.before"+l.Path, "plan", asJSON(l.Before))}
	}
	return []scenario.Line{value(true, l.Before), value(false, l.After)}
}

func stateAssertions(l Lead, step script.Step) []scenario.Line {
	switch path := l.scriptPath(); {
	case l.Aspect == observe.Marks:
		return []scenario.Line{Assertion(l.Before != nil, "state-sensitive", l.Address, path)}
	case l.Aspect != observe.Stores:
		return []scenario.Line{
			Assertion(true, "state-value", l.Address, path, asJSON(l.Before)), Assertion(false, "state-value", l.Address, path, asJSON(l.After)),
		}
	}
	all := []scenario.Line{Assertion(l.Before != nil, "state-has", l.Address)}
	instances := fmt.Sprintf(`.resources[] | select(.type + "." + .name | inside(%s)) | .instances[]`, asJSON(l.Address))
	good, bad := fmt.Sprint(l.Before), fmt.Sprint(l.After)
	for _, trait := range [][2]string{{"create_before_destroy", ".create_before_destroy"}, {"tainted", `.status == "tainted"`}} {
		if has := strings.Contains(good, trait[0]); has != strings.Contains(bad, trait[0]) {
			all = []scenario.Line{inWork(Assertion(has, "jq", "any("+instances+"; "+trait[1]+")", l.In), step)}
		}
	}
	if strings.HasSuffix(l.Address, " (deposed)") {
		all = []scenario.Line{inWork(Assertion(l.Before != nil, "jq", "any("+instances+"; .deposed)", l.In), step)}
	}
	return all
}

// textAssertions demands a line that only the good text has, or forbids one that only the bad text
// has, or else demands all of the good text.
func textAssertions(l Lead, matches func(holds bool, pattern string) scenario.Line) (all []scenario.Line) {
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
