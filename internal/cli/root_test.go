package cli

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfrepro/tfrepro/internal/testenv"
)

// withSubcommands returns a command and all that are under it.
func withSubcommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, withSubcommands(sub)...)
	}
	return all
}

func TestHelpHasExamplesAndFitsItsWidth(t *testing.T) {
	for _, program := range []*cobra.Command{rootCommand(), bisectCommand()} {
		var help strings.Builder
		configure(program, "")
		program.SetOut(&help)
		for _, cmd := range withSubcommands(program) {
			help.Reset()
			program.SetArgs(append(strings.Fields(cmd.CommandPath())[1:], "--help"))
			if err := program.Execute(); err != nil || !strings.Contains(help.String(), "\nExamples:\n") {
				t.Errorf("%s --help has no example: %v\n%s", cmd.CommandPath(), err, &help)
			}
			for _, line := range strings.Split(help.String(), "\n") {
				if utf8.RuneCountInString(line) > helpWidth || strings.Contains(line, "\t") {
					t.Errorf("%s --help does not fit %d columns:\n%s", cmd.CommandPath(), helpWidth, line)
				}
			}
		}
	}
}

// The page describes once, at its end, each flag that three or more commands have with the same meaning.
func TestReferenceIsCurrent(t *testing.T) {
	const width = 125
	type meaning struct{ name, usage, byDefault string }
	var commands []*cobra.Command
	users := map[meaning]int{}
	for _, cmd := range withSubcommands(rootCommand()) {
		if cmd.Name() != "help" && !strings.Contains(cmd.CommandPath(), "completion ") {
			commands = append(commands, cmd)
			cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { users[meaning{f.Name, f.Usage, f.DefValue}]++ })
		}
	}
	var page strings.Builder
	page.WriteString("# Commands\n\n<!-- Generated from internal/cli by \"make docs\". Do not edit. -->\n\n" +
		"This is what `--help` prints, with the [shared flags](#shared-flags) described once, at the end.\n")
	shared := pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, cmd := range commands {
		about := cmd.Long
		if about == "" || cmd.Name() == "completion" {
			about = cmd.Short + "."
		}
		fmt.Fprintf(&page, "\n## %s\n\n```text\n", cmd.CommandPath())
		if usage := strings.TrimSuffix(cmd.UseLine(), " [flags]"); usage != cmd.CommandPath() {
			fmt.Fprintf(&page, "%s\n\n", usage)
		}
		fmt.Fprintf(&page, "%s\n\n", about)
		own := pflag.NewFlagSet("", pflag.ContinueOnError)
		var names []string
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if users[meaning{f.Name, f.Usage, f.DefValue}] < 3 {
				own.AddFlag(f)
				return
			}
			names = append(names, "--"+f.Name)
			if known := shared.Lookup(f.Name); known == nil {
				shared.AddFlag(f)
			} else if known.Usage != f.Usage {
				t.Errorf("the shared flag --%s has two meanings", f.Name)
			}
		})
		page.WriteString(own.FlagUsagesWrapped(width))
		if len(names) > 0 {
			fmt.Fprintln(&page, wordwrap.WrapString("Shared flags: "+strings.Join(names, " "), width))
		}
		if cmd.HasAvailableLocalFlags() {
			page.WriteString("\n")
		}
		fmt.Fprintf(&page, "Examples:\n%s\n```\n", cmd.Example)
	}
	fmt.Fprintf(&page, "\n## Shared flags\n\n```text\n%s```\n", shared.FlagUsagesWrapped(width))
	testenv.Generated(t, "../../docs/commands.md", page.String())
}
