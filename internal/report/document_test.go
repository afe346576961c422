package report

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	source "github.com/yuin/goldmark/text"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

// findings makes up a run in which the last line failed with this output. verdicts are like "1.5.7:bug";
// the last bug is the subject, and the last release the newest.
func findings(t *testing.T, content, output, verdicts string) Findings {
	t.Helper()
	f := Findings{Program: testenv.Scenario(t, content)}
	for _, v := range strings.Fields(verdicts) {
		name, verdict, _ := strings.Cut(v, ":")
		r := result.Result{Build: build(name), Verdict: result.Verdict(verdict), Runs: 1}
		for _, l := range f.Program.Steps {
			if l.Program != nil && len(l.Conditions) == 0 {
				r.Steps = append(r.Steps, result.Step{Line: l.Number, Command: l.Text, Stderr: output})
			}
		}
		if r.Verdict == result.Bug {
			r.Line, r.Message, r.Bugs = f.Program.Lines[len(f.Program.Lines)-1].Number, "the program failed", 1
			f.Subject = r
		}
		f.Results, f.Newest = append(f.Results, r), r.Build
	}
	return f
}

// structure reads Markdown as GitHub does, and returns its headings and its txtar blocks.
func structure(markdown string) (headings, scenarios []string) {
	data := []byte(markdown)
	for n := goldmark.DefaultParser().Parse(source.NewReader(data)).FirstChild(); n != nil; n = n.NextSibling() {
		switch n := n.(type) {
		case *ast.Heading:
			headings = append(headings, strings.Repeat("#", n.Level)+" "+string(n.Lines().Value(data)))
		case *ast.FencedCodeBlock:
			if string(n.Language(data)) == "txtar" {
				scenarios = append(scenarios, string(n.Lines().Value(data)))
			}
		}
	}
	return headings, scenarios
}

func wantHeadings(product string) []string {
	return []string{
		"### " + product + " Version", "### " + product + " Configuration Files", "### Debug Output", "### Expected Behavior",
		"### Actual Behavior", "### Steps to Reproduce", "### Additional Context", "### References",
	}
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%.5000s", want, got)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = "```\n### Injected\n````txtar\n</details>\n~~~\n"
	content := "# title: <script> @someone `x` [a](b)\n# issue: javascript:alert(1)\nterraform plan '```'\n-- a`b.txtar --\n" + hostile
	for name, product := range map[string]string{"1.5.7": "Terraform", "tofu@1.11.5": "OpenTofu"} {
		d := Write(findings(t, content, hostile, name+":bug"))
		headings, scenarios := structure(d.Markdown)
		if diff := cmp.Diff(wantHeadings(product), headings); diff != "" {
			t.Errorf("headings (-want +got):\n%s", diff)
		}
		if !slices.Equal(scenarios, []string{content}) || !strings.Contains(d.Markdown, "</details>\n\n### References") || len(d.Attachments) > 0 {
			t.Errorf("the scenario is not whole at the end of its field:\n%s", d.Markdown)
		}
		contains(t, d.Markdown, "&lt;script&gt; \\@&#8203;someone \\`x\\` \\[a\\](b)", "- javascript:alert(1)")
	}
}

