package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfrepro/tfrepro/internal/bisect"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

type bisectOptions struct {
	runFlags
	good, bad, versions, repo, build string
	pre, all, fresh, json            bool
}

func bisectCommand() *cobra.Command {
	var o bisectOptions
	cmd := &cobra.Command{
		Use:   "bisect SCENARIO",
		Short: "Find the release or the commit in which a bug came or went",
		Long: `With --good older than --bad, bisect finds the first bad release, and with --good
newer the first fixed one. With only --bad, a reported header or nothing, it finds
a bad release itself and then both edges. It steps round releases that cannot be
judged, runs both sides of an edge again, and allows for a flaky bug.

With --repo and --build it bisects commits. The build command runs in a shell, in a
private copy of each commit, and must write the binary to $TFREPRO_OUT.`,
		Example: `  tfrepro bisect bug.txtar
  tfrepro bisect bug.txtar --good 1.3.9 --bad 1.5.7
  tfrepro bisect bug.txtar --all --versions minors
  tfrepro bisect bug.txtar --repo ../terraform --build "$BUILD" --good v1.3.9 --bad v1.4.0`,
		Args: arguments(1, 1, "one scenario file"),
		RunE: o.run,
	}
	o.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.good, "good", "", "a release `V` without the bug; with --repo, a commit")
	flags.StringVar(&o.bad, "bad", "", "a release `V` with the bug; with --repo, a commit")
	flags.StringVar(&o.versions, "versions", "", "the release `SET` to search (default: all)")
	flags.BoolVar(&o.pre, "pre", false, "search prereleases too")
	flags.BoolVar(&o.all, "all", false, "run every release in the set, and report every bad range")
	flags.BoolVar(&o.fresh, "fresh", false, "use no cached result")
	flags.BoolVar(&o.json, "json", false, "write the answer as JSON")
	flags.StringVar(&o.repo, "repo", "", "bisect the commits of the git checkout in `DIR`, which is only read")
	flags.StringVar(&o.build, "build", "", "the shell `CMD` that builds a commit into $TFREPRO_OUT")
	return cmd
}

func (o *bisectOptions) check() error {
	switch {
	case o.repo == "" && o.build == "":
		return nil
	case o.repo == "" || o.build == "" || o.good == "" || o.bad == "":
		return errors.New("a bisect of commits needs all of --repo, --build, --good and --bad")
	case o.versions != "" || o.pre || o.all:
		return errors.New("--versions, --pre and --all are for releases, and do not go with --repo")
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
	s, err := o.open(cmd)
	if err != nil {
		return err
	}
	defer s.close()
	b := &bisect.Bisector{Runner: s.Runner, Program: program, Jobs: o.jobs, Repeat: o.repeat, Fresh: o.fresh}
	var answer *result.Answer
	if o.repo != "" {
		answer, err = b.Commits(cmd.Context(), bisect.CommitRequest{Repo: o.repo, Build: o.build, Good: o.good, Bad: o.bad})
	} else {
		var req bisect.Request
		if req, err = o.request(cmd, s); err == nil {
			answer, err = b.Releases(cmd.Context(), req)
		}
	}
	s.Progress.Stop()
	refusal, refused := errors.AsType[*result.Refusal](err)
	if cmd.Context().Err() != nil || (err != nil && !refused) {
		return err
	}
	if refused {
		for _, note := range answer.Notes {
			s.Progress.Printf("%s", text.Plain(note))
		}
		answer.Ranges, answer.Confidence, answer.Notes = nil, 0, append(answer.Notes, refusal.Error())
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

func (o *bisectOptions) request(cmd *cobra.Command, s *session) (req bisect.Request, err error) {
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
		if f.Value.Type() != "bool" {
			flag += " " + text.ShellQuote(f.Value.String())
		} else if f.Value.String() == "false" {
			return
		}
		again += flag
		if f.Name == "sandbox" || f.Name == "faithful" || f.Name == "repeat" {
			kept += flag
		}
	})
	if o.bad == "" && o.good == "" && !o.all && !a.Anchor.IsZero() && o.versions == "" {
		again += " --bad " + text.ShellQuote(a.Anchor.String())
	}
	fmt.Fprintf(w, "\nTo repeat this:\n  %s\n", again)
	if o.repo == "" {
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
		fmt.Fprintf(w, "To find the commit, with your checkout as DIR and a CMD that builds it into $TFREPRO_OUT:\n%s",
			strings.Join(commands, ""))
	}
}
