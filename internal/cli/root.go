// Package cli is the command line. Each subcommand has a file: flags in, one call, rendering out.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/text"
)

// The exit statuses besides 0.
const (
	exitNoAnswer    = 1
	exitBadInput    = 2
	exitInterrupted = 130
)

// errSaid ends a command with status 1 when its output has already said why. So does any other
// *result.Refusal, with its reason. Every other error means bad usage or input.
var errSaid error = &result.Refusal{Err: errors.New("")}

// Main runs tfrepro with the process's arguments and returns the exit status. version may be empty.
func Main(version string) int { return execute(rootCommand(), version) }

// BisectMain is Main for the bisect command on its own.
func BisectMain(version string) int { return execute(bisectCommand(), version) }

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tfrepro",
		Short: "Reproduce Terraform core bugs on real releases, with no cloud account",
		Long: `tfrepro makes a Terraform bug one file, runs it on real Terraform and OpenTofu
releases, bisects to the first failing one, and reduces it to a minimal repro.

Exit status: 0 answered, or all as expected; 1 a surprise, or no answer;
2 bad usage or input; 130 interrupted.`,
		Example: `  tfrepro triage issue.md -o triage
  tfrepro record -o bug.txtar -- terraform plan
  tfrepro run scenarios --versions minors,tofu --html results.html`,
	}
	root.AddCommand(
		bisectCommand(),
		triageCommand(), diffCommand(),
		exportCommand(),
		importCommand(),
		mcpCommand(),
		mergeCommand(),
		newCommand(),
		recordCommand(),
		reduceCommand(),
		releasesCommand(),
		reportCommand(),
		runCommand(),
	)
	addCobraCommands(root)
	return root
}

func execute(cmd *cobra.Command, version string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	configure(cmd, version)
	checkStdout := watchStdout(cmd)
	err := checkStdout(cmd.ExecuteContext(ctx))
	return exitStatus(ctx, os.Stderr, cmd.Name(), err)
}

// helpWidth is the columns that --help fits. Flags are wrapped to it, and all other text is written to fit.
const helpWidth = 80

// configure sets what both programs have in common.
func configure(cmd *cobra.Command, version string) {
	cmd.Version, cmd.SilenceErrors, cmd.SilenceUsage = buildVersion(version), true, true
	completeFlags(cmd)
	cmd.SetUsageTemplate(strings.ReplaceAll(cmd.UsageTemplate(), ".FlagUsages ", fmt.Sprintf(".FlagUsagesWrapped %d ", helpWidth)))
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
}

func exitStatus(ctx context.Context, stderr io.Writer, name string, err error) int {
	if status, ok := errors.AsType[commandStatus](err); ok {
		return int(status)
	}
	refusal, refused := errors.AsType[*result.Refusal](err)
	if refused && ctx.Err() == nil && refusal.Evidence != nil && refusal.Evidence.Verdict != result.OK {
		fmt.Fprintf(stderr, "\n%s: %s\n%s\n", refusal.Evidence.Build, refusal.Evidence.Label(), render.Brief(*refusal.Evidence))
	}
	switch {
	case ctx.Err() != nil:
		fmt.Fprintf(stderr, "%s: interrupted\n", name)
		return exitInterrupted
	case err == nil:
		return 0
	case err.Error() != "":
		fmt.Fprintf(stderr, "%s: %s\n", name, text.Plain(err.Error()))
	}
	if refused || errors.Is(err, store.ErrUnavailable) {
		return exitNoAnswer
	}
	return exitBadInput
}

// arguments returns a check for the number of arguments, which says what they should be.
// A most of -1 sets no limit.
func arguments(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || (most >= 0 && len(args) > most) {
			return fmt.Errorf("%s takes %s; see %s --help", cmd.Name(), what, cmd.CommandPath())
		}
		return nil
	}
}

// buildVersion returns the version that the release build set, or else the one that Go recorded.
func buildVersion(version string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(version, info.Main.Version)
	}
	return cmp.Or(version, "(devel)")
}

// addCobraCommands adds help and completion, with the examples that cobra's own lack.
func addCobraCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Example = "  tfrepro help bisect"

	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = "  source <(tfrepro completion bash)\n  tfrepro completion fish | source"
	completion.Args = cobra.ArbitraryArgs
	completion.RunE = func(*cobra.Command, []string) error {
		return errors.New("completion takes bash, zsh, fish or powershell")
	}
	for _, shell := range completion.Commands() {
		shell.Long = text.Wrap(strings.ReplaceAll(shell.Long, "\t", "  "), helpWidth)
		switch name := shell.Name(); name {
		case "fish":
			shell.Example = "  tfrepro completion fish | source"
		case "powershell":
			shell.Example = "  tfrepro completion powershell | Out-String | Invoke-Expression"
		default:
			shell.Example = fmt.Sprintf("  source <(tfrepro completion %s)", name)
		}
	}
}

// completeFlags offers the words that the flags of a command and its subcommands take.
func completeFlags(cmd *cobra.Command) {
	for flag, words := range map[string][]string{
		"versions": {"latest", "minors", "all", "tofu", "tofu@latest", "tofu@minors"},
		"form":     {"terraform", "opentofu"},
	} {
		// It fails only for a command that lacks the flag.
		_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveDefault))
	}
	for _, sub := range cmd.Commands() {
		completeFlags(sub)
	}
}

func completeScenarios(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return []string{"txtar", "txt"}, cobra.ShellCompDirectiveFilterFileExt
}
