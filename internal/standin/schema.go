// Package standin is a provider that a scenario declares. It speaks protocol 6 where it has nested
// attributes and protocol 5 otherwise, keeps its objects on disk for one run, and misbehaves where
// the declaration says so.
//
// It can also answer from the recording of a real provider (recorded.go, replay.go), which a Transcriber
// writes. What a recording lacks is answered as usual, by types that have learnt from it (learn.go). Distil
// writes those types out, so that a scenario can do without its recording.
package standin

import (
	"iter"
	"maps"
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
	// stateIdentities holds the identities that the scenario's state files show.
	stateIdentities identitySchemas
	// needs lists what the scenario cannot do without, and not every release has.
	needs []need
}

// A Provider is one stand-in.
type Provider struct {
	Source tfconfig.Source
	// AnySource says that no source was declared, so it stands in for any provider of its name.
	AnySource bool

	version   string
	legacy    bool
	arguments *resource
	// meta is what a module's provider_meta block may hold, or nil if the provider takes none.
	meta *block
	// types holds everything that the provider offers, by kind and name.
	types map[Kind]map[string]*resource

	// schemaFile and recording name the files that the settings of those names point to, or are "".
	schemaFile, recording string
	// anyLegacy says that some recorded answer came from the older provider SDK.
	anyLegacy bool
}

func newProvider(name string) *Provider {
	p := &Provider{arguments: newResource(name), types: map[Kind]map[string]*resource{}}
	for _, kind := range kinds() {
		p.types[kind] = map[string]*resource{}
	}
	return p
}

// A Kind is a kind of thing that a provider offers. Its value is the keyword that declares one.
type Kind string

// The kinds.
const (
	Resource     Kind = "resource"
	DataSource   Kind = "data"
	Ephemeral    Kind = "ephemeral"
	Action       Kind = "action"
	ListResource Kind = "list"
	Function     Kind = "function"
)

func kinds() []Kind { return []Kind{Resource, DataSource, Ephemeral, Action, ListResource, Function} }

// A resource is anything that has attributes and operations: a type of any Kind, the identity of a
// resource type, or a provider's arguments. A function's attributes are its parameters.
type resource struct {
	*block
	name    string
	version int64
	faults  []fault

	// private holds the private data to return, by moment. It is for resources and ephemeral resources.
	private map[string]hcl.Expression
	// settings holds the expressions of the settings block, by name.
	settings map[string]hcl.Expression

	// identity is nil for a resource type that has none.
	identity *resource
	// existing holds the objects of a resource type that exist before the run, by id, or the
	// results of a data source, by label.
	existing map[string]map[string]hcl.Expression
	// effects are what an action does to remote objects.
	effects []effect
	// signature is set for a function.
	signature *signature
	// memory is set if the provider answers from a recording.
	memory *memory
}

// The settings whose value is an expression.
const (
	settingRenewAfter  = "renew_after"
	settingProgress    = "progress"
	settingFilter      = "filter"
	settingDisplayName = "display_name"
)

// An effect sets attributes of one remote object.
type effect struct {
	typeName string
	id       hcl.Expression
	values   map[string]hcl.Expression
	at       hcl.Range
}

// A signature is what a function takes and returns.
type signature struct {
	parameters []parameter
	// variadic takes the remaining arguments. It is nil if there can be none.
	variadic *parameter
	returns  cty.Type
	// result is nil if the result is made up.
	result hcl.Expression
}

type parameter struct {
	name                    string
	ty                      cty.Type
	allowNull, allowUnknown bool
}

// A block is the schema of an object.
type block struct {
	attributes map[string]*attribute
	blocks     map[string]*nestedBlock
}

// The moments at which an expression can replace what the stand-in returns. The last two are only
// for private data.
const (
	atPlan    = "plan"
	atApply   = "apply"
	atRead    = "read"
	atUpgrade = "upgrade"
	atImport  = "import"
	atRenew   = "renew"
)

// behaviour is what attributes and nested blocks have in common.
type behaviour struct {
	forceNew, computed bool
	// madeUp takes the place of the computed value that the stand-in would make up.
	madeUp  hcl.Expression
	returns map[string]hcl.Expression // by moment
	// declared is where standin.hcl introduces it. It is nil for one that comes from a schema file.
	declared *hcl.Range
}

type attribute struct {
	behaviour
	ty cty.Type
	// members is set for a nested attribute, whose ty follows from it.
	members                                  *nest
	required, optional, sensitive, writeOnly bool
	// fallback is planned where the configuration is silent.
	fallback hcl.Expression
}

// The ways in which blocks and attributes nest.
const (
	nestSingle = "single"
	nestList   = "list"
	nestSet    = "set"
	nestMap    = "map"
)

func nestings() []string { return []string{nestSingle, nestList, nestSet, nestMap} }

// A nest is one object, or a collection of objects, inside another: the part of their schema that
// nested blocks and nested attributes share.
type nest struct {
	*block
	nesting string
}

type nestedBlock struct {
	nest
	behaviour
	minItems, maxItems int64
}

// A fault is something that goes wrong in an operation.
type fault struct {
	operation                           string
	when, error, warning, detail, delay hcl.Expression
	crash                               bool
	// partial makes the operation take effect before it fails.
	partial bool
}

func newBlock() *block {
	return &block{attributes: map[string]*attribute{}, blocks: map[string]*nestedBlock{}}
}

func newResource(name string) *resource { return &resource{block: newBlock(), name: name} }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// nests returns the nested blocks and the nested attributes, by name.
func (b *block) nests() iter.Seq2[string, *nest] {
	return func(yield func(string, *nest) bool) {
		for name, a := range b.attributes {
			if a.members != nil && !yield(name, a.members) {
				return
			}
		}
		for name, n := range b.blocks {
			if !yield(name, &n.nest) {
				return
			}
		}
	}
}

// behaviours returns those of the attributes and the nested blocks, by name.
func (b *block) behaviours() iter.Seq2[string, *behaviour] {
	return func(yield func(string, *behaviour) bool) {
		for name, a := range b.attributes {
			if !yield(name, &a.behaviour) {
				return
			}
		}
		for name, n := range b.blocks {
			if !yield(name, &n.behaviour) {
				return
			}
		}
	}
}

// contains reports whether an attribute at any depth passes the test.
func (b *block) contains(test func(*attribute) bool) bool {
	for _, a := range b.attributes {
		if test(a) {
			return true
		}
	}
	for _, n := range b.nests() {
		if n.contains(test) {
			return true
		}
	}
	return false
}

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

// typeOf returns the type of an attribute or a nested block that b has.
func (b *block) typeOf(name string) cty.Type {
	if a := b.attributes[name]; a != nil {
		return a.ty
	}
	return b.blocks[name].valueType()
}

func (b *block) has(name string) bool { return b.attributes[name] != nil || b.blocks[name] != nil }

// collectionType is the type of a nested attribute.
func (n *nest) collectionType() cty.Type {
	switch element := n.objectType(); n.nesting {
	case nestList:
		return cty.List(element)
	case nestSet:
		return cty.Set(element)
	case nestMap:
		return cty.Map(element)
	default:
		return element
	}
}

// valueType is the type of all the blocks of one name together. Blocks that hold the type any may
// differ in type, so Terraform makes a list or a map of them a tuple or an object.
func (n *nestedBlock) valueType() cty.Type {
	ty := n.collectionType()
	if (n.nesting == nestList || n.nesting == nestMap) && ty.HasDynamicTypes() {
		return cty.DynamicPseudoType
	}
	return ty
}
