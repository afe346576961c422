package intake_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/testenv"
	"github.com/tfrepro/tfrepro/internal/testenv/mutate"
)

// A sample is a report in testdata/issues, with a good release or else what its import says is missing.
type sample struct {
	name, good, missing string
	text                []byte
}

func samples(t testing.TB) (all []sample) {
	t.Helper()
	table, err := os.ReadFile("testdata/issues/outcomes.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(table)) {
		if fields := append(strings.Split(strings.TrimSpace(line), "\t"), ""); line[0] != '#' {
			s := sample{name: fields[0], good: fields[1], missing: fields[2]}
			if s.text, err = os.ReadFile(filepath.Join("testdata/issues", s.name+".md")); err != nil {
				t.Fatal(err)
			}
			all = append(all, s)
		}
	}
	return all
}

func mustImport(t testing.TB, text string, o intake.Options) intake.Result {
	t.Helper()
	imported, err := intake.Text([]byte(text), o)
	if err != nil {
		t.Fatal(err)
	}
	return imported
}

// verdict runs a draft on a real release.
func verdict(t *testing.T, imported intake.Result, name string) result.Result {
	t.Helper()
	r, err := runner.New(t.Context(), runner.Options{Store: testenv.Binaries(t)})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	p, err := script.Check(imported.Scenario)
	if err != nil {
		t.Fatal(err)
	}
	res, err := r.Run(t.Context(), p, runner.TargetOf(release.MustParse(name)), runner.Mode{Fast: true})
	if err != nil {
		t.Fatal(err)
	}
	return res
}

func TestSamplesOnRealReleases(t *testing.T) {
	for _, s := range samples(t) {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			imported, err := intake.Text(s.text, intake.Options{})
			if err != nil {
				if s.missing == "" || !strings.Contains(err.Error(), s.missing) {
					t.Fatal(err)
				}
				return
			}
			draft := string(imported.Scenario.Format())
			if !strings.Contains(draft, s.missing) || !strings.Contains(strings.Join(imported.Notes, "\n"), s.missing) {
				t.Errorf("the draft and the notes must say %q:\n%s", s.missing, draft)
			}
			got := verdict(t, imported, imported.Scenario.Reported.String())
			if s.missing != "" {
				if got.Verdict != result.Error && got.Verdict != result.Skip {
					t.Errorf("an incomplete draft gave the verdict %s:\n%s", got.Verdict, draft)
				}
				return
			}
			if got.Verdict != result.Bug {
				t.Errorf("%s on the reported release: %s\n%s", got.Verdict, got.Message, draft)
			}
			if got := verdict(t, imported, s.good); got.Verdict != result.OK {
				t.Errorf("%s on %s: %s\n%s", got.Verdict, s.good, got.Message, draft)
			}
		})
	}
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	crlf := func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }
	variants := map[string]func(string) string{
		"byte-order mark":  func(s string) string { return "\uFEFF" + s },
		"CRLF":             crlf,
		"mixed line ends":  func(s string) string { return crlf(s) + "\n" },
		"no final newline": strings.TrimSpace,
		"blank lines":      func(s string) string { return "\n\n" + s },
		"longer fence":     func(s string) string { return "`````\n" + s + "`````\n" },
		"same fence":       func(s string) string { return "```markdown\n" + s + "```\n" },
		"UTF-16": func(s string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(s))
			return encoded
		},
		"JSON": func(s string) string {
			encoded, _ := json.Marshal(map[string]string{"body": crlf(s)})
			return string(encoded)
		},
	}
	for _, s := range samples(t) {
		want, wantErr := intake.Text(s.text, intake.Options{})
		for name, change := range variants {
			got, err := intake.Text([]byte(change(string(s.text))), intake.Options{})
			if (err == nil) != (wantErr == nil) {
				t.Errorf("%s, %s: got the error %v, want %v", s.name, name, err, wantErr)
			} else if err == nil && !bytes.Equal(got.Scenario.Format(), want.Scenario.Format()) {
				t.Errorf("%s, %s:\n%s", s.name, name, cmp.Diff(string(want.Scenario.Format()), string(got.Scenario.Format())))
			}
		}
	}
}

func TestScenariosImportAsThemselves(t *testing.T) {
	paths, err := filepath.Glob("../../scenarios/*/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatal("no scenarios", err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		want := string(data)
		report := "### Terraform Version\n\n```\n1.0.0\n```\n\n<details><summary>The tfrepro scenario</summary>\n\n````txtar\n" +
			want + "````\n\n</details>\n"
		for _, text := range []string{want, "````\n" + want + "````", report, strings.ReplaceAll(report, "\n", "\r\n")} {
			got, isConfined := strings.CutPrefix(string(mustImport(t, text, intake.Options{}).Scenario.Format()), scenario.SandboxLine+"\n")
			if diff := cmp.Diff(want, strings.TrimLeft(got, "\n")); diff != "" || !isConfined {
				t.Errorf("%s, confined: %t:\n%s", path, isConfined, diff)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	const config = "```\nlocals {}\n```\n"
	for want, text := range map[string]string{
		"it is empty":                     " \n",
		"larger than 4 MiB":               strings.Repeat("x", intake.MaxText+1),
		"not text":                        "a\x00b\x00",
		"the JSON has no body":            `{"title": "x"}`,
		"quotes are nested more than 200": strings.Repeat(">", 201) + " x",
		"is nested more than 200":         "```\nlocals {\n a = " + strings.Repeat("[", 300) + "\n```",
		"more than 1000 blocks":           strings.Repeat(config, 1001),
		"more than 2000 commands":         config + "### Steps to Reproduce\n" + strings.Repeat("1. `terraform plan`\n", 2001),
		"attached as bug.txt":             config + "The tfrepro scenario is attached as `bug.txt`.\n",
		"unknown command":                 "# symptom: x\nterrafrom plan\n-- main.tf --\n",
	} {
		if _, err := intake.Text([]byte(text), intake.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

// FuzzText checks what must hold for any text: the draft can be read back, and it runs only Terraform.
func FuzzText(f *testing.F) {
	var seeds []string
	for _, s := range samples(f) {
		seeds = append(seeds, string(s.text))
	}
	for _, c := range shapes(f) {
		seeds = append(seeds, c.report)
	}
	mutate.Seed(f, 1000, seeds...)
	f.Fuzz(func(t *testing.T, report string) {
		imported, err := intake.Text([]byte(report), intake.Options{})
		if err != nil {
			if strings.Contains(err.Error(), "draft.txtar") {
				t.Fatalf("the draft is malformed: %v", err)
			}
			return
		}
		if imported.Scenario.Name != "draft" { // it was a scenario already
			return
		}
		steps, err := script.Steps(imported.Scenario)
		if err != nil {
			t.Fatal(err)
		}
		for _, l := range steps {
			if l.Program != nil && l.Terraform == nil {
				t.Fatalf("the draft runs a program: %s", l.Text)
			}
			for _, a := range l.Args {
				if name := a.Literal(); l.Command == "env" && !strings.HasPrefix(name, "TF_") &&
					!strings.HasPrefix(name, "TZ=") && !strings.HasPrefix(name, "NO_COLOR=") {
					t.Fatalf("the draft sets %s", name)
				}
			}
		}
	})
}
