package render

import (
	"bytes"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
)

func sampleComparison() *result.Comparison {
	old, recent := build("1.5.7"), build("1.9.8")
	return &result.Comparison{
		Scenario: hostile, Notes: []string{hostile},
		Groups: []result.Group{{Releases: []release.Build{old}}, {Releases: []release.Build{recent}}},
		Changes: []result.Change{{Before: old, After: recent, Differences: []observe.Difference{
			{Line: 2, Command: "terraform apply", Aspect: observe.Writes, Subject: "out.txt", Before: "same\nold\n", After: "same\n" + hostile + "\n"},
			{Line: 2, Command: "terraform apply", Aspect: observe.Values, Subject: "output.key", In: observe.InPlan, Before: "hunter2", After: "hunter3", Sensitive: true},
		}}},
	}
}

func TestNoFormatOfAComparisonShowsASecret(t *testing.T) {
	c := sampleComparison()
	change := &c.Changes[0]
	change.Differences = append(change.Differences, observe.Difference{Line: 2, Aspect: observe.Leaks, Subject: "var.password", After: true, Secret: "hunter4"})
	var out bytes.Buffer
	NewTerminal(&out).Comparison(c, true)
	if ComparisonMarkdown(&out, c) != nil || ComparisonHTML(&out, c) != nil || c.WriteJSON(&out) != nil {
		t.Fatal("a format failed")
	}
	if s := out.String(); strings.Contains(s, "hunter") || strings.Count(s, "output.key") < 4 {
		t.Errorf("got %s", s)
	}
}

func TestMarkdownOfAComparisonKeepsTextAsText(t *testing.T) {
	var source, page bytes.Buffer
	converter := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	if err := ComparisonMarkdown(&source, sampleComparison()); err != nil || converter.Convert(source.Bytes(), &page) != nil {
		t.Fatal(err)
	}
	escaped := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;").Replace(hostile)
	if s := page.String(); strings.Count(s, escaped) != 3 || strings.Contains(s, "<img") || strings.Contains(s, "<a ") {
		t.Errorf("got %s", s)
	}
}

func TestNoUpgradeIsClearedWithoutItsStart(t *testing.T) {
	c := &result.Comparison{From: build("1.5.7"), Groups: []result.Group{{Releases: []release.Build{build("1.9.8"), build("1.15.5")}}}}
	if got := Conclusion(c); !strings.Contains(got, "not known") {
		t.Errorf("got %q", got)
	}
}
