package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/assertion"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/record"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

type recordOptions struct {
	runFlags
	record.Options
	output  string
	noCheck bool
}

func recordCommand() *cobra.Command {
	var o recordOptions
	cmd := &cobra.Command{
		Use:   "record -o FILE [-- COMMAND...]",
		Short: "Record a real run as a scenario that does the same with no cloud",
		Long: `Record runs your own command, with your binary, backend and credentials. It may
be anything that starts terraform or tofu. With no command it opens a shell,
and records until you leave it. The exit status is your command's.

It writes a scenario that does the same with no cloud, and replays it once to
check that. The scenario holds your state, so only you can read FILE. To share
it, reduce it.`,
		Example: `  tfrepro record -o bug.txtar -- terraform plan
  tfrepro record -o bug.txtar --symptom 'changed outside of' -- \
    sh -c 'terraform init; terraform plan'
  tfrepro record -o bug.txtar`,
		RunE: o.run,
	}
	o.registerLimits(cmd)
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVarP(&o.output, "output", "o", "", "write the scenario to `FILE`")
	flags.StringArrayVar(&o.Symptoms, "symptom", nil, "a `REGEXP` for what the bug prints, if it is no failure; may be repeated")
	flags.StringVar(&o.Title, "title", "", "the scenario's `TITLE`")
	flags.BoolVar(&o.Keys, "include-keys", false, "take the key files that the configuration reads")
	flags.StringArrayVar(&o.Include, "include", nil, "also take the files that match `GLOB`, from the root module; may be repeated")
	flags.BoolVar(&o.RunProvisioners, "run-provisioners", false, "let provisioners run in a replay, and not only print their commands")
	flags.BoolVar(&o.noCheck, "no-check", false, "do not replay the scenario")
	return cmd
}

// A commandStatus ends tfrepro with the exit status of the user's own command, whatever else has happened.
type commandStatus int

func (s commandStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// check refuses, before the user's command runs, whatever would lose its recording.
func (o *recordOptions) check() error {
	if o.output == "" || o.output == "-" {
		return errors.New("record needs -o FILE, the scenario to write")
	}
	if _, err := assertion.Given(o.Symptoms); err != nil {
		return err
	}
	if err := checkOutput(o.output); err != nil {
		return err
	}
	if info, err := os.Stat(o.output); err == nil && info.Size() > 0 && !slices.Contains([]string{".txtar", ".txt"}, filepath.Ext(o.output)) {
		return fmt.Errorf("%s is no scenario, and would be replaced; name a file that ends in .txtar", o.output)
	}
	if ownStream(o.output) != nil {
		return fmt.Errorf("%s is where the command's output goes; name another file", o.output)
	}
	probe, err := os.CreateTemp(filepath.Dir(o.output), ".tfrepro")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", o.output, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func (o *recordOptions) run(cmd *cobra.Command, args []string) error {
	if err := o.check(); err != nil {
		return err
	}
	stderr := cmd.ErrOrStderr()
	if len(args) == 0 {
		fmt.Fprintln(stderr, "tfrepro: recording in a new shell; leave it with exit to write "+o.output)
	}
	run, err := record.Watch(args, o.Options)
	if err != nil {
		return err
	}
	// A signal so far was for the user's command.
	ctx, stop := signal.NotifyContext(context.WithoutCancel(cmd.Context()), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	cmd.SetContext(ctx)
	if err := o.write(cmd, run); err != nil {
		fmt.Fprintf(stderr, "tfrepro: %s\n", text.Plain(err.Error()))
		return commandStatus(cmp.Or(run.Status, exitNoAnswer))
	}
	return commandStatus(run.Status)
}

func (o *recordOptions) write(cmd *cobra.Command, run record.Run) error {
	stderr := cmd.ErrOrStderr()
	recorded, err := record.Build(cmd.Context(), o.output, run, o.Options)
	if err == nil {
		err = writeScenario(stderr, o.output, recorded.Program.Scenario)
	}
	if err != nil {
		return fmt.Errorf("%s is not written: %w", o.output, err)
	}
	display := progress.New(stderr)
	fmt.Fprintln(stderr)
	for _, note := range recorded.Notes {
		display.Note("%s", note)
	}
	display.Printf("wrote %s with %s and %s; it holds your state, so only you can read it",
		o.output, text.Count(recorded.Commands, "command"), text.Count(recorded.Answers, "answer"))
	if o.noCheck {
		return nil
	}
	var replay record.Replay
	s, err := o.open(cmd, recorded.Program)
	if err == nil {
		replay, err = recorded.Check(cmd.Context(), s.Runner)
		s.close()
	}
	if err != nil {
		display.Warn("it was not replayed, so it is not known whether it agrees with the real run: " + err.Error())
	} else {
		describeReplay(stderr, replay, recorded.Commands, len(o.Symptoms) > 0)
	}
	return nil
}

func describeReplay(w io.Writer, r record.Replay, commands int, hasSymptom bool) {
	switch {
	case len(r.Differences) > 0:
		fmt.Fprintf(w, "The replay on %s does not agree with the real run.\n", r.Build)
		for _, difference := range r.Differences {
			fmt.Fprintln(w, text.Plain(difference))
		}
		if r.Verdict == result.Error {
			fmt.Fprint(w, render.Brief(r.Result))
		}
	case r.Unreached == commands:
		fmt.Fprintf(w, "The replay on %s shows the bug on line %d, before your own command. So nothing is compared with the real run.\n", r.Build, r.Line)
		return
	case r.Verdict != result.Bug && hasSymptom:
		fmt.Fprintf(w, "The replay on %s agrees with the real run. No command printed the symptom, so the scenario shows no bug.\n", r.Build)
	case r.Verdict == result.Bug:
		fmt.Fprintf(w, "The replay on %s agrees with the real run, and shows its bug on line %d.\n", r.Build, r.Line)
	default:
		fmt.Fprintf(w, "The replay on %s agrees with the real run. Nothing failed, so the scenario has no symptom yet.\n", r.Build)
	}
	if len(r.Unrecorded) > 0 {
		fmt.Fprintf(w, "It asked what the real run did not, and got made-up answers: %s.\n", text.Some(r.Unrecorded, ""))
	}
	if r.Unreached > 0 && len(r.Differences) == 0 {
		fmt.Fprintf(w, "It ends there, which leaves %s not compared.\n", text.Count(r.Unreached, "later command"))
	}
}
