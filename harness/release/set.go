package release

import (
	"fmt"

	"github.com/tfrepro/tfrepro/internal/release"
)

// A Set is a set of releases as written in a header or a flag. The zero Set is empty.
type Set struct{ s release.Set }

// ParseSet reads a release set. Its forms are joined by commas or "||":
//
//	1.5.7, v1.9.8, tofu@1.11.5  releases
//	1.9, 1.9.x, 1.3.9..1.5.7    a series, an inclusive range
//	>= 1.4.0, < 1.4.3           constraints; neighbours must all hold
//	all, tofu                   all of Terraform, all of OpenTofu
//
// A form that does not say tofu means Terraform. "latest", "minors" and the path of a binary, which
// tfrepro's flags also take, are errors here: their meaning takes I/O to find.
func ParseSet(text string) (Set, error) {
	s, err := release.ParseSet(text)
	if s.IsRelative() || len(s.Binaries()) > 0 {
		return Set{}, fmt.Errorf("release set %q: only a run can tell what latest, minors or a path stands for", text)
	}
	return Set{s}, err
}

// String returns the set as it was written.
func (s Set) String() string { return s.s.String() }

// Contains reports whether r is in s.
func (s Set) Contains(r Release) bool { return !r.IsZero() && s.s.Contains(r.r) }
