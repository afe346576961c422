package infer

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
)

// madeUp returns an expression for a value of type ty that fits its uses, or "" if the one that the
// stand-in makes up by itself does.
func madeUp(s *shape, ty cty.Type, at standin.Spot) string {
	if at.FollowsArguments() {
		return ""
	}
	own := standin.MadeUp(ty, at)
	if ty == cty.DynamicPseudoType {
		ty = newTyper(true).used(s)
	}
	fitted := fit(s, standin.MadeUp(ty, at), at)
	switch {
	case fitted.RawEquals(own):
		return ""
	case fitted.Type() != cty.String:
		return literal(difference(fitted, own))
	}
	// What differs between objects must go on differing, above all in an id.
	written := literal(fitted)
	if token := tokenRE().FindString(own.AsString()); token != "" {
		return strings.NewReplacer(own.AsString(), "${value}", token, "${substr(value, -8, 8)}").Replace(written)
	}
	return written
}

// tokenRE finds the part of a made-up string that differs between objects.
var tokenRE = text.Regexp(`[0-9a-f]{8}$`)

func literal(v cty.Value) string { return string(hclwrite.TokensForValue(v).Bytes()) }

// difference leaves out of v the attributes that base has too, since the stand-in fills those in.
func difference(v, base cty.Value) cty.Value {
	switch ty := v.Type(); {
	case ty.IsObjectType() && base.Type().Equals(ty):
		changed := map[string]cty.Value{}
		for name, inner := range v.AsValueMap() {
			if !inner.RawEquals(base.GetAttr(name)) {
				changed[name] = difference(inner, base.GetAttr(name))
			}
		}
		return cty.ObjectVal(changed)
	case ty.IsCollectionType() && !ty.IsMapType() && base.Type().Equals(ty) && v.LengthInt() == 1 && base.LengthInt() == 1:
		return cty.TupleVal([]cty.Value{difference(v.AsValueSlice()[0], base.AsValueSlice()[0])})
	}
	return v
}

// fit returns v, changed as little as it takes to give the uses of s what they ask.
func fit(s *shape, v cty.Value, at standin.Spot) cty.Value {
	switch ty := v.Type(); {
	case ty == cty.String:
		return cty.StringVal(fitText(s, v.AsString(), at))
	case ty == cty.Bool && s.isTrue:
		return cty.True
	case ty == cty.Number:
		n, _ := wholeNumber(v)
		return cty.NumberIntVal(int64(s.bounded(n)))
	case ty.IsObjectType(), ty.IsMapType():
		return fitFields(s, v, at)
	case ty.IsCollectionType():
		values := v.AsValueSlice()
		for at.Position = len(values); at.Position < max(s.length, s.each().mostTaken()); at.Position++ {
			values = append(values, standin.MadeUp(ty.ElementType(), at))
		}
		values = values[:max(min(s.bounded(len(values)), len(values)), 1)]
		for i := range values {
			at.Position = i
			values[i] = s.each().taken(fit(s.each(), values[i], at), i)
		}
		if !cty.CanListVal(values) {
			return v
		} else if ty.IsSetType() {
			return cty.SetVal(values)
		}
		return cty.ListVal(values)
	}
	return v
}

// each returns the shape of the elements. That of a nested block is the block's own.
func (s *shape) each() *shape {
	switch {
	case s.blocks > 0:
		return &shape{fields: s.fields}
	case s.elem != nil:
		return s.elem[0]
	}
	return &shape{}
}

// mostTaken returns how many elements of shape s there must be for each value in takes to have one.
func (s *shape) mostTaken() int {
	most := len(s.takes)
	for _, field := range s.fields {
		most = max(most, len(field[0].takes))
	}
	return most
}

// taken returns the element at a position, with the values that it or its attributes must take there.
func (s *shape) taken(element cty.Value, position int) cty.Value {
	if element.Type() == cty.String && position < len(s.takes) {
		return cty.StringVal(s.takes[position])
	} else if !element.Type().IsObjectType() || s.mostTaken() == 0 {
		return element
	}
	values := element.AsValueMap()
	for name, v := range values {
		if field := s.fields[name]; field != nil && v.Type() == cty.String {
			values[name] = field[0].taken(v, position)
		}
	}
	return cty.ObjectVal(values)
}

func (s *shape) bounded(n int) int {
	if s.high != nil {
		n = min(n, *s.high)
	}
	if s.low != nil {
		n = max(n, *s.low)
	}
	return n
}

