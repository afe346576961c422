package release

import (
	"cmp"
	"fmt"
	"strings"
)

// A Build says what a scenario was run on: a published release, a binary of the user's, or the
// build of a commit. Builds are comparable with ==, and the zero Build names nothing.
type Build struct {
	// Release is the release that the binary is, or says that it is.
	Release
	// Own marks a binary of the user's. Path is set only where two in a run have the same Release.
	Own  bool
	Path string
	// Commit is the full hash of the commit that the binary was built from.
	Commit string
}

// IsZero reports whether b names nothing.
func (b Build) IsZero() bool { return b == Build{} }

// String returns "1.5.7", "1.5.7=./path", or the start of a commit's hash.
func (b Build) String() string {
	switch {
	case b.Commit != "":
		return fmt.Sprintf("%.10s", b.Commit)
	case b.Path != "":
		return b.Release.String() + "=" + b.Path
	}
	return b.Release.String()
}

// MarshalText is String with a commit's whole hash.
func (b Build) MarshalText() ([]byte, error) { return []byte(cmp.Or(b.Commit, b.String())), nil }

// UnmarshalText reads what MarshalText wrote.
func (b *Build) UnmarshalText(text []byte) error {
	name, path, own := strings.Cut(string(text), "=")
	*b = Build{Commit: string(text)}
	if r, err := Parse(name); err == nil {
		*b = Build{Release: r, Own: own, Path: path}
	}
	return nil
}

// CompareBuilds orders builds by release, with a published one first.
func CompareBuilds(a, b Build) int {
	return cmp.Or(Compare(a.Release, b.Release), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Commit, b.Commit))
}

// Names returns the names of builds.
func Names(builds []Build) []string {
	names := make([]string, len(builds))
	for i, b := range builds {
		names[i] = b.String()
	}
	return names
}
