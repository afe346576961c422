package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/testenv"
)

func TestReferenceIsCurrentAndEveryCommandHasExamples(t *testing.T) {
	root := rootCommand()
	var page strings.Builder
	page.WriteString("# Commands\n\n<!-- Generated from internal/cli by \"make docs\". Do not edit. -->\n")
	var describe func(cmd *cobra.Command)
	describe = func(cmd *cobra.Command) {
		if cmd.Example == "" {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		if cmd.Name() == "help" || (cmd.HasParent() && cmd.Parent().Name() == "completion") {
			return
		}
		about := cmd.Long
		if about == "" || cmd.Name() == "completion" {
			about = cmd.Short + "."
		}
		fmt.Fprintf(&page, "\n## %s\n\n```text\n%s\n\n%s\n", cmd.CommandPath(), strings.TrimSuffix(cmd.UseLine(), " [flags]"), about)
		if flags := cmd.LocalFlags().FlagUsagesWrapped(100); flags != "" {
			fmt.Fprintf(&page, "\nFlags:\n%s", flags)
		}
		fmt.Fprintf(&page, "\nExamples:\n%s\n```\n", cmd.Example)
		for _, sub := range cmd.Commands() {
			describe(sub)
		}
	}
	describe(root)
	testenv.Generated(t, "../../docs/commands.md", page.String())
}
