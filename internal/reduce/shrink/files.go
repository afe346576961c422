package shrink

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/reduce/draft"
	"github.com/tfrepro/tfrepro/internal/scenario"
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
		if v.InScript(base) || slices.ContainsFunc(v.Docs, func(doc *draft.Doc) bool { return bytes.Contains(doc.Src, []byte(base)) }) {
			level = 2
		}
		changes = append(changes, change{f.Name, level, draft.Patch{Remove: []string{f.Name}}})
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
			changes = append(changes, edit(keys.key("", f.Name, line), 1, draft.Edit{File: f.Name, Start: at, End: end}))
			if strings.HasPrefix(line, "}") {
				changes = append(changes, edit(keys.key("", f.Name, string(f.Data[start:end])),
					0, draft.Edit{File: f.Name, Start: start, End: end}))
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
	var docs []*draft.Doc
	into := map[string]*draft.Doc{}
	for _, doc := range v.Docs {
		if doc.Kind != draft.Config || v.InScript(path.Base(doc.Name)) || strings.Contains(doc.Name, "override.") {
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
				patch: draft.Patch{Edits: []draft.Edit{target.Append(string(doc.Src))}, Remove: []string{doc.Name}},
			})
		}
	}
	return changes
}
