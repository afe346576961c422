package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/export"
	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/intake/github"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/triage"
	"github.com/tfrepro/tfrepro/internal/triage/known"
)

type triageOptions struct {
	runFlags
	keepSecrets
	proposal                 proposalFlags
	downloads                downloadBudget
	input                    inputFlags
	output, versions, report string
	shard, markdown          string
	known                    []string
	budget                   time.Duration
	anonymize, fresh, json   bool
}

func triageCommand() *cobra.Command {
	var o triageOptions
	cmd := &cobra.Command{
		Use:   "triage FILE|DIR|ZIP|URL|-... -o DIR",
		Short: "Take a bug report, or a whole backlog, to a checked answer",
		Long: `Triage runs a bug report in the sandbox, repairs what keeps it from running,
and looks whether a run shows what the reporter saw. If one does, it reduces
and bisects the bug. DIR gets the scenario and a reply for the issue. Nothing
is posted. After --budget or Ctrl-C, the same command goes on from there.

The exit status is 0 for reproduced, differs and proposed, and 1 for
not-reproduced, needs-information and rejected.

Several reports, the JSON of gh issue list, or the address of a search are a
backlog. DIR/index.html sorts them by what to do next, and the exit status is 0
if every triage came to its end.`,
		Example: `  tfrepro triage https://github.com/hashicorp/terraform/issues/36106 -o triage
  tfrepro triage issues.json -o backlog
  tfrepro triage issue.md --scenario mine.txtar -o triage
  tfrepro triage ./infra -o triage --reported 1.10.0 --anonymize \
    --step 'export TF_VAR_ports=[80,443]' --step apply \
    --symptom "Can't change variable"`,
		Args: arguments(1, -1, "files, folders, zips or addresses, or - for standard input"),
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
	flags.DurationVar(&o.budget, "budget", 5*time.Minute, "stop a report after `TIME`, and keep what is done")
	flags.StringVar(&o.shard, "shard", "", "triage only part `I/N` of a backlog; merge joins the parts")
	flags.StringVar(&o.markdown, "markdown", "", "for a backlog, also write Markdown to `FILE`")
	flags.StringArrayVar(&o.known, "known", nil, "also look for the bug among the scenarios in `DIR`; may be repeated")
	flags.StringArrayVar(&o.input.Steps, "step", nil, "a terraform `COMMAND`, an export or a cd, in place of the report's; repeat it for each step")
	flags.StringArrayVar(&o.input.Symptoms, "symptom", nil, "a `REGEXP` for what the bug prints, or <crash> or <hang>, in place of what the report shows; may be repeated")
	flags.StringVar(&o.input.reported, "reported", "", "the `RELEASE` that the bug was seen on")
	flags.BoolVar(&o.anonymize, "anonymize", false, "take your names out of minimal.txtar, repro.zip and reply.md")
	flags.IntVarP(&o.jobs, "jobs", "j", 0, "run `N` at a time (default: one for each core)")
	flags.BoolVar(&o.fresh, "fresh", false, "run even if a result is cached")
	flags.BoolVar(&o.json, "json", false, "write JSON to standard output")
	return cmd
}

// options checks the flags, and returns those that package triage takes.
func (o *triageOptions) options(sources []string) (t triage.Options, err error) {
	source := sources[0]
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
	if err := checkPages([]namedOutput{{"--markdown", o.markdown}}, sources...); err != nil {
		return t, err
	}
	t = triage.Options{Fresh: o.fresh, Anonymize: o.anonymize, KeepSecrets: bool(o.keepSecrets), Downloads: o.downloads.budget}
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
	if o.Proposal, err = loadPacked(cmd, f.path); err != nil {
		return fmt.Errorf("--scenario: %w", err)
	}
	return nil
}

func (o *triageOptions) run(cmd *cobra.Command, args []string) error {
	options, err := o.options(args)
	if err != nil {
		return err
	}
	if err := o.proposal.fill(cmd, &options); err != nil {
		return err
	}
	many, err := isMany(cmd, args)
	if many = many || o.shard != ""; err != nil {
		return err
	} else if o.markdown != "" && !many {
		return errors.New("--markdown is for a backlog; one report has reply.md")
	}
	o.sandbox = !o.noSandbox
	s, err := o.open(cmd)
	if errors.As(err, new(runner.SandboxError)) {
		return fmt.Errorf("%w\nA report is a stranger's code. %s", err, trustAdvice)
	} else if err != nil {
		return err
	}
	defer s.close()
	o.input.ForTofu = options.Versions.NamesTofu()
	if options.Jobs = o.jobs; many {
		return o.runBacklog(cmd, s, args, options)
	}
	r, err := o.runOne(cmd, s, args[0], options)
	if errors.Is(err, github.ErrUnreachable) {
		return &result.Refusal{Err: err}
	} else if err != nil {
		return err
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

func (o *triageOptions) runOne(cmd *cobra.Command, s *session, source string, options triage.Options) (result.Triage, error) {
	if dir, name := backlogAt(o.output); dir != "" {
		return o.addToBacklog(cmd, s, dir, name, source, options)
	}
	o.input.Store = s.Store
	o.input.Repository = &intake.Repository{Runner: s.Runner, Versions: options.Versions, Report: o.report}
	in, err := intake.Open(cmd.Context(), source, cmd.InOrStdin(), o.input.Options)
	if err != nil {
		return result.Triage{}, err
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), o.budget)
	defer cancel()
	return triageInto(ctx, cmd.ErrOrStderr(), s.Runner, in, o.output, options)
}
