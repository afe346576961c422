package record

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Replay is one run of a recorded scenario, held against the real run.
type Replay struct {
	result.Result
	// Differences say where the two disagree. There are none if they agree.
	Differences []string
	// Unreached counts the commands that come after the one that shows the bug, and so were not compared.
	Unreached int
}

// Check replays the scenario on the user's own release, and compares each command's exit status, errors, plan and outputs.
func (r *Recorded) Check(ctx context.Context, run *runner.Runner) (replay Replay, err error) {
	last := r.ran[len(r.ran)-1]
	target, err := run.Own(ctx, release.Binary{Path: last.Program, Release: last.Release()})
	if err != nil {
		return replay, err
	}
	if target.IsWrapper() { // a version manager's shim would find nothing in the sandbox
		target = runner.TargetOf(target.Release)
	}
	var work string
	mode := runner.Mode{WholeOutput: true, NoExpectation: true, Inspect: func(dir string) { work = dir }}
	if replay.Result, err = run.Run(ctx, r.Program, target, mode); err != nil {
		return replay, err
	}
	lines := slices.DeleteFunc(slices.Clone(r.Program.Steps), func(s script.Step) bool { return s.Terraform == nil })
	for i, seen := range r.ran {
		at := slices.IndexFunc(replay.Steps, func(s result.Step) bool { return s.Line == lines[i].Number && !s.Implied })
		switch {
		case seen == nil:
		case at < 0:
			replay.Unreached++
		default:
			if difference := r.compare(seen, replay.Steps[at], work); difference != "" {
				replay.Differences = append(replay.Differences, fmt.Sprintf("line %d: %s: %s", lines[i].Number, seen, difference))
			}
		}
	}
	want := result.OK
	if r.bug != nil {
		want = result.Bug
	}
	if replay.Verdict != want && len(replay.Differences) == 0 {
		replay.Differences = []string{strings.TrimSuffix(fmt.Sprintf("the replay is %s, and not %s: %s", replay.Label(), want, replay.Message), ": ")}
	}
	return replay, nil
}

// compare returns the first thing in which a replayed command differs from the real one, or "".
func (r *Recorded) compare(seen *step, replayed result.Step, work string) string {
	out := seen.scrubbed(r.scrub)
	errs := func(o observe.Observation) (patterns []string) {
		for _, d := range o.Errors() {
			patterns = append(patterns, strings.Join(d.Symptoms(), ": "))
		}
		slices.Sort(patterns)
		return slices.Compact(patterns)
	}
	quote := func(line string) string { return cmp.Or(text.Shorten(line, 200), "nothing more") }
	was := observe.Read(out)
	switch {
	case seen.providerCrashed() && replayed.Exit != 0 && providerCrashRE().MatchString(replayed.Stderr):
		return ""
	case seen.wasDeclined:
		was = observe.Observation{}
	}
	if before, after, differ := firstDifference(errs(was), errs(replayed.Observation)); differ {
		return fmt.Sprintf("the errors differ\n  real run: %s\n  replay:   %s", quote(before), quote(after))
	}
	if was.Exit != replayed.Exit || was.Crashed != replayed.Crashed {
		return fmt.Sprintf("the exit status was %d, and is %d in the replay", was.Exit, replayed.Exit)
	}
	printed := strings.ReplaceAll(string(seen.Vendor([]byte(out.Stdout))), r.top, filepath.ToSlash(work))
	if before, after, differ := firstDifference(substance(seen, printed), substance(seen, replayed.Stdout)); differ {
		return fmt.Sprintf("the output differs\n  real run: %s\n  replay:   %s", quote(before), quote(after))
	}
	return ""
}

func firstDifference(a, b []string) (x, y string, differ bool) {
	a, b = append(slices.Clip(a), ""), append(slices.Clip(b), "")
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return a[i], b[i], true
		}
	}
	return "", "", false
}

// messageRE matches a line of -json that says what is planned, with its message as a group.
var messageRE = text.Regexp(`"@message":("(?:[^"\\]|\\.)*").*"type":"(?:planned_change|resource_drift|change_summary|test_summary)"`)

// substance returns the lines of a command's output that say what it found, and not how long that took.
func substance(s *step, stdout string) (lines []string) {
	inv := s.Invocation()
	switch isListing := s.subcommand == "state" && slices.Contains(inv.Values(""), "list"); {
	case s.subcommand == "output", s.subcommand == "console", isListing:
		lines = strings.Split(stdout, "\n")
		if s.failed() || len(observe.Diagnostics(stdout)) > 0 {
			return nil
		}
	case inv.Has("json"):
		for _, m := range messageRE().FindAllStringSubmatch(stdout, -1) {
			lines = append(lines, m[1])
		}
		slices.Sort(lines)
	default:
		lines = observe.PlanLines(stdout)
	}
	for i, line := range lines {
		lines[i] = strings.Join(strings.Fields(line), " ")
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" || strings.Contains(line, recording.LabelArgument) })
}
