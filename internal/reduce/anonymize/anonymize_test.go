package anonymize_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfrepro/tfrepro/internal/reduce/anonymize"
	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/testenv"
	"github.com/tfrepro/tfrepro/internal/text"
)

func plan(t *testing.T) *anonymize.Plan {
	t.Helper()
	s, err := script.Load(filepath.Join("testdata", "everything.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	p, err := anonymize.New(testcase.New(s), "Error: Invalid index")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestEveryPlaceIsAnonymized(t *testing.T) {
	p := plan(t)
	d, err := p.Apply(p.Keys())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := script.Check(d.Scenario); err != nil {
		t.Error(err)
	}
	testenv.Generated(t, filepath.Join("testdata", "everything.golden"), string(d.Format()))
	for secret := range strings.FieldsSeq(`globex hank initech tr0ub4dor &3! springfield payroll cost-centre 739104826551 hammock ridge 15201
		cypress homer scorpio doomsday 10.83 10\.83 fd12 3f2b8c1e 867 agftbw9j zürich memo 1996 salary staff 5317 9f86d081 db_password one-time`) {
		if strings.Contains(strings.ToLower(string(d.Format())), secret) {
			t.Errorf("%s is left", secret)
		}
	}
	// No run would notice if a pattern that must not match were changed, so the user is asked.
	if diff := cmp.Diff([]anonymize.Kept{{Text: "Wombat", Places: []string{"the script"}}}, p.Kept(p.Keys())); diff != "" {
		t.Error(diff)
	}
}

func TestWhateverIsNotReplacedIsReported(t *testing.T) {
	p := plan(t)
	keys := p.Keys()
	all, err := p.Apply(keys)
	if err != nil {
		t.Fatal(err)
	}
	for i, key := range keys {
		others := append(append([]string{}, keys[:i]...), keys[i+1:]...)
		d, err := p.Apply(others)
		if err != nil {
			t.Fatal(err)
		}
		for _, kept := range p.Kept(others) {
			if !strings.Contains(string(d.Format()), kept.Text) {
				t.Errorf("without %q, %q is reported and is not there", key, kept.Text)
			}
		}
		// The words of a phrase or of a comment are replaced one by one instead.
		if isWhole := key[0] < 2; !isWhole && string(d.Format()) != string(all.Format()) && len(p.Kept(others)) < 2 {
			t.Errorf("%q stays and is not reported", key)
		}
	}
}

func anonymized(t testing.TB, source, output string) (string, []anonymize.Kept) {
	t.Helper()
	p, err := anonymize.New(testcase.New(testenv.Scenario(t, source)), output)
	if err != nil {
		t.Fatal(err)
	}
	d, err := p.Apply(p.Keys())
	if err != nil {
		t.Fatal(err)
	}
	return string(d.Format()), p.Kept(p.Keys())
}

func TestAValueOfShortPiecesGoesAsAWhole(t *testing.T) {
	// Each value has pieces that must be gone.
	for value, pieces := range map[string]string{
		"+1 (415) 555 0132": "415 555 0132", "(415) 555-0132": "415 0132", "06.12.34.56.78": "34 56 78", "03/12/1985": "1985 12",
		"4111_1111_1111_1234": "4111 1234", "078.05.1120": "078 1120", "10.213.88": "213 88", "187,500.00": "187 500",
		"ip-10-213-77-41": "213 77 41", "3c-22-fb-7a-10-9e": "3c 22 7a 9e", "9 4 8 7": "9 4 8 7", "Key123": "Key123", "52.52001": "52",
	} {
		for _, source := range []string{
			"-- main.tf --\nlocals { a = \"%s\" }", "-- main.tf --\nlocals { a = \"${path.root}; %s; Key77\" }",
			"-- notes.txt --\nsee %s.", "env 'A=%s'",
		} {
			got, _ := anonymized(t, "terraform plan\n"+fmt.Sprintf(source, value), "")
			if slices.ContainsFunc(strings.Fields(pieces), func(piece string) bool { return text.Mentions(got, piece) }) {
				t.Errorf("some of %q is left in:\n%s", value, got)
			}
		}
	}
	got, _ := anonymized(t, "terraform plan\n-- main.tf --\nterraform { required_version = \">= 0.12.31\" }\n"+
		"locals { a = [52.5200, 80, \"root@1234\"] }", "")
	if !strings.Contains(got, ">= 0.12.31") || !strings.Contains(got, " 80,") || strings.Contains(got, "5200") || strings.Contains(got, "1234") {
		t.Errorf("got:\n%s", got)
	}
}

func TestAValueThatOnlyTheSymptomSpellsOutIsTheUsers(t *testing.T) {
	got, _ := anonymized(t, "# symptom: collection.*(hscorpio|GlobexAdmin|initech)\nterraform plan",
		`local.k is "initech" for GlobexAdmin, in a collection`)
	if want := "# anonymized: true\n# symptom: collection.*(text2|Text1|text3)\nterraform plan\n"; got != want {
		t.Errorf("got %q", got)
	}
}

// The time for each local should be about the same at both sizes.
func BenchmarkAnonymize(b *testing.B) {
	for _, n := range []int{300, 3000} {
		var source strings.Builder
		source.WriteString("terraform plan\n-- main.tf --\nlocals {\n")
		for i := range n {
			fmt.Fprintf(&source, "  name%d = [\"globex office%[1]d\", \"test %[1]d\", \"555-%04[1]d\", local.name%d]\n", i, i/2)
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				anonymized(b, source.String()+"}\n", "")
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/local")
		})
	}
}

func TestTheStandinsLanguageIsNotTheUsers(t *testing.T) {
	source, err := os.ReadFile(filepath.Join("testdata", "standin.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	got, kept := anonymized(t, string(source), "")
	if len(kept) > 0 {
		t.Errorf("kept %v", kept)
	}
	testenv.Scenario(t, got) // the declaration must still be valid
	testenv.Generated(t, filepath.Join("testdata", "standin.golden"), got)
	for secret := range strings.FieldsSeq("globex payroll vault ledger halt lease gold doors glue") {
		if strings.Contains(got, secret) {
			t.Errorf("%s is left", secret)
		}
	}
}
