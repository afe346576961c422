package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/store"
)

func installCommand() *cobra.Command {
	var pre bool
	cmd := &cobra.Command{
		Use:     "install SET",
		Short:   "Put releases in the cache, so that they work offline",
		Example: "  tfrepro releases install 1.9.8,1.10.0\n  tfrepro releases install minors,tofu@latest",
		Args:    arguments(1, -1, "a release set"),
	}
	cmd.RunE = withSet("", func(cmd *cobra.Command, s *session, set release.Set) error {
		targets, err := s.Targets(cmd.Context(), set, pre)
		if err != nil {
			return err
		}
		binaries, errs := make([]store.Binary, len(targets)), make([]error, len(targets))
		var downloads errgroup.Group
		downloads.SetLimit(4)
		for i, t := range targets {
			downloads.Go(func() error {
				binaries[i], errs[i] = s.Store.Core(cmd.Context(), t.Release)
				return errs[i]
			})
		}
		err = downloads.Wait()
		s.progress.stop()
		for i, t := range targets {
			if errs[i] == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "%s\t%s\n", t.Name, binaries[i].Path)
			}
		}
		if err != nil {
			return noAnswer{errors.Join(errs...)}
		}
		return nil
	})
	cmd.Flags().BoolVar(&pre, "pre", false, "let ranges and words include prereleases")
	return cmd
}
