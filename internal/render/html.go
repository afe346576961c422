package render

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

//go:embed page.html
var pageTemplate string

// HTML writes one self-contained page: a heat map of scenarios by releases, in which a cell opens
// its transcript.
func HTML(w io.Writer, results []result.Result) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"headline":   headline,
		"link":       Link,
		"transcript": func(r result.Result) string { return text.Clip(Transcript(r), 48<<10) },
		"symbol":     symbol,
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	m := newMatrix(results)
	return page.Execute(w, struct {
		Tally    string
		Releases []release.Build
		Rows     []row
	}{Tally(results), m.Releases, m.Rows})
}

// symbol is a verdict in one character.
func symbol(r result.Result) string {
	if r.Flaky() {
		return "◐"
	}
	return map[result.Verdict]string{result.OK: "·", result.Bug: "✖", result.Skip: "–", result.Error: "?"}[r.Verdict]
}

//go:embed comparison.html
var comparisonTemplate string

// A stepView is one step of a change: its differences, and its output on both sides.
type stepView struct {
	Heading     string
	Differences []observe.Difference
	Output      []diffRow
}

func stepViews(change result.Change) (views []stepView) {
	const mostOutput = 64 << 10
	var hidden []string
	for _, d := range change.Differences {
		if d.Secret != "" {
			hidden = append(hidden, d.Secret, "(the value of "+d.Subject+")")
		}
	}
	hide := strings.NewReplacer(hidden...).Replace
	for i, d := range change.Differences {
		if i == 0 || change.Differences[i-1].Line != d.Line {
			var outputs [2]string
			for side, steps := range change.Steps {
				if at := slices.IndexFunc(steps, func(s result.Step) bool { return s.Line == d.Line }); at >= 0 {
					outputs[side] = text.Plain(text.Clip(observe.Mask(hide(steps[at].Output())), mostOutput))
				}
			}
			views = append(views, stepView{Heading: stepLine(d), Output: sideBySide(outputs[0], outputs[1], mostOutput)})
		}
		views[len(views)-1].Differences = append(views[len(views)-1].Differences, d)
	}
	return views
}

// ComparisonHTML writes one self-contained page, on which each change opens side by side.
func ComparisonHTML(w io.Writer, c *result.Comparison) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"conclusion": Conclusion,
		"groupName":  groupName,
		"buildNames": buildNames,
		"heading":    changeHeading,
		"leftOut":    whyLeftOut,
		"steps":      stepViews,
		"count":      text.Count,
		"sides": func(d observe.Difference) []diffRow {
			before, after := text.Plain(d.Side(d.Before)), text.Plain(d.Side(d.After))
			if d.IsText() && !d.Sensitive {
				return sideBySide(before, after, 2)
			}
			return []diffRow{{Before: &before, After: &after}}
		},
	}).Parse(comparisonTemplate)
	if err != nil {
		return err
	}
	return page.Execute(w, c)
}
