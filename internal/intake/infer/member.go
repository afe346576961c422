package infer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/standin"
)

// A site is a type, or a nested block or attribute in one, whose members are being written.
type site struct {
	*shape
	kind standin.Kind
	// spot names the type, and as its Name the block, which is "" at the top.
	spot standin.Spot
	// concrete rules out the type any, and inSet also write-only attributes.
	concrete, inSet bool
}

func (at site) isTop() bool { return at.spot.Name == "" }

// computes reports whether the provider can fill in values here.
func (at site) computes() bool {
	return at.kind == standin.Resource || at.kind == standin.DataSource || at.kind == standin.Ephemeral
}

// inside returns the site of a nested block or attribute.
func (at site) inside(s *shape, nesting string) site {
	inner := at
	inner.shape, inner.spot, inner.inSet = s, at.spot.Inside(s.name), at.inSet || nesting == "set"
	// Terraform allows any in no set, and crashes on it in a list of a data source that it reads late.
	inner.concrete = at.concrete || inner.inSet || (nesting != "single" && (at.kind == standin.DataSource || at.kind == standin.Ephemeral))
	if s.blocks == 0 && nesting != "single" { // what is read of it is known of its elements
		inner.shape = s.each()
		inner.stored, inner.secrets = s.stored, s.secrets
	}
	return inner
}

// mayLack reports whether some block of the site may leave an attribute null.
func (at site) mayLack(s *shape) bool { return s.sets < at.blocks || s.sets == 0 || s.nullable }

// keeps reports whether an attribute must keep its stored value where the configuration is silent.
func (at site) keeps(s *shape, ty cty.Type) bool {
	return s.stores(notNull) || (len(s.stored) > 0 && s.sets > 0 && ty.IsCollectionType() && at.kind == standin.Resource)
}

func (w *writer) inferredBody(at site) body {
	w.guessed = true
	b := body{types: map[string]cty.Type{}}
	at.passDown()
	if at.isTop() && at.kind == standin.DataSource {
		b.types["id"] = cty.String
	}
	for _, name := range slices.Sorted(maps.Keys(at.fields)) {
		w.infer(&b, at, at.child(name))
	}
	return b
}

// infer writes one attribute or nested block from its uses.
func (w *writer) infer(b *body, at site, s *shape) {
	switch {
	case !hclsyntax.ValidIdentifier(s.name):
	case s.name == "id" && at.isTop() && (at.kind == standin.Resource || at.kind == standin.DataSource):
		var own settings
		own.flag("optional", s.sets > 0)
		if value := madeUp(s, cty.String, at.spot.Inside(s.name)); value != "" || s.sets > 0 {
			own.flag("computed", true)
			own.add("value", value)
			b.set(s.name, own.String())
		}
	case s.blocks > 0 && s.sets == 0:
		w.inferBlock(b, at, s)
	case s.blocks == 0 && w.isNested(at, s):
		w.inferNested(b, at, s)
	default:
		b.types[s.name] = w.typeOf(at, s)
		b.set(s.name, w.inferredSettings(at, s, b.types[s.name]).of(b.types[s.name]))
	}
}

func (w *writer) typeOf(at site, s *shape) cty.Type {
	ty := w.loose.settled(value{s})
	switch {
	case s.blocks > 0: // the older SDK lets a list of objects be written as blocks too
		ty = cty.List(w.concrete.used(s))
	case ty.HasDynamicTypes() && (at.concrete || s.stores(notNull)):
		ty = w.concrete.settled(value{s})
	}
	if stored := storedType(s.stored, ty, false); !stored.HasDynamicTypes() || !at.concrete {
		ty = stored
	}
	if ty.IsListType() && s.sets > 0 && s.storesSets() {
		return cty.Set(ty.ElementType())
	}
	return ty
}

func (w *writer) inferredSettings(at site, s *shape, ty cty.Type) (own settings) {
	// Providers name their write-only arguments so, and only those take ephemeral values. State never
	// holds one, and an attribute such as has_value_wo only tells of one.
	if strings.HasSuffix(s.name, "_wo") && s.sets > 0 && !s.stores(notNull) && !at.inSet && at.kind == standin.Resource {
		return settings{"write_only = true"}
	}
	if !at.computes() {
		return nil
	}
	own.flag("sensitive", s.isSensitive())
	if at.mayLack(s) && (s.read || at.keeps(s, ty)) {
		own.flag("optional", s.sets > 0)
		own.flag("computed", true)
		if s.read || s.sets == 0 {
			own.add("value", madeUp(s, ty, at.spot.Inside(s.name)))
		} else {
			own.add("value", "null")
		}
	}
	return at.likeState(own, s, ty)
}

