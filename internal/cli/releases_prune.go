package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/text"
)

type pruneOptions struct {
	all, dryRun bool
	olderThan   time.Duration
}

func pruneCommand() *cobra.Command {
	var o pruneOptions
	cmd := &cobra.Command{
		Use:   "prune [SET]",
		Short: "Remove binaries and results from the cache",
		Long: `Prune removes the releases in SET. Without SET it removes the binaries that have
not been used, and the results that were stored, more than 30 days ago. It leaves
whatever a running tfrepro is using.`,
		Example: "  tfrepro releases prune\n  tfrepro releases prune '< 1.5'\n  tfrepro releases prune --all --dry-run",
		Args:    cobra.ArbitraryArgs,
		RunE:    withSet("", o.run),
	}
	cmd.Flags().BoolVar(&o.all, "all", false, "remove everything")
	cmd.Flags().Func("older-than", "remove only what has not been used for `TIME`, such as 7d or 12h (default 30d without SET)", o.setAge)
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "only say what would be removed")
	return cmd
}

// setAge reads a Go duration, or a number of days.
func (o *pruneOptions) setAge(value string) (err error) {
	if days, ok := strings.CutSuffix(value, "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		o.olderThan = time.Duration(n) * 24 * time.Hour
	} else {
		o.olderThan, err = time.ParseDuration(value)
	}
	if err != nil || o.olderThan < 0 {
		return errors.New("not a length of time; write one like 30d or 12h")
	}
	return nil
}

func (o *pruneOptions) run(cmd *cobra.Command, s *session, set release.Set) error {
	if o.all && (!set.IsZero() || o.olderThan != 0) {
		return errors.New("--all goes with neither a release set nor --older-than")
	}
	if !o.all && set.IsZero() && !cmd.Flags().Changed("older-than") {
		o.olderThan = 30 * 24 * time.Hour
	}
	before, verb := time.Now().Add(-o.olderThan), "removed"
	if o.dryRun {
		verb = "would remove"
	} else {
		s.Store.Sweep()
	}
	entries := s.Store.Entries()
	var cached []release.Release
	for _, e := range entries {
		cached = append(cached, e.Release)
	}
	set = set.Bind(cached)
	var freed int64
	var errs []error
	matched := false
	for _, e := range entries {
		if (o.olderThan > 0 && e.LastUsed.After(before)) ||
			(!set.IsZero() && (e.Release.IsZero() || !set.Contains(e.Release))) {
			continue
		}
		matched = true
		var err error
		if !o.dryRun {
			err = s.Store.Remove(e)
		}
		switch {
		case errors.Is(err, store.ErrInUse):
			fmt.Fprintf(cmd.OutOrStdout(), "kept %s, which is in use\n", e.Label)
		case err != nil:
			errs = append(errs, fmt.Errorf("removing %s: %w", e.Label, err))
		default:
			freed += e.Size
			fmt.Fprintf(cmd.OutOrStdout(), "%s %s\n", verb, e.Label)
		}
	}
	if set.IsZero() {
		count, size := s.PruneResults(before, o.dryRun)
		freed += size
		fmt.Fprintf(cmd.OutOrStdout(), "%s %s\n", verb, text.Count(count, "result"))
	} else if !matched {
		fmt.Fprintf(cmd.OutOrStdout(), "the cache holds nothing to remove in %s\n", set)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s in all, from %s\n", megabytes(freed), s.Store.Dir())
	if len(errs) > 0 {
		return noAnswer{errors.Join(errs...)}
	}
	return nil
}
