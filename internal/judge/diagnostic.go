package judge

import (
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/text"
)

var quotedNameRE = text.Regexp(`"([\w-]+)"`)

// heading returns the clauses of a summary. The members of a cycle are all names.
func heading(d observe.Diagnostic) []clause {
	if d.Is(observe.Cycle) {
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
	pasted.Detail = observe.WithoutTrace(pasted.Detail) // a stack trace has all manner of words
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

// namesAgree reports whether a text has the names in an error that any incomplete draft may give.
func namesAgree(d observe.Diagnostic, report string) bool {
	names := quotedNameRE().FindAllStringSubmatch(d.Detail, 2)
	if !d.Is(observe.Undeclared) || len(names) == 0 || !strings.Contains(report, `"`) {
		return true
	}
	return !slices.ContainsFunc(names, func(m []string) bool { return !strings.Contains(report, m[1]) })
}

func agreesWithAny(d observe.Diagnostic, pasted []observe.Diagnostic) bool {
	return slices.ContainsFunc(pasted, func(one observe.Diagnostic) bool { return agrees(d, one) })
}

// isExpected reports whether the expected behaviour has a diagnostic in the very same words. Where both are
// pasted and differ only in a value, that value is the complaint.
func (j *Judge) isExpected(d observe.Diagnostic) bool {
	return slices.ContainsFunc(slices.Concat(j.expected.errors, j.expected.warnings), func(wanted observe.Diagnostic) bool {
		return agrees(d, wanted) && share(words(d.Summary+" "+d.Detail), words(wanted.Summary+" "+wanted.Detail)) == 1
	})
}

// expects reports whether the expected behaviour has an error like this one.
func (j *Judge) expects(d observe.Diagnostic) bool { return agreesWithAny(d, j.expected.errors) }

// shows reports whether the report shows an error anywhere, as actual or as expected. It is then the reporter's,
// and no sign of a broken draft.
func (j *Judge) shows(d observe.Diagnostic) bool {
	step := observe.Step{Observation: observe.Observation{Exit: 1, Diagnostics: []observe.Diagnostic{d}}, Stderr: d.String()}
	return agreesWithAny(d, j.pasted) || len(j.failures(step)) > 0
}

// quotes returns the clauses of a diagnostic that a passage has and the expected behaviour lacks.
func (j *Judge) quotes(p passage, clauses []clause) []clause {
	// "It should not say X" quotes X too, so only pasted output counts against it.
	expected := newPassage(strings.Join(j.Expected.Code, "\n"))
	return slices.DeleteFunc(slices.Clone(clauses), func(c clause) bool { return !c.quotedIn(p) || c.quotedIn(expected) })
}

// isReported reports whether the report shows an error as what happened: it pastes the error, or else quotes its words.
func (j *Judge) isReported(d observe.Diagnostic) bool {
	switch p := j.happened; {
	case j.isExpected(d), d.Is(observe.Preamble):
		return false
	case len(p.errors) > 0:
		return agreesWithAny(d, p.errors)
	case len(p.crashes) > 0: // a later release may catch the panic
		return d.Is(observe.AdmitsBug) && len(j.quotes(p.passage, reason(d))) > 0
	case d.Is(observe.Cycle): // one word names it
		return j.title.has("cycle") || p.has("cycle")
	case d.Is(observe.AdmitsBug) && (j.isBlank() || english.Crash.Affirmed(j.said)):
		return true
	}
	all := slices.Concat(heading(d), clausesOf(d.Detail))
	return len(j.quotes(j.title, all))+len(j.quotes(j.happened.passage, all)) > 0 && namesAgree(d, j.Happened())
}

// errors returns those of a step that the report shows. One that the title quotes, or that admits to a bug, is what
// the report is about, and stands alone. What any incomplete configuration says tells least.
func (j *Judge) errors(step observe.Step) []Symptom {
	var particular, common []Symptom
	for _, d := range step.Errors() {
		s := Symptom{Kind: Error, Step: step, Diagnostic: d, key: j.key(d)}
		switch {
		case !j.isReported(d), slices.ContainsFunc(slices.Concat(particular, common), func(other Symptom) bool { return other.describes(d) }):
		case d.Is(observe.AdmitsBug), len(j.quotes(j.title, slices.Concat(heading(d), clausesOf(d.Detail)))) > 0:
			return []Symptom{s}
		case d.Is(observe.Undeclared):
			common = append(common, s)
		default:
			particular = append(particular, s)
		}
	}
	return append(particular, common...)
}

// key returns the clauses without which a diagnostic is no longer the reported one.
func (j *Judge) key(d observe.Diagnostic) []clause {
	detail := clausesOf(d.Detail)
	if quoted := j.quotes(j.title, detail); len(quoted) > 0 {
		return quoted
	}
	// If the words are the complaint, all of them count.
	if quoted := j.quotes(j.happened.passage, detail); len(quoted) > 0 && j.isAboutWording() {
		return quoted
	}
	if why := reason(d); len(why) > 0 {
		return why
	}
	return heading(d)
}

// warnings returns those of a step that the report shows. Output that is pasted for another reason often has a
// warning in it, so one is wrong by itself only if the report speaks of it, or expects the rest without it.
func (j *Judge) warnings(step observe.Step) (found []Symptom) {
	for _, d := range step.Diagnostics {
		isQuoted := len(j.quotes(j.title, heading(d)))+len(j.quotes(j.happened.passage, slices.Concat(heading(d), reason(d)))) > 0
		if !d.Warning || j.isExpected(d) || (!isQuoted && !agreesWithAny(d, j.pasted)) {
			continue
		}
		s := Symptom{Kind: Warning, Step: step, Diagnostic: d, key: j.key(d), Needs: ALaterGoodRelease}
		if english.Warning.In(j.complaint()) {
			s.Needs = Nothing
		} else if len(j.Expected.Code) > 0 && d.File != "" {
			s.Needs = AGoodRelease
		}
		found = append(found, s)
	}
	return found
}
