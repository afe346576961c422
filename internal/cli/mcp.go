package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/backlog"
	"github.com/tfrepro/tfrepro/internal/mcpserver"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/store"
)

func mcpCommand() *cobra.Command {
	var o mcpserver.Options
	var memory size
	var dir string
	input := inputFlags{}
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve triage to a coding agent",
		Long: `Mcp is a Model Context Protocol server on standard input and output. It lets an
agent triage a report with no shell and no files, and every run is in the
sandbox. Have your agent start it: claude mcp add tfrepro -- tfrepro mcp`,
		Example: `  tfrepro mcp
  tfrepro mcp --budget 50s`,
		Args: arguments(0, 0, "no argument"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case o.Budget <= 0:
				return fmt.Errorf("--budget must be more than 0, not %s", o.Budget)
			case input.schemaFile() != "":
				return fmt.Errorf("--schema must be auto or none, not %q", input.schema)
			}
			if dir != "" {
				if _, err := backlog.Read(dir); err != nil {
					return fmt.Errorf("--backlog must be the folder of a backlog that triage wrote: %w", err)
				}
				o.Backlog = newBacklog(cmd.ErrOrStderr(), dir)
			}
			config, err := store.ConfigFromEnv()
			if err = cmp.Or(err, input.fill()); err != nil {
				return err
			}
			o.Version, o.Runner, o.Intake, o.Jobs = cmd.Root().Version, runner.Options{Store: config, Memory: memory.bytes}, input.Options, runtime.GOMAXPROCS(0)
			return mcpserver.New(o).Run(cmd.Context(), &mcp.StdioTransport{})
		},
	}
	cmd.Flags().DurationVar(&o.Budget, "budget", 5*time.Minute, "end a call after `TIME`, with what it has so far")
	cmd.Flags().StringVar(&dir, "backlog", "", "let the agent list what is left of the backlog in `DIR`, and add its proposals there")
	cmd.Flags().Var(&memory, "memory", "end a run that takes more memory than `SIZE`, as for run")
	cmd.Flags().StringVar(&input.schema, "schema", "auto", "`HOW` a draft's stand-ins get their types: auto asks the providers, and none infers them")
	return cmd
}
