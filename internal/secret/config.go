package secret

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A source is an expression, and the file that it is in.
type source struct {
	expr  hclsyntax.Expression
	where string
}

// A sink is a place whose value is secret: a source, or else whatever an address such as var.password is given.
type sink struct {
	source
	address, what string
	// keys lead to the part of the source that is secret.
	keys []string
}

// anyKey stands among keys for each element of a collection.
const anyKey = "*"

// A tracer follows each secret place back to the literals that reach it. It goes by names alone, whatever
// the module: a value too many is replaced to no harm.
type tracer struct {
	*finder
	files []scenario.File
	// given holds what each variable and local value is given, by address.
	given map[string][]source
	sinks []sink
	// sensitive holds the attributes that a stand-in declares sensitive, as "TYPE.NAME".
	sensitive text.Set
	followed  text.Set
}

func (f *finder) readConfiguration(p *script.Program) {
	t := &tracer{finder: f, files: p.Files, given: map[string][]source{}, sensitive: text.Set{}, followed: text.Set{}}
	files := slices.Clone(p.Files)
	if i := slices.IndexFunc(files, func(f scenario.File) bool { return f.Name == standin.FileName }); i > 0 {
		files[0], files[i] = files[i], files[0]
	}
	var texts []source
	for _, file := range files {
		if slices.Contains(p.Standins.RecordedFiles(), file.Name) { // Find reads the values in those
			continue
		}
		texts = append(texts, t.readFile(file)...)
	}
	for _, step := range p.Steps {
		t.readStep(step)
	}
	for _, s := range t.sinks {
		if s.address != "" {
			t.follow(s.address, nil, s.what)
		} else {
			t.take(s.source, s.keys, s.what)
		}
	}
	for _, s := range texts {
		f.readText(literalText(s.expr), s.where)
	}
}

func literal(content, where string) source {
	return source{&hclsyntax.LiteralValueExpr{Val: cty.StringVal(strings.ToValidUTF8(content, ""))}, where}
}

func literalText(expr hclsyntax.Expression) string {
	if e, ok := expr.(*hclsyntax.LiteralValueExpr); ok {
		return scalar(e.Val)
	}
	return ""
}

// readFile notes what a file gives and what it calls secret, and returns its free text. A script may copy
// a file of any name over the configuration, so whatever parses is read as that.
func (t *tracer) readFile(file scenario.File) (texts []source) {
	const mostParsed = 4 << 20
	if _, err := tfconfig.CheckDepth(file.Data); err == nil && json.Valid(file.Data) {
		t.readDocument(decode(string(file.Data)), file.Name)
		if whole := tfconfig.ParseExpression(string(file.Data)); tfconfig.KindOf(file.Name) == tfconfig.Config {
			t.readBody(tfconfig.ParseDoc(file.Name, file.Name, file.Data).Body, nil, file.Name)
		} else if object, ok := whole.(*hclsyntax.ObjectConsExpr); ok && !strings.Contains(file.Name, ".tfstate") {
			for _, item := range object.Items { // -var-file takes JSON under any name
				address := "var." + tfconfig.Word(item.KeyExpr)
				t.given[address] = append(t.given[address], source{item.ValueExpr, file.Name})
			}
		}
		return nil
	}
	if tfconfig.KindOf(file.Name) == tfconfig.Other && len(file.Data) > mostParsed {
		return []source{literal(string(file.Data), file.Name)}
	}
	doc := tfconfig.ParseDoc(file.Name, strings.TrimSuffix(file.Name, ".json"), file.Data)
	t.readBody(doc.Body, nil, file.Name)
	if doc.Err != nil || doc.Kind == tfconfig.Other {
		texts = append(texts, literal(string(file.Data), file.Name))
	}
	if doc.Err != nil && doc.Kind == tfconfig.Other {
		return texts
	}
	for _, token := range tfconfig.Tokens(file.Data) {
		switch token.Type {
		case hclsyntax.TokenComment:
			texts = append(texts, literal(string(token.Bytes), file.Name))
		case hclsyntax.TokenIdent:
			t.names[string(token.Bytes)] = true
		}
	}
	tfconfig.EachAttribute(doc.Body, func(a *hclsyntax.Attribute) {
		tfconfig.Walk(a.Expr, func(e hclsyntax.Expression, _ []hclsyntax.Expression) {
			if template, ok := e.(*hclsyntax.TemplateExpr); ok {
				texts = append(texts, literal(templateText(template, "${}"), file.Name))
			}
		})
	})
	return texts
}

// templateText returns the literal parts of a string, with gap for each of the others.
func templateText(template *hclsyntax.TemplateExpr, gap string) string {
	var b strings.Builder
	for _, part := range template.Parts {
		if content := literalText(part); content != "" {
			b.WriteString(content)
		} else {
			b.WriteString(gap)
		}
	}
	return b.String()
}

func (t *tracer) give(address string, s source) {
	t.given[address] = append(t.given[address], s)
	if secretNameRE().MatchString(address) {
		t.sinks = append(t.sinks, sink{address: address, what: address})
	}
}

