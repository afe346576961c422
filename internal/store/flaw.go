package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A flaw is why a version that a source lists can never be had from it. It is "" if there is none.
type flaw string

const (
	unbuilt  flaw = "unbuilt"
	unsigned flaw = "unsigned"
)

var errUnsigned = errors.New("no signature to verify it with")

func (s *Store) flawError(f flaw) error {
	if f == unbuilt {
		return s.config.Platforms.noBuild()
	}
	return errUnsigned
}

// NoteLeftOut tells the user which releases a set's ranges and words would hold, if any source had
// a build of them that runs here and can be verified.
func (s *Store) NoteLeftOut(ctx context.Context, set release.Set, pre bool) {
	terraform, tofu := set.Needs()
	named := set.Select(nil, pre)
	for i, needed := range []bool{terraform, tofu} {
		if !needed {
			continue
		}
		p := product{tofu: i == 1}
		c, _ := s.catalogue(ctx, p, listingLife) // whoever lists the set reports a failure
		all := slices.Concat(releasesOf(p, c.sources), releasesOf(p, c.flaws))
		slices.SortFunc(all, release.Compare)
		chosen := set.Select(all, pre)
		for _, f := range []flaw{unbuilt, unsigned} {
			isLeftOut := func(r release.Release) bool {
				return c.flaws[r.Version()] == f && r.IsTofu() == p.tofu && slices.Contains(chosen, r) && !slices.Contains(named, r)
			}
			if n := len(slices.DeleteFunc(slices.Clone(chosen), func(r release.Release) bool { return !isLeftOut(r) })); n > 0 {
				s.Note(fmt.Sprintf("left out %s with %v: %s", text.Count(n, "release"), s.flawError(f), release.Spans(all, isLeftOut)))
			}
		}
	}
}
