package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/github"
	"github.com/tfrepro/tfrepro/internal/intake/issue"
	"github.com/tfrepro/tfrepro/internal/intake/project"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Repository says how to read a folder that reproduces a bug.
type Repository struct {
	// Runner runs its script, on one of Versions unless that is zero.
	Runner   *runner.Runner
	Versions release.Set
	// Report is the file or the address of its report. With "", its README is.
	Report string
}

var errSavedPlan = errors.New("this is a saved plan, which only the release that made it can use, and only with the real providers; " +
	"record the command that made it, as in: tfrepro record -o bug.txtar -- terraform plan")

var planAsJSONRE = text.Regexp(`\A\s*\{\s*"format_version"\s*:\s*"[\d.]+"\s*,\s*"terraform_version"(?s:.*)"planned_values"\s*:`)

func isPlanAsJSON(content string) bool { return planAsJSONRE().MatchString(content) }

// fromRepository is fromProject for a folder that may bring a report and a script of its own.
func (o Options) fromRepository(ctx context.Context, d *draft.Draft, source project.Source) (Input, error) {
	if o.Repository == nil {
		return o.fromProject(d, source)
	}
	report, err := o.reportOf(ctx, source, len(d.Steps) > 0)
	if err != nil {
		return Input{}, err
	}
	given, in := len(d.Steps) > 0, Input{Draft: d}
	if report != nil {
		d.Title, d.Issue = cmp.Or(d.Title, report.Title), report.URL
		if in.Account, err = issue.ReadAccount(d.Title, report.Body, report.Comments); err != nil {
			return Input{}, err
		}
		in.Thread, in.Blank, in.InFolder = report, d.Clone(), true
		if err := issue.ReadWithoutConfig(d, report.Body); err != nil {
			return Input{}, err
		}
		// The folder is here already, and so are its files.
		d.Files, d.Dir = nil, ""
		d.Steps = slices.DeleteFunc(d.Steps, func(c shell.Command) bool { return c.Kind == shell.Other && fetchRE().MatchString(c.Text) })
	}
	if !given {
		seen, err := o.Repository.watchScript(ctx, d, source, cmp.Or(report, &github.Issue{}).Body)
		if err != nil || seen {
			return in, err
		}
	}
	for {
		copied := d.Clone()
		project, err := o.fromProject(copied, source)
		// A report goes into the folder that a clone makes, which is the top here.
		if given || len(d.Steps) == 0 || d.Steps[0].Kind != shell.Chdir || (err == nil && hasFolder(copied, d.Steps[0].Name)) {
			in.Draft, in.Read = project.Draft, project.Read
			return in, err
		}
		if _, below, ok := strings.Cut(path.Clean(d.Steps[0].Name), "/"); ok {
			d.Steps[0].Name = below
		} else {
			d.Steps = d.Steps[1:]
		}
	}
}

var fetchRE = text.Regexp(`(?i)^(?:git (?:clone|checkout)|gh repo clone|clone|unzip)\b`)

// reportOf returns the report that goes with a folder, or nil. Who gives the steps has no use for a README.
func (o Options) reportOf(ctx context.Context, source project.Source, hasSteps bool) (*github.Issue, error) {
	if o.Repository.Report == "" {
		readme, err := text.Decode(source.Top(func(name string) bool { return strings.EqualFold(strings.TrimSuffix(name, path.Ext(name)), "readme") }))
		if hasSteps || err != nil || strings.TrimSpace(readme) == "" || len(readme) > MaxText {
			return nil, nil //nolint:nilerr // such a README is no report
		}
		return &github.Issue{Body: readme}, nil
	}
	in, err := Options{API: o.API, Token: o.Token}.read(ctx, o.Repository.Report, os.Stdin)
	if err == nil && in.Thread == nil {
		err = errors.New("it is not the text of a report")
	}
	if err != nil {
		return nil, fmt.Errorf("--report %s: %w", o.Repository.Report, err)
	}
	return in.Thread, nil
}
