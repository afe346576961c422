package render

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
)

const hostile = "</template></pre><img src=x onerror=\"document.title='hacked'\"> | **b** [l](x) ``` ]]> &amp;"

func sample() []result.Result {
	failed := result.Result{
		Scenario: "first", Build: build("1.10.0"), Verdict: result.Bug, Expected: result.OK, Title: hostile, Issue: "javascript:alert(1)",
		Line: 2, Text: hostile, Message: "it failed", Runs: 1, Bugs: 1,
		Steps: []result.Step{{Line: 2, Command: "terraform plan", Observation: observe.Observation{Exit: 1}, Stderr: "\x1b[31m\x00\n```\n" + hostile}},
	}
	return []result.Result{
		{Scenario: "first", Build: build("1.9.8"), Verdict: result.OK, Expected: result.OK, Cached: true},
		failed,
		{
			Scenario: "second", Build: build("1.9.8"), Verdict: result.Bug, Expected: result.Bug,
			Runs: 10, Bugs: 3, Issue: "https://example.com/a_(b)",
		},
		{Scenario: "second", Build: build("1.10.0"), Verdict: result.Skip, Message: "requires < 1.10", Issue: "https://example.com/a_(b)"},
		{Scenario: "third", Build: build("tofu@1.9.1"), Verdict: result.Error, Cause: result.Timeout},
	}
}

func TestRanges(t *testing.T) {
	var results []result.Result
	for cell := range strings.FieldsSeq("1.1.0=bug 1.2.0=bug 1.3.0=error 1.4.0=bug 1.5.0=ok 1.6.0=bug tofu@1.7.0=bug tofu@1.8.0=bug") {
		name, verdict, _ := strings.Cut(cell, "=")
		results = append(results, result.Result{Build: build(name), Verdict: result.Verdict(verdict)})
	}
	if got, want := newMatrix(results).Rows[0].BugRanges(), "1.1.0..1.2.0, 1.4.0, 1.6.0, tofu@1.7.0..1.8.0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestGridFitsTheTerminal(t *testing.T) {
	for releases, blocks := range map[int]int{8: 1, 22: 3} {
		var results []result.Result
		for i := range 40 * releases {
			results = append(results, result.Result{
				Scenario: fmt.Sprintf("a-scenario-with-a-long-descriptive-name-%02d", i/releases),
				Build:    build(fmt.Sprintf("1.%d.0", i%releases)), Verdict: result.OK,
			})
		}
		var out bytes.Buffer
		NewTerminal(&out).Report(results, false)
		for line := range strings.Lines(out.String()) {
			if len(line) > 121 {
				t.Fatalf("too wide: %s", line)
			}
		}
		if dots, rows := strings.Count(out.String(), "  ok"), strings.Count(out.String(), "-07 "); dots != len(results) || rows != blocks {
			t.Errorf("%d cells in %d blocks:\n%s", dots, rows, &out)
		}
		for i := range releases {
			if !strings.Contains(out.String(), fmt.Sprintf(" 1.%d.0", i)) {
				t.Errorf("the name 1.%d.0 is not whole:\n%s", i, &out)
			}
		}
	}
}

func TestTerminalPassesOnNoControlCharacters(t *testing.T) {
	var out bytes.Buffer
	NewTerminal(&out).Report(sample(), false)
	if s := out.String(); strings.ContainsAny(s, "\x1b\x00") ||
		!strings.Contains(s, "bug 3/10") || !strings.Contains(s, "(1 cached). 2 surprises.") {
		t.Errorf("got %q", s)
	}
}

func TestJUnit(t *testing.T) {
	var out bytes.Buffer
	if err := JUnit(&out, sample()); err != nil {
		t.Fatal(err)
	}
	var report struct {
		junitCounts
		Failure []string `xml:"testsuite>testcase>failure"`
	}
	err := xml.Unmarshal(out.Bytes(), &report)
	if err != nil || report.junitCounts != (junitCounts{"tfrepro", 5, 1, 1, 1}) || !strings.Contains(report.Failure[0], hostile) {
		t.Errorf("%v: %+v", err, report)
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	var source, page bytes.Buffer
	converter := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	if err := Markdown(&source, sample()); err != nil || converter.Convert(source.Bytes(), &page) != nil {
		t.Fatal(err)
	}
	escaped := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;").Replace(hostile)
	s := page.String()
	if strings.Count(s, escaped) != 3 || strings.Count(s, "<td") != 15 || strings.Count(s, "<a ") != 1 || strings.Contains(s, "<img") {
		t.Errorf("got %s", s)
	}
}

func build(name string) release.Build { return release.Build{Release: release.MustParse(name)} }

func TestResultsOfTheFirstFormatStillOpen(t *testing.T) {
	d, err := result.ParseDocument([]byte(`{"schema":1,"results":[
{"scenario":"a","release":"1.5.7=./own","verdict":"bug","cause":"","line":2,"kind":"exit",
 "steps":[{"line":2,"command":"terraform plan","exit":1,"stdout":"","stderr":"Error: It broke\n","seconds":1}]},
{"scenario":"a","release":"1.6.0","verdict":"skip","message":"the reported release: it is not available"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	bug := d.Results[0]
	if bug.Build.String() != "1.5.7=./own" || len(bug.Failure().Errors()) != 1 || !d.Results[1].Optional {
		t.Errorf("got %+v", d.Results)
	}
}

func TestWordsOfAReporter(t *testing.T) {
	own := build("1.10.0")
	own.Own = true
	for _, c := range []struct {
		result result.Result
		want   []string
	}{
		{result.Result{Build: build("1.10.0"), Verdict: result.Bug, Expected: result.OK, Unpredicted: true},
			[]string{"a on 1.10.0: reproduced\n", "a  reproduced\n", "1 bug. Reproduced on 1.10.0.\n"}},
		{result.Result{Build: own, Verdict: result.OK, Expected: result.Bug},
			[]string{"fixed on your binary", "(yours)\n", " fixed\n", "1 ok. Fixed on your binary (1.10.0).\n"}},
		{result.Result{Build: build("1.10.0"), Verdict: result.Bug, Expected: result.OK},
			[]string{"bug, expected ok", " bug!\n", "1 surprise.\n"}},
		{result.Result{Build: build("1.10.0"), Verdict: result.Error, Cause: result.OtherFailure, Unknown: true},
			[]string{" error?\n", "1 with no known verdict. There was no verdict to expect.\n"}},
		{result.Result{Build: own, Verdict: result.Bug, Expected: result.Bug}, []string{"a: bug on 1.10.0 (yours)\n"}},
	} {
		var out bytes.Buffer
		c.result.Scenario = "a"
		NewTerminal(&out).Report([]result.Result{c.result}, false)
		for _, want := range c.want {
			if !strings.Contains(out.String(), want) {
				t.Errorf("%q is not in:\n%s", want, &out)
			}
		}
	}
}

func TestOneScenarioOnManyReleasesIsAList(t *testing.T) {
	var results []result.Result
	for i := range 30 {
		results = append(results, result.Result{Scenario: "a", Build: build(fmt.Sprintf("1.%d.0", i)), Verdict: result.OK})
	}
	var out bytes.Buffer
	NewTerminal(&out).Report(results, false)
	if !strings.Contains(out.String(), "\n  1.9.0   ok\n  1.10.0  ok\n") {
		t.Errorf("got:\n%s", &out)
	}
}
