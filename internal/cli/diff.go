package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/diff"
	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

type diffOptions struct {
	runFlags
	matrixFlags
	project                      inputFlags
	from, output, markdown, html string
	ignore                       patterns
	fresh, json, verbose         bool
}

func diffCommand() *cobra.Command {
	var o diffOptions
	cmd := &cobra.Command{
		Use:   "diff SCENARIO|DIR",
		Short: "Show how releases differ on some steps, with no assertion",
		Long: `Diff runs the steps of a scenario, or of a project folder, on each release. It ignores
assertions and goes on past a failed step. It groups the releases that behave alike,
and says what changes between neighbours. A folder is imported as import would, so no
cloud is touched. The releases default as for run.

Each difference is confirmed by running again. Ids, times, paths and whatever else
varies by itself are left out, and differences of wording split no group.

The exit status is 0 if all releases agree, and 1 if not. It is also 1 for a folder
that fails on every release.`,
		Example: `  tfrepro diff ./infra --step plan --versions 1.5.7,1.15.5
  tfrepro diff ./infra --from 1.5.7 --versions latest,tofu@latest
  tfrepro diff bug.txtar --versions minors -o differences --html diff.html
  tfrepro diff random.txtar --versions 1.15.5 --provider random=3.5.1,3.6.0`,
		Args: arguments(1, 1, "one scenario, project folder or zip"),
		RunE: o.run,
	}
	o.runFlags.register(cmd)
	o.matrixFlags.register(cmd)
	flags := cmd.Flags()
	flags.Lookup("repeat").Usage = "run `N` times on each release, for a difference that shows only sometimes (default: the repeat header, or 1)"
	flags.StringArrayVar(&o.project.Steps, "step", nil, "for a folder, a terraform `COMMAND`, an export or a cd; repeat it for each step")
	flags.BoolVar(&o.project.Project.State, "include-state", false, "for a folder, take its local state files")
	o.project.registerSchema(cmd, "none")
	flags.BoolVar(&o.project.FetchModules, "fetch-modules", false, "for a folder, copy the modules of the public registry, as import does")
	flags.StringVar(&o.from, "from", "", "apply on `RELEASE`, and then plan on each of the others")
	flags.Var(&o.ignore, "ignore", "drop the differences whose subject, value or line matches `REGEXP`; may be repeated")
	flags.StringVarP(&o.output, "output", "o", "", "write a scenario for each difference into `DIR`")
	flags.BoolVar(&o.fresh, "fresh", false, "use no cached run")
	flags.BoolVar(&o.json, "json", false, "write JSON to standard output")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "show all differences, also those of wording")
	flags.StringVar(&o.markdown, "markdown", "", "also write Markdown to `FILE`")
	flags.StringVar(&o.html, "html", "", "also write a self-contained HTML page to `FILE`")
	return cmd
}

func (o *diffOptions) run(cmd *cobra.Command, args []string) error {
	if err := o.check(args[0]); err != nil {
		return err
	}
	s, err := o.open(cmd)
	if err != nil {
		return err
	}
	defer s.close()
	p, err := o.load(cmd, s, args[0])
	if err != nil {
		return err
	}
	if err := s.admit(p); err != nil {
		return err
	}
	targets, from, err := o.targets(cmd, s, p)
	if err != nil {
		return err
	}
	if !from.IsZero() {
		if p, err = diff.Upgrade(p, from.Release); err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
	}
	study := diff.New(s.Runner, p, diff.Options{Jobs: o.jobs, Repeat: o.repeat, Fresh: o.fresh, Ignore: o.ignore})
	c, err := study.Compare(cmd.Context(), targets, from)
	if err != nil {
		return err
	}
	if o.output != "" {
		err = o.follow(cmd, s, study, c, targets)
	}
	s.Progress.Stop()
	if err = errors.Join(err, o.write(cmd.OutOrStdout(), cmd.ErrOrStderr(), c)); err != nil {
		return &result.Refusal{Err: err}
	} else if !c.Agrees() || (c.FailsAt > 0 && o.project.NoCheck) { // a project that runs nowhere has not been compared
		return errSaid
	}
	return nil
}

func (o *diffOptions) check(input string) error {
	if info, err := os.Stat(o.output); err == nil && !info.IsDir() {
		return fmt.Errorf("-o names a folder, and %s is a file", o.output)
	}
	for _, page := range o.pages() {
		if o.output != "" && page.path != "" && sameOutput(filepath.Clean(o.output), page.path) {
			return fmt.Errorf("-o and %s both name %s", page.flag, page.path)
		}
	}
	return checkPages(o.pages(), input, o.project.schemaFile())
}

func (o *diffOptions) pages() []namedOutput {
	return []namedOutput{{"--html", o.html}, {"--markdown", o.markdown}}
}

