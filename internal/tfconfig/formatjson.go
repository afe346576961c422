package tfconfig

import (
	"bytes"
	"encoding/json"
	"strings"
)

// FormatJSON indents valid JSON, and keeps on one line whatever fits there.
func FormatJSON(data []byte) []byte {
	var compact bytes.Buffer
	if json.Compact(&compact, data) != nil {
		return data
	}
	return append(appendJSON(nil, compact.Bytes(), 0), '\n')
}

func appendJSON(out, value []byte, depth int) []byte {
	const width = 120
	column := len(out) - bytes.LastIndexByte(out, '\n')
	if column+len(value) <= width || (value[0] != '{' && value[0] != '[') || depth > MaxDepth {
		return append(out, value...)
	}
	decoder := json.NewDecoder(bytes.NewReader(value))
	_, _ = decoder.Token()
	out = append(out, value[0])
	for separator := "\n"; decoder.More(); separator = ",\n" {
		out = append(out, separator+strings.Repeat("  ", depth+1)...)
		if start := decoder.InputOffset(); value[0] == '{' {
			_, _ = decoder.Token()
			out = append(append(out, bytes.TrimLeft(value[start:decoder.InputOffset()], ",")...), ": "...)
		}
		var inner json.RawMessage
		if decoder.Decode(&inner) == nil {
			out = appendJSON(out, inner, depth+1)
		}
	}
	return append(append(out, "\n"+strings.Repeat("  ", depth)...), value[len(value)-1])
}
