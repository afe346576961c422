package infer

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
)

type kind int

const (
	open kind = iota // nothing is known yet
	text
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
	fields map[string]value

	// For an argument: what it is set to, and in how many blocks.
	given value
	sets  int
	read  bool
	// For a resource type or a nested block: how often it is written, and how it is used.
	blocks                   int
	dynamic, indexed, direct bool
}

// A value is the shapes that an expression may have. It is empty for null.
type value []*shape

// fixed returns a value of a known kind; open stands for one whose type cannot be told.
func fixed(k kind) value { return value{{kind: k}} }

func collection(k kind, elem value) value { return value{{kind: k, elem: elem}} }

// or joins alternatives. Their number is bounded, so that the work stays in proportion to the text.
func (v value) or(other value) value {
	const most = 32
	v = slices.Clip(v)
	for _, s := range other {
		if len(v) < most && !slices.ContainsFunc(v, s.same) {
			v = append(v, s)
		}
	}
	return v
}

func (s *shape) same(other *shape) bool {
	return s == other || (!s.learns && !other.learns && s.kind == other.kind && s.kind <= boolean)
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

// child returns an attribute of a shape that learns, and makes it if it is new.
func (s *shape) child(name string) *shape {
	if s.fields == nil {
		s.fields = map[string]value{}
	}
	if s.fields[name] == nil {
		s.fields[name] = value{{learns: true, name: name}}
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
		case s.fields[name] != nil:
			return s.fields[name]
		case s.kind == mapping:
			return s.elem
		}
		return fixed(open)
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
			s.elem = value{{learns: true, name: s.name, indexed: true}}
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

// conform records that the value is given to something of type ty.
func (v value) conform(ty cty.Type) {
	switch k := kindOf(ty); {
	case k == object:
		for name, inner := range ty.AttributeTypes() {
			if !ty.AttributeOptional(name) {
				v.attribute(name).conform(inner)
			}
		}
	case ty.IsCollectionType():
		v.element(k).conform(ty.ElementType())
	case k != open:
		v.use(k)
	}
}

func kindOf(ty cty.Type) kind {
	switch {
	case ty == cty.String:
		return text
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

func ofType(ty cty.Type) value {
	s := &shape{kind: kindOf(ty), fields: map[string]value{}}
	if ty.IsCollectionType() {
		s.elem = ofType(ty.ElementType())
	} else if ty.IsObjectType() {
		for name, inner := range ty.AttributeTypes() {
			s.fields[name] = ofType(inner)
		}
	}
	return value{s}
}
