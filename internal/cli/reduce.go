package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/reduce/draft"
	"github.com/tfrepro/tfrepro/internal/reduce/trial"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/text"
)

type reduceOptions struct {
	runFlags
	bad, good, output string
	anonymize         bool
	budget            time.Duration
}

func reduceCommand() *cobra.Command {
	var o reduceOptions
	cmd := &cobra.Command{
		Use:   "reduce SCENARIO --bad V [--good V] [--anonymize] -o FILE",
		Short: "Shrink a scenario to the least that shows its bug, and anonymise it",
		Long: `Reduce shrinks a scenario while it stays bug on --bad, in the same way, and ok on
--good. A scenario without a symptom takes its failure on --bad as one. The best
result so far is always in FILE, so Ctrl-C and --budget keep it.

--anonymize then replaces the user's names, strings and long numbers, drops the
comments, runs the result again, and lists what had to stay. FILE is written only
once that is done; until then the best result is in FILE.private.`,
		Example: `  tfrepro reduce stack.txtar --bad 1.10.0 -o small.txtar
  tfrepro reduce stack.txtar --bad 1.10.0 --good 1.9.8 --anonymize -o small.txtar
  tfrepro reduce flaky.txtar --bad ./bin/terraform --repeat 10 --budget 15m -o small.txtar`,
		Args: arguments(1, 1, "one scenario file"),
		RunE: o.run,
	}
	o.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.bad, "bad", "", "the `RELEASE` on which the result must show the bug")
	flags.StringVar(&o.good, "good", "", "a `RELEASE` on which the result must be ok")
	flags.BoolVar(&o.anonymize, "anonymize", false, "replace names, strings and long numbers, and list what had to stay")
	flags.StringVarP(&o.output, "output", "o", "", "write the result to `FILE`")
	flags.DurationVar(&o.budget, "budget", 0, "stop shrinking after `TIME`, such as 90s or 10m (default: when nothing more can go)")
	return cmd
}

func (o *reduceOptions) run(cmd *cobra.Command, args []string) error {
	switch {
	case o.bad == "":
		return errors.New("reduce needs --bad, a release that has the bug; tfrepro bisect finds one")
	case o.output == "":
		return errors.New("reduce needs -o FILE for its result")
	case cmd.Flags().Changed("budget") && o.budget <= 0:
		return fmt.Errorf("--budget must be more than 0, not %s", o.budget)
	}
	program, err := load(cmd, args[0])
	if err != nil {
		return err
	}
	files, err := newReduceFiles(o.output, args[0], o.anonymize)
	if err != nil {
		return err
	}
	s, err := o.open(cmd)
	if err != nil {
		return err
	}
	defer s.close()
	options, err := o.trialOptions(cmd, s)
	if err != nil {
		return err
	}
	started, before := time.Now(), draft.New(program.Scenario).Size()
	display := &reduceDisplay{progress: s.progress, bar: s.progress.bar("reducing"), size: before}
	options.Ran = display.ran
	options.Improved = func(best *draft.Draft, pass string) error {
		display.improved(best.Size(), pass)
		return files.saveBest(best)
	}
	out, err := trial.Reduce(cmd.Context(), program, options)
	s.progress.stop()
	if err != nil {
		files.explain(s.progress)
		return reduceError(err)
	}
	if err := files.finish(out.Best); err != nil {
		return err
	}
	if out.OutOfTime {
		s.progress.Warn("the budget ran out, so the result may shrink further; reduce it again to go on")
	}
	w := cmd.OutOrStdout()
	if files.isStream {
		w = cmd.ErrOrStderr()
	}
	fmt.Fprintf(w, "%s: %s (was %s), after %s in %s\n",
		o.output, out.Best.Size(), before, text.Count(out.Runs, "run"), time.Since(started).Round(100*time.Millisecond))
	o.describe(w, options, out)
	return nil
}

func (o *reduceOptions) trialOptions(cmd *cobra.Command, s *session) (options trial.Options, err error) {
	options = trial.Options{
		Run: s.Run, Jobs: o.jobs, Repeat: o.repeat, Faithful: o.faithful, Anonymize: o.anonymize, Budget: o.budget,
		Note: func(note string) { s.progress.printf("note: %s", strings.ReplaceAll(render.Plain(note), "\n", "\n  ")) },
	}
	bad, err := s.target(cmd, "--bad", o.bad)
	if err != nil {
		return options, err
	}
	options.Bad = *bad
	if options.Good, err = s.target(cmd, "--good", o.good); err != nil {
		return options, err
	}
	if options.Good != nil && options.Good.Spec() == bad.Spec() {
		return options, fmt.Errorf("--good and --bad are both %s", options.Good.Name)
	}
	return options, nil
}

func reduceError(err error) error {
	if refusal, ok := errors.AsType[*trial.Refusal](err); ok {
		return noAnswer{errors.New(strings.TrimSpace(err.Error() + "\n" + render.Brief(refusal.Result)))}
	}
	if errors.Is(err, trial.ErrUnconfirmed) || errors.Is(err, trial.ErrNotAnonymized) {
		return noAnswer{err}
	}
	return err
}
