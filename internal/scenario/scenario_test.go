package scenario

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/tfrepro/tfrepro/internal/testenv/mutate"
)

const sample = `# title: café
# issue: https://example.com/1#top
# reported: 1.10.0
# requires: >= 1.4
# affected: 1.10.0
# symptom: Can't change
# symptom: !<crash>
# providers: null 3.2.1, local
# timeout: 30s
# repeat: 3
# note: an ordinary comment
[release: >= 1.5] [!tofu] ! terraform plan -var 'a=b c' # why
-- main.tf --
output "a" { value = 1 }
-- dir/b.txt --
b
`

// digest is all that a scenario means, apart from its line numbers.
func digest(s *Scenario) string {
	d := fmt.Sprintln(s.Title, s.Issue, s.Reported, s.Requires, s.Affected, s.Symptoms, s.Providers, s.Timeout, s.Repeat)
	for _, l := range s.Lines {
		d += l.String() + "\n"
	}
	for _, f := range s.Files {
		d += fmt.Sprintf("%s %q\n", f.Name, f.Data)
	}
	return d
}

func mustParse(t *testing.T, content string) *Scenario {
	t.Helper()
	s, err := Parse("dir/my bug é.txt", []byte(content))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestParse(t *testing.T) {
	s := mustParse(t, sample)
	want := `café https://example.com/1#top 1.10.0 >= 1.4 1.10.0 [Can't change !<crash>] [{null 3.2.1} {local }] 30s 3
['release: >= 1.5'] [!tofu] ! terraform plan -var 'a=b c'
main.tf "output \"a\" { value = 1 }\n"
dir/b.txt "b\n"
`
	if diff := cmp.Diff(want, digest(s)); diff != "" || s.Name != "my bug é" || s.Lines[0].Number != 12 || s.Files[1].Line != 15 {
		t.Errorf("name %q, lines %d and %d\n%s", s.Name, s.Lines[0].Number, s.Files[1].Line, diff)
	}
	if s := mustParse(t, "exec true"); s.Timeout != 2*time.Minute || s.Repeat != 1 || s.HasSymptom() {
		t.Errorf("the defaults are %+v", s.Header)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	crlf := strings.ReplaceAll(sample, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		s, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		return s
	}
	for name, content := range map[string]string{
		"byte-order mark": "\uFEFF" + sample, "CRLF": crlf, "CR": strings.ReplaceAll(sample, "\n", "\r"),
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"no final newline": strings.TrimSuffix(sample, "\n"), "CRLF, no final newline": strings.TrimSuffix(crlf, "\r\n"),
		"blank lines first": "\n \n" + sample, "spaces after markers": strings.ReplaceAll(sample, " --\n", " -- \t\n"),
		"header case and spacing": strings.NewReplacer("# symptom:", "#Symptom :", "# requires: ", "  #   REQUIRES:").Replace(sample),
		"fenced":                  "\n```txtar\n" + sample + "```\n\n", "fenced with tildes and CRLF": "~~~~\r\n" + crlf + "~~~~",
		"typed release": strings.Replace(sample, "reported: 1.10.0", "reported: Terraform v1.10.0", 1),
	} {
		if diff := cmp.Diff(digest(mustParse(t, sample)), digest(mustParse(t, content))); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
	if got := mustParse(t, "exec true\n-- a --\nx\r\n").Files[0].Data; string(got) != "x\r\n" {
		t.Errorf("a CR in one file became %q", got)
	}
	if got := mustParse(t, "```\nexec true\n```\n").Lines[0].Number; got != 2 {
		t.Errorf("a fence moved the command to line %d", got)
	}
}

func TestRefusals(t *testing.T) {
	for content, want := range map[string]string{
		"":                                  "s: the scenario is empty",
		"# title: x\n-- a --\n":             "s: the scenario is empty",
		"# symptom: (\nexec true":           "s:1: symptom: error parsing regexp",
		"# symptom: <panic>\nexec true":     "s:1: symptom: <panic> is not a symptom",
		"# symtom: x\nexec true":            `s:1: "# symtom: x" is not a header; write "# symptom: ..."`,
		"# requires >= 1.4\nexec true":      `write "# requires: ..."`,
		"# repeat = 3\nexec true":           `write "# repeat: ..."`,
		"# repeat: 0\nexec true":            "s:1: repeat:",
		"# timeout: 5\nexec true":           "s:1: timeout:",
		"# affected: ./tf\nexec true":       "names a path",
		"# providers: null 3\nexec true":    `cannot read "3"`,
		"# title: a\n# title: b\nexec a":    "s:2: the title header is given twice",
		"exec a # symptom: x":               "s:1: the symptom header needs a line of its own",
		"```\nexec a\n-- a --\n```\nthanks": "s:4: text follows the fence",
		"exec 'a":                           "s:1: a quote is not closed",
		"[tofu exec a":                      "s:1: a condition is not closed",
		"!":                                 "s:1: the line has no command",
		"e\x00x\x00":                        "UTF-16",
		"exec a\n-- main.tf--\n":            `s:2: "-- main.tf--" looks like a file marker`,
		"exec a\n-- a --\n--b.txt --\n":     `s:3: "--b.txt --" looks like a file marker`,
		"exec a\n-- a --\n -- main.tf --":   "s:3:",
		"exec a\n-- a --\n— main.tf —":      "s:3:",
		"exec a\n-- --\n":                   "s:2: the file marker has no name",
		"exec a\n-- a --\n-- ./a --\n":      "s:3: the file a is named twice",
		"exec a\n-- a --\n-- a/b --\n":      "s:3: a/b needs the folder a",
		"exec a\n-- ../x --\n":              "leaves the work folder",
		"exec a\n-- a/../../x --\n":         "leaves the work folder",
		"exec a\n-- /x --\n":                "leaves the work folder",
		"exec a\n-- ..\\x --\n":             "leaves the work folder",
		"exec a\n-- C:\\x --\n":             "leaves the work folder",
		"exec a\n-- $HOME/x --\n":           "holds a variable",
		"exec a\n" + manyFiles(MaxFiles+1):  "more than 10000 files",
	} {
		if _, err := Parse("s", []byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: %v; want %q", content, err, want)
		}
	}
	for _, comment := range []string{
		"# note: x", "# issue 123 again", "# requires a provider", "# repeat the apply", "# Reported by the CI", "# time: now",
	} {
		if _, err := Parse("s", []byte(comment+"\nexec true\n-- q.sql --\n-- a comment\n---\n")); err != nil {
			t.Errorf("%q: %v", comment, err)
		}
	}
}

func manyFiles(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "-- d%d/f%d.tf --\noutput \"a\" { value = %d }\n", i%50, i, i)
	}
	return b.String()
}

func TestLoadRefusesALargeFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "big.txtar")
	if err := os.WriteFile(path, nil, 0o644); err != nil || os.Truncate(path, 100<<30) != nil {
		t.Skip("no sparse files here")
	}
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), "larger than 64 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestWords(t *testing.T) {
	l, err := ParseLine(1, `exec a'b c'd '' 'it''s' '''' $X '$X' ${X@R} "q"#c`)
	var got []string
	for _, w := range l.Args {
		got = append(got, w.Expand(func(string) string { return "1.2" }))
	}
	if diff := cmp.Diff([]string{"ab cd", "", "it's", "'", "1.2", "$X", `1\.2`, `"q"`}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func FuzzQuote(f *testing.F) {
	mutate.Seed(f, 2000, "", "a b", "it's", "''", "$X#", "'a'")
	f.Fuzz(func(t *testing.T, s string) {
		if strings.Contains(s, "\n") {
			return
		}
		if l, err := ParseLine(1, "exec "+string(Quote(s))); err != nil || len(l.Args) != 1 || l.Args[0].Literal() != s {
			t.Errorf("%q reads back as %q, %v", s, l.Args, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	mutate.Seed(f, 2000, sample, "```\n"+sample+"```", "\xff\xfea\x00", "exec a\n-- --\n", "# providers: a/b 1.0.0\n? x")
	f.Fuzz(func(t *testing.T, content string) {
		s, err := Parse("s", []byte(content))
		if err != nil {
			return
		}
		for _, file := range s.Files {
			if !filepath.IsLocal(file.Name) {
				t.Errorf("%q leaves the work folder", file.Name)
			}
		}
		// A name that only cleaning exposes, such as that of "-- ./ a --", may be refused.
		if again, err := Build("s", s.Script, s.Files); err == nil &&
			!bytes.Equal(again.Format(), s.Format()) && !strings.Contains(content, "$WORK") {
			t.Errorf("%q is written as %q", s.Format(), again.Format())
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, files := range []int{10, 100, 1000, 10_000} {
		data := []byte("terraform init\n" + manyFiles(files))
		b.Run(fmt.Sprint(files, "files"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse("s", data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
