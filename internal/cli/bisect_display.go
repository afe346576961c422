package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfrepro/tfrepro/internal/bisect"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

// printCommands writes the command that repeats the bisect, and those that go on to the commit.
func (o *bisectOptions) printCommands(cmd *cobra.Command, path string, a *bisect.Answer) {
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
	if o.bad == "" && o.good == "" && !o.all && a.Anchor != "" && o.versions == "" {
		again += " --bad " + text.ShellQuote(a.Anchor)
	}
	fmt.Fprintf(w, "\nTo repeat this:\n  %s\n", again)
	if o.repo == "" {
		printCommitBisects(w, base+kept, a)
	}
}

func printCommitBisects(w io.Writer, base string, a *bisect.Answer) {
	var commands []string
	for _, r := range a.Ranges {
		for _, e := range []*bisect.Edge{r.Start, r.End} {
			if e != nil && e.Good != "" {
				commands = append(commands, fmt.Sprintf("  %s --repo DIR --build CMD --good v%s --bad v%s\n",
					base, result.ReleaseOf(e.Good).Version(), result.ReleaseOf(e.Bad).Version()))
			}
		}
	}
	if len(commands) > 0 {
		fmt.Fprintf(w, "To find the commit, with your checkout as DIR and a CMD that builds it into $TFREPRO_OUT:\n%s",
			strings.Join(commands, ""))
	}
}

// A bisectDisplay shows the narrowing range and each probe.
type bisectDisplay struct {
	progress *progress
	lines    *render.Terminal
	bar      *bar
	once     sync.Once
	verdicts map[string]result.Verdict
}

func (d *bisectDisplay) status(detail string) {
	d.once.Do(func() { d.bar = d.progress.bar("bisecting") })
	d.bar.set(0, 0, detail)
}

func (d *bisectDisplay) Step(description string) {
	d.status("")
	d.progress.printf("%s", render.Plain(description))
}

func (d *bisectDisplay) Probed(sum result.Result) {
	name := render.Plain(bisect.Short(sum.Release))
	// Of further runs, only the first and a change of verdict are news.
	switch before := d.verdicts[name]; {
	case before == "":
		d.progress.printf("  %s: %s", name, d.lines.Verdict(sum))
	case sum.Runs == 2 || before != sum.Verdict:
		d.progress.printf("  %s again: %s", name, d.lines.Verdict(sum))
	}
	d.verdicts[name] = sum.Verdict
	d.status(fmt.Sprintf("%s: %s in %s", name, sum.Label(), text.Count(sum.Runs, "run")))
}
