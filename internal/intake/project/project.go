// Package project collects a configuration from a folder or a zip: its modules, its values, its tests
// and the files that it reads.
//
// A collector starts at the root module and follows module calls and file names through a tree
// (tree.go, zip.go). It leaves out state, keys and whatever lies outside, unless asked (take.go).
package project

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// Options say what to take besides the configuration.
type Options struct {
	// State takes the local state files, and Keys the key files that the configuration reads.
	State, Keys bool
	// Include holds patterns for more files, relative to the root module.
	Include []string
}

// Folder adds the project in dir to a draft that already has its steps. It returns the paths that it read.
func Folder(d *draft.Draft, dir string, o Options) (read []string, err error) {
	if dir, err = filepath.Abs(dir); err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	f := &folder{root: dir}
	err = collect(d, f, o)
	return f.opened, err
}

// Zip is Folder for a zip.
func Zip(d *draft.Draft, r io.ReaderAt, size int64, o Options) error {
	a, err := openArchive(r, size)
	if err != nil {
		return err
	}
	return collect(d, a, o)
}

// downloads is where init puts modules.
const downloads = ".terraform/modules/"

type collector struct {
	Options
	draft *draft.Draft
	tree  tree
	// root is the root module, and downloaded maps the keys of its module calls to folders.
	root       string
	downloaded map[string]string
	files      map[string][]byte
	listings   map[string][]string
	// modules are the folders that have been read, and seen the files that have been looked at.
	modules, seen map[string]bool
	size          int
	err           error
}

func newCollector(d *draft.Draft, t tree, o Options) *collector {
	return &collector{
		Options: o, draft: d, tree: t, files: map[string][]byte{}, listings: map[string][]string{},
		modules: map[string]bool{}, seen: map[string]bool{},
	}
}

func collect(d *draft.Draft, t tree, o Options) error {
	c := newCollector(d, t, o)
	roots, err := c.roots()
	if err != nil {
		return err
	}
	for _, c.root = range roots {
		c.rootModule()
	}
	if c.err != nil {
		return c.err
	}
	return c.place(roots[0])
}

func (c *collector) list(dir string) []string {
	if _, ok := c.listings[dir]; !ok {
		c.listings[dir] = c.tree.list(dir)
	}
	return c.listings[dir]
}

// configs returns the files of the module in dir. Terraform passes over hidden ones.
func (c *collector) configs(dir string) (names []string) {
	for _, name := range c.list(dir) {
		if tfconfig.IsConfig(name) && !strings.HasPrefix(name, ".") {
			names = append(names, path.Join(dir, name))
		}
	}
	return names
}

// roots returns the folders in which the steps run. A zip often has the project some levels down.
func (c *collector) roots() ([]string, error) {
	var named []string
	cwd := "."
	for _, step := range c.draft.Steps {
		if step.Kind == shell.Chdir {
			cwd = path.Join(cwd, step.Name)
		}
		dir := path.Join(cwd, step.Invocation().Chdir)
		if step.Kind == shell.Terraform && !draft.Leaves(".", dir) && len(c.configs(dir)) > 0 && !slices.Contains(named, dir) {
			named = append(named, dir)
		}
	}
	if len(named) > 0 {
		return named, nil
	}
	for level := []string{"."}; len(level) > 0; {
		var found, below []string
		for _, dir := range level {
			if len(c.configs(dir)) > 0 {
				found = append(found, dir)
			}
			for _, name := range c.list(dir) {
				if strings.HasSuffix(name, "/") && !strings.HasPrefix(name, ".") &&
					name != "__MACOSX/" && name != "modules/" && len(c.listings) < maxFolders {
					below = append(below, path.Join(dir, name))
				}
			}
		}
		found = c.uncalled(found)
		if len(found) == 1 {
			return found, nil
		} else if len(found) > 1 {
			return nil, fmt.Errorf("there is configuration in %s; choose one, as in --step %s --step 'terraform apply'",
				text.Clip(text.List(found, "and"), 300), text.ShellQuote("cd "+found[0]))
		}
		level = below
	}
	return nil, errors.New("there is no configuration: no .tf file was found")
}

// uncalled leaves out the folders that another of them calls as a module.
func (c *collector) uncalled(dirs []string) []string {
	const most = 20
	if len(dirs) < 2 || len(dirs) > most {
		return dirs
	}
	called := map[string]bool{}
	for _, dir := range dirs {
		for _, name := range c.configs(dir) {
			data, _ := c.read(name) // a fault is reported when the file is taken
			file, _ := tfconfig.Parse(name, data, 1)
			for _, call := range tfconfig.Calls(file.Body) {
				child, _ := call.Dir(dir)
				called[child] = true
			}
		}
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return called[dir] })
}

