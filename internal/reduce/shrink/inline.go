package shrink

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/reduce/draft"
)

// inlines offers to write locals and variables out where they are used.
func inlines(v *view) []change {
	var changes []change
	for _, c := range v.Decls {
		doc, value := v.definition(c)
		refs := v.RefsTo(c.ID)
		if value == nil || len(v.Declared(c.ID)) > 1 ||
			slices.ContainsFunc(refs, func(r *draft.Ref) bool { return r.From == c && c.Local != nil }) {
			continue
		}
		edits := v.remove(c, map[draft.ID]bool{c.ID: true})
		for _, r := range refs {
			text := doc.Text(value.Range())
			if r.Head != r.Attr.Expr.Range() {
				text = enclose(value, text)
			}
			if c.Arg("sensitive") != nil && c.Local == nil {
				text = "sensitive(" + text + ")"
			}
			edits = append(edits, r.From.Doc.Replace(r.Head, text))
		}
		changes = append(changes, edit(c.String(), 0, edits...))
	}
	return changes
}

// definition returns the one expression that a local or a variable stands for, if it means the
// same wherever that is used.
func (v *view) definition(c *draft.Decl) (*draft.Doc, hclsyntax.Expression) {
	switch assigned := v.Assignments(c); {
	case c.Local != nil:
		return c.Doc, c.Local.Expr
	case c.Block.Type != "variable", len(assigned) > 1, len(v.Calls(c.Dir)) == 0 && v.setInScript(c.Name()):
	case len(assigned) == 1 && len(assigned[0].Attr.Expr.Variables()) == 0:
		return assigned[0].Doc, assigned[0].Attr.Expr
	case len(assigned) == 0 && c.Arg("default") != nil:
		return c.Doc, c.Arg("default").Expr
	}
	return nil, nil
}
