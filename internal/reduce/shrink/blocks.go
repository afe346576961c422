package shrink

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/reduce/draft"
)

// branches offers the declarations that nothing needs. Each takes along whatever only it needed,
// so no reference breaks, and halving them finds the bug in a number of runs that grows with the
// logarithm of the configuration's size.
func branches(v *view, clues string) Offer {
	needed := map[draft.ID]bool{}
	for from, ids := range v.needs {
		for _, id := range ids {
			needed[id] = needed[id] || id != from
		}
	}
	suspect := v.suspects(clues)
	tips := slices.DeleteFunc(v.ids(), func(id draft.ID) bool { return needed[id] && !suspect[id] })
	// A cycle has no tip.
	reached := draft.Reach(v.needs, tips)
	tips = append(tips, slices.DeleteFunc(v.ids(), func(id draft.ID) bool { return reached[id] })...)
	return v.offerIDs(tips, suspect, func(chosen map[draft.ID]bool) map[draft.ID]bool {
		kept := draft.Reach(v.needs, slices.DeleteFunc(slices.Clone(tips), func(id draft.ID) bool { return chosen[id] }))
		gone := map[draft.ID]bool{}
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
	// A module goes when it is empty, or by being hoisted. Dropping it sooner would only fail again.
	full := map[string]bool{}
	for _, c := range v.Decls {
		full[c.Dir] = true
	}
	ids := slices.DeleteFunc(v.ids(), func(id draft.ID) bool { return full[v.Declared(id)[0].Child] })
	return v.offerIDs(ids, v.suspects(clues), func(chosen map[draft.ID]bool) map[draft.ID]bool { return chosen })
}

func (v *view) ids() []draft.ID {
	var ids []draft.ID
	for _, c := range v.Decls {
		if v.Declared(c.ID)[0] == c {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// suspects returns the declarations that the script or the failure names.
func (v *view) suspects(clues string) map[draft.ID]bool {
	clues += strings.ReplaceAll(v.Script, `\`, "")
	suspect := map[draft.ID]bool{}
	for _, c := range v.Decls {
		named := strings.Contains(c.Addr, ".") && draft.Mentions(clues, c.Addr)
		if len(c.Block.Labels) > 0 {
			named = named || strings.Contains(clues, fmt.Sprintf(`%s "%s"`, c.Block.Type, strings.Join(c.Block.Labels, `" "`)))
		}
		if c.Block.Type == "variable" && len(v.Calls(c.Dir)) == 0 {
			named = named || draft.Mentions(clues, "variable "+c.Name())
		}
		suspect[c.ID] = named || c.Block.Type == "removed"
	}
	// What the script sets from step to step is likely to matter, and so is what reads it.
	for _, o := range optionsOf(v.Draft) {
		for _, r := range v.RefsTo(draft.ID{Dir: ".", Addr: "var." + o.variable()}) {
			suspect[r.From.ID] = suspect[r.From.ID] || o.flag == "-var"
		}
	}
	return suspect
}

func (v *view) offerIDs(ids []draft.ID, suspect map[draft.ID]bool, widen func(map[draft.ID]bool) map[draft.ID]bool) Offer {
	byKey, groups := map[string]draft.ID{}, make([][]string, 2)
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
	return Offer{groups, func(keys []string) (*draft.Draft, error) {
		chosen := map[draft.ID]bool{}
		for _, key := range keys {
			chosen[byKey[key]] = true
		}
		return v.apply(v.drop(widen(chosen)))
	}}
}

// drop removes declarations, and mends what referred to them.
func (v *view) drop(gone map[draft.ID]bool) draft.Patch {
	gone = maps.Clone(gone)
	lost := func(r *draft.Ref) bool {
		return gone[r.Target] || ((r.Field != "" || r.IsAddress()) &&
			slices.ContainsFunc(r.Inner, func(id draft.ID) bool { return gone[id] }))
	}
	for _, r := range v.Refs {
		if r.IsAddress() && r.Attr.Name == "to" && lost(r) && !v.pinned[r.From.ID] {
			gone[r.From.ID] = true
		}
	}
	var p draft.Patch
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
		if c.Block.Type == "variable" && len(v.Calls(c.Dir)) == 0 {
			unset = append(unset, c.Name())
		}
	}
	p.Add(v.unsetVariables(unset)...)
	return p
}

// remove deletes a declaration and the values assigned to it. gone holds all that are deleted with it.
func (v *view) remove(c *draft.Decl, gone map[draft.ID]bool) []draft.Edit {
	staying := func(a *hclsyntax.Attribute) bool { return !gone[draft.ID{Dir: c.Dir, Addr: "local." + a.Name}] }
	if c.Local != nil && slices.ContainsFunc(slices.Collect(maps.Values(c.Block.Body.Attributes)), staying) {
		return []draft.Edit{c.Doc.Delete(c.Range())}
	}
	edits := []draft.Edit{c.Doc.Delete(c.Block.Range())}
	for _, a := range v.Assignments(c) {
		edits = append(edits, a.Doc.Delete(a.Attr.Range()))
	}
	return edits
}

// cut does away with a reference.
func (v *view) cut(r *draft.Ref) []draft.Edit {
	doc := r.From.Doc
	if r.IsAddress() {
		if _, isList := r.Attr.Expr.(*hclsyntax.TupleConsExpr); !isList {
			return nil
		}
		return []draft.Edit{doc.Delete(r.Whole.Range())}
	}
	text, known := v.Literal(r.From.Dir, r.Whole)
	if one := oneInstance(r.Attr.Name); one != "" && !known && (r.Whole == r.Attr.Expr || draft.IsMeta("resource", r.Attr.Name)) {
		return []draft.Edit{doc.Replace(r.Attr.Expr.Range(), one)}
	}
	return []draft.Edit{doc.Replace(r.Whole.Range(), text)}
}

// oneInstance returns the simplest value for an argument that cannot be a string, or "".
func oneInstance(argument string) string {
	switch argument {
	case "count":
		return "1"
	case "for_each", "triggers", "inputs", "keepers", "tags", "labels":
		return "{ a = " + draft.Placeholder + " }"
	}
	return ""
}

// apply makes a patch, and removes the files that it leaves empty. A module keeps one file, since
// Terraform refuses a folder with none.
func (v *view) apply(p draft.Patch) (*draft.Draft, error) {
	d, err := v.Apply(p)
	if err != nil {
		return nil, err
	}
	inUse := map[string]bool{}
	isEmpty := func(doc *draft.Doc) bool { return len(doc.Body.Blocks)+len(doc.Body.Attributes) == 0 }
	for _, doc := range d.Docs {
		inUse[doc.Home] = inUse[doc.Home] || (doc.Kind == draft.Config && !isEmpty(doc) && !d.NamesFile(doc.Name))
	}
	var sweep draft.Patch
	for _, doc := range d.Docs {
		before := v.Doc(doc.Name)
		if !isEmpty(doc) || before == nil || isEmpty(before) || d.NamesFile(doc.Name) {
			continue
		}
		abandoned := len(v.Calls(doc.Home)) > 0 && len(d.Calls(doc.Home)) == 0
		if doc.Kind != draft.Config || inUse[doc.Home] || abandoned {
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
