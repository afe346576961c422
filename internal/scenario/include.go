package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// IncludeKey is the key of the header that names live files. Like UnknownKey it is not among HeaderKeys:
// a line is this header only if its value has the form NAME=PATH.
const IncludeKey = "include"

var includeRE = text.Regexp(`^([^\s=]+)\s*=\s*(\S.*)$`)

// An Include is a header whose files have not been read.
type Include struct {
	Line int
	// Name is where the files go in the work folder, and Path where they are, from the scenario's own folder.
	Name, Path string
}

func parseInclude(line int, value string) (Include, error) {
	m := includeRE().FindStringSubmatch(value)
	unquoted := func(s string) string { return strings.ReplaceAll(strings.Trim(s, `"'`), `\`, "/") }
	in := Include{Line: line, Name: path.Clean(unquoted(m[1])), Path: unquoted(m[2])}
	if path.IsAbs(in.Path) || driveRE().MatchString(in.Path) || strings.HasPrefix(in.Path, "~") {
		return in, fmt.Errorf("%s is not a relative path; write it from the scenario's folder, as in ../modules/vpc", in.Path)
	}
	var err error
	if in.Name != "." {
		in.Name, err = CleanName(in.Name)
	}
	return in, err
}

// nearInclude reports whether a comment was probably meant as the header IncludeKey.
func nearInclude(line string) bool {
	m := headerRE().FindStringSubmatch(line)
	if m == nil || text.Nearest(strings.ToLower(m[1]), []string{IncludeKey}) == "" {
		return false
	}
	return includeRE().MatchString(strings.TrimSpace(m[3])) || (len(strings.Fields(m[3])) <= 2 && strings.ContainsAny(m[3], `/\`))
}

// CheckIncludes refuses a scenario whose include headers were not carried out. Only Load does that, and only for the
// user's own scenario, since a stranger's could otherwise read the user's files and print them.
func (s *Scenario) CheckIncludes() error {
	if len(s.Includes) == 0 {
		return nil
	}
	return s.Errorf(s.Includes[0].Line, "a scenario that came from a report, or that is no file of its own, can include nothing; put the files in it. "+
		"To confine one of your own, give --sandbox in place of its sandbox header")
}

// include adds the live files to Files. Each header becomes an empty comment, so that line numbers stay, and so that
// whatever is made from the scenario stands alone.
func (s *Scenario) include() error {
	dir, err := filepath.Abs(filepath.Dir(s.Path))
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return s.Errorf(0, "%w", err)
	}
	c := copier{Scenario: s, size: len(s.Format()), names: text.Set{}, ignores: map[string][]gitignore.Pattern{}}
	c.root, c.isRepository = repositoryOf(dir)
	for _, f := range s.Files {
		c.names[f.Name] = true
	}
	lines := strings.SplitAfter(s.Script, "\n")
	for _, in := range s.Includes {
		before := len(s.Files)
		if err := c.copy(in.Name, filepath.Join(dir, filepath.FromSlash(in.Path)), in.Path, nil); err != nil {
			return s.Errorf(in.Line, "%s: %w", IncludeKey, err)
		} else if len(s.Files) == before {
			return s.Errorf(in.Line, "%s: %s has no file to include", IncludeKey, in.Path)
		}
		lines[in.Line-1] = "#\n"
	}
	s.Script, s.Includes = strings.Join(lines, ""), nil
	return s.checkNames()
}

// repositoryOf returns the top of the Git repository that holds a folder, or else that folder. A repository of
// the home folder's settings does not count.
func repositoryOf(dir string) (root string, found bool) {
	home, _ := os.UserHomeDir()
	home, _ = filepath.EvalSymlinks(home)
	for root = dir; root != home && root != filepath.Dir(root); root = filepath.Dir(root) {
		if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
			return root, true
		}
	}
	return dir, false
}

// A copier adds files from below root to a scenario.
type copier struct {
	*Scenario
	root         string
	isRepository bool
	size         int
	names        text.Set
	// ignores holds the patterns of each folder's .gitignore that has been read.
	ignores map[string][]gitignore.Pattern
}

// copy adds the file or the folder at from, which messages call shown. above holds the folders that are being copied.
func (c *copier) copy(name, from, shown string, above []string) error {
	from, err := filepath.EvalSymlinks(from)
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s is not there; a path starts from the scenario's folder", shown)
	} else if err != nil {
		return err
	}
	switch inside, _ := filepath.Rel(c.root, from); {
	case !filepath.IsLocal(inside) && c.isRepository:
		return fmt.Errorf("%s leads out of the scenario's repository", shown)
	case !filepath.IsLocal(inside):
		return fmt.Errorf("%s leads out of the scenario's folder, which is in no Git repository", shown)
	case slices.Contains(strings.Split(strings.ToLower(filepath.ToSlash(inside)), "/"), ".git"):
		return fmt.Errorf("%s is among Git's own files, which may hold credentials", shown)
	case slices.Contains(above, from):
		return nil // a link back up
	}
	info, err := os.Stat(from)
	if err != nil {
		return err
	} else if !info.IsDir() {
		return c.copyFile(name, from, shown, info)
	}
	entries, err := os.ReadDir(from)
	for _, e := range entries {
		if entry := filepath.Join(from, e.Name()); err == nil && !c.isLeftOut(entry, cmp.Or(append(above, from)...)) {
			err = c.copy(path.Join(name, e.Name()), entry, path.Join(shown, e.Name()), append(above, from))
		}
	}
	return err
}

// isLeftOut reports whether something below the included folder top is no part of a module, or is a link to such a thing.
// It is hidden, ignored by Git, a scenario, or left from a run of Terraform. Any of those may hold secrets.
func (c *copier) isLeftOut(entry, top string) bool {
	target, err := filepath.EvalSymlinks(entry)
	if err != nil {
		target = entry
	}
	info, err := os.Stat(target)
	for _, file := range slices.Compact([]string{entry, target}) {
		below, _ := filepath.Rel(top, file)
		isHidden := slices.ContainsFunc(strings.Split(filepath.ToSlash(below), "/"), func(part string) bool { return part != ".." && part != "." && part[0] == '.' })
		if isHidden || leftoverRE().MatchString(filepath.Base(file)) {
			return true
		}
		// A folder that is named in a header counts, though Git may ignore it.
		if c.isIgnored(file, err == nil && info.IsDir()) && !c.isIgnored(top, true) {
			return true
		}
	}
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(target)
	if err != nil {
		return false
	}
	defer f.Close()
	return tfconfig.IsSavedPlan(f, info.Size())
}

var leftoverRE = text.Regexp(`\.tfstate|\.txtar$|^crash\.(?:.*\.)?log$`)

// isIgnored reports whether a .gitignore in or below the root matches a path.
func (c *copier) isIgnored(file string, isDir bool) bool {
	inside, _ := filepath.Rel(c.root, file)
	if !filepath.IsLocal(inside) || inside == "." {
		return false
	}
	parts := strings.Split(filepath.ToSlash(inside), "/")
	var patterns []gitignore.Pattern
	for depth := range parts {
		dir := filepath.Join(append([]string{c.root}, parts[:depth]...)...)
		if _, isRead := c.ignores[dir]; !isRead {
			data, _ := os.ReadFile(filepath.Join(dir, ".gitignore"))
			content, _ := text.Decode(data)
			c.ignores[dir] = nil
			for line := range strings.Lines(content) {
				if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
					c.ignores[dir] = append(c.ignores[dir], gitignore.ParsePattern(line, parts[:depth]))
				}
			}
		}
		patterns = append(patterns, c.ignores[dir]...)
	}
	return gitignore.NewMatcher(patterns).Match(parts, isDir)
}

func (c *copier) copyFile(name, from, shown string, info os.FileInfo) error {
	if name == "." || !info.Mode().IsRegular() {
		return fmt.Errorf("%s must be a folder, or a plain file that is given a name, as in main.tf=../main.tf", shown)
	}
	if clean, err := CleanName(name); err != nil || clean != strings.TrimSpace(name) {
		return fmt.Errorf("a scenario cannot have a file called %q", name)
	}
	switch c.size += int(min(info.Size(), MaxSize+1)); {
	case c.names[name]:
		return fmt.Errorf("%s would be %s, and the scenario has a file of that name already", shown, name)
	case c.size > MaxSize:
		return fmt.Errorf("with %s it is larger than %s, the limit for a scenario; include less", shown, text.Size(MaxSize))
	case len(c.Files) == MaxFiles:
		return fmt.Errorf("with %s it has more than %d files, the limit for a scenario; include less", shown, MaxFiles)
	}
	data, err := os.ReadFile(from)
	c.names[name], c.Files = true, append(c.Files, File{Name: name, Data: data, Included: true, Executable: info.Mode()&0o100 != 0})
	return err
}
