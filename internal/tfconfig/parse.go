package tfconfig

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/text"
)

// MaxDepth is the deepest nesting that is parsed. The HCL parsers recurse, and deeper input
// could exhaust the stack.
const MaxDepth = 200

// maxChain is for operators. It is far higher, since a heredoc may hold a long rule of dashes.
const maxChain = 50 * MaxDepth

// CheckDepth returns the line at which src nests deeper than MaxDepth, and an error that says so.
// It reads bytes, not tokens, so that it costs no memory; brackets in strings and comments do not
// count, those in their interpolations do.
func CheckDepth(src []byte) (line int, err error) {
	if line := deepChain(src); line > 0 {
		return line, fmt.Errorf("nested more than %d levels deep, which is the limit", MaxDepth)
	}
	var open []byte // brackets, and '"' for a string
	line, unary, conditionals := 1, 0, 0
	for i := 0; i < len(src); i++ {
		c, next := src[i], byte(0)
		if i+1 < len(src) {
			next = src[i+1]
		}
		inString := len(open) > 0 && open[len(open)-1] == '"'
		switch {
		case c == '\n':
			line, conditionals = line+1, 0
			if inString {
				open = open[:len(open)-1]
			}
		case inString && c == '\\' && next != '\n':
			i++
		case inString && c == '"':
			open = open[:len(open)-1]
		case inString && (c == '$' || c == '%') && next == '{':
			open = append(open, '{')
			i++
		case inString, c == ' ', c == '\t':
		case c == '#', c == '/' && next == '/':
			for i+1 < len(src) && src[i+1] != '\n' {
				i++
			}
		case c == '"', c == '(', c == '[', c == '{':
			open = append(open, c)
		case (c == ')' || c == ']' || c == '}') && len(open) > 0:
			open = open[:len(open)-1]
		case c == '?':
			conditionals++
		case c == '!', c == '-': // chains of these and of conditionals recurse too
			unary++
		default:
			unary = 0
		}
		if (len(open) > MaxDepth && open[len(open)-1] != '"') || max(unary, conditionals) > maxChain {
			return line, fmt.Errorf("nested more than %d levels deep, which is the limit", MaxDepth)
		}
	}
	return 0, nil
}

// Parse parses HCL, or its JSON form if the name ends in .json. As in hclsyntax, the file holds
// what could be read even when there are errors. Lines are counted from firstLine.
func Parse(name string, src []byte, firstLine int) (*hcl.File, hcl.Diagnostics) {
	if line, err := CheckDepth(src); err != nil {
		at := hcl.Pos{Line: firstLine + line - 1, Column: 1}
		return &hcl.File{Body: &hclsyntax.Body{}, Bytes: src}, hcl.Diagnostics{{
			Severity: hcl.DiagError, Summary: err.Error(), Subject: &hcl.Range{Filename: name, Start: at, End: at},
		}}
	}
	start := hcl.Pos{Line: firstLine, Column: 1}
	if strings.HasSuffix(name, ".json") {
		return hcljson.ParseWithStartPos(src, name, start)
	}
	return hclsyntax.ParseConfig(src, name, start)
}

// ParseExpression returns nil for what is none.
func ParseExpression(source string) hclsyntax.Expression {
	src := []byte(source + "\n") // which ends a heredoc
	if _, err := CheckDepth(src); err != nil {
		return nil
	}
	expr, diags := hclsyntax.ParseExpression(src, "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil
	}
	return expr
}

// IsConfig reports whether a file's name makes it part of a module or of its tests.
func IsConfig(name string) bool {
	name = strings.TrimSuffix(name, ".json")
	for _, suffix := range []string{".tf", ".tofu", ".tftest.hcl", ".tofutest.hcl", ".tfquery.hcl", ".tftest"} {
		if strings.HasSuffix(name, suffix) {
			return true
		}
	}
	return false
}

var (
	directiveRE = text.Regexp(`%\{~?\s*(end)?(?:if|for)\b`)
	splatsRE    = text.Regexp(`(?:\[\*\][\w.]*){201}`)
)

// deepChain returns the line at which template directives or splats nest deeper than MaxDepth, or 0.
// Both close their brackets at once, and yet each holds all that follows it.
func deepChain(src []byte) int {
	if bytes.Count(src, []byte("%{")) <= MaxDepth && bytes.Count(src, []byte("[*]")) <= MaxDepth {
		return 0
	}
	number, depth := 0, 0
	for line := range bytes.Lines(src) {
		number++
		if bytes.Count(line, []byte("[*]")) > MaxDepth && splatsRE().Match(line) {
			return number
		}
		for _, m := range directiveRE().FindAllSubmatchIndex(line, -1) {
			if m[2] >= 0 {
				depth = max(0, depth-1)
			} else if depth++; depth > MaxDepth {
				return number
			}
		}
	}
	return 0
}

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
