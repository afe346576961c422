// Package release names Terraform and OpenTofu releases, orders them, and describes sets of them.
// It does no I/O. Package harness/release is the part of it that is promised to users.
package release

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
)

// A Release is one version of Terraform or OpenTofu. Releases are comparable with ==.
// The zero Release names nothing.
type Release struct {
	tofu bool
	num  [3]int
	pre  string
}

var (
	productRE = text.Regexp(`(?i)^(terraform|opentofu|tofu)(?:\s*@\s*|\s+|$|\b)`)
	numberRE  = text.Regexp(`^[vV]?(\d{1,6})(?:\.(\d{1,6}|[xX*]))?(?:\.(\d{1,6}|[xX*]))?(?:-([0-9A-Za-z][0-9A-Za-z.-]*))?$`)
	preRE     = text.Regexp(`^([A-Za-z]*)[.-]?(\d*)(.*)$`)
)

// Parse reads the name of one release, such as "1.5.7", "v1.4.0-rc1", "Terraform v1.5.7" or
// "tofu@1.11.5". Releases before 0.12.0 are refused.
func Parse(name string) (Release, error) {
	tofu, _, rest := cutProduct(strings.TrimSpace(name))
	r, parts, ok := parseNumber(rest, tofu)
	switch {
	case !ok:
		return Release{}, fmt.Errorf("%q is not a release; write one like 1.5.7 or tofu@1.11.5", name)
	case parts < 3:
		return Release{}, fmt.Errorf("%q is a series, not one release; give the patch number too", name)
	}
	if err := r.supported(); err != nil {
		return Release{}, err
	}
	return r, nil
}

// MustParse is Parse for names that are known to be valid. It panics on an error.
func MustParse(name string) Release {
	r, err := Parse(name)
	if err != nil {
		panic(err)
	}
	return r
}

func cutProduct(s string) (tofu, named bool, rest string) {
	m := productRE().FindStringSubmatch(s)
	if m == nil {
		return false, false, s
	}
	return !strings.EqualFold(m[1], "terraform"), true, s[len(m[0]):]
}

// parseNumber reads a version of one to three numbers and reports how many were given.
func parseNumber(s string, tofu bool) (r Release, parts int, ok bool) {
	m := numberRE().FindStringSubmatch(s)
	if m == nil {
		return Release{}, 0, false
	}
	r = Release{tofu: tofu, pre: strings.ToLower(m[4])}
	for i, text := range m[1:4] {
		n, err := strconv.Atoi(text)
		if err != nil {
			continue
		}
		if parts != i { // a number after a wildcard
			return Release{}, 0, false
		}
		r.num[i] = n
		parts++
	}
	return r, parts, r.pre == "" || parts == 3
}

func (r Release) supported() error {
	if r.num[0] == 0 && r.num[1] < 12 {
		return fmt.Errorf("%s is too old: releases from 0.12.0 on are supported", r.label())
	}
	return nil
}

// IsZero reports whether r names nothing.
func (r Release) IsZero() bool { return r == Release{} }

// IsTofu reports whether r is a release of OpenTofu.
func (r Release) IsTofu() bool { return r.tofu }

// IsPrerelease reports whether r is an alpha, a beta, a release candidate or a development build.
func (r Release) IsPrerelease() bool { return r.pre != "" }

// Series returns the first two numbers, such as "1.5".
func (r Release) Series() string {
	major, minor, _ := r.Numbers()
	return fmt.Sprintf("%d.%d", major, minor)
}

// Version returns the number without the product, such as "1.4.0-rc1".
func (r Release) Version() string {
	v := fmt.Sprintf("%d.%d.%d", r.num[0], r.num[1], r.num[2])
	if r.pre != "" {
		v += "-" + r.pre
	}
	return v
}

// Numbers returns the three numbers of the version.
func (r Release) Numbers() (major, minor, patch int) { return r.num[0], r.num[1], r.num[2] }

// String returns "1.5.7" for Terraform, "tofu@1.11.5" for OpenTofu and "" for the zero Release.
func (r Release) String() string {
	if r.IsZero() {
		return ""
	}
	return r.label()
}

func (r Release) label() string {
	if r.tofu {
		return "tofu@" + r.Version()
	}
	return r.Version()
}

// Compare orders releases: all of Terraform before all of OpenTofu, then by number, with a
// prerelease before its release. It returns -1, 0 or 1.
func Compare(a, b Release) int {
	if a.tofu != b.tofu {
		if a.tofu {
			return 1
		}
		return -1
	}
	return cmp.Or(slices.Compare(a.num[:], b.num[:]), comparePre(a.pre, b.pre))
}

// comparePre compares the trailing number as a number, so that beta2 comes before beta10.
func comparePre(a, b string) int {
	if a == "" || b == "" {
		return cmp.Compare(len(b), len(a))
	}
	x, y := preRE().FindStringSubmatch(a), preRE().FindStringSubmatch(b)
	return cmp.Or(
		cmp.Compare(x[1], y[1]),
		cmp.Compare(len(x[2]), len(y[2])),
		cmp.Compare(x[2], y[2]),
		cmp.Compare(a, b),
	)
}

// Follows reports whether r is the very next patch release after other.
func (r Release) Follows(other Release) bool {
	other.num[2]++
	return r == other && !r.IsPrerelease()
}

// Before reports whether r's number is lower than a Terraform version, whichever product r is.
// A prerelease counts as its release, since it has that release's features.
func (r Release) Before(version string) bool {
	limit := MustParse(version)
	return slices.Compare(r.num[:], limit.num[:]) < 0
}

// ParseNumber reads a provider's version. It is ordered and put in sets as a release of Terraform
// is, but may be of any age.
func ParseNumber(version string) (Release, error) {
	r, parts, ok := parseNumber(strings.TrimSpace(version), false)
	if !ok || parts < 3 {
		return Release{}, fmt.Errorf("%q is not one version; write one like 3.6.0", version)
	}
	return r, nil
}

// Spans names the chosen ones among releases that are in order, with neighbours joined, as in "1.0.0..1.0.4, 1.2.0".
func Spans(releases []Release, isChosen func(Release) bool) string {
	var spans []string
	for i := 0; i < len(releases); i++ {
		if first := i; isChosen(releases[i]) {
			for i+1 < len(releases) && isChosen(releases[i+1]) && releases[i+1].tofu == releases[i].tofu {
				i++
			}
			if spans = append(spans, releases[first].String()); i > first {
				spans[len(spans)-1] += ".." + releases[i].Version()
			}
		}
	}
	return strings.Join(spans, ", ")
}
