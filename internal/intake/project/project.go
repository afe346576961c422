// Package project collects a configuration from a folder or a zip: its modules, its values, its tests
// and the files that it reads.
//
// A collector starts at the root module and follows module calls and file names through a tree
// (tree.go, zip.go). It leaves out state, keys and whatever lies outside, unless asked (take.go). Of the user's
// own project it also finds the root modules (roots.go), the workspace and its state (state.go), and the
// values that the steps do not use (values.go).
package project

import (
	"cmp"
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

	"github.com/hashicorp/hcl/v2"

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
	// StateFile names the state that the selected workspace starts from: a file on disk, or else one of the root module.
	StateFile string
	// Environ is the user's environment, and Env takes the values that it gives variables.
	Environ []string
	Env     bool
	// Root is the root module to take, if the project has several and each gets a draft.
	Root string
	// RunProvisioners leaves provisioners as they are. Otherwise they only print their commands.
	RunProvisioners bool
}

// A Source is a folder or a zip that holds a project.
type Source struct {
	tree tree
	// paths are the absolute paths of a folder, with slashes: as it was named, and without links.
	paths []string
}

// Folder returns the project in dir.
func Folder(dir string) (Source, error) {
	named, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(named)
	}
	return Source{&folder{root: dir}, slices.Compact([]string{filepath.ToSlash(dir), filepath.ToSlash(named)})}, err
}

// Archive returns the project in a zip or a tar.gz.
func Archive(r io.ReaderAt, size int64) (Source, error) {
	a, err := openArchive(r, size)
	return Source{tree: a}, err
}

// Roots returns the folder of each root module.
func (s Source) Roots() []string { return newCollector(&draft.Draft{}, s, Options{}).allRoots() }

// Attach adds a stranger's project to a draft that already has its steps. It is to show a bug as it is.
func (s Source) Attach(d *draft.Draft, o Options) error {
	return newCollector(d, s, o).collect()
}

// Copy is Attach for the user's own project. The draft starts where the user stands, says which of their inputs
// it lacks, and is kept from acting on the project. Copy returns the files on disk that it took.
func (s Source) Copy(d *draft.Draft, o Options) (taken []string, err error) {
	c := newCollector(d, s, o)
	c.standing = map[string]draft.Root{}
	if err := c.collect(); err != nil || len(s.paths) == 0 {
		return nil, err
	}
	for _, name := range slices.AppendSeq(c.used, maps.Keys(c.files)) {
		taken = append(taken, filepath.FromSlash(path.Join(s.paths[0], name)))
	}
	return taken, nil
}

// downloads is where init puts modules.
const downloads = ".terraform/modules/"

type collector struct {
	Options
	Source
	draft *draft.Draft
	// root is the root module, and downloaded maps the keys of its module calls to folders.
	root       string
	downloaded map[string]string
	files      map[string][]byte
	listings   map[string][]string
	// modules are the folders that have been read, and seen the files that have been looked at.
	modules, seen map[string]bool
	// named holds the files that the configuration or a step reads, and used those that are in the draft under another name.
	named map[string]bool
	used  []string
	// unreadable holds why a state could not be read.
	unreadable map[string]error
	// standing holds where the user stands in each root module. It is nil for a stranger's project.
	standing map[string]draft.Root
	// exact takes files as they are, and wherever they are, for a Snapshot.
	exact bool
	// computesNames says that the configuration reads a file whose name does not stand in the call.
	computesNames bool
	size          int
	err           error
}

func newCollector(d *draft.Draft, s Source, o Options) *collector {
	return &collector{
		Options: o, Source: s, draft: d, files: map[string][]byte{}, listings: map[string][]string{},
		modules: map[string]bool{}, seen: map[string]bool{}, named: map[string]bool{}, unreadable: map[string]error{},
	}
}

func (c *collector) collect() error {
	roots, err := c.roots()
	if err != nil {
		return err
	}
	if c.StateFile != "" && (len(roots) > 1 || c.Root != "") {
		return errors.New("--state is for one root module, and there are several; name the folder of one")
	}
	c.relativeSteps(roots[0])
	for _, c.root = range roots {
		c.rootModule()
	}
	if c.err != nil {
		return c.err
	}
	return c.place(roots[0])
}

// parse returns what can be read of a file. A fault is reported when the file is taken.
func (c *collector) parse(name string) hcl.Body {
	data, _ := c.read(name)
	file, _ := tfconfig.Parse(name, data, 1)
	return file.Body
}

