package anonymize_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfrepro/tfrepro/internal/reduce/anonymize"
	"github.com/tfrepro/tfrepro/internal/reduce/draft"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func plan(t *testing.T) *anonymize.Plan {
	t.Helper()
	s, err := scenario.Load(filepath.Join("testdata", "everything.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	p, err := anonymize.New(draft.New(s), "Error: Invalid index")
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
