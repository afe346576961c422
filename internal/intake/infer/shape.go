package infer

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
)

type kind int

const (
	open kind = iota // nothing is known yet
	str
	number
	boolean
	list
	set
	mapping
	object
	// iterable is a list unless some use shows that it is a map.
	iterable
)

// A shape is what is known of a value's type. The shapes of a provider's attributes learn from
// each use; those of the configuration's own values are fixed.
type shape struct {
	kind   kind
	learns bool
	name   string
	elem   value
	// fields holds under "" what an object has under keys that are computed.
	fields map[string]value
	// origin holds, for a fixed shape, the shapes that learn from which its value may come.
	origin value
	// keyedBy holds, for a map that a loop makes, the shapes of its keys.
	keyedBy value
	// mergedFrom holds, for an object that merge makes, the shapes that learn and may give it more keys.
	mergedFrom value
	// decoded says that it comes out of a string that is decoded inside try or can.
	decoded bool

	// For an argument: what it is set to, in how many blocks, and whether one may set it to null.
	given    value
	sets     int
	nullable bool
	read     bool
	// For a resource type or a nested block: how often it is written, and how often without dynamic.
	blocks, static int
	// How it is written, and whether it is read by element or by attribute.
	dynamic, labelled, indexed, direct bool
	// positional says that an element is read by its number, which a set does not allow.
	positional bool
	// measured says that its length is taken, as that of a string can be too. printed says that it is
	// part of a template, which no collection can be.
	measured, printed bool
	// like holds the values that stand in its place in a condition, or where it is missing.
	like value

	wants
	// stored holds the values that it has in state.
	stored []cty.Value
	// secrets holds a path of names for each value in it that state calls sensitive.
	secrets [][]string
}

// A value is the shapes that an expression may have. It is empty for null.
type value []*shape

// fixed returns a value of a known kind; open stands for one whose type cannot be told.
func fixed(k kind) value { return value{{kind: k}} }

func collection(k kind, elem value) value { return value{{kind: k, elem: elem}} }

// or joins alternatives. Their number is bounded, so that the work stays in proportion to the text.
func (v value) or(other value) value {
	const most = 64
	v = slices.Clip(v)
	for _, s := range other {
		if len(v) > most/2 && !s.learns && s.kind <= boolean && s.origin != nil {
			s = &shape{kind: s.kind} // the room that is left is for other kinds
		}
		if len(v) < most && !slices.ContainsFunc(v, s.same) {
			v = append(v, s)
		}
	}
	return v
}

func (s *shape) same(other *shape) bool {
	return s == other || (!s.learns && !other.learns && s.kind == other.kind && s.kind <= boolean &&
		slices.Equal(s.origin, other.origin))
}

func (v value) each(f func(*shape) value) (out value) {
	for _, s := range v {
		out = out.or(f(s))
	}
	return out
}

// use records that the value is used as a k.
func (v value) use(k kind) value {
	for _, s := range v {
		if s.learns && s.blocks == 0 && (s.kind == open || (s.kind == iterable && k >= list)) {
			s.kind = k
		}
	}
	return v
}

// mark sets something in the shapes that learn.
func (v value) mark(set func(*shape)) value {
	for _, s := range v {
		if s.learns {
			set(s)
		}
	}
	return v
}

// alike records that the alternatives of a value have one type.
func (v value) alike() value {
	known := slices.DeleteFunc(slices.Clone(v), func(s *shape) bool { return s.learns || s.kind <= str })
	return v.mark(func(s *shape) { s.like = s.like.or(known) })
}

// child returns an attribute of a shape that learns, and makes it if it is new.
func (s *shape) child(name string) *shape {
	if s.fields == nil {
		s.fields = map[string]value{}
	}
	if s.fields[name] == nil {
		s.fields[name] = value{{learns: true, name: name, decoded: s.decoded}}
	}
	return s.fields[name][0]
}

func (v value) attribute(name string) value {
	return v.each(func(s *shape) value {
		switch {
		case s.learns:
			if s.blocks == 0 {
				s.kind = object
			}
			child := s.child(name)
			child.read, s.direct = true, true
			return value{child}
		case s.kind == object:
			return s.fields[name].or(s.fields[""])
		case s.kind == mapping:
			return s.elem
		}
		return fixed(open)
	})
}

// learners returns the shapes that learn and from which the value may come.
func (v value) learners() value {
	return v.each(func(s *shape) value {
		if s.learns {
			return value{s}
		}
		return s.origin
	})
}

// element returns the elements of a value that is used as the collection k.
func (v value) element(k kind) value {
	return v.use(k).each(func(s *shape) value {
		switch {
		case s.blocks > 0:
			s.indexed = true
			return value{s}
		case s.learns && s.elem == nil:
			s.elem = value{{learns: true, name: s.name, indexed: true, decoded: s.decoded}}
		case s.kind == object:
			return s.members()
		case s.kind <= boolean:
			return fixed(open)
		}
		return s.elem
	})
}

func (s *shape) members() (all value) {
	for _, name := range slices.Sorted(maps.Keys(s.fields)) {
		all = all.or(s.fields[name])
	}
	return all
}

// as returns the value converted to ty, and records that it is given to something of that type.
func (v value) as(ty cty.Type) value {
	converted := &shape{kind: kindOf(ty), origin: v.learners()}
	switch {
	case ty == cty.DynamicPseudoType:
		return v
	case ty.IsObjectType():
		converted.fields = map[string]value{}
		for name, inner := range ty.AttributeTypes() {
			from := v
			if ty.AttributeOptional(name) { // that does not show that a provider's object has it
				from = slices.DeleteFunc(slices.Clone(v), func(s *shape) bool { return s.learns && s.fields[name] == nil })
			}
			converted.fields[name] = from.attribute(name).as(inner)
		}
	case ty.IsCollectionType():
		converted.elem = v.element(converted.kind).as(ty.ElementType())
	case converted.kind != open:
		v.use(converted.kind)
	}
	return value{converted}
}

func kindOf(ty cty.Type) kind {
	switch {
	case ty == cty.String:
		return str
	case ty == cty.Number:
		return number
	case ty == cty.Bool:
		return boolean
	case ty.IsListType():
		return list
	case ty.IsSetType():
		return set
	case ty.IsMapType():
		return mapping
	case ty.IsObjectType():
		return object
	}
	return open
}
