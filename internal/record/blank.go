package record

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A blanker takes the values out of expressions. It reports whether a key of an object may stay.
type blanker func(key string) bool

func (keeps blanker) edit(src []byte, expr hcl.Expression) tfconfig.Edit {
	return tfconfig.EditAt(expr.Range(), tfconfig.Written(expr.Range(), keeps.blank(tfconfig.Native(src, expr))))
}

// constantEdit is edit where JSON has a value, and no template.
func (keeps blanker) constantEdit(src []byte, expr hcl.Expression) tfconfig.Edit {
	if !strings.HasSuffix(expr.Range().Filename, ".json") {
		return keeps.edit(src, expr)
	}
	v, _ := expr.Value(nil)
	data, err := json.Marshal(ctyjson.SimpleJSONValue{Value: recording.Blank(v, cty.DynamicPseudoType, keeps)})
	if err != nil {
		data = []byte("null")
	}
	return tfconfig.EditAt(expr.Range(), string(data))
}

// blank returns an expression that refers to what another does, and has none of its constants.
// If it may fail on the blanks, it gives null.
func (keeps blanker) blank(source string) string {
	expr := tfconfig.ParseExpression(source)
	if expr == nil {
		return strconv.Quote(recording.Withheld)
	}
	var edits []tfconfig.Edit
	mayFail := false
	tfconfig.Walk(expr, func(e hclsyntax.Expression, parents []hclsyntax.Expression) {
		if slices.ContainsFunc(parents, func(p hclsyntax.Expression) bool { _, isKey := p.(*hclsyntax.ObjectConsKeyExpr); return isKey }) {
			return
		}
		switch e := e.(type) {
		case *hclsyntax.TemplateExpr:
			edits = append(edits, tfconfig.EditAt(e.Range(), blankTemplate(e, source)))
			mayFail = mayFail || len(e.Variables()) > 0
		case *hclsyntax.LiteralValueExpr:
			if blank, ok := map[cty.Type]string{cty.Number: "0", cty.Bool: "false"}[e.Val.Type()]; ok {
				edits = append(edits, tfconfig.EditAt(e.Range(), blank))
			}
		case *hclsyntax.ObjectConsExpr:
			for i, item := range e.Items {
				if key := tfconfig.Word(item.KeyExpr); key == "" || !keeps(key) {
					edits = append(edits, tfconfig.EditAt(item.KeyExpr.Range(), strconv.Quote(recording.BlankKey(i))))
				}
			}
		case *hclsyntax.FunctionCallExpr:
			if mayFail = true; strings.Contains(e.Name, "::") || strings.Contains(e.Name, "file") {
				edits = append(edits, tfconfig.EditAt(e.Range(), strconv.Quote(recording.Withheld)))
			}
		case *hclsyntax.ScopeTraversalExpr:
			mayFail = mayFail || (len(e.Traversal) > 2 && e.Traversal.RootName() != "ephemeral") || len(e.Traversal) > 4
		case *hclsyntax.ObjectConsKeyExpr, *hclsyntax.TupleConsExpr, *hclsyntax.ParenthesesExpr:
		default:
			mayFail = true
		}
	})
	if source = strings.TrimSpace(string(tfconfig.Splice([]byte(source+"\n"), edits))); mayFail {
		return "try(" + source + ", null)"
	}
	return source
}

// blankTemplate keeps the plain references of a template.
func blankTemplate(e *hclsyntax.TemplateExpr, source string) string {
	blanked := recording.BlankString(cmp.Or(tfconfig.String(e), recording.Withheld))
	for _, part := range e.Parts {
		if _, isReference := part.(*hclsyntax.ScopeTraversalExpr); isReference {
			blanked += "${" + string(part.Range().SliceBytes([]byte(source))) + "}"
		}
	}
	return `"` + blanked + `"`
}

// typeEdits blanks the defaults of the optional attributes in a type. In JSON, a type is a string with its native form.
func (keeps blanker) typeEdits(src []byte, ty hcl.Expression) (edits []tfconfig.Edit) {
	native, isNative := ty.(hclsyntax.Expression)
	if !isNative {
		var source string
		_ = json.Unmarshal(ty.Range().SliceBytes(src), &source) // anything else is no type, and has no default
		if src, native = []byte(source), tfconfig.ParseExpression(source); native == nil {
			return nil
		}
	}
	tfconfig.Walk(native, func(e hclsyntax.Expression, _ []hclsyntax.Expression) {
		if call, ok := e.(*hclsyntax.FunctionCallExpr); ok && call.Name == "optional" && len(call.Args) == 2 {
			edits = append(edits, keeps.edit(src, call.Args[1]))
		}
	})
	if isNative || len(edits) == 0 {
		return edits
	}
	data, _ := json.Marshal(string(tfconfig.Splice(src, edits))) // a string always encodes
	return []tfconfig.Edit{tfconfig.EditAt(ty.Range(), string(data))}
}
