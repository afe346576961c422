//go:build unix

package runner

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func newRunner(t testing.TB, options Options) *Runner {
	t.Helper()
	if options.Store.Dir == "" {
		options.Store.Dir = t.TempDir()
	}
	r, err := New(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

// shellTarget is for scripts that never run terraform, and so need no download.
func shellTarget(t testing.TB) Target {
	b, err := store.Local("/bin/sh")
	if err != nil {
		t.Fatal(err)
	}
	return Target{Build: release.Build{Release: release.MustParse("1.5.7")}, Binary: &b}
}

func run(t testing.TB, r *Runner, content string, target Target, mode Mode) result.Result {
	t.Helper()
	res, err := r.Run(t.Context(), testenv.Scenario(t, content), target, mode)
	if err != nil {
		t.Fatal(err)
	}
	return res
}

// wantVerdicts runs scripts, each of which maps to its verdict and failed line, as in "bug@2".
func wantVerdicts(t *testing.T, r *Runner, target Target, cases map[string]string) {
	for content, want := range cases {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			res := run(t, r, content, target, Mode{})
			if got := strings.TrimSuffix(fmt.Sprintf("%s@%d", res.Label(), res.Line), "@0"); got != want {
				t.Errorf("%s\ngives %s, want %s: %s\n%.2000s", content, got, want, res.Message, fmt.Sprint(res.Steps))
			}
		})
	}
}

func TestVerdicts(t *testing.T) {
	const (
		other   = "error (other-failure)"
		crash   = `exec sh -c 'printf "panic: x\n\ngoroutine 1 [running]:\n" >&2; exit 2'`
		tooMuch = "exec sh -c 'echo first; head -c 20000000 /dev/zero'\n"
	)
	wantVerdicts(t, newRunner(t, Options{}), shellTarget(t), map[string]string{
		"exec true\n! exec false\n? exec false\nstatus 1\n? exec true": "ok",
		"# why\n\nexec false":               "bug@3",
		"! exec true":                       "bug@1",
		"exec echo a\nstdout b":             "bug@2",
		"exists nothing":                    "bug@1",
		"cp nothing x":                      "error (setup)@1",
		"stop\nexec false":                  "ok",
		"skip why\nexec false":              "skip",
		"# requires: >= 1.6\nexec false":    "skip",
		"[short] exec false\n[!net] stop":   "ok",
		"[tofu] exec false":                 "ok",
		"[release: 1.5, 1.9] exec false":    "bug@1",
		"exec sh -c 'mkdir -m 0 d; exit 0'": "ok",

		// The symptom is matched against the last program's output, and nothing else.
		"# symptom: a b\nexec sh -c 'printf \"│ a\\n│   b\" >&2; exit 1'": "bug@2",
		"# symptom: boom\nexec echo boom\nexists nothing":                 "bug@3",
		"# symptom: boom\nexec echo boom\nexec false":                     other + "@3",
		"# symptom: boom\nexec true boom\nstdout boom":                    other + "@3",
		"# symptom: a\n# symptom: !b\nexec echo a b\nstdout c":            other + "@4",
		"exec true\n[symptom] exists nothing":                             "bug@2",
		"exec false\n[symptom] exists nothing":                            other + "@1",

		// A crash, a time-out or a missing program never satisfies "!".
		"! " + crash:                   "bug@1",
		"? " + crash:                   "bug@1",
		"# symptom: <crash>\n" + crash: "bug@2",
		"# symptom: <crash>\nexec sh -c 'exit 2'":           other + "@2",
		"! exec nosuchprogram":                              "error (setup)@1",
		"# symptom: a\nexec echo a\n[symptom] exec nosuch":  "error (setup)@3",
		"! exec sh -c 'kill -KILL $$'":                      other + "@1",
		"# timeout: 100ms\n! exec sleep 600":                "error (timeout)@2",
		"# timeout: 100ms\n[symptom] exec sleep 600":        "error (timeout)@2",
		"# timeout: 100ms\n# symptom: <hang>\nexec sleep 9": "bug@3",
		"# timeout: 100ms\nexec sleep 600 &\nwait":          "error (timeout)@3",

		// What cannot be told is not guessed.
		tooMuch + "stdout first":                                  "ok",
		tooMuch + "! stdout middle":                               other + "@2",
		"! exec sh -c 'echo No space left on\" \"device; exit 1'": "error (setup)",
		"exec mkfifo p\ngrep x p":                                 "error (setup)@2",

		"[symptom] ! grep a typo":                                      other + "@1",
		"exec true\n[symptom] cmp stdout typo":                         other + "@2",
		"# symptom: !a\ncp typo b":                                     "error (setup)@2",
		"exec dd if=/dev/null of=big bs=1048576 seek=65\n! grep a big": other + "@2",
		"! jq .[] a 1\n-- a --\n[1, 2]":                                "bug@1",
		"[exec:tofu] [!exec:nosuch] exec false":                        "bug@1",

		// The rest of testscript.
		"env A=1 B=$WORK\nstdin in\nexec sh -c 'cat; echo $A'\ncmp stdout want\ncp stdout d\ngrep 1 d\n-- in --\nx\n-- want --\nx\n1\n": "ok",
		"exec echo a\ncmp stdout want\n-- want --\nb\n":                    "bug@2",
		"exec echo a &x&\nexec echo b &\nwait x\nstdout a\nwait\nstdout b": "ok",
		"! exec sleep 600 &\nkill -INT\nwait\nexec sleep 600 &":            "ok",
		"exec false &\nwait":   "bug@2",
		"exec cat\n! stdout .": "ok",
		"ttyin -stdin in\nexec sh -c 'read a; echo $a! >/dev/tty'\nttyout x!\n-- in --\nx\n": "ok",
		"mkdir d\ncd d\nsymlink l -> ../../../..":                                            "error (setup)@3",
	})
}

