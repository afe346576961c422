package infer

import (
	"regexp"

	"github.com/zclconf/go-cty/cty"
)

var (
	listNameRE = regexp.MustCompile(`(?:^|_)(?:ids|arns|names|zones|blocks|ips|addresses|servers|subnets|groups|prefixes|cidrs)$`)
	mapNameRE  = regexp.MustCompile(`^(?:tags|tags_all|labels|annotations)$`)
)

// A typer turns shapes into types. An argument may be set from itself, through another resource.
type typer map[*shape]cty.Type

func (t typer) of(s *shape) cty.Type {
	ty, seen := t[s]
	if !seen {
		t[s] = cty.NilType
		ty = t.work(s)
		t[s] = ty
	}
	return ty
}

func (t typer) work(s *shape) cty.Type {
	if s.blocks > 0 {
		return cty.DynamicPseudoType
	}
	if ty := t.unify(s.given); ty != cty.NilType {
		return ty
	}
	switch s.kind {
	case text:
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
		return t.collect(cty.Map, s.elem)
	case object:
		if !s.learns {
			return t.collect(cty.Map, s.members())
		}
		types := map[string]cty.Type{}
		for name, v := range s.fields {
			types[name] = t.settled(v)
		}
		return cty.Object(types)
	}
	switch {
	case !s.learns, s.sets > 0:
		return cty.DynamicPseudoType
	case !s.indexed && listNameRE.MatchString(s.name):
		return cty.List(cty.String)
	case !s.indexed && mapNameRE.MatchString(s.name):
		return cty.Map(cty.String)
	}
	return cty.String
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
	all := cty.NilType
	for _, s := range v {
		switch ty := t.of(s); {
		case ty == cty.NilType:
		case all == cty.NilType, all.Equals(ty):
			all = ty
		case all.IsPrimitiveType() && ty.IsPrimitiveType():
			all = cty.String
		default:
			return cty.DynamicPseudoType
		}
	}
	return all
}
