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
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/export"
	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/intake/github"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/triage"
	"github.com/tfrepro/tfrepro/internal/triage/known"
)

// The files of a triage that are no scenarios.
const (
	replyFile = "reply.md"
	zipFile   = "repro.zip"
)

type triageOptions struct {
	runFlags
	keepSecrets
	proposal                 proposalFlags
	downloads                downloadBudget
	input                    inputFlags
	output, versions, report string
	known                    []string
	budget                   time.Duration
	anonymize, fresh, json   bool
}

func triageCommand() *cobra.Command {
	var o triageOptions
	cmd := &cobra.Command{
		Use:   "triage FILE|DIR|ZIP|URL|- -o DIR",
		Short: "Take a bug report to a checked answer",
		Long: `Triage runs a bug report, repairs what keeps it from running, and looks whether a run
shows what the reporter saw. If one does, it writes the scenario, reduces it, finds the
releases in which the bug came and went, and writes a reply for the issue. If none
does, the reply says what was tried and what to ask. Nothing is posted.

The report's configuration is a stranger's code, so it runs in the sandbox. DIR gets
bug.txtar, minimal.txtar, repro.zip and reply.md, each when its stage is done. After
--budget or Ctrl-C, the same command goes on from there.

With --scenario, triage judges that scenario in place of its own search. It is
reproduced if a run shows what the report pastes, proposed if the report has nothing
to match, and otherwise rejected, with feedback for the next try.

The exit status is 0 for reproduced, differs and proposed, and 1 for not-reproduced,
needs-information and rejected.`,
		Example: `  tfrepro triage https://github.com/hashicorp/terraform/issues/36106 -o triage
  tfrepro triage issue.md --scenario mine.txtar -o triage
  gh issue view 36106 --json title,body,url,comments | tfrepro triage - -o triage
  tfrepro triage ./infra -o triage --reported 1.10.0 --anonymize \
    --step 'export TF_VAR_ports=[80,443]' --step apply --symptom "Can't change variable"`,
		Args: arguments(1, 1, "one file, folder, zip or issue address, or - for standard input"),
		RunE: o.run,
	}
	o.registerLimits(cmd)
	o.keepSecrets.register(cmd)
	o.proposal.register(cmd)
	o.downloads.register(cmd)
	o.input.registerFolder(cmd, "auto")
	flags := cmd.Flags()
	flags.StringVarP(&o.output, "output", "o", "", "write the results into `DIR`")
	flags.StringVar(&o.versions, "versions", "", "run only the releases of `SET` (default: any that the sources have)")
	flags.StringVar(&o.report, "report", "", "for a folder, the `FILE` or the address of its report (default: its README)")
	flags.DurationVar(&o.budget, "budget", 5*time.Minute, "stop after `TIME`, and keep what is done")
	flags.StringArrayVar(&o.known, "known", nil, "also look for the bug among the scenarios in `DIR`; may be repeated")
	flags.StringArrayVar(&o.input.Steps, "step", nil, "a terraform `COMMAND`, an export or a cd, in place of the report's; repeat it for each step")
	flags.StringArrayVar(&o.input.Symptoms, "symptom", nil, "a `REGEXP` for what the bug prints, or <crash> or <hang>, in place of what the report shows; may be repeated")
	flags.StringVar(&o.input.reported, "reported", "", "the `RELEASE` that the bug was seen on")
	flags.BoolVar(&o.anonymize, "anonymize", false, "take your names out of minimal.txtar, repro.zip and reply.md")
	flags.IntVarP(&o.jobs, "jobs", "j", 0, "run `N` at a time (default: one for each core)")
	flags.BoolVar(&o.fresh, "fresh", false, "use no cached run")
	flags.BoolVar(&o.json, "json", false, "write JSON to standard output")
	return cmd
}

// options checks the flags, and returns those that package triage takes.
func (o *triageOptions) options(source string) (t triage.Options, err error) {
	switch info, err := os.Stat(o.output); {
	case o.output == "" || o.output == "-":
		return t, errors.New("triage needs -o DIR for its results")
	case err == nil && !info.IsDir():
		return t, fmt.Errorf("-o names a folder, and %s is a file", o.output)
	case o.budget <= 0:
		return t, fmt.Errorf("--budget must be more than 0, not %s", o.budget)
	}
	if info, err := os.Stat(source); o.report != "" && (err != nil || !info.IsDir()) && !export.IsZip(source) {
		return t, errors.New("--report goes with a folder or a zip; give a report alone as the input")
	}
	for _, name := range triageFiles() {
		if sameOutput(filepath.Join(o.output, name), source) {
			return t, fmt.Errorf("the input %s is one of the files that triage writes; name another folder with -o", source)
		}
	}
	t = triage.Options{Fresh: o.fresh, Anonymize: o.anonymize, KeepSecrets: bool(o.keepSecrets), Downloads: o.downloads.budget, Scratch: filepath.Join(o.output, ".tfrepro")}
	if o.versions != "" {
		if t.Versions, err = release.ParseSet(o.versions); err != nil {
			return t, fmt.Errorf("--versions: %w", err)
		}
	}
	if err := o.input.fill(); err != nil {
		return t, err
	}
	for _, text := range o.input.Symptoms {
		symptom, err := observe.ParseSymptom(text)
		if err != nil {
			return t, fmt.Errorf("--symptom %q: %w", text, err)
		}
		t.Symptoms = append(t.Symptoms, symptom)
	}
	if t.Known, err = known.Corpus(); err != nil || len(o.known) == 0 {
		return t, err
	}
	own, err := script.LoadAll(o.known...)
	t.Known = append(slices.DeleteFunc(t.Known, func(p *script.Program) bool {
		return slices.ContainsFunc(own, func(other *script.Program) bool { return other.Name == p.Name })
	}), own...)
	return t, err
}

