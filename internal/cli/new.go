package cli

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/text"
)

//go:embed new.txtar
var starter string

func newCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "new [FILE]",
		Short:   "Write a commented scenario to start from",
		Long:    "New writes a scenario to FILE, which must not exist, or else to standard output.",
		Example: "  tfrepro new my-bug.txtar\n  tfrepro run my-bug.txtar --versions latest",
		Args:    arguments(0, 1, "at most one file name"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || args[0] == "-" {
				_, err := fmt.Fprint(cmd.OutOrStdout(), starter)
				return err
			}
			path := args[0]
			if filepath.Ext(path) == "" {
				path += ".txtar"
			}
			f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			if err != nil {
				return err
			}
			_, err = f.WriteString(starter)
			if err := errors.Join(err, f.Close()); err != nil {
				return errors.Join(err, os.Remove(path))
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "wrote %s; edit it, then: tfrepro run %s\n", path, text.ShellQuote(path))
			return nil
		},
	}
}
