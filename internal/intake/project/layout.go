package project

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
)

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

func vendor(name string) string { return strings.Replace(name, downloads, vendored, 1) }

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
	hasCd := slices.ContainsFunc(c.draft.Steps, func(s shell.Command) bool {
		return s.Kind == shell.Chdir || (len(s.Args) > 0 && strings.HasPrefix(s.Args[0], "-chdir="))
	})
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
