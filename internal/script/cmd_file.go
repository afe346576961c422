package script

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
)

// fileCommands are carried out by testscript itself.
func fileCommands() group {
	check, file := result.KindAssertion, result.KindFile
	return group{"Files and control", "These are testscript's own. `exists`, `grep`, `cmp` and `cmpenv` are assertions; " +
		"if one of the others fails, the verdict is `error` unless the symptom holds.", []*command{
		{name: "exists", usage: "[-readonly] FILE...", prefixes: "!",
			options: []string{"-readonly"}, minArgs: 1, maxArgs: many, kind: check,
			doc: "Each FILE exists."},
		{name: "grep", usage: "[-count=N] PATTERN FILE", prefixes: "!", options: []string{countOption}, minArgs: 2, maxArgs: 2, kind: check,
			check: checkMatch, doc: "FILE matches the regular expression, or does so exactly N times."},
		{name: "cmp", usage: "FILE1 FILE2", prefixes: "!", minArgs: 2, maxArgs: 2, kind: check, check: checkCompare,
			doc: "The files are equal. FILE1 may be `stdout` or `stderr`."},
		{name: "cmpenv", usage: "FILE1 FILE2", prefixes: "!", minArgs: 2, maxArgs: 2, kind: check, check: checkCompare,
			doc: "Like `cmp`, after replacing the variables in FILE2."},
		{name: "cp", usage: "SOURCE... TARGET", minArgs: 2, maxArgs: many, kind: file,
			doc: "Copies files. SOURCE may be `stdout` or `stderr`. To edit a configuration between steps, copy another over it."},
		{name: "mv", usage: "OLD NEW", minArgs: 2, maxArgs: 2, kind: file, doc: "Renames a file or a folder."},
		{name: "rm", usage: "FILE...", minArgs: 1, maxArgs: many, kind: file, doc: "Removes files and folders."},
		{name: "mkdir", usage: "FOLDER...", minArgs: 1, maxArgs: many, kind: file, doc: "Creates folders."},
		{name: "cd", usage: "FOLDER", minArgs: 1, maxArgs: 1, kind: file, doc: "Changes the current folder."},
		{
			name: "chmod", usage: "MODE FILE", minArgs: 2, maxArgs: 2, kind: file,
			check: checkMode, doc: "Sets a file's mode, given in octal.",
		},
		{name: "symlink", usage: "LINK -> TARGET", minArgs: 3, maxArgs: 3, kind: file, check: checkSymlink,
			doc: "Creates a symbolic link, which must stay inside the work folder."},
		{name: "unquote", usage: "FILE...", maxArgs: many, kind: file,
			doc: "Removes the `>` from the start of each line. It lets a scenario hold a file with lines like `-- name --`."},
		{name: "unix2dos", usage: "FILE...", minArgs: 1, maxArgs: many, kind: file, doc: "Gives files CRLF line ends."},
		{name: "skip", usage: "[REASON]", maxArgs: 1, kind: result.KindSetup, doc: "Ends the script with the verdict `skip`."},
		{name: "stop", usage: "[REASON]", maxArgs: 1, kind: result.KindSetup, doc: "Ends the script with the verdict `ok`."},
	}}
}

func checkCompare(_ *checker, c call) error {
	if c.args[0] == c.args[1] {
		return errors.New("a file is compared with itself")
	}
	return nil
}

func checkMode(_ *checker, c call) error {
	if _, err := strconv.ParseUint(c.args[0], 8, 9); err != nil {
		return fmt.Errorf("%q is not a mode like 755", c.args[0])
	}
	return nil
}

func checkSymlink(ch *checker, c call) error {
	if c.args[1] != "->" {
		return errors.New("write symlink LINK -> TARGET")
	}
	// After a cd only the run can tell.
	moved := slices.ContainsFunc(ch.Lines, func(l scenario.Line) bool { return l.Command == "cd" })
	if strings.HasPrefix(c.args[2], "/") || filepath.IsAbs(c.args[2]) ||
		(!moved && (!filepath.IsLocal(c.args[0]) || !filepath.IsLocal(filepath.Join(filepath.Dir(c.args[0]), c.args[2])))) {
		return fmt.Errorf("the link %s -> %s leaves the work folder", c.args[0], c.args[2])
	}
	return nil
}
