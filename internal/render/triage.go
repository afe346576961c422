package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
)

func product(b release.Build) string {
	if b.IsTofu() {
		return "OpenTofu"
	}
	return "Terraform"
}

// outcome gives the outcome of a triage in one sentence.
func outcome(r result.Triage) string {
	s := "Reproduced on " + r.On.String()
	switch r.Outcome {
	case result.Reproduced:
	case result.Differs:
		s = "Releases differ on these steps. There was no output to match, so what " + r.On.String() + " does is taken to be the bug"
	case result.Proposed:
		s = "No run can be matched with the report beyond doubt, so please confirm that this is the complaint. A proposed scenario fails on " + r.On.String()
	case result.Rejected:
		return "The given scenario does not show the report's bug."
	case result.Unreproduced:
		if r.Unfinished {
			return "Not reproduced so far."
		}
		return "Not reproduced."
	case result.NeedsInformation:
		return "This could not be run as it is."
	}
	if !r.Reported.IsZero() && r.Reported != r.On {
		s += " (reported on " + r.Reported.String() + ")"
	}
	if r.Bugs < r.Runs {
		s += fmt.Sprintf(", in %d of %d runs", r.Bugs, r.Runs)
	}
	switch {
	case r.SameOnEveryRelease && r.Message != "":
		return s + ", but every release that could be judged gives this message, so it may be meant."
	case r.SameOnEveryRelease:
		return s + ", but every release that could be judged does the same, so it may be meant."
	}
	return s + "."
}

// message returns the panic or the error for a headline, or "".
func message(r result.Triage) string {
	return text.Shorten(observe.Flatten(text.Plain(r.Message)), 160)
}

// standing says where the bug is, in sentences that hold nothing of the report's own.
func standing(r result.Triage) (lines []string) {
	if a := r.Answer; a != nil {
		edges := sentence(a.Ranges[a.Main])
		lines = append(lines, strings.ToUpper(edges[:1])+edges[1:]+".")
		if missing := a.Ranges[a.Main].Missing(); len(missing) > 0 {
			lines = append(lines, "The bug may start or end in a release that was not run: "+text.List(missing, "and")+".")
		}
		for _, b := range a.Blames {
			if b.Decides() {
				lines = append(lines, b.String())
			}
		}
	} else if len(r.Results) > 1 {
		lines = append(lines, "Of the releases that were run, it shows on "+result.Ranges(r.Results, func(one result.Result) bool { return one.Verdict == result.Bug })+".")
	}
	if r.MayBeAnotherBug(r.Sightings()) {
		lines = append(lines, fmt.Sprintf("The report is about %s, where this is not seen, so the reporter's bug may be another.", r.Reported))
	}
	for _, n := range r.Newest {
		product := product(n.Release)
		if r.IsLimited {
			product += " that was tried"
		}
		has := cmp.Or(map[result.Verdict]string{result.Bug: "has it", result.OK: "does not have it"}[n.Verdict], "could not be judged")
		if n.StillRefuses {
			has = "still refuses the same line, in other words"
		} else if n.Verdict == result.Bug && r.SameOnEveryRelease {
			has = "does the same"
		}
		lines = append(lines, fmt.Sprintf("The newest %s, %s, %s.", product, n.Release.Version(), has))
	}
	return lines
}