// load reads a scenario, or imports a project.
func (o *diffOptions) load(cmd *cobra.Command, s *session, path string) (p *script.Program, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir() || strings.EqualFold(filepath.Ext(path), ".zip"):
		p, err = o.importProject(cmd, s, path)
	case len(o.project.Steps) > 0 || o.project.Project.State || o.project.schema != "none" || o.project.FetchModules:
		return nil, errors.New("--step, --include-state, --schema and --fetch-modules are for a project folder; a scenario has its own steps and files")
	default:
		p, err = script.Load(path)
	}
	if err == nil && !slices.ContainsFunc(p.Steps, func(s script.Step) bool { return s.Program != nil }) {
		err = fmt.Errorf("%s runs no program, so there is nothing to compare", path)
	}
	return p, err
}

func (o *diffOptions) importProject(cmd *cobra.Command, s *session, path string) (*script.Program, error) {
	if err := o.project.fill(); err != nil {
		return nil, err
	}
	o.project.NoCheck, o.project.ForUpgrade, o.project.Store = true, o.from != "", s.Store
	if _, err := s.Store.Registry(); err != nil && o.project.FetchModules {
		return nil, fmt.Errorf("--fetch-modules: %w", err)
	}
	imported, err := intake.Import(cmd.Context(), path, nil, o.project.Options)
	if err != nil {
		return nil, err
	}
	if err := checkPages(o.pages(), imported.Read...); err != nil {
		return nil, err
	}
	for _, note := range imported.Notes {
		s.Progress.Note("%s", note)
	}
	abs, _ := filepath.Abs(path)
	named := *imported.Scenario
	named.Name = strings.TrimSuffix(filepath.Base(abs), ".zip")
	named.Path = named.Name + ".txtar"
	return script.Check(&named)
}

// targets returns what to run on, and which of those --from names.
func (o *diffOptions) targets(cmd *cobra.Command, s *session, p *script.Program) (targets []runner.Target, from release.Build, err error) {
	set, pinned, err := runner.Matrix(o.versions)
	if err != nil {
		return nil, from, err
	}
	if targets, err = s.Targets(cmd.Context(), set, o.pre); err != nil {
		return nil, from, err
	}
	start, err := s.target(cmd, "--from", o.from)
	switch {
	case err != nil:
		return nil, from, err
	case start != nil && start.Own:
		return nil, from, errors.New("--from takes a published release, not a binary")
	case start != nil:
		// An older release of the default matrix is no upgrade.
		targets = slices.DeleteFunc(targets, func(t runner.Target) bool {
			return t.Is(*start) || (pinned && release.Compare(t.Release, start.Release) < 0)
		})
		targets = append(targets, *start)
	}
	if targets, err = o.vary(cmd, s, targets, p); err != nil {
		return nil, from, err
	}
	if len(targets) < 2 {
		return nil, from, fmt.Errorf("there is only %s to run; name at least two with --versions or --provider", targets[0])
	}
	if start != nil {
		// A run has one version of a provider, so each would plan on a state of its own making.
		if slices.ContainsFunc(targets, func(t runner.Target) bool { return !slices.Equal(t.Providers(), targets[0].Providers()) }) {
			return nil, from, errors.New("--from upgrades only the core, so --provider takes one version with it; without --from, diff compares a provider's versions")
		}
		from = targets[slices.IndexFunc(targets, func(t runner.Target) bool { return t.Core() == start.Build })].Build
	}
	return targets, from, nil
}

// follow writes a scenario for each difference, and adds them to the comparison.
func (o *diffOptions) follow(cmd *cobra.Command, s *session, study *diff.Study, c *result.Comparison, targets []runner.Target) error {
	leads, taken := diff.Leads(c, targets), map[string]int{}
	for i, l := range leads {
		name := l.Slug()
		if taken[name]++; taken[name] > 1 {
			name += fmt.Sprint("-", taken[name])
		}
		path := filepath.Join(o.output, name+".txtar")
		s.Progress.Printf("[%d/%d] checking %s", i+1, len(leads), text.Plain(path))
		p, err := study.Follow(cmd.Context(), l, path, targets)
		if err != nil {
			return err
		} else if p == nil {
			c.Notes = append(c.Notes, fmt.Sprintf("No scenario was written for this, because no assertion that was tried tells %s from %s: %s.", l.Good, l.Bad, l))
			continue
		}
		if err := os.MkdirAll(o.output, 0o755); err != nil {
			return err
		}
		if err := writeKeeping(cmd.ErrOrStderr(), path, p.Format()); err != nil {
			return err
		}
		c.Written = append(c.Written, result.Written{File: path, Title: p.Title, Affected: p.Affected.String(), Good: l.Good.Build, Bad: l.Bad.Build})
	}
	return nil
}

func (o *diffOptions) write(stdout, stderr io.Writer, c *result.Comparison) error {
	var errs []error
	for path, write := range map[string]func(io.Writer, *result.Comparison) error{o.markdown: render.ComparisonMarkdown, o.html: render.ComparisonHTML} {
		if path != "" {
			errs = append(errs, writePage(stderr, path, func(w io.Writer) error { return write(w, c) }))
		}
	}
	if o.json {
		return errors.Join(append(errs, c.WriteJSON(stdout))...)
	}
	render.NewTerminal(stdout).Comparison(c, o.verbose)
	return errors.Join(errs...)
}