func TestBulkMovesToAttachments(t *testing.T) {
	var manyFiles, manyReleases strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&manyFiles, "-- module%d/main.tf --\nlocals {}\n", i)
		fmt.Fprintf(&manyReleases, "1.0.%d:%s ", i, []string{"ok", "bug"}[i%2])
	}
	const small = "terraform plan\n-- main.tf --\nlocals { kept = 1 }\n"
	for name, c := range map[string]struct {
		content, output, verdicts string
		attached                  []string
	}{
		"output":      {small, strings.Repeat("é\n", 50_000), "1.5.7:bug", []string{"case-output.txt"}},
		"medium file": {small + "-- big --\n" + strings.Repeat("0123456789\n", 3500), "", "1.5.7:bug", []string{"case.txt"}},
		"large file":  {small + "-- big --\n" + strings.Repeat("`", 200_000) + "\n", "", "1.5.7:bug", []string{"case.txt"}},
		"many files":  {small + manyFiles.String(), "", "1.5.7:bug", []string{"case.txt"}},
		"many steps":  {strings.Repeat("terraform plan\n", 9000) + small, "", "1.5.7:bug", []string{"case.txt"}},
		"releases":    {small, "", manyReleases.String(), []string{"case-output.txt"}},
		"CR":          {small + "-- dos --\na\r\n", "", "1.5.7:bug", []string{"case.txt"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := Write(findings(t, c.content, c.output, c.verdicts))
			if headings, _ := structure(d.Markdown); size(d.Markdown) > MaxSize || !slices.Equal(headings, wantHeadings("Terraform")) {
				t.Errorf("size %d, headings %q", size(d.Markdown), headings)
			}
			var attached []string
			for _, a := range d.Attachments {
				attached = append(attached, a.Name)
				contains(t, d.Markdown, "`"+a.Name+"`")
				if a.Name == "case.txt" && string(a.Data) != c.content {
					t.Error("the attached scenario is not whole")
				}
			}
			if !slices.Equal(attached, c.attached) {
				t.Errorf("attached %q, want %q", attached, c.attached)
			}
			if name != "many files" {
				contains(t, d.Markdown, "```terraform\nlocals { kept = 1 }")
			}
		})
	}
}

func TestClaimsFollowTheVerdicts(t *testing.T) {
	for verdicts, wants := range map[string][]string{
		"1.3.9:ok 1.4.0:error 1.5.7:bug 1.9.8:ok": {
			"between Terraform v1.3.9 (last good) and Terraform v1.5.7 (first bad)", "v1.5.7 (last bad) and Terraform v1.9.8 (first fixed)",
			"v1.9.8, **does not have it**", "That is so with Terraform v1.3.9", "evidence of nothing",
		},
		"1.3.9:skip 1.5.7:bug":     {"v1.5.7, the oldest that could be judged, already shows it", "**still has it**"},
		"1.5.7:bug 1.9.8:error":    {"whether it still has the bug is not known"},
		"1.5.7:ok tofu@1.11.5:bug": {"No release of Terraform that was run shows it", "OpenTofu v1.11.5, the oldest", "\ntofu plan\n"},
	} {
		contains(t, Write(findings(t, "terraform plan\n", "", verdicts)).Markdown, wants...)
	}
	f := findings(t, "terraform plan\n", "", "1.5.7:bug 1.9.8:ok")
	f.Results[0].Runs, f.Subject.Runs = 10, 10
	contains(t, Write(f).Markdown, "in 1 of 10 runs", "did not show it in 1 run", "may be luck")
	f.Newest = release.Build{}
	contains(t, Write(f).Markdown, "Whether the newest release still has it is not known")
}

