package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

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
