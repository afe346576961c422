package scenario

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// Exact returns a file's content in a form that a scenario keeps byte for byte, and the script line that restores it, or "".
// Terraform's own files need no such care.
func Exact(name string, data []byte) (held []byte, restore string) {
	switch {
	case len(data) == 0:
	case !text.IsText(data):
		for line := range slices.Chunk(data, 57) {
			held = append(base64.StdEncoding.AppendEncode(held, line), '\n')
		}
		return held, "unbase64 " + string(Quote(name)) + "\n"
	case !bytes.HasSuffix(data, []byte("\n")):
		return data, "chomp " + string(Quote(name)) + "\n"
	}
	return data, ""
}

// Quoted returns a file's content with no line that would be read as a file marker, and the script line that restores it, or "".
func Quoted(name string, data []byte) (held []byte, restore string) {
	if !NeedsQuote(data) {
		return data, ""
	}
	return []byte(">" + strings.ReplaceAll(strings.TrimSuffix(string(data), "\n"), "\n", "\n>") + "\n"), "unquote " + string(Quote(name)) + "\n"
}

// pack gives the included files a form that a scenario can hold, and has the script restore them before its first command.
func pack(script string, files []File) (string, []File) {
	if !hasIncluded(files) {
		return script, files
	}
	var restore strings.Builder
	files = slices.Clone(files)
	for i, f := range files {
		if !f.Included {
			continue
		}
		var exact, unquote string
		if tfconfig.KindOf(f.Name) == tfconfig.Other || !text.IsText(f.Data) {
			f.Data, exact = Exact(f.Name, f.Data)
		}
		files[i].Data, unquote = Quoted(f.Name, f.Data)
		if restore.WriteString(unquote + exact); f.Executable {
			restore.WriteString("chmod 755 " + string(Quote(f.Name)) + "\n")
		}
	}
	at := 0
	for line := range strings.Lines(script) {
		if trimmed := strings.TrimSpace(line); trimmed != "" && trimmed[0] != '#' {
			break
		}
		at += len(line)
	}
	return script[:at] + restore.String() + script[at:], files
}

// HasIncluded reports whether some of the files are live ones.
func (s *Scenario) HasIncluded() bool { return hasIncluded(s.Files) }

func hasIncluded(files []File) bool {
	return slices.ContainsFunc(files, func(f File) bool { return f.Included })
}

// Packed returns the scenario as Format writes it, with its included files as its own. Its lines may have moved.
// It is for a caller that edits the scenario and follows a line from one version to the next.
func (s *Scenario) Packed() (*Scenario, error) {
	if !s.HasIncluded() {
		return s, nil
	}
	return s.Derive(s.Script, s.Files)
}
