package script

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
)

// fileCommands are carried out by testscript itself, unless they have a run.
func fileCommands() group {
	return group{"Files and control", "All but `fill-work`, `chomp` and `unbase64` are testscript's own. `exists`, `grep`, `cmp` and `cmpenv` are assertions; " +
		"if one of the others fails, the verdict is `error` unless the symptom holds.", []*command{
		{name: "exists", usage: "[-readonly] FILE...", options: []string{"-readonly"}, minArgs: 1, maxArgs: many, role: ChecksFiles,
			subject: 1, english: "$1 {exists|does not exist}", function: "exists", doc: "Each FILE exists."},
		{name: "grep", usage: "[-count=N] PATTERN FILE", options: []string{CountOption}, minArgs: 2, maxArgs: 2, role: ChecksFiles,
			subject: 2, want: 1, english: "$2 {matches|does not match} $1$n", check: checkMatch,
			doc: "FILE matches the regular expression, or does so exactly N times."},
		{name: "cmp", usage: "FILE1 FILE2", minArgs: 2, maxArgs: 2, role: ChecksFiles, check: checkCompare,
			subject: 1, want: 2, english: "$1 {equals|differs from} $2", function: "same_files",
			doc: "The files are equal. FILE1 may be `stdout` or `stderr`."},
		{name: "cmpenv", usage: "FILE1 FILE2", minArgs: 2, maxArgs: 2, role: ChecksFiles, check: checkCompare,
			subject: 1, want: 2, english: "$1 {equals|differs from} $2 with its variables replaced",
			doc: "Like `cmp`, after replacing the variables in FILE2."},
		{name: "cp", usage: "SOURCE... TARGET", minArgs: 2, maxArgs: many, role: ChangesFiles,
			shell: "cp", doc: "Copies files. SOURCE may be `stdout` or `stderr`. To edit a configuration between steps, copy another over it."},
		{name: "mv", usage: "OLD NEW", minArgs: 2, maxArgs: 2, role: ChangesFiles, shell: "mv", function: "rename",
			doc: "Renames a file or a folder."},
		{name: "rm", usage: "FILE...", minArgs: 1, maxArgs: many, role: ChangesFiles, shell: "rm -rf", function: "remove",
			doc: "Removes files and folders."},
		{name: "mkdir", usage: "FOLDER...", minArgs: 1, maxArgs: many, role: ChangesFiles, shell: "mkdir -p", function: "on_files mkdir -p --",
			doc: "Creates folders."},
		{name: "cd", usage: "FOLDER", minArgs: 1, maxArgs: 1, role: ChangesFiles, shell: "cd", function: "change_folder",
			doc: "Changes the current folder."},
		{name: "chmod", usage: "MODE FILE", minArgs: 2, maxArgs: 2, role: ChangesFiles, shell: "chmod", function: "on_files chmod --",
			check: checkMode, doc: "Sets a file's mode, given in octal."},
		{name: "symlink", usage: "LINK -> TARGET", minArgs: 3, maxArgs: 3, role: ChangesFiles, check: checkSymlink,
			doc: "Creates a symbolic link, which must stay inside the work folder."},
		{name: "unquote", usage: "FILE...", maxArgs: many, role: ChangesFiles, function: "unquote",
			doc: "Removes the `>` from the start of each line. It lets a scenario hold a file with lines like `-- name --`."},
		{name: "fill-work", usage: "FILE...", minArgs: 1, maxArgs: many, role: ChangesFiles, run: rewrite(fillWork),
			doc: "Puts the work folder's path in the place of each `" + WorkMark + "`, for a configuration or a state that needs absolute paths."},
		{name: "chomp", usage: "FILE...", minArgs: 1, maxArgs: many, role: ChangesFiles,
			run: rewrite(func(_ *machine, content string) (string, error) { return strings.TrimSuffix(content, "\n"), nil }),
			doc: "Removes the final newline, which every file of a scenario has."},
		{name: "unbase64", usage: "FILE...", minArgs: 1, maxArgs: many, role: ChangesFiles, run: rewrite(unbase64),
			doc: "Decodes files from base64, for those that are not text."},
		{name: "unix2dos", usage: "FILE...", minArgs: 1, maxArgs: many, role: ChangesFiles, function: "unix2dos", doc: "Gives files CRLF line ends."},
		{name: "skip", usage: "[REASON]", maxArgs: 1, function: "skip", doc: "Ends the script with the verdict `skip`."},
		{name: "stop", usage: "[REASON]", maxArgs: 1, function: "stop_here", doc: "Ends the script with the verdict `ok`."},
	}}
}

// WorkMark is what fill-work replaces.
const WorkMark = recording.WorkMark

// fillWork writes slashes, as Terraform's abspath does on every system.
func fillWork(m *machine, content string) (string, error) {
	return strings.ReplaceAll(content, WorkMark, filepath.ToSlash(m.Work)), nil
}

