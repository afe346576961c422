package project

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// maxSnapshotFile is the size of the largest file that a Snapshot takes unasked. A scenario holds four of them.
const maxSnapshotFile = 12 << 20

// A Snapshot is what one command can read of a root module. Unlike an import, it has binary files, and
// those above the module.
type Snapshot struct {
	// Files holds them by their names from the root module. The modules that init has downloaded are under Vendored.
	Files map[string][]byte
	// Notes say what is left out.
	Notes []string
	// Downloads is the start of path.module in a module that init has downloaded.
	Downloads string
	// ReadsName says that the configuration may read the name of its own folder.
	ReadsName bool
}

// A Reading says what a command reads besides the configuration.
type Reading struct {
	Options
	// Named holds the files that its arguments name, from the root module. Values is the text of its variables.
	Named  []string
	Values string
}

// Workspace returns the workspace that is selected in the root module dir.
func Workspace(dir string, environ []string) string {
	workspace, _ := newCollector(&draft.Draft{}, Source{tree: &folder{root: dir, followsLinks: true}}, Options{Environ: environ}).selected()
	return workspace
}

// Vendor returns a text in which each path to a downloaded module leads to its place in a snapshot.
func (s Snapshot) Vendor(text []byte) []byte {
	return bytes.ReplaceAll(text, []byte(cmp.Or(s.Downloads, downloads)), []byte(Vendored))
}

// DataDir returns the folder in which init keeps what it installs for the root module dir.
func DataDir(dir string, environ []string) string {
	name, _ := (&collector{Options: Options{Environ: environ}}).getenv("TF_DATA_DIR")
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, cmp.Or(name, ".terraform"))
}

// Take returns a snapshot of the root module in dir, which is absolute and free of links.
func Take(dir string, r Reading) (Snapshot, error) {
	source, err := Folder(dir)
	if err != nil {
		return Snapshot{}, err
	}
	source.tree = &folder{root: dir, followsLinks: true, dataDir: DataDir(dir, r.Environ)}
	return source.snapshot(r)
}

// Needed returns those of a snapshot's files that are still read after its configuration has been edited.
func Needed(dir string, files map[string][]byte, r Reading) (map[string][]byte, error) {
	r.Keys = true // whatever is there has been let in
	s, err := Source{tree: newMemory(dir, files), paths: []string{dir}}.snapshot(r)
	return s.Files, err
}

func (s Source) snapshot(r Reading) (Snapshot, error) {
	c := newCollector(&draft.Draft{}, s, r.Options)
	c.root, c.exact = ".", true
	c.findDownloads()
	c.module(".", "", 0)
	for _, name := range c.configs("tests") {
		c.config(name, "", 0)
	}
	for _, pattern := range []string{"terraform.tfvars", "terraform.tfvars.json", "*.auto.tfvars", "*.auto.tfvars.json"} {
		c.takeAll(".", pattern, false)
	}
	for _, name := range r.Named {
		if slices.Contains(c.list(path.Dir(name)), path.Base(name)) {
			c.take(name, true)
		}
	}
	for _, pattern := range r.Include {
		c.takeAll(".", pattern, true)
	}
	c.takeMentioned(r.Values)
	dataDir, _ := c.getenv("TF_DATA_DIR")
	taken := Snapshot{Files: map[string][]byte{}, Downloads: path.Join(filepath.ToSlash(cmp.Or(dataDir, ".terraform")), "modules") + "/"}
	for name, data := range c.files {
		taken.Files[vendor(name)] = data
		taken.ReadsName = taken.ReadsName || (tfconfig.IsConfig(name) && folderNameRE().Match(data))
	}
	taken.Notes = slices.DeleteFunc(c.draft.Notes(), func(note string) bool {
		return strings.HasPrefix(note, "module.") || strings.HasSuffix(note, stateLeftOut)
	})
	return taken, c.err
}

// takeMentioned takes, if a name is computed, the files in and below the modules whose names stand in the values or in
// another file. A template counts, since it can read files too.
func (c *collector) takeMentioned(values string) {
	words := text.Set{}
	add := func(data []byte) {
		for word := range bytes.FieldsFuncSeq(data, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'/\\=,:{}[]()", r) }) {
			words[string(word)] = true
		}
	}
	for _, data := range c.files {
		c.computesNames = c.computesNames || (bytes.Contains(data, []byte("${file(")) && text.IsText(data))
	}
	if !c.computesNames {
		return
	}
	add([]byte(values))
	for _, data := range c.files {
		if text.IsText(data) {
			add(data)
		}
	}
	dirs, seen := slices.Sorted(maps.Keys(c.modules)), maps.Clone(c.modules)
	for i := 0; i < len(dirs) && i < maxFolders; i++ {
		for _, entry := range c.list(dirs[i]) {
			switch name := path.Join(dirs[i], entry); {
			case strings.HasPrefix(entry, "."), seen[name], tfconfig.KindOf(entry) != tfconfig.Other:
			case strings.HasSuffix(entry, "/"):
				dirs = append(dirs, name)
			case words.Has(entry):
				c.take(name, false)
			}
		}
	}
}

// A memory is a tree of files that have been read already.
type memory struct {
	folder
	files    map[string][]byte
	listings map[string]text.Set
}

func newMemory(dir string, files map[string][]byte) *memory {
	m := &memory{folder: folder{root: dir}, files: files, listings: map[string]text.Set{}}
	for name := range files {
		for suffix := ""; name != "." && path.Base(name) != ".."; name, suffix = path.Dir(name), "/" {
			if m.listings[path.Dir(name)] == nil {
				m.listings[path.Dir(name)] = text.Set{}
			}
			m.listings[path.Dir(name)][path.Base(name)+suffix] = true
		}
	}
	return m
}

func (m *memory) list(dir string) []string { return slices.Sorted(maps.Keys(m.listings[dir])) }

func (m *memory) open(name string) (io.ReadCloser, error) {
	data, ok := m.files[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

// All returns the text files of a project, other than keys, states and what is in hidden folders.
func (s Source) All() (map[string][]byte, error) {
	c := newCollector(&draft.Draft{}, s, Options{})
	c.takeAll(".", "**/*", false)
	return c.files, c.err
}

// Top returns the first file at the top of a project, or nil. A zip's only folder counts as its top.
func (s Source) Top(matches func(name string) bool) []byte {
	c, dir := newCollector(&draft.Draft{}, s, Options{}), "."
	if entries := c.list(dir); len(entries) == 1 && len(s.paths) == 0 {
		dir = path.Clean(entries[0])
	}
	for _, name := range c.list(dir) {
		if matches(name) {
			data, _ := c.read(path.Join(dir, name)) // what cannot be read is not there
			return data
		}
	}
	return nil
}
