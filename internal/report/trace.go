package report

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Trace is a run with TF_LOG=trace.
type Trace struct {
	Result result.Result
	Log    string
	// Missing says why there is no log.
	Missing string
}

func (q *inquiry) trace() error {
	const name, mostMiB = "tmp/trace.log", 24 // GitHub takes 25 MB
	target := runner.TargetOf(q.subjectRelease())
	if i := slices.IndexFunc(q.Targets, func(t runner.Target) bool { return t.Name == q.Subject.Release }); i >= 0 {
		target = q.Targets[i]
	}
	q.Trace = &Trace{Missing: "the run did not start"}
	trace := q.Trace
	mode := q.mode(func(work string) {
		log, err := readLog(filepath.Dir(work), name, mostMiB*1_000_000)
		trace.Log, trace.Missing = log, ""
		if err != nil {
			trace.Missing = err.Error()
		}
	})
	// The log lies outside the work folder, where the scenario would see it.
	mode.UntilBug, mode.Vars = true, []string{"TF_LOG=trace", "TF_LOG_PATH=$WORK/../" + name}
	results, err := q.RunAll([]runner.Job{{Program: q.Program, Target: target}}, mode)
	if err == nil {
		trace.Result = results[0]
	}
	return err
}

// readLog follows no link out of the run's folder, since the scenario could have made one.
func readLog(folder, name string, limit int) (string, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return "", errors.New("no step wrote one")
	}
	f, err := root.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := text.ReadLimited(f, 8*limit, "a log")
	return text.Clip(string(data), limit), err
}
