package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/store"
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
	cmd := &cobra.Command{
		Use:     name + " [SET]",
		Short:   "List the releases that the cache and the sources have",
		Example: "  tfrepro releases list minors\n  tfrepro releases list 1.10 --pre --json",
		Args:    cobra.ArbitraryArgs,
	}
	cmd.RunE = withSet("all,tofu", func(cmd *cobra.Command, s *session, set release.Set) error {
		listed, err := list(cmd, s, set, pre, refresh)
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
	cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON")
	return cmd
}

func list(cmd *cobra.Command, s *session, set release.Set, pre, refresh bool) ([]listedRelease, error) {
	offers := map[release.Release]store.Offer{}
	var available []release.Release
	var errs []error
	terraform, tofu := set.Needs()
	for i, needed := range []bool{terraform, tofu} {
		if !needed && !slices.ContainsFunc(set.Select(nil, pre), func(r release.Release) bool { return r.IsTofu() == (i == 1) }) {
			continue
		}
		found, err := s.Store.Offers(cmd.Context(), i == 1, refresh)
		errs = append(errs, err)
		for _, o := range found {
			offers[o.Release], available = o, append(available, o.Release)
		}
	}
	if err := errors.Join(errs...); err != nil && len(available) == 0 {
		return nil, err
	}
	listed := []listedRelease{}
	for _, r := range set.Select(available, pre) {
		listed = append(listed, listedRelease{r.String(), offers[r].Cached, append([]string{}, offers[r].Sources...)})
	}
	return listed, nil
}
