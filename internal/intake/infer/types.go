package infer

import (
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/text"
)

var (
	listNameRE = text.Regexp(`(?:^|_)(?:ids|arns|names|zones|blocks|ips|addresses|servers|subnets|groups|prefixes|cidrs)$`)
	textNameRE = text.Regexp(`(?:^|_)(?:id|arn|name)$`)
	pluralRE   = text.Regexp(`[^su]s$`)
	mapNameRE  = text.Regexp(`^(?:tags|tags_all|labels|annotations)$`)
)

// A typer turns shapes into types.
type typer struct {
	// concrete rules out the type any, and has the likeliest type take its place.
	concrete bool
	// seen ends the recursion where an argument is set from itself, through another resource.
	seen map[*shape]cty.Type
}

func newTyper(concrete bool) typer { return typer{concrete, map[*shape]cty.Type{}} }

func (t typer) of(s *shape) cty.Type {
	ty, seen := t.seen[s]
	if !seen {
		t.seen[s] = cty.NilType
		ty = t.work(s)
		t.seen[s] = ty
	}
	return ty
}

// work returns NilType where a concrete typer has nothing to go by.
func (t typer) work(s *shape) cty.Type {
	if s.blocks > 0 && !t.concrete {
		return cty.DynamicPseudoType
	}
	if ty := t.unify(s.given); ty != cty.NilType {
		return ty
	}
	return t.used(s)
}

// used returns the type that the uses of a shape imply, whatever it is given.
func (t typer) used(s *shape) cty.Type {
	switch s.kind {
	case str:
		return cty.String
	case number:
		return cty.Number
	case boolean:
		return cty.Bool
	case list, iterable:
		return t.collect(cty.List, s.elem)
	case set:
		return t.collect(cty.Set, s.elem)
	case mapping:
		if len(s.fields) == 0 {
			return t.collect(cty.Map, s.elem)
		}
		return t.collect(cty.Map, s.elem.or(s.members()))
	case object:
		if !s.learns || (s.blocks == 0 && s.elem != nil) || mapNameRE().MatchString(s.name) {
			return t.collect(cty.Map, s.elem.or(s.members()))
		}
		types := map[string]cty.Type{}
		for name, v := range s.fields {
			if !hclsyntax.ValidIdentifier(name) || name == "for" { // a type cannot name such a key
				return t.collect(cty.Map, s.members())
			}
			if types[name] = t.settled(v); v[0].blocks > 0 && t.concrete {
				types[name] = cty.List(types[name])
			}
		}
		return cty.Object(types)
	}
	switch {
	case !s.learns && t.concrete:
		return cty.NilType
	case !s.learns, s.sets > 0 && !t.concrete:
		return cty.DynamicPseudoType
	}
	return t.likeliest(s)
}

// likeliest returns a type for an attribute whose uses leave it open.
func (t typer) likeliest(s *shape) cty.Type {
	name := snakeCase(s.name)
	if s.indexed { // an element has the name of its collection
		name = ""
	}
	if s.printed || textNameRE().MatchString(name) {
		return cty.String
	}
	if ty := t.unify(s.like); ty != cty.NilType && !ty.HasDynamicTypes() {
		return ty
	}
	switch {
	case mapNameRE().MatchString(name):
		return cty.Map(cty.String)
	case s.measured, listNameRE().MatchString(name), s.sets > 0 && pluralRE().MatchString(name):
		return cty.List(cty.String)
	}
	return cty.String
}

var capitalRE = text.Regexp(`([a-z0-9])([A-Z])`)

// snakeCase spells a key of a JSON body, such as addressPrefixes, as the name of an attribute.
func snakeCase(name string) string {
	return strings.ToLower(capitalRE().ReplaceAllString(name, "${1}_$2"))
}

// settled is the type of a value, with string where nothing is known.
func (t typer) settled(v value) cty.Type {
	if ty := t.unify(v); ty != cty.NilType {
		return ty
	}
	return cty.String
}

func (t typer) collect(of func(cty.Type) cty.Type, elem value) cty.Type {
	if ty := t.settled(elem); !ty.HasDynamicTypes() {
		return of(ty)
	}
	return cty.DynamicPseudoType
}

// unify returns a type that takes each alternative, or NilType if there is none to take.
func (t typer) unify(v value) cty.Type {
	all, opaque := cty.NilType, false
	for _, s := range v {
		switch ty := t.of(s); {
		case ty == cty.NilType:
			opaque = opaque || !s.learns
		case all == cty.NilType:
			all = ty
		default:
			all = t.join(all, ty)
		}
	}
	if opaque && all != cty.NilType {
		return widened(all)
	}
	return all
}

// widened returns ty with strings for its numbers and bools, so that it takes most.
func widened(ty cty.Type) cty.Type {
	switch {
	case ty.IsPrimitiveType():
		return cty.String
	case ty.IsMapType():
		return cty.Map(widened(ty.ElementType()))
	case isSequence(ty):
		return cty.List(widened(ty.ElementType()))
	}
	return ty
}

// join returns a type to which values of both types convert. If there is none, that is any, or for
// a concrete typer the one that holds more.
func (t typer) join(a, b cty.Type) cty.Type {
	switch {
	case a.Equals(b):
		return a
	case a.IsPrimitiveType() && b.IsPrimitiveType():
		return cty.String
	case a.IsMapType() && b.IsMapType(), isSequence(a) && isSequence(b):
		element := t.join(a.ElementType(), b.ElementType())
		if element.HasDynamicTypes() {
			return cty.DynamicPseudoType
		} else if a.IsMapType() {
			return cty.Map(element)
		}
		return cty.List(element)
	case !t.concrete:
		return cty.DynamicPseudoType
	case a.IsPrimitiveType():
		return b
	}
	return a
}

func isSequence(ty cty.Type) bool { return ty.IsListType() || ty.IsSetType() }
