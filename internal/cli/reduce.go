package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/reduce/trial"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
	"github.com/tfrepro/tfrepro/internal/text"
)

type reduceOptions struct {
	runFlags
	bad, good, output string
	anonymize         bool
	keepSecrets
	budget time.Duration
}

func reduceCommand() *cobra.Command {
	var o reduceOptions
	cmd := &cobra.Command{
		Use:   "reduce SCENARIO --bad V [--good V] [--anonymize] -o FILE",
		Short: "Shrink a scenario to the least that shows its bug",
		Long: `Reduce shrinks a scenario while it stays bug on --bad, in the same way, and ok
on --good. The best result so far is always saved, and after Ctrl-C the same
command goes on from there.

Secrets are replaced. If the bug needs one, FILE is not written. A recording is
always anonymised, unless you give --keep-secrets.`,
		Example: `  tfrepro reduce stack.txtar --bad 1.10.0 --good 1.9.8 --anonymize -o min.txtar
  tfrepro reduce flaky.txtar --bad ./bin/terraform --repeat 3 -o min.txtar`,
		Args: arguments(1, 1, "one scenario file"),
		RunE: o.run,
	}
	o.runFlags.register(cmd)
	o.keepSecrets.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.bad, "bad", "", "the `RELEASE` on which the result must show the bug")
	flags.StringVar(&o.good, "good", "", "a `RELEASE` on which the result must be ok (default: one that is found)")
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
	program, err := loadPacked(cmd, args[0])
	if err != nil {
		return err
	}
	secrets, lacks := secret.Find(program), ""
	if o.anonymize = o.anonymize || o.anonymizes(program.Scenario); o.anonymize {
		lacks = "anonymised"
	} else if len(secrets) > 0 {
		lacks = "free of secrets"
	}
	files, err := newReduceFiles(o.output, args[0], fsx.Hash("reduce", string(program.Format()), o.bad, o.good), lacks)
	if err != nil {
		return err
	}
	defer files.settle(cmd.ErrOrStderr())
	s, err := o.open(cmd, program)
	if err != nil {
		return err
	}
	defer s.close()
	options, err := o.trialOptions(cmd, s)
	if err != nil {
		return err
	}
	if options.Secrets = secrets; lacks != "" {
		if err := withdraw(cmd.ErrOrStderr(), o.output); err != nil {
			return err
		}
	}
	started, before := time.Now(), testcase.New(program).Size()
	if files.resumes {
		if program, err = script.Load(files.interim.path); err != nil {
			return err
		}
		s.Progress.Printf("going on from %s, which an interrupted reduce left; remove it to start again", files.interim.path)
	}
	if options.Save = files.saveBest; options.Good == nil {
		options.MaybeGood = trial.MaybeGood(cmd.Context(), s.Runner, program, options.Bad)
	}
	out, err := trial.Reduce(cmd.Context(), program, options)
	s.Progress.Stop()
	if err != nil {
		if files.resumes && cmd.Context().Err() == nil && (!files.interim.written || errors.Is(err, trial.ErrUnconfirmed)) {
			files.interim.receipt.void()
			s.Progress.Printf("%s is of no use to go on from; repeat the command to start again", files.interim.path)
		} else {
			files.explain(s.Progress)
		}
		return err
	}
	if err := o.check(s, o.output, out.Secrets); err != nil {
		files.explain(s.Progress)
		return err
	}
	if err := files.finish(out.Best); err != nil {
		return err
	}
	if out.OutOfTime {
		s.Progress.Warn("the budget ran out, so the result may shrink further; reduce it again to go on")
	}
	w := cmd.OutOrStdout()
	if files.isStream {
		w = cmd.ErrOrStderr()
	}
	fmt.Fprintf(w, "%s: %s (was %s), after %s in %s\n",
		o.output, out.Best.Size(), before, text.Count(out.Runs, "run"), time.Since(started).Round(100*time.Millisecond))
	o.describe(w, options.Bad, out)
	return nil
}

func (o *reduceOptions) describe(w io.Writer, bad runner.Target, out trial.Outcome) {
	if out.Good != nil {
		fmt.Fprintf(w, "confirmed: bug on %s, ok on %s\n", bad, out.Good)
	} else {
		fmt.Fprintf(w, "confirmed: bug on %s\nNo good release was found to hold the result to, so it may be another failure\n"+
			"than yours, such as an ordinary mistake. Read it, or give --good.\n", bad)
	}
	switch {
	case !o.anonymize:
	case len(out.Kept) == 0:
		fmt.Fprintln(w, "anonymised: nothing had to stay. Read the file before you share it:\nshort numbers and the structure are as they were.")
	default:
		fmt.Fprintln(w, "anonymised, but this had to stay. Review it, and read the file before sharing:")
	}
	for _, kept := range out.Kept {
		fmt.Fprintf(w, "  %q in %s\n", kept.Text, text.Plain(text.List(kept.Places, "and")))
	}
}

func (o *reduceOptions) trialOptions(cmd *cobra.Command, s *session) (options trial.Options, err error) {
	options = trial.Options{
		Run: s.Run, Jobs: o.jobs, Repeat: o.repeat, Faithful: o.faithful, Anonymize: o.anonymize, Budget: o.budget,
		Progress: s.Progress,
	}
	bad, err := s.target(cmd, "--bad", o.bad)
	if err != nil {
		return options, err
	}
	options.Bad = *bad
	if options.Good, err = s.target(cmd, "--good", o.good); err != nil {
		return options, err
	}
	if options.Good != nil && options.Good.Is(*bad) {
		return options, fmt.Errorf("--good and --bad are both %s", options.Good)
	}
	return options, nil
}
