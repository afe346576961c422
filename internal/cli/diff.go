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
	"github.com/spf13/pflag"

	"github.com/tfrepro/tfrepro/internal/diff"
	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
	"github.com/tfrepro/tfrepro/internal/text"
)

type diffOptions struct {
	runFlags
	matrixFlags
	project                      inputFlags
	from, output, markdown, html string
	ignore                       patterns
	fresh, json, verbose         bool
	// taken counts the scenarios of each name that have been written.
	taken map[string]int
}

func diffCommand() *cobra.Command {
	o := diffOptions{taken: map[string]int{}}
	cmd := &cobra.Command{
		Use:   "diff SCENARIO|DIR...",
		Short: "Show how releases differ on some steps, with no assertion",
		Long: `Diff runs the steps of a scenario, or of a copy of a project, on each release,
and says what changes between them. Given many scenarios, it says which each
release broke or fixed. The releases default as for run.

The exit status is 0 if all releases agree, and 1 if not. It is also 1 for a
project that fails on every release, or has an input that was not checked.`,
		Example: `  tfrepro diff ./infra --step plan --versions 1.5.7,1.15.5
  tfrepro diff ./infra --from 1.5.7 --versions latest,tofu@latest
  tfrepro diff bug.txtar --versions minors -o differences --html diff.html`,
		Args: arguments(1, -1, "a project folder or zip, or scenarios"),
		RunE: o.run,
	}
	o.runFlags.register(cmd)
	o.matrixFlags.register(cmd)
	flags := cmd.Flags()
	flags.Lookup("repeat").Usage = "run `N` times on each release, for a difference that shows only sometimes (default: the repeat header, or 1)"
	flags.StringArrayVar(&o.project.Steps, "step", nil, "for a folder, a terraform `COMMAND`, an export or a cd; repeat it for each step")
	o.project.registerFolder(cmd, "none")
	flags.StringVar(&o.from, "from", "", "apply on `RELEASE`, and then plan and apply on each of the others")
	flags.Var(&o.ignore, "ignore", "drop the differences whose subject, value or line matches `REGEXP`; may be repeated")
	flags.StringVarP(&o.output, "output", "o", "", "write a scenario for each difference into `DIR`")
	flags.BoolVar(&o.fresh, "fresh", false, "run even if a result is cached")
	flags.BoolVar(&o.json, "json", false, "write JSON to standard output")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "show all differences, also those of wording")
	flags.StringVar(&o.markdown, "markdown", "", "also write Markdown to `FILE`")
	flags.StringVar(&o.html, "html", "", "also write a self-contained HTML page to `FILE`")
	return cmd
}

func (o *diffOptions) run(cmd *cobra.Command, args []string) error {
	if err := o.check(args); err != nil {
		return err
	} else if isSuite(args) {
		return o.runSuite(cmd, args)
	}
	s, err := o.open(cmd)
	if err != nil {
		return err
	}
	defer s.close()
	subjects, isProject, err := o.load(cmd, s, args[0])
	if err != nil {
		return err
	}
	var programs []*script.Program
	for _, one := range subjects {
		programs = append(programs, one.program)
	}
	if err := s.admit(programs...); err != nil {
		return err
	}
	targets, from, err := o.targets(cmd, s, programs)
	if err != nil {
		return err
	}
	var parts []*result.Comparison
	var unwritten error
	for _, one := range subjects {
		if !from.IsZero() {
			if one.program, err = diff.Upgrade(one.program, from.Release); err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
		}
		study := diff.New(s.Runner, one.program, diff.Options{Jobs: o.jobs, Repeat: o.repeat, Fresh: o.fresh, Ignore: o.ignore})
		c, err := study.Compare(cmd.Context(), targets, from)
		if err != nil {
			return err
		}
		if o.html != "" {
			if err := study.AddPairs(cmd.Context(), c, targets); err != nil {
				return err
			}
		}
		c.Root = one.root
		c.RewriteOutput(secret.Find(one.program).Scrub) // a page may end up in a pull request
		c.AddUnchecked(one.unchecked...)
		if o.output != "" && unwritten == nil {
			unwritten = o.follow(cmd, s, study, c, targets)
		}
		parts = append(parts, c)
	}
	s.Progress.Stop()
	c := diff.Sum(projectName(args[0]), parts)
	if err := errors.Join(unwritten, o.write(cmd.OutOrStdout(), cmd.ErrOrStderr(), c, fsx.Permissions(programs[0].IsPrivate()))); err != nil {
		return &result.Refusal{Err: err}
	} else if !c.Agrees() || len(c.Unchecked) > 0 || (c.FailsAt > 0 && isProject) { // a project that runs nowhere has not been compared
		return errSaid
	}
	return nil
}

