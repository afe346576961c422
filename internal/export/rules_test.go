package export

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

const fakeTerraform = `#!/bin/sh
case $1 in
version) echo 'Terraform v1.5.7' ;;
say) shift; printf '%s\n' "$@" ;;
fail) printf '╷\n│ \033[31mError: \033[0mIt broke\n│ \n│   on main.tf line 1:\n│    1: quoted\n│ \n│ Terraform wraps\n│ its text.\n╵\n' >&2; exit 1 ;;
old) printf '\nWarning: First\n\nSome\n\n\ndetail\n\nApply complete!\n\nError: Second\n' ;;
json) printf '%s\n' '{"@level":"error","diagnostic":{"severity":"error","summary":"In \"JSON\"","detail":"a\n\u003cb\u003e \u00e9"}}' ;;
crash) echo '!!!!!!! TERRAFORM CRASH !!!!!!!' >&2; exit 11 ;;
panic) printf 'panic: oops\n\ngoroutine 1 [running]:\n' >&2; exit 2 ;;
hang) echo waiting; sleep 600 ;;
init) echo 'Error: Failed to query available provider packages' >&2; exit 1 ;;
full) echo 'write: No space left on device' >&2; exit 1 ;;
quote) printf '\nError: Other\n\n  on main.tf line 1, in locals:\n   1: %s\n\nIt is bad.\n' "$2" >&2; exit 1 ;;
compact) printf 'Warnings:\n\n- Value for undeclared variable\n  on a.tfvars line 1\n\nTo see the full warning notes\n' ;;
bare) echo 'Error loading state: it is locked' >&2; exit 1 ;;
oom) printf 'fatal error: out of memory\n\ngoroutine 1 [running]:\n' >&2; exit 2 ;;
plan) cp "${2#-out=}.json" "${2#-out=}"; exit "${3-0}" ;;
show) cat "${3-state}" ;;
output) cat outputs ;;
signal) kill -s "$2" $$ ;;
*) exit "$1" ;;
esac
`

func fakeBinary(t *testing.T) string { return fakeBinaryOf(t, "1.5.7") }

func fakeBinaryOf(t *testing.T, version string) string {
	t.Helper()
	needShell(t)
	path := filepath.Join(t.TempDir(), "fake")
	if err := fsx.WriteProgram(path, strings.NewReader(strings.Replace(fakeTerraform, "1.5.7", version, 1))); err != nil {
		t.Fatal(err)
	}
	return path
}