func fitFields(s *shape, v cty.Value, at standin.Spot) cty.Value {
	values, isMap := map[string]cty.Value{}, v.Type().IsMapType()
	maps.Copy(values, v.AsValueMap())
	if isMap && len(s.keys) > 0 {
		clear(values)
		for _, key := range s.keys {
			values[key] = standin.MadeUp(v.Type().ElementType(), at.Inside(key))
		}
	}
	for name := range values {
		if isMap {
			values[name] = fit(s.each(), values[name], at.Inside(name))
		}
		if field := s.fields[name]; field != nil {
			values[name] = fit(field[0], values[name], at.Inside(name))
		}
	}
	if !isMap {
		return cty.ObjectVal(values)
	} else if cty.CanMapVal(values) {
		return cty.MapVal(values)
	}
	return v
}

// fitText mends a string for one rule after another, each time taking the example that meets most rules.
func fitText(s *shape, text string, at standin.Spot) string {
	rules, token := s.textRules(at), cmp.Or(tokenRE().FindString(text), "0a1b2c3d")
	met := func(text string) (n int) {
		for _, r := range rules {
			if r.holds(text) {
				n++
			}
		}
		return n
	}
	for _, r := range slices.Concat(rules, rules) {
		if r.holds(text) {
			continue
		}
		for _, candidate := range r.examples(text, token) {
			if r.holds(candidate) && leadsNowhere(candidate) && (met(candidate) > met(text) || (met(candidate) == met(text) && !r.holds(text))) {
				text = candidate
			}
		}
	}
	return text
}

// textRules returns all that is asked of s as a string.
func (s *shape) textRules(at standin.Spot) []rule {
	rules := slices.Clone(s.rules)
	if s.kind == number {
		rules = append(rules, rule{holds: matching(`^[0-9]+$`).holds, examples: fixedExamples(fmt.Sprint(s.bounded(1)))})
	} else if s.low != nil || s.high != nil {
		rules = append(rules, rule{
			holds: func(text string) bool { return s.bounded(len(text)) == len(text) },
			examples: func(current, _ string) []string {
				n := min(max(s.bounded(len(current)), 0), maxLength)
				padded := current + strings.Repeat("a", max(n-len(current), 0))
				return []string{padded[len(padded)-n:], padded[:n]}
			},
		})
	}
	isFree := len(rules) == 0 && !slices.ContainsFunc(s.encoded, func(e encoded) bool { return !e.tried })
	for i, e := range s.encoded {
		if e.tried && (!isFree || i > 0) {
			continue
		}
		if e.form != asMatches {
			rules = append(rules, rule{
				holds:    func(text string) bool { return e.mend(text, at) == text },
				examples: func(current, _ string) []string { return []string{e.mend(current, at)} },
			})
		} else if r := matching(e.with); e.length > 0 && r.holds != nil {
			rules = append(rules, r)
		}
	}
	return rules
}

// mend returns text if what it encodes fits its uses, and otherwise a string of which that is true.
func (e encoded) mend(text string, at standin.Spot) string {
	switch e.form {
	case asBase64:
		if plain, err := base64.StdEncoding.DecodeString(text); err == nil && utf8.Valid(plain) {
			text = string(plain)
		}
		return base64.StdEncoding.EncodeToString([]byte(fitText(e.shape, text, at)))
	case asPieces:
		pieces := strings.Split(text, e.with)
		for len(pieces) < e.length {
			pieces = append(pieces, cmp.Or(tokenRE().FindString(text), "piece"))
		}
		for i := range pieces {
			pieces[i] = fitText(e.each(), pieces[i], at)
		}
		return strings.Join(pieces, e.with)
	}
	var decoded ctyjson.SimpleJSONValue
	if decoded.UnmarshalJSON([]byte(text)) == nil && e.accepts(decoded.Value, at) {
		return text
	}
	ty := cty.Map(cty.String)
	if e.kind != open {
		ty = newTyper(true).used(e.shape)
	}
	data, _ := ctyjson.SimpleJSONValue{Value: fit(e.shape, standin.MadeUp(ty, at), at)}.MarshalJSON() // it is wholly known
	return string(data)
}

// accepts reports whether a value that was decoded from JSON has all that the uses of s ask.
func (s *shape) accepts(v cty.Value, at standin.Spot) bool {
	switch ty := v.Type(); {
	case v.IsNull():
		return !s.needed
	case ty.IsObjectType():
		for name, inner := range v.AsValueMap() {
			if field := s.fields[name]; (field != nil && !field[0].accepts(inner, at)) || !s.each().accepts(inner, at) {
				return false
			}
		}
		return (s.kind == open || s.kind >= mapping) && !slices.ContainsFunc(s.keys, func(key string) bool { return !ty.HasAttribute(key) })
	case ty.IsTupleType():
		return (s.kind == open || s.kind == list || s.kind == set || s.kind == iterable) && v.LengthInt() >= s.length &&
			!slices.ContainsFunc(v.AsValueSlice(), func(inner cty.Value) bool { return !s.each().accepts(inner, at) })
	}
	return s.kind <= boolean && fit(s, v, at).RawEquals(v)
}
