// Package standin is a provider that a scenario declares. It speaks protocol 5, keeps its objects
// on disk for one run, and misbehaves where the declaration says so.
package standin

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// FileName is the name of the declaration in a scenario.
const FileName = "standin.hcl"

// A Declaration is a parsed and checked standin.hcl.
type Declaration struct {
	Providers []*Provider
	// files holds the declaration and the schemas that it points to, cut down to the types in use.
	files map[string][]byte
}

// A Provider is one stand-in.
type Provider struct {
	Source tfconfig.Source
	// AnySource says that no source was declared, so it stands in for any provider of its name.
	AnySource bool

	version   string
	legacy    bool
	arguments *resource
	// types maps "resource", "data" and "ephemeral" to the types of that kind.
	types map[string]map[string]*resource
}

// A resource is a resource type, a data source, an ephemeral resource or a provider's arguments.
type resource struct {
	*block
	name    string
	version int64
	faults  []fault
}

type block struct {
	attributes map[string]*attribute
	blocks     map[string]*nested
}

// The moments at which an expression can replace what the stand-in returns.
const (
	atPlan    = "plan"
	atApply   = "apply"
	atRead    = "read"
	atUpgrade = "upgrade"
)

// behaviour is what attributes and nested blocks have in common.
type behaviour struct {
	forceNew bool
	returns  map[string]hcl.Expression // by moment
}

type attribute struct {
	behaviour
	ty                                                 cty.Type
	required, optional, computed, sensitive, writeOnly bool
	// fallback is planned where the configuration is silent, and madeUp is a computed value.
	fallback, madeUp hcl.Expression
}

// The ways in which blocks nest.
const (
	nestSingle = "single"
	nestList   = "list"
	nestSet    = "set"
	nestMap    = "map"
)

type nested struct {
	*block
	behaviour
	nesting            string
	minItems, maxItems int64
}

// A fault is something that goes wrong in an operation.
type fault struct {
	operation                   string
	when, error, warning, delay hcl.Expression
	crash                       bool
	// partial makes the operation take effect before it fails.
	partial bool
}

func newBlock() *block {
	return &block{attributes: map[string]*attribute{}, blocks: map[string]*nested{}}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// objectType is the type in which Terraform sends a block's value.
func (b *block) objectType() cty.Type {
	types := make(map[string]cty.Type, len(b.attributes)+len(b.blocks))
	for name, a := range b.attributes {
		types[name] = a.ty
	}
	for name, n := range b.blocks {
		types[name] = n.valueType()
	}
	return cty.Object(types)
}

func (n *nested) valueType() cty.Type {
	element := n.objectType()
	switch {
	case n.nesting == nestSingle:
		return element
	case n.nesting == nestSet:
		return cty.Set(element)
	case element.HasDynamicTypes(): // the elements may differ in type, so it is a tuple or an object
		return cty.DynamicPseudoType
	case n.nesting == nestList:
		return cty.List(element)
	}
	return cty.Map(element)
}

var numberRE = regexp.MustCompile(`(\d+)(?:\.(\d+))?(?:\.(\d+))?(-[\w.]+)?`)

// Versions returns the versions under which to install the stand-in: the declared one, or else
// whatever meets the configuration's constraints.
func (p *Provider) Versions(constraints []string) []string {
	if p.version != "" {
		return []string{p.version}
	}
	var candidates []string
	for _, c := range constraints {
		for _, m := range numberRE.FindAllStringSubmatch(c, -1) {
			var n [3]int
			for i := range n {
				_, _ = fmt.Sscan(m[i+1], &n[i]) // a missing number is 0
			}
			candidates = append(candidates, fmt.Sprintf("%d.%d.%d%s", n[0], n[1], n[2], m[4]), fmt.Sprintf("%d.%d.%d", n[0], n[1], n[2]+1))
		}
	}
	if chosen, _ := tfconfig.ChooseVersions(append(candidates, "1.0.0", "0.0.1"), constraints); len(chosen) > 0 {
		return chosen
	}
	return []string{"1.0.0"}
}
