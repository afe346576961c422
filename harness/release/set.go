package release

import (
	"fmt"

	"github.com/tfrepro/tfrepro/internal/release"
)

// A Set is a set of releases as written in a flag, a variable or a header. The zero Set is empty.
type Set struct{ s release.Set }

// ParseSet reads a release set. Its forms are joined by commas or "||":
//
//	1.5.7, v1.9.8, tofu@1.11.5  releases
//	1.9, 1.9.x, 1.3.9..1.5.7    a series, an inclusive range
//	>= 1.4.0, < 1.4.3           constraints; neighbours must all hold
//	latest, minors, all, tofu   words; also tofu@latest and tofu@minors
//
// A form that does not say tofu means Terraform. The path of a binary, which tfrepro's flags
// also take, is an error: it is no Release.
func ParseSet(text string) (Set, error) {
	s, err := release.ParseSet(text)
	if binaries := s.Binaries(); len(binaries) > 0 {
		return Set{}, fmt.Errorf("release set %q: %s is a path, and not a release", text, binaries[0].Path)
	}
	return Set{s}, err
}

// String returns the set as it was written.
func (s Set) String() string { return s.s.String() }

// Contains reports whether r is in s. The words "latest" and "minors" depend on which releases
// exist, so here they hold nothing; Select gives them their meaning.
func (s Set) Contains(r Release) bool { return !r.IsZero() && s.s.Contains(r.r) }

// Select returns the releases to run, in order: those that s names exactly, whether available
// or not, and the available ones that its ranges and words hold. Ranges and words leave
// prereleases out unless pre is set or one of their ends is a prerelease.
func (s Set) Select(available []Release, pre bool) []Release {
	var among []release.Release
	for _, r := range available {
		if !r.IsZero() {
			among = append(among, r.r)
		}
	}
	var selected []Release
	for _, r := range s.s.Select(among, pre) {
		selected = append(selected, Release{r})
	}
	return selected
}
