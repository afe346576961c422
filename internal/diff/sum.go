package diff

import (
	"cmp"
	"slices"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
)

// Sum returns the comparison of a project, given that of each root module. Releases share a group in it if no
// root module tells them apart. The sum of one comparison is that one.
func Sum(name string, roots []*result.Comparison) *result.Comparison {
	if len(roots) == 1 {
		return roots[0]
	}
	sum := &result.Comparison{Scenario: name, From: roots[0].From, Roots: roots}
	var builds []release.Build
	for _, c := range roots {
		for _, changes := range [][]result.Change{c.Changes, c.Wording} {
			for i := range changes {
				changes[i].Root = c.Root
			}
		}
		sum.Changes, sum.Wording = append(sum.Changes, c.Changes...), append(sum.Wording, c.Wording...)
		sum.LeftOut, sum.Written = append(sum.LeftOut, c.LeftOut...), append(sum.Written, c.Written...)
		sum.Unchecked, sum.FailsAt = append(sum.Unchecked, c.Unchecked...), cmp.Or(sum.FailsAt, c.FailsAt)
		for _, note := range c.Notes {
			sum.Notes = append(sum.Notes, c.Root+": "+note)
		}
		for _, g := range c.Groups {
			builds = append(builds, g.Releases...)
		}
	}
	slices.SortFunc(builds, release.CompareBuilds)
	for _, b := range builds {
		differs := func(other release.Build) bool {
			return slices.ContainsFunc(roots, func(c *result.Comparison) bool {
				return c.GroupOf(b) != c.GroupOf(other) && min(c.GroupOf(b), c.GroupOf(other)) >= 0
			})
		}
		switch i := slices.IndexFunc(sum.Groups, func(g result.Group) bool { return !slices.ContainsFunc(g.Releases, differs) }); {
		case sum.GroupOf(b) >= 0:
		case i >= 0:
			sum.Groups[i].Releases = append(sum.Groups[i].Releases, b)
		default:
			sum.Groups = append(sum.Groups, result.Group{Releases: []release.Build{b}})
		}
	}
	return sum
}
