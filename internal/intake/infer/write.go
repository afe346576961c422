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