func TestVerdictsOnRealReleases(t *testing.T) {
	const other = "error (other-failure)"
	const standin = "\n-- main.tf --\nresource \"p_r\" \"a\" {}\n-- standin.hcl --\nprovider \"p\" {\n resource \"p_r\" {\n a = { apply = tonumber(self.id) }\n}\n}\n"
	r := newRunner(t, Options{Store: testenv.Binaries(t)})
	for _, name := range []string{"0.12.31", "1.15.5"} {
		wantVerdicts(t, r, TargetOf(release.MustParse(name)), map[string]string{
			// A prompt gets no answer, and does not wait for one.
			"terraform init\n! terraform apply\n-- main.tf --\nresource \"null_resource\" \"a\" {}": "ok",
			// Providers come from the mirror or not at all.
			"# providers: none\nterraform init\n-- main.tf --\nresource \"null_resource\" \"a\" {}":   "error (setup)@2",
			"# providers: null 0.0.1\nterraform init":                                                 "error (unavailable)",
			"# providers: none\n! terraform init\n-- main.tf --\nresource \"null_resource\" \"a\" {}": "error (setup)",
			// What another release did alone says nothing of this one.
			"on 0.13.7 terraform nosuch":                    "error (setup)@1",
			"terraform version\non 0.13.7 terraform nosuch": "bug@2",
			// An assertion that has nothing to look at satisfies neither form.
			"! terraform plan -out=p\n[symptom] ! plan-empty\n-- main.tf --\n}":          other + "@2",
			"terraform plan -out=p\n! plan-unknown no.such id\n-- main.tf --\nlocals {}": other + "@2",
			"terraform init\n! terraform apply -auto-approve" + standin:                  "error (setup)",
		})
	}
	wantVerdicts(t, r, TargetOf(release.MustParse("1.2.345")), map[string]string{"exec true": "error (unavailable)"})
}

func TestRunsAreHermetic(t *testing.T) {
	t.Setenv("TF_VAR_x", "leak")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "leak")
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), strings.Repeat("long", 30)))
	if err := os.Mkdir(os.Getenv("TMPDIR"), 0o755); err != nil {
		t.Fatal(err)
	}
	res := run(t, newRunner(t, Options{}), "exec env", shellTarget(t), Mode{})
	env := map[string]string{}
	for line := range strings.Lines(res.Steps[0].Stdout) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		env[name] = value
	}
	if strings.Contains(res.Steps[0].Stdout, "leak") || env["CHECKPOINT_DISABLE"] == "" ||
		env["HOME"] == os.Getenv("HOME") || len(env["TMPDIR"]) > 70 {
		t.Errorf("the environment is %v", env)
	}
	if _, err := os.Stat(env["WORK"]); err == nil {
		t.Errorf("%s was left", env["WORK"])
	}
}

