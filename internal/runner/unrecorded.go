package runner

import (
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// withUnrecorded returns a result that says which answers the stand-ins of a recording had to make up. A failure that
// may hang on one of those shows nothing about Terraform.
func withUnrecorded(p *script.Program, res result.Result, topics []recording.Topic) result.Result {
	for _, t := range topics {
		res.Unrecorded = append(res.Unrecorded, t.String())
	}
	// A provider that crashes leaves questions open, and no made-up answer is a crash.
	if last, _ := res.LastStep(); res.Verdict != result.Bug || len(topics) == 0 || (!last.Crashed && observe.ProviderCrashed(last.Stderr)) {
		return res
	}
	var causes []string
	behind, isLocated := declarationsBehind(p, res)
	for _, t := range topics {
		if !isLocated || t.Kind == string(standin.Function) || t.Kind == string(standin.ItsOwn) || behind[t.Kind+" "+t.Type] {
			causes = append(causes, t.String())
		}
	}
	if causes != nil {
		res.Verdict, res.Cause, res.Runs, res.Bugs = result.Error, result.OtherFailure, 0, 0
		res.Message += "\nThis may come from an answer that is not in the recording, and was made up: " + text.Some(causes, "") +
			". Record this configuration to be sure."
	}
	return res
}

// declarationsBehind returns the kinds and types of all that a failure's place depends on. isLocated is false if the
// failure, or any of its errors, has no place in the configuration.
func declarationsBehind(p *script.Program, res result.Result) (types text.Set, isLocated bool) {
	var docs []*tfconfig.Doc
	for _, f := range p.Files {
		if tfconfig.IsConfig(f.Name) {
			docs = append(docs, tfconfig.ParseDoc(f.Name, f.Name, f.Data))
		}
	}
	model, failure := tfconfig.NewModel(docs...), res.Failure()
	var places []func(*tfconfig.Decl) bool
	at := func(address string) func(*tfconfig.Decl) bool {
		_, address = tfconfig.ModuleCalls(address)
		return func(d *tfconfig.Decl) bool { return d.Addr == address }
	}
	switch step := p.Steps[p.StepAt(res.Line)]; {
	case step.IsDocumentCheck() && failure.Kind == observe.KindAssertion && len(step.Operands) > 0:
		places = append(places, at(step.Operands[0]))
		if step.Command == "output-value" {
			places[0] = at("output." + step.Operands[0])
		}
	case failure.Kind == observe.KindExit:
		for _, e := range failure.Errors() {
			places = append(places, func(d *tfconfig.Decl) bool {
				// The script may have copied any version of the file there, and Terraform names it from the root module.
				isInFile := e.File != "" && strings.HasSuffix("/"+d.Doc.Name, "/"+strings.TrimLeft(e.File, "./"))
				return (isInFile && d.Range().Start.Line <= e.Line && e.Line <= d.Range().End.Line) || at(e.Address)(d)
			})
		}
	}
	var roots []tfconfig.ID
	for _, isAt := range places {
		before := len(roots)
		for _, d := range model.Decls {
			if isAt(d) {
				roots = append(roots, d.ID)
			}
		}
		if len(roots) == before {
			return nil, false
		}
	}
	// A staged version of a file is in another folder than the one that it is read in, so addresses count everywhere.
	needs := map[tfconfig.ID][]tfconfig.ID{}
	for from, all := range model.Needs() {
		for _, to := range all {
			needs[tfconfig.ID{Addr: from.Addr}] = append(needs[tfconfig.ID{Addr: from.Addr}], tfconfig.ID{Addr: to.Addr})
		}
	}
	for _, d := range model.Decls {
		if slices.Contains(roots, d.ID) { // an error in a module's call may be about any of its arguments
			roots = append(roots, tfconfig.ID{Addr: d.Addr})
			for _, r := range d.Refs {
				roots = append(roots, tfconfig.ID{Addr: r.Target.Addr})
				for _, inner := range r.Inner {
					roots = append(roots, tfconfig.ID{Addr: inner.Addr})
				}
			}
		}
	}
	reached, types := tfconfig.Reach(needs, roots), text.Set{}
	for _, d := range model.All {
		if reached[tfconfig.ID{Addr: d.Addr}] && len(d.Block.Labels) == 2 {
			types[d.Block.Type+" "+d.Block.Labels[0]] = true
		}
	}
	return types, len(places) > 0
}
