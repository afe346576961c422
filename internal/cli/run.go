package cli

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

type runOptions struct {
	runFlags
	outputFlags
	matrixFlags
	shard               string
	fresh, keep, update bool
}

func runCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run SCENARIO|DIR...",
		Short: "Run scenarios on a matrix of releases",
		Long: `Run runs each scenario on each release, and compares the verdicts with its
affected header. Without --versions or TFREPRO_VERSIONS the releases are
` + runner.DefaultMatrix + `
and each scenario's reported one. Results are cached; --fresh, --repeat, --keep
and -v always run.`,
		Example: `  tfrepro run bug.txtar --versions 1.9.8,1.10.0
  tfrepro run scenarios --versions minors,tofu --html results.html
  tfrepro run random.txtar --versions 1.15.5 --provider random=3.5.1,3.6.0
  tfrepro run bug.txtar --versions ./bin/terraform -v --keep`,
		Args: arguments(1, -1, "scenario files or folders"),
		RunE: o.run,
	}
	o.runFlags.register(cmd)
	o.outputFlags.register(cmd)
	o.matrixFlags.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&o.fresh, "fresh", false, "run even if a result is cached")
	flags.BoolVar(&o.keep, "keep", false, "keep each run's folder, and print how to get a shell in it")
	flags.BoolVar(&o.update, "update", false, "correct each scenario's affected header to what was measured, and change nothing else")
	flags.StringVar(&o.shard, "shard", "", "run only part `I/N` of the releases; merge joins the parts")
	return cmd
}

func (o *runOptions) run(cmd *cobra.Command, paths []string) error {
	if o.update && (o.shard != "" || len(o.providers) > 0) {
		return errors.New("--update cannot go with --shard or --provider: affected is about all releases, with the scenario's own providers")
	}
	programs, err := script.LoadAll(paths...)
	if err != nil {
		return err
	}
	for _, p := range programs {
		progress.New(cmd.ErrOrStderr()).Warn(p.Warnings...)
	}
	set, pinned, err := runner.Matrix(o.versions)
	if err != nil {
		return err
	}
	var shard runner.Shard
	if o.shard != "" {
		if shard, err = runner.ParseShard(o.shard); err != nil {
			return err
		}
	}
	if err := o.check(paths); err != nil {
		return err
	}
	s, err := o.open(cmd, programs...)
	if err != nil {
		return err
	}
	defer s.close()
	targets, err := s.Targets(cmd.Context(), set, o.pre)
	if err == nil {
		targets, err = o.vary(cmd, s, targets, programs...)
	}
	if err != nil {
		return err
	}
	jobs := runner.Jobs(programs, targets, pinned)
	document := result.Document{Shard: o.shard}
	if o.shard != "" {
		jobs, document.Plan = shard.Split(jobs)
	} else if pinned { // so that merge does not miss the reported releases of the other scenarios
		_, document.Plan = runner.Shard{Index: 1, Count: 1}.Split(jobs)
	}
	mode := runner.Mode{Cache: runner.UseCache, Repeat: o.repeat, Keep: o.keep}
	if o.fresh || o.keep || o.verbose || o.repeat > 0 {
		mode.Cache = runner.RefreshCache
	}
	if document.Results, err = s.RunAll(cmd.Context(), jobs, o.jobs, mode); err == nil {
		var failed []error
		for _, p := range programs {
			if o.update {
				failed = append(failed, updateAffected(s.Progress, p, document.Results))
			}
		}
		if o.json || len(o.files(nil)) > 0 {
			addSources(&document, programs)
		}
		err = o.write(cmd, document)
		if notUpdated := errors.Join(failed...); notUpdated != nil {
			err = &result.Refusal{Err: notUpdated}
		}
	}
	o.remark(s.Progress, programs, document.Results)
	return err
}

// remark says on stderr what a reader of the results could miss.
func (o *runOptions) remark(stderr *progress.Display, programs []*script.Program, results []result.Result) {
	reported := map[result.Cell]bool{}
	for _, p := range programs {
		reported[result.Cell{Scenario: p.Name, Build: release.Build{Release: p.Reported}}] = true
	}
	for _, r := range results {
		if r.Verdict == result.OK && reported[r.Cell()] {
			stderr.Warn(r.Scenario + " is ok on " + r.Build.String() + ", where it was reported: it may not reproduce the bug at all")
		}
		if r.Kept != "" {
			stderr.Printf("kept %s; for a shell with its environment: sh %s",
				r.Cell(), text.ShellQuote(filepath.Join(r.Kept, runner.ShellScript)))
		}
	}
}
