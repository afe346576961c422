package standin

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/text"
)

// A grammar is what a type of some Kind may hold beside attributes and nested blocks.
type grammar struct {
	// blocks are the blocks other than settings and fault.
	blocks   []string
	settings []string
	// operations can have a fault, and private data can be set at privateMoments.
	operations, privateMoments []string
}

const settingSchemaVersion = "schema_version"

func (k Kind) grammar() grammar {
	return map[Kind]grammar{
		Resource: {
			blocks: []string{"identity", "private", "remote"}, settings: []string{settingSchemaVersion},
			operations:     []string{"validate", "plan", "create", "update", "delete", "read", "import", "upgrade"},
			privateMoments: []string{atPlan, atApply, atRead, atImport},
		},
		DataSource: {blocks: []string{"remote"}, settings: []string{settingSchemaVersion}, operations: []string{"validate", "read"}},
		Ephemeral: {
			blocks: []string{"private"}, settings: []string{settingSchemaVersion, settingRenewAfter},
			operations: []string{"validate", "read", "renew", "close"}, privateMoments: []string{atRead, atRenew},
		},
		Action:       {blocks: []string{"effect"}, settings: []string{settingProgress}, operations: []string{"validate", "plan", "invoke"}},
		ListResource: {settings: []string{settingFilter, settingDisplayName}, operations: []string{"validate", "list"}},
	}[k]
}

// resource reads a type of any kind but Function into r, over what a schema may have put there.
func (p *parser) resource(kind Kind, r *resource, b *hclsyntax.Block) {
	g := kind.grammar()
	p.body(r.block, b.Body, func(inner *hclsyntax.Block) {
		switch {
		case inner.Type == "fault":
			p.fault(r, inner, g.operations...)
		case inner.Type == "settings":
			p.settings(r, inner, g.settings...)
		case !slices.Contains(g.blocks, inner.Type):
			p.unknownBlock(inner, append(g.blocks, "fault", "settings")...)
		case inner.Type == "identity":
			p.identity(r, inner)
		case inner.Type == "private":
			r.private = p.expressions(inner, "a moment for private data", g.privateMoments...)
		case inner.Type == "remote":
			p.remote(kind, r, inner)
		case inner.Type == "effect":
			p.effect(r, inner)
		}
	})
	// Terraform checks the schemas of all types but actions.
	if kind != Action {
		p.checkBlockNames(r.block)
	}
	if id := r.attributes["id"]; kind == Resource && (r.blocks["id"] != nil || (id != nil && !id.ty.IsPrimitiveType())) {
		p.errorf(b.DefRange(), "id must be a string or a number, because the stand-in finds its objects by it")
	}
}

// expressions reads a block without labels that holds only attributes with the known names.
func (p *parser) expressions(b *hclsyntax.Block, what string, known ...string) map[string]hcl.Expression {
	p.labels(b, 0)
	p.noBlocks(b)
	for name, a := range b.Body.Attributes {
		if !slices.Contains(known, name) {
			p.unknown(a.NameRange, what, name, known...)
		}
	}
	return expressionsOf(b)
}

func expressionsOf(b *hclsyntax.Block) map[string]hcl.Expression {
	expressions := map[string]hcl.Expression{}
	for name, a := range b.Body.Attributes {
		expressions[name] = a.Expr
	}
	return expressions
}

func (p *parser) settings(r *resource, b *hclsyntax.Block, known ...string) {
	r.settings = p.expressions(b, "a setting here", known...)
	if expr := r.settings[settingSchemaVersion]; expr != nil {
		if r.version = constant[int64](p, expr); r.version < 0 {
			p.errorf(expr.Range(), "schema_version cannot be negative")
		}
	}
}

func (p *parser) identity(r *resource, b *hclsyntax.Block) {
	p.labels(b, 0)
	r.identity = cmp.Or(r.identity, newResource(r.name))
	for name, from := range b.Body.Attributes {
		a := p.attribute(r.identity.attributes[name], from, true)
		r.identity.attributes[name] = a
		if element := a.ty.ListElementType(); !a.ty.IsPrimitiveType() && (element == nil || !element.IsPrimitiveType()) {
			p.errorf(from.NameRange, "%s is part of an identity, so it must be a string, a number, a bool or a list of those", name)
		}
	}
	for _, inner := range b.Body.Blocks {
		switch inner.Type {
		case "settings":
			p.settings(r.identity, inner, settingSchemaVersion)
		case "fault":
			p.fault(r.identity, inner, "upgrade")
		default:
			p.unknown(inner.DefRange(), "a block of an identity", inner.Type, "settings", "fault")
		}
	}
	if len(r.identity.attributes) == 0 {
		p.errorf(b.DefRange(), "an identity needs at least one attribute")
	}
}

// values reads a block with one label that gives values to the attributes of a remote object.
func (p *parser) values(b *hclsyntax.Block) (label string, values map[string]hcl.Expression, ok bool) {
	for _, inner := range b.Body.Blocks {
		p.errorf(inner.DefRange(), "write the nested blocks of a remote object as a value, such as %s = [{ ... }]", inner.Type)
	}
	if !p.labels(b, 1) {
		return "", nil, false
	}
	return b.Labels[0], expressionsOf(b), true
}

