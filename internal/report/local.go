package report

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
)

// Local is what would give away the user or their machine.
type Local struct {
	Paths []Replacement
	Users []string
	Host  string
}

// A Replacement is a local path, and the neutral one that a report shows for it.
type Replacement struct{ Path, By string }

// ThisMachine returns the local names of this process, for the scenario at path.
func ThisMachine(path string) Local {
	var l Local
	if home, err := os.UserHomeDir(); err == nil {
		l.add(home, "/home/user")
	}
	if u, err := user.Current(); err == nil {
		l.add(u.HomeDir, "/home/user")
		l.Users = append(l.Users, u.Username[strings.LastIndexByte(u.Username, '\\')+1:])
	}
	for _, name := range []string{"USER", "LOGNAME", "USERNAME"} {
		if value := os.Getenv(name); value != "" {
			l.Users = append(l.Users, value)
		}
	}
	l.add(".", "/path/to/project")
	l.add(filepath.Dir(path), "/path/to/project")
	l.add(os.TempDir(), "/tmp")
	if self, err := os.Executable(); err == nil {
		l.add(self, "/path/to/tfrepro")
	}
	l.Host, _ = os.Hostname()
	return l
}

// add takes a path in each form in which a program may print it.
func (l *Local) add(path, by string) {
	if path == "" {
		return
	}
	path, err := filepath.Abs(path)
	// Folders that every machine has give nothing away, and a scenario may depend on them.
	if err != nil || filepath.Dir(path) == path ||
		slices.Contains([]string{"/tmp", "/private/tmp", "/var/tmp", "/usr", "/etc", "/dev", "/bin"}, path) {
		return
	}
	paths := []string{path}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		paths = append(paths, resolved)
	}
	for _, p := range paths {
		for _, form := range slices.Compact([]string{p, filepath.ToSlash(p), strings.ReplaceAll(p, `\`, `\\`)}) {
			l.Paths = append(l.Paths, Replacement{form, by})
		}
	}
}

// isCommonWord reports whether a user name is also a word of Terraform's, which would be garbled,
// or one so usual that it names nobody. Such a name is replaced only in paths and in USER@HOST.
func isCommonWord(name string) bool {
	const words = " root user admin administrator ubuntu runner nobody guest test tester dev build work main default local data app " +
		"terraform tofu tfrepro node docker plan apply state module output value name will mark max min sum set map list git ci "
	return len(name) < 3 || strings.Contains(words, " "+strings.ToLower(name)+" ")
}

// scrubber returns a function that takes the local names out of a text.
func (l Local) scrubber() func(string) string {
	paths := slices.Clone(l.Paths)
	slices.SortStableFunc(paths, func(a, b Replacement) int { return cmp.Compare(len(b.Path), len(a.Path)) })
	var names []Replacement
	for _, name := range l.Users {
		if l.Host != "" { // as in a state lock's "Who"
			paths = append(paths, Replacement{name + "@" + l.Host, "user@host"})
		}
		for _, homes := range []string{"/home/", "/Users/", `\Users\`} {
			paths = append(paths, Replacement{homes + name, homes + "user"})
		}
		if !isCommonWord(name) {
			names = append(names, Replacement{name, "user"})
		}
	}
	return func(s string) string {
		for _, r := range paths {
			s = replaceWhole(s, r, true)
		}
		for _, r := range names {
			s = replaceWhole(s, r, false)
		}
		return s
	}
}

var escapeRE = text.Regexp(`\\[nrt]$`)

// replaceWhole leaves alone what is only part of a longer name, or the tail of another path.
func replaceWhole(s string, r Replacement, isPath bool) string {
	continues := func(c byte) bool {
		return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || isPath && (c == '_' || c == '-')
	}
	parts := strings.Split(s, r.Path)
	for i := 1; i < len(parts); i++ {
		before, by := parts[i-1], r.By
		followsName := before != "" && (continues(before[len(before)-1]) || (isPath && strings.ContainsAny(before[len(before)-1:], ".}")))
		if (followsName && !escapeRE().MatchString(before[max(0, len(before)-2):])) || (parts[i] != "" && continues(parts[i][0])) {
			by = r.Path
		}
		parts[i] = by + parts[i]
	}
	return strings.Join(parts, "")
}
