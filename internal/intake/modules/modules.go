// Package modules copies the modules of the public registries into a draft, so that it runs with no network.
//
// No other source of a module is fetched: its address would be one that a stranger chose.
package modules

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/go-version"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/project"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/registry"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
	"github.com/tfrepro/tfrepro/internal/web"
)

// maxDownloads bounds the versions of modules that one Fetcher gets.
const maxDownloads = 50

// A Fetcher asks the registry for each thing once, whatever the outcome and however many drafts need it.
// It is safe for concurrent use.
type Fetcher struct {
	store *store.Store

	mu       sync.Mutex
	versions map[key]listed
	archives map[key]downloaded
}

// A key is a module's name, or the top folder of a copy, in one of the registries.
type key struct {
	name       string
	inOpenTofu bool
}

// New returns a fetcher. It asks nobody unless the registry is among the store's sources.
func New(s *store.Store) *Fetcher {
	return &Fetcher{store: s, versions: map[key]listed{}, archives: map[key]downloaded{}}
}

// Fetch copies into a draft each registry module that its files or its edits call, with the modules
// that those call, and points the calls at the copies. It comes before the draft's Build, which then
// gives the modules' providers their stand-ins. A module that cannot be had stays as it is, with a
// note. The error is that of ctx.
func (from *Fetcher) Fetch(ctx context.Context, d *draft.Draft) error {
	from.mu.Lock()
	defer from.mu.Unlock()
	f := &copier{Fetcher: from, draft: d, copies: map[string]copied{}, forTofu: d.IsForTofu()}
	for i := range d.Steps {
		if step := &d.Steps[i]; step.Kind == shell.Write {
			step.Value = string(f.rewrite(ctx, step.Name, []byte(step.Value)))
		}
	}
	// The list grows by the copies, whose own calls are then reached too.
	for i := 0; i < len(d.Files); i++ {
		file := d.Files[i]
		if data := f.rewrite(ctx, file.Name, file.Data); !bytes.Equal(data, file.Data) {
			d.Files[i] = &draft.File{Name: file.Name, Data: data} // another draft may share the old one
		}
	}
	return ctx.Err()
}

// A copier fills one draft.
type copier struct {
	*Fetcher
	draft   *draft.Draft
	forTofu bool
	// copies is keyed by the copy's top folder and the module's folder within it.
	copies map[string]copied
}

type listed struct {
	newestFirst []string
	err         error
}

type downloaded struct {
	registry.ModuleArchive
	err error
}

type copied struct {
	dir string
	err error
}

// rewrite returns a file with its calls of registry modules pointed at copies.
func (f *copier) rewrite(ctx context.Context, name string, data []byte) []byte {
	if _, err := tfconfig.CheckDepth(data); !tfconfig.IsConfig(name) || err != nil {
		return data
	}
	file, _ := tfconfig.Parse(name, data, 1)
	var edits []tfconfig.Edit
	for _, call := range tfconfig.Calls(file.Body) {
		m, isPublic := registry.ParseModule(call.Source)
		if !isPublic || ctx.Err() != nil {
			continue
		}
		pin := tfconfig.Attribute(call.Body, "version")
		constraint := tfconfig.Setting(call.Body, "version")
		dir, chosen, err := f.module(ctx, m, constraint, pin != nil)
		if err != nil {
			f.draft.Notef("the module %s could not be fetched: %v", call.Source, err)
			continue
		}
		source := between(tfconfig.ModuleDir(name), dir)
		edits = append(edits, tfconfig.EditAt(tfconfig.Attribute(call.Body, "source").Expr.Range(), strconv.Quote(source)))
		if pin != nil {
			edits = append(edits, tfconfig.Removal(pin.Range, "version was removed on import"))
		}
		f.draft.Notef("the module %s is a copy of version %s from the registry, in %s; a bug in how init gets modules will not show",
			call.Source, chosen, dir)
	}
	return tfconfig.Splice(data, edits)
}

// between returns the local source that leads from one folder to another.
func between(from, to string) string {
	relative, _ := filepath.Rel(from, to) // both are below the top
	if relative = filepath.ToSlash(relative); strings.HasPrefix(relative, "../") {
		return relative
	}
	return "./" + relative
}

// module copies the version that init would choose, and returns its folder.
func (f *copier) module(ctx context.Context, m registry.Module, constraint string, isPinned bool) (dir, chosen string, err error) {
	m.InOpenTofu = m.InOpenTofu || f.forTofu
	client, err := f.store.Registry(m.InOpenTofu)
	if err != nil {
		return "", "", err
	}
	var constraints []string
	if _, err := version.NewConstraint(constraint); isPinned && err != nil {
		return "", "", errors.New("its version is not a constraint in plain text")
	} else if isPinned {
		constraints = []string{constraint}
	}
	name := strings.ToLower(m.String())
	list, known := f.versions[key{name, m.InOpenTofu}]
	if !known && len(f.versions) == maxDownloads {
		return "", "", errTooMany
	} else if !known {
		list.newestFirst, list.err = client.ModuleVersions(ctx, m)
		f.versions[key{name, m.InOpenTofu}] = list
	}
	matching, _ := tfconfig.ChooseVersions(list.newestFirst, constraints)
	switch {
	case errors.Is(list.err, web.ErrNotFound):
		return "", "", errors.New("the registry has no such module")
	case list.err != nil:
		return "", "", list.err
	case len(matching) == 0:
		return "", "", fmt.Errorf("the registry has no version %q", constraint)
	}
	top := project.Vendored + path.Join(name, matching[0])
	c, known := f.copies[top+"//"+m.Subdir]
	if !known {
		c.dir, c.err = f.copy(ctx, client, m, matching[0], top)
		f.copies[top+"//"+m.Subdir] = c
	}
	return c.dir, matching[0], c.err
}

var errTooMany = fmt.Errorf("more than %d modules, the limit for an import", maxDownloads)

// copy adds a module's files to the draft below top, or none of them.
func (f *copier) copy(ctx context.Context, client *registry.Client, m registry.Module, version, top string) (string, error) {
	archive, known := f.archives[key{top, m.InOpenTofu}]
	if !known && len(f.archives) == maxDownloads {
		return "", errTooMany
	} else if !known {
		archive.ModuleArchive, archive.err = client.DownloadModule(ctx, m, version)
		f.archives[key{top, m.InOpenTofu}] = archive
	}
	if archive.err != nil {
		return "", archive.err
	}
	files, dir, err := project.Module(f.draft, archive.Data, path.Join(archive.Dir, m.Subdir))
	if err != nil {
		return "", err
	}
	all, size := slices.Clone(f.draft.Files), 0
	taken := map[string]bool{}
	for _, file := range all {
		taken[file.Name], size = true, size+len(file.Data)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !taken[path.Join(top, name)] { // two folders of one module may share files
			all, size = append(all, &draft.File{Name: path.Join(top, name), Data: files[name]}), size+len(files[name])
		}
	}
	if len(all) > scenario.MaxFiles || size > scenario.MaxSize {
		return "", fmt.Errorf("the scenario would have more than %d files or %s, which is the limit", scenario.MaxFiles, text.Size(scenario.MaxSize))
	}
	f.draft.Files = all
	return path.Join(top, dir), nil
}
