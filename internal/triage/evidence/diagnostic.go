package evidence

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
)

var (
	admitsBugRE = regexp.MustCompile(`(?i)is (?:always )?a bug in (?:Terraform|OpenTofu)|panic in function implementation`)
	// namesRE matches the errors that any incomplete draft may give, so that their name must be the report's too.
	namesRE = regexp.MustCompile(`^(?:Reference to undeclared|Unsupported (?:argument|block type)|Missing required argument|` +
		`Unknown variable|Invalid (?:resource type|data source)|No value for required|Call to unknown function)`)
	quotedNameRE = regexp.MustCompile(`"([\w-]+)"`)
)

// AdmitsBug reports whether an error says itself that it is a bug.
func AdmitsBug(d observe.Diagnostic) bool { return admitsBugRE.MatchString(d.String()) }

// heading returns the clauses of a summary. The members of a cycle are all names.
func heading(d observe.Diagnostic) []clause {
	if strings.HasPrefix(d.Summary, "Cycle:") {
		return []clause{{"Cycle"}}
	}
	return clausesOf(d.Summary)
}

// reason returns the clauses of the first sentence of a detail, which says what went wrong.
func reason(d observe.Diagnostic) []clause {
	if all := sentences(d.Detail); len(all) > 0 {
		return all[0]
	}
	return nil
}

func wordsOf(clauses []clause) []string { return slices.Concat(clauses...).words() }

// agrees reports whether a run's diagnostic is one that the report has pasted, perhaps cut short, with
// other names, or in the words of a release nearby.
func agrees(d, pasted observe.Diagnostic) bool {
	if d.Warning != pasted.Warning || !namesAgree(d, pasted.String()) {
		return false
	}
	all := words(pasted.Summary + " " + pasted.Detail)
	covered := func(clauses []clause) bool {
		return !slices.ContainsFunc(clauses, func(c clause) bool { return share(c.words(), all) < 0.6 })
	}
	summary := wordsOf(heading(d))
	if len(summary) == 0 || !covered(heading(d)) || share(summary, words(pasted.Summary)) < 0.6 {
		const telling = 8
		return len(wordsOf(reason(d))) >= telling && share(wordsOf(reason(d)), all) >= 0.9
	}
	// What the report has may be only the start, or the summary alone.
	isStart := share(wordsOf(slices.Concat(heading(pasted), reason(pasted))), words(d.Summary+" "+d.Detail)) >= 0.9
	return isStart || (covered(reason(d)) && len(reason(d)) > 0) || (d.Detail == "" && share(wordsOf(heading(pasted)), words(d.Summary)) >= 0.6)
}

func namesAgree(d observe.Diagnostic, report string) bool {
	names := quotedNameRE.FindAllStringSubmatch(d.Detail, 2)
	if !namesRE.MatchString(d.Summary) || len(names) == 0 || !strings.Contains(report, `"`) {
		return true
	}
	return !slices.ContainsFunc(names, func(m []string) bool { return !strings.Contains(report, m[1]) })
}

// isExpected reports whether the expected behaviour has a diagnostic in the very same words.
func (e *Evidence) isExpected(d observe.Diagnostic) bool {
	return slices.ContainsFunc(slices.Concat(e.expected.errors, e.expected.warnings), func(wanted observe.Diagnostic) bool {
		// Where both are pasted and differ only in a value, that value is the complaint.
		return agrees(d, wanted) && share(words(d.Summary+" "+d.Detail), words(wanted.Summary+" "+wanted.Detail)) == 1
	})
}

// Shows reports whether the report shows a diagnostic anywhere, as actual or as expected. It is then
// the reporter's, and no sign of a broken draft.
func (e *Evidence) Shows(d observe.Diagnostic) bool {
	for _, p := range append(e.parts[:], e.expected) {
		if slices.ContainsFunc(p.errors, func(pasted observe.Diagnostic) bool { return agrees(d, pasted) }) {
			return true
		}
	}
	step := observe.Step{Observation: observe.Observation{Exit: 1, Diagnostics: []observe.Diagnostic{d}}, Stderr: d.String()}
	return len(e.failures(step)) > 0
}

// Expects reports whether the expected behaviour has a diagnostic.
func (e *Evidence) Expects(d observe.Diagnostic) bool {
	return slices.ContainsFunc(e.expected.errors, func(wanted observe.Diagnostic) bool { return agrees(d, wanted) })
}

// quotes returns the clauses of a diagnostic that a passage has and the expected behaviour lacks.
func (e *Evidence) quotes(p passage, clauses []clause) []clause {
	return slices.DeleteFunc(slices.Clone(clauses), func(c clause) bool {
		// "It should not say X" quotes X too, so only pasted output counts against it.
		return !c.quotedIn(p) || c.quotedIn(newPassage(strings.Join(e.expected.Code, "\n")))
	})
}