func (c *collector) rootModule() {
	var manifest struct{ Modules []struct{ Key, Dir string } }
	c.downloaded = map[string]string{}
	if data, err := c.read(path.Join(c.root, downloads, "modules.json")); err == nil && json.Unmarshal(data, &manifest) == nil {
		for _, m := range manifest.Modules {
			if dir := path.Clean(strings.ReplaceAll(m.Dir, `\`, "/")); strings.HasPrefix(dir, downloads) {
				c.downloaded[m.Key] = path.Join(c.root, dir)
			}
		}
	}
	c.module(c.root, "", 0)
	for _, name := range c.configs(path.Join(c.root, "tests")) {
		c.config(name, "", 0)
	}
	for _, pattern := range []string{
		"terraform.tfvars", "terraform.tfvars.json",
		"*.auto.tfvars", "*.auto.tfvars.json", ".terraform.lock.hcl", standin.FileName,
	} {
		c.takeAll(c.root, pattern, false)
	}
	for _, step := range c.draft.Steps {
		for _, name := range step.Invocation().Values("var-file") {
			if !draft.Leaves(c.root, name) {
				c.takeAll(c.root, name, false)
			}
		}
	}
	for _, pattern := range []string{"terraform.tfstate", "terraform.tfstate.d/*/terraform.tfstate"} {
		c.takeAll(c.root, pattern, false)
	}
	for _, pattern := range c.Include {
		if c.takeAll(c.root, filepath.ToSlash(pattern), true) == 0 && c.err == nil {
			c.err = fmt.Errorf("--include %s matches no file", pattern)
		}
	}
}

// module takes the module in dir, whose calls have keys that start with prefix.
func (c *collector) module(dir, prefix string, depth int) {
	if depth > tfconfig.MaxDepth {
		c.err = fmt.Errorf("modules are nested more than %d levels deep, which is the limit", tfconfig.MaxDepth)
	}
	if c.err != nil || c.modules[dir] || len(c.configs(dir)) == 0 {
		return
	}
	c.modules[dir] = true
	for _, name := range c.configs(dir) {
		if dir == c.root || !strings.Contains(path.Base(name), "test.hcl") {
			c.config(name, prefix, depth)
		}
	}
}

func (c *collector) config(name, prefix string, depth int) {
	if !c.take(name, false) {
		return
	}
	file, _ := tfconfig.Parse(name, c.files[name], 1)
	dir := tfconfig.ModuleDir(name)
	var edits []tfconfig.Edit
	for _, call := range tfconfig.Calls(file.Body) {
		key := prefix + call.Name
		if child, isLocal := call.Dir(dir); isLocal {
			c.module(child, key+".", depth+1)
			continue
		}
		source, target := tfconfig.Attribute(call.Body, "source"), c.downloaded[key]
		if source == nil || target == "" || len(c.configs(target)) == 0 {
			continue
		}
		relative := c.between(vendor(dir), vendor(target))
		edits = append(edits, tfconfig.EditAt(source.Expr.Range(), strconv.Quote(relative)))
		if version := tfconfig.Attribute(call.Body, "version"); version != nil {
			edits = append(edits, tfconfig.Removal(version.Range, "version was removed on import"))
		}
		c.draft.Notef("module.%s is the copy that init downloaded, so its source is now %s", key, relative)
		c.module(target, key+".", depth+1)
	}
	c.files[name] = tfconfig.Splice(c.files[name], edits)
	for _, p := range tfconfig.Paths(file.Body) {
		c.takeRead(p, dir)
	}
}

// between returns the module source that leads from one folder to another.
func (c *collector) between(from, to string) string {
	// The way back from above the tree goes through the tree's own name.
	above, _ := c.tree.above(strings.Count(from+"/", "../"))
	relative, _ := filepath.Rel(path.Join("/", above, from), path.Join("/", above, to))
	relative = filepath.ToSlash(relative)
	if strings.HasPrefix(relative, "../") {
		return relative
	}
	return "./" + relative
}

func vendor(name string) string { return strings.Replace(name, downloads, Vendored, 1) }

// place gives the draft its files, below the deepest folder that holds them all.
func (c *collector) place(root string) error {
	up := 0
	for name := range c.files {
		up = max(up, strings.Count(name, "../"))
	}
	prefix, err := c.tree.above(up)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(c.files))
	// The steps' own cd lines count from the top, so the top stays where it is if they have any.
	hasCd := slices.ContainsFunc(c.draft.Steps, func(s shell.Command) bool { return s.Kind == shell.Chdir || s.Invocation().Chdir != "" })
	common := root
	for common != "." && (hasCd || slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, common+"/") })) {
		common = path.Dir(common)
	}
	rename := func(name string) string {
		return path.Join(prefix, strings.TrimPrefix(vendor(name)+"/", common+"/"), ".")
	}
	for _, name := range names {
		c.draft.Files = append(c.draft.Files, &draft.File{Name: rename(name), Data: c.files[name]})
	}
	slices.SortFunc(c.draft.Files, func(a, b *draft.File) int { return strings.Compare(a.Name, b.Name) })
	c.draft.Dir = rename(root)
	if hasCd && prefix != "" {
		c.draft.Steps = slices.Insert(c.draft.Steps, 0, shell.Command{Kind: shell.Chdir, Name: prefix})
	}
	return nil
}
