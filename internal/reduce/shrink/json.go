package shrink

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/tfrepro/tfrepro/internal/reduce/draft"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// jsonMembers offers the members and elements in JSON files, outermost first. Cutting those by
// line would mostly break their commas, and a compact one has only one line.
func jsonMembers(v *view) Offer {
	var changes []change
	keys := numbered{}
	for _, f := range v.Files {
		if _, err := tfconfig.CheckDepth(f.Data); err != nil || !isJSON(f) {
			continue
		}
		var walk func(path string, depth, offset int, value []byte)
		walk = func(path string, depth, offset int, value []byte) {
			for _, m := range members(value) {
				inner := keys.key("", path, m.name)
				changes = append(changes, edit(inner, depth, draft.Edit{File: f.Name, Start: offset + m.start, End: offset + m.end}))
				walk(inner, depth+1, offset+m.end-len(m.value), m.value)
			}
		}
		walk(f.Name, 0, 0, f.Data)
	}
	groups, patches := v.collect(changes)
	return Offer{groups, func(keys []string) (*draft.Draft, error) {
		edits := map[string][]draft.Edit{}
		for _, key := range keys {
			for _, e := range patches[key].Edits {
				edits[e.File] = append(edits[e.File], e)
			}
		}
		var p draft.Patch
		for name := range edits {
			f, _ := v.File(name)
			var indented bytes.Buffer
			if err := json.Indent(&indented, dropStrayCommas(draft.Splice(f.Data, edits[name])), "", "  "); err != nil {
				return nil, err
			}
			p.Add(draft.Edit{File: name, End: len(f.Data), Text: indented.String()})
		}
		return v.apply(p)
	}}
}

// A member is a part of an object or an array. Its range takes in the comma before it.
type member struct {
	name       string
	start, end int
	value      json.RawMessage
}

// members returns the parts of a valid JSON value.
func members(value []byte) []member {
	decoder := json.NewDecoder(bytes.NewReader(value))
	open, _ := decoder.Token()
	if _, ok := open.(json.Delim); !ok {
		return nil
	}
	var found []member
	for decoder.More() {
		m := member{start: int(decoder.InputOffset())}
		if open == json.Delim('{') {
			name, _ := decoder.Token()
			m.name, _ = name.(string)
		}
		if decoder.Decode(&m.value) != nil {
			break
		}
		m.end = int(decoder.InputOffset())
		found = append(found, m)
	}
	return found
}

// dropStrayCommas removes the comma that is left first in an object or an array.
func dropStrayCommas(data []byte) []byte {
	var out []byte
	var last byte
	inString, escaped := false, false
	for _, c := range data {
		switch {
		case inString:
			inString, escaped = escaped || c != '"', !escaped && c == '\\'
		case c == ',' && (last == '{' || last == '['):
			continue
		case !slices.Contains([]byte(" \t\r\n"), c):
			inString, last = c == '"', c
		}
		out = append(out, c)
	}
	return out
}
