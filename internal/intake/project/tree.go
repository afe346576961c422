package project

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A tree is a folder or a zip. Names use slashes, and in a folder they may start with "..".
type tree interface {
	// list returns the names in a folder, sorted, with a slash after each folder.
	list(dir string) []string
	open(name string) (io.ReadCloser, error)
	// above returns the last n names of the path to the tree.
	above(n int) (string, error)
}

// errLink marks a link that is not followed.
var errLink = errors.New("it is a link to a file outside the folder")

// A folder is a tree on disk.
type folder struct {
	root string // absolute, and free of links
	// followsLinks is for a folder that its user has just run Terraform in, which followed them too.
	followsLinks bool
	// dataDir, if set, is the folder that takes the place of .terraform.
	dataDir string
}

func (f *folder) path(name string) string {
	if rest, ok := strings.CutPrefix(name, ".terraform/"); ok && f.dataDir != "" {
		return filepath.Join(f.dataDir, filepath.FromSlash(rest))
	}
	return filepath.Join(f.root, filepath.FromSlash(name))
}

func (f *folder) list(dir string) (names []string) {
	entries, _ := os.ReadDir(f.path(dir)) // what cannot be listed is reported as missing
	for _, e := range entries {
		mode := e.Type()
		if mode&fs.ModeSymlink != 0 {
			info, err := os.Stat(f.path(path.Join(dir, e.Name())))
			// A linked folder is not walked, since it may lead anywhere or round in a circle.
			if err != nil || info.IsDir() {
				continue
			}
			mode = info.Mode()
		}
		if mode.IsDir() {
			names = append(names, e.Name()+"/")
		} else if mode.IsRegular() {
			names = append(names, e.Name())
		}
	}
	slices.Sort(names)
	return names
}

// open follows a link out of the folder only to configuration or its values, which projects often share that way.
func (f *folder) open(name string) (io.ReadCloser, error) {
	target, err := filepath.EvalSymlinks(f.path(name))
	if err != nil {
		return nil, err
	}
	inside := target == f.path(name) || strings.HasPrefix(target, f.root+string(filepath.Separator))
	isShared := func(name string) bool { return tfconfig.IsConfig(name) || tfconfig.KindOf(name) == tfconfig.Values }
	if !inside && !f.followsLinks && (!isShared(target) || !isShared(name)) {
		return nil, errLink
	}
	return os.Open(target)
}

func (f *folder) above(n int) (string, error) {
	names := strings.Split(filepath.ToSlash(f.root), "/")
	if n >= len(names) {
		return "", fmt.Errorf("a module's source leads above %s", names[0]+"/")
	}
	return path.Join(names[len(names)-n:]...), nil
}
