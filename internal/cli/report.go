package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/report"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/text"
)

type reportOptions struct {
	runFlags
	versions, output, form string
	pre, trace             bool
}

func reportCommand() *cobra.Command {
	var o reportOptions
	cmd := &cobra.Command{
		Use:   "report SCENARIO",
		Short: "Write a bug report to paste into Terraform's or OpenTofu's form",
		Long: `Report runs the scenario on a set of releases, and on the newest, and writes Markdown
under the headings of the bug form: the files, shell steps, the real output, the
verdicts by release and the scenario itself. The releases default as for run.

Local paths and your user name are replaced, and text that looks like a credential
draws a warning. What does not fit in an issue goes to .txt files beside the report,
to attach. If no release shows the bug there is no report. Nothing is posted.`,
		Example: `  tfrepro report bug.txtar -o report.md
  tfrepro report bug.txtar --versions 1.9.8,1.10.0 --trace -o report.md
  tfrepro report bug.txtar --versions tofu --form opentofu`,
		Args: arguments(1, 1, "one scenario"),
		RunE: o.run,
	}
	o.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.versions, "versions", "", "the release `SET`, such as 1.9.8,1.10.0 or minors")
	flags.BoolVar(&o.pre, "pre", false, "let ranges and words include prereleases")
	flags.StringVarP(&o.output, "output", "o", "", "write to `FILE` (default: standard output)")
	flags.StringVar(&o.form, "form", "", "the bug form of `PRODUCT`, terraform or opentofu (default: terraform, if it shows the bug)")
	flags.BoolVar(&o.trace, "trace", false, "also write a TF_LOG=trace log beside the report")
	return cmd
}

func (o *reportOptions) run(cmd *cobra.Command, args []string) error {
	p, err := load(cmd, args[0])
	if err != nil {
		return err
	}
	form, err := report.ParseForm(o.form)
	if err != nil {
		return err
	}
	set, pinned, err := runner.Matrix(o.versions)
	if err != nil {
		return err
	}
	if o.output == "-" {
		o.output = ""
	}
	if o.output != "" {
		if err := checkPage(o.output, p.Path); err != nil {
			return err
		}
	}
	s, err := o.open(cmd)
	if err != nil {
		return err
	}
	defer s.close()
	targets, err := s.Targets(cmd.Context(), set, o.pre)
	if err != nil {
		return err
	}
	findings, err := report.Gather(cmd.Context(), s.Runner, p, report.Options{
		Targets: targets, Reported: pinned, Form: form, Repeat: o.repeat, WithTrace: o.trace, Local: report.ThisMachine(p.Path),
		Jobs: o.jobs,
	})
	if err != nil {
		return err
	}
	return o.write(cmd.OutOrStdout(), s.Progress, p.Path, report.Write(findings), report.NamesFor(findings.Program.Name))
}

func (o *reportOptions) write(stdout io.Writer, stderr *progress.Display, input string, d report.Document, names report.Names) error {
	for _, a := range d.Attachments {
		path := filepath.Join(filepath.Dir(o.output), a.Name)
		old, err := os.ReadFile(path)
		switch {
		case path == filepath.Clean(o.output):
			return fmt.Errorf("%s needs the name %s; give the report another", a.Holds, path)
		case err == nil && bytes.Equal(old, a.Data): // it may be the input
		case err == nil && a.Name == names.Scenario:
			return fmt.Errorf("%s must be attached as %s, and another file has that name; move it, or use -o in another folder",
				a.Holds, path)
		default:
			if err := checkOutput(path, input); err != nil {
				return err
			}
			if err := fsx.WriteAtomic(path, a.Data, 0o644); err != nil {
				return err
			}
		}
		stderr.Printf("attach %s to the issue: it holds %s", text.Plain(path), a.Holds)
	}
	stderr.Warn(d.Warnings...)
	if o.output == "" {
		_, err := io.WriteString(stdout, d.Markdown)
		return err
	}
	if err := fsx.WriteAtomic(o.output, []byte(d.Markdown), 0o644); err != nil {
		return err
	}
	stderr.Printf("wrote %s; read it before you post it", o.output)
	return nil
}