func (p *parser) remote(kind Kind, r *resource, b *hclsyntax.Block) {
	id, values, ok := p.values(b)
	switch {
	case !ok:
	case id == "" || r.existing[id] != nil:
		p.errorf(b.DefRange(), "the label of a remote block is the object's id, and %q is empty or taken", id)
	case values["id"] != nil && kind == Resource:
		p.errorf(values["id"].Range(), "the label of a remote block is the object's id, so leave this out")
	case r.existing == nil:
		r.existing = map[string]map[string]hcl.Expression{id: values}
	default:
		r.existing[id] = values
	}
}

func (p *parser) effect(r *resource, b *hclsyntax.Block) {
	typeName, values, ok := p.values(b)
	if !ok {
		return
	}
	e := effect{typeName: typeName, id: values["id"], values: values, at: b.DefRange()}
	delete(values, "id")
	if e.id == nil {
		p.errorf(e.at, "an effect needs the id of the object that it changes")
	}
	r.effects = append(r.effects, e)
}

// function reads a function. Parameters that are declared replace those of a schema.
func (p *parser) function(r *resource, b *hclsyntax.Block) {
	r.signature = cmp.Or(r.signature, &signature{returns: cty.String})
	for name, a := range b.Body.Attributes {
		switch name {
		case "returns":
			r.signature.returns = p.typeOf(a.Expr)
		case "result":
			r.signature.result = a.Expr
		default:
			p.unknown(a.NameRange, "a setting of a function, whose parameters are blocks", name, "returns", "result")
		}
	}
	seen := map[string]bool{}
	for _, inner := range b.Body.Blocks {
		switch {
		case inner.Type == "fault":
			p.fault(r, inner, "call")
		case inner.Type != "parameter" && inner.Type != "variadic":
			p.unknown(inner.DefRange(), "a block of a function", inner.Type, "parameter", "variadic", "fault")
		case p.labels(inner, 1):
			if len(seen) == 0 {
				r.signature.parameters, r.signature.variadic = nil, nil
			}
			next := p.parameter(inner)
			switch {
			case seen[next.name] || !hclsyntax.ValidIdentifier(next.name):
				p.errorf(inner.DefRange(), "%q is declared twice, or is not a valid name", next.name)
			case r.signature.variadic != nil:
				p.errorf(inner.DefRange(), "the variadic parameter must be the last")
			case inner.Type == "variadic":
				r.signature.variadic = &next
			default:
				r.signature.parameters = append(r.signature.parameters, next)
			}
			seen[next.name] = true
		}
	}
	r.block = r.signature.arguments()
}

func (p *parser) parameter(b *hclsyntax.Block) parameter {
	p.noBlocks(b)
	result := parameter{name: b.Labels[0], ty: cty.String}
	for name, a := range b.Body.Attributes {
		switch name {
		case "type":
			result.ty = p.typeOf(a.Expr)
		case "allow_null":
			result.allowNull = constant[bool](p, a.Expr)
		case "allow_unknown":
			result.allowUnknown = constant[bool](p, a.Expr)
		default:
			p.unknown(a.NameRange, "a setting of a parameter", name, "type", "allow_null", "allow_unknown")
		}
	}
	return result
}

func (p *parser) fault(r *resource, b *hclsyntax.Block, operations ...string) {
	if !p.labels(b, 1) {
		return
	}
	p.noBlocks(b)
	f := fault{operation: b.Labels[0]}
	if !slices.Contains(operations, f.operation) {
		p.unknown(b.DefRange(), "an operation here", f.operation, operations...)
	}
	for name, a := range b.Body.Attributes {
		switch name {
		case "when":
			f.when = a.Expr
		case "error":
			f.error = a.Expr
		case "warning":
			f.warning = a.Expr
		case "detail":
			f.detail = a.Expr
		case "delay":
			f.delay = a.Expr
		case "crash":
			f.crash = constant[bool](p, a.Expr)
		case "partial":
			f.partial = constant[bool](p, a.Expr)
		default:
			p.unknown(a.NameRange, "a setting of a fault", name, "when", "error", "warning", "detail", "delay", "crash", "partial")
		}
	}
	switch takeEffect := []string{"create", "update", "invoke", "list"}; {
	case f.error == nil && f.warning == nil && f.delay == nil && !f.crash:
		p.errorf(b.DefRange(), "the fault does nothing; give it an error, a warning, a delay or crash = true")
	case f.partial && (f.error == nil || !slices.Contains(takeEffect, f.operation)):
		p.errorf(b.DefRange(), "partial goes with an error in %s", text.List(takeEffect, "or"))
	case f.warning != nil && f.operation == "call":
		p.errorf(f.warning.Range(), "a function can return an error, but no warning")
	}
	r.faults = append(r.faults, f)
}
