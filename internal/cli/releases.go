package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/text"
)

func releasesCommand() *cobra.Command {
	cmd := listCommand("releases")
	cmd.Short = "List, install and prune releases"
	cmd.Example = `  tfrepro releases
  tfrepro releases install 1.9.8,1.10.0
  tfrepro releases prune --older-than 7d`
	cmd.AddCommand(listCommand("list"), installCommand(), pruneCommand())
	return cmd
}

// withSet opens a session for a command whose arguments are a release set.
func withSet(fallback string, run func(*cobra.Command, *session, release.Set) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		var set release.Set
		if text := cmp.Or(strings.Join(args, " || "), fallback); text != "" {
			var err error
			if set, err = release.ParseSet(text); err != nil {
				return err
			}
			if len(set.Binaries()) > 0 {
				return errors.New("a binary of your own stays where it is; the cache holds only releases")
			}
		}
		s, err := new(runFlags).open(cmd)
		if err != nil {
			return err
		}
		defer s.close()
		return run(cmd, s, set)
	}
}

type listedRelease struct {
	Release string   `json:"release"`
	Cached  bool     `json:"cached"`
	Sources []string `json:"sources"`
}

func listCommand(name string) *cobra.Command {
	var pre, refresh, asJSON bool
	var provider string
	cmd := &cobra.Command{
		Use:     name + " [SET]",
		Short:   "List the releases that the cache and the sources have",
		Example: "  tfrepro releases list minors\n  tfrepro releases list 1.10 --pre --json\n  tfrepro releases list --provider random",
		Args:    cobra.ArbitraryArgs,
	}
	cmd.RunE = withSet("", func(cmd *cobra.Command, s *session, set release.Set) (err error) {
		var listed []listedRelease
		if provider != "" {
			listed, err = listProvider(cmd, s, provider, set, pre, refresh)
		} else {
			listed, err = list(cmd, s, set, pre, refresh)
		}
		if err != nil {
			return err
		}
		if asJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(struct {
				Schema   int             `json:"schema"`
				Releases []listedRelease `json:"releases"`
			}{result.Schema, listed})
		}
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "RELEASE\tCACHED\tSOURCES")
		for _, l := range listed {
			cached := "no"
			if l.Cached {
				cached = "yes"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\n", l.Release, cached, cmp.Or(strings.Join(l.Sources, ", "), "none"))
		}
		return table.Flush()
	})
	cmd.Flags().BoolVar(&pre, "pre", false, "let ranges and words include prereleases")
	cmd.Flags().BoolVar(&refresh, "refresh", false, "ask the sources even if their lists are recent")
	cmd.Flags().StringVar(&provider, "provider", "", "list the versions of the provider `NAME[=SET]` instead")
	cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON")
	return cmd
}

func list(cmd *cobra.Command, s *session, set release.Set, pre, refresh bool) ([]listedRelease, error) {
	if set.IsZero() {
		set, _ = release.ParseSet("all,tofu")
	}
	var offers []store.Offer
	var errs []error
	terraform, tofu := set.Needs()
	for i, needed := range []bool{terraform, tofu} {
		if !needed && !slices.ContainsFunc(set.Select(nil, pre), func(r release.Release) bool { return r.IsTofu() == (i == 1) }) {
			continue
		}
		found, err := s.Store.Offers(cmd.Context(), i == 1, refresh)
		offers, errs = append(offers, found...), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil && len(offers) == 0 {
		return nil, err
	}
	s.Store.NoteLeftOut(cmd.Context(), set, pre)
	return selectOffers(offers, set, pre), nil
}

// listProvider is list for a provider. A set among the arguments comes before one in the flag.
func listProvider(cmd *cobra.Command, s *session, flag string, set release.Set, pre, refresh bool) ([]listedRelease, error) {
	source, inFlag, err := runner.ParseAxis(flag)
	if err != nil {
		return nil, fmt.Errorf("--provider: %w", err)
	}
	if set.IsZero() {
		set = inFlag
	}
	offers, err := s.Store.ProviderOffers(cmd.Context(), source, refresh)
	if err == nil && len(offers) == 0 {
		err = fmt.Errorf("the provider %s is %w from the sources", source, store.ErrUnavailable)
	}
	return selectOffers(offers, set, pre), err
}

func selectOffers(all []store.Offer, set release.Set, pre bool) []listedRelease {
	offers := map[release.Release]store.Offer{}
	var available []release.Release
	for _, o := range all {
		offers[o.Release], available = o, append(available, o.Release)
	}
	listed := []listedRelease{}
	for _, r := range set.Select(available, pre) {
		listed = append(listed, listedRelease{r.String(), offers[r].Cached, append([]string{}, offers[r].Sources...)})
	}
	return listed
}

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
		s.Progress.Stop()
		for i, t := range targets {
			if errs[i] == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "%s\t%s\n", t, binaries[i].Path)
			}
		}
		if err != nil {
			return &result.Refusal{Err: errors.Join(errs...)}
		}
		return nil
	})
	cmd.Flags().BoolVar(&pre, "pre", false, "let ranges and words include prereleases")
	return cmd
}

type pruneOptions struct {
	all, dryRun bool
	olderThan   time.Duration
}

func pruneCommand() *cobra.Command {
	var o pruneOptions
	cmd := &cobra.Command{
		Use:   "prune [SET]",
		Short: "Remove binaries and results from the cache",
		Long: `Prune removes the releases in SET. Without SET it removes binaries that were
last used, and results that were stored, more than 30 days ago. It leaves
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
		if !o.dryRun {
			pruneReceipts(s.Store.Dir(), before)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s %s\n", verb, text.Count(count, "result"))
	} else if !matched {
		fmt.Fprintf(cmd.OutOrStdout(), "the cache holds nothing to remove in %s\n", set)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s in all, from %s\n", text.Size(freed), s.Store.Dir())
	if len(errs) > 0 {
		return &result.Refusal{Err: errors.Join(errs...)}
	}
	return nil
}