func (t *tracer) readStep(step script.Step) {
	settings := step.Settings()
	for _, s := range settings {
		if strings.HasPrefix(s.Name, "TF_CLI_ARGS") {
			settings = append(settings, script.ParseInvocation(strings.Fields(s.Value)).Args...)
		}
	}
	for _, s := range settings {
		name, value := s.Variable()
		given := literal(value, "the script")
		if expr := tfconfig.ParseExpression(value); expr != nil && strings.IndexAny(value, "{[") == 0 {
			given.expr = expr
		}
		if name != "" {
			t.give("var."+name, given)
		} else if secretNameRE().MatchString(s.Name) && !strings.HasPrefix(s.Value, "$") {
			t.sinks = append(t.sinks, sink{source: literal(s.Value, "the script"), what: s.Name})
		}
	}
}

// accountRE matches the settings that are the other half of a provider's credentials.
var accountRE = text.Regexp(`^(?:user|user_?name|client_id|role_id|api_user|auth|key_id|application_key|client_certificate|external_id)$`)

func isTrue(expr hcl.Expression) bool {
	e, ok := expr.(*hclsyntax.LiteralValueExpr)
	return (ok && e.Val == cty.True) || tfconfig.String(expr) == "true"
}

// member returns what an object that is written out gives a key, or nil.
func member(expr hclsyntax.Expression, key string) hclsyntax.Expression {
	if object, ok := expr.(*hclsyntax.ObjectConsExpr); ok {
		for _, item := range object.Items {
			if tfconfig.Word(item.KeyExpr) == key {
				return item.ValueExpr
			}
		}
	}
	return nil
}

// readBody reads the body of the last of some blocks that lie in each other, or that of a file.
func (t *tracer) readBody(body *hclsyntax.Body, blocks []*hclsyntax.Block, where string) {
	kind, label, resourceType, inProvider := "", "", "", false
	for _, b := range blocks {
		kind, label = b.Type, strings.Join(b.Labels[:min(1, len(b.Labels))], "")
		switch kind {
		case "resource", "data", "ephemeral":
			resourceType, inProvider = label, false
		case "provider", "backend", "cloud", "connection":
			inProvider = true
		}
		for _, name := range b.Labels {
			t.names[name] = true
		}
	}
	if kind == "variable" && secretNameRE().MatchString(label) {
		t.sinks = append(t.sinks, sink{address: "var." + label, what: "var." + label})
	}
	for _, a := range tfconfig.Attributes(body) {
		value, what := source{a.Expr, where}, a.Name
		isSecret := secretNameRE().MatchString(a.Name) || (inProvider && accountRE().MatchString(a.Name)) ||
			t.sensitive.Has(resourceType+"."+a.Name) || (secretTypeRE().MatchString(resourceType) && contentRE().MatchString(a.Name))
		switch isMark := (a.Name == "sensitive" || a.Name == "ephemeral") && isTrue(a.Expr); {
		case kind == "required_providers":
			continue
		case where == standin.FileName:
			if mark := member(a.Expr, "sensitive"); mark != nil && isTrue(mark) {
				t.sensitive[resourceType+"."+a.Name], isSecret = true, true
			}
			if value.expr = member(a.Expr, "value"); value.expr == nil {
				value.expr = member(a.Expr, "default")
			}
		case kind == "variable" && isMark:
			t.sinks = append(t.sinks, sink{address: "var." + label, what: "var." + label})
		case kind == "variable" && a.Name == "default":
			t.give("var."+label, value)
		case kind == "output" && a.Name == "value":
			t.give("output."+label, value)
		case kind == "output" && isMark:
			t.sinks = append(t.sinks, sink{address: "output." + label, what: "output." + label})
		case kind == "locals":
			t.give("local."+a.Name, value)
		case kind == "", kind == "variables", kind == "module" && a.Name != "source" && a.Name != "version":
			t.give("var."+a.Name, value)
		}
		if isSecret && value.expr != nil {
			t.sinks = append(t.sinks, sink{source: value, what: what})
			if len(blocks) > 0 && blocks[0].Body.Attributes["for_each"] != nil {
				for _, keys := range elementKeys(value.expr, "each", "value") {
					t.sinks = append(t.sinks, sink{source: source{blocks[0].Body.Attributes["for_each"].Expr, where}, what: what, keys: keys})
				}
			}
		}
		t.readExpression(source{a.Expr, where})
	}
	for _, b := range body.Blocks {
		t.readBody(b.Body, append(slices.Clip(blocks), b), where)
	}
}

// readExpression finds the secret places inside an expression.
func (t *tracer) readExpression(s source) {
	tfconfig.Walk(s.expr, func(e hclsyntax.Expression, _ []hclsyntax.Expression) {
		switch e := e.(type) {
		case *hclsyntax.FunctionCallExpr:
			if e.Name == "sensitive" && len(e.Args) == 1 {
				t.sinks = append(t.sinks, sink{source: source{e.Args[0], s.where}, what: "the argument of sensitive"})
			}
		case *hclsyntax.ObjectConsExpr:
			// A container's environment is a list of names and values.
			name, value := member(e, "name"), member(e, "value")
			if name != nil && value != nil && secretNameRE().MatchString(tfconfig.String(name)) {
				t.sinks = append(t.sinks, sink{source: source{value, s.where}, what: tfconfig.String(name)})
			}
			for _, item := range e.Items {
				if key := tfconfig.Word(item.KeyExpr); secretNameRE().MatchString(key) {
					t.sinks = append(t.sinks, sink{source: source{item.ValueExpr, s.where}, what: key})
				}
			}
		}
	})
}
