package render

import (
	"fmt"
	"io"
	"slices"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A findingsView is the comparison of one scenario or root module.
type findingsView struct {
	Root, Conclusion string
	// Groups holds each group's name and releases, and then the releases that were left out.
	Groups           [][2]string
	Notes            []string
	Changes, Wording []changeView
	// Pairs holds a change from each group to each other.
	Pairs []changeView
	Runs  runsView
}

// A changeView is a change, step by step.
type changeView struct {
	// Key names it in an address.
	Key, Heading, First string
	Before, After       release.Build
	// Count is the number of its differences, of which More are not among the Steps.
	Count, More int
	Steps       []stepView
	// IsLone says that the page has no other, and HasOutput that each step offers its output.
	IsLone, HasOutput bool
}

type stepView struct {
	Line        int
	Heading     string
	Differences []differenceView
}

type differenceView struct {
	Says string
	Rows []diffRow
	// Tones says how to colour each side: "fault" for the one with a crash, a hang, an error or a printed secret.
	Tones [2]string
}

// A runsView is what the page's script needs to show the output of any two releases side by side.
type runsView struct {
	Releases map[string]runView `json:"releases"`
	// Texts holds each output once.
	Texts []string `json:"texts"`
}

type runView struct {
	Group int          `json:"group"`
	Steps []outputView `json:"steps"`
}

type outputView struct {
	Line    int    `json:"line"`
	Command string `json:"command"`
	Ending  string `json:"ending"`
	Failed  bool   `json:"failed,omitempty"`
	// Text is an index into runsView.Texts.
	Text int `json:"text"`
}

func newDifferenceView(d observe.Difference) differenceView {
	view := differenceView{Says: text.Plain(d.String()), Tones: [2]string{"differs", "differs"}}
	sides := [2]string{text.Plain(d.Side(d.Before)), text.Plain(d.Side(d.After))}
	without, isFault := map[observe.Aspect]string{
		observe.Crashes: "no crash", observe.Hangs: "ends in time", observe.Errs: "no such error", observe.Leaks: "not printed",
	}[d.Aspect]
	for i, v := range []observe.Value{d.Before, d.After} {
		if isFault && v == nil {
			sides[i], view.Tones[i] = without, "absent"
		} else if isFault {
			view.Tones[i] = "fault"
		}
	}
	if view.Rows = []diffRow{{Before: &sides[0], After: &sides[1]}}; d.IsText() && !d.Sensitive {
		view.Rows = sideBySide(sides[0], sides[1], 2)
	}
	return view
}

// newChangeView shows at most some of a change's differences.
func newChangeView(change result.Change, most int) changeView {
	view := changeView{Before: change.Before, After: change.After, Count: len(change.Differences), More: max(0, len(change.Differences)-most)}
	for i, d := range change.Differences[:view.Count-view.More] {
		if i == 0 || change.Differences[i-1].Line != d.Line {
			view.Steps = append(view.Steps, stepView{Line: d.Line, Heading: text.Plain(stepLine(d))})
		}
		step := &view.Steps[len(view.Steps)-1]
		step.Differences = append(step.Differences, newDifferenceView(d))
	}
	if len(view.Steps) > 0 {
		view.First = view.Steps[0].Differences[0].Says
	}
	return view
}

func newRunsView(c *result.Comparison) runsView {
	view := runsView{Releases: map[string]runView{}}
	indexes := map[string]int{}
	for group, g := range c.Groups {
		for _, b := range g.Releases {
			run := runView{Group: group, Steps: []outputView{}}
			for _, s := range c.Outputs[b] {
				output := text.Plain(text.Clip(s.Output(), 64<<10))
				if _, seen := indexes[output]; !seen {
					indexes[output], view.Texts = len(view.Texts), append(view.Texts, output)
				}
				ending := fmt.Sprint("exit ", s.Exit)
				if s.Crashed {
					ending = "crashed"
				} else if s.Hung {
					ending = "hung"
				}
				run.Steps = append(run.Steps, outputView{s.Line, text.Plain(s.Command), ending, s.Failed(), indexes[output]})
			}
			view.Releases[b.String()] = run
		}
	}
	return view
}

func newFindingsView(c *result.Comparison) findingsView {
	const mostOfAPair = 200 // their number is the square of that of the groups
	view := findingsView{Root: c.Root, Conclusion: Conclusion(c), Notes: c.Notes, Runs: newRunsView(c)}
	for i, g := range c.Groups {
		view.Groups = append(view.Groups, [2]string{groupName(i), buildNames(g.Releases)})
	}
	for _, r := range c.LeftOut {
		view.Groups = append(view.Groups, [2]string{"left out", whyLeftOut(r)})
	}
	listed := func(change result.Change, kind, heading string) changeView {
		v := newChangeView(change, len(change.Differences))
		v.Key, v.Heading, v.HasOutput = fmt.Sprintf("%s%s..%s", kind, change.Before, change.After), heading, len(c.Outputs) > 0
		if c.Root != "" {
			v.Key = c.Root + ":" + v.Key
		}
		return v
	}
	for _, change := range c.Changes {
		view.Changes = append(view.Changes, listed(change, "", changeHeading(c, change)))
	}
	for _, change := range c.Wording {
		view.Wording = append(view.Wording, listed(change, "wording:", fmt.Sprintf("%s → %s", change.Before, change.After)))
	}
	for _, change := range slices.Concat(c.Changes, c.Pairs) {
		view.Pairs = append(view.Pairs, newChangeView(change, mostOfAPair))
	}
	return view
}

// ComparisonHTML writes one self-contained page, on which each change, and any two releases, open side by side.
func ComparisonHTML(w io.Writer, c *result.Comparison) error {
	page := struct {
		Conclusion string
		Releases   []release.Build
		Parts      []findingsView
	}{Conclusion: Conclusion(c)}
	for _, g := range c.Groups {
		page.Releases = append(page.Releases, g.Releases...)
	}
	slices.SortFunc(page.Releases, release.CompareBuilds)
	parts := c.Roots
	if len(parts) == 0 {
		parts = []*result.Comparison{c}
	}
	for _, part := range parts {
		view := newFindingsView(part)
		if len(view.Changes) == 1 && len(c.Changes) == 1 {
			view.Changes[0].IsLone = true
		}
		page.Parts = append(page.Parts, view)
	}
	return writePage(w, "tfrepro diff: "+c.Scenario, page, "change.html", "comparison.html")
}
