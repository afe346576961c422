package tfconfig

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Blocks returns the blocks of a type that have this many labels, in either syntax.
func Blocks(body hcl.Body, typeName string, labels int) hcl.Blocks {
	header := hcl.BlockHeaderSchema{Type: typeName, LabelNames: make([]string, labels)}
	content, _, _ := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{header}})
	return content.Blocks
}

// Attribute returns an attribute of a body, or nil.
func Attribute(body hcl.Body, name string) *hcl.Attribute {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}})
	return content.Attributes[name]
}

// String returns the value of a string with nothing interpolated, or "". Nothing else is
// evaluated, since that could take any time, as nested for expressions do.
func String(expr hcl.Expression) string {
	switch e := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return String(e.Expression)
	case *hclsyntax.ObjectConsKeyExpr:
		return String(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		if !e.IsStringLiteral() {
			return ""
		}
	case hclsyntax.Expression:
		return ""
	}
	if v, diags := expr.Value(nil); !diags.HasErrors() && v.Type() == cty.String && v.IsKnown() && !v.IsNull() {
		return v.AsString()
	}
	return ""
}

// Word is String that also takes a bare word, as a key or an old-style setting may be.
func Word(expr hcl.Expression) string {
	if word := hcl.ExprAsKeyword(expr); word != "" {
		return word
	}
	return String(expr)
}

// Setting returns the Word that a body gives an attribute, or "".
func Setting(body hcl.Body, name string) string {
	if a := Attribute(body, name); a != nil {
		return Word(a.Expr)
	}
	return ""
}
