package cli

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/export"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/report"
	"github.com/tfrepro/tfrepro/internal/text"
)

func exportCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "export SCENARIO -o DIR|FILE.zip",
		Short: "Write the plain files and a repro.sh that needs only sh and terraform",
		Long: `Export writes a folder or a zip with the scenario's files, the scenario itself and
a short repro.sh, whose functions are in repro-lib.sh. That script runs from any
folder, on a temporary copy, and exits 0 for ok, 1 for the bug and 125 otherwise,
so git bisect run can use it.

If the scenario needs the stand-in, or a command with no shell equivalent, export
says so and gives the tfrepro command, and repro.sh exits 125. A folder must be
new or empty. Nothing is run.`,
		Example: `  tfrepro export bug.txtar -o repro.zip
  tfrepro export bug.txtar -o repro && TERRAFORM=./bin/terraform sh repro/repro.sh`,
		Args:              arguments(1, 1, "one scenario"),
		ValidArgsFunction: completeScenarios,
		RunE:              func(cmd *cobra.Command, args []string) error { return runExport(cmd, args[0], output) },
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `PATH`: a folder, or a file that ends in .zip")
	return cmd
}

func runExport(cmd *cobra.Command, input, output string) error {
	if output == "" || output == "-" {
		return errors.New("export needs -o DIR or -o FILE.zip")
	}
	p, err := load(cmd, input)
	if err != nil {
		return err
	}
	bundle := export.New(p)
	if !export.IsZip(output) {
		err = bundle.Write(output)
	} else if err = checkOutput(output, input); err == nil {
		err = writePage(cmd.ErrOrStderr(), output, bundle.WriteZip)
	}
	if err != nil {
		return err
	}
	stderr := progress.New(cmd.ErrOrStderr())
	stderr.Warn(append(bundle.Warnings, report.ScenarioCredentials(p.Scenario)...)...)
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
