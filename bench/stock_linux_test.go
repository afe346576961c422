package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sync/errgroup"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/testenv"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A stock is testscript as one would set it up by hand: the same binaries, already in place, and
// one shared mirror of the real providers.
type stock struct {
	b      *testing.B
	params []testscript.Params
}

func newStock(b *testing.B, scenarios string) *stock {
	var session proc.Session
	binaries := store.Open(testenv.Binaries(b), &session)
	b.Cleanup(func() { _, _ = binaries.Close(), session.Close() })
	dir := b.TempDir()
	for name, version := range map[string]string{"null": "3.2.4", "local": "2.5.3"} {
		provider, err := binaries.Provider(b.Context(), tfconfig.Source{Namespace: "hashicorp", Name: name}, version)
		must(b, err)
		unpacked := "/hashicorp/" + name + "/" + version + "/" + store.Platform
		for _, sub := range []string{"flat", "mirror/registry.terraform.io" + unpacked, "mirror/registry.opentofu.org" + unpacked} {
			must(b, os.MkdirAll(filepath.Join(dir, sub), 0o755))
			must(b, fsx.CopyProgram(filepath.Join(dir, sub, "terraform-provider-"+name+"_v"+version), provider.Path))
		}
	}
	settings := filepath.Join(dir, "cli.tfrc")
	must(b, os.WriteFile(settings,
		fmt.Appendf(nil, "provider_installation {\n filesystem_mirror {\n path = %q\n }\n}\n", dir+"/mirror"), 0o644))
	s := &stock{b: b}
	for name := range strings.SplitSeq(runner.DefaultMatrix, ",") {
		r := release.MustParse(name)
		core, err := binaries.Core(b.Context(), r)
		must(b, err)
		bin := filepath.Join(dir, name)
		must(b, os.Mkdir(bin, 0o755))
		must(b, os.Symlink(core.Path, filepath.Join(bin, "terraform")))
		s.params = append(s.params, testscript.Params{Dir: scenarios, Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "PATH="+bin+":"+os.Getenv("PATH"), "HOME="+env.WorkDir,
				"CHECKPOINT_DISABLE=1", "TF_CLI_ARGS=-no-color", "TF_CLI_CONFIG_FILE="+settings)
			if script.IsLegacy(r) {
				env.Setenv("TF_CLI_ARGS_init", "-plugin-dir="+dir+"/flat")
			}
			return nil
		}})
	}
	return s
}

// run returns the seconds that the matrix takes, with one job for each core.
func (s *stock) run() float64 {
	started := time.Now()
	var jobs errgroup.Group
	jobs.SetLimit(runtime.GOMAXPROCS(0))
	for _, params := range s.params {
		jobs.Go(func() error {
			testscript.RunT(serial{s.b}, params)
			return nil
		})
	}
	must(s.b, jobs.Wait())
	return time.Since(started).Seconds()
}

// serial runs a script on the calling goroutine.
type serial struct{ *testing.B }

func (t serial) Run(_ string, f func(testscript.T)) { f(t) }
func (serial) Parallel()                            {}
func (serial) Verbose() bool                        { return false }

func (t serial) Log(args ...any) {
	if t.Failed() {
		t.B.Log(args...)
	}
}