func TestShortcutsHaveASwitch(t *testing.T) {
	const content = "exec env\nstdout TF_DISABLE_PLUGIN_TLS\n! stdout GOGC"
	t.Setenv("TFREPRO_TEST_FAST", "")
	quick, faithful := newRunner(t, Options{}), newRunner(t, Options{Faithful: true})
	got := fmt.Sprint(
		run(t, quick, content, shellTarget(t), Mode{}).Line, run(t, quick, content, shellTarget(t), Mode{Fast: true}).Line,
		run(t, faithful, content, shellTarget(t), Mode{}).Line, run(t, quick, content+"\n# faithful: true", shellTarget(t), Mode{}).Line)
	if got != "0 3 2 2" {
		t.Errorf("the failed lines are %s", got)
	}
}

func TestTheTestsShortcutSparesMemoryBugsAndTheCache(t *testing.T) {
	r, target := newRunner(t, Options{}), shellTarget(t)
	for _, c := range []struct {
		fast, header string
		line         int
	}{
		{"1", "", 2}, {"", "", 0}, // the second must not get the first's result
		{"1", "# faithful: true", 0}, {"1", "# symptom: " + script.OutOfMemory, 0},
	} {
		t.Setenv("TFREPRO_TEST_FAST", c.fast)
		if got := run(t, r, "exec env\n! stdout GOGC\n"+c.header, target, Mode{Cache: UseCache}); got.Line != c.line {
			t.Errorf("%+v: line %d fails", c, got.Line)
		}
	}
}

// counting returns a script that fails on every third run, and a way to read the number of runs.
func counting(t *testing.T) (content string, runs func() int) {
	counter := filepath.Join(t.TempDir(), "count")
	return fmt.Sprintf("exec sh -c 'echo >> %s; test $(($(wc -l < %[1]s) %% 3)) != 0'", counter), func() int {
		data, _ := os.ReadFile(counter)
		return len(data)
	}
}

func TestRepeat(t *testing.T) {
	content, runs := counting(t)
	r := newRunner(t, Options{})
	if res := run(t, r, "# repeat: 6\n"+content, shellTarget(t), Mode{}); res.Label() != "bug 2/6" || res.Line != 2 {
		t.Errorf("got %s at line %d", res.Label(), res.Line)
	}
	if res := run(t, r, content, shellTarget(t), Mode{Repeat: 9, UntilBug: true}); res.Label() != "bug 1/3" || runs() != 9 {
		t.Errorf("got %s after %d runs", res.Label(), runs())
	}
}

func TestResultCache(t *testing.T) {
	content, runs := counting(t)
	r, target := newRunner(t, Options{}), shellTarget(t)
	step := func(what, content string, cache Cache, wantCached bool, wantRuns int) {
		t.Helper()
		if res := run(t, r, content, target, Mode{Cache: cache}); res.Cached != wantCached || runs() != wantRuns || len(res.Steps) != 1 {
			t.Errorf("%s: cached %v after %d runs, with %d steps", what, res.Cached, runs(), len(res.Steps))
		}
	}
	step("first", content, UseCache, false, 1)
	step("again", content, UseCache, true, 1)
	step("fresh", content, RefreshCache, false, 2)
	files, _ := filepath.Glob(filepath.Join(r.resultsDir(), "*", "*"))
	data, _ := os.ReadFile(files[0])
	if err := os.WriteFile(files[0], []byte(strings.Replace(string(data), `"ok"`, `"bug"`, 1)), 0o644); err != nil {
		t.Fatal(err)
	}
	step("damaged", content, UseCache, false, 3)
	step("other content", content+"\n-- a --\n", UseCache, false, 4)
	target.Binary.SHA256 = "another binary"
	step("other binary", content, UseCache, false, 5)
	r.version = func() string { return "another harness" }
	step("other harness", content, UseCache, false, 6)
	step("an error", content+"\ncd nowhere", UseCache, false, 7)
	step("the error again", content+"\ncd nowhere", UseCache, false, 8)
}

func TestKeep(t *testing.T) {
	res := run(t, newRunner(t, Options{}),
		"# repeat: 2\nenv 'A=it''s $x'\ncd d\nexec true\n-- d/f --\nkept\n", shellTarget(t), Mode{Keep: true})
	defer func() { _ = os.RemoveAll(res.Kept) }()
	out, err := exec.Command("sh", filepath.Join(res.Kept, ShellScript), "terraform", "-c", `cat f; echo "$A"`).CombinedOutput()
	if string(out) != "kept\nit's $x\n" {
		t.Errorf("the shell says %q, %v", out, err)
	}
}

