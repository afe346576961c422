package shrink

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// files offers the files that declare nothing, those that nothing names first.
func files(v *view) []change {
	declares := map[string]bool{}
	for _, c := range v.Decls {
		declares[c.Doc.Name] = true
	}
	var changes []change
	for _, f := range v.Files {
		if declares[f.Name] {
			continue
		}
		level, base := 0, path.Base(f.Name)
		if strings.Contains(base, ".tf") || strings.HasSuffix(base, ".hcl") {
			level = 1
		}
		if v.InScript(base) || slices.ContainsFunc(v.Docs, func(doc *tfconfig.Doc) bool { return bytes.Contains(doc.Src, []byte(base)) }) {
			level = 2
		}
		changes = append(changes, change{f.Name, level, testcase.Patch{Remove: []string{f.Name}}})
	}
	return changes
}

// lines offers the lines of the files that are neither HCL nor JSON. In a file that was meant to
// be HCL, whatever starts at the margin first goes with the lines under it.
func lines(v *view) []change {
	var changes []change
	keys := numbered{}
	for _, f := range v.Files {
		if v.Doc(f.Name) != nil || isJSON(f) {
			continue
		}
		at, start := 0, 0
		for line := range strings.Lines(string(f.Data)) {
			end := at + len(line)
			changes = append(changes, edit(keys.key("", f.Name, line), 1, tfconfig.Edit{File: f.Name, Start: at, End: end}))
			if strings.HasPrefix(line, "}") {
				changes = append(changes, edit(keys.key("", f.Name, string(f.Data[start:end])),
					0, tfconfig.Edit{File: f.Name, Start: start, End: end}))
				start = end
			}
			at = end
		}
	}
	return changes
}

func isJSON(f scenario.File) bool {
	data := bytes.TrimSpace(f.Data)
	return len(data) > 0 && (data[0] == '{' || data[0] == '[') && json.Valid(data)
}

// merges offers to move a module's files into one, main.tf if there is one.
func merges(v *view) []change {
	var docs []*tfconfig.Doc
	into := map[string]*tfconfig.Doc{}
	for _, doc := range v.Docs {
		if doc.Kind != tfconfig.Config || v.InScript(path.Base(doc.Name)) || strings.Contains(doc.Name, "override.") {
			continue
		}
		docs = append(docs, doc)
		if into[doc.Home] == nil || path.Base(doc.Name) == "main.tf" {
			into[doc.Home] = doc
		}
	}
	var changes []change
	for _, doc := range docs {
		if target := into[doc.Home]; target != doc {
			changes = append(changes, change{
				key:   doc.Name,
				patch: testcase.Patch{Edits: []tfconfig.Edit{target.Append(string(doc.Src))}, Remove: []string{doc.Name}},
			})
		}
	}
	return changes
}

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
				changes = append(changes, edit(inner, depth, tfconfig.Edit{File: f.Name, Start: offset + m.start, End: offset + m.end}))
				walk(inner, depth+1, offset+m.end-len(m.value), m.value)
			}
		}
		walk(f.Name, 0, 0, f.Data)
	}
	groups, patches := v.collect(changes)
	return Offer{groups, func(keys []string) (*testcase.Case, error) {
		edits := map[string][]tfconfig.Edit{}
		for _, key := range keys {
			for _, e := range patches[key].Edits {
				edits[e.File] = append(edits[e.File], e)
			}
		}
		var p testcase.Patch
		for name := range edits {
			f, _ := v.File(name)
			var indented bytes.Buffer
			if err := json.Indent(&indented, dropStrayCommas(tfconfig.Splice(f.Data, edits[name])), "", "  "); err != nil {
				return nil, err
			}
			p.Add(tfconfig.Edit{File: name, End: len(f.Data), Text: indented.String()})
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
