package standin

import "github.com/zclconf/go-cty/cty"

// replacing returns the names of the attributes and blocks whose change forces replacement.
func (b *block) replacing(prior, planned cty.Value) []string {
	var names []string
	before, after := b.forcing(prior), b.forcing(planned)
	for _, name := range sortedKeys(after) {
		if !before[name].RawEquals(after[name]) {
			names = append(names, name)
		}
	}
	return names
}

// forcing returns the parts of an object that force replacement, by top-level name.
func (b *block) forcing(object cty.Value) map[string]cty.Value {
	parts := map[string]cty.Value{}
	for name, n := range b.nests() {
		if n.anyForceNew() {
			parts[name] = n.forcingParts(object.GetAttr(name))
		}
	}
	for name, behaviour := range b.behaviours() {
		if behaviour.forceNew {
			parts[name] = object.GetAttr(name)
		}
	}
	return parts
}

// forcingParts returns the parts that force replacement in all the objects of n.
func (n *nest) forcingParts(v cty.Value) cty.Value {
	if !v.IsKnown() {
		return v
	}
	parts := map[string]cty.Value{}
	n.mapObjects(v, func(key, element cty.Value) cty.Value {
		part := cty.ObjectVal(n.forcing(element))
		if n.nesting == nestSet { // its order depends on the other attributes too
			key = part
		}
		parts[key.GoString()] = part
		return element
	})
	return cty.ObjectVal(parts)
}

func (b *block) anyForceNew() bool {
	for _, behaviour := range b.behaviours() {
		if behaviour.forceNew {
			return true
		}
	}
	for _, n := range b.nests() {
		if n.anyForceNew() {
			return true
		}
	}
	return false
}
