package shrink

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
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

// topFolder offers to move all files up out of the one folder that the script goes into.
func topFolder(v *view) []change {
	i := slices.IndexFunc(v.Lines, func(l scenario.Line) bool { return l.Command == "cd" })
	if i < 0 || len(v.Lines[i].Args) != 1 {
		return nil
	}
	dir := strings.TrimPrefix(string(v.Lines[i].Args[0]), "$WORK/") + "/"
	patch := testcase.Patch{Edits: []tfconfig.Edit{v.SetLine(v.Lines[i].Number, "")}, Rename: map[string]string{}}
	for _, f := range v.Files {
		if name, isInside := strings.CutPrefix(f.Name, dir); isInside {
			patch.Rename[f.Name] = name
		} else if path.Dir(f.Name) != "." || tfconfig.IsConfig(f.Name) {
			return nil
		}
	}
	return []change{{key: dir, patch: patch}}
}

// jsonMembers offers the members and elements in JSON files, outermost first. Cutting those by
// line would mostly break their commas, and a compact one has only one line.
func jsonMembers(v *view) Offer {
	return someMembers(v, isJSON, func(string, int) bool { return true })
}

// stateResources offers the resources in state files. Each makes every run slower, and keeps its provider in use.
func stateResources(v *view) Offer {
	isState := func(f scenario.File) bool { return isJSON(f) && tfconfig.IsState(f.Data) }
	return someMembers(v, isState, func(key string, depth int) bool { return depth == 1 && strings.Contains(key, " resources #") })
}

func someMembers(v *view, isChosen func(scenario.File) bool, isOffered func(key string, depth int) bool) Offer {
	files := slices.DeleteFunc(slices.Clone(v.Files), func(f scenario.File) bool {
		_, err := tfconfig.CheckDepth(f.Data)
		return err != nil || !isChosen(f)
	})
	var changes []change
	for _, f := range files {
		filterJSON(f.Data, f.Name, 0, func(key string, depth int) bool {
			if isOffered(key, depth) {
				changes = append(changes, edit(key, depth, tfconfig.Edit{File: f.Name}))
			}
			return true
		})
	}
	groups, _ := v.collect(changes)
	return Offer{groups, func(keys []string) (*testcase.Case, error) {
		var p testcase.Patch
		chosen := text.SetOf(keys...)
		for _, f := range files {
			var indented bytes.Buffer
			changed := false
			kept := filterJSON(f.Data, f.Name, 0, func(key string, _ int) bool { changed = changed || chosen[key]; return !chosen[key] })
			if changed && json.Indent(&indented, []byte(kept), "", "  ") == nil {
				p.Add(tfconfig.Edit{File: f.Name, End: len(f.Data), Text: indented.String()})
			}
		}
		return v.apply(p)
	}}
}

// filterJSON returns a valid JSON value with only the members and elements that keep accepts, in their order.
func filterJSON(value []byte, path string, depth int, keep func(key string, depth int) bool) string {
	decoder, keys := json.NewDecoder(bytes.NewReader(value)), numbered{}
	open, _ := decoder.Token()
	brackets, ok := map[json.Token]string{json.Delim('{'): "{%s}", json.Delim('['): "[%s]"}[open]
	if !ok {
		return string(value)
	}
	var kept []string
	for decoder.More() {
		var name, prefix string
		if start := decoder.InputOffset(); open == json.Delim('{') {
			token, _ := decoder.Token()
			name, prefix = fmt.Sprint(token), strings.TrimLeft(string(value[start:decoder.InputOffset()]), ", \t\r\n")+":"
		}
		var inner json.RawMessage
		if key := keys.key("", path, name); decoder.Decode(&inner) == nil && keep(key, depth) {
			kept = append(kept, prefix+filterJSON(inner, key, depth+1, keep))
		}
	}
	return fmt.Sprintf(brackets, strings.Join(kept, ","))
}
