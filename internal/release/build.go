package release

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

// A Build says what a scenario was run on: a published release, a binary of the user's, or the
// build of a commit, with the version of each provider that is varied. Builds are comparable with ==,
// and the zero Build names nothing.
type Build struct {
	// Release is the release that the binary is, or says that it is.
	Release
	// Own marks a binary of the user's. Path is set only where two in a run have the same Release.
	Own  bool
	Path string
	// Commit is the full hash of the commit that the binary was built from.
	Commit string
	// Varied holds the providers whose versions the user chose, in order of source, then zero values.
	Varied [MaxVaried]Provider
}

// MaxVaried is how many providers can be varied at once.
const MaxVaried = 4

// A Provider is one version of a real provider.
type Provider struct {
	// Source is its address, such as "hashicorp/random".
	Source string
	Number Release
}

// String returns "random 3.6.0".
func (p Provider) String() string { return path.Base(p.Source) + " " + p.Number.Version() }

// IsZero reports whether b names nothing.
func (b Build) IsZero() bool { return b == Build{} }

// Core returns b without its providers.
func (b Build) Core() Build {
	b.Varied = [MaxVaried]Provider{}
	return b
}

// Providers returns the providers that are varied.
func (b Build) Providers() []Provider {
	return slices.DeleteFunc(b.Varied[:], func(p Provider) bool { return p.Source == "" })
}

// With returns b with a version of a provider, in place of any other version of it. Beyond MaxVaried
// providers it changes nothing.
func (b Build) With(p Provider) Build {
	all := append(slices.DeleteFunc(b.Providers(), func(other Provider) bool { return other.Source == p.Source }), p)
	if len(all) <= MaxVaried {
		slices.SortFunc(all, compareProviders)
		copy(b.Varied[:], all)
	}
	return b
}

// VersionOf returns the version of a varied provider, or the zero Release.
func (b Build) VersionOf(source string) Release {
	for _, p := range b.Providers() {
		if p.Source == source {
			return p.Number
		}
	}
	return Release{}
}

// String returns "1.5.7", "1.5.7=./path", "1.5.7+random@3.6.0", or the start of a commit's hash.
func (b Build) String() string { return b.format(fmt.Sprintf("%.10s", b.Commit), path.Base) }

// MarshalText is String with a commit's whole hash, and a provider's whole source.
func (b Build) MarshalText() ([]byte, error) {
	return []byte(b.format(b.Commit, func(source string) string { return source })), nil
}

func (b Build) format(commit string, name func(source string) string) string {
	s := cmp.Or(commit, b.Release.String())
	for _, p := range b.Providers() {
		s += "+" + name(p.Source) + "@" + p.Number.Version()
	}
	if b.Path != "" && commit == "" {
		s += "=" + b.Path
	}
	return s
}

// UnmarshalText reads what MarshalText wrote.
func (b *Build) UnmarshalText(text []byte) error {
	name, file, own := strings.Cut(string(text), "=")
	parts := strings.Split(name, "+")
	r, err := Parse(parts[0])
	if err != nil {
		*b = Build{Commit: string(text)}
		return nil //nolint:nilerr // what is no release is a commit
	}
	*b = Build{Release: r, Own: own, Path: file}
	for _, part := range parts[1:] {
		source, version, _ := strings.Cut(part, "@")
		number, err := ParseNumber(version)
		if err != nil {
			return err
		}
		*b = b.With(Provider{source, number})
	}
	return nil
}

// CompareBuilds orders builds by release, with a published one first, and then by their providers.
func CompareBuilds(a, b Build) int {
	return cmp.Or(Compare(a.Release, b.Release), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Commit, b.Commit),
		slices.CompareFunc(a.Varied[:], b.Varied[:], compareProviders))
}

func compareProviders(a, b Provider) int {
	return cmp.Or(cmp.Compare(a.Source, b.Source), Compare(a.Number, b.Number))
}

// Names returns the names of builds.
func Names(builds []Build) []string {
	names := make([]string, len(builds))
	for i, b := range builds {
		names[i] = b.String()
	}
	return names
}
