package release

import "slices"

// A Set is a set of releases as written in a flag, a variable or a header. The zero Set is empty.
type Set struct {
	text     string
	terms    []term
	binaries []Binary
}

// A Binary is a program of the user's that a Set names by its path.
type Binary struct {
	Path string
	// Release is what the set calls it, or zero if the program has to be asked.
	Release Release
}

type word int

const (
	noWord word = iota
	wordLatest
	wordMinors
)

// A term holds the releases of one product that pass all its bounds. A Set is the union of its terms.
type term struct {
	tofu   bool
	bounds []bound
	exact  Release // set if the term names one release
	word   word
}

// A bound compares the first parts numbers of a release with a limit; with all three, the
// prerelease counts too.
type bound struct {
	op    string
	limit Release
	parts int
}

func (b bound) holds(r Release) bool {
	r.tofu = b.limit.tofu
	c := Compare(r, b.limit)
	if b.parts < 3 {
		c = slices.Compare(r.num[:b.parts], b.limit.num[:b.parts])
	}
	switch b.op {
	case ">":
		return c > 0
	case ">=":
		return c >= 0
	case "<":
		return c < 0
	case "<=":
		return c <= 0
	case "!=":
		return c != 0
	}
	return c == 0
}

func (t term) holds(r Release) bool {
	return t.tofu == r.tofu && !slices.ContainsFunc(t.bounds, func(b bound) bool { return !b.holds(r) })
}

// All returns the set of all releases of Terraform, or of OpenTofu.
func All(tofu bool) Set {
	if tofu {
		return Set{text: "tofu", terms: []term{{tofu: true}}}
	}
	return Set{text: "all", terms: []term{{}}}
}

// String returns the set as it was written.
func (s Set) String() string { return s.text }

// IsZero reports whether s was never given.
func (s Set) IsZero() bool { return s.text == "" }

// Binaries returns the programs that s names by path.
func (s Set) Binaries() []Binary { return slices.Clone(s.binaries) }

// Contains reports whether r is in s. The words "latest" and "minors" hold nothing until Bind
// has given them a meaning.
func (s Set) Contains(r Release) bool {
	return slices.ContainsFunc(s.terms, func(t term) bool { return t.word == noWord && t.holds(r) })
}

// Admits is Contains for a requirement: a set that does not name OpenTofu applies to it by number.
func (s Set) Admits(r Release) bool {
	if !slices.ContainsFunc(s.terms, func(t term) bool { return t.tofu }) {
		r.tofu = false
	}
	return s.Contains(r)
}

// IsRelative reports whether s holds "latest" or "minors", whose meaning depends on what exists.
func (s Set) IsRelative() bool {
	return slices.ContainsFunc(s.terms, func(t term) bool { return t.word != noWord })
}

// Needs reports the products whose list of releases Select and Bind read. A set of exact
// releases needs neither, so it works offline.
func (s Set) Needs() (terraform, tofu bool) {
	for _, t := range s.terms {
		if t.exact.IsZero() {
			terraform, tofu = terraform || !t.tofu, tofu || t.tofu
		}
	}
	return terraform, tofu
}

// Bind returns s with "latest" and "minors" replaced by the stable releases that they stand for.
func (s Set) Bind(available []Release) Set {
	bound := Set{text: s.text, binaries: s.binaries}
	for _, t := range s.terms {
		if t.word == noWord {
			bound.terms = append(bound.terms, t)
			continue
		}
		for _, r := range t.pick(available, false) {
			bound.terms = append(bound.terms, exactTerm(r))
		}
	}
	return bound
}

// Select returns the releases to run, in order: those that s names exactly, whether available
// or not, and the available ones that its ranges and words hold. Ranges and words leave
// prereleases out unless pre is set or one of their ends is a prerelease.
func (s Set) Select(available []Release, pre bool) []Release {
	var out []Release
	for _, t := range s.terms {
		out = append(out, t.pick(available, pre)...)
	}
	slices.SortFunc(out, Compare)
	return slices.Compact(out)
}

func (t term) pick(available []Release, pre bool) []Release {
	if !t.exact.IsZero() {
		available, pre = []Release{t.exact}, true
	}
	pre = pre || slices.ContainsFunc(t.bounds, func(b bound) bool { return b.op != "!=" && b.limit.pre != "" })
	var out []Release
	for _, r := range available {
		if t.holds(r) && (pre || r.pre == "") {
			out = append(out, r)
		}
	}
	slices.SortFunc(out, func(a, b Release) int { return Compare(b, a) })
	switch t.word {
	case wordLatest:
		return out[:min(1, len(out))]
	case wordMinors:
		return slices.CompactFunc(out, func(a, b Release) bool { return a.num[0] == b.num[0] && a.num[1] == b.num[1] })
	}
	return out
}

func exactTerm(r Release) term {
	return term{tofu: r.tofu, exact: r, bounds: []bound{{"=", r, 3}}}
}
