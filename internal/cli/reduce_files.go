package cli

import (
	"io/fs"
	"os"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/reduce/draft"
)

// reduceFiles keeps the best result on disk. When it is to be anonymised, nothing that is not yet
// ever gets the output's name.
type reduceFiles struct {
	output string
	// interim takes the results before the last. It is the output, or a private file beside it.
	interim string
	// isStream marks an output such as /dev/stdout, which can take only one result.
	isStream bool
	// perm is that of the input, whose secrets a result may still hold.
	perm  fs.FileMode
	saved bool
}

func newReduceFiles(output, input string, anonymize bool) (*reduceFiles, error) {
	f := &reduceFiles{output: output, interim: output, perm: 0o644}
	if info, err := os.Stat(input); err == nil {
		f.perm = info.Mode().Perm()&0o644 | 0o600
	}
	if info, err := os.Stat(output); err == nil {
		stdout, err := os.Stdout.Stat()
		f.isStream = !info.Mode().IsRegular() || (err == nil && os.SameFile(info, stdout))
	}
	if anonymize {
		f.interim, f.perm = output+".private", 0o600
	}
	if err := checkOutput(output, input); err != nil {
		return nil, err
	}
	// To go on after an interruption, the private file is given as the input.
	if checkOutput(f.interim, input) != nil {
		f.interim += ".next"
	}
	return f, checkOutput(f.interim, input)
}

func (f *reduceFiles) saveBest(best *draft.Draft) error {
	if f.isStream {
		return nil
	}
	err := fsx.WriteAtomic(f.interim, best.Format(), f.perm)
	f.saved = f.saved || err == nil
	return err
}

func (f *reduceFiles) finish(result *draft.Draft) error {
	if f.interim == f.output {
		return fsx.WriteAtomic(f.output, result.Format(), f.perm)
	}
	if err := fsx.WriteAtomic(f.output, result.Format(), 0o644); err != nil || !f.saved {
		return err
	}
	return os.Remove(f.interim)
}

// explain says what is on disk after a reduction that did not finish.
func (f *reduceFiles) explain(p *progress) {
	switch {
	case !f.saved:
	case f.interim == f.output:
		p.printf("the best result so far is in %s; it has not been confirmed", f.output)
	default:
		p.printf("%s was not written. The best result so far is in %s, and is NOT anonymised; reduce that file to go on",
			f.output, f.interim)
	}
}
