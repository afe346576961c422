package cli

import (
	"io"
	"io/fs"
	"os"

	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
)

// reduceFiles keeps the best result on disk. When names or secrets are to be taken out, nothing that
// still has them ever gets the output's name.
type reduceFiles struct {
	output *keptFile
	// interim takes the results before the last. It is the output, or a private file beside it.
	interim *keptFile
	// isStream marks an output such as /dev/stdout, which can take only one result.
	isStream bool
	// resumes says that interim holds what an interrupted reduction with the same job had reached.
	resumes bool
	// lacks says what an interim result is not yet, if that keeps it from the output.
	lacks string
	// perm is that of the input, whose secrets a result may still hold.
	perm fs.FileMode
}

// newReduceFiles chooses the files. job is the same for two reductions if one can go on from the other.
func newReduceFiles(output, input, job, lacks string) (*reduceFiles, error) {
	f := &reduceFiles{output: &keptFile{path: output}, lacks: lacks, perm: 0o644}
	if info, err := os.Stat(input); err == nil {
		f.perm = info.Mode().Perm()&0o644 | 0o600
	}
	if info, err := os.Stat(output); err == nil {
		f.isStream = !info.Mode().IsRegular() || ownStream(output) != nil
	}
	if f.interim = f.output; lacks != "" {
		f.interim, f.perm = &keptFile{path: privateName(output, job)}, 0o600
	}
	if !f.isStream {
		f.interim.receipt = receiptFor(f.interim.path, job)
		f.resumes = f.interim.receipt.matches()
	}
	return f, checkOutput(output, input)
}

// privateName returns the private file that the same job has left, or else a name that is free. Any
// other file of such a name stays as it is: it may be the input, or another job's progress.
func privateName(output, job string) (free string) {
	// A finished job frees its name, so there may be gaps among those that are taken.
	const gaps = 8
	for n, seen := 0, 0; seen < gaps; n++ {
		name := output + ".private"
		if n > 0 {
			name = numbered(name+".next", n)
		}
		if _, err := os.Lstat(name); err != nil {
			if seen++; free == "" {
				free = name
			}
		} else if receiptFor(name, job).matches() {
			return name
		}
	}
	return free
}

func (f *reduceFiles) saveBest(best *testcase.Case) error {
	if f.isStream {
		return nil
	}
	return f.interim.writeBytes(best.Format(), ownerOnlyIfPrivate(best, f.perm))
}

func (f *reduceFiles) finish(best *testcase.Case) error {
	if f.interim == f.output {
		defer f.output.receipt.void() // a finished result is somebody's work, and nothing to go on from
		return f.output.writeBytes(best.Format(), ownerOnlyIfPrivate(best, f.perm))
	}
	if err := f.output.writeBytes(best.Format(), ownerOnlyIfPrivate(best, 0o644)); err != nil || !f.interim.receipt.matches() && !f.interim.written {
		return err
	}
	f.interim.receipt.void()
	return os.Remove(f.interim.path)
}

// settle says which earlier files were kept.
func (f *reduceFiles) settle(stderr io.Writer) {
	f.interim.settle(stderr)
	f.output.settle(stderr)
}

// explain says what is on disk after a reduction that did not finish.
func (f *reduceFiles) explain(p *progress.Display) {
	goOn := "reduce that file to go on"
	if f.interim.receipt.matches() {
		goOn = "repeat the command to go on"
	}
	switch {
	case !f.interim.written && !f.resumes:
	case f.interim == f.output:
		p.Printf("the best result so far is in %s; it has not been confirmed; %s", f.output.path, goOn)
	default:
		p.Printf("%s was not written. The best result so far is in %s, and is NOT %s; %s", f.output.path, f.interim.path, f.lacks, goOn)
	}
}

func ownerOnlyIfPrivate(c *testcase.Case, perm fs.FileMode) fs.FileMode {
	if c.IsPrivate() {
		return 0o600
	}
	return perm
}
