package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
)

var (
	fenceRE = text.Regexp("^\\s*?(?m:^ {0,3})(`{3,}|~{3,})[^`\n]*\n")
	// nearMarkerRE matches a line that was meant as a file marker: one word between dashes.
	nearMarkerRE = text.Regexp(`^(?:[-–—]{2,3}|[–—])[ \t]*([\w.$/\\-]*\w\.[A-Za-z][\w.]*)[ \t]*[-–—]{1,3}$`)
	// These are markers even when indented or left open, since no file's content looks like them.
	nearConfigMarkerRE = text.Regexp(`^[ \t]*--[ \t]*([\w./-]*\w\.(?:tf|tfvars|hcl|tofu))[ \t]*-*$`)
	variableRE         = text.Regexp(`\$[\w{]`)
	driveRE            = text.Regexp(`^[A-Za-z]:`)
)

// unfence removes a Markdown fence around the whole text. Line numbers stay as they are.
func (s *Scenario) unfence(content string) (string, error) {
	m := fenceRE().FindStringSubmatch(content)
	if m == nil {
		return content, nil
	}
	body := strings.Repeat("\n", strings.Count(m[0], "\n")) + content[len(m[0]):]
	end, offset := -1, 0
	for line := range strings.Lines(body) {
		if closing := strings.TrimSpace(line); strings.HasPrefix(closing, m[1]) && strings.Trim(closing, m[1][:1]) == "" {
			end = offset
		}
		offset += len(line)
	}
	if end < 0 {
		return body, nil
	}
	if _, after, _ := strings.Cut(body[end:], "\n"); strings.TrimSpace(after) != "" {
		return "", s.Errorf(strings.Count(body[:end], "\n")+1,
			"text follows the fence that closes the scenario; remove it, or use tfrepro import")
	}
	return body[:end], nil
}

// checkEnd refuses the closing half of a fence, copied without the opening one into a last file
// that cannot hold it.
func (s *Scenario) checkEnd() error {
	if len(s.Files) == 0 {
		return nil
	}
	f := s.Files[len(s.Files)-1]
	body := bytes.TrimRight(f.Data, " \t\r\n")
	last := string(body[bytes.LastIndexByte(body, '\n')+1:])
	if !slices.Contains([]string{".tf", ".tofu", ".tfvars", ".hcl", ".json", ".tfstate"}, path.Ext(f.Name)) ||
		!strings.HasPrefix(last, "```") || strings.Trim(last, "`") != "" {
		return nil
	}
	return s.Errorf(f.Line+1+bytes.Count(body, []byte("\n")), "%s closes a fence that was never opened, and would be part of %s; remove it",
		last, f.Name)
}

// marker returns the name in a line of the form "-- name --".
func marker(line string) (name string, ok bool) {
	line = strings.TrimRight(line, " \t\r\n")
	if !strings.HasPrefix(line, "-- ") || !strings.HasSuffix(line, " --") {
		return "", false
	}
	return strings.TrimSpace(line[2 : len(line)-2]), true
}

// nearMarker returns the name in a line that misses being a marker.
func nearMarker(line string) (name string, ok bool) {
	line = strings.TrimRight(line, " \t\r\n")
	if start := strings.TrimLeft(line, " \t"); !strings.HasPrefix(start, "--") && !strings.HasPrefix(start, "\xe2\x80") {
		return "", false
	}
	for _, re := range []*regexp.Regexp{nearMarkerRE(), nearConfigMarkerRE()} {
		if m := re.FindStringSubmatch(line); m != nil {
			return m[1], true
		}
	}
	return "", false
}

// NeedsQuote reports whether data holds a line that would be read as a file marker, or refused
// as a near miss of one. Such a file is stored with ">" before each line, and restored by unquote.
func NeedsQuote(data []byte) bool {
	for line := range strings.Lines(string(data)) {
		_, exact := marker(line)
		if _, near := nearMarker(line); exact || near {
			return true
		}
	}
	return false
}

// split divides content into the script and the files. txtar.Parse is not used, because it
// panics on "-- --", takes a marker with trailing spaces for content, and gives no line numbers.
func (s *Scenario) split(content string) error {
	if content != "" && !strings.HasSuffix(content, "\n") {
		content += "\n"
	}
	number, offset, start := 0, 0, 0
	closeSection := func() {
		if len(s.Files) == 0 {
			s.Script = content[:offset]
		} else {
			s.Files[len(s.Files)-1].Data = []byte(content[start:offset])
		}
	}
	for line := range strings.Lines(content) {
		number++
		if name, ok := marker(line); ok {
			closeSection()
			clean, err := CleanName(name)
			if err != nil {
				return s.Errorf(number, "%w", err)
			}
			if len(s.Files) == MaxFiles {
				return s.Errorf(number, "more than %d files, the limit for a scenario", MaxFiles)
			}
			s.Files = append(s.Files, File{Name: clean, Line: number})
			start = offset + len(line)
		} else if name, ok := nearMarker(line); ok {
			return s.Errorf(number, "%q looks like a file marker; write it as %q", strings.TrimRight(line, "\r\n"), "-- "+name+" --")
		}
		offset += len(line)
	}
	closeSection()
	return s.checkNames()
}

func (s *Scenario) checkNames() error {
	seen := make(map[string]File, len(s.Files))
	for _, f := range s.Files {
		if first, ok := seen[f.Name]; ok {
			return s.Errorf(f.Line, "the file %s is named twice; it is on line %d too", f.Name, first.Line)
		}
		seen[f.Name] = f
	}
	for _, f := range s.Files {
		for dir := path.Dir(f.Name); dir != "."; dir = path.Dir(dir) {
			if other, ok := seen[dir]; ok {
				return s.Errorf(f.Line, "%s needs the folder %s, but line %d makes that a file", f.Name, dir, other.Line)
			}
		}
	}
	return nil
}

// CleanName returns a file's name relative to the work folder, or an error if it leaves that folder.
func CleanName(name string) (string, error) {
	if name == "" {
		return "", errors.New("the file marker has no name")
	}
	slashed := strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "$WORK/")
	clean := path.Clean(slashed)
	switch {
	case path.IsAbs(clean), driveRE().MatchString(clean), clean == "..", strings.HasPrefix(clean, "../"):
		return "", fmt.Errorf("the file name %q leaves the work folder", name)
	case variableRE().MatchString(clean):
		return "", fmt.Errorf("the file name %q holds a variable, so it may leave the work folder; use a plain name and cp", name)
	case clean == ".", strings.HasSuffix(slashed, "/"), strings.ContainsFunc(clean, func(r rune) bool { return r < ' ' }):
		return "", fmt.Errorf("%q is not a file name", name)
	case len(clean) > 1024:
		return "", fmt.Errorf("the file name %.40q... is longer than 1024 bytes", name)
	}
	return clean, nil
}
