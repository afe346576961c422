package backlog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// fingerprints returns none for a triage with no minimal scenario.
func fingerprints(t result.Triage) result.Fingerprints {
	s, err := scenario.Parse(scenario.MinimalFile, []byte(t.Minimal))
	if err != nil {
		return result.Fingerprints{}
	}
	p, err := script.Check(s)
	if err != nil {
		return result.Fingerprints{}
	}
	c := testcase.New(p)
	return result.Fingerprints{Failure: failurePrint(t, text.SetOf(c.Names()...)), Scenario: scenarioPrint(c)}
}

// failurePrint is the way in which a scenario fails on its last bad release, with its edges. If no release is good, the
// edges tell nothing, and only the same message would be left. That is enough for no failure but one with a stack trace.
func failurePrint(t result.Triage, names text.Set) string {
	edges, results := t.Range().Edges(), t.AllResults()
	at := slices.IndexFunc(results, func(r result.Result) bool {
		return edges.LastBad != nil && r.Build == *edges.LastBad && r.Verdict == result.Bug
	})
	if at < 0 {
		return ""
	}
	way := results[at].Way(names)
	step, _ := results[at].LastStep()
	if hasGood := edges.LastGood != nil || edges.FirstFixed != nil; way == "" || (!hasGood && len(observe.Frames(step.Stderr)) == 0) {
		return ""
	}
	return fsx.Hash(way, fmt.Sprint(edges.LastGood, edges.FirstBad, edges.LastBad, edges.FirstFixed))[:24]
}

var (
	wordRE    = text.Regexp(`TF_VAR_|[\w-]+|\S`)
	commentRE = text.Regexp(`(?m)^[ \t]*(?:#|//).*$`)
)

// scenarioPrint is a scenario's lines and files, without its comments and its layout, and with each name that it declares
// replaced by a number.
func scenarioPrint(p *testcase.Case) string {
	parts := []string{commentRE().ReplaceAllString(p.Script, "")}
	for _, f := range p.Files {
		if tfconfig.IsConfig(f.Name) { // what a file of configuration is called makes no difference
			parts = append(parts, tfconfig.ModuleDir(f.Name), commentRE().ReplaceAllString(string(f.Data), ""))
		} else {
			parts = append(parts, f.Name, string(f.Data))
		}
	}
	words := wordRE().FindAllString(strings.Join(parts, "\n"), -1)
	numbers := map[string]string{}
	for i, name := range p.Names() {
		numbers[name] = fmt.Sprint("\x00", i)
	}
	// Elsewhere the same word is that of a function, a type or a keyword.
	given := slices.Clone(words)
	for i := 1; i+1 < len(given); i++ {
		if number, isName := numbers[given[i]]; isName && (slices.Contains([]string{`"`, ".", "TF_VAR_"}, given[i-1]) || given[i+1] == "=") {
			words[i] = number
		}
	}
	return fsx.Hash(words...)[:24]
}
