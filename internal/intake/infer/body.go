package infer

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
)

// A body is the text inside a block of the declaration.
type body struct {
	attributes, blocks []string
	// types holds the types of the attributes and nested blocks that it describes.
	types map[string]cty.Type
}

func (b *body) set(name, expr string) { b.attributes = append(b.attributes, name+" = "+expr+"\n") }

func (b *body) nest(header string, inner body) {
	if inner.isEmpty() {
		b.blocks = append(b.blocks, header+" {}\n")
	} else {
		b.blocks = append(b.blocks, header+" {\n"+inner.String()+"}\n")
	}
}

// configure adds a settings block, if there are any.
func (b *body) configure(s settings) {
	var inner body
	for _, line := range s {
		inner.attributes = append(inner.attributes, line+"\n")
	}
	if len(s) > 0 {
		b.nest("settings", inner)
		b.blocks = slices.Insert(b.blocks[:len(b.blocks)-1], 0, b.blocks[len(b.blocks)-1])
	}
}

func (b *body) isEmpty() bool { return len(b.attributes)+len(b.blocks) == 0 }

func (b *body) String() string {
	parts := b.blocks
	if len(b.attributes) > 0 {
		parts = append([]string{strings.Join(b.attributes, "")}, parts...)
	}
	return strings.Join(parts, "\n")
}

// settings describe an attribute or a nested block. Each is "name = value".
type settings []string

func (s *settings) flag(name string, on bool) {
	if on && !slices.Contains(*s, name+" = true") {
		*s = append(*s, name+" = true")
	}
}

func (s *settings) add(name, expr string) {
	if expr != "" {
		*s = append(*s, name+" = "+expr)
	}
}

// of returns what declares an attribute that has these settings and this type.
func (s settings) of(ty cty.Type) string {
	if len(s) == 0 {
		return typeexpr.TypeString(ty)
	}
	if ty != cty.String {
		s = append(settings{"type = " + typeexpr.TypeString(ty)}, s...)
	}
	return s.String()
}

func (s settings) String() string {
	if line := strings.Join(s, ", "); !strings.Contains(line, "\n") {
		return "{ " + line + " }"
	}
	return "{\n" + strings.Join(s, "\n") + "\n}"
}
