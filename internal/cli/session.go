package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/store"
)

// runFlags are the flags of every command that runs scenarios.
type runFlags struct {
	jobs, repeat      int
	sandbox, faithful bool
}

func (f *runFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVarP(&f.jobs, "jobs", "j", 0, "run `N` at a time (default: one for each core)")
	flags.IntVar(&f.repeat, "repeat", 0, "run `N` times on each release; it is bug if any run is (default: the repeat header, or 1)")
	flags.BoolVar(&f.sandbox, "sandbox", false, "confine scenarios with bubblewrap: no network and no home folder (Linux)")
	flags.BoolVar(&f.faithful, "faithful", false, "take no shortcuts: keep TLS to providers, and give each run their real files")
	cmd.ValidArgsFunction = completeScenarios
}

// A session is a runner, and the display of its progress on stderr.
type session struct {
	*runner.Runner
	progress *progress
}

// open checks the flags and starts a session, which must be closed.
func (f *runFlags) open(cmd *cobra.Command) (*session, error) {
	if !cmd.Flags().Changed("jobs") {
		f.jobs = runtime.GOMAXPROCS(0)
	}
	if f.jobs < 1 {
		return nil, fmt.Errorf("--jobs must be at least 1, not %d", f.jobs)
	}
	if cmd.Flags().Changed("repeat") && (f.repeat < 1 || f.repeat > scenario.MaxRepeat) {
		return nil, fmt.Errorf("--repeat must be from 1 to %d, not %d", scenario.MaxRepeat, f.repeat)
	}
	config, err := store.ConfigFromEnv()
	if err != nil {
		return nil, err
	}
	limitMemory()
	s := &session{progress: newProgress(cmd.ErrOrStderr())}
	config.Observer = s.progress
	s.Runner, err = runner.New(cmd.Context(), runner.Options{Store: config, Sandbox: f.sandbox, Faithful: f.faithful})
	return s, err
}

// limitMemory has the collector keep up with programs that print 16 MiB on each stream. The limit
// is on top of what the loaded scenarios take, since above it the collector never rests.
func limitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		debug.SetMemoryLimit(120<<20 + 2*int64(stats.HeapAlloc))
	}
}

func (s *session) close() {
	s.progress.stop()
	if err := s.Close(); err != nil {
		s.progress.Warn(err.Error())
	}
}

// checkOutput refuses, before any work is done, a file that could not be written or that is an input.
func checkOutput(path string, inputs ...string) error {
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("cannot write %s: there is no folder %s", path, filepath.Dir(path))
	}
	info, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if info.IsDir() {
		return fmt.Errorf("cannot write %s: it is a folder", path)
	}
	for _, input := range inputs {
		if other, err := os.Stat(input); err == nil && os.SameFile(info, other) {
			return fmt.Errorf("the output %s is the input; name another file", path)
		}
	}
	return nil
}
