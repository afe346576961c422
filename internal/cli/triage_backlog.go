package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/backlog"
	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/intake/github"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/triage"
)

// isMany reports whether the inputs of triage are a backlog. A pipe can be read only once, so it becomes the command's
// standard input, and its place among the inputs becomes "-".
func isMany(cmd *cobra.Command, inputs []string) (bool, error) {
	info, err := os.Stat(inputs[0])
	switch {
	case len(inputs) > 1:
		return true, nil
	case inputs[0] == "-":
	case err != nil, info.IsDir():
		return err != nil && github.IsSearch(inputs[0]), nil
	default:
		file, err := os.Open(inputs[0])
		if err != nil {
			return false, err
		} else if info.Mode().IsRegular() {
			defer file.Close()
			return backlog.IsList(backlog.NewReader(file)), nil
		}
		inputs[0] = "-"
		cmd.SetIn(file)
	}
	stdin, answer := backlog.NewReader(cmd.InOrStdin()), make(chan bool, 1)
	cmd.SetIn(stdin)
	go func() { answer <- backlog.IsList(stdin) }() // a read cannot be interrupted
	select {
	case isList := <-answer:
		return isList, nil
	case <-cmd.Context().Done():
		return false, cmd.Context().Err()
	}
}

// backlogAt returns the backlog that -o names, and the report if it names the folder of one. Both may be "".
func backlogAt(output string) (dir, name string) {
	if _, err := backlog.Read(output); err == nil {
		return output, ""
	}
	abs, _ := filepath.Abs(output)
	if b, _ := backlog.Read(filepath.Dir(abs)); b.Report(filepath.Base(abs)) != nil {
		return filepath.Join(output, ".."), filepath.Base(abs)
	}
	return "", ""
}

// newBacklog returns a backlog whose files are written as those of one triage are.
func newBacklog(stderr io.Writer, dir string) *backlog.Folder {
	return &backlog.Folder{
		Dir: dir,
		Triage: func(ctx context.Context, r *runner.Runner, in intake.Input, dir string, o triage.Options) (result.Triage, error) {
			return triageInto(ctx, stderr, r, in, dir, o)
		},
		WritePage: func(path string, perm fs.FileMode, write func(io.Writer) error) error {
			return writePage(stderr, path, perm, write)
		},
	}
}

// openBacklog checks the flags for a backlog, and lists its reports.
func (o *triageOptions) openBacklog(cmd *cobra.Command, dir string, inputs []string, options triage.Options) (f *backlog.Folder, items []backlog.Item, err error) {
	for _, flag := range []string{"step", "symptom", "reported", "report", "state"} {
		if cmd.Flags().Changed(flag) {
			return nil, nil, fmt.Errorf("--%s is for one report, and not for a backlog; triage that report into another folder, and give its scenario with --scenario", flag)
		}
	}
	f = newBacklog(cmd.ErrOrStderr(), dir)
	f.Intake, f.Options, f.Budget, f.KnownDirs = o.input.Options, options, o.budget, o.known
	if o.shard != "" {
		if f.Shard, err = runner.ParseShard(o.shard); err != nil {
			return nil, nil, err
		} else if f.Shard.Count > result.MaxShards {
			return nil, nil, fmt.Errorf("a backlog can have at most %d shards", result.MaxShards)
		}
	}
	if items, err = f.List(cmd.Context(), inputs, cmd.InOrStdin()); errors.Is(err, github.ErrUnreachable) {
		err = &result.Refusal{Err: err}
	}
	return f, items, err
}

// runBacklog is triage for many reports.
func (o *triageOptions) runBacklog(cmd *cobra.Command, s *session, inputs []string, options triage.Options) error {
	if options.Proposal != nil {
		return errors.New("--scenario is for one report; give only that report, with the backlog's folder as -o")
	}
	f, items, err := o.openBacklog(cmd, o.output, inputs, options)
	if err != nil {
		return err
	}
	b, err := f.Run(cmd.Context(), s.Runner, items)
	if s.Progress.Stop(); err != nil {
		return err
	}
	err = writeBacklog(cmd, b, outputFlags{markdown: o.markdown, json: o.json})
	s.Progress.Printf("wrote %s", filepath.Join(o.output, backlog.PageFile))
	if err = cmp.Or(err, cmd.Context().Err()); err == nil && b.Undone() > 0 {
		return errSaid
	}
	return err
}

func writeBacklog(cmd *cobra.Command, b result.Backlog, to outputFlags) error {
	err := writePages(cmd.ErrOrStderr(), fsx.Permissions(b.HasPrivate()), b, map[string]func(io.Writer, result.Backlog) error{to.markdown: render.BacklogMarkdown, to.html: render.BacklogHTML})
	if to.json {
		return errors.Join(err, b.WriteJSON(cmd.OutOrStdout()))
	}
	render.NewTerminal(cmd.OutOrStdout()).Backlog(b)
	return err
}

// addToBacklog is triage for one report of a backlog. name is "" if the input gives it.
func (o *triageOptions) addToBacklog(cmd *cobra.Command, s *session, dir, name, input string, options triage.Options) (result.Triage, error) {
	b, _ := backlog.Read(dir)
	if _, err := os.Stat(input); err != nil && name == "" && b.Report(input) != nil { // the report's name will do
		f, _, err := o.openBacklog(cmd, dir, nil, options)
		if err != nil {
			return result.Triage{}, err
		}
		item, versions, err := f.Recall(*b.Report(input))
		if err != nil {
			return result.Triage{}, err
		} else if f.Options.Versions.IsZero() {
			f.Options.Versions = versions
		}
		return f.Add(cmd.Context(), s.Runner, item)
	}
	f, items, err := o.openBacklog(cmd, dir, []string{input}, options)
	if err != nil {
		return result.Triage{}, err
	} else if len(items) == 0 {
		return result.Triage{}, fmt.Errorf("%s is the backlog's own folder, and no report", input)
	}
	items[0].Name = cmp.Or(name, items[0].Name)
	return f.Add(cmd.Context(), s.Runner, items[0])
}

// mergeBacklogs is merge for the shards of a backlog.
func mergeBacklogs(cmd *cobra.Command, parts []result.Backlog, outputs *outputFlags) error {
	if outputs.junit != "" {
		return errors.New("--junit is for the results of run, and not for a backlog")
	}
	b, missing, doubled := result.MergeBacklogs(parts)
	errs := []error{writeBacklog(cmd, b, *outputs)}
	if len(missing) > 0 {
		errs = append(errs, fmt.Errorf("the reports of these shards are missing: %s", text.List(missing, "and")))
	}
	if len(doubled) > 0 {
		errs = append(errs, fmt.Errorf("these reports are in more than one file: %s", text.Some(doubled, "")))
	}
	if err := errors.Join(errs...); err != nil {
		return &result.Refusal{Err: err}
	}
	return nil
}
