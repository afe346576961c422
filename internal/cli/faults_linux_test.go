package cli_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tfrepro/tfrepro/internal/testenv"
)

// A machine is a private cache, temporary folder and home, with two stand-ins for releases that
// tenv holds. The faults under test are the harness's, so the binaries need not be real.
type machine struct {
	t        *testing.T
	dir, tmp string
	env      []string
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	tmp, err := os.MkdirTemp("/tmp", "t") // short, or tfrepro would use /tmp itself
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(tmp) })
	m := &machine{t: t, dir: t.TempDir(), tmp: tmp}
	m.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + m.dir, "TMPDIR=" + tmp,
		"TFREPRO_CACHE=" + m.path("cache"), "TFREPRO_SOURCES=installed",
	}
	for _, v := range []string{"1.5.7", "1.9.8"} {
		m.write(".tenv/Terraform/"+v+"/terraform",
			fmt.Sprintf("#!/bin/sh\necho '{\"terraform_version\": \"%s\"}'\n#%s\n", v, strings.Repeat("x", 200_000)))
	}
	m.write("ok.txtar", "terraform version\n")
	return m
}

func (m *machine) path(name string) string { return filepath.Join(m.dir, name) }

func (m *machine) write(name, content string) {
	// Through a child, so that no concurrent fork holds a program open for writing.
	cmd := exec.Command("sh", "-c", `mkdir -p "${1%/*}" && cat > "$1" && chmod 755 "$1"`, "sh", m.path(name))
	cmd.Stdin = strings.NewReader(content)
	if err := cmd.Run(); err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) command(args ...string) (*exec.Cmd, *bytes.Buffer) {
	cmd, output := exec.Command(args[0], args[1:]...), &bytes.Buffer{}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = m.dir, m.env, output, output
	return cmd, output
}

func (m *machine) want(status int, text string, args ...string) *os.ProcessState {
	m.t.Helper()
	cmd, output := m.command(args...)
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status || !strings.Contains(output.String(), text) {
		m.t.Errorf("%v: %v; want status %d and %q in:\n%.3000s", args, err, status, text, output)
	}
	return cmd.ProcessState
}

func (m *machine) await(what string, done func() bool) {
	m.t.Helper()
	for tries := 0; !done(); tries++ {
		if tries > 6000 {
			m.t.Fatalf("waited in vain until %s", what)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// awaitClean waits until no process and no temporary file is left.
func (m *machine) awaitClean() {
	m.t.Helper()
	m.await("nothing is left", func() bool {
		environments, _ := filepath.Glob("/proc/[0-9]*/environ")
		for _, path := range environments {
			if env, _ := os.ReadFile(path); bytes.Contains(env, []byte("="+m.tmp)) {
				return false
			}
		}
		left, _ := os.ReadDir(m.tmp)
		return len(left) == 0
	})
}

func TestSignals(t *testing.T) {
	phases := map[string][]string{
		"download": {"run", "ok.txtar", "--versions", "1.6.0"},
		"run":      {"run", "stuck.txtar", "--versions", "all"},
		"bisect":   {"bisect", "stuck.txtar", "--good", "1.5.7", "--bad", "1.9.8"},
		"reduce":   {"reduce", "stuck.txtar", "--bad", "1.9.8", "-o", "out.txtar"},
	}
	for phase, args := range phases {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
			t.Run(phase+"/"+signal.String(), func(t *testing.T) {
				m := newMachine(t)
				// With a child that leaves the process group. It does not stick once "calm" exists.
				m.write("stuck.txtar", fmt.Sprintf("exec sh -c 'test -f %s || { setsid sleep 600 & touch %s; sleep 600; }'\n",
					m.path("calm"), m.path("started")))
				cmd, output := m.command(append([]string{"tfrepro"}, args...)...)
				if phase == "download" {
					cmd.Env = append(cmd.Env, "TFREPRO_SOURCES=official",
						"TFREPRO_CONNECT_TIMEOUT=1m", "TFREPRO_TERRAFORM_MIRROR="+stallingMirror(m))
				}
				if err := cmd.Start(); err != nil {
					t.Fatal(err)
				}
				m.await("it has started", func() bool { _, err := os.Stat(m.path("started")); return err == nil })
				if err := cmd.Process.Signal(signal); err != nil {
					t.Fatal(err)
				}
				if err := cmd.Wait(); signal != syscall.SIGKILL && cmd.ProcessState.ExitCode() != 130 {
					t.Errorf("%v\n%s", err, output)
				}
				m.awaitClean()

				// No verdict was stored, and the cache works.
				m.write("calm", "")
				m.write(".tenv/Terraform/1.6.0/terraform", "#!/bin/sh\necho '{\"terraform_version\": \"1.6.0\"}'\n")
				m.want(0, "3 results: 3 ok. All", "tfrepro", "run", "stuck.txtar", "--versions", "all")
				if partial, _ := filepath.Glob(m.path("cache/binaries/*/*/*partial*")); len(partial) > 0 {
					t.Errorf("left %v", partial)
				}
			})
		}
	}
}

// stallingMirror lists 1.6.0, and stops in the middle of whatever else is asked of it.
func stallingMirror(m *machine) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/terraform/index.json" {
			fmt.Fprint(w, `{"versions": {"1.6.0": {}}}`)
			return
		}
		fmt.Fprint(w, "{")
		_ = http.NewResponseController(w).Flush()
		_ = os.WriteFile(m.path("started"), nil, 0o644)
		<-r.Context().Done()
	}))
	m.t.Cleanup(server.Close)
	return server.URL
}

