package judge

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/text"
)

var (
	spanRE = text.Regexp("`([^`\n]+)`|\"([^\"\n]+)\"")
	// unstableRE matches what no run here would print: an id, a time, a path, or a part that was left out.
	unstableRE = text.Regexp(`[0-9a-f]{8}|\d{6}|\d\d:\d\d|\barn:|(?:^|[" ])/\w+/|` + english.Elision)
)

// statementsIn returns those of some pasted blocks, without the commands that stand among them.
func statementsIn(blocks []string) (all []observe.Statement) {
	for _, block := range blocks {
		if strings.Contains(block, `"serial":`) { // a state file is no output
			continue
		}
		lines := strings.Split(block, "\n")
		for i, line := range lines {
			if command, isPrompted := shell.CutPrompt(line); isPrompted || shell.Starts(command) {
				lines[i] = ""
			}
		}
		all = append(all, observe.Statements(strings.Join(lines, "\n"))...)
	}
	return all
}

func sameAs(s observe.Statement) func(observe.Statement) bool {
	return func(other observe.Statement) bool { return other.Bare == s.Bare }
}

// pastedStatements returns those of the output that the report shows and does not expect. Outside the actual
// behaviour, a block counts only if that has none.
func (j *Judge) pastedStatements() []observe.Statement {
	var all []observe.Statement
	for _, p := range [][]string{j.Actual.Texts(), j.Elsewhere.Texts()} {
		code, prose := p[:len(p)-1], p[len(p)-1]
		for _, m := range spanRE().FindAllStringSubmatch(prose, -1) {
			prose += "\n" + m[1] + m[2]
		}
		// In prose only Terraform's summaries and headings can be told from the reporter's words.
		all = append(statementsIn(code), slices.DeleteFunc(observe.Statements(prose), func(s observe.Statement) bool { return s.Form <= observe.Assignment })...)
		if len(all) > 0 {
			break
		}
	}
	// An assignment in a sentence is mostly configuration, unless the expected behaviour has another value for it.
	wanted := j.expectedStatements()
	for _, s := range assignmentsIn(j.Actual.Prose) {
		if slices.ContainsFunc(wanted, func(other observe.Statement) bool { return other.Key == s.Key }) {
			all = append(all, s)
		}
	}
	return slices.DeleteFunc(all, func(s observe.Statement) bool { return slices.ContainsFunc(wanted, sameAs(s)) })
}

// assignmentsIn returns those that some prose has in spans of code.
func assignmentsIn(prose string) (all []observe.Statement) {
	for _, m := range spanRE().FindAllStringSubmatch(prose, -1) {
		all = append(all, observe.Statements(m[1])...)
	}
	return slices.DeleteFunc(all, func(s observe.Statement) bool { return s.Form != observe.Assignment })
}

func (j *Judge) expectedStatements() []observe.Statement {
	return append(statementsIn(j.Expected.Code), assignmentsIn(j.Expected.Prose)...)
}

// complaint returns the reporter's own words about the behaviour.
func (j *Judge) complaint() string { return j.said + "\n" + j.Expected.Prose }

var literalRE = text.Regexp(`(\w+) *= *("[^"\n]{4,}")`)

// contradicts reports whether the expected behaviour says that a pasted statement is wrong: it pastes something
// else about the same thing, or wants no changes, or wants hidden the value of a name that the statement shows.
func (j *Judge) contradicts(s observe.Statement, config string) bool {
	showsNamed := func(m []string) bool { return strings.Contains(s.Text, m[2]) && text.Mentions(j.complaint(), m[1]) }
	switch {
	case slices.ContainsFunc(j.expectedStatements(), func(other observe.Statement) bool { return other.Key == s.Key }):
		return true
	case s.IsChange() && english.NoChanges.In(j.wanted):
		return true
	}
	return english.Hidden.In(j.Expected.Prose) && slices.ContainsFunc(literalRE().FindAllStringSubmatch(s.Text+"\n"+config, -1), showsNamed)
}

// A place is the output of a step, or a file that it wrote.
type place struct {
	step       observe.Step
	file       string
	statements []observe.Statement
}

// places returns where a run has output, the last step first.
func places(steps []observe.Step) (all []place) {
	for _, step := range slices.Backward(steps) {
		if step.Subcommand != "init" {
			all = append(all, place{step, "", observe.Statements(step.Stdout)})
		}
		for _, name := range slices.Sorted(maps.Keys(step.Files)) {
			all = append(all, place{step, name, observe.Statements(content(step, name))})
		}
	}
	return all
}

// locate finds a pasted statement in a run. An earlier step may print a wrong line rightly, so such a line
// counts only in the last step that speaks of its subject.
func locate(all []place, s observe.Statement, isWrong bool) (Symptom, bool) {
	for _, p := range all {
		if i := slices.IndexFunc(p.statements, sameAs(s)); i >= 0 {
			return Symptom{Kind: Output, Step: p.step, File: p.file, Text: p.statements[i].Text}, true
		}
		if isWrong && s.Key != "" && slices.ContainsFunc(p.statements, func(other observe.Statement) bool { return other.Key == s.Key }) {
			break
		}
	}
	return Symptom{}, false
}