// errors returns the errors of a step that the report shows. One that the title quotes, or that
// admits to a bug, is what the report is about, and then stands alone.
func (e *Evidence) errors(step observe.Step) (clues []Clue) {
	p := e.telling()
	for _, d := range step.Errors() {
		all := slices.Concat(heading(d), clausesOf(d.Detail))
		inTitle := e.quotes(e.title, all)
		var isShown bool
		switch {
		case e.isExpected(d), d.OnlyAnnounces():
		case len(p.errors) > 0:
			isShown = slices.ContainsFunc(p.errors, func(pasted observe.Diagnostic) bool { return agrees(d, pasted) })
		case strings.HasPrefix(d.Summary, "Cycle:"):
			isShown = e.namesCycle()
		case e.anyBug, e.Crashes && len(p.crashes) == 0 && AdmitsBug(d):
			isShown = AdmitsBug(d)
		case len(p.crashes) > 0:
			isShown = AdmitsBug(d) && len(e.quotes(p.passage, reason(d))) > 0
		default:
			isShown = len(inTitle)+len(e.quotes(p.passage, all)) > 0 && namesAgree(d, e.Title+strings.Join(p.Texts(), ""))
		}
		c := Clue{Kind: Error, Step: step, Diagnostic: d, key: e.key(d, p)}
		switch {
		case !isShown, slices.ContainsFunc(clues, func(other Clue) bool { return other.describes(d) }):
		case len(inTitle) > 0, AdmitsBug(d):
			return []Clue{c}
		default:
			clues = append(clues, c)
		}
	}
	// What any incomplete configuration says tells least.
	isCommon := func(c Clue) bool { return namesRE.MatchString(c.Diagnostic.Summary) }
	common := slices.DeleteFunc(slices.Clone(clues), func(c Clue) bool { return !isCommon(c) })
	return append(slices.DeleteFunc(clues, isCommon), common...)
}

// namesCycle reports whether the report speaks of a cycle, which is an error that one word names.
func (e *Evidence) namesCycle() bool { return e.title.has("cycle") || e.telling().has("cycle") }

// key returns the clauses without which a diagnostic is no longer the reported one.
func (e *Evidence) key(d observe.Diagnostic, p part) []clause {
	detail := clausesOf(d.Detail)
	if quoted := e.quotes(e.title, detail); len(quoted) > 0 {
		return quoted
	}
	// If the words are the complaint, or stand where others are expected, all of them count.
	if quoted := e.quotes(p.passage, detail); len(quoted) > 0 && (e.AboutMessage || len(e.expected.errors) > 0) {
		return quoted
	}
	if why := reason(d); len(why) > 0 {
		return why
	}
	return heading(d)
}

// describes reports whether a diagnostic is the clue's, perhaps reworded.
func (c Clue) describes(d observe.Diagnostic) bool {
	others := slices.Concat(heading(d), clausesOf(d.Detail))
	return d.Warning == c.Diagnostic.Warning && namesAgree(c.Diagnostic, d.String()) &&
		!slices.ContainsFunc(c.key, func(k clause) bool { return !slices.ContainsFunc(others, k.resembles) })
}

func (c Clue) counterpart(step observe.Step) (observe.Diagnostic, bool) {
	if i := slices.IndexFunc(step.Diagnostics, c.describes); i >= 0 {
		return step.Diagnostics[i], true
	}
	return observe.Diagnostic{}, false
}

// warnings returns the warnings of a step that the report complains of. Output that is pasted for
// another reason often has a warning in it, so the report must speak of one, or expect the rest without it.
func (e *Evidence) warnings(step observe.Step) (clues []Clue) {
	p := e.telling()
	if !e.AboutWarning && len(e.expected.Code) == 0 {
		return nil
	}
	for _, d := range step.Diagnostics {
		isPasted := slices.ContainsFunc(slices.Concat(p.warnings, e.parts[1].warnings), func(pasted observe.Diagnostic) bool { return agrees(d, pasted) })
		isQuoted := e.AboutWarning && len(e.quotes(e.title, heading(d)))+len(e.quotes(p.passage, slices.Concat(heading(d), reason(d)))) > 0
		if d.Warning && (isPasted || isQuoted) && !e.isExpected(d) && (e.AboutWarning || d.File != "") {
			clues = append(clues, Clue{Kind: Warning, Step: step, Diagnostic: d, key: e.key(d, p), Weak: !e.AboutWarning})
		}
	}
	return clues
}

// Patterns returns symptoms that hold for each of some steps that show the clue. They leave out the
// words in which those differ.
func (c Clue) Patterns(showing []observe.Step) []string {
	var texts, summaries []string
	for _, step := range showing {
		if d, found := c.counterpart(step); found {
			texts, summaries = append(texts, d.String()), append(summaries, d.Summary)
		} else if step.Crashed {
			texts = append(texts, step.Panic)
		}
	}
	join := func(clauses []clause, texts []string) string {
		var parts []string
		for _, k := range clauses {
			parts = append(parts, k.pattern(texts))
		}
		return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ".*")
	}
	var patterns []string
	switch c.Kind {
	case Crash:
		patterns = []string{observe.Crash, join(clausesOf(c.Step.Panic), texts)}
	case Hang:
		patterns = []string{observe.Hang}
	case Error, Warning:
		// A key that is part of the reason may be a few words, which the rest of the reason makes particular.
		key, why := c.key, reason(c.Diagnostic)
		if !slices.ContainsFunc(key, func(k clause) bool { return !slices.ContainsFunc(why, k.resembles) }) {
			key = why
		}
		patterns = []string{join(heading(c.Diagnostic), summaries), join(key, texts)}
	case Given:
		for _, s := range c.Symptoms {
			patterns = append(patterns, s.String())
		}
	case Status, Success, Output:
	}
	return slices.Compact(slices.DeleteFunc(patterns, func(s string) bool { return s == "" }))
}
