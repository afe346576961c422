package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var versionRE = text.Regexp(`\d+(?:\.\d+){0,2}`)

// NearestProvider returns the version of a provider that the sources have and that is nearest to
// wanted, or with no wanted version the newest. It meets the constraints if any version does, and
// is otherwise the nearest to the one that they name.
func (s *Store) NearestProvider(ctx context.Context, need tfconfig.Need, wanted string) (string, error) {
	return s.nearestProvider(ctx, need, wanted, nil)
}

// NearestSchema is NearestProvider for ProviderSchema, which needs no source for a schema that is cached.
func (s *Store) NearestSchema(ctx context.Context, need tfconfig.Need, wanted string) (string, error) {
	return s.nearestProvider(ctx, need, wanted, s.schemaVersions(s.providerOf(need.Source)))
}

func (s *Store) nearestProvider(ctx context.Context, need tfconfig.Need, wanted string, atHand []string) (string, error) {
	p := s.providerOf(need.Source)
	if slices.Contains(atHand, wanted) || slices.Contains(s.cachedVersions(p), wanted) {
		return wanted, nil
	}
	offered, err := s.versions(ctx, p, listingLife)
	versions := slices.AppendSeq(atHand, maps.Keys(offered))
	if len(versions) == 0 {
		return "", cmp.Or(err, fmt.Errorf("%s is %w from %v", p.label(""), ErrUnavailable, s.config.Sources))
	}
	if slices.Contains(versions, wanted) {
		return wanted, nil
	}
	chosen, unmet := tfconfig.ChooseVersions(byNearness(versions, wanted), need.Constraints)
	if unmet == "" && len(chosen) > 0 {
		return chosen[0], nil
	}
	return byNearness(versions, cmp.Or(wanted, versionRE().FindString(unmet)))[0], nil
}

// byNearness orders versions by how well they can take the place of wanted: those of its major
// version first, and among them the later ones, which have all that it has. With no wanted version
// the newest is first. Prereleases are last.
func byNearness(versions []string, wanted string) []string {
	major := func(v string) string { return strings.SplitN(v, ".", 2)[0] }
	isLater := func(v string) bool { return wanted != "" && compareVersions(v, wanted) >= 0 }
	rank := func(v string) (rank int) {
		for _, worse := range []bool{strings.Contains(v, "-"), major(v) != major(wanted), !isLater(v)} {
			if rank *= 2; worse {
				rank++
			}
		}
		return rank
	}
	return slices.SortedFunc(slices.Values(versions), func(a, b string) int {
		if isLater(a) {
			return cmp.Or(rank(a)-rank(b), compareVersions(a, b))
		}
		return cmp.Or(rank(a)-rank(b), compareVersions(b, a))
	})
}
