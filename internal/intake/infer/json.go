package infer

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// FromJSON rewrites a configuration in JSON in the native syntax, well enough to infer types from.
// JSON does not tell a nested block from an object, so each becomes an argument.
func FromJSON(data []byte) []byte {
	labels := map[string]int{"resource": 2, "data": 2, "ephemeral": 2, "provider": 1, "module": 1, "output": 1, "locals": 0}
	var b strings.Builder
	eachMember(data, func(name string, value json.RawMessage) {
		if n, ok := labels[name]; ok {
			writeBlocks(&b, name, n, value)
		}
	})
	return []byte(b.String())
}

// objects returns a value that is an object, or the objects in one that is an array.
func objects(data json.RawMessage) []map[string]json.RawMessage {
	var many []map[string]json.RawMessage
	if json.Unmarshal(data, &many) == nil {
		return many
	}
	var one map[string]json.RawMessage
	if json.Unmarshal(data, &one) == nil {
		return append(many[:0], one)
	}
	return nil
}

func eachMember(data json.RawMessage, visit func(string, json.RawMessage)) {
	for _, object := range objects(data) {
		for _, name := range slices.Sorted(maps.Keys(object)) {
			if name != "//" {
				visit(name, object[name])
			}
		}
	}
}

func writeBlocks(b *strings.Builder, header string, labels int, data json.RawMessage) {
	if labels > 0 {
		eachMember(data, func(label string, inner json.RawMessage) {
			writeBlocks(b, fmt.Sprintf("%s %q", header, label), labels-1, inner)
		})
		return
	}
	for _, object := range objects(data) {
		b.WriteString(header + " {\n")
		for _, name := range slices.Sorted(maps.Keys(object)) {
			if name != "//" {
				// Any JSON value is an expression too, and its strings are templates in both syntaxes.
				// Only the quotes inside an interpolation are escaped in one and not in the other.
				fmt.Fprintf(b, "%s = (%s)\n", name, interpolationRE.ReplaceAllStringFunc(string(object[name]), unescapeQuotes))
			}
		}
		b.WriteString("}\n")
	}
}

var interpolationRE = regexp.MustCompile(`\$\{[^}]*\}`)

func unescapeQuotes(s string) string { return strings.ReplaceAll(s, `\"`, `"`) }