func seen(r result.Triage) string {
	if r.Shows == "" && r.Right == "" {
		return ""
	}
	lines := []string{strings.TrimSpace(r.Step + " " + text.Shorten(r.Shows, 400)), r.Instead}
	if r.Right != "" {
		lines = append(lines, "The scenario takes this to be right: "+text.Shorten(r.Right, 400)+".")
	}
	return text.Plain(strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")) + "\n"
}

func likeness(k result.Known, name string) string {
	s := "Looks like " + name
	if !k.FixedIn.IsZero() {
		s += ", fixed in " + k.FixedIn.String()
	}
	return s + ", by " + text.List(k.Because, "and") + "."
}

const unfinished = "Time ran out before the triage was complete."

// Triage writes what became of a report.
func (t *Terminal) Triage(r result.Triage) {
	t.sayBold(outcome(r))
	t.say(indent(seen(r), "  "))
	var likenesses []string
	for _, k := range r.Known {
		likenesses = append(likenesses, strings.TrimSpace(likeness(k, k.Scenario)+" "+k.Issue))
	}
	var feedback []string
	for _, f := range r.Feedback {
		feedback = append(feedback, f.Says)
	}
	if i := slices.IndexFunc(r.Files, func(name string) bool { return strings.HasSuffix(name, "draft.txtar") }); i >= 0 {
		r.Notes = append(slices.Clip(r.Notes), r.Files[i]+" is a good start for a scenario of your own. Make it show the bug, and give it with --scenario.")
	}
	if r.LacksMinimal {
		r.Notes = append(slices.Clip(r.Notes), "Put in a harmless value that shows the bug too, or give --keep-secrets.")
	}
	if r.Unfinished {
		r.Notes = append(slices.Clip(r.Notes), unfinished+" The same command goes on from here.")
	}
	for _, section := range []struct {
		heading string
		lines   []string
	}{
		{"", standing(r)}, {"Feedback:", feedback}, {"Repairs:", r.Repairs}, {"Tried:", r.Tried}, {"Ask the reporter:", r.Questions},
		{"Known bugs:", likenesses}, {"", r.Notes}, {"Wrote:", r.Files},
	} {
		lines := text.Plain(strings.Join(section.lines, "\n")) + "\n"
		if len(section.lines) > 0 && section.heading == "" {
			t.say("\n" + lines)
		} else if len(section.lines) > 0 {
			t.say("\n" + section.heading + "\n" + indent(lines, "  "))
		}
	}
}

// Reply writes a comment for the issue. Whatever may hold the report's own text is in a block of code,
// where it is no markup and mentions nobody.
func Reply(w io.Writer, r result.Triage) error {
	const mostShown, mostFolded = 40, 30_000
	var b strings.Builder
	list := func(lines []string) string {
		return text.Fence("text", text.Clip(text.Plain("- "+strings.Join(lines, "\n- ")), 8000)+"\n")
	}
	fold := func(summary, content string) {
		fmt.Fprintf(&b, "\n<details><summary>%s</summary>\n\n%s\n</details>\n", summary, content)
	}
	fmt.Fprintf(&b, "%s\n**%s**", scenario.ReplyMark, Escape(outcome(r)))
	if m := message(r); m != "" { // a span of code is no markup either, as long as nothing in it ends the span
		fmt.Fprintf(&b, " `%s`", strings.ReplaceAll(m, "`", "'"))
	}
	b.WriteString("\n")
	if s := seen(r); s != "" {
		b.WriteString("\n" + text.Fence("text", s))
	}
	if lines := standing(r); len(lines) > 0 {
		b.WriteString("\n")
		for _, line := range lines {
			b.WriteString("- " + Escape(line) + "\n")
		}
	}
	if len(r.Tried) > 0 {
		b.WriteString("\nWhat was tried:\n\n" + list(r.Tried))
	}
	if len(r.Questions) > 0 {
		b.WriteString("\nTo get further, we need to know:\n\n" + list(r.Questions))
	}
	for _, k := range r.Known {
		name := Escape(k.Scenario)
		if link := Link(k.Issue); link != "" {
			name = "[" + name + "](" + link + ")"
		}
		b.WriteString("\n" + likeness(k, name) + "\n")
	}
	if len(r.Known) > 0 && r.Outcome != result.Reproduced {
		b.WriteString("\nLooking like a known bug does not prove that this is the same one.\n")
	}
	switch lines := strings.Count(r.Minimal, "\n"); {
	case len(r.Minimal) > mostFolded:
		b.WriteString("\nThe scenario is too long for a comment; it is in repro.zip.\n")
	case lines > mostShown:
		fold("The scenario that shows it", text.Fence("txtar", r.Minimal))
	case lines > 0:
		b.WriteString("\nThis scenario shows it:\n\n" + text.Fence("txtar", r.Minimal))
	}
	if assumed := slices.Concat(r.Repairs, r.Assumed, r.Notes); len(assumed) > 0 {
		fold("What was repaired or assumed", list(assumed))
	}
	if r.Unfinished {
		b.WriteString("\nThe triage was not complete when this was written.\n")
	}
	origin := map[result.Author]string{
		result.ByPerson: " The scenario was given to it, and not found by it.",
		result.ByAgent:  " The scenario was written by an AI agent, and tfrepro judged it.",
	}[r.GivenBy]
	b.WriteString("\n<sub>Written by tfrepro triage, from runs of real releases with no cloud account." + origin + "</sub>\n")
	_, err := io.WriteString(w, b.String())
	return err
}
