package infer

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// Options say how a declaration is written.
type Options struct {
	// Schema names a file with the provider's real schema. Has reports the types that it covers,
	// by mode ("resource", "data", "ephemeral" or "arguments") and name.
	Schema string
	Has    func(mode, name string) bool
	// Sets makes dynamic blocks sets. Nothing in a configuration tells a set from a list.
	Sets bool
}

// Declare returns the stand-in for the provider called name, and the types in it that are inferred.
func (u *Usage) Declare(name string, o Options) (declaration string, inferred []string) {
	w := writer{Options: o, typer: typer{}}
	var parts []string
	if o.Schema != "" {
		parts = append(parts, fmt.Sprintf("schema = %q\n", o.Schema))
	}
	keys := slices.SortedFunc(maps.Keys(u.types), func(a, b typeKey) int {
		return cmp.Or(cmp.Compare(a.mode, b.mode), cmp.Compare(a.name, b.name))
	})
	for _, key := range keys {
		switch s := u.types[key]; {
		case key.provider != name, o.Schema != "" && o.Has(key.mode, key.name):
		case key.mode == "arguments":
			parts = append(parts, block("arguments", w.body(s, false, false)))
		case hclsyntax.ValidIdentifier(key.name):
			inferred = append(inferred, key.name)
			parts = append(parts, block(fmt.Sprintf("%s %q", key.mode, key.name), w.body(s, key.mode != "ephemeral", false)))
		}
	}
	slices.Sort(inferred)
	return string(hclwrite.Format([]byte(block(fmt.Sprintf("provider %q", name), strings.Join(parts, "\n"))))), slices.Compact(inferred)
}

func block(header, body string) string {
	if body == "" {
		return header + " {}\n"
	}
	return header + " {\n" + body + "}\n"
}

type writer struct {
	Options
	typer typer
}

// body writes a block's attributes, then its nested blocks. hasID says that the stand-in supplies id.
func (w writer) body(s *shape, hasID, inSet bool) string {
	var attributes strings.Builder
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(s.fields)) {
		switch field := s.fields[name][0]; {
		case !hclsyntax.ValidIdentifier(name):
		case name == "id" && hasID:
			if field.sets > 0 {
				attributes.WriteString("id = { optional = true, computed = true }\n")
			}
		case field.blocks > 0:
			nesting := "list"
			if field.direct && !field.indexed {
				nesting = "single"
			} else if w.Sets && field.dynamic {
				nesting = "set"
			}
			parts = append(parts, block(fmt.Sprintf("%s %q", nesting, name), w.body(field, false, inSet || nesting == "set")))
		default:
			attributes.WriteString(name + " = " + w.attribute(field, s.blocks, inSet) + "\n")
		}
	}
	if attributes.Len() > 0 {
		parts = slices.Insert(parts, 0, attributes.String())
	}
	return strings.Join(parts, "\n")
}

// attribute declares an attribute of a block that is written this many times.
func (w writer) attribute(s *shape, blocks int, inSet bool) string {
	ty := w.typer.settled(value{s})
	if inSet && ty.HasDynamicTypes() { // Terraform allows no such type there
		ty = cty.String
	}
	written := typeString(ty)
	// Providers name their write-only arguments so, and only those take ephemeral values.
	if strings.HasSuffix(s.name, "_wo") && !inSet {
		return "{ type = " + written + ", write_only = true }"
	}
	if !s.read || (s.sets > 0 && s.sets >= blocks) {
		return written
	}
	settings := []string{"computed = true"}
	if s.sets > 0 {
		settings = slices.Insert(settings, 0, "optional = true")
	}
	if ty != cty.String {
		settings = slices.Insert(settings, 0, "type = "+written)
	}
	return "{ " + strings.Join(settings, ", ") + " }"
}

// typeString falls back on a map for an object with a key that a type cannot name, such as "a/b".
func typeString(ty cty.Type) string {
	if written := typeexpr.TypeString(ty); !strings.Contains(written, `"`) && !strings.Contains(written, "{for=") {
		return written
	}
	return "map(string)"
}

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
