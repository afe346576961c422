package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tfrepro/tfrepro/internal/cli"
	"github.com/tfrepro/tfrepro/internal/store"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"tfrepro": func() { os.Exit(cli.Main("v0.0.0-test")) },
		"bisect":  func() { os.Exit(cli.BisectMain("v0.0.0-test")) },
	})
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
		Setup: func(env *testscript.Env) error {
			env.Setenv("CORPUS", corpus)
			// The sources need the user's settings, proxies and certificates.
			for _, entry := range os.Environ() {
				name, value, _ := strings.Cut(entry, "=")
				upper := strings.ToUpper(name)
				if name == "HOME" || strings.HasSuffix(upper, "_PROXY") ||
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