func unbase64(_ *machine, content string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(content)
	return string(data), err
}

// rewrite returns a command that changes the content of each of its files.
func rewrite(change func(m *machine, content string) (string, error)) func(*machine, Call) error {
	return func(m *machine, c Call) error {
		m.forget()
		for _, name := range c.Operands {
			content, err := m.read(m.abs(name)) // a file may have the name of a stream
			if err != nil {
				return err
			}
			if content, err = change(m, content); err == nil {
				err = os.WriteFile(m.abs(name), []byte(content), 0o644)
			}
			if err != nil {
				return failf(observe.KindFile, "%s: %v", name, err)
			}
		}
		return nil
	}
}

func checkCompare(_ *Program, c Call) error {
	if c.Operands[0] == c.Operands[1] {
		return errors.New("a file is compared with itself")
	}
	return nil
}

func checkMode(_ *Program, c Call) error {
	if _, err := strconv.ParseUint(c.Operands[0], 8, 9); err != nil {
		return fmt.Errorf("%q is not a mode like 755", c.Operands[0])
	}
	return nil
}

func checkSymlink(p *Program, c Call) error {
	if c.Operands[1] != "->" {
		return errors.New("write symlink LINK -> TARGET")
	}
	// After a cd only the run can tell.
	moved := slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Dir != "." })
	if strings.HasPrefix(c.Operands[2], "/") || filepath.IsAbs(c.Operands[2]) ||
		(!moved && (!filepath.IsLocal(c.Operands[0]) || !filepath.IsLocal(filepath.Join(filepath.Dir(c.Operands[0]), c.Operands[2])))) {
		return fmt.Errorf("the link %s -> %s leaves the work folder", c.Operands[0], c.Operands[2])
	}
	return nil
}

// beforeStock prepares for one of testscript's commands: it checks the paths, and hands over the
// output if the command reads it.
func (m *machine) beforeStock(c Call) error {
	paths, name := slices.Clone(c.Operands), c.command.name
	switch name {
	case "skip", "stop":
		return nil
	case "grep":
		if _, _, err := parseMatch(c); err != nil {
			return err
		}
		paths = paths[1:]
	case "cd":
		m.chdir = ""
	case "chmod":
		paths = paths[1:]
	case "symlink":
		target := c.Operands[2]
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(m.abs(c.Operands[0])), target)
		}
		if !inside(m.Writable, target) || !inside(m.Writable, m.abs(c.Operands[0])) {
			return fmt.Errorf("the link %s -> %s leaves the work folder", c.Operands[0], c.Operands[2])
		}
		paths = paths[:1]
	case "cp":
		for _, source := range c.Operands[:len(c.Operands)-1] {
			paths = append(paths, filepath.Join(c.Operands[len(c.Operands)-1], filepath.Base(source)))
		}
	}
	if name == "cp" || name == "cmp" || name == "cmpenv" {
		if err := m.handOver(c.Operands[:len(c.Operands)-1]); err != nil {
			return err
		}
	}
	if c.Role() == ChangesFiles {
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
func (m *machine) checkOperands(c Call, paths []string) error {
	name := c.command.name
	if !slices.Contains([]string{"grep", "cmp", "cmpenv", "unquote", "unix2dos"}, name) {
		return nil
	}
	for i, path := range paths {
		switch info, err := os.Stat(m.abs(path)); {
		case i == 0 && name != "grep" && (path == "stdout" || path == "stderr"):
		case err == nil && info.Size() > scenario.MaxSize:
			return cannotTell("%s is larger than %s, the limit for %s; use exec", path, text.Size(scenario.MaxSize), name)
		case err != nil && c.Role() == ChecksFiles && (c.negated() || i > 0):
			return cannotTell("%v", err)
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
			return cannotTell("%s was too long to keep whole", source)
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
	path := m.abs(name)
	if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeNamedPipe != 0 && m.Step.Command != "rm" && m.Step.Command != "exists" {
		return fmt.Errorf("%s is a pipe, on which %s could wait for ever", name, m.Step.Command)
	}
	switch {
	case m.Jail == nil, path == os.DevNull && m.Step.Role() != ChangesFiles:
		return nil
	case len(m.background) > 0: // it could swap a link in after the check
		return fmt.Errorf("in the sandbox, %s cannot be used while a background program runs; use exec, or wait first", m.Step.Command)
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
			return "", cannotTell("%s was too long to keep whole", name)
		}
		return content, nil
	}
	if err := m.checkPath(name); err != nil {
		return "", err
	}
	f, err := os.Open(m.abs(name))
	if err != nil {
		return "", failf(observe.KindFile, "%v", err)
	}
	defer f.Close()
	data, err := text.ReadLimited(f, scenario.MaxSize, "a file that a command reads")
	return string(data), err
}
