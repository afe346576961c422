package draft

import (
	"bytes"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
)

// An Origin is the user's own project, of which a draft is a copy. Clones share it, so it never changes.
type Origin struct {
	// Paths are the absolute paths, with slashes, of the folder that is the draft's top. A zip has none.
	Paths []string
	// Roots holds the root modules by their folders in the draft.
	Roots map[string]Root
	// RunProvisioners leaves provisioners as they are.
	RunProvisioners bool
}

// A Root is where the user stands in a root module.
type Root struct {
	// Workspace is the one that the steps start in. IsSelected says that it is selected outside the steps.
	Workspace  string
	IsSelected bool
	// State is that workspace's state, or nil. StateOption is the value of the steps' -state, or "".
	State       []byte
	StateOption string
}

// inCopy returns the name in the draft for an absolute path into the project. o may be nil.
func (o *Origin) inCopy(absolute string) (name string, isInProject bool) {
	if o == nil {
		return "", false
	}
	for _, top := range o.Paths {
		if rest, ok := strings.CutPrefix(path.Clean(strings.ReplaceAll(absolute, `\`, "/"))+"/", top+"/"); ok {
			return path.Clean(rest), true
		}
	}
	return "", false
}

// placeStates puts the state of each root module where its steps will look for it.
func (d *Draft) placeStates() {
	if d.Origin == nil {
		return
	}
	for dir, root := range d.Origin.Roots {
		if root.State == nil {
			continue
		}
		name := d.statePath(dir, root.Workspace)
		if name = path.Join(dir, name); root.StateOption != "" {
			name = path.Join(dir, confined(dir, root.StateOption))
		}
		d.Files = append(slices.DeleteFunc(d.Files, func(f *File) bool { return f.Name == name }), &File{Name: name, Data: root.State})
	}
	slices.SortStableFunc(d.Files, func(a, b *File) int { return strings.Compare(a.Name, b.Name) })
}

// confined returns a path that a step names in dir, as confine leaves it.
func confined(dir, name string) string {
	if Leaves(dir, name) {
		return localName(name)
	}
	return name
}

// repoint makes each absolute path into the project lead into the copy, whose own path only a run knows.
// It returns the line of the script that completes those paths, or "".
func (d *Draft) repoint() string {
	if d.Origin == nil || len(d.Origin.Paths) == 0 {
		return ""
	}
	var spellings, names []string
	for _, top := range d.Origin.Paths {
		inJSON, _ := json.Marshal(top) // a string always encodes
		for _, spelling := range []string{top, string(inJSON[1 : len(inJSON)-1])} {
			spellings = append(spellings, strings.ReplaceAll(regexp.QuoteMeta(spelling), "/", `(?:/|\\\\?)`))
		}
	}
	// Neither a longer name nor the end of another path or of an address is the project.
	pathRE := regexp.MustCompile(`([^\pL\pN_.~}/-]|://|\\n|^)(?:` + strings.Join(spellings, "|") + `)([^\pL\pN_.-]|$)`)
	for _, f := range d.Files {
		data := f.Data
		if !mentionsTop(d.Origin.Paths, data) {
			continue
		}
		for range 2 { // two paths may share the character between them
			data = pathRE.ReplaceAll(data, []byte("${1}"+script.WorkMark+"${2}"))
		}
		if !bytes.Equal(data, f.Data) {
			if f.Data, f.parsed = data, nil; recording.Is(data) { // the stand-ins complete its paths themselves
				continue
			}
			names = append(names, string(scenario.Quote(f.Name)))
			d.Notef("%s has paths into the project, which now lead into its copy", f.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "fill-work " + strings.Join(names, " ") + "\n"
}