// proposalFlags give triage a scenario to judge.
type proposalFlags struct {
	path    string
	byAgent bool
}

func (f *proposalFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "scenario", "", "judge the scenario in `FILE`, in place of the search")
	cmd.Flags().BoolVar(&f.byAgent, "by-agent", false, "have the reply say that an AI agent wrote that scenario")
}

func (f *proposalFlags) fill(cmd *cobra.Command, o *triage.Options) (err error) {
	if !cmd.Flags().Changed("scenario") {
		if f.byAgent {
			return errors.New("--by-agent goes with --scenario")
		}
		return nil
	} else if cmd.Flags().Changed("step") {
		return errors.New("--step does not go with --scenario; put the steps in the scenario")
	}
	if o.GivenBy = result.ByPerson; f.byAgent {
		o.GivenBy = result.ByAgent
	}
	if o.Proposal, err = load(cmd, f.path); err != nil {
		return fmt.Errorf("--scenario: %w", err)
	}
	return nil
}

func triageFiles() []string {
	return []string{triage.BugFile, triage.MinimalFile, triage.DraftFile, zipFile, replyFile}
}

func (o *triageOptions) run(cmd *cobra.Command, args []string) error {
	options, err := o.options(args[0])
	if err != nil {
		return err
	}
	if err := o.proposal.fill(cmd, &options); err != nil {
		return err
	}
	o.sandbox = !o.noSandbox
	s, err := o.open(cmd)
	if errors.As(err, new(runner.SandboxError)) {
		return fmt.Errorf("%w\nA report is a stranger's code. %s", err, trustAdvice)
	} else if err != nil {
		return err
	}
	defer s.close()
	o.input.Store, o.input.ForTofu = s.Store, options.Versions.NamesTofu()
	o.input.Repository = &intake.Repository{Runner: s.Runner, Versions: options.Versions, Report: o.report}
	in, err := intake.Open(cmd.Context(), args[0], cmd.InOrStdin(), o.input.Options)
	if errors.Is(err, github.ErrUnreachable) {
		return &result.Refusal{Err: err}
	} else if err != nil {
		return err
	}
	if (in.Kept != nil && o.anonymizes(in.Kept.Scenario)) || (options.Proposal != nil && o.anonymizes(options.Proposal.Scenario)) {
		o.anonymize, options.Anonymize = true, true
	}
	if err := os.MkdirAll(o.output, 0o755); err != nil {
		return err
	}
	unlock, err := lockFolder(options.Scratch)
	if err != nil {
		return err
	}
	defer unlock()
	folder := &triageFolder{dir: o.output, stderr: cmd.ErrOrStderr(), progress: s.Progress}
	folder.isPrivate = !o.anonymize && ((in.Kept != nil && in.Kept.Scenario.IsPrivate()) || (options.Proposal != nil && options.Proposal.IsPrivate()))
	for _, name := range []string{triage.MinimalFile, zipFile, replyFile} {
		if !o.anonymize {
			break
		}
		// An earlier one has the user's names, and this triage may end before it writes its own.
		if err := withdraw(folder.stderr, filepath.Join(o.output, name)); err != nil {
			return err
		}
	}
	options.Jobs, options.Save, options.Reply = o.jobs, folder.save, folder.reply
	ctx, cancel := context.WithTimeout(cmd.Context(), o.budget)
	defer cancel()
	r, err := triage.Run(ctx, s.Runner, in, options)
	s.Progress.Stop()
	if err != nil {
		return err
	}
	if err := folder.finish(&r); err != nil {
		return &result.Refusal{Err: err}
	}
	if o.json {
		err = r.WriteJSON(cmd.OutOrStdout())
	} else {
		render.NewTerminal(cmd.OutOrStdout()).Triage(r)
	}
	if err = cmp.Or(err, cmd.Context().Err()); err == nil && !r.Outcome.HasScenario() {
		return errSaid
	}
	return err
}

// A triageFolder is where a triage's files go.
type triageFolder struct {
	dir      string
	stderr   io.Writer
	progress *progress.Display
	written  []string
	minimal  *script.Program
	// isPrivate says that the reply is about a recording, and keeps its names.
	isPrivate bool
}

// lockFolder keeps other triages out of the folder that has a scratch folder, since their files would be mixed.
func lockFolder(scratch string) (unlock func(), err error) {
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(scratch, "lock"))
	if isOurs, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !isOurs {
		return nil, fmt.Errorf("another triage is writing to %s; wait for it, or name another folder with -o", filepath.Dir(scratch))
	}
	return func() { _ = lock.Unlock() }, nil
}

func (f *triageFolder) write(name string, perm fs.FileMode, write func(io.Writer) error) error {
	if !slices.Contains(f.written, name) {
		f.written = append(f.written, name)
	}
	return writePage(f.stderr, filepath.Join(f.dir, name), perm, write)
}

func (f *triageFolder) save(name string, p *script.Program) error {
	if name == triage.MinimalFile {
		f.minimal = p
	}
	return f.write(name, permissions(p.Scenario), writeBytes(p.Format()))
}

func (f *triageFolder) reply(r result.Triage) error {
	return f.write(replyFile, pagePermissions(f.isPrivate), func(w io.Writer) error { return render.Reply(w, r) })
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
		case r.Outcome == result.Rejected && name == triage.DraftFile: // the next try may start from it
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
