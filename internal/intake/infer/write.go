package infer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// Options say how a declaration is written.
type Options struct {
	// Schema is the provider's real schema, or nil. What it lacks is inferred.
	Schema *tfjson.ProviderSchema
	// File names the file of the scenario that holds Schema. If it is "", the types are written out.
	File string
	// OtherVersion says that Schema is not of the version that the configuration was written for.
	// What does not fit it is then inferred, and is otherwise a mistake for Terraform to report.
	OtherVersion bool
	// WithSource writes the provider's source, which it needs if another has its name.
	WithSource bool
	// Sets makes dynamic blocks sets. Nothing in a configuration tells a set from a list.
	Sets bool
}

// Declare returns the stand-in for a provider, and the types and functions in it that are inferred.
// It may be called once for each provider.
func (u *Usage) Declare(provider tfconfig.Source, o Options) (declaration string, inferred []string) {
	w := &writer{Options: o, usage: u, loose: newTyper(false), concrete: newTyper(true)}
	keys := slices.SortedFunc(maps.Keys(u.types), func(a, b typeKey) int {
		return cmp.Or(cmp.Compare(rank(a.kind), rank(b.kind)), cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name))
	})
	var b body
	for _, key := range keys {
		if key.provider != provider || key.kind == identity || (key.name != "" && !hclsyntax.ValidIdentifier(key.name)) {
			continue
		}
		w.guessed = false
		header, inner := strings.TrimSuffix(fmt.Sprintf("%s %q", key.kind, key.name), ` ""`), w.declare(key)
		if w.guessed && key.name != "" {
			inferred = append(inferred, key.name)
		} else if w.guessed && o.OtherVersion && key.kind == ownArguments {
			inferred = append(inferred, "the provider block")
		}
		if w.guessed && o.Schema != nil {
			header = guess.TypesMark + "\n" + header
		}
		if w.guessed || o.File == "" || !inner.isEmpty() {
			b.nest(header, inner)
		}
	}
	if o.WithSource {
		b.set("source", fmt.Sprintf("%q", provider))
	}
	if o.File != "" {
		b.set("schema", fmt.Sprintf("%q", o.File))
	}
	if w.legacy {
		b.set("legacy_type_system", "true")
	}
	mark := guess.TypesMark
	if o.OtherVersion {
		mark = guess.VersionMark
	} else if o.Schema != nil {
		mark = guess.ValuesMark
	}
	var file body
	file.nest(fmt.Sprintf("%s\nprovider %q", mark, provider.Name), b)
	slices.Sort(inferred)
	return string(hclwrite.Format([]byte(file.String()))), slices.Compact(inferred)
}

type writer struct {
	Options
	usage           *Usage
	loose, concrete typer
	// legacy says that a resource has a computed block, which only the older provider SDK may have.
	legacy bool
	// guessed says that something in the type being written is inferred.
	guessed bool
}

// rank puts what is about the provider as a whole before its types.
func rank(kind standin.Kind) int {
	if kind == ownArguments || kind == moduleMeta {
		return 0
	}
	return 1
}

// declare writes a type or a function.
func (w *writer) declare(key typeKey) body {
	at := site{shape: w.usage.types[key], kind: key.kind, spot: standin.Spot{Type: key.name}}
	if key.kind == standin.Function {
		return w.function(key, at.shape)
	}
	schema := w.schemaOf(key)
	var b body
	var version uint64
	if schema != nil {
		b, version = w.realBody(at, schema.Block), schema.Version
	} else {
		b = w.inferredBody(at)
	}
	if stored := w.usage.versions[key]; stored > version || (version > 0 && w.File == "") {
		if key.kind == standin.Resource {
			b.configure(settings{fmt.Sprint("schema_version = ", max(stored, version))})
		}
	}
	switch key.kind {
	case standin.Resource:
		w.identity(&b, key)
	case standin.DataSource:
		for i, result := range at.stored {
			b.nest(fmt.Sprintf(`remote "state-%d"`, i+1), b.values(result))
		}
	}
	return b
}

// values writes what a stored object has of the members of b.
func (b *body) values(object cty.Value) (values body) {
	stored := object.AsValueMap()
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		v := stored[name]
		ty, declared := b.types[name]
		if ty == cty.DynamicPseudoType && isTyped(v) {
			v = v.GetAttr("value")
		}
		if declared {
			if v, err := convert.Convert(v, ty); err == nil {
				values.set(name, literal(v))
			}
		}
	}
	return values
}

// identity adds to a resource type the identity that its schema, import blocks and state show.
func (w *writer) identity(b *body, key typeKey) {
	key.kind = identity
	s, version := cmp.Or(w.usage.types[key], &shape{}), w.usage.versions[key]
	var known *tfjson.IdentitySchema
	if w.Schema != nil {
		known = w.Schema.ResourceIdentitySchemas[key.name]
	}
	// The stand-in fits an identity to state by itself, unless one is written out.
	if (known != nil && w.File != "") || (known == nil && len(s.fields) == 0) {
		return
	}
	declared := map[string]string{}
	if known == nil {
		w.guessed = true
	} else if version = max(version, known.Version); known.Version > w.usage.versions[key] {
		s = &shape{} // state of an older version is upgraded
	}
	s.passDown()
	for name, v := range s.fields {
		ty := storedType(v[0].stored, w.concrete.settled(v), false)
		if !ty.IsPrimitiveType() && (!ty.IsListType() || !ty.ElementType().IsPrimitiveType()) {
			ty = cty.List(cty.String)
		}
		if hclsyntax.ValidIdentifier(name) && (known == nil || len(v[0].stored) > 0 || w.OtherVersion) {
			declared[name] = typeexpr.TypeString(ty)
		}
	}
	if known != nil {
		for name, a := range known.Attributes {
			var own settings
			own.flag("required", a.RequiredForImport)
			declared[name] = own.of(a.IdentityType)
		}
	}
	var inner body
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		inner.set(name, declared[name])
	}
	if version > 0 {
		inner.configure(settings{fmt.Sprint("schema_version = ", version)})
	}
	if len(declared) > 0 {
		b.nest("identity", inner)
	}
}

func (w *writer) function(key typeKey, s *shape) (b body) {
	var returns cty.Type
	result := s.child(functionResult)
	result.name = key.name
	if w.Schema != nil && w.Schema.Functions[key.name] != nil {
		b, returns = w.realFunction(w.Schema.Functions[key.name])
	} else {
		w.guessed, returns = true, w.concrete.settled(value{result})
		b.set("returns", typeexpr.TypeString(returns))
		for i, variadic := 0, false; s.fields[parameterName(i)] != nil && !variadic; i++ {
			keyword := "parameter"
			if variadic = s.child(parameterName(i)).sets < s.blocks; variadic {
				keyword = "variadic"
			}
			b.nest(fmt.Sprintf("%s %q", keyword, parameterName(i)), body{attributes: []string{"type = any\n", "allow_null = true\n"}})
		}
	}
	if value := madeUp(result, returns, standin.Spot{Type: key.provider.Name, Name: key.name}); value != "" {
		b.set("result", value)
	}
	return b
}