// likeState adds the settings that keep an argument from differing from its stored value only in form.
func (at site) likeState(own settings, s *shape, ty cty.Type) settings {
	if at.kind != standin.Resource || s.sets == 0 {
		return own
	}
	if ty == cty.String && at.isTop() && s.stores(isDocument) {
		own.add("plan", fmt.Sprintf("try(jsondecode(value) == jsondecode(prior.%s), false) ? prior.%[1]s : value", s.name))
	}
	// The older SDK stores null for an empty collection, and puts that right on the next read.
	if ty.IsCollectionType() && s.stores(cty.Value.IsNull) {
		empty := "[]"
		if ty.IsMapType() {
			empty = "{}"
		}
		own.add("read", "value == null ? "+empty+" : value")
	}
	return own
}

func (w *writer) inferBlock(b *body, at site, s *shape) {
	nesting := "list"
	switch {
	case s.labelled:
		nesting = "map"
	case s.stores(isObject), s.direct && !s.indexed && !s.stores(isArray):
		nesting = "single"
	case w.Sets && s.dynamic, s.stores(isPlural) && !s.positional:
		nesting = "set"
	}
	inner := at.inside(s, nesting)
	computed := w.isComputedBlock(at, s, nesting)
	inner.concrete = inner.concrete || computed || len(s.stored) > 0
	members := w.inferredBody(inner)
	if computed {
		members.configure(settings{"computed = true"})
	}
	b.types[s.name] = nestedType(nesting, members.types)
	b.nest(fmt.Sprintf("%s %q", nesting, s.name), members)
}

// isComputedBlock reports whether the provider must fill in a block where none is written, because
// it is read there or because state has one.
func (w *writer) isComputedBlock(at site, s *shape, nesting string) bool {
	isRead := s.length > 0 || (nesting == "single" && len(s.keys) > 0)
	isStored := nesting != "single" && s.stores(isFilled) && (!s.dynamic || !s.stores(func(v cty.Value) bool { return !isFilled(v) }))
	computed := at.computes() && (s.static < at.blocks || s.blocks == 0) && (isRead || isStored)
	w.legacy = w.legacy || (computed && at.kind == standin.Resource)
	return computed
}

// isNested reports whether an attribute must be a nested one: its objects may leave attributes
// out, and the type any is no way to allow that.
func (w *writer) isNested(at site, s *shape) bool {
	switch {
	case s.stores(isTyped):
		return false
	case s.sets == 0: // only a nested attribute can have a part that is sensitive
		return len(s.secrets) > 0 && !s.isSensitive() && isRecord(s.stored, s.stores(isArray))
	case s.stores(isFilled):
		return !mapNameRE().MatchString(s.name) && isRecord(s.stored, s.stores(isArray))
	}
	return at.concrete && w.loose.settled(value{s}).HasDynamicTypes() && slices.ContainsFunc(s.givenObjects(), func(object *shape) bool {
		return !object.learns && object.fields[""] == nil && slices.ContainsFunc(object.members(), func(member *shape) bool {
			return member.kind > boolean
		})
	})
}

// givenObjects returns the objects that an argument is set to, alone or in a list.
func (s *shape) givenObjects() value {
	return slices.DeleteFunc(s.given.each(func(given *shape) value {
		if given.kind == list || given.kind == set {
			return given.elem
		}
		return value{given}
	}), func(one *shape) bool { return one.kind != object })
}

func (w *writer) inferNested(b *body, at site, s *shape) {
	nesting := "single"
	if s.stores(isArray) || slices.ContainsFunc(s.given, func(given *shape) bool { return given.kind == list || given.kind == set }) {
		nesting = "list"
	}
	inner := at.inside(s, nesting)
	inner.concrete = true
	inner.spread(s.givenObjects())
	members := w.inferredBody(inner)
	var own settings
	computed := at.computes() && at.mayLack(s) && (s.read || s.stores(notNull))
	own.flag("optional", computed)
	own.flag("computed", computed)
	own.flag("sensitive", s.isSensitive())
	members.configure(own)
	b.types[s.name] = nestedType(nesting, members.types)
	b.nest(fmt.Sprintf("%s_attribute %q", nesting, s.name), members)
}

func nestedType(nesting string, members map[string]cty.Type) cty.Type {
	switch object := cty.Object(members); nesting {
	case "list":
		return cty.List(object)
	case "set":
		return cty.Set(object)
	case "map":
		return cty.Map(object)
	default:
		return object
	}
}
