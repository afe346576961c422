package project

import (
	"bytes"
	"fmt"
	"path"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
)

// Vendored is the folder in which a scenario keeps the modules that init would download.
const Vendored = "downloaded-modules/"

// Module returns the files that the module in an archive's folder dir needs when it is called: its own
// configuration, the local modules that it calls, and the files that those read. If dir starts with
// "*", that stands for the only folder at the top, which is then no part of the names. What it leaves
// out becomes a note of d.
func Module(d *draft.Draft, packed []byte, dir string) (files map[string][]byte, moduleDir string, err error) {
	a, err := openArchive(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return nil, "", err
	}
	top := ""
	if first, rest, _ := strings.Cut(dir, "/"); first == "*" {
		entries := a.list(".")
		if len(entries) != 1 || !strings.HasSuffix(entries[0], "/") {
			return nil, "", fmt.Errorf("its archive has %d entries at the top, and not one folder", len(entries))
		}
		top, dir = entries[0], path.Clean(rest)
	}
	c := newCollector(d, Source{tree: a}, Options{})
	if c.root = path.Join(top, dir); draft.Leaves(".", dir) || len(c.configs(c.root)) == 0 {
		return nil, "", fmt.Errorf("its archive has no configuration in %s", dir)
	}
	inside := c.root
	c.root = "" // the module is not the root, so its tests are not taken
	c.module(inside, "", 0)
	files = map[string][]byte{}
	for name, data := range c.files {
		if name, ok := strings.CutPrefix(name, top); ok {
			files[name] = data
		}
	}
	return files, dir, c.err
}
