// Package release names Terraform and OpenTofu releases, orders them, and describes sets of them.
// It does no I/O.
package release

import "github.com/tfrepro/tfrepro/internal/release"

// A Release is one version of Terraform or OpenTofu. Releases are comparable with ==.
// The zero Release names nothing.
type Release struct{ r release.Release }

// Parse reads the name of one release, such as "1.5.7", "v1.4.0-rc1", "Terraform v1.5.7" or
// "tofu@1.11.5". Releases before 0.12.0 are refused.
func Parse(name string) (Release, error) {
	r, err := release.Parse(name)
	return Release{r}, err
}

// MustParse is Parse for names that are known to be valid. It panics on an error.
func MustParse(name string) Release { return Release{release.MustParse(name)} }

// Compare orders releases: all of Terraform before all of OpenTofu, then by number, with a
// prerelease before its release. It returns -1, 0 or 1.
func Compare(a, b Release) int { return release.Compare(a.r, b.r) }

// IsZero reports whether r names nothing.
func (r Release) IsZero() bool { return r.r.IsZero() }

// IsTofu reports whether r is a release of OpenTofu.
func (r Release) IsTofu() bool { return r.r.IsTofu() }

// IsPrerelease reports whether r is an alpha, a beta, a release candidate or a development build.
func (r Release) IsPrerelease() bool { return r.r.IsPrerelease() }

// Version returns the number without the product, such as "1.4.0-rc1".
func (r Release) Version() string { return r.r.Version() }

// Numbers returns the three numbers of the version.
func (r Release) Numbers() (major, minor, patch int) { return r.r.Numbers() }

// String returns "1.5.7" for Terraform, "tofu@1.11.5" for OpenTofu and "" for the zero Release.
func (r Release) String() string { return r.r.String() }

// MarshalText returns what String does.
func (r Release) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText is Parse, except that an empty text gives the zero Release.
func (r *Release) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		*r = Release{}
		return nil
	}
	*r, err = Parse(string(text))
	return err
}