// Each case has the verdict that both the runner and the exported script must give. " ; " separates lines.
func TestScriptKeepsTheRunnersRules(t *testing.T) {
	const ok, bug, skip, undecided = result.OK, result.Bug, result.Skip, result.Error
	agree := onFake(t, "1.5.7")
	for content, want := range map[string]result.Verdict{
		"terraform say a b ; stdout '^a$' ; stdout 'a\\nb' ; ! stdout c ; ! stderr .": ok,
		"terraform say aa a ; stdout -count=3 a ; stdout -count=1 '^a$'":              ok,
		"terraform say a ; stdout -count=2 a":                                         bug,
		"terraform fail":                                                              bug,
		"! terraform 0":                                                               bug,
		"! terraform 1 ; ? terraform 0 ; ? terraform 2 ; status 2 ; ! status 1":       ok,
		"? terraform 2 ; status 0":                                                    bug,
		"# symptom: Error: It broke on .* wraps its text\\.$ ; terraform fail":        bug,
		"# symptom: something else ; terraform fail":                                  undecided,
		"# symptom: It broke ; # symptom: !wraps ; terraform fail":                    undecided,
		"# symptom: It broke ; ! terraform fail ; terraform 1":                        undecided,
		"# symptom: It broke ; ! terraform fail ; exists nothing":                     bug,
		"# symptom: nothing ; terraform 0 ; exists nothing":                           undecided,
		"terraform 0 ; [symptom] exists nothing":                                      bug,
		"terraform 1 ; [symptom] exists nothing":                                      undecided,
		"! terraform crash":                                                           bug,
		"# symptom: <crash> ; ? terraform panic":                                      bug,
		"# symptom: <crash> ; terraform 11":                                           undecided,
		"# symptom: <crash> ; ! terraform signal SEGV":                                bug,
		"! terraform signal KILL":                                                     undecided,
		"# symptom: !fine ; terraform signal KILL":                                    undecided,
		"# timeout: 1s ; # symptom: <hang> ; ! terraform hang":                        bug,
		"# timeout: 1s ; # symptom: waiting ; terraform hang":                         undecided,
		"terraform init": undecided,
		"# symptom: Failed to query ; terraform init": bug,
		"! terraform full":                            undecided,
		"! exec no-such-program":                      undecided,
		"cp nothing somewhere":                        undecided,
		"# requires: >= 1.6 ; terraform 1":            skip,
		"# requires: 1.5 ; terraform 1":               bug,
		"skip ; terraform 1":                          skip,
		"stop ; terraform 1":                          ok,
		"[release:< 1.5.7] terraform 1 ; [tofu] terraform 1 ; [short] terraform 1": ok,
		"[windows] terraform 1 ; [exec:no-such-program] terraform 1":               ok,
		"[!tofu] [release:1.5] [exec:sh] [unix] terraform 1":                       bug,

		"! terraform fail ; diag -error -count=1 '^Error: It broke OpenTofu wraps its text.$' ; ! diag quoted ; ! diag -warning .": ok,
		"terraform old ; diag '^Warning: First Some detail$' ; diag -count=2 ." + " ; diag -error Second":                          ok,
		`terraform json ; diag '^Error: In "JSON" a <b> é$'`:                                                                       ok,
		"! terraform fail ; ! diag broke": bug,

		// Diagnostics that are only partly printed, or not in their usual form.
		"terraform compact ; ! diag -warning undeclared":                                bug,
		"terraform compact ; ! diag 'does not declare'":                                 undecided,
		"terraform compact ; diag -count=1 Value ; ! diag -error . ; ! diag 'Error: .'": ok,
		"! terraform bare ; ! diag -error locked":                                       undecided,
		"! terraform bare ; ! diag -error other":                                        ok,
		"? terraform 1 ; ! jq .a stdout":                                                undecided,

		// Configuration that Terraform quotes.
		"# symptom: Invalid index ; terraform quote 'a = 1 # Invalid index'":                         undecided,
		"# symptom: Other ; # symptom: Invalid index ; terraform quote 'a = \"#\" // Invalid index'": undecided,
		"# symptom: Invalid index ; terraform quote 'a = \"Invalid index\"'":                         undecided,
		"# symptom: Other ; # symptom: upper ; terraform quote 'a = upper(\"#\")'":                   bug,
		"# symptom: hunter2 ; ! terraform quote 'a = \"hunter2\"' ; ! stderr hunter2":                bug,

		// Faults of the machine, unless the scenario is about them.
		"! exec sh -c nosuch":                            undecided,
		"! exec sh -c 'nosuch 2>/dev/null'":              undecided,
		"exec sh -c 'nosuch; true' ; exists nothing":     undecided,
		"! exec sh -c nosuch ; stderr 'not found'":       ok,
		"! exec sh -c 'exit 127'":                        ok,
		"# symptom: <crash> ; terraform oom":             undecided,
		"# symptom: out of memory ; terraform oom":       bug,
		"exec sh -c 'terraform full; true' ; exists out": undecided,

		"terraform say '$(exit 1)' `x` * 'it''s' \"a\\n ; cmp stdout want ; -- want -- ; $(exit 1) ; `x` ; * ; it's ; \"a\\n":      ok,
		"env A='x  y' TF_VAR_a-b=1 status=9 ; exec env ; stdout '^A=x  y$' ; stdout ^TF_VAR_a-b=1 ; stdout $A ; ! stdout leak":     ok,
		"[terraform] env A=$WORK/sub ; mkdir $A ; cd $A ; exec sh -c 'terraform say hi >f' ; grep hi $WORK/sub/f":                  ok,
		"stdin a ; exec cat ; cp stdout b ; cmp a b ; exec cat ; ! stdout . ; mv b c ; rm a ; ! exists a b ; -- a -- ; text":       ok,
		"symlink l -> a ; unquote l ; grep '^x$' a ; unix2dos a ; grep 'x\\r' a ; chmod 444 a ; exists -readonly a ; -- a -- ; >x": ok,
		"exists -readonly a ; -- a --": bug,
		"mkdir d ; mv a d ; -- a --":   undecided,
		"grep x nothing":               bug,
		"! grep x nothing":             undecided,
		"# symptom: !a ; cp nothing b": undecided,
		"exec sh repro.sh ; stdout mine ; -- repro.sh -- ; echo mine":   ok,
		"terraform say a & ; terraform say b & ; wait ; stdout 'a\\nb'": ok,
		"! terraform hang &h& ; terraform hang & ; kill h ; wait h":     ok,
		"terraform fail & ; wait":                                       bug,
	} {
		t.Run(content, func(t *testing.T) {
			t.Parallel()
			agree(t, content, want)
		})
	}
}

