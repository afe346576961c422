package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/bisect"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/reduce/trial"
	"github.com/tfrepro/tfrepro/internal/report"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
	"github.com/tfrepro/tfrepro/internal/text"
)

type reportOptions struct {
	runFlags
	versions, output, form      string
	pre, trace, fresh, noBisect bool
	downloads                   downloadBudget
	keepSecrets
}

func reportCommand() *cobra.Command {
	var o reportOptions
	cmd := &cobra.Command{
		Use:   "report SCENARIO",
		Short: "Write a bug report, with a link that fills in the tracker's form",
		Long: `Report runs the scenario on a set of releases and on the newest, bisects
between two that disagree, and writes Markdown under the headings of the bug
form. The releases default as for run. On standard error it gives a link that
opens the form filled in, and names the fields that you must paste.

Local paths, your user name and secrets are replaced. If no release shows the
bug, or the bug needs a secret, there is no report. Nothing is posted.`,
		Example: `  tfrepro report bug.txtar --versions 1.9.8,1.10.0 --trace -o report.md
  tfrepro report bug.txtar --versions tofu --form opentofu`,
		Args: arguments(1, 1, "one scenario"),
		RunE: o.run,
	}
	o.runFlags.register(cmd)
	o.keepSecrets.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.versions, "versions", "", "the release `SET`, such as 1.9.8,1.10.0 or minors")
	flags.BoolVar(&o.pre, "pre", false, "let ranges and words include prereleases")
	flags.StringVarP(&o.output, "output", "o", "", "write to `FILE` (default: standard output)")
	flags.StringVar(&o.form, "form", "", "the bug form of `PRODUCT`, terraform or opentofu (default: terraform, if it shows the bug)")
	flags.BoolVar(&o.trace, "trace", false, "also write a TF_LOG=trace log beside the report")
	flags.BoolVar(&o.fresh, "fresh", false, "run even if a result is cached")
	flags.BoolVar(&o.noBisect, "no-bisect", false, "do not search the releases between two that disagree")
	o.downloads.register(cmd)
	return cmd
}

func (o *reportOptions) run(cmd *cobra.Command, args []string) error {
	p, err := load(cmd, args[0])
	if err == nil {
		err = o.admit(p)
	}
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
	if trace := o.beside(report.NamesFor(p.PublicName()).Trace); o.trace && o.output != "" && sameOutput(trace, o.output) {
		return fmt.Errorf("the trace log needs the name %s; give the report another", trace)
	}
	s, err := o.open(cmd, p)
	if err != nil {
		return err
	}
	defer s.close()
	targets, err := s.Targets(cmd.Context(), set, o.pre)
	if err != nil {
		return err
	}
	secrets := secret.Find(p)
	p, left, err := s.redact(cmd.Context(), p, runner.Jobs([]*script.Program{p}, targets, pinned), trial.Options{Jobs: o.jobs, Repeat: o.repeat})
	if err == nil {
		err = o.check(s, cmp.Or(o.output, "the report"), left)
	}
	if err != nil {
		return err
	}
	options := report.Options{
		Secrets: secrets.Without(left),
		Targets: targets, Reported: pinned, Form: form, Repeat: o.repeat, WithTrace: o.trace, Local: report.ThisMachine(p.Path),
		Jobs: o.jobs, Fresh: o.fresh,
	}
	if !o.noBisect {
		b := &bisect.Bisector{Runner: s.Runner, Jobs: o.jobs, Repeat: o.repeat, Fresh: o.fresh, Budget: o.downloads.budget}
		options.Bisect = func(ctx context.Context, p *script.Program, good, bad runner.Target) (*result.Answer, error) {
			b.Program = p
			return b.Releases(ctx, bisect.Request{Good: &good, Bad: &bad, Pre: o.pre})
		}
	}
	findings, err := report.Gather(cmd.Context(), s.Runner, p, options)
	if err != nil {
		return err
	}
	s.Progress.Stop()
	return o.write(cmd, p, report.Write(findings), report.NamesFor(findings.Program.Name))
}

// beside returns the path of an attachment.
func (o *reportOptions) beside(name string) string {
	return filepath.Join(filepath.Dir(o.output), name)
}

// toWrite returns the attachments that are not on disk yet. It refuses one that cannot have its name.
func (o *reportOptions) toWrite(input string, d report.Document, names report.Names) (missing []report.Attachment, err error) {
	for _, a := range d.Attachments {
		path := o.beside(a.Name)
		old, err := os.ReadFile(path)
		switch {
		case o.output != "" && sameOutput(path, o.output):
			return nil, fmt.Errorf("%s needs the name %s; give the report another", a.Holds, path)
		case err == nil && bytes.Equal(old, a.Data): // it may be the input
			continue
		case err == nil && a.Name == names.Scenario:
			return nil, fmt.Errorf("%s must be attached as %s, and another file has that name; move it, or use -o in another folder",
				a.Holds, path)
		case o.output == "" && ownStream(path) == os.Stdout:
			return nil, fmt.Errorf("%s needs the name %s, where standard output goes; give the report another", a.Holds, path)
		}
		if err := checkOutput(path, input); err != nil {
			return nil, err
		}
		missing = append(missing, a)
	}
	return missing, nil
}

func (o *reportOptions) write(cmd *cobra.Command, p *script.Program, d report.Document, names report.Names) error {
	missing, err := o.toWrite(p.Path, d, names)
	if err != nil {
		return err
	}
	for _, a := range missing {
		if err := writePage(cmd.ErrOrStderr(), o.beside(a.Name), o.permissions(), writeBytes(a.Data)); err != nil {
			return err
		}
	}
	stderr := progress.New(cmd.ErrOrStderr())
	stderr.Printf("once you have read the report, this link opens the bug form filled in:\n%s", d.Link)
	for _, label := range d.ToPaste {
		stderr.Printf("paste the section %q into its field: the link has no room for it", label)
	}
	for _, a := range d.Attachments {
		stderr.Printf("attach %s to the issue: it holds %s", text.Plain(o.beside(a.Name)), a.Holds)
	}
	stderr.Warn(d.Warnings...)
	if o.output == "" {
		_, err := io.WriteString(cmd.OutOrStdout(), d.Markdown)
		return err
	}
	if err := writePage(cmd.ErrOrStderr(), o.output, o.permissions(), writeBytes([]byte(d.Markdown))); err != nil {
		return err
	}
	stderr.Printf("wrote %s; read it before you post it", o.output)
	return nil
}
