package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfrepro/tfrepro/internal/bisect"
	"github.com/tfrepro/tfrepro/internal/diff"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/text"
)

type bisectOptions struct {
	runFlags
	good, bad, versions, repo, build, provider string
	pre, all, fresh, json, change              bool
	downloads                                  downloadBudget
	ignore                                     patterns
}

func bisectCommand() *cobra.Command {
	var o bisectOptions
	cmd := &cobra.Command{
		Use:   "bisect SCENARIO",
		Short: "Find the release or the commit in which a bug came or went",
		Long: `With --good older than --bad, bisect finds the first bad release, and with
--good newer the first fixed one. With only --bad, or neither, it finds both.
It steps round releases that cannot be judged, and allows for a flaky bug.

With --repo and --build it bisects commits, and with --provider the versions of
a provider, on the one release that --versions names. --good and --bad are then
commits or versions. With --change it needs no assertion.`,
		Example: `  tfrepro bisect bug.txtar
  tfrepro bisect bug.txtar --good 1.9.8 --bad 1.10.0
  tfrepro bisect random.txtar --provider random=3.5..3.6 --versions 1.15.5
  tfrepro bisect bug.txtar --repo ../terraform --build "$BUILD" \
    --good v1.3.9 --bad v1.4.0`,
		Args: arguments(1, 1, "one scenario file"),
		RunE: o.run,
	}
	o.register(cmd)
	o.downloads.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.good, "good", "", "a release `V` without the bug; with --repo, a commit")
	flags.StringVar(&o.bad, "bad", "", "a release `V` with the bug; with --repo, a commit")
	flags.StringVar(&o.versions, "versions", "", "the release `SET` to search (default: all)")
	flags.BoolVar(&o.pre, "pre", false, "search prereleases too")
	flags.BoolVar(&o.all, "all", false, "run every release in the set, and report every bad range")
	flags.BoolVar(&o.fresh, "fresh", false, "run even if a result is cached")
	flags.BoolVar(&o.json, "json", false, "write the answer as JSON")
	flags.BoolVar(&o.change, "change", false, "ignore the assertions, and find where behaviour changes between --good and --bad")
	flags.Var(&o.ignore, "ignore", "with --change, drop the differences that match `REGEXP`; may be repeated")
	flags.StringVar(&o.provider, "provider", "", "bisect the versions of the real provider `NAME[=SET]`")
	flags.StringVar(&o.repo, "repo", "", "bisect the commits of the git checkout in `DIR`, which is only read")
	flags.StringVar(&o.build, "build", "", "the shell `CMD` that builds a commit into $TFREPRO_OUT")
	return cmd
}

func (o *bisectOptions) check() error {
	switch {
	case o.change && (o.good == "" || o.bad == "" || o.all):
		return errors.New("--change needs both --good and --bad, and does not go with --all; tfrepro diff compares every release")
	case len(o.ignore) > 0 && !o.change:
		return errors.New("--ignore is for --change")
	case o.repo == "" && o.build == "":
		return nil
	case o.repo == "" || o.build == "" || o.good == "" || o.bad == "":
		return errors.New("a bisect of commits needs all of --repo, --build, --good and --bad")
	case o.versions != "" || o.pre || o.all || o.provider != "":
		return errors.New("--versions, --pre, --all and --provider are for releases, and do not go with --repo")
	}
	return nil
}

func (o *bisectOptions) run(cmd *cobra.Command, args []string) error {
	if err := o.check(); err != nil {
		return err
	}
	program, err := load(cmd, args[0])
	if err != nil {
		return err
	}
	s, err := o.open(cmd, program)
	if err != nil {
		return err
	}
	defer s.close()
	answer, err := o.search(cmd, s, program)
	s.Progress.Stop()
	refusal, refused := errors.AsType[*result.Refusal](err)
	if cmd.Context().Err() != nil || (err != nil && !refused) {
		return err
	}
	if refused {
		for _, note := range answer.Notes {
			s.Progress.Printf("%s", text.Plain(note))
		}
		answer.Ranges, answer.Changes, answer.Confidence, answer.Notes = nil, nil, 0, append(answer.Notes, refusal.Error())
	}
	if o.json {
		return errors.Join(err, answer.WriteJSON(cmd.OutOrStdout()))
	}
	if !refused {
		s.Progress.Printf("")
		render.NewTerminal(cmd.OutOrStdout()).Answer(answer)
		o.printCommands(cmd, args[0], answer)
	}
	return err
}

