package backlog

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// failurePrint is the way in which a scenario fails on its last bad release, with its edges. If no release is good, the
// edges tell nothing, and only the same message would be left. That is enough for no failure but a crash.
func failurePrint(edges result.Edges, results []result.Result) string {
	at := slices.IndexFunc(results, func(r result.Result) bool {
		return edges.LastBad != nil && r.Build == *edges.LastBad && r.Verdict == result.Bug
	})
	if at < 0 || results[at].Way() == "" {
		return ""
	}
	if hasGood := edges.LastGood != nil || edges.FirstFixed != nil; !hasGood && results[at].Kind != observe.KindCrash {
		return ""
	}
	return fsx.Hash(results[at].Way(), fmt.Sprint(edges.LastGood, edges.FirstBad, edges.LastBad, edges.FirstFixed))[:24]
}

var (
	wordRE    = regexp.MustCompile(`TF_VAR_|[\w-]+|\S`)
	commentRE = regexp.MustCompile(`(?m)^[ \t]*(?:#|//).*$`)
)

// scenarioPrint is a scenario's lines and files, without its comments and its layout, and with each name that it declares
// replaced by a number.
func scenarioPrint(content string) string {
	s, err := scenario.Parse(scenario.MinimalFile, []byte(content))
	if err != nil {
		return ""
	}
	p, err := script.Check(s)
	if err != nil {
		return ""
	}
	numbers := map[string]string{}
	for _, d := range testcase.New(p).Decls {
		if isUsers := d.IsResource() || slices.Contains([]string{"variable", "locals", "output", "module"}, d.Block.Type); isUsers && numbers[d.Name()] == "" {
			numbers[d.Name()] = fmt.Sprint("\x00", len(numbers))
		}
	}
	parts := []string{commentRE.ReplaceAllString(p.Script, "")}
	for _, f := range p.Files {
		if tfconfig.IsConfig(f.Name) { // what a file of configuration is called makes no difference
			parts = append(parts, tfconfig.ModuleDir(f.Name), commentRE.ReplaceAllString(string(f.Data), ""))
		} else {
			parts = append(parts, f.Name, string(f.Data))
		}
	}
	words := wordRE.FindAllString(strings.Join(parts, "\n"), -1)
	for i, word := range words {
		if number, isName := numbers[word]; isName {
			words[i] = number
		}
	}
	return fsx.Hash(words...)[:24]
}
