package report

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func gather(t *testing.T, config store.Config, content, versions string, o Options) (Findings, error) {
	t.Helper()
	r, err := runner.New(t.Context(), runner.Options{Store: config})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	set, err := release.ParseSet(versions)
	if err != nil {
		t.Fatal(err)
	}
	if o.Targets, err = r.Targets(t.Context(), set, false); err != nil {
		t.Fatal(err)
	}
	o.Jobs = 2
	return Gather(t.Context(), r, testenv.Scenario(t, content), o)
}

func everything(d Document) string {
	all := d.Markdown
	for _, a := range d.Attachments {
		all += string(a.Data)
	}
	return all
}

func TestNothingLocalAppears(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs a POSIX shell")
	}
	home := filepath.Join(t.TempDir(), "jdoe")
	t.Setenv("HOME", home)
	t.Setenv("USER", "jdoe")
	if err := os.Mkdir(home, 0o755); err != nil {
		t.Fatal(err)
	}
	var versions []string
	for _, name := range []string{"one", "two"} {
		const program = "#!/bin/sh\necho \"Error: jdoe in $PWD with $*\" | tee -a \"${TF_LOG_PATH:-/dev/null}\"\nexit 1\n"
		if err := fsx.WriteProgram(filepath.Join(home, name), strings.NewReader(program)); err != nil {
			t.Fatal(err)
		}
		versions = append(versions, "1.5.7="+filepath.Join(home, name))
	}
	config, content := store.Config{Dir: t.TempDir()}, "# symptom: Error\nterraform plan '"+home+"/vars'\n"
	f, err := gather(t, config, content, strings.Join(versions, ","), Options{Local: ThisMachine("case.txtar"), WithTrace: true})
	if err != nil {
		t.Fatal(err)
	}
	d := Write(f)
	if all := everything(d); strings.Contains(all, "jdoe") || strings.Contains(all, filepath.Dir(home)) || len(d.Attachments) != 1 {
		t.Fatalf("something local, or no trace log, in:\n%s", all)
	}
	const line = "Error: user in /tmp/repro/work with plan /home/user/vars"
	contains(t, d.Markdown, line, "(a local build)", "still has it is not known")
	contains(t, string(d.Attachments[0].Data), line)
	contains(t, strings.Join(d.Warnings, "\n"), "a copy with those replaced", "cannot tell whether the newest")

	if _, err := gather(t, config, content, versions[0], Options{Form: OpenTofu}); !errors.As(err, new(*result.Refusal)) {
		t.Errorf("for OpenTofu's form with only Terraform run: %v", err)
	}
}

func TestTheNewestReleaseIsRunToo(t *testing.T) {
	const content = "# symptom: Can't change variable\nenv TF_VAR_l=[1]\nterraform apply -auto-approve\n-- main.tf --\n" +
		"variable \"l\" { type = list(number) }\noutput \"l\" { value = var.l }\n"
	f, err := gather(t, testenv.Binaries(t), content, "1.9.8,1.10.0", Options{Local: ThisMachine("."), WithTrace: true})
	if err != nil {
		t.Fatal(err)
	}
	if len(f.Results) != 3 || f.Results[2].Build != f.Newest || f.Subject.Build.String() != "1.10.0" {
		t.Fatalf("newest %q, subject %q:\n%s", f.Newest, f.Subject.Build.String(), f.table())
	}
	contains(t, everything(Write(f)), "Error: Can't change variable", "**does not have it**", "Terraform version: 1.10.0", "[TRACE]")
}