// onFake returns a test that the runner and the exported script both give a verdict, on a fake
// binary that calls itself version.
func onFake(t *testing.T, version string) func(t *testing.T, content string, want result.Verdict) {
	binary := fakeBinaryOf(t, version)
	r := newRunner(t, store.Config{Dir: t.TempDir()})
	target, err := r.Target(t.Context(), version+"="+binary)
	if err != nil {
		t.Fatal(err)
	}
	return func(t *testing.T, content string, want result.Verdict) {
		p := testenv.Scenario(t, strings.ReplaceAll(content, " ; ", "\n"))
		if res, err := r.Run(t.Context(), p, target, runner.Mode{}); err != nil || res.Verdict != want {
			t.Errorf("the runner says %s (%s, %v), want %s", res.Label(), res.Message, err, want)
		}
		b := New(p)
		status, output := repro(t, write(t, b), "TERRAFORM="+binary, "TF_VAR_x=leak", "TF_WORKSPACE=leak")
		// While other tests keep the machine very busy, the script rightly cannot tell a hang, so it is asked again.
		for tries := 1; tries < 5 && strings.Contains(output, "keep the machine busy"); tries++ {
			status, output = repro(t, write(t, b), "TERRAFORM="+binary, "TF_VAR_x=leak", "TF_WORKSPACE=leak")
		}
		if b.Refusal != "" || status != statusOf(want) ||
			strings.Contains(output, "broke off") || strings.Contains(output, "awk failed") {
			t.Errorf("the script exits %d, want %d:\n%s", status, statusOf(want), output)
		}
	}
}

func TestRepeat(t *testing.T) {
	binary := fakeBinary(t)
	for third, want := range map[string]int{"terraform 0": 0, "terraform fail": 1, "terraform 3": 125} {
		counter := filepath.Join(t.TempDir(), "counter")
		p := testenv.Scenario(t, "# repeat: 4\n# symptom: It broke\n! exists left\nexec sh step '"+counter+"'\n-- step --\n"+
			"touch left; echo >>\"$1\"; [ $(wc -l <\"$1\") -ne 3 ] || "+third)
		if status, output := repro(t, write(t, New(p)), "TERRAFORM="+binary); status != want {
			t.Errorf("with %q on the third of four attempts the script exits %d, want %d:\n%s", third, status, want, output)
		}
	}
}

func TestSurroundings(t *testing.T) {
	binary := fakeBinary(t)
	dir := write(t, New(testenv.Scenario(t,
		"# requires: >= 1.6\n! exists stale\nexec sh -c 'touch made; echo $TF_CLI_CONFIG_FILE'\nstdout '^/.*/mirror.tfrc$'\n")))
	if err := os.WriteFile(filepath.Join(dir, "stale"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	temp, err := os.MkdirTemp("/tmp", "")
	if err != nil {
		t.Fatal(err)
	}
	if status, output := repro(t, dir, "TERRAFORM="+binary, "REPRO_ANY_RELEASE=1",
		"TF_CLI_CONFIG_FILE=mirror.tfrc", "TMPDIR="+temp); status != 0 {
		t.Errorf("exit status %d:\n%s", status, output)
	}
	if err := os.Remove(temp); err != nil {
		t.Errorf("the script left temporary files: %v", err)
	}
	if _, err := os.Stat(filepath.Join(dir, "made")); err == nil {
		t.Error("the script worked in the exported folder")
	}
	for binary, want := range map[string]string{"no-such-program": "there is no program", "false": "does not say which release"} {
		if status, output := repro(t, dir, "TERRAFORM="+binary); status != 125 || !strings.Contains(output, want) {
			t.Errorf("with %s the script exits %d:\n%s", binary, status, output)
		}
	}
}

func TestPins(t *testing.T) {
	binary := fakeBinary(t)
	for installed, want := range map[string]int{"3.2.1": 0, "3.2.4": 125} {
		b := New(testenv.Scenario(t, "# providers: null 3.2.1\nexec mkdir -p .terraform/providers/registry.terraform.io/hashicorp/null/"+
			installed+"/linux_amd64\n"))
		if status, output := repro(t, write(t, b), "TERRAFORM="+binary); status != want || len(b.Warnings) != 1 {
			t.Errorf("with null %s the script exits %d, want %d; warnings %q:\n%s", installed, status, want, b.Warnings, output)
		}
	}
}

// The runner follows an error back to a guess. The script cannot, so it must not say bug.
func TestGuessesOfImport(t *testing.T) {
	binary := fakeBinary(t)
	for content, want := range map[string]int{
		"terraform 0":                         0,
		"terraform fail":                      125,
		"terraform crash":                     1,
		"terraform say a\nstdout b":           1,
		"# symptom: It broke\nterraform fail": 1,
	} {
		b := New(testenv.Scenario(t, content+"\n-- "+guess.VariablesFile+" --\na = 1\n"))
		status, output := repro(t, write(t, b), "TERRAFORM="+binary)
		if status != want || (status == 125) != strings.Contains(output, "import guessed") {
			t.Errorf("with %q the script exits %d, want %d:\n%s", content, status, want, output)
		}
		if warns := len(b.Warnings) > 0; warns == strings.Contains(content, "symptom") {
			t.Errorf("with %q the warnings are %q", content, b.Warnings)
		}
	}
}