// inTree returns the name in the tree for a path from one of its folders. An absolute one may lead above the tree.
func (c *collector) inTree(dir, name string) string {
	if !filepath.IsAbs(name) || len(c.paths) == 0 {
		return path.Join(dir, name)
	}
	var shortest string
	for _, top := range c.paths {
		if relative, err := filepath.Rel(top, name); err == nil && (shortest == "" || len(relative) < len(shortest)) {
			shortest = filepath.ToSlash(relative)
		}
	}
	return cmp.Or(shortest, name)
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

// findDownloads reads where init has put the root module's remote modules.
func (c *collector) findDownloads() {
	var manifest struct{ Modules []struct{ Key, Dir string } }
	c.downloaded = map[string]string{}
	if data, err := c.read(path.Join(c.root, downloads, "modules.json")); err == nil && json.Unmarshal(data, &manifest) == nil {
		for _, m := range manifest.Modules {
			dir := path.Clean(strings.ReplaceAll(m.Dir, `\`, "/"))
			if dataDir, _ := c.getenv("TF_DATA_DIR"); dataDir != "" && c.exact {
				dir = strings.Replace(dir, path.Clean(filepath.ToSlash(dataDir)), ".terraform", 1)
			}
			if strings.HasPrefix(dir, downloads) {
				c.downloaded[m.Key] = path.Join(c.root, dir)
			}
		}
	}
}

func (c *collector) rootModule() {
	c.findDownloads()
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
	named := c.varFiles()
	for _, step := range c.stepsIn(c.root) {
		if operands := step.Invocation().Values(""); len(operands) == 3 && operands[1] == "push" && !draft.Leaves(c.root, operands[2]) {
			c.named[path.Join(c.root, operands[2])] = true
			c.takeAll(c.root, operands[2], false)
		}
	}
	for _, pattern := range []string{"terraform.tfstate", "terraform.tfstate.d/*/terraform.tfstate"} {
		c.takeAll(c.root, pattern, false)
	}
	for _, pattern := range c.Include {
		if c.takeAll(c.root, filepath.ToSlash(pattern), true) == 0 && c.err == nil && !c.matchesInAnotherRoot(pattern) {
			c.err = fmt.Errorf("--include %s matches no file", pattern)
		}
	}
	if c.standing == nil || c.err != nil {
		return
	}
	own, shared := c.filesOf(c.root)
	c.checkValues(slices.Concat(own, shared), named)
	root, err := c.workspace()
	if err == nil {
		err = c.chooseState(&root, own, shared)
	}
	c.standing[c.root], c.err = root, err
}

func (c *collector) matchesInAnotherRoot(pattern string) bool {
	return c.Root != "" && slices.ContainsFunc(c.allRoots(), func(root string) bool {
		return newCollector(&draft.Draft{}, c.Source, Options{}).takeAll(root, filepath.ToSlash(pattern), true) > 0
	})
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
		if child := c.inTree(dir, call.Source); filepath.IsAbs(call.Source) && len(c.paths) > 0 && !draft.Leaves(".", child) {
			edits = append(edits, tfconfig.EditAt(source.Expr.Range(), strconv.Quote(c.between(dir, child))))
			c.module(child, key+".", depth+1)
			continue
		}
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
	body := tfconfig.ParseDoc(name, name, c.files[name]).Body
	for _, p := range tfconfig.Paths(body) {
		c.takeRead(p, dir)
	}
	for _, b := range tfconfig.Blocks(body, "data", 2) {
		if b.Labels[0] == "terraform_remote_state" && tfconfig.Setting(b.Body, "backend") == "local" {
			for _, p := range tfconfig.Paths(b.Body) {
				c.named[path.Join(p.From(c.root, dir), p.Pattern)] = true
			}
		}
	}
}

// between returns the path, as a module source, that leads from a folder to another or to a file.
func (c *collector) between(from, to string) string {
	// The way back from above the tree goes through the tree's own name.
	above, _ := c.tree.above(max(strings.Count(from+"/", "../"), strings.Count(to+"/", "../")))
	relative, _ := filepath.Rel(path.Join("/", above, from), path.Join("/", above, to))
	relative = filepath.ToSlash(relative)
	if strings.HasPrefix(relative, "../") {
		return relative
	}
	return "./" + relative
}

func vendor(name string) string { return strings.Replace(name, downloads, Vendored, 1) }

// folderNameRE matches a configuration that may read the name of its own folder, which the copy must then keep.
var folderNameRE = text.Regexp(`(?:basename|dirname|split|regex)\(.*(?:path\.cwd|abspath\()`)

// place gives the draft its files, below the deepest folder that holds them all.
func (c *collector) place(root string) error {
	up, readsName := 0, false
	for name, data := range c.files {
		up = max(up, strings.Count(name, "../"))
		readsName = readsName || (c.standing != nil && tfconfig.IsConfig(name) && folderNameRE().Match(data))
	}
	if readsName && root == "." {
		up = max(up, 1)
	}
	prefix, err := c.tree.above(up)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(c.files))
	// The steps' own cd lines count from the top, so the top stays where it is if they have any.
	hasCd := ChangesFolder(c.draft.Steps)
	common := root
	for common != "." && (hasCd || readsName || slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, common+"/") })) {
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
	if c.standing != nil {
		c.draft.Origin = &draft.Origin{Roots: map[string]draft.Root{}, RunProvisioners: c.RunProvisioners}
		for dir, standing := range c.standing {
			c.draft.Origin.Roots[rename(dir)] = standing
		}
		for _, dir := range c.paths {
			if top := path.Join(dir, strings.Repeat("../", up), common); strings.Trim(top, "/") != "" {
				c.draft.Origin.Paths = append(c.draft.Origin.Paths, top)
			}
		}
	}
	if hasCd && prefix != "" {
		c.draft.Steps = slices.Insert(c.draft.Steps, 0, shell.Command{Kind: shell.Chdir, Name: prefix})
	}
	return nil
}
