package standin

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/text"
)

// check evaluates each expression of a provider on unknown values, which finds wrong names and types.
func (p *parser) check(provider *Provider) {
	p.checkType(provider.unknownScope(provider.arguments), provider.arguments)
	if provider.meta != nil {
		p.checkBlock(provider.unknownScope(provider.arguments), provider.meta)
	}
	for kind, types := range provider.types {
		for _, r := range types {
			s := provider.unknownScope(r)
			if kind == Function {
				s.calls = cty.UnknownVal(cty.Number)
				p.try(s, r.signature.result, s.config.Type(), r.signature.returns)
			}
			p.checkType(s, r)
			switch kind {
			case Resource:
				p.checkResource(provider, s, r)
			case Ephemeral:
				p.tryDuration(s, r.settings[settingRenewAfter])
			case Action:
				p.checkAction(provider, s, r)
			case ListResource:
				if listed := provider.types[Resource][r.name]; listed != nil {
					p.try(s, r.settings[settingFilter], listed.objectType(), cty.Bool)
					p.try(s, r.settings[settingDisplayName], listed.objectType(), cty.String)
				}
			}
		}
	}
}

// unknownScope returns the scope of an operation on r of which nothing is known but the types.
func (p *Provider) unknownScope(r *resource) scope {
	whole := cty.UnknownVal(r.objectType())
	s := scope{
		operation: cty.UnknownVal(cty.String), config: whole, prior: whole,
		provider: cty.UnknownVal(p.arguments.objectType()), private: cty.UnknownVal(cty.String),
	}
	if p.meta != nil {
		s.meta = cty.UnknownVal(p.meta.objectType())
	}
	if r.identity != nil {
		s.identity = cty.UnknownVal(r.identity.objectType())
	}
	return s
}

// try evaluates expr, which may be nil, inside an object of type self.
func (p *parser) try(s scope, expr hcl.Expression, self, ty cty.Type) {
	if expr != nil {
		_, diags := s.eval(expr, cty.UnknownVal(self), cty.UnknownVal(ty), ty)
		p.diags = append(p.diags, diags...)
	}
}

func (p *parser) tryDuration(s scope, expr hcl.Expression) {
	if expr != nil {
		_, diags := s.duration(expr)
		p.diags = append(p.diags, diags...)
	}
}

func (p *parser) checkType(s scope, r *resource) {
	p.checkBlock(s, r.block)
	p.checkFaults(s, r)
	for _, values := range r.existing {
		p.checkValues(s, r, values)
	}
	for _, expr := range r.private {
		p.try(s, expr, s.config.Type(), cty.String)
	}
}

func (p *parser) checkBlock(s scope, b *block) {
	self := b.objectType()
	for name, behaviour := range b.behaviours() {
		p.checkBehaviour(s, behaviour, self, self.AttributeType(name))
	}
	for _, a := range b.attributes {
		p.try(s, a.fallback, self, a.ty)
	}
	for _, n := range b.nests() {
		p.checkBlock(s, n.block)
	}
}

func (p *parser) checkBehaviour(s scope, b *behaviour, self, ty cty.Type) {
	p.try(s, b.madeUp, self, ty)
	for moment, expr := range b.returns {
		s := s
		if moment == atUpgrade { // the old state may have any shape
			s.prior = cty.DynamicVal
		}
		p.try(s, expr, self, ty)
	}
}

func (p *parser) checkFaults(s scope, r *resource) {
	for _, f := range r.faults {
		p.try(s, f.when, s.config.Type(), cty.Bool)
		p.try(s, f.error, s.config.Type(), cty.String)
		p.try(s, f.warning, s.config.Type(), cty.String)
		p.try(s, f.detail, s.config.Type(), cty.String)
		p.tryDuration(s, f.delay)
	}
}

func (p *parser) checkResource(provider *Provider, s scope, r *resource) {
	if !provider.legacy {
		p.refuseComputedBlocks(r.block)
	}
	if r.identity != nil {
		for _, a := range r.identity.attributes {
			p.checkBehaviour(s, &a.behaviour, r.objectType(), a.ty)
		}
		s.prior = cty.DynamicVal
		p.checkFaults(s, r.identity)
	}
}

func (p *parser) refuseComputedBlocks(b *block) {
	for _, n := range b.blocks {
		if n.computed {
			p.errorf(*n.declared, "Terraform accepts a computed block of a resource only from a provider with legacy_type_system = true")
		}
		p.refuseComputedBlocks(n.block)
	}
}

func (p *parser) checkAction(provider *Provider, s scope, r *resource) {
	p.try(s, r.settings[settingProgress], s.config.Type(), cty.List(cty.String))
	for _, e := range r.effects {
		target := provider.types[Resource][e.typeName]
		if target == nil {
			p.errorf(e.at, "%s is not a resource type of this provider%s", e.typeName, text.Suggest(e.typeName, sortedKeys(provider.types[Resource])))
			continue
		}
		p.try(s, e.id, s.config.Type(), cty.String)
		p.checkValues(s, target, e.values)
	}
}

// checkValues checks the values that are given to an object of type r.
func (p *parser) checkValues(s scope, r *resource, values map[string]hcl.Expression) {
	self := r.objectType()
	for name, expr := range values {
		if r.has(name) {
			p.try(s, expr, self, self.AttributeType(name))
		} else {
			p.errorf(expr.Range(), "%s has no attribute %s%s", r.name, name, text.Suggest(name, sortedKeys(self.AttributeTypes())))
		}
	}
}

// checkDeferredReads refuses the one use of the type any that crashes every release: in a list or
// a map of blocks of a data source whose read is put off until apply. Blocks from a schema file
// are left alone, since the real provider would meet the same crash.
func (d *Declaration) checkDeferredReads(u *usage) hcl.Diagnostics {
	p := &parser{}
	for _, provider := range d.Providers {
		for name, r := range provider.types[DataSource] {
			for _, body := range u.blocks[DataSource][name] {
				if !u.mayBeDeferred(body) {
					continue
				}
				eachUse(r.block, body, nil, func(blockName string, n *nestedBlock) {
					if n.declared != nil && n.valueType() == cty.DynamicPseudoType {
						p.errorf(*n.declared, "Terraform crashes if it puts off reading data.%s until apply, because the %s of %s blocks holds "+
							"an attribute of type any; give that attribute a type", name, n.nesting, blockName)
					}
				})
			}
		}
	}
	return p.sorted()
}
