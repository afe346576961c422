package tfconfig

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// A Path is a file name in an expression.
type Path struct {
	// Pattern is relative to the root module, or if InModule to the module that it is written in.
	// It has * for what is only known later.
	Pattern  string
	InModule bool
	// Function is the function that reads the file, or "" for any other string.
	Function string
}

// Paths returns the strings in a file that may name other files.
func Paths(body hcl.Body) (paths []Path) {
	native, ok := body.(*hclsyntax.Body)
	if !ok {
		return nil
	}
	read := map[hclsyntax.Node]bool{}
	_ = hclsyntax.VisitAll(native, func(n hclsyntax.Node) hcl.Diagnostics {
		switch n := n.(type) {
		case *hclsyntax.FunctionCallExpr:
			if (strings.HasPrefix(n.Name, "file") || n.Name == "templatefile") && len(n.Args) > 0 {
				p := PathOf(n.Args[0])
				p.Function, read[n.Args[0]] = n.Name, true
				if n.Name == "fileset" && len(n.Args) > 1 {
					p.Pattern += "/" + PathOf(n.Args[1]).Pattern
				}
				paths = append(paths, p)
			}
		case *hclsyntax.TemplateExpr:
			if p := PathOf(n); !read[n] && len(p.Pattern) < 256 && p.Pattern != "" && !strings.ContainsAny(p.Pattern, "*\n") {
				paths = append(paths, p)
			}
		}
		return nil
	})
	slices.SortStableFunc(paths, func(a, b Path) int { return cmp.Compare(a.Pattern, b.Pattern) })
	return slices.Compact(paths)
}

// PathOf reads an expression as a file name.
func PathOf(expr hcl.Expression) (p Path) {
	parts := []hcl.Expression{expr}
	switch e := expr.(type) {
	case *hclsyntax.TemplateWrapExpr:
		parts[0] = e.Wrapped
	case *hclsyntax.TemplateExpr:
		parts = nil
		for _, part := range e.Parts {
			parts = append(parts, part)
		}
	case *hclsyntax.FunctionCallExpr:
		if formatted := formatParts(e); formatted != nil {
			parts = formatted
		}
	}
	var b strings.Builder
	for i, part := range parts {
		t, _ := hcl.AbsTraversalForExpr(part)
		if literal, ok := part.(*hclsyntax.LiteralValueExpr); ok && literal.Val.Type() == cty.String {
			b.WriteString(literal.Val.AsString())
		} else if i == 0 && len(t) == 2 && t.RootName() == "path" {
			step, _ := t[1].(hcl.TraverseAttr)
			p.InModule = step.Name == "module"
			b.WriteString(".")
		} else {
			b.WriteString("*")
		}
	}
	p.Pattern = b.String()
	return p
}

// formatParts returns the parts of the template that says the same as a call of format, or nil. It
// knows only the verb %s.
func formatParts(call *hclsyntax.FunctionCallExpr) (parts []hcl.Expression) {
	if call.Name != "format" || call.ExpandFinal || len(call.Args) == 0 {
		return nil
	}
	format := String(call.Args[0])
	pieces := strings.Split(format, "%s")
	if format == "" || len(pieces) != len(call.Args) || strings.Count(format, "%") != len(pieces)-1 {
		return nil
	}
	for i, piece := range pieces {
		if i > 0 {
			parts = append(parts, call.Args[i])
		}
		if piece != "" {
			parts = append(parts, &hclsyntax.LiteralValueExpr{Val: cty.StringVal(piece)})
		}
	}
	return parts
}

// From returns the folder that the path starts in.
func (p Path) From(root, module string) string {
	if p.InModule {
		return module
	}
	return root
}
