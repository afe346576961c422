package observe

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/itchyny/gojq"
	"github.com/zclconf/go-cty/cty"
)

// A Value is decoded JSON, as terraform-json and gojq hand it over.
type Value = any

// NewDecoder returns a decoder of Values, which keeps all digits of a number.
func NewDecoder(content string) *json.Decoder {
	d := json.NewDecoder(strings.NewReader(content))
	d.UseNumber()
	return d
}

// Show returns the start of a value as JSON.
func Show(v Value) string {
	data, _ := gojq.Marshal(v)
	if len(data) > 400 {
		return strings.ToValidUTF8(string(data[:400]), "") + "..."
	}
	return string(data)
}

// Equals compares a value with a VALUE of the script, which is JSON or a bare string.
func Equals(v Value, want string) bool {
	var parsed Value
	if !json.Valid([]byte(want)) || NewDecoder(want).Decode(&parsed) != nil {
		parsed = want
	}
	return Same(v, parsed)
}

// Same compares numbers exactly, since Terraform's have more digits than a float.
func Same(a, b Value) bool {
	switch a := a.(type) {
	case map[string]Value:
		b, ok := b.(map[string]Value)
		return ok && maps.EqualFunc(a, b, Same)
	case []Value:
		b, ok := b.([]Value)
		return ok && slices.EqualFunc(a, b, Same)
	case json.Number:
		if b, ok := b.(json.Number); ok {
			x, errX := cty.ParseNumberVal(string(a))
			y, errY := cty.ParseNumberVal(string(b))
			return errX == nil && errY == nil && x.AsBigFloat().Cmp(y.AsBigFloat()) == 0
		}
	}
	return gojq.Compare(a, b) == 0
}

// PathKeys returns the keys and indexes in a PATH such as rule[0].name or tags["a b"]. "." is the whole value.
func PathKeys(path string) ([]string, error) {
	rest := strings.TrimPrefix(path, ".")
	if rest == "" {
		return nil, nil
	}
	if rest[0] != '[' {
		rest = "." + rest
	}
	expr, diags := hclsyntax.ParseExpression([]byte("x"+rest), "", hcl.InitialPos)
	var traversal hcl.Traversal
	if !diags.HasErrors() {
		traversal, diags = hcl.AbsTraversalForExpr(expr)
	}
	if diags.HasErrors() {
		return nil, fmt.Errorf(`%q is not a path like name, rule[0].port or tags["a b"]`, path)
	}
	var keys []string
	for _, step := range traversal[1:] {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			keys = append(keys, step.Name)
		case hcl.TraverseIndex:
			switch {
			case step.Key.Type() == cty.Number:
				keys = append(keys, step.Key.AsBigFloat().Text('f', -1))
			case step.Key.Type() == cty.String:
				keys = append(keys, step.Key.AsString())
			default:
				return nil, fmt.Errorf("an index in %q is neither a number nor a string", path)
			}
		}
	}
	return keys, nil
}

// Descend returns the part of v at a path.
func Descend(v Value, keys []string) (part Value, ok bool) {
	for _, key := range keys {
		switch container := v.(type) {
		case map[string]Value:
			if v, ok = container[key]; !ok {
				return nil, false
			}
		case []Value:
			i, err := strconv.Atoi(key)
			if err != nil || i < 0 || i >= len(container) {
				return nil, false
			}
			v = container[i]
		default:
			return nil, false
		}
	}
	return v, true
}

// flagged reads a tree such as after_unknown, in which true stands for all that is below it.
func flagged(tree Value, keys []string) bool {
	for i := range len(keys) + 1 {
		if part, _ := Descend(tree, keys[:i]); part == true {
			return true
		}
	}
	return false
}

func anyFlagged(tree Value) bool {
	switch tree := tree.(type) {
	case map[string]Value:
		return slices.ContainsFunc(slices.Collect(maps.Values(tree)), anyFlagged)
	case []Value:
		return slices.ContainsFunc(tree, anyFlagged)
	}
	return tree == true
}
