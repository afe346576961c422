package shrink

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

const (
	// unknown is a string that is not known until apply, on every release and with no provider.
	unknown = "uuid()"
	// A shorter string than this is left alone: it costs a run, and may help the reader.
	longString = 24
)

// The levels of the simpler forms of an expression, in the order in which they are tried.
const (
	toValue = iota
	toPlaceholder
	toUnknown
	toChild // and up, one for each child
)

// expressions offers simpler forms of each expression.
func expressions(v *view) []change {
	var changes []change
	keys := numbered{}
	for _, s := range v.sites() {
		if s.attr == nil || (s.decl != nil && tfconfig.IsAddress(s.decl.Block, s.attr.Name)) {
			continue
		}
		tfconfig.Walk(s.attr.Expr, func(e hclsyntax.Expression, parents []hclsyntax.Expression) {
			// A command with a piece taken out is another command, which nobody has read.
			if len(parents) > 0 && (s.attr.Name == "command" || isFragment(s.doc, e, parents) || isPath(s.doc, e)) {
				return
			}
			source := s.doc.Text(e.Range())
			for level, text := range v.simpler(s, e, len(parents) == 0) {
				if text != "" && text != source && (!v.guard.Steps || !reveals(source, text)) {
					changes = append(changes, edit(keys.key(s.doc.Name, s.path, source, text), level, s.doc.Replace(e.Range(), text)))
				}
			}
		})
	}
	return changes
}

// isPath reports whether an expression is the name of a file in the module, for which nothing else will do.
func isPath(doc *tfconfig.Doc, e hclsyntax.Expression) bool {
	return strings.HasPrefix(strings.TrimPrefix(doc.Text(e.Range()), `"${`), "path.") && len(e.Variables()) == 1
}

// mayBeUnknown reports whether a reference can lead to something that only apply knows.
func (v *view) mayBeUnknown(dir string, t hcl.Traversal) bool {
	return !slices.Contains([]string{"path", "terraform", "count"}, t.RootName()) && (t.RootName() != "var" || len(v.Callers(dir)) > 0)
}

// isFragment reports whether a node is no expression that could stand alone.
func isFragment(doc *tfconfig.Doc, e hclsyntax.Expression, parents []hclsyntax.Expression) bool {
	source := doc.Text(e.Range())
	if _, isLiteral := e.(*hclsyntax.LiteralValueExpr); isLiteral || strings.HasPrefix(source, "%{") {
		return true
	}
	if _, isTemplate := e.(*hclsyntax.TemplateExpr); isTemplate && !strings.HasPrefix(source, `"`) && !strings.HasPrefix(source, "<<") {
		return true
	}
	chain := append(slices.Clone(parents), e)
	for i, parent := range parents {
		if splat, ok := parent.(*hclsyntax.SplatExpr); ok && splat.Each == chain[i+1] {
			return true
		}
	}
	return false
}

// simpler returns the replacements for an expression by level, with "" where there is none.
func (v *view) simpler(s site, e hclsyntax.Expression, isWhole bool) []string {
	forms := make([]string, toChild)
	source, refs := s.doc.Text(e.Range()), e.Variables()
	switch e := e.(type) {
	case *hclsyntax.LiteralValueExpr, *hclsyntax.ObjectConsKeyExpr, *hclsyntax.TupleConsExpr, *hclsyntax.ObjectConsExpr:
		return append(forms, nested(s.doc, e))
	case *hclsyntax.TemplateExpr:
		if len(refs) == 0 && len(source) < longString {
			return nil
		}
	case *hclsyntax.ScopeTraversalExpr:
		if len(e.Traversal) == 1 {
			return nil
		}
	case *hclsyntax.UnaryOpExpr:
		if _, isNumber := e.Val.(*hclsyntax.LiteralValueExpr); isNumber {
			return nil
		}
	}
	value, known := v.Literal(s.doc.Home, e)
	one := oneInstance(s.attr.Name)
	switch {
	case known && (len(refs) > 0 || len(value) < len(source)):
		forms[toValue] = value
	case known && strings.HasPrefix(value, `"`):
		forms[toPlaceholder] = testcase.Placeholder
	case known:
	case isWhole && one != "":
		forms[toPlaceholder] = one
	default:
		forms[toPlaceholder] = value
	}
	// A value that is new in every run would by itself make a plan that is never empty.
	if !known && !v.guard.Steps && slices.ContainsFunc(refs, func(t hcl.Traversal) bool { return v.mayBeUnknown(s.doc.Home, t) }) {
		forms[toUnknown] = unknown
		if isWhole && one != "" {
			forms[toUnknown] = strings.NewReplacer("1", "length("+unknown+")",
				"{ a = "+testcase.Placeholder, "{ ("+unknown+") = "+testcase.Placeholder).Replace(one)
		}
	}
	if s.attr.Name == "command" {
		return forms[:toUnknown]
	}
	for _, child := range operands(e) {
		text := s.doc.Text(child.Range())
		if isPath(s.doc, child) {
			continue
		}
		if !isWhole {
			text = enclose(child, text)
		}
		forms = append(forms, text)
	}
	return forms
}

// nested returns the only element of a collection if that is a collection too, or "".
func nested(doc *tfconfig.Doc, e hclsyntax.Expression) string {
	if children := tfconfig.Children(e); len(elements(e)) == 1 && len(elements(children[len(children)-1])) > 0 {
		return doc.Text(children[len(children)-1].Range())
	}
	return ""
}

// operands returns the parts of an expression that may be able to take its place.
func operands(expr hclsyntax.Expression) []hclsyntax.Expression {
	children := tfconfig.Children(expr)
	switch expr.(type) {
	case *hclsyntax.ForExpr, *hclsyntax.SplatExpr, *hclsyntax.IndexExpr:
		return children[:1]
	case *hclsyntax.TemplateExpr, *hclsyntax.FunctionCallExpr, *hclsyntax.BinaryOpExpr:
		return slices.DeleteFunc(slices.Clone(children), func(e hclsyntax.Expression) bool {
			_, isLiteral := e.(*hclsyntax.LiteralValueExpr)
			return isLiteral
		})
	}
	return children
}

// enclose returns the text of an expression in a form that keeps its meaning inside another.
func enclose(e hclsyntax.Expression, text string) string {
	switch e.(type) {
	case *hclsyntax.BinaryOpExpr, *hclsyntax.ConditionalExpr:
		return "(" + text + ")"
	}
	if strings.HasPrefix(text, "<<") {
		return "(" + text + "\n)"
	}
	return text
}
