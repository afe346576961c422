// Package anonymize plans the replacement of a user's text in a scenario.
//
// It does not look for what is private. It takes every word for the user's unless it is known to
// be Terraform's, and gives a word the same replacement wherever it stands, so that configuration,
// script, symptoms, state and templates still agree. Each such word is either replaced or reported.
package anonymize

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/reduce/draft"
	"github.com/tfrepro/tfrepro/internal/scenario"
)

// A Kept is text of the user's that is still in the result.
type Kept struct {
	Text string
	// Places are the files that hold it, by their new names, or "the script" or "a file name".
	Places []string
}

// A Plan holds the replacements for one scenario. Each has a key, and any of them can be made.
type Plan struct {
	base        *draft.Draft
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
func New(d *draft.Draft, output string) (*Plan, error) {
	var script strings.Builder
	for line := range strings.Lines(draft.BareScript(d.Scenario)) {
		if key, _, _ := scenario.HeaderLine(line); key != "title" && key != "issue" {
			script.WriteString(line)
		}
	}
	base, err := d.Apply(draft.Patch{Edits: []draft.Edit{{End: len(d.Script), Text: script.String()}}})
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

// settlePatterns decides about the words that only patterns have.
func (p *Plan) settlePatterns(output string) {
	elsewhere := map[string]bool{}
	for _, o := range p.occurrences {
		elsewhere[o.key] = elsewhere[o.key] || !o.isPattern()
	}
	output = strings.ToLower(output)
	messageWords := setOf(strings.Fields(prose)...)
	p.occurrences = slices.DeleteFunc(p.occurrences, func(o occurrence) bool {
		return !elsewhere[o.key] && isWord(o.key) && (messageWords.has(o.key) || draft.Mentions(output, o.key))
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
	for _, o := range p.occurrences {
		if o.class == inSymptom && !o.fixed && !slices.Contains(accepted, o.key) && !slices.Contains(keys, sparing+o.key) {
			keys = append(keys, sparing+o.key)
		}
	}
	return slices.Collect(slices.Chunk(keys, 1))
}

// edits returns the edits for some keys in the files and the script, and those in file names.
func (p *Plan) edits(keys []string) (content []draft.Edit, names map[string][]draft.Edit) {
	chosen := setOf(keys...)
	names = map[string][]draft.Edit{}
	for _, o := range p.occurrences {
		if o.fixed || (!chosen.has(o.key) && (!chosen.has(sparing+o.key) || o.class == inSymptom)) {
			continue
		}
		e := draft.Edit{File: o.file, Start: o.start, End: o.start + len(o.text), Text: likeOriginal(p.neutral[o.key], o)}
		if o.inName {
			names[o.file] = append(names[o.file], e)
		} else {
			content = append(content, e)
		}
	}
	for _, f := range p.base.Files {
		if chosen.has(commentsKey) && p.base.IsHCL(f.Name) {
			content = append(draft.Uncomment(f.Name, f.Data), content...)
		}
	}
	return content, names
}

// Apply makes some of the replacements.
func (p *Plan) Apply(keys []string) (*draft.Draft, error) {
	content, names := p.edits(keys)
	d, err := p.base.Apply(draft.Patch{Edits: content})
	if err != nil {
		return nil, err
	}
	files := slices.Clone(d.Files)
	for i, f := range files {
		files[i].Name = string(draft.Splice([]byte(f.Name), names[f.Name]))
	}
	s, err := scenario.Build(d.Path, d.Script, files)
	if err != nil {
		return nil, err
	}
	return draft.New(s), nil
}

// Kept returns the user's text that is left after these replacements, in order of appearance.
func (p *Plan) Kept(keys []string) []Kept {
	content, names := p.edits(keys)
	byFile := map[string][]draft.Edit{}
	for _, e := range content {
		byFile[e.File] = append(byFile[e.File], e)
	}
	var kept []Kept
	for _, o := range p.occurrences {
		edits, place := byFile[o.file], string(draft.Splice([]byte(o.file), names[o.file]))
		if o.inName {
			edits, place = names[o.file], "a file name"
		} else if o.file == "" {
			place = "the script"
		}
		// Of a phrase that stayed, the user's words that stayed are reported, if it has any.
		hasWords := func(word occurrence) bool {
			return !isPhrase(word.key) && word.file == o.file && word.start >= o.start && word.start < o.start+len(o.text)
		}
		if (isPhrase(o.key) && slices.ContainsFunc(p.occurrences, hasWords)) ||
			slices.ContainsFunc(edits, func(e draft.Edit) bool { return e.Start <= o.start && o.start < e.End }) {
			continue
		}
		i := slices.IndexFunc(kept, func(k Kept) bool { return k.Text == o.text })
		if i < 0 {
			i, kept = len(kept), append(kept, Kept{Text: o.text})
		}
		if !slices.Contains(kept[i].Places, place) {
			kept[i].Places = append(kept[i].Places, place)
		}
	}
	return kept
}
