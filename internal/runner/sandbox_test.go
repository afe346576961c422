//go:build unix

package runner

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func TestSandboxConfines(t *testing.T) {
	testenv.Sandbox(t)
	testenv.Program(t, "bash")
	home := t.TempDir()
	t.Setenv("HOME", home)
	secret := filepath.Join(home, "secret")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || os.WriteFile(secret, []byte("hush\n"), 0o600) != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	open, confined := newRunner(t, Options{}), newRunner(t, Options{Sandbox: true})
	for _, content := range []string{
		"exec cat " + secret,
		"exec touch " + home + "/new",
		fmt.Sprintf("exec bash -c ': </dev/tcp/127.0.0.1/%d'", listener.Addr().(*net.TCPAddr).Port),
		fmt.Sprintf("exec sh -c 'kill -0 %d'", os.Getpid()),
		// These run in the harness itself.
		"grep hush " + secret,
		"stdin " + secret,
		"exec ln -s " + secret + " link\ncp link copy",
		"exec ln -s " + home + " link\ncp a link/new\n-- a --\n",
		"mkdir d\nexec ln -s " + home + "/dangling d/a\ncp a d\n-- a --\n",
		"cd " + home,
	} {
		if res := run(t, confined, content, shellTarget(t), Mode{}); res.Verdict == result.OK {
			t.Errorf("the sandbox allows %s", content)
		}
		if left, _ := os.ReadDir(home); len(left) != 1 {
			t.Errorf("after %s the home folder holds %v", content, left)
		}
		if res := run(t, open, content, shellTarget(t), Mode{}); res.Verdict != result.OK {
			t.Errorf("even without the sandbox, %s fails: %s", content, res.Message)
		}
		_, _ = os.Remove(home+"/new"), os.Remove(home+"/dangling")
	}
}

func TestSandboxKeepsVerdicts(t *testing.T) {
	testenv.Sandbox(t)
	r := newRunner(t, Options{Sandbox: true, Store: testenv.Binaries(t)})
	const config = "\n-- main.tf --\nresource \"null_resource\" \"a\" {}\nresource \"p_r\" \"a\" {}\n-- standin.hcl --\nprovider \"p\" {\n resource \"p_r\" {}\n}\n"
	wantVerdicts(t, r, TargetOf(release.MustParse("1.15.5")), map[string]string{
		"terraform init\nterraform apply -auto-approve\nremote-delete p_r.a\nterraform plan -out=p\nplan-empty" + config: "bug@5",
		// The system and the cache are read-only.
		"! exec sh -c 'test -w /usr/bin || test -w / || test -w \"$(command -v terraform)\"'": "ok",
		"! exec ./missing":                    "error (setup)@1",
		"! exec sh -c 'kill -SEGV $$'":        "bug@1",
		"# timeout: 200ms\n! exec sleep 600":  "error (timeout)@2",
		"exec sleep 600 &\ncp a b\n-- a --\n": "error (setup)@2",
		"exec sh -c 'trap \"exit 0\" INT; touch up; while sleep 0.05; do :; done' &\nexec sh -c 'until test -f up; do sleep 0.05; done'\nkill -INT\nwait": "ok",
	})
}

func TestTheHeaderConfines(t *testing.T) {
	testenv.Sandbox(t)
	outside := filepath.Join(t.TempDir(), "outside")
	r := newRunner(t, Options{})
	content := "# sandbox: required\nexec sh -c 'echo >" + outside + "; true'\n"
	res := run(t, r, content, shellTarget(t), Mode{Keep: true})
	defer func() { _ = fsx.RemoveAll(res.Kept) }()
	out, err := exec.Command("sh", filepath.Join(res.Kept, ShellScript), "sh", "-c", "echo >"+outside+"; echo >inside && echo $WORK").Output()
	if err != nil || string(out) != filepath.Join(res.Kept, "work")+"\n" {
		t.Errorf("the kept shell gives %q, %v", out, err)
	}
	if _, err := os.Stat(outside); err == nil || res.Verdict != result.OK {
		t.Errorf("the run is %s, and it or its kept shell wrote outside", res.Label())
	}
	// What the sandbox keeps from working is no bug of Terraform.
	if res := run(t, r, "# sandbox: required\nexec touch /usr/bin/tfrepro-test\n", shellTarget(t), Mode{}); res.Verdict != result.Error ||
		!strings.Contains(res.Message, "--no-sandbox") {
		t.Errorf("got %s: %s", res.Label(), res.Message)
	}
	run(t, newRunner(t, Options{Store: store.Config{Unconfined: true}}), content, shellTarget(t), Mode{})
	if _, err := os.Stat(outside); err != nil {
		t.Errorf("it is confined against the user's word: %v", err)
	}
}

func TestSandboxUnavailableIsAnError(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux can the sandbox be taken away")
	}
	t.Setenv("PATH", t.TempDir())
	if res := run(t, newRunner(t, Options{}), "# sandbox: required\nexec /bin/sh -c :\n", shellTarget(t), Mode{}); res.Verdict != result.Error || len(res.Steps) > 0 {
		t.Errorf("with no sandbox, a scenario that needs one is %s after %d steps", res.Label(), len(res.Steps))
	}
	if _, err := New(t.Context(), Options{Sandbox: true}); err == nil || !strings.Contains(err.Error(), "bubblewrap") {
		t.Errorf("got %v", err)
	}
}
