package shrink

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// branches offers the declarations that nothing needs. Each takes along whatever only it needed,
// so no reference breaks, and halving them finds the bug in a number of runs that grows with the
// logarithm of the configuration's size.
func branches(v *view, clues string) Offer {
	needed := map[tfconfig.ID]bool{}
	for from, ids := range v.needs {
		for _, id := range ids {
			needed[id] = needed[id] || id != from
		}
	}
	suspect := v.suspects(clues)
	tips := slices.DeleteFunc(v.ids(), func(id tfconfig.ID) bool { return needed[id] && !suspect[id] })
	// A cycle has no tip.
	reached := tfconfig.Reach(v.needs, tips)
	tips = append(tips, slices.DeleteFunc(v.ids(), func(id tfconfig.ID) bool { return reached[id] })...)
	return v.offerIDs(tips, suspect, func(chosen map[tfconfig.ID]bool) map[tfconfig.ID]bool {
		kept := tfconfig.Reach(v.needs, slices.DeleteFunc(slices.Clone(tips), func(id tfconfig.ID) bool { return chosen[id] }))
		gone := map[tfconfig.ID]bool{}
		for _, c := range v.Decls {
			if !kept[c.ID] && !v.pinned[c.ID] {
				gone[c.ID] = true
			}
		}
		return gone
	})
}

// blocks offers every declaration. References to it become literals.
func blocks(v *view, clues string) Offer {
	// A module's last call goes when the module is empty, or by being hoisted. Dropping it sooner would
	// only fail again.
	full := map[string]bool{}
	for _, c := range v.Decls {
		full[c.Dir] = true
	}
	ids := slices.DeleteFunc(v.ids(), func(id tfconfig.ID) bool {
		child := v.Declared(id)[0].Child
		return full[child] && len(v.Callers(child)) == len(v.Declared(id))
	})
	return v.offerIDs(ids, v.suspects(clues), func(chosen map[tfconfig.ID]bool) map[tfconfig.ID]bool { return chosen })
}

