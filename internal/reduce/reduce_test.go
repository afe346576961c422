package reduce_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfrepro/tfrepro/internal/reduce"
	"github.com/tfrepro/tfrepro/internal/reduce/anonymize"
	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/testenv"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A fake is a predicate that wants some texts, and fails the test if it is asked anything twice.
type fake struct {
	t     *testing.T
	wants []string

	mu    sync.Mutex
	asked map[string]bool
}

func wanting(t *testing.T, texts ...string) *fake {
	return &fake{t: t, wants: texts, asked: map[string]bool{}}
}

func (f *fake) holds(_ context.Context, p *script.Program) (bool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	source := string(p.Format())
	if f.asked[source] {
		f.t.Errorf("asked twice about:\n%s", source)
	}
	f.asked[source] = true
	return !slices.ContainsFunc(f.wants, func(want string) bool { return !text.Mentions(source, want) }), nil
}

func (f *fake) shrink(s *scenario.Scenario, jobs int) *testcase.Case {
	f.t.Helper()
	best, err := reduce.Shrink(f.t.Context(), index(f.t, s), reduce.Options{Holds: f.holds, Jobs: jobs})
	if err != nil {
		f.t.Fatal(err)
	}
	return best
}

func parse(t *testing.T, source string) *scenario.Scenario {
	t.Helper()
	return testenv.Scenario(t, source).Scenario
}

// someResources returns the names of n resources of a stack's modules.
func someResources(t *testing.T, s *scenario.Scenario, n int, seed uint64) []string {
	var names []string
	for _, c := range index(t, s).Decls {
		if c.IsResource() && c.Dir != "." {
			names = append(names, c.Name())
		}
	}
	rand.New(rand.NewPCG(seed, 1)).Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names[:n]
}

func TestShrinkKeepsExactlyWhatIsWanted(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := bury(t, buriedBugs()[seed%6], 70, seed)
			names := someResources(t, s, 1+int(seed%3), seed)
			f := wanting(t, names...)
			best := f.shrink(s, 1+int(seed%4))
			if size := best.Size(); size.Blocks != len(names) || size.Files != 1 || len(best.Lines) != 1 {
				t.Errorf("wanted only %v, got:\n%s", names, best.Format())
			}
			for source := range f.asked {
				if dangling := index(t, parse(t, source)).Dangling(); len(dangling) > 0 {
					t.Fatalf("a candidate refers to %v, which it lacks:\n%s", dangling, source)
				}
			}
			again := wanting(t, names...).shrink(best.Scenario, 1)
			if diff := cmp.Diff(string(best.Format()), string(again.Format())); diff != "" {
				t.Errorf("the result is no fixed point:\n%s", diff)
			}
		})
	}
}

func TestTenTimesTheBlocksTakeAtMostThreeTimesTheRuns(t *testing.T) {
	runs := func(blocks int) int {
		s := bury(t, buriedBugs()[0], blocks, 1)
		f := wanting(t, someResources(t, s, 2, 1)...)
		if best := f.shrink(s, 2); best.Size().Blocks != 2 {
			t.Errorf("of %d blocks, these are left:\n%s", blocks, best.Format())
		}
		return len(f.asked)
	}
	if small, large := runs(70), runs(700); large > 3*small {
		t.Errorf("%d runs for 70 blocks, and %d for 700", small, large)
	}
}

func TestAnErrorEndsTheSearchWithTheBestSoFar(t *testing.T) {
	s := bury(t, buriedBugs()[0], 70, 1)
	f := wanting(t, someResources(t, s, 1, 1)...)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var told []*testcase.Case
	best, err := reduce.Shrink(ctx, index(t, s), reduce.Options{Holds: f.holds, Improved: func(d *testcase.Case, _ string) error {
		told = append(told, d)
		if len(told) == 3 {
			cancel()
		}
		return nil
	}})
	if !errors.Is(err, context.Canceled) || len(told) != 3 || best != told[2] || best.Size().Blocks >= 70 {
		t.Errorf("got %s and %v after %d improvements", best.Size(), err, len(told))
	}
}

