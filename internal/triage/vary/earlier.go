package vary

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/judge"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var plainRE = text.Regexp(`^(\w+)\.([\w-]+)$`)

// A past is the edits that turn a configuration into the one that was applied before it.
type past struct {
	*tfconfig.Model
	dir   string
	edits map[string][]tfconfig.Edit
	// gone holds the addresses that were declared then, and may no longer be.
	gone text.Set
}

// earlierState offers to first apply the configuration as it must once have been, if anything shows that it
// was different: a pasted plan, or the moved and removed blocks.
func (b *base) earlierState() {
	d := b.draft
	if slices.ContainsFunc(d.Steps, isWrite) {
		return
	}
	p := past{b.model(), d.Dir, map[string][]tfconfig.Edit{}, text.Set{}}
	p.undoRefactoring()
	p.undoPlan(b.report.Happened())
	at := slices.IndexFunc(p.Docs, func(doc *tfconfig.Doc) bool { return path.Dir(doc.Name) == d.Dir })
	for _, address := range slices.Sorted(maps.Keys(p.gone)) {
		if parts := plainRE().FindStringSubmatch(address); parts != nil && parts[1] != "module" && p.declared(address) == nil && at >= 0 {
			p.edit(p.Docs[at], p.Docs[at].Append(fmt.Sprintf("resource %q %q {\n}\n", parts[1], parts[2])))
		}
	}
	if len(p.edits) == 0 {
		return
	}
	earlier := b.offer(judge.Steps, pastedCost+2, "an earlier configuration is applied first, as the pasted plan or the moved, removed and import blocks imply")
	first := slices.IndexFunc(d.Steps, draft.IsRun)
	steps := []shell.Command{withInputs(d.Steps[first], "apply")}
	for _, name := range slices.Sorted(maps.Keys(p.edits)) {
		f := earlier.File(name)
		steps = append(steps, shell.Command{Kind: shell.Write, Name: name, Value: string(f.Data)})
		f.Data = tfconfig.Splice(f.Data, p.edits[name])
	}
	earlier.Steps = slices.Insert(earlier.Steps, first, steps...)
}

func (p past) edit(doc *tfconfig.Doc, e tfconfig.Edit) {
	p.edits[doc.Name] = append(p.edits[doc.Name], e)
}

func (p past) declared(address string) *tfconfig.Decl {
	return cmp.Or(p.Declared(tfconfig.ID{Dir: p.dir, Addr: address})...)
}

// undoRefactoring takes out the moved, removed and import blocks, and gives what was moved its old name.
func (p past) undoRefactoring() {
	for _, c := range p.Decls {
		if c.Dir != p.dir || !slices.Contains([]string{"moved", "removed", "import"}, c.Block.Type) {
			continue
		}
		p.edit(c.Doc, c.Doc.Delete(c.Range()))
		written := func(name string) string {
			if a := c.Arg(name); a != nil {
				return c.Doc.Text(a.Expr.Range())
			}
			return ""
		}
		from, to := written("from"), written("to")
		old, now := plainRE().FindStringSubmatch(from), p.declared(to)
		if old == nil || now == nil || !strings.HasPrefix(to, old[1]+".") || len(now.Block.Labels) == 0 {
			p.gone[from] = true
			continue
		}
		p.edit(now.Doc, tfconfig.EditAt(now.Block.LabelRanges[len(now.Block.Labels)-1], `"`+old[2]+`"`))
		for _, r := range p.RefsTo(now.ID) {
			p.edit(r.From.Doc, tfconfig.EditAt(r.Head, from))
		}
	}
}

// undoPlan gives arguments the values that a pasted plan changes them from.
func (p past) undoPlan(pasted string) {
	prior := observe.PriorState(pasted)
	for _, address := range slices.Sorted(maps.Keys(prior)) {
		p.gone[address] = true
		for _, name := range slices.Sorted(maps.Keys(prior[address])) {
			if c := p.declared(address); c != nil && c.Arg(name) != nil {
				p.edit(c.Doc, tfconfig.EditAt(c.Arg(name).Expr.Range(), prior[address][name]))
			}
		}
	}
}
