package shrink

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A site is an argument or a nested block.
type site struct {
	doc *tfconfig.Doc
	// decl is nil outside a module, as in a tfvars file.
	decl *tfconfig.Decl
	// path names it in a way that other changes leave alone.
	path   string
	depth  int
	parent *hclsyntax.Block // nil at the top of a file
	attr   *hclsyntax.Attribute
	block  *hclsyntax.Block
}

// sites returns the parts of all declarations, and of the files that hold values or settings.
func (v *view) sites() []site {
	var found []site
	var walk func(site, *hclsyntax.Body)
	walk = func(in site, body *hclsyntax.Body) {
		for _, a := range tfconfig.Attributes(body) {
			s := in
			s.path, s.attr = in.path+"."+a.Name, a
			found = append(found, s)
		}
		for _, b := range body.Blocks {
			s := in
			s.path, s.block = strings.Join(append([]string{in.path, b.Type}, b.Labels...), "."), b
			found = append(found, s)
			// A remote backend goes whole or not at all, so that no candidate meets another state.
			if b.Type == "cloud" || (b.Type == "backend" && !slices.Equal(b.Labels, []string{"local"})) {
				continue
			}
			walk(site{doc: in.doc, decl: in.decl, path: s.path, depth: in.depth + 1, parent: b}, b.Body)
		}
	}
	for _, c := range v.Decls {
		if s := (site{doc: c.Doc, decl: c, path: c.String(), parent: c.Block, attr: c.Local}); c.Local != nil {
			found = append(found, s)
		} else {
			walk(s, c.Block.Body)
		}
	}
	for _, doc := range v.Docs {
		if doc.Kind == tfconfig.Values || (doc.Kind == tfconfig.Settings && doc.Name != standin.FileName) {
			walk(site{doc: doc, path: doc.Name}, doc.Body)
		}
	}
	return found
}

// parts offers arguments, nested blocks and the elements of collections, outermost first.
func parts(v *view) []change {
	var changes []change
	keys := numbered{}
	for _, s := range v.sites() {
		if s.block != nil {
			if s.block.Type != "content" {
				changes = append(changes, edit(keys.key(s.doc.Name, s.path, s.doc.Text(s.block.Range())),
					s.depth, s.doc.Delete(s.block.Range())))
			}
			continue
		}
		if hides := s.attr.Name == "sensitive" || s.attr.Name == "ephemeral"; !v.isRequired(s) && (!hides || !v.guard.Steps) {
			changes = append(changes, edit(keys.key(s.doc.Name, s.path), s.depth, append(v.singular(s), s.doc.Delete(s.attr.Range()))...))
		}
		tfconfig.Walk(s.attr.Expr, func(e hclsyntax.Expression, parents []hclsyntax.Expression) {
			for _, r := range elements(e) {
				changes = append(changes, edit(keys.key(s.doc.Name, s.path, s.doc.Text(r)), s.depth+len(parents)+1, s.doc.Delete(r)))
			}
		})
	}
	return changes
}

func elements(expr hclsyntax.Expression) []hcl.Range {
	var ranges []hcl.Range
	switch e := expr.(type) {
	case *hclsyntax.ObjectConsExpr:
		for _, item := range e.Items {
			ranges = append(ranges, hcl.RangeBetween(item.KeyExpr.Range(), item.ValueExpr.Range()))
		}
	case *hclsyntax.TupleConsExpr:
		for _, item := range e.Exprs {
			ranges = append(ranges, item.Range())
		}
	case *hclsyntax.FunctionCallExpr:
		if len(e.Args) > 2 && slices.Contains([]string{
			"merge", "concat", "coalesce", "coalescelist", "try", "max", "min", "setunion",
		}, e.Name) {
			for _, item := range e.Args {
				ranges = append(ranges, item.Range())
			}
		}
	}
	return ranges
}

// isRequired reports whether an argument is known to be one that its block cannot do without.
func (v *view) isRequired(s site) bool {
	name := s.attr.Name
	if s.decl == nil {
		variables := v.Declared(tfconfig.ID{Dir: s.doc.Home, Addr: "var." + name})
		return s.doc.Kind == tfconfig.Values && len(variables) > 0 && variables[0].Arg("default") == nil &&
			len(v.Assignments(variables[0])) == 1 && !v.setInScript(name)
	}
	switch s.parent.Type {
	case "locals":
		return true
	case "output":
		return name == "value"
	case "module":
		variables := v.Declared(tfconfig.ID{Dir: s.decl.Child, Addr: "var." + name})
		return name == "source" || (len(variables) > 0 && variables[0].Arg("default") == nil)
	case "variable":
		return name == "default" && len(v.Assignments(s.decl)) == 0 && !v.InScript(s.decl.Name()) && !v.setInScript(s.decl.Name()) &&
			!slices.ContainsFunc(v.Docs, func(doc *tfconfig.Doc) bool { return doc.Kind == tfconfig.Test })
	case "dynamic":
		return name == "for_each"
	case "provisioner":
		return name == "command"
	case "moved", "removed", "import":
		return name == "from" || name == "to" || name == "id"
	case "validation", "precondition", "postcondition", "assert":
		return true
	}
	return s.decl.IsResource() && s.depth == 0 &&
		(strings.HasPrefix(s.decl.Addr, "local_") && name == "filename" || v.standinRequires(s.decl, name))
}

// singular returns the edits that a resource or a module needs when it loses count or for_each.
func (v *view) singular(s site) []tfconfig.Edit {
	if s.decl == nil || s.depth > 0 || (s.attr.Name != "count" && s.attr.Name != "for_each") {
		return nil
	}
	var edits []tfconfig.Edit
	for _, r := range s.decl.Refs {
		if r.IsInstance() && r.Target.Addr == "count.index" {
			edits = append(edits, s.doc.Replace(r.Whole.Range(), "0"))
		} else if r.IsInstance() {
			edits = append(edits, s.doc.Replace(r.Whole.Range(), testcase.Placeholder))
		}
	}
	for _, r := range v.RefsTo(s.decl.ID) {
		if len(r.Rest) > 0 {
			if index, ok := r.Rest[0].(hcl.TraverseIndex); ok {
				edits = append(edits, r.From.Doc.Replace(index.SrcRange, ""))
			}
			continue
		}
		tfconfig.Walk(r.Whole, func(e hclsyntax.Expression, _ []hclsyntax.Expression) {
			if index, ok := e.(*hclsyntax.IndexExpr); ok && index.Collection.Range() == r.Head {
				edits = append(edits, r.From.Doc.Replace(index.BracketRange, ""))
			}
		})
	}
	return edits
}

// versions offers, one file at a time, what the other passes change in all versions of a file at once.
func versions(v *view) []change {
	if v.guard.Steps {
		return nil
	}
	var changes []change
	for _, c := range v.Decls {
		if len(v.Declared(c.ID)) > 1 {
			changes = append(changes, edit(c.Doc.Name+c.String(), 0, c.Doc.Delete(c.Range())))
		}
	}
	all, count := parts(v), map[string]int{}
	for _, c := range all {
		count[c.key]++
	}
	for _, c := range all {
		if count[c.key] > 1 {
			changes = append(changes, change{c.patch.Edits[len(c.patch.Edits)-1].File + c.key, 1 + c.level, c.patch})
		}
	}
	return changes
}