func TestShellSteps(t *testing.T) {
	f := findings(t, `env A='$(x) y' TF_VAR_a-b=1
[tofu] terraform never
[release:< 1.0] rm never
[linux] mkdir $WORK/d
stdin in.txt
! exec terraform console $A
cp stderr log
on 0.13.7 terraform apply
! stdout 'a b'
output-value n 3
`, "", "1.5.7:bug")
	want := `WORK=$PWD
export 'A=$(x) y'
# the next step only where [linux] holds
mkdir -p "${WORK}"/d
env TF_VAR_a-b=1 terraform console "${A}" <in.txt 2>stderr
# expected: that fails
cp stderr log
# the next step with Terraform v0.13.7
env TF_VAR_a-b=1 terraform apply
# expected: the output does not match 'a b'
# expected: the output n is 3
# ^ the bug shows here`
	if diff := cmp.Diff(want, f.shellSteps()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func build(name string) release.Build { return release.Build{Release: release.MustParse(name)} }

func TestLongPartsAreFolded(t *testing.T) {
	trace := func(address string) string {
		return "goroutine 7 [running]:\n" + strings.Repeat("github.com/opentofu/opentofu/internal/tofu.(*Node).Execute("+address+")\n\t</details>.go:1\n", 50)
	}
	output := strings.Repeat("noise\n", 200) + "panic: oops\n" + trace("0xc01") + "\nError: again\n" + trace("0xc02") + "\nthe end"
	f := findings(t, "terraform plan\n-- main.tf --\n"+strings.Repeat("locals {}\n", 200), output, "tofu@1.11.5:bug")
	markdown := Write(f).Markdown
	open := regexp.MustCompile(`(?s)<details>.*?\n</details>\n`).ReplaceAllString(markdown, "")
	contains(t, open, "panic: oops", "Error: again", "the end", "- `tofu.(*Node).Execute`")
	if strings.Count(markdown, "goroutine 7") != 1 || strings.Contains(open, "goroutine") || strings.Count(open, "\n") > 110 {
		t.Errorf("outside the folds:\n%s", open)
	}
}

func TestAnEdgeSaysWhatKeepsItFromBeingExact(t *testing.T) {
	f := findings(t, "terraform plan\n", "", "1.3.9:ok 1.4.0:bug 1.4.3:ok")
	f.Edges = []result.Edge{
		{Good: build("1.3.9"), Bad: build("1.4.0")},
		{Good: build("1.4.3"), Bad: build("1.4.0"), Undecided: []release.Build{build("1.4.1")}, Missing: []string{"1.4.2"}},
	}
	contains(t, Write(f).Markdown, "(first bad).\n", "(first fixed). The change may be in what could not be run or judged: 1.4.1, 1.4.2.")
}

func TestLinkFillsInTheForm(t *testing.T) {
	ids := []string{"tf-version", "tf-config", "tf-debug", "tf-expected", "tf-actual", "tf-repro-steps", "tf-add-context", "tf-references"}
	const small = "# title: a & b = 100%\n# issue: https://example.com/1\nterraform plan\n-- main.tf --\nlocals { a = \"é+#&\" }\n"
	for _, c := range []struct {
		content, release, repository string
		toPaste                      []string
	}{
		{small, "1.5.7", "/hashicorp/terraform", nil},
		{small + strings.Repeat("locals {}\n", 200), "tofu@1.11.5", "/opentofu/opentofu", []string{"Additional Context"}},
		{small + strings.Repeat("locals {}\n", 900), "1.5.7", "/hashicorp/terraform", []string{"Terraform Configuration Files", "Additional Context"}},
	} {
		d := Write(findings(t, c.content, "Error: oops", c.release+":bug"))
		link, err := url.Parse(d.Link)
		if err != nil || len(d.Link) > 8191 || link.Path != c.repository+"/issues/new" || !slices.Equal(d.ToPaste, c.toPaste) {
			t.Fatalf("%v; %q are left to paste into %s", err, d.ToPaste, d.Link)
		}
		query := link.Query()
		if query.Get("template") != "bug_report.yml" || query.Get("title") != "a & b = 100%" || len(query) != 2+len(ids) {
			t.Errorf("the link has %v", query)
		}
		// The report is, section for section, what GitHub makes of the form.
		for i, section := range strings.Split("\n"+d.Markdown, "\n### ")[1:] {
			label, want, _ := strings.Cut(section, "\n\n")
			got := query.Get(ids[i]) + "\n"
			if i == 0 {
				got = "```shell\n" + got + "```\n"
			}
			if slices.Contains(c.toPaste, label) {
				want = "PASTE HERE what the report has under " + label + "\n"
			}
			if got != want {
				t.Errorf("%s is %q, want %q", label, got, want)
			}
		}
		if c.toPaste == nil {
			contains(t, query.Get("tf-add-context"), "```txtar\n"+c.content)
		}
	}
}