func TestABinaryThatChangesVoidsTheRun(t *testing.T) {
	path := filepath.Join(t.TempDir(), "terraform")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	r := newRunner(t, Options{})
	target, err := r.Target(t.Context(), "1.4.1="+path)
	if err != nil {
		t.Fatal(err)
	}
	if res := run(t, r, "exec sh -c 'echo >> "+path+"'", target, Mode{}); res.Cause != result.Setup || res.Build.String() != "1.4.1" {
		t.Errorf("got %+v", res)
	}
}

func TestAResultDoesNotOutliveItsPrograms(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	install := func(name, body string) {
		if err := fsx.WriteProgram(filepath.Join(bin, name), strings.NewReader("#!/bin/sh\n"+body)); err != nil {
			t.Fatal(err)
		}
	}
	r := newRunner(t, Options{})
	want := func(content string, target Target, want string) {
		t.Helper()
		if res := run(t, r, content, target, Mode{Cache: UseCache}); fmt.Sprint(res.Verdict, " ", res.Cached) != want {
			t.Errorf("%s: got %s, cached %v; want %s", content, res.Verdict, res.Cached, want)
		}
	}
	const conditional = "[!exec:mytool] skip 'needs mytool'\nexec mytool"
	want(conditional, shellTarget(t), "skip false")
	want(conditional, shellTarget(t), "skip true")
	install("mytool", "true")
	want(conditional, shellTarget(t), "ok false")
	install("mytool", "false")
	want(conditional, shellTarget(t), "bug false")

	// A wrapper stays the same while what it starts changes.
	install("wrapper", "exec mytool")
	wrapper, err := r.Target(t.Context(), "1.5.7="+filepath.Join(bin, "wrapper"))
	if err != nil {
		t.Fatal(err)
	}
	want("terraform plan", wrapper, "bug false")
	install("mytool", "true")
	want("terraform plan", wrapper, "ok false")
}

func TestARealBinaryOfTheUsersIsCached(t *testing.T) {
	r := newRunner(t, Options{Store: testenv.Binaries(t)})
	core, err := r.Store.Core(t.Context(), release.MustParse("1.9.8"))
	if err != nil {
		t.Fatal(err)
	}
	if target, err := r.Target(t.Context(), core.Path); err != nil || target.isWrapper {
		t.Errorf("got %+v, %v", target, err)
	}
}

func TestAHangCountsOnlyIfItShowsAlone(t *testing.T) {
	// Both runs wait for each other and then stick, as runs that starve each other do. Later ones end.
	dir := t.TempDir()
	starved := fmt.Sprintf("# symptom: <hang>\n# timeout: 1s\nexec sh -c 'cd %s; echo >>n; test $(wc -l <n) -gt 2 || sleep 600'", dir)
	r := newRunner(t, Options{})
	for content, want := range map[string]result.Verdict{starved: result.OK, "# symptom: <hang>\n# timeout: 100ms\nexec sleep 600": result.Bug} {
		job := Job{Program: testenv.Scenario(t, content), Target: shellTarget(t)}
		results, err := r.RunAll(t.Context(), []Job{job, job}, 2, Mode{})
		if err != nil || results[0].Verdict != want || results[1].Verdict != want {
			t.Errorf("%s\ngives %+v, %v; want %s", content, results, err, want)
		}
	}
}

func TestTheObservationIsWholeAndIsCached(t *testing.T) {
	const content = "? exec sh -c 'yes | head -c 100000; printf \"Error: Deep\\n\\n  on a.tf line 3:\\n\\nPlan: 1 to add\\n\"; yes | head -c 100000'\n" +
		"exec echo 1\njq . stdout 2"
	r := newRunner(t, Options{})
	run(t, r, content, shellTarget(t), Mode{Cache: UseCache})
	res := run(t, r, content, shellTarget(t), Mode{Cache: UseCache})
	if step := res.Steps[0]; !res.Cached || strings.Contains(step.Stdout, "Deep") ||
		!slices.Equal(step.Diagnostics, []observe.Diagnostic{{Summary: "Deep", File: "a.tf", Line: 3}}) {
		t.Errorf("cached is %v, and the diagnostics are %.200v", res.Cached, step.Diagnostics)
	}
	if want := (observe.Assertion{Subject: ".", Want: "2", Got: "1"}); res.Assertion != want {
		t.Errorf("the assertion is %+v", res.Assertion)
	}
}
