package cli_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/testenv"
	"github.com/tfrepro/tfrepro/internal/testenv/sites"
)

func projectFile(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join("../..", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestWorkflowsAreCurrent(t *testing.T) {
	// Older majors run on a Node.js that GitHub has retired, or get no more fixes.
	oldest := map[string]int{
		"actions/checkout": 7, "actions/setup-go": 7, "actions/cache": 6, "actions/upload-artifact": 7,
		"actions/download-artifact": 8, "goreleaser/goreleaser-action": 7, "mamba-org/setup-micromamba": 3,
	}
	series := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindStringSubmatch(projectFile(t, "go.mod"))[1]
	newestPatch := regexp.MustCompile(`setup-go@v\d+\s+with:\s+go-version: "` + series + `"\s+check-latest: true`)
	for _, name := range []string{"action.yml", ".github/workflows/ci.yml", ".github/workflows/matrix.yml", ".github/workflows/release.yml", "examples/workflows/triage.yml", "examples/workflows/backlog.yml"} {
		content := projectFile(t, name)
		for _, m := range regexp.MustCompile(`uses: (\S+)@v(\d+)`).FindAllStringSubmatch(content, -1) {
			if major, _ := strconv.Atoi(m[2]); major < oldest[m[1]] {
				t.Errorf("%s has %s", name, m[0])
			}
		}
		if len(newestPatch.FindAllString(content, -1)) != strings.Count(content, "setup-go@") {
			t.Errorf("%s does not always build with the newest patch of Go %s", name, series)
		}
	}
	if !regexp.MustCompile(`(?s)macos-\S+, windows-.*run: go test .*\n  action:`).MatchString(projectFile(t, ".github/workflows/ci.yml")) {
		t.Error("CI does not run the tests on macOS and Windows")
	}
}

// The script's PATH has only programs that act as Ubuntu 24.04's would, so this machine is not changed.
func TestActionEnablesTheSandbox(t *testing.T) {
	m := newMachine(t)
	if !strings.Contains(projectFile(t, "action.yml"), "/.github/enable-sandbox.sh") {
		t.Error("the action does not run the script")
	}
	m.write("enable.sh", projectFile(t, ".github/enable-sandbox.sh"))
	m.write("bwrap", "#!/bin/sh\ntest -e allowed\n")
	m.write("bin/sudo", "#!/bin/sh\necho \"$*\" >>log\ncase $* in\n*'install '*' bubblewrap') /bin/cp bwrap bin;;\n*userns=0) : >allowed;;\nesac\n")
	for range 2 { // the second time there is nothing to do
		cmd := exec.Command(testenv.Program(t, "bash"), "enable.sh")
		cmd.Dir, cmd.Env = m.dir, []string{"PATH=" + m.path("bin")}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	const want = "apt-get update -qq\napt-get install -y -qq bubblewrap\nsysctl -w kernel.apparmor_restrict_unprivileged_userns=0\n"
	if got, _ := os.ReadFile(m.path("log")); string(got) != want {
		t.Errorf("as root it ran:\n%s", got)
	}
}

// The Go that the script downloads is one that only says how it was called.
func TestActionLeavesTheJobsGoAlone(t *testing.T) {
	if action := projectFile(t, "action.yml"); strings.Contains(action, "setup-go") || strings.Contains(action, "go build") {
		t.Error("the action sets up or uses the job's Go")
	}
	for _, program := range []string{"curl", "jq", "openssl"} {
		testenv.Program(t, program)
	}
	m, site := newMachine(t), sites.New(t)
	m.write("go.mod", "module m\n\ngo 1.26.0\n")
	m.write(".github/build.sh", projectFile(t, ".github/build.sh"))
	site.Files["/go1.26.10.darwin-arm64.tar.gz"] = sites.TarGz(t, map[string]string{
		"go/bin/go": "#!/bin/sh\necho \"$1 $GOTOOLCHAIN ${GOROOT-unset} ${GOOS-unset} $GOFLAGS ${GOCACHE#\"$RUNNER_TEMP\"}\"\n",
	})
	list := func(sum [sha256.Size]byte) {
		site.Files["/"] = fmt.Appendf(nil, `[{"files": [{"filename": "go1.27.1.darwin-arm64.tar.gz"}]}, {"files": [{"filename": "go1.26.11.darwin-arm64.pkg"},
			{"filename": "go1.26.10.darwin-arm64.tar.gz", "sha256": "%x"}, {"filename": "go1.26.9.darwin-arm64.tar.gz"}]}]`, sum)
	}
	list(sha256.Sum256(site.Files["/go1.26.10.darwin-arm64.tar.gz"]))
	build := func(system, temp string) string {
		cmd := exec.Command(testenv.Program(t, "bash"), ".github/build.sh", "out")
		cmd.Dir, cmd.Env = m.dir, []string{
			"PATH=" + os.Getenv("PATH"), "TFREPRO_GO_DOWNLOADS=" + site.URL, "RUNNER_TEMP=" + m.path(temp), "RUNNER_OS=" + system, "RUNNER_ARCH=ARM64",
			"GITHUB_ENV=env", "GITHUB_PATH=env", "GOTOOLCHAIN=go1.21.0", "GOROOT=/theirs", "GOOS=js", "GOFLAGS=-mod=vendor", "GOCACHE=/theirs",
		}
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	for range 2 {
		if got := build("macOS", "temp"); got != "build local unset unset -modcacherw /tfrepro-go/cache\n" {
			t.Errorf("the script printed %q", got)
		}
	}
	if _, err := os.Stat(m.path("env")); err == nil || site.Count(".tar.gz") != 1 {
		t.Errorf("the job's environment was written to, or Go was downloaded %d times", site.Count(".tar.gz"))
	}
	list(sha256.Sum256(nil))
	if got := build("macOS", "wrong"); !strings.Contains(got, "does not have the checksum") || strings.Contains(got, "build local") {
		t.Errorf("the script printed %q", got)
	}
	if got := build("Linux", "other"); !strings.Contains(got, "has no Go 1.26 for linux-arm64") {
		t.Errorf("the script printed %q", got)
	}
}
