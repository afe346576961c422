package cli

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/export"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/reduce/trial"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
	"github.com/tfrepro/tfrepro/internal/text"
)

type exportOptions struct {
	runFlags
	keepSecrets
	output, versions string
}

func exportCommand() *cobra.Command {
	var o exportOptions
	cmd := &cobra.Command{
		Use:   "export SCENARIO -o DIR|FILE.zip",
		Short: "Write plain files and a repro.sh that needs only sh and terraform",
		Long: `Export writes the scenario's files and a repro.sh, into a zip or into a new or
empty folder. The script exits 0 for ok, 1 for the bug and 125 otherwise, so
git bisect run can use it. If the scenario needs a stand-in, or a command with
no shell equivalent, export says so and the script exits 125.

Secrets are replaced. If the bug needs one, nothing is written.`,
		Example: `  tfrepro export bug.txtar -o repro.zip
  tfrepro export bug.txtar -o out && TERRAFORM=./bin/terraform sh out/repro.sh`,
		Args:              arguments(1, 1, "one scenario"),
		ValidArgsFunction: completeScenarios,
		RunE:              o.run,
	}
	o.registerLimits(cmd)
	o.keepSecrets.register(cmd)
	cmd.Flags().StringVar(&o.versions, "versions", "", "the release `SET` in which to look for the bug, if secrets are replaced (default: as for run)")
	cmd.Flags().StringVarP(&o.output, "output", "o", "", "write to `PATH`: a folder, or a file that ends in .zip")
	return cmd
}

// withoutSecrets returns the scenario to export. One that holds no secret needs no release.
func (o *exportOptions) withoutSecrets(cmd *cobra.Command, p *script.Program) (*script.Program, error) {
	if len(secret.Find(p)) == 0 {
		return p, nil
	}
	set, pinned, err := runner.Matrix(o.versions)
	if err != nil {
		return nil, err
	}
	s, err := o.open(cmd, p)
	if err != nil {
		return nil, err
	}
	defer s.close()
	targets, err := s.Targets(cmd.Context(), set, false)
	if err != nil {
		return nil, err
	}
	if affected, _ := s.Targets(cmd.Context(), p.Affected, false); pinned && len(affected) > 0 {
		targets = append(targets, affected[len(affected)-1])
	}
	p, left, err := s.redact(cmd.Context(), p, runner.Jobs([]*script.Program{p}, targets, pinned), trial.Options{Jobs: o.jobs})
	if err != nil {
		return nil, err
	}
	return p, o.check(s, o.output, left)
}

func (o *exportOptions) run(cmd *cobra.Command, args []string) error {
	input, output := args[0], o.output
	if output == "" || output == "-" {
		return errors.New("export needs -o DIR or -o FILE.zip")
	}
	p, err := load(cmd, input)
	if err == nil {
		err = o.admit(p)
	}
	if err == nil {
		p, err = o.withoutSecrets(cmd, p)
	}
	if err != nil {
		return err
	}
	bundle := export.New(p)
	bundle.Private = bundle.Private || bool(o.keepSecrets)
	if !export.IsZip(output) {
		err = bundle.Write(output)
	} else if err = checkOutput(output, input); err == nil {
		err = writePage(cmd.ErrOrStderr(), output, o.permissions(), bundle.WriteZip)
	}
	if err != nil {
		return err
	}
	stderr := progress.New(cmd.ErrOrStderr())
	stderr.Warn(bundle.Warnings...)
	switch {
	case bundle.Refusal != "":
		fmt.Fprintf(cmd.ErrOrStderr(), "wrote %s\nwarning: %s", output, bundle.Refusal)
	case export.IsZip(output):
		stderr.Printf("wrote %s; unzip it, then: sh %s", output, export.Script)
	default:
		stderr.Printf("wrote %s; to run it: sh %s", output, text.ShellQuote(filepath.Join(output, export.Script)))
	}
	return nil
}
