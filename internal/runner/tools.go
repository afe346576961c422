package runner

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/tfrepro/tfrepro/internal/fsx"
)

// A tool is a program or a folder of the user's that every run can use, in the sandbox too.
type tool struct {
	// name is what a program is called on PATH, and "" for a folder. path is free of links.
	name, path string
	// stamp changes whenever the tool does.
	stamp string
}

// findTool takes the path of a program or a folder, or the name of a program on PATH.
func findTool(given string) (t tool, err error) {
	t.path = given
	info, err := os.Stat(given)
	if err != nil || !info.IsDir() {
		if err == nil { // a file in the current folder
			given, _ = filepath.Abs(given)
		}
		if t.path, err = exec.LookPath(given); err != nil {
			return t, fmt.Errorf("the tool %s is no program, no folder, and not on PATH", given)
		}
		t.name = filepath.Base(t.path)
	}
	if t.path, err = filepath.Abs(t.path); err == nil {
		t.path, err = filepath.EvalSymlinks(t.path)
	}
	if err != nil {
		return t, err
	}
	err = filepath.WalkDir(t.path, func(path string, _ fs.DirEntry, err error) error {
		stamp, _ := fsx.Stamp(path) // a dangling link has none
		t.stamp = fsx.Hash(t.stamp, path, stamp)
		return err
	})
	return t, err
}

// toolFolders returns those that go first on PATH.
func (c *cell) toolFolders(f folder) (folders []string) {
	for _, t := range c.tools {
		switch info, err := os.Stat(filepath.Join(t.path, "bin")); {
		case t.name != "":
			folders = append(folders, f.tools())
		case err == nil && info.IsDir():
			folders = append(folders, filepath.Join(t.path, "bin"))
		default:
			folders = append(folders, t.path)
		}
	}
	return folders
}

// placeTools links the programs into the run's folder, and returns what the sandbox must show.
func (c *cell) placeTools(f folder) (shown []string, err error) {
	if len(c.tools) == 0 {
		return nil, nil
	}
	shown, err = []string{f.tools()}, os.Mkdir(f.tools(), 0o755)
	for _, t := range c.tools {
		if shown = append(shown, t.path); t.name != "" && err == nil {
			err = fsx.LinkProgram(filepath.Join(f.tools(), t.name), t.path)
		}
	}
	return shown, err
}