func (o *diffOptions) check(inputs []string) error {
	if info, err := os.Stat(o.output); err == nil && !info.IsDir() {
		return fmt.Errorf("-o names a folder, and %s is a file", o.output)
	}
	for _, page := range o.pages() {
		if o.output != "" && page.path != "" && sameOutput(filepath.Clean(o.output), page.path) {
			return fmt.Errorf("-o and %s both name %s", page.flag, page.path)
		}
	}
	return checkPages(o.pages(), append([]string{o.project.schemaFile(), o.project.Project.StateFile}, inputs...)...)
}

func (o *diffOptions) pages() []namedOutput {
	return []namedOutput{{"--html", o.html}, {"--markdown", o.markdown}}
}

// A subject is what one comparison runs: a scenario, or the copy of a root module.
type subject struct {
	program *script.Program
	// root is the module's folder, if the project has several.
	root      string
	unchecked []result.Unchecked
}

// load reads a scenario, or imports a project.
func (o *diffOptions) load(cmd *cobra.Command, s *session, path string) (subjects []subject, isProject bool, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, false, err
	} else if info.IsDir() || strings.EqualFold(filepath.Ext(path), ".zip") {
		subjects, err = o.importProject(cmd, s, path)
		return subjects, true, err
	}
	if err := o.refuseFolderFlags(); err != nil {
		return nil, false, err
	}
	p, err := script.Load(path)
	if err == nil && !slices.ContainsFunc(p.Steps, func(s script.Step) bool { return s.Program != nil }) {
		err = fmt.Errorf("%s runs no program, so there is nothing to compare", path)
	}
	return []subject{{program: p}}, false, err
}

func (o *diffOptions) refuseFolderFlags() error {
	forFolder := len(o.project.Steps) > 0
	o.project.folderFlags.VisitAll(func(f *pflag.Flag) { forFolder = forFolder || f.Value.String() != f.DefValue })
	if forFolder {
		return errors.New("--step, --schema, --include and their like are for a project folder; a scenario has its own steps and files")
	}
	return nil
}

func (o *diffOptions) importProject(cmd *cobra.Command, s *session, path string) (subjects []subject, err error) {
	if err := o.project.fill(); err != nil {
		return nil, err
	}
	if o.project.Purpose, o.project.Store = draft.Comparison, s.Store; o.from != "" {
		o.project.Purpose = draft.Upgrade
	}
	if _, err := s.Store.Registry(false); err != nil && o.project.FetchModules {
		return nil, fmt.Errorf("--fetch-modules: %w", err)
	}
	set, _, _ := runner.Matrix(o.versions) // targets reports a bad one
	o.project.ForTofu = set.NamesTofu()
	roots, err := intake.ImportRoots(cmd.Context(), path, o.project.Options)
	if err != nil {
		return nil, err
	}
	for _, imported := range roots {
		if err := checkPages(o.pages(), imported.Read...); err != nil {
			return nil, err
		}
		named, lead := *imported.Scenario, ""
		if named.Name = projectName(path); imported.Root != "" {
			named.Name, lead = filepath.ToSlash(filepath.Join(named.Name, imported.Root)), imported.Root+": "
		}
		named.Path = named.Name + ".txtar"
		for _, note := range imported.Notes {
			s.Progress.Note("%s", text.Plain(lead)+note)
		}
		p, err := script.Check(&named)
		if err != nil {
			return nil, err
		}
		// The flags that mend an input are for one root module.
		for i := 0; imported.Root != "" && i < len(imported.Unchecked); i++ {
			imported.Unchecked[i].Mend += ", on " + imported.Root + " alone"
		}
		subjects = append(subjects, subject{p, imported.Root, imported.Unchecked})
	}
	return subjects, nil
}

func projectName(path string) string {
	abs, _ := filepath.Abs(path)
	return strings.TrimSuffix(filepath.Base(abs), ".zip")
}

// targets returns what to run on, and which of those --from names.
func (o *diffOptions) targets(cmd *cobra.Command, s *session, programs []*script.Program) (targets []runner.Target, from release.Build, err error) {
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
	if targets, err = o.vary(cmd, s, targets, programs...); err != nil {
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
	leads := diff.Leads(c, targets)
	for i, l := range leads {
		name := l.Slug(c.Root)
		if o.taken[name]++; o.taken[name] > 1 {
			name += fmt.Sprint("-", o.taken[name])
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
		if err := writeScenario(cmd.ErrOrStderr(), path, p.Scenario); err != nil {
			return err
		}
		c.Written = append(c.Written, result.Written{File: path, Title: p.Title, Affected: p.Affected.String(), Good: l.Good.Build, Bad: l.Bad.Build})
	}
	return nil
}

func (o *diffOptions) write(stdout, stderr io.Writer, c *result.Comparison, perm os.FileMode) error {
	err := writePages(stderr, perm, c, map[string]func(io.Writer, *result.Comparison) error{o.markdown: render.ComparisonMarkdown, o.html: render.ComparisonHTML})
	if o.json {
		return errors.Join(err, c.WriteJSON(stdout))
	}
	render.NewTerminal(stdout).Comparison(c, o.verbose)
	return err
}
