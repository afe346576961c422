package standin

import (
	"maps"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/recording"
)

// learn returns a copy of a recorded type with what its answers show in general: defaults, computed blocks,
// what forces replacement, and the results of a data source. What the declaration says stays.
func (r *resource) learn() (*resource, error) {
	learnt := *r
	learnt.block = r.clone()
	switch r.memory.kind {
	case Resource:
		return &learnt, learnt.learnPlans()
	case DataSource:
		return &learnt, learnt.learnResults()
	}
	return &learnt, nil
}

func (b *block) clone() *block {
	c := newBlock()
	for name, a := range b.attributes {
		c.attributes[name] = new(*a)
		c.attributes[name].returns = maps.Clone(a.returns)
		if a.members != nil {
			c.attributes[name].members = &nest{block: a.members.clone(), nesting: a.members.nesting}
		}
	}
	for name, n := range b.blocks {
		c.blocks[name] = new(*n)
		c.blocks[name].block, c.blocks[name].returns = n.clone(), maps.Clone(n.returns)
	}
	return c
}

// defaults holds, for each attribute, what was planned where the configuration was silent.
type defaults map[*attribute][]cty.Value

func (r *resource) learnPlans() error {
	seen := defaults{}
	for _, a := range r.memory.answers[recording.Plan] {
		prior, config, err := r.asked(a)
		if err != nil {
			return err
		}
		planned, err := r.returned(a)
		if err != nil {
			return err
		}
		if present(config) && present(planned) && !a.Fails() {
			seen.add(r.block, config, planned, present(prior))
		}
		for _, path := range a.Replace {
			// The older SDK adds the id to whatever else forces replacement.
			if len(path) > 0 && (path[0].Name != "id" || !a.Legacy) {
				r.forceNewAt(path)
			}
		}
	}
	for a, values := range seen {
		isDefault := a.fallback == nil && !a.writeOnly
		for _, v := range values {
			isDefault = isDefault && !v.IsNull() && v.IsWhollyKnown() && v.RawEquals(values[0])
		}
		if isDefault {
			a.fallback = literalOf(values[0])
		}
	}
	return nil
}

// add notes what one plan has that its configuration lacks. An object that exists keeps what is computed, which is no default.
func (d defaults) add(b *block, config, planned cty.Value, exists bool) {
	for name, a := range b.attributes {
		if field(config, name).IsNull() && (!exists || !a.computed) {
			d[a] = append(d[a], field(planned, name))
		}
	}
	for name, n := range b.blocks {
		n.computed = n.computed || (n.isEmpty(field(config, name)) && !n.isEmpty(field(planned, name)))
	}
	for name, n := range b.nests() {
		n.mapObjects(field(planned, name), func(key, inner cty.Value) cty.Value {
			if written := n.counterpart(field(config, name), key, func(c cty.Value) bool { return n.isPartOf(c, inner) }); present(written) {
				d.add(n.block, written, inner, exists)
			}
			return inner
		})
	}
}

// isPartOf reports whether an object has all the plain attributes that a configuration sets.
func (b *block) isPartOf(config, object cty.Value) bool {
	for name, a := range b.attributes {
		if v := field(config, name); a.members == nil && !v.IsNull() && !v.RawEquals(field(object, name)) {
			return false
		}
	}
	return true
}

// forceNewAt marks the attribute or the block that a path ends in.
func (b *block) forceNewAt(path recording.Path) {
	var last *behaviour
	for _, step := range path {
		switch a, n := b.attributes[step.Name], b.blocks[step.Name]; {
		case n != nil:
			last, b = &n.behaviour, n.block
		case a != nil && a.members != nil:
			last, b = &a.behaviour, a.members.block
		case a != nil:
			last, b = &a.behaviour, newBlock()
		}
	}
	if last != nil {
		last.forceNew = true
	}
}

// learnResults makes a remote block of each result of a data source.
func (r *resource) learnResults() error {
	r.existing = maps.Clone(r.existing)
	for _, a := range r.memory.answers[recording.Read] {
		result, err := r.returned(a)
		if err != nil {
			return err
		}
		if present(result) && !a.Fails() {
			r.addRemote(strconv.Itoa(len(r.existing)+1), result)
		}
	}
	return nil
}

func (r *resource) addRemote(label string, object cty.Value) {
	values := map[string]hcl.Expression{}
	for name, v := range fields(object) {
		if !v.IsNull() {
			values[name] = literalOf(v)
		}
	}
	if r.existing == nil {
		r.existing = map[string]map[string]hcl.Expression{}
	}
	r.existing[label] = values
}
