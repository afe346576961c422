// Package anonymize plans the replacement of a user's text in a scenario.
//
// It does not look for what is private. It takes every word for the user's unless it is known to
// be Terraform's, and gives a word the same replacement wherever it stands, so that configuration,
// script, symptoms, state and templates still agree. Each such word is either replaced or reported,
// and so is a value whose pieces would each be harmless, such as a telephone number.
//
// A scenario is cut into spans (span.go), which a scanner searches for occurrences (scan.go). Those
// with the same key get the same neutral text (neutral.go). The caller finds out by running which
// keys can be replaced. All of it takes time in proportion to the scenario's size.
package anonymize

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A Kept is text of the user's that is still in the result.
type Kept struct {
	Text string
	// Places are the files that hold it, by their new names, or "the script" or "a file name".
	Places []string
}

// A Plan holds the replacements for one scenario. Each has a key, and any of them can be made.
type Plan struct {
	base        *testcase.Case
	occurrences []occurrence
	// neutral holds the replacement for each key.
	neutral map[string]string
}

// An occurrence is a place where a key's text stands.
type occurrence struct {
	span
	key string
	// fixed marks one that cannot be replaced, because no run would notice the harm.
	fixed bool
}

const (
	commentsKey = "\x00comments"
	// sparing before a key replaces its text everywhere but in the symptoms, where the same word
	// may be Terraform's.
	sparing = "\x00sparing "
)

// New plans for a scenario. output is what it printed when it ran, which shows the words of its
// patterns that are Terraform's. The title, the issue and the script's comments always go.
func New(d *testcase.Case, output string) (*Plan, error) {
	var script strings.Builder
	if !d.Anonymized {
		script.WriteString(scenario.AnonymizedLine + "\n")
	}
	for line := range strings.Lines(testcase.BareScript(d.Scenario)) {
		if key, _, _ := scenario.HeaderLine(line); key != "title" && key != "issue" && key != scenario.RecordedKey {
			script.WriteString(line)
		}
	}
	base, err := d.Apply(testcase.Patch{Edits: []tfconfig.Edit{{End: len(d.Script), Text: script.String()}}})
	if err != nil {
		return nil, err
	}
	sc := newScanner(base)
	all := spans(base)
	p := &Plan{base: base}
	for _, s := range all {
		p.occurrences = append(p.occurrences, sc.scan(s)...)
	}
	p.settlePatterns(output)
	p.occurrences = append(p.occurrences, sc.phrases(all, p.occurrences)...)
	p.neutral = sc.neutrals(p.occurrences)
	return p, nil
}

var (
	quotedRE    = text.Regexp(`"(?:[^"\\\n]|\\.)*"`)
	plainWordRE = text.Regexp(`^(?:[A-Za-z][a-z]*|[A-Z]+)$`)
)

// settlePatterns decides about the words that only patterns have.
func (p *Plan) settlePatterns(output string) {
	elsewhere := map[string]bool{}
	for _, o := range p.occurrences {
		elsewhere[o.key] = elsewhere[o.key] || !o.isPattern()
	}
	// What Terraform prints in quotes, or spells like a name, is a value or a name of the user's.
	messageWords := text.SetOf(strings.Fields(prose)...)
	for _, word := range partRE().FindAllString(quotedRE().ReplaceAllString(output, " "), -1) {
		messageWords[strings.ToLower(word)] = messageWords[strings.ToLower(word)] || plainWordRE().MatchString(word)
	}
	p.occurrences = slices.DeleteFunc(p.occurrences, func(o occurrence) bool {
		return !elsewhere[o.key] && isWord(o.key) && messageWords.Has(o.key)
	})
	for i, o := range p.occurrences {
		p.occurrences[i].fixed = !elsewhere[o.key] && o.unchecked && isWord(o.key)
	}
}

// Keys returns all replacements.
func (p *Plan) Keys() []string { return append(slices.Sorted(maps.Keys(p.neutral)), commentsKey) }

// Fallbacks returns what is left to try for the keys that were not accepted, one to a group.
func (p *Plan) Fallbacks(accepted []string) [][]string {
	var keys []string
	done := text.SetOf(accepted...)
	for _, o := range p.occurrences {
		if o.class == inSymptom && !o.fixed && !done.Has(o.key) {
			keys, done[o.key] = append(keys, sparing+o.key), true
		}
	}
	return slices.Collect(slices.Chunk(keys, 1))
}

// edits returns the edits for some keys in the files and the script, and those in file names.
func (p *Plan) edits(keys []string) (content []tfconfig.Edit, names map[string][]tfconfig.Edit) {
	chosen := text.SetOf(keys...)
	names = map[string][]tfconfig.Edit{}
	for _, o := range p.occurrences {
		if o.fixed || (!chosen.Has(o.key) && (!chosen.Has(sparing+o.key) || o.class == inSymptom)) {
			continue
		}
		e := tfconfig.Edit{File: o.file, Start: o.start, End: o.start + len(o.text), Text: likeOriginal(p.neutral[o.key], o)}
		if o.inName {
			names[o.file] = append(names[o.file], e)
		} else {
			content = append(content, e)
		}
	}
	for _, f := range p.base.Files {
		if chosen.Has(commentsKey) && p.base.IsHCL(f.Name) {
			content = append(tfconfig.Uncomment(f.Name, f.Data), content...)
		}
	}
	return content, names
}

// Apply makes some of the replacements.
func (p *Plan) Apply(keys []string) (*testcase.Case, error) {
	content, names := p.edits(keys)
	patch := testcase.Patch{Edits: content, Rename: map[string]string{}}
	for name, edits := range names {
		patch.Rename[name] = string(tfconfig.Splice([]byte(name), edits))
	}
	return p.base.Apply(patch)
}

// Kept returns the user's text that is left after these replacements, in order of appearance.
func (p *Plan) Kept(keys []string) []Kept {
	content, names := p.edits(keys)
	type spot struct {
		place
		at int
	}
	replaced, words := map[spot]bool{}, map[spot]bool{}
	mark := func(edits []tfconfig.Edit, inName bool) {
		for _, e := range edits {
			for at := e.Start; at < e.End; at++ {
				replaced[spot{place{e.File, inName}, at}] = true
			}
		}
	}
	mark(content, false)
	for _, edits := range names {
		mark(edits, true)
	}
	var kept []Kept
	index := map[string]int{}
	for _, o := range p.occurrences { // phrases come last
		// Of a phrase that stayed, the user's words that stayed are reported, if it has any.
		hasWords := false
		for at := o.start; isPhrase(o.key) && at < o.start+len(o.text); at++ {
			hasWords = hasWords || words[spot{o.place, at}]
		}
		if words[spot{o.place, o.start}] = words[spot{o.place, o.start}] || !isPhrase(o.key); hasWords || replaced[spot{o.place, o.start}] {
			continue
		}
		where := cmp.Or(string(tfconfig.Splice([]byte(o.file), names[o.file])), "the script")
		if o.inName {
			where = "a file name"
		}
		if _, seen := index[o.text]; !seen {
			index[o.text], kept = len(kept), append(kept, Kept{Text: o.text})
		}
		if k := &kept[index[o.text]]; !slices.Contains(k.Places, where) {
			k.Places = append(k.Places, where)
		}
	}
	return kept
}