func TestABugInACommentKeepsTheFileAsWritten(t *testing.T) {
	best := wanting(t, "#  odd").shrink(parse(t,
		"terraform fmt\n-- main.tf --\n#  odd\nlocals {\n    a=1\n}\n-- other.tf --\nlocals {\n}\n"), 1)
	if got, want := string(best.Format()), "terraform fmt\n-- main.tf --\n#  odd\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoCandidateReachesBeyondTheOriginal(t *testing.T) {
	const mocked = "provider \"aws\" {\n  endpoint = var.mock\n}\n"
	f := wanting(t, "azurerm_vm", "aws_vm", "backend")
	f.shrink(parse(t, `terraform init
-- standin.hcl --
provider "azurerm" {
  resource "azurerm_vm" {}
}
-- main.tf --
terraform {
  backend "s3" { key = "test" }
}
variable "mock" { default = "mock" }
resource "azurerm_vm" "a" {}
resource "aws_vm" "a" {}
`+mocked), 2)
	for source := range f.asked {
		for use, need := range map[string]string{`"azurerm_vm" "a"`: `provider "azurerm"`, `"aws_vm"`: mocked, "backend": `key = "test"`} {
			if strings.Contains(source, "terraform init") && strings.Contains(source, use) && !strings.Contains(source, need) {
				t.Errorf("a candidate has %s without %s:\n%s", use, need, source)
			}
		}
	}
}

// Every pass meets every construct of the corpus here, since a predicate that accepts nothing is
// offered every single change.
func TestTheCorpusSurvivesAnyPredicate(t *testing.T) {
	programs, err := script.LoadAll(filepath.Join("..", "..", "scenarios"))
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range programs {
		if best := wanting(t, "nothing has this").shrink(p.Scenario, 2); string(best.Format()) != string(p.Format()) {
			t.Errorf("%s changed though nothing was accepted", p.Name)
		}
		if best := wanting(t).shrink(p.Scenario, 2); best.Size().Blocks > 0 {
			t.Errorf("%s keeps blocks though everything was accepted:\n%s", p.Name, best.Format())
		}
	}
}

func TestAnonymizeLeavesNoSecretInAWholeStack(t *testing.T) {
	for _, bug := range buriedBugs() {
		f := wanting(t)
		s := index(t, bury(t, bug, 70, 1))
		d, _, err := reduce.Anonymize(t.Context(), s, "", reduce.Options{Holds: f.holds})
		if err != nil {
			t.Fatal(err)
		}
		if left := leaks(d.Scenario); len(left) > 0 || len(f.asked) != 1 || len(d.Dangling()) > 0 || len(d.Refs) != len(s.Refs) {
			t.Errorf("%s: after %d runs %v is left and %v dangles:\n%s", bug.name, len(f.asked), left, d.Dangling(), d.Format())
		}
	}
}

func TestAnonymizeListsWhatHadToStay(t *testing.T) {
	s := index(t, parse(t, `# symptom: cannot frobnicate globex
terraform plan -var globex=initech
-- main.tf --
variable "globex" {}
output "frobnicate" { value = "initech hooli" }
`))
	d, kept, err := reduce.Anonymize(t.Context(), s, "", reduce.Options{Holds: wanting(t, "initech", "cannot frobnicate").holds, Jobs: 2})
	if err != nil {
		t.Fatal(err)
	}
	want := []anonymize.Kept{
		{Text: "frobnicate", Places: []string{"the script"}}, {Text: "initech", Places: []string{"the script", "main.tf"}},
	}
	if diff := cmp.Diff(want, kept); diff != "" {
		t.Error(diff)
	}
	if got := string(d.Format()); strings.Contains(got, "globex") ||
		strings.Contains(got, "hooli") || !strings.Contains(got, `output "out1"`) {
		t.Errorf("got:\n%s", got)
	}
}

func TestAnInterruptedAnonymizeHasNoResult(t *testing.T) {
	s := index(t, bury(t, buriedBugs()[0], 70, 1))
	d, _, err := reduce.Anonymize(t.Context(), s, "", reduce.Options{Holds: func(context.Context, *script.Program) (bool, error) {
		return false, context.Canceled
	}})
	if d != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v and %v", d, err)
	}
}

func check(t testing.TB, s *scenario.Scenario) *script.Program {
	t.Helper()
	p, err := script.Check(s)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func index(t testing.TB, s *scenario.Scenario) *testcase.Case { return testcase.New(check(t, s)) }
