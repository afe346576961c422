package standin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A written is an expression that was learnt from a recording, and so is in no file yet.
type written struct {
	hcl.Expression
	source func() string
}

func literalOf(v cty.Value) hcl.Expression {
	return written{hcl.StaticExpr(v, hcl.Range{}), func() string { return literal(v) }}
}

// onlyWritten is for an expression that is never evaluated before it has been parsed again.
func onlyWritten(source string) hcl.Expression {
	return written{source: func() string { return source }}
}

// literal returns a value as an expression on one line.
func literal(v cty.Value) string {
	var parts []string
	switch ty := v.Type(); {
	case !v.IsKnown():
		return "unknown"
	case v.IsNull() || ty.IsPrimitiveType():
		return string(hclwrite.TokensForValue(v).Bytes())
	case ty.IsObjectType() || ty.IsMapType():
		for key, element := range v.Elements() {
			name := key.AsString()
			if !hclsyntax.ValidIdentifier(name) || name == "for" {
				name = literal(key)
			}
			parts = append(parts, name+" = "+literal(element))
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	}
	for _, element := range v.Elements() {
		parts = append(parts, literal(element))
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// A writer writes types as standin.hcl declares them.
type writer struct {
	strings.Builder
	// src is the declaration that the other expressions are in.
	src []byte
	// keeps reports whether a member is written. With brief, what only restricts a configuration is not.
	keeps func(name string) bool
	brief bool
	// legacy says that the provider has the legacy type system, and so may have computed blocks.
	legacy bool
}

func (w *writer) linef(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

func (w *writer) source(expr hcl.Expression) string {
	if e, ok := expr.(written); ok {
		return e.source()
	}
	return string(expr.Range().SliceBytes(w.src))
}

// settings is a list of "name = value".
type settings []string

func (s *settings) flag(name string, isSet bool) {
	if isSet {
		*s = append(*s, name+" = true")
	}
}

func (s *settings) number(name string, n int64) {
	if n > 0 {
		*s = append(*s, fmt.Sprint(name, " = ", n))
	}
}

func (w *writer) expression(s *settings, name string, expr hcl.Expression) {
	if expr != nil {
		*s = append(*s, name+" = "+w.source(expr))
	}
}

func (w *writer) block(heading string, s settings) {
	if len(s) > 0 {
		w.linef("%s {\n%s\n}", heading, strings.Join(s, "\n"))
	}
}

func (w *writer) behaviour(s *settings, b behaviour) {
	s.flag("force_new", b.forceNew)
	w.expression(s, "value", b.madeUp)
	for _, moment := range sortedKeys(b.returns) {
		w.expression(s, moment, b.returns[moment])
	}
}

func (w *writer) members(b *block) {
	for _, name := range sortedKeys(b.attributes) {
		if a := b.attributes[name]; w.keeps(name) {
			w.attribute(name, a)
		}
	}
	for _, name := range sortedKeys(b.blocks) {
		n := b.blocks[name]
		if !w.keeps(name) {
			continue
		}
		var s settings
		if !w.brief && n.nesting != nestMap && (n.nesting != nestSingle || n.minItems == 1) {
			s.number("min_items", n.minItems)
			s.number("max_items", n.maxItems)
		}
		s.flag("computed", n.computed && w.legacy)
		w.behaviour(&s, n.behaviour)
		w.linef("%s %q {", n.nesting, name)
		w.block("settings", s)
		w.members(n.block)
		w.linef("}")
	}
}

func (w *writer) attribute(name string, a *attribute) {
	var s settings
	if a.members == nil && a.ty != cty.String {
		s = settings{"type = " + typeexpr.TypeString(a.ty)}
	}
	plain := len(s)
	s.flag("required", a.required && !w.brief)
	s.flag("optional", a.optional && a.computed && a.fallback == nil)
	s.flag("computed", a.computed)
	s.flag("sensitive", a.sensitive)
	s.flag("write_only", a.writeOnly)
	w.expression(&s, "default", a.fallback)
	switch w.behaviour(&s, a.behaviour); {
	case a.members != nil:
		w.linef("%s%s %q {", a.members.nesting, attributeSuffix, name)
		w.block("settings", s)
		w.members(a.members.block)
		w.linef("}")
	case len(s) == plain:
		w.linef("%s = %s", name, typeexpr.TypeString(a.ty))
	default:
		w.linef("%s = { %s }", name, strings.Join(s, ", "))
	}
}

func (w *writer) faults(faults []fault) {
	for _, f := range faults {
		var s settings
		w.expression(&s, "when", f.when)
		w.expression(&s, "error", f.error)
		w.expression(&s, "warning", f.warning)
		w.expression(&s, "detail", f.detail)
		w.expression(&s, "delay", f.delay)
		s.flag("crash", f.crash)
		s.flag("partial", f.partial)
		w.block(fmt.Sprintf("fault %q", f.operation), s)
	}
}

func (w *writer) resource(kind Kind, r *resource) {
	w.linef("%s %q {", kind, r.name)
	defer w.linef("}")
	if kind == Function {
		w.function(r.signature)
	} else {
		w.members(r.block)
	}
	var s settings
	if kind == Resource {
		s.number(settingSchemaVersion, r.version)
	}
	w.block("settings", s)
	if r.identity != nil && !w.brief {
		w.linef("identity {")
		for _, name := range sortedKeys(r.identity.attributes) {
			a := r.identity.attributes[name]
			w.attribute(name, &attribute{ty: a.ty, required: a.required})
		}
		var version settings
		version.number(settingSchemaVersion, r.identity.version)
		w.block("settings", version)
		w.linef("}")
	}
	for _, label := range sortedKeys(r.existing) {
		var values settings
		for _, name := range sortedKeys(r.existing[label]) {
			if w.keeps(name) && (kind != Resource || name != "id") {
				w.expression(&values, name, r.existing[label][name])
			}
		}
		w.block("remote "+literal(cty.StringVal(label)), values)
	}
	w.faults(r.faults)
}

func (w *writer) function(s *signature) {
	parameter := func(keyword string, p parameter) {
		own := settings{"type = " + typeexpr.TypeString(p.ty)}
		own.flag("allow_null", p.allowNull)
		own.flag("allow_unknown", p.allowUnknown)
		w.block(fmt.Sprintf("%s %q", keyword, p.name), own)
	}
	for _, p := range s.parameters {
		parameter("parameter", p)
	}
	if s.variadic != nil {
		parameter("variadic", *s.variadic)
	}
	if w.linef("returns = %s", typeexpr.TypeString(s.returns)); s.result != nil {
		w.linef("result = %s", w.source(s.result))
	}
}

// Recorded is a provider that answers from a recording.
type Recorded struct {
	Source tfconfig.Source
	// Version is that of the real provider, for people. It may be "".
	Version string
	// Meta is the schema of its provider_meta, or nil.
	Meta *tfjson.Schema
	// Labelled names the resource types that take recording.LabelArgument.
	Labelled []string
}

// Declare returns the provider's block for standin.hcl.
func (r Recorded) Declare() string {
	w := &writer{keeps: func(string) bool { return true }}
	w.linef("# recorded from %s", strings.TrimSpace(r.Source.String()+" "+r.Version))
	w.linef("provider %q {\nsource = %q\nschema = %q\nrecording = %q", r.Source.Name, r.Source, recording.SchemaFile, recording.FileName)
	if r.Meta != nil {
		w.linef("provider_meta {")
		w.members(blockFromJSON(r.Meta.Block))
		w.linef("}")
	}
	for _, name := range slices.Sorted(slices.Values(r.Labelled)) {
		w.linef("resource %q { %s = string }", name, recording.LabelArgument)
	}
	w.linef("}")
	return string(hclwrite.Format([]byte(w.String())))
}
