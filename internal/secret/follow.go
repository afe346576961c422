package secret

import (
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// follow takes what an address is given, or the part of that at some keys.
func (t *tracer) follow(address string, keys []string, what string) {
	if once := address + "." + strings.Join(keys, "."); !t.followed.Has(once) && len(keys) < tfconfig.MaxDepth {
		t.followed[once] = true
		for _, s := range t.given[address] {
			t.take(s, keys, what)
		}
	}
}

// passesOnRE matches the functions whose result gives their arguments away, and passesFirstRE those that give the first.
var (
	passesOnRE    = text.Regexp(`^(?:(?:non)?sensitive|to[a-z]+|(?:base64|json|yaml|url)(?:en|de)code|trimspace|chomp|lower|upper|coalesce(?:list)?|try|merge|concat|one)$`)
	passesFirstRE = text.Regexp(`^(?:replace|trim[a-z]*|substr|title|element|slice|flatten|compact|distinct|sort|reverse|values|textencodebase64|base64gzip)$`)
)

var unguessableRE = text.Regexp(`^[^\s/]{3,}(?:\d[A-Za-z]|[A-Za-z]\d|[a-z][A-Z])[^\s/]{3,}$`)

// take takes the literals that make up an expression, or the part of it at some keys.
func (t *tracer) take(s source, keys []string, what string) {
	var parts []hclsyntax.Expression
	switch e := s.expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		t.add(scalar(e.Val), what, s.where, keys...)
	case *hclsyntax.TemplateExpr:
		parts = slices.DeleteFunc(slices.Clone(e.Parts), func(p hclsyntax.Expression) bool { return literalText(p) != "" })
		for piece := range strings.SplitSeq(templateText(e, "\x00"), "\x00") {
			// Around a value that is put in, most text is only a frame, as in "Bearer ${var.token}".
			if len(parts) == 0 || unguessableRE().MatchString(piece) {
				t.add(piece, what, s.where)
			}
		}
	case *hclsyntax.ScopeTraversalExpr:
		t.followTraversal(e.Traversal, keys, what)
	case *hclsyntax.ObjectConsExpr:
		for _, item := range e.Items {
			if len(keys) == 0 || keys[0] == anyKey || tfconfig.Word(item.KeyExpr) == keys[0] {
				t.take(source{item.ValueExpr, s.where}, keys[min(1, len(keys)):], what)
			}
		}
	case *hclsyntax.ConditionalExpr:
		parts = []hclsyntax.Expression{e.TrueResult, e.FalseResult}
	case *hclsyntax.IndexExpr:
		parts, keys = []hclsyntax.Expression{e.Collection}, nil
	case *hclsyntax.FunctionCallExpr:
		parts = t.arguments(e, keys, what)
	case *hclsyntax.ForExpr:
		for _, inner := range elementKeys(e.ValExpr, e.ValVar) {
			t.take(source{e.CollExpr, s.where}, inner, what)
		}
		parts, keys = []hclsyntax.Expression{e.ValExpr}, nil
	case *hclsyntax.TupleConsExpr:
		if parts = e.Exprs; len(keys) > 0 && keys[0] == anyKey {
			keys = keys[1:]
		}
	case *hclsyntax.ParenthesesExpr, *hclsyntax.TemplateWrapExpr, *hclsyntax.RelativeTraversalExpr:
		parts = tfconfig.Children(e)
	}
	for _, part := range parts {
		t.take(source{part, s.where}, keys, what)
	}
}

// elementKeys returns the keys of each part of a collection that an expression uses, where some names stand for an element.
func elementKeys(expr hclsyntax.Expression, element ...string) (all [][]string) {
	for _, traversal := range expr.Variables() {
		if names := namesOf(traversal); len(names) >= len(element) && slices.Equal(names[:len(element)], element) {
			all = append(all, append([]string{anyKey}, names[len(element):]...))
		}
	}
	return all
}

func namesOf(traversal hcl.Traversal) (names []string) {
	for _, step := range traversal {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			names = append(names, step.Name)
		case hcl.TraverseAttr:
			names = append(names, step.Name)
		case hcl.TraverseIndex:
			if step.Key.Type() == cty.String {
				names = append(names, scalar(step.Key))
			}
		}
	}
	return names
}

func (t *tracer) followTraversal(traversal hcl.Traversal, keys []string, what string) {
	names := namesOf(traversal)
	if len(names) > 2 && names[0] == "module" {
		names = append([]string{"output"}, names[2:]...)
	}
	if len(names) > 1 {
		t.follow(names[0]+"."+names[1], slices.Concat(names[2:], keys), what)
	}
}

// arguments returns those of a call that its result gives away. For a call that reads a file, it takes the file.
func (t *tracer) arguments(call *hclsyntax.FunctionCallExpr, keys []string, what string) []hclsyntax.Expression {
	switch {
	case len(call.Args) == 0:
	case call.Name == "file", call.Name == "filebase64":
		name := path.Base(tfconfig.PathOf(call.Args[0]).Pattern)
		for _, file := range t.files {
			if path.Base(file.Name) == name {
				t.add(string(file.Data), what, file.Name, keys...)
			}
		}
	case call.Name == "lookup":
		return slices.Delete(slices.Clone(call.Args), 1, min(2, len(call.Args)))
	case call.Name == "join", call.Name == "format", call.Name == "split", call.Name == "indent", call.Name == "zipmap", call.Name == "templatefile":
		return call.Args[1:]
	case passesOnRE().MatchString(call.Name):
		return call.Args
	case passesFirstRE().MatchString(call.Name):
		return call.Args[:1]
	}
	return nil
}
