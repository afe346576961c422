package intake_test

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/tfrepro/tfrepro/internal/intake"
)

// A shape is a report, and texts that its draft must and must not hold.
type shape struct {
	name, report string
	has, lacks   []string
}

// shapes reads testdata/shapes.txtar. In each entry, lines at the end that start with "+ " or "! "
// follow a line "=== draft", and \n in them is a line end.
func shapes(t testing.TB) (all []shape) {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/shapes.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range archive.Files {
		report, wants, _ := strings.Cut(string(f.Data), "=== draft\n")
		s := shape{name: f.Name, report: report}
		for line := range strings.SplitSeq(strings.TrimSpace(wants), "\n") {
			if text := strings.ReplaceAll(line[2:], `\n`, "\n"); line[0] == '+' {
				s.has = append(s.has, text)
			} else {
				s.lacks = append(s.lacks, text)
			}
		}
		all = append(all, s)
	}
	return all
}

func (s shape) check(t *testing.T, imported intake.Result) {
	t.Helper()
	draft := string(imported.Scenario.Format())
	for _, text := range s.has {
		if !strings.Contains(draft, text) {
			t.Errorf("the draft lacks %q", text)
		}
	}
	for _, text := range s.lacks {
		if strings.Contains(draft, text) {
			t.Errorf("the draft has %q", text)
		}
	}
	if t.Failed() {
		t.Log(draft)
	}
}

func TestShapes(t *testing.T) {
	for _, s := range shapes(t) {
		t.Run(s.name, func(t *testing.T) { s.check(t, mustImport(t, s.report, intake.Options{})) })
	}
}