// matchPasted finds the pasted output in a run. isWhole says that the run has every line which it could have:
// a stand-in prints neither the ids nor the defaults of the real provider.
func (j *Judge) matchPasted(t *Trial, steps []observe.Step) (found []Symptom, isWhole bool) {
	all, config := places(steps), t.Program.Config()
	hasState := slices.ContainsFunc(steps[:len(steps)-1], func(s observe.Step) bool { return s.Subcommand == "apply" || s.Subcommand == "import" })
	isWhole = true
	for _, s := range j.pastedStatements() {
		// A first plan creates everything, whether or not the report wants no changes.
		isWrong := j.contradicts(s, config) && (hasState || !s.Routine || !s.IsChange())
		symptom, isShown := locate(all, s, isWrong)
		couldShow := (s.Form != observe.Assignment || text.Mentions(config+"\n"+j.complaint(), s.Key)) && !unstableRE().MatchString(s.Text)
		switch {
		case !isShown && couldShow && isWrong:
			return nil, false
		case !isShown:
			isWhole = isWhole && !couldShow
			continue
		case isWrong:
		case s.Routine:
			symptom.Needs = ALaterGoodRelease
		default:
			symptom.Needs = AGoodRelease
		}
		found = append(found, symptom)
	}
	if wrong := slices.DeleteFunc(slices.Clone(found), func(s Symptom) bool { return s.Needs > Nothing }); len(wrong) > 0 {
		return wrong, true
	}
	return found, isWhole
}

// outputs returns what a run prints or writes of the report, and what it fails to.
func (j *Judge) outputs(t *Trial, steps []observe.Step) []Symptom {
	found, isWhole := j.matchPasted(t, steps)
	if !isWhole {
		return nil
	}
	// The line whose words the reporter uses is likeliest to be the one that is wrong.
	relevance := func(s Symptom) int { return int(100 * share(words(s.Text), words(j.complaint()))) }
	slices.SortStableFunc(found, func(a, b Symptom) int { return relevance(b) - relevance(a) })
	last := steps[len(steps)-1]
	if j.wantsError() && !slices.ContainsFunc(steps, observe.Step.Failed) && !english.Failure.Affirmed(j.Actual.Prose) {
		// Output shows that this is the reporter's run. Without any, success is what a draft that lacks the bug gives too.
		success := Symptom{Kind: Success, Step: last}
		if len(found) == 0 || len(t.Program.Standins.Providers) > 0 {
			success.Needs = AGoodRelease
		}
		return []Symptom{success}
	}
	found = append(found, j.quotedValues(places(steps))...)
	for _, wish := range j.wishes() {
		if !prints(last, "", wish) && !last.Failed() {
			found = append(found, Symptom{Kind: Lack, Step: last, Text: wish, Needs: AGoodRelease})
		}
	}
	return found
}

// quotedValues finds the values that the prose quotes, as in "it returns `null`", among those of a console,
// of outputs, and of the files that a step wrote. The expected behaviour contradicts one if it quotes another.
func (j *Judge) quotedValues(all []place) (found []Symptom) {
	quotedIn := func(texts []string) (values []string) {
		for _, m := range spanRE().FindAllStringSubmatch(texts[len(texts)-1], -1) {
			values = append(values, observe.Bare(m[1]), observe.Bare(m[0]), observe.Bare(m[2]))
		}
		for _, code := range texts[:len(texts)-1] {
			values = append(values, observe.Bare(code))
		}
		return slices.DeleteFunc(values, func(v string) bool { return v == "" })
	}
	got, wanted := quotedIn(j.Actual.Texts()), quotedIn(j.Expected.Texts())
	for _, p := range all {
		values := p.statements
		if whole := strings.TrimSpace(content(p.step, p.file)); p.file != "" && len(whole) < 1<<10 {
			values = append(slices.Clip(values), observe.Statement{Text: whole, Bare: observe.Bare(whole)})
		}
		for _, s := range values {
			_, value, _ := strings.Cut(s.Bare, "=")
			isAlone := s.Form == observe.BareValue && (p.file != "" || p.step.Subcommand == "console")
			if isAlone {
				value = s.Bare
			}
			if !slices.Contains(got, value) || slices.Contains(wanted, value) {
				continue
			}
			symptom := Symptom{Kind: Output, Step: p.step, File: p.file, Text: s.Text, Needs: AGoodRelease}
			if isAlone && len(wanted) > 0 { // one value among the many of a plan may be there by chance
				symptom.Needs = Nothing
			}
			found = append(found, symptom)
		}
	}
	return found
}

// wishes returns the output that the reporter expects and did not get, whole blocks first.
func (j *Judge) wishes() (texts []string) {
	const mostLines, most = 12, 8
	for _, code := range j.Expected.Code {
		if code = strings.TrimSpace(code); strings.Count(code, "\n") < mostLines {
			texts = append(texts, code)
		}
	}
	for _, s := range statementsIn(j.Expected.Code) {
		if !s.Routine {
			texts = append(texts, s.Text)
		}
	}
	actual := observe.Bare(strings.Join(j.Actual.Code, "\n"))
	texts = slices.DeleteFunc(texts, func(s string) bool { return strings.Contains(actual, observe.Bare(s)) })
	return texts[:min(len(texts), most)]
}
