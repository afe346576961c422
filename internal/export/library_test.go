package export

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func content(b Bundle, name string) string {
	if i := slices.IndexFunc(b.Files, func(f scenario.File) bool { return f.Name == name }); i >= 0 {
		return string(b.Files[i].Data)
	}
	return ""
}

func TestScriptIsTheSteps(t *testing.T) {
	b := New(testenv.Scenario(t, "terraform init\n! terraform plan -out=p\n[symptom] plan-empty\noutput-value n 3\n"))
	const want = "steps() {\n  terraform init\n  not terraform plan -out=p\n  bug_unless plan_empty\n  state_value output.n 3\n}\n"
	if got := content(b, Script); !strings.Contains(got, want) {
		t.Errorf("got:\n%s", got)
	}
	programs, err := script.LoadAll(filepath.Join("..", "..", "scenarios"))
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range programs {
		if n := strings.Count(content(New(p), Script), "\n"); n > 40 && len(p.Steps) <= 10 {
			t.Errorf("%s: %d lines for %d steps", p.Name, n, len(p.Steps))
		}
	}
}

func TestLibraryHasOnlyWhatIsUsed(t *testing.T) {
	plain := content(New(testenv.Scenario(t, "terraform plan\n")), Library)
	for line, name := range map[string]string{
		"plan-empty": "documents_awk=", "diag a": "diag_awk=", "jq .a stdout": "query_awk=", "rm a": "remove() {",
		"[tofu] terraform plan": "function sort_key(", "stdout -count=2 a": "function count_matches(", "# providers: null 3.2.1": "pinned() {",
	} {
		with := content(New(testenv.Scenario(t, "terraform plan -out=p\n"+line+"\n")), Library)
		if !strings.Contains(with, name) || strings.Contains(plain, name) {
			t.Errorf("%q should be there with %q, and only then", name, line)
		}
	}
}

// A shell that cannot read a file may exit 1, which would mean the bug.
func TestWithoutItsLibraryTheScriptCannotTell(t *testing.T) {
	dir := write(t, New(testenv.Scenario(t, "terraform 0\n")))
	if err := os.Remove(filepath.Join(dir, Library)); err != nil {
		t.Fatal(err)
	}
	if status, output := repro(t, dir); status != 125 || !strings.Contains(output, Library) {
		t.Errorf("exit status %d:\n%s", status, output)
	}
}

func TestShellRulesAgreeOnEveryChoiceOfFacts(t *testing.T) {
	needShell(t)
	var facts []runner.Fact
	for _, rule := range runner.Rules() {
		facts = slices.Concat(facts, rule.When, rule.Unless)
	}
	facts = slices.Compact(slices.Sorted(slices.Values(facts)))
	var program, want strings.Builder
	program.WriteString("BUG=bug OTHER_FAILURE=other NO_VERDICT=none\n" +
		"conclude() { [ -n \"$said\" ] || echo $1; said=1; }\njudge() {\n" + judgeFunction() + "}\n")
	for choice := range 1 << len(facts) {
		chosen := map[runner.Fact]bool{}
		for i, fact := range facts {
			chosen[fact] = choice>>i&1 == 1
			fmt.Fprintf(&program, "%s=%s ", fact, flag(chosen[fact]))
		}
		program.WriteString("said=; judge\n")
		switch rule := runner.Decide(chosen); {
		case rule.Verdict == result.Bug:
			want.WriteString("bug\n")
		case rule.Cause == result.OtherFailure:
			want.WriteString("other\n")
		default:
			want.WriteString("none\n")
		}
	}
	cmd := exec.Command("sh")
	cmd.Stdin = strings.NewReader(program.String())
	if got, err := cmd.CombinedOutput(); err != nil || string(got) != want.String() {
		t.Errorf("the shell decides otherwise (%v):\n%.300s", err, got)
	}
	library := content(New(testenv.Scenario(t, "terraform plan\n")), Library)
	for _, fact := range facts {
		if !strings.Contains(library, string(fact)+"=") {
			t.Errorf("the library never sets %s", fact)
		}
	}
}

func TestStandinGetsANote(t *testing.T) {
	b := New(testenv.Scenario(t, "# reported: 1.5.7\nterraform plan\n-- standin.hcl --\n"+declaration))
	if note := content(b, Note); !strings.Contains(note, "stand-in for: edge") || !strings.Contains(note, "tfrepro run case.txtar --versions 1.5.7") {
		t.Errorf("got:\n%s", note)
	}
	if b := New(testenv.Scenario(t, "terraform plan\n-- "+Library+" --\nmine\n")); content(b, "files/"+Library) != "mine\n" || content(b, Note) != "" {
		t.Errorf("got %v", b.Files)
	}
}
