package script

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
)

// beforeStock prepares for one of testscript's commands: it checks the paths, and hands over the
// output if the command reads it.
func (m *machine) beforeStock(c call) error {
	paths, name := slices.Clone(c.args), m.command.name
	switch name {
	case "skip", "stop":
		return nil
	case "grep":
		if _, _, err := parseMatch(c); err != nil {
			return err
		}
		paths = paths[1:]
	case "cd":
		m.chdir = nil
	case "chmod":
		paths = paths[1:]
	case "symlink":
		target := c.args[2]
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(m.ts.MkAbs(c.args[0])), target)
		}
		if !inside(m.Writable, target) || !inside(m.Writable, m.ts.MkAbs(c.args[0])) {
			return fmt.Errorf("the link %s -> %s leaves the work folder", c.args[0], c.args[2])
		}
		paths = paths[:1]
	case "cp":
		for _, source := range c.args[:len(c.args)-1] {
			paths = append(paths, filepath.Join(c.args[len(c.args)-1], filepath.Base(source)))
		}
	}
	if name == "cp" || name == "cmp" || name == "cmpenv" {
		if err := m.handOver(c.args[:len(c.args)-1]); err != nil {
			return err
		}
	}
	if m.command.kind == result.KindFile {
		m.forget()
	}
	for _, path := range paths {
		if err := m.checkPath(path); err != nil {
			return err
		}
	}
	return m.checkOperands(c, paths)
}

// checkOperands keeps a file that testscript cannot read, or should not hold in memory, from
// passing for a failed assertion.
func (m *machine) checkOperands(c call, paths []string) error {
	name := m.command.name
	if !slices.Contains([]string{"grep", "cmp", "cmpenv", "unquote", "unix2dos"}, name) {
		return nil
	}
	for i, path := range paths {
		switch info, err := os.Stat(m.abs(path)); {
		case i == 0 && name != "grep" && (path == "stdout" || path == "stderr"):
		case err == nil && info.Size() > scenario.MaxSize:
			return failf(result.KindUnjudged, "%s is larger than %d MiB, the limit for %s; use exec", path, scenario.MaxSize>>20, name)
		case err != nil && m.command.kind == result.KindAssertion && (c.negated() || i > 0):
			return failf(result.KindUnjudged, "cannot tell: %v", err)
		}
	}
	return nil
}

// handOver gives testscript the streams that sources name. It gets none otherwise, because it
// keeps several copies of each.
func (m *machine) handOver(sources []string) error {
	for _, source := range sources {
		if source != "stdout" && source != "stderr" && source != "ttyout" {
			continue
		}
		content, cut := m.stream(source)
		switch {
		case source == "ttyout":
			return errors.New("only the ttyout command reads the terminal's output")
		case cut:
			return failf(result.KindUnjudged, "%s was too long to keep whole", source)
		case source == "stdout":
			_, _ = io.WriteString(m.ts.Stdout(), content)
		default:
			_, _ = io.WriteString(m.ts.Stderr(), content)
		}
	}
	return nil
}

// checkPath guards the file commands, which run in this process: outside the sandbox, and without a time limit.
func (m *machine) checkPath(name string) error {
	path := m.ts.MkAbs(name)
	if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeNamedPipe != 0 && m.command.name != "rm" && m.command.name != "exists" {
		return fmt.Errorf("%s is a pipe, on which %s could wait for ever", name, m.command.name)
	}
	switch {
	case m.Jail == nil, path == os.DevNull && m.command.kind != result.KindFile:
		return nil
	case len(m.background) > 0: // it could swap a link in after the check
		return fmt.Errorf("in the sandbox, %s cannot be used while a background program runs; use exec, or wait first", m.command.name)
	case !inside(m.Writable, path):
		return fmt.Errorf("%s is outside the sandbox", name)
	}
	return nil
}

// inside reports whether a path, with its links followed, lies in one of the folders.
func inside(folders []string, path string) bool {
	// What does not exist yet is judged by its nearest parent. A dangling link could lead anywhere.
	for {
		if _, err := os.Lstat(path); err == nil {
			break
		}
		i := strings.LastIndexAny(path, `/`+string(filepath.Separator))
		if i <= 0 || path[i+1:] == ".." {
			return false
		}
		path = path[:i]
	}
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && slices.ContainsFunc(folders, func(folder string) bool {
		folder, _ = filepath.EvalSymlinks(folder)
		rel, err := filepath.Rel(folder, resolved)
		return err == nil && filepath.IsLocal(rel)
	})
}

// read returns a stream of the last program, or a file.
func (m *machine) read(name string) (string, error) {
	if name == "stdout" || name == "stderr" || name == "ttyout" {
		content, cut := m.stream(name)
		if cut {
			return "", failf(result.KindUnjudged, "%s was too long to keep whole", name)
		}
		return content, nil
	}
	if err := m.checkPath(name); err != nil {
		return "", err
	}
	f, err := os.Open(m.ts.MkAbs(name))
	if err != nil {
		return "", failf(result.KindFile, "%v", err)
	}
	defer f.Close()
	data, err := text.ReadLimited(f, scenario.MaxSize, "a file that a command reads")
	return string(data), err
}