func (o *bisectOptions) search(cmd *cobra.Command, s *session, p *script.Program) (*result.Answer, error) {
	b := &bisect.Bisector{Runner: s.Runner, Program: p, Jobs: o.jobs, Repeat: o.repeat, Fresh: o.fresh, Budget: o.downloads.budget}
	if o.all && b.Budget == nil { // it asks for every release
		b.Budget = store.NewBudget(store.Unlimited)
	}
	study := func() *diff.Study {
		return diff.New(s.Runner, p, diff.Options{Jobs: o.jobs, Repeat: o.repeat, Fresh: o.fresh, Ignore: o.ignore, Quiet: true})
	}
	commits := bisect.CommitRequest{Repo: o.repo, Build: o.build, Good: o.good, Bad: o.bad}
	if o.repo != "" && o.change {
		return b.ChangeInCommits(cmd.Context(), study(), commits)
	} else if o.repo != "" {
		return b.Commits(cmd.Context(), commits)
	}
	req, err := o.request(cmd, s, p)
	if err != nil {
		return nil, err
	} else if o.change {
		return b.ChangeInReleases(cmd.Context(), study(), req)
	}
	return b.Releases(cmd.Context(), req)
}

// providerRequest is request with --provider. The core is the reported release, or else the newest,
// unless --versions names one.
func (o *bisectOptions) providerRequest(cmd *cobra.Command, s *session, p *script.Program) (bisect.Request, error) {
	req := bisect.Request{All: o.all}
	core, err := s.target(cmd, "--versions", cmp.Or(o.versions, p.Reported.String(), "latest"))
	if err != nil {
		return req, fmt.Errorf("with --provider, %w", err)
	}
	axis, err := s.Axis(cmd.Context(), o.provider, []*script.Program{p}, []runner.Target{*core}, o.pre)
	if err != nil {
		return req, fmt.Errorf("--provider: %w", err)
	}
	req.Core, req.Axis = *core, &axis
	end := func(flag, version string) (*runner.Target, error) {
		if version == "" {
			return nil, nil
		}
		number, err := release.ParseNumber(version)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		return new(axis.At(*core, number)), nil
	}
	if req.Good, err = end("--good", o.good); err == nil {
		req.Bad, err = end("--bad", o.bad)
	}
	return req, err
}

func (o *bisectOptions) request(cmd *cobra.Command, s *session, p *script.Program) (req bisect.Request, err error) {
	if o.provider != "" {
		return o.providerRequest(cmd, s, p)
	}
	req.Pre, req.All = o.pre, o.all
	if o.versions != "" {
		if req.Versions, err = release.ParseSet(o.versions); err != nil {
			return req, fmt.Errorf("--versions: %w", err)
		}
	}
	if req.Good, err = s.target(cmd, "--good", o.good); err != nil {
		return req, err
	}
	req.Bad, err = s.target(cmd, "--bad", o.bad)
	return req, err
}

// printCommands writes the command that repeats the bisect, and those that go on to the commit.
func (o *bisectOptions) printCommands(cmd *cobra.Command, path string, a *result.Answer) {
	w := cmd.OutOrStdout()
	base := "tfrepro bisect " + text.ShellQuote(path)
	again, kept := base, ""
	cmd.Flags().Visit(func(f *pflag.Flag) {
		flag := " --" + f.Name
		switch {
		case f.Name == "ignore":
			flag = ""
			for _, re := range o.ignore {
				flag += " --ignore " + text.ShellQuote(re.String())
			}
		case f.Value.Type() != "bool":
			flag += " " + text.ShellQuote(f.Value.String())
		case f.Value.String() == "false":
			return
		}
		again += flag
		if slices.Contains([]string{"sandbox", "no-sandbox", "memory", "faithful", "repeat", "change", "ignore"}, f.Name) {
			kept += flag
		}
	})
	if o.bad == "" && o.good == "" && !o.all && !a.Anchor.IsZero() && o.versions == "" {
		again += " --bad " + text.ShellQuote(a.Anchor.String())
	}
	fmt.Fprintf(w, "\nTo repeat this:\n  %s\n", again)
	if i := slices.IndexFunc(a.Blames, result.Blame.Decides); i >= 0 {
		fmt.Fprintf(w, "To find the provider's version:\n  %s --provider %s --versions %s\n",
			base+kept, a.Blames[i].Bad.Source, text.ShellQuote(a.Blames[i].Core.String()))
	}
	if o.repo == "" && o.provider == "" {
		printCommitBisects(w, base+kept, a)
	}
}

func printCommitBisects(w io.Writer, base string, a *result.Answer) {
	var commands []string
	for _, r := range a.Ranges {
		for _, e := range []*result.Edge{r.Start, r.End} {
			if e != nil && !e.Good.IsZero() {
				commands = append(commands, fmt.Sprintf("  %s --repo DIR --build CMD --good v%s --bad v%s\n",
					base, e.Good.Version(), e.Bad.Version()))
			}
		}
	}
	if len(commands) > 0 {
		fmt.Fprintf(w, "To find the commit (DIR is your checkout, and CMD builds it into $TFREPRO_OUT):\n%s",
			strings.Join(commands, ""))
	}
}
