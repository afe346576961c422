package release

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
)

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
	return b.accepts(c)
}

// accepts reports whether b holds for what is below its limit (-1), at it (0) or above it (1).
func (b bound) accepts(c int) bool {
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

// NamesTofu reports whether s names a release, a range or a word of OpenTofu's.
func (s Set) NamesTofu() bool {
	return slices.ContainsFunc(s.terms, func(t term) bool { return t.tofu || t.exact.IsTofu() })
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

var operatorRE = text.Regexp(`^(>=|<=|!=|~>|>|<|=)\s*`)

// ParseSet reads a release set. Its forms are joined by commas or "||":
//
//	1.5.7, v1.9.8, tofu@1.11.5      releases
//	1.9, 1.9.x, 1.3.9..1.5.7        a series, an inclusive range
//	>= 1.4.0, < 1.4.3               constraints; neighbours must all hold
//	latest, minors, all, tofu       words; also tofu@latest and tofu@minors
//	./terraform, 1.4.1=./terraform  a binary
//
// A form that does not say tofu means Terraform. "!=" takes a release out of everything up to the
// nearest "||".
func ParseSet(text string) (Set, error) { return parseSet(text, false) }

// ParseNumbers reads a set of a provider's versions, which has the forms of a release set that
// name no product and no binary.
func ParseNumbers(text string) (Set, error) {
	s, err := parseSet(text, true)
	if err == nil && (len(s.binaries) > 0 || slices.ContainsFunc(s.terms, func(t term) bool { return t.tofu })) {
		return Set{}, fmt.Errorf("%q is not a set of a provider's versions: it names a path or OpenTofu", text)
	}
	return s, err
}

func parseSet(text string, anyAge bool) (Set, error) {
	s := Set{text: strings.TrimSpace(text)}
	if s.text == "" {
		return Set{}, errors.New("the release set is empty")
	}
	for alternative := range strings.SplitSeq(s.text, "||") {
		p := parser{anyAge: anyAge}
		for form := range strings.SplitSeq(alternative, ",") {
			if err := p.form(strings.TrimSpace(form)); err != nil {
				return Set{}, fmt.Errorf("release set %q: %w", s.text, err)
			}
		}
		s.terms = append(s.terms, p.finish()...)
		s.binaries = append(s.binaries, p.binaries...)
	}
	return s, nil
}

// A parser reads one alternative.
type parser struct {
	terms    []term
	binaries []Binary
	excluded []bound
	// open says that the last term is a run of constraints, which the next constraint joins.
	open bool
	// anyAge lets a number below 0.12 pass.
	anyAge bool
}

func (p *parser) form(form string) error {
	if form == "" {
		return errors.New("nothing stands beside a comma or ||")
	}
	if strings.ContainsAny(form, `/\`) {
		return p.binary(form)
	}
	tofu, named, rest := cutProduct(form)
	if m := operatorRE().FindStringSubmatch(rest); m != nil {
		return p.constraint(m[1], rest[len(m[0]):], tofu, named)
	}
	p.open = false
	t := term{tofu: tofu}
	switch lower := strings.ToLower(rest); {
	case lower == "all", lower == "" && !strings.HasSuffix(form, "@"):
	case lower == "latest":
		t.word = wordLatest
	case lower == "minors":
		t.word = wordMinors
	case strings.Contains(rest, ".."):
		return p.span(rest, tofu, named)
	default:
		r, parts, ok := parseNumber(rest, tofu)
		if !ok {
			return fmt.Errorf("%q is not a release, a series, a range, a constraint, a path "+
				"or one of latest, minors, all and tofu", form)
		}
		if err := r.supported(); err != nil && parts > 1 && !p.anyAge {
			return err
		}
		t.bounds = []bound{{"=", r, parts}}
		if parts == 3 {
			t.exact = r
		}
	}
	p.terms = append(p.terms, t)
	return nil
}

func (p *parser) binary(form string) error {
	p.open = false
	b := Binary{Path: form}
	if name, path, ok := strings.Cut(form, "="); ok && !strings.ContainsAny(name, `/\`) {
		r, err := Parse(name)
		if err != nil {
			return err
		}
		b = Binary{Path: strings.TrimSpace(path), Release: r}
	}
	p.binaries = append(p.binaries, b)
	return nil
}

func (p *parser) span(text string, tofu, named bool) error {
	from, to, _ := strings.Cut(text, "..")
	toTofu, toNamed, to := cutProduct(strings.TrimSpace(to))
	from = strings.TrimSpace(from)
	if toNamed && toTofu != tofu {
		if named || from != "" {
			return fmt.Errorf("the range %q has Terraform at one end and OpenTofu at the other", text)
		}
		tofu = toTofu
	}
	t := term{tofu: tofu}
	for _, end := range []struct{ op, text string }{{">=", from}, {"<=", to}} {
		if end.text == "" || (end.op == "<=" && end.text == "latest") {
			continue
		}
		r, parts, ok := parseNumber(end.text, tofu)
		if !ok {
			return fmt.Errorf("%q, an end of the range %q, is not a release or a series", end.text, text)
		}
		t.bounds = append(t.bounds, bound{end.op, r, parts})
	}
	switch {
	case len(t.bounds) == 0:
		return fmt.Errorf("the range %q has no end", text)
	case len(t.bounds) == 2 && !t.bounds[1].holds(t.bounds[0].limit):
		return fmt.Errorf("the range %q runs backwards; put the older release first", text)
	}
	p.terms = append(p.terms, t)
	return nil
}

func (p *parser) constraint(op, operand string, tofu, named bool) error {
	if t, n, rest := cutProduct(operand); n {
		tofu, named, operand = t, n, rest
	}
	if !named && len(p.terms) > 0 && (p.open || op == "!=") {
		tofu = p.terms[len(p.terms)-1].tofu
	}
	r, parts, ok := parseNumber(operand, tofu)
	if !ok {
		return fmt.Errorf("%q after %s is not a version; a comma goes between constraints", operand, op)
	}
	// As in Terraform, a missing number is 0. A wildcard names the series.
	b := bound{op, r, 3}
	if r.pre == "" && strings.ContainsAny(operand, "xX*") {
		b.parts = parts
	}
	if op == "!=" {
		p.excluded = append(p.excluded, b)
		return nil
	}
	if !p.open || p.terms[len(p.terms)-1].tofu != tofu {
		p.terms = append(p.terms, term{tofu: tofu})
	}
	p.open = true
	t := &p.terms[len(p.terms)-1]
	switch op {
	case "~>":
		t.bounds = append(t.bounds, bound{">=", r, 3}, bound{"=", r, max(parts-1, 1)})
	case "=":
		if b.parts == 3 && (p.anyAge || r.supported() == nil) {
			t.exact = r
		}
		fallthrough
	default:
		t.bounds = append(t.bounds, b)
	}
	if t.contradictory() {
		return fmt.Errorf("%s %s contradicts the constraints before it; put || between alternatives", op, operand)
	}
	return nil
}

// contradictory reports whether a lower bound lies above an upper one.
func (t term) contradictory() bool {
	for _, lower := range t.bounds {
		for _, upper := range t.bounds {
			if lower.op[0] != '<' && lower.parts == 3 && upper.op[0] != '>' &&
				!upper.holds(lower.limit) && Compare(lower.limit, upper.limit) >= 0 {
				return true
			}
		}
	}
	return false
}

func (p *parser) finish() []term {
	if len(p.terms) == 0 && len(p.excluded) > 0 {
		p.terms = []term{{tofu: p.excluded[0].limit.tofu}}
	}
	for i, t := range p.terms {
		for _, b := range p.excluded {
			if b.limit.tofu == t.tofu {
				p.terms[i].bounds = append(slices.Clip(p.terms[i].bounds), b)
			}
		}
	}
	return p.terms
}
