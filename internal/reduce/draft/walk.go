package draft

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Children returns the expressions directly inside one.
func Children(expr hclsyntax.Expression) []hclsyntax.Expression {
	var all []hclsyntax.Expression
	switch e := expr.(type) {
	case *hclsyntax.TupleConsExpr:
		return e.Exprs
	case *hclsyntax.FunctionCallExpr:
		return e.Args
	case *hclsyntax.TemplateExpr:
		return e.Parts
	case *hclsyntax.ObjectConsExpr:
		for _, item := range e.Items {
			all = append(all, item.KeyExpr, item.ValueExpr)
		}
	case *hclsyntax.ObjectConsKeyExpr:
		if hcl.ExprAsKeyword(e.Wrapped) == "" {
			all = append(all, e.Wrapped)
		}
	case *hclsyntax.ConditionalExpr:
		all = append(all, e.TrueResult, e.FalseResult, e.Condition)
	case *hclsyntax.BinaryOpExpr:
		all = append(all, e.LHS, e.RHS)
	case *hclsyntax.UnaryOpExpr:
		all = append(all, e.Val)
	case *hclsyntax.ParenthesesExpr:
		all = append(all, e.Expression)
	case *hclsyntax.IndexExpr:
		all = append(all, e.Collection, e.Key)
	case *hclsyntax.RelativeTraversalExpr:
		all = append(all, e.Source)
	case *hclsyntax.SplatExpr:
		all = append(all, e.Source, e.Each)
	case *hclsyntax.ForExpr:
		all = append(all, e.CollExpr, e.KeyExpr, e.ValExpr, e.CondExpr)
	case *hclsyntax.TemplateWrapExpr:
		all = append(all, e.Wrapped)
	case *hclsyntax.TemplateJoinExpr:
		all = append(all, e.Tuple)
	}
	return slices.DeleteFunc(all, func(e hclsyntax.Expression) bool { return e == nil })
}

// Walk visits an expression and all inside it, outermost first. parents ends with the nearest.
func Walk(expr hclsyntax.Expression, visit func(e hclsyntax.Expression, parents []hclsyntax.Expression)) {
	var walk func(hclsyntax.Expression, []hclsyntax.Expression)
	walk = func(e hclsyntax.Expression, parents []hclsyntax.Expression) {
		visit(e, parents)
		for _, child := range Children(e) {
			walk(child, append(parents, e))
		}
	}
	walk(expr, nil)
}

// EachAttribute visits the arguments of a body and of the blocks inside it.
func EachAttribute(body *hclsyntax.Body, visit func(*hclsyntax.Attribute)) {
	for _, a := range Attributes(body) {
		visit(a)
	}
	for _, b := range body.Blocks {
		EachAttribute(b.Body, visit)
	}
}

// EachAttribute visits the arguments of the declaration.
func (c *Decl) EachAttribute(visit func(*hclsyntax.Attribute)) {
	if c.Local != nil {
		visit(c.Local)
	} else {
		EachAttribute(c.Block.Body, visit)
	}
}