func TestEightProcessesOnAnEmptyCache(t *testing.T) {
	m := newMachine(t)
	var processes sync.WaitGroup
	for range 8 {
		processes.Go(func() { m.want(0, "2 results: 2 ok", "tfrepro", "run", "ok.txtar", "--versions", "all") })
	}
	processes.Wait()
	m.awaitClean()
}

// mounted runs tfrepro with other mounts, which needs no root.
func mounted(t *testing.T, mounts string, args ...string) []string {
	return append(append([]string{testenv.Program(t, "bwrap"), "--dev-bind", "/", "/"}, strings.Fields(mounts)...),
		append([]string{"tfrepro"}, args...)...)
}

func TestReadOnlyCache(t *testing.T) {
	m := newMachine(t)
	m.want(0, "1.5.7", "tfrepro", "releases", "install", "1.5.7")
	readOnly := "--ro-bind " + m.path("cache") + " " + m.path("cache")
	m.want(0, "results are not being cached", mounted(t, readOnly, "run", "ok.txtar", "--versions", "1.5.7")...)
	m.want(1, "point TFREPRO_CACHE at a writable folder", mounted(t, readOnly, "run", "ok.txtar", "--versions", "1.9.8")...)
	m.awaitClean()
}

func TestFullDisk(t *testing.T) {
	m := newMachine(t)
	m.write("cache/.keep", "")
	m.want(1, "no space left on device", mounted(t, "--size 65536 --tmpfs "+m.path("cache"), "run", "ok.txtar", "--versions", "1.5.7")...)

	// A step that fails for want of space is no bug, and does not satisfy "!" either.
	for _, prefix := range []string{"", "! "} {
		m.write("fill.txtar", prefix+"exec dd if=/dev/zero of=big bs=1M count=9\n")
		m.want(1, "error (setup)", mounted(t, "--size 1048576 --tmpfs "+m.tmp, "run", "fill.txtar", "--versions", "1.5.7")...)
	}
	m.want(1, "fill on 1.5.7: reproduced", "tfrepro", "run", "fill.txtar", "--versions", "1.5.7")
	m.awaitClean()
}

func TestHugeOutputStaysWithinMemory(t *testing.T) {
	if testing.Short() || testenv.Race() {
		t.Skip("slow, and the race detector multiplies memory")
	}
	m := newMachine(t)
	m.write("loud.txtar", "# symptom: the end\n"+
		strings.Repeat("exec sh -c 'yes a line | head -c 250000000; yes | head -c 20000000 >&2; echo the end'\n", 2)+"exists nothing\n")
	state := m.want(1, "loud on 1.5.7: reproduced", "tfrepro", "run", "loud.txtar", "--versions", "1.5.7")
	if peak := state.SysUsage().(*syscall.Rusage).Maxrss >> 10; peak >= 200 {
		t.Errorf("the harness took %d MiB", peak)
	}
}

// The runner and an exported script must both find these faults, by looking at the machine.
func TestFaultsThatLeaveNoOutput(t *testing.T) {
	m := newMachine(t)
	testenv.Program(t, "unshare")
	// mountedWith runs a command with a private file system as the temporary folder.
	mountedWith := func(options string, args ...string) []string {
		return append([]string{"unshare", "-rm", "sh", "-c", `mount -t tmpfs -o "$0" none "$TMPDIR" && exec "$@"`, options}, args...)
	}
	m.write("v", "#!/bin/sh\necho Terraform v1.5.7\n")
	m.env = append(m.env, "TERRAFORM="+m.path("v"))
	for name, c := range map[string]struct{ options, script, want string }{
		"full":   {"size=200k", "exec sh -c 'exec 2>/dev/null; head -c 900000 /dev/zero >f; echo done >out; rm f'\ngrep done out\n", " has only "},
		"noexec": {"noexec", "chmod 755 p\n! exec sh -c './p || exit 1'\n-- p --\ntrue\n", " is mounted noexec"},
	} {
		m.write(name+".txtar", c.script)
		m.want(1, m.tmp+c.want, mountedWith(c.options, "tfrepro", "run", name+".txtar", "--versions", "1.5.7")...)
		m.want(0, "wrote", "tfrepro", "export", name+".txtar", "-o", name)
		m.want(125, m.tmp+c.want, mountedWith(c.options, "sh", name+"/repro.sh")...)
	}
	m.want(0, "1 result: 1 ok. All", "tfrepro", "run", "full.txtar", "--versions", "1.5.7") // the error was not cached
}

func TestFaultsOfTheMachineOnARealRelease(t *testing.T) {
	config, m := testenv.Binaries(t), newMachine(t)
	testenv.Program(t, "unshare")
	m.env = append(os.Environ(), "TMPDIR="+m.tmp, "TFREPRO_CACHE="+config.Dir)
	m.write("provider.txtar", "terraform init\nterraform plan\n-- main.tf --\nresource \"null_resource\" \"a\" {}\n")
	m.want(0, "1 ok", "tfrepro", "run", "provider.txtar", "--versions", "1.5.7")
	m.want(1, m.tmp+" is mounted noexec", "unshare", "-rm", "sh", "-c",
		`mount -t tmpfs -o noexec none "$TMPDIR" && exec tfrepro run provider.txtar --versions 1.5.7 --fresh`)
	m.write("memory.txtar", "# symptom: <crash>\nexec sh -c 'ulimit -v 1500000; exec terraform plan'\n-- main.tf --\n"+
		`output "n" { value = md5(join("", [for i in range(200) : format("%999999s", "x")])) }`)
	m.want(1, "error (setup)", "tfrepro", "run", "memory.txtar", "--versions", "1.5.7")
}