func (v *view) ids() []tfconfig.ID {
	var ids []tfconfig.ID
	for _, c := range v.Decls {
		if v.Declared(c.ID)[0] == c {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// suspects returns the declarations that the script or the failure names.
func (v *view) suspects(clues string) map[tfconfig.ID]bool {
	clues += strings.ReplaceAll(v.Script, `\`, "")
	suspect := map[tfconfig.ID]bool{}
	for _, c := range v.Decls {
		named := strings.Contains(c.Addr, ".") && text.Mentions(clues, c.Addr)
		if len(c.Block.Labels) > 0 {
			named = named || strings.Contains(clues, fmt.Sprintf(`%s "%s"`, c.Block.Type, strings.Join(c.Block.Labels, `" "`)))
		}
		if c.Block.Type == "variable" && len(v.Callers(c.Dir)) == 0 {
			named = named || text.Mentions(clues, "variable "+c.Name())
		}
		suspect[c.ID] = named || c.Block.Type == "removed"
	}
	// What the script sets from step to step is likely to matter, and so is what reads it.
	for _, o := range optionsOf(v.Case) {
		for _, r := range v.RefsTo(tfconfig.ID{Dir: ".", Addr: "var." + o.variable()}) {
			suspect[r.From.ID] = suspect[r.From.ID] || o.Name == "var"
		}
	}
	return suspect
}

func (v *view) offerIDs(ids []tfconfig.ID, suspect map[tfconfig.ID]bool, widen func(map[tfconfig.ID]bool) map[tfconfig.ID]bool) Offer {
	byKey, groups := map[string]tfconfig.ID{}, make([][]string, 2)
	for _, id := range ids {
		byKey[id.String()] = id
		switch {
		case v.pinned[id]:
		case suspect[id]:
			groups[1] = append(groups[1], id.String())
		default:
			groups[0] = append(groups[0], id.String())
		}
	}
	return Offer{groups, func(keys []string) (*testcase.Case, error) {
		chosen := map[tfconfig.ID]bool{}
		for _, key := range keys {
			chosen[byKey[key]] = true
		}
		return v.apply(v.drop(widen(chosen)))
	}}
}

// drop removes declarations, and mends what referred to them.
func (v *view) drop(gone map[tfconfig.ID]bool) testcase.Patch {
	gone = maps.Clone(gone)
	lost := func(r *tfconfig.Ref) bool {
		return gone[r.Target] || ((r.Field != "" || r.IsAddress()) &&
			slices.ContainsFunc(r.Inner, func(id tfconfig.ID) bool { return gone[id] }))
	}
	for _, r := range v.Refs {
		if r.IsAddress() && r.Attr.Name == "to" && lost(r) && !v.pinned[r.From.ID] {
			gone[r.From.ID] = true
		}
	}
	var p testcase.Patch
	var unset []string
	for _, c := range v.Decls {
		if !gone[c.ID] {
			for _, r := range c.Refs {
				if lost(r) {
					p.Add(v.cut(r)...)
				}
			}
			continue
		}
		p.Add(v.remove(c, gone)...)
		if c.Block.Type == "variable" && len(v.Callers(c.Dir)) == 0 {
			unset = append(unset, c.Name())
		}
	}
	p.Add(v.unsetVariables(unset)...)
	return p
}

// remove deletes a declaration and the values assigned to it. gone holds all that are deleted with it.
func (v *view) remove(c *tfconfig.Decl, gone map[tfconfig.ID]bool) []tfconfig.Edit {
	staying := func(a *hclsyntax.Attribute) bool { return !gone[tfconfig.ID{Dir: c.Dir, Addr: "local." + a.Name}] }
	if c.Local != nil && slices.ContainsFunc(slices.Collect(maps.Values(c.Block.Body.Attributes)), staying) {
		return []tfconfig.Edit{c.Doc.Delete(c.Range())}
	}
	edits := []tfconfig.Edit{c.Doc.Delete(c.Block.Range())}
	for _, a := range v.Assignments(c) {
		edits = append(edits, a.Doc.Delete(a.Attr.Range()))
	}
	return edits
}

// cut does away with a reference.
func (v *view) cut(r *tfconfig.Ref) []tfconfig.Edit {
	doc := r.From.Doc
	if r.IsAddress() {
		if _, isList := r.Attr.Expr.(*hclsyntax.TupleConsExpr); !isList {
			return nil
		}
		return []tfconfig.Edit{doc.Delete(r.Whole.Range())}
	}
	text, known := v.Literal(r.From.Dir, r.Whole)
	if one := oneInstance(r.Attr.Name); one != "" && !known && (r.Whole == r.Attr.Expr || tfconfig.IsMeta("resource", r.Attr.Name)) {
		return []tfconfig.Edit{doc.Replace(r.Attr.Expr.Range(), one)}
	}
	return []tfconfig.Edit{doc.Replace(r.Whole.Range(), text)}
}

// oneInstance returns the simplest value for an argument that cannot be a string, or "".
func oneInstance(argument string) string {
	switch argument {
	case "count":
		return "1"
	case "for_each", "triggers", "inputs", "keepers", "tags", "labels":
		return "{ a = " + testcase.Placeholder + " }"
	}
	return ""
}

// apply makes a patch, and removes the files that it leaves empty. A module keeps one file, since
// Terraform refuses a folder with none.
func (v *view) apply(p testcase.Patch) (*testcase.Case, error) {
	d, err := v.Apply(p)
	if err == nil {
		d, err = v.forget(d)
	}
	if err != nil {
		return nil, err
	}
	inUse := map[string]bool{}
	isEmpty := func(doc *tfconfig.Doc) bool { return len(doc.Body.Blocks)+len(doc.Body.Attributes) == 0 }
	for _, doc := range d.Docs {
		inUse[doc.Home] = inUse[doc.Home] || (doc.Kind == tfconfig.Config && !isEmpty(doc) && !d.NamesFile(doc.Name))
	}
	var sweep testcase.Patch
	for _, doc := range d.Docs {
		before := v.Doc(doc.Name)
		if !isEmpty(doc) || before == nil || isEmpty(before) || d.NamesFile(doc.Name) {
			continue
		}
		abandoned := len(v.Callers(doc.Home)) > 0 && len(d.Callers(doc.Home)) == 0
		if doc.Kind != tfconfig.Config || inUse[doc.Home] || abandoned {
			sweep.Remove = append(sweep.Remove, doc.Name)
		} else {
			inUse[doc.Home] = true
		}
	}
	if len(sweep.Remove) == 0 {
		return d, nil
	}
	return d.Apply(sweep)
}
