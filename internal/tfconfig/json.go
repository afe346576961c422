package tfconfig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/text"
)

// jsonLabels holds the number of labels of each block that is read from JSON.
func jsonLabels() map[string]int {
	return map[string]int{
		"resource": 2, "data": 2, "ephemeral": 2, "action": 2, "provider": 1, "module": 1, "output": 1, "variable": 1, "check": 1,
		"locals": 0, "import": 0, "terraform": 0, "terraform required_providers": 0, "check data": 2,
	}
}

// fromJSON rewrites a configuration in JSON as blocks of the native syntax. JSON does not tell a
// provider's nested block from an object, so each becomes an argument.
func fromJSON(data []byte) (blocks hclsyntax.Blocks) {
	eachMember(data, func(name string, value json.RawMessage) {
		if labels, ok := jsonLabels()[name]; ok {
			for _, source := range nativeBlocks(name, name, labels, value) {
				// One at a time, so that an error in one loses no other.
				file, _ := Parse("", []byte(source), 1)
				blocks = append(blocks, file.Body.(*hclsyntax.Body).Blocks...)
			}
		}
	})
	return blocks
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

// nativeBlocks returns the source of the blocks in data, which is still to give some labels.
func nativeBlocks(blockType, header string, labels int, data json.RawMessage) (blocks []string) {
	if labels > 0 {
		eachMember(data, func(label string, inner json.RawMessage) {
			blocks = append(blocks, nativeBlocks(blockType, fmt.Sprintf("%s %q", header, label), labels-1, inner)...)
		})
		return blocks
	}
	for _, object := range objects(data) {
		lines := []string{header + " {"}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			if labels, isBlock := jsonLabels()[blockType+" "+name]; isBlock {
				lines = append(lines, nativeBlocks(blockType+" "+name, name, labels, object[name])...)
			} else if name != "//" {
				lines = append(lines, name+" = "+nativeValue(object[name]))
			}
		}
		blocks = append(blocks, strings.Join(lines, "\n")+"\n}\n")
	}
	return blocks
}

var jsonStringRE = text.Regexp(`"(?:[^"\\]|\\.)*"`)

// nativeValue returns a JSON value as an expression. Any is one already, and its strings are templates in
// both syntaxes. But JSON escapes all of a string, and the native syntax only what is outside its interpolations.
func nativeValue(data []byte) string {
	var value bytes.Buffer
	_ = json.Compact(&value, data) // it was decoded, so it is valid
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
	return jsonStringRE().ReplaceAllStringFunc(value.String(), func(quoted string) string {
		var template string
		_ = json.Unmarshal([]byte(quoted), &template)
		tokens, _ := hclsyntax.LexTemplate([]byte(template), "", hcl.InitialPos)
		var edits []Edit
		depth := 0
		for _, t := range tokens {
			switch {
			case t.Type == hclsyntax.TokenTemplateInterp, t.Type == hclsyntax.TokenTemplateControl:
				depth++
			case t.Type == hclsyntax.TokenTemplateSeqEnd:
				depth--
			case depth == 0:
				edits = append(edits, EditAt(t.Range, escape.Replace(string(t.Bytes))))
			}
		}
		return `"` + string(Splice([]byte(template), edits)) + `"`
	})
}
