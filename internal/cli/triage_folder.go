package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfrepro/tfrepro/internal/export"
	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/triage"
)

// zipFile is the export of a triage's minimal scenario.
const zipFile = "repro.zip"

func triageFiles() []string {
	return []string{scenario.BugFile, scenario.MinimalFile, scenario.DraftFile, zipFile, scenario.ReplyFile}
}

// triageInto triages a report, and writes its files into a folder.
func triageInto(ctx context.Context, stderr io.Writer, r *runner.Runner, in intake.Input, dir string, o triage.Options) (t result.Triage, err error) {
	isRecording := (in.Kept != nil && in.Kept.Scenario.IsPrivate()) || (o.Proposal != nil && o.Proposal.IsPrivate())
	o.Anonymize = o.Anonymize || (isRecording && !o.KeepSecrets)
	unlock, err := triage.Lock(dir)
	if err != nil {
		return t, err
	}
	defer unlock()
	for _, name := range []string{scenario.MinimalFile, zipFile, scenario.ReplyFile} {
		if !o.Anonymize {
			break
		}
		// An earlier one has the user's names, and this triage may end before it writes its own.
		if err := withdraw(stderr, filepath.Join(dir, name)); err != nil {
			return t, err
		}
	}
	folder := &triageFolder{dir: dir, stderr: stderr, progress: r.Progress, isPrivate: o.KeepSecrets}
	o.Scratch, o.Save, o.Reply = filepath.Join(dir, scenario.ScratchDir), folder.save, folder.reply
	t, err = triage.Run(ctx, r, in, o)
	if r.Progress.Stop(); err != nil {
		return t, err
	} else if err := folder.finish(&t); err != nil {
		return t, &result.Refusal{Err: err}
	}
	return t, nil
}

// A triageFolder is where a triage's files go.
type triageFolder struct {
	dir      string
	stderr   io.Writer
	progress *progress.Display
	written  []string
	minimal  *script.Program
	// isPrivate says that the reply may hold a secret, or the names of a recording.
	isPrivate bool
}

func (f *triageFolder) write(name string, perm fs.FileMode, write func(io.Writer) error) error {
	if !slices.Contains(f.written, name) {
		f.written = append(f.written, name)
	}
	return writePage(f.stderr, filepath.Join(f.dir, name), perm, write)
}

func (f *triageFolder) save(name string, p *script.Program) error {
	if name == scenario.MinimalFile {
		f.minimal = p
	}
	return f.write(name, permissions(p.Scenario), writeBytes(p.Format()))
}

func (f *triageFolder) reply(r result.Triage) error {
	return f.write(scenario.ReplyFile, fsx.Permissions(f.isPrivate), func(w io.Writer) error { return render.Reply(w, r) })
}

// finish writes the attachment and the reply, and clears away what an earlier triage wrote and this one did not.
func (f *triageFolder) finish(r *result.Triage) error {
	var errs []error
	if f.minimal != nil {
		errs = append(errs, f.write(zipFile, permissions(f.minimal.Scenario), export.New(f.minimal).WriteZip))
	}
	if r.HasAnswer() {
		errs = append(errs, f.reply(*r))
	}
	for _, name := range triageFiles() {
		path := filepath.Join(f.dir, name)
		switch _, err := os.Stat(path); {
		case slices.Contains(f.written, name):
			r.Files = append(r.Files, path)
		case err != nil, r.Unfinished:
		case r.Outcome == result.Rejected && name == scenario.DraftFile: // the next try may start from it
		case r.Outcome == result.Rejected:
			f.progress.Warn(path + " is from an earlier triage, and is left as it is")
		case receiptFor(path, "page").matches():
			errs = append(errs, os.Remove(path))
		default:
			f.progress.Warn(path + " is not from this triage, and is left as it is")
		}
	}
	return errors.Join(errs...)
}
