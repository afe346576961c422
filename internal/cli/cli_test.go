package cli_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tfrepro/tfrepro/internal/cli"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

// unconfinedVariable is set for the commands of a test on a machine with no sandbox.
const unconfinedVariable = "TFREPRO_TEST_UNCONFINED"

func TestMain(m *testing.M) {
	testscript.Main(withSandboxKnown{m}, map[string]func(){
		"tfrepro": func() { unconfine(os.Args[min(1, len(os.Args)-1)], 2); os.Exit(cli.Main("v0.0.0-test")) },
		"bisect":  func() { unconfine("bisect", 1); os.Exit(cli.BisectMain("v0.0.0-test")) },
	})
}

type withSandboxKnown struct{ *testing.M }

func (m withSandboxKnown) Run() int {
	if testenv.NoSandbox() != nil && os.Setenv(unconfinedVariable, "1") != nil {
		return 1
	}
	return m.M.Run()
}

// unconfine gives a command --no-sandbox, as the reader of a refusal would, so that the tests' own drafts
// run on any machine.
func unconfine(command string, at int) {
	takesIt := slices.Contains([]string{"run", "bisect", "diff", "reduce", "report", "export", "import", "triage", "record"}, command)
	if takesIt && os.Getenv(unconfinedVariable) != "" && !slices.Contains(os.Args, "--sandbox") {
		os.Args = slices.Insert(os.Args, at, "--no-sandbox")
	}
}

// params gives transcripts the shared cache of binaries, and $CORPUS for the project's scenarios.
func params(t *testing.T) testscript.Params {
	config, err := store.ConfigFromEnv()
	if err != nil {
		t.Fatal(err)
	}
	corpus, err := filepath.Abs("../../scenarios")
	if err != nil {
		t.Fatal(err)
	}
	return testscript.Params{
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Condition: func(name string) (bool, error) {
			if name != "sandbox" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return testenv.NoSandbox() == nil, nil
		},
		Setup: func(env *testscript.Env) error {
			env.Setenv("CORPUS", corpus)
			// The sources need the user's settings, proxies and certificates.
			for _, entry := range os.Environ() {
				name, value, _ := strings.Cut(entry, "=")
				upper := strings.ToUpper(name)
				if name == "HOME" || name == "GOGC" || strings.HasSuffix(upper, "_PROXY") ||
					strings.Contains(upper, "CERT") || strings.Contains(upper, "CA_BUNDLE") ||
					strings.HasPrefix(name, "CONDA") || strings.HasPrefix(name, "MAMBA") ||
					(strings.HasPrefix(name, "TFREPRO_") && name != "TFREPRO_VERSIONS") {
					env.Setenv(name, value)
				}
			}
			env.Setenv("TFREPRO_CACHE", config.Dir)
			return nil
		},
	}
}

func TestTranscripts(t *testing.T) {
	p := params(t)
	p.Dir = "testdata"
	testscript.Run(t, p)
}

// exits runs a program, which must end with the given status.
func exits(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS PROGRAM [ARG]...")
	}
	got := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}
