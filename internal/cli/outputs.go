package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

// outputFlags say how run and merge write a matrix of results.
type outputFlags struct {
	json, verbose         bool
	junit, markdown, html string
}

func (f *outputFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.json, "json", false, "write JSON to standard output, in place of the grid")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show every step's output, also for ok")
	flags.StringVar(&f.junit, "junit", "", "also write JUnit XML to `FILE`")
	flags.StringVar(&f.markdown, "markdown", "", "also write a Markdown table to `FILE`")
	flags.StringVar(&f.html, "html", "", "also write a self-contained HTML page to `FILE`")
}

type outputFile struct {
	path  string
	write func(io.Writer, []result.Result) error
}

func (f *outputFlags) files(sources result.Sources) []outputFile {
	var files []outputFile
	page := func(w io.Writer, results []result.Result) error { return render.HTML(w, results, sources) }
	for _, file := range []outputFile{{f.junit, render.JUnit}, {f.markdown, render.Markdown}, {f.html, page}} {
		if file.path != "" {
			files = append(files, file)
		}
	}
	return files
}

func (f *outputFlags) check(inputs []string) error {
	return checkPages([]namedOutput{{"--junit", f.junit}, {"--markdown", f.markdown}, {"--html", f.html}}, inputs...)
}

// write writes all that was asked for, and returns a refusal if there is a surprise or a draft is not reproduced.
func (f *outputFlags) write(cmd *cobra.Command, d result.Document) error {
	stdout := cmd.OutOrStdout()
	var errs []error
	if f.json {
		buffered := bufio.NewWriter(stdout)
		errs = append(errs, d.Write(buffered), buffered.Flush())
	} else {
		render.NewTerminal(stdout).Report(d.Results, f.verbose)
	}
	perm := fsx.Permissions(d.Sources.HasPrivate())
	for _, file := range f.files(d.Sources) {
		errs = append(errs, writePage(cmd.ErrOrStderr(), file.path, perm, func(w io.Writer) error { return file.write(w, d.Results) }))
	}
	if err := errors.Join(errs...); err != nil {
		return &result.Refusal{Err: err}
	}
	// One shard cannot tell whether another has shown the bug.
	if drafts := result.NotReproduced(d.Results); len(drafts) > 0 && d.Shard == "" {
		return result.Refuse(nil, "not reproduced: no release showed the bug of %s; check the draft against the report", text.Some(drafts, ""))
	}
	if render.Surprises(d.Results) > 0 {
		return errSaid
	}
	return nil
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
		if fsx.SameFile(path, input) {
			return fmt.Errorf("the output %s is the input; name another file", path)
		}
	}
	return nil
}

// checkPage is checkOutput that also refuses to write over a scenario or results, as "--html *.txtar" would.
func checkPage(path string, inputs ...string) error {
	if err := checkOutput(path, inputs...); err != nil {
		return err
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil //nolint:nilerr // there is nothing to lose
	}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".txtar", ".json":
	case ".txt":
		if _, err := script.Load(path); err != nil {
			return nil //nolint:nilerr // it is some other text
		}
	default:
		return nil
	}
	return fmt.Errorf("%s looks like a scenario or results, and would be replaced; name another file", path)
}

// A namedOutput is a file that a flag names. Its path is "" if the flag was not given.
type namedOutput struct{ flag, path string }

// checkPages is checkPage for the files of a command that also prints. No two of them may be one
// file, nor may one be the file that standard output goes to.
func checkPages(outputs []namedOutput, inputs ...string) error {
	outputs = slices.DeleteFunc(slices.Clone(outputs), func(o namedOutput) bool { return o.path == "" })
	for i, o := range outputs {
		if err := checkPage(o.path, inputs...); err != nil {
			return err
		}
		if info, err := os.Lstat(o.path); err == nil && info.Mode().IsRegular() && ownStream(o.path) == os.Stdout {
			return fmt.Errorf("%s and standard output both go to %s; name another file", o.flag, o.path)
		}
		for _, other := range outputs[:i] {
			if sameOutput(o.path, other.path) {
				return fmt.Errorf("%s and %s both name %s", other.flag, o.flag, o.path)
			}
		}
	}
	return nil
}

// sameOutput reports whether writing to one path would replace what was written to the other.
func sameOutput(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	if errA == nil || errB == nil {
		return errA == nil && errB == nil && os.SameFile(x, y) && x.Mode().IsRegular() && ownStream(a) == nil
	}
	a, b = linkTarget(a), linkTarget(b)
	inOneFolder := fsx.SameFile(filepath.Dir(a), filepath.Dir(b))
	a, b = filepath.Base(a), filepath.Base(b)
	ignoresCase := runtime.GOOS == "darwin" || runtime.GOOS == "windows"
	return inOneFolder && (a == b || (ignoresCase && strings.EqualFold(a, b)))
}

// linkTarget returns the file that a write to path would make, which differs if path is a dangling link.
func linkTarget(path string) string {
	target, err := os.Readlink(path)
	switch {
	case err != nil:
		return path
	case filepath.IsAbs(target):
		return target
	}
	return filepath.Join(filepath.Dir(path), target)
}

// writePages writes a result in each format whose flag has named a file.
func writePages[T *result.Comparison | *result.Impact | result.Backlog](stderr io.Writer, perm fs.FileMode, r T, formats map[string]func(io.Writer, T) error) error {
	var errs []error
	for path, write := range formats {
		if path != "" {
			errs = append(errs, writePage(stderr, path, perm, func(w io.Writer) error { return write(w, r) }))
		}
	}
	return errors.Join(errs...)
}
