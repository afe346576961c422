// Package scenario reads and writes scenario files: headers, script lines and files.
// What the script's commands mean is the business of package script.
package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/tfrepro/tfrepro/internal/text"
)

// The limits of a scenario.
const (
	MaxSize  = 64 << 20
	MaxFiles = 10_000
)

// A File is one file of the work folder. Its name is clean, relative and uses slashes.
type File struct {
	Name string
	Data []byte
	// Line is the line of the file's marker in the scenario, or 0 for a file made by a program.
	Line int
	// Included marks a file from an include header. It may hold any bytes, and may be Executable.
	Included, Executable bool
}

// A Scenario is a parsed scenario. It is not changed once made; Build makes another.
type Scenario struct {
	// Name is the file's name without its extension, and Path what messages call the file.
	Name, Path string
	Header
	// Script is the text before the first file, headers included.
	Script string
	// Lines are the script's commands.
	Lines []Line
	Files []File
	// Slips are warnings about comments that may have been meant as headers.
	Slips []string
}

// An Error is a mistake in a scenario.
type Error struct {
	Path string
	Line int // 0 if the mistake has no line
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.Path, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.Path, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an Error at a line of s.
func (s *Scenario) Errorf(line int, format string, args ...any) error {
	return &Error{Path: s.Path, Line: line, Err: fmt.Errorf(format, args...)}
}

// Load reads the scenario at path, with the files that it includes.
func Load(path string) (*Scenario, error) {
	s, err := Read(path)
	if err == nil && len(s.Includes) > 0 && !s.Sandbox {
		err = s.include()
	}
	return s, err
}

// Read is Load for a file that may be a stranger's. It reads no other file.
func Read(path string) (*Scenario, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := text.ReadLimited(f, MaxSize, "a scenario")
	if err != nil {
		return nil, &Error{Path: path, Err: err}
	}
	s, err := Parse(path, data)
	if err != nil {
		return nil, err
	}
	s.Sandbox = s.Sandbox || (!s.vouched && isFromTriage(path))
	return s, nil
}

// Parse reads a scenario as people save one: in UTF-8 or UTF-16, with LF or CRLF, and perhaps
// still inside the Markdown fence that it was copied with.
func Parse(path string, data []byte) (*Scenario, error) {
	s := newScenario(path)
	if len(data) > MaxSize {
		return nil, s.Errorf(0, "larger than %s, the limit for a scenario", text.Size(MaxSize))
	}
	content, err := text.Decode(data)
	if err != nil {
		return nil, s.Errorf(0, "%w", err)
	}
	if content, err = s.unfence(content); err != nil {
		return nil, err
	}
	if err := s.split(content); err != nil {
		return nil, err
	}
	if err := s.checkEnd(); err != nil {
		return nil, err
	}
	if err := s.parseScript(); err != nil {
		return nil, err
	}
	s.settleSandbox()
	return s, nil
}

// Build makes a scenario from a script and files, with the checks of Parse. A file that lacks a
// final newline gets one, as the format demands.
func Build(path, script string, files []File) (*Scenario, error) {
	s := newScenario(path)
	for _, f := range files {
		if strings.ContainsAny(f.Name, "\r\n") || strings.TrimSpace(f.Name) != f.Name {
			return nil, s.Errorf(0, "the file name %q cannot be written in a scenario", f.Name)
		}
	}
	data := format(script, files)
	if len(data) > MaxSize {
		return nil, s.Errorf(0, "larger than %s, the limit for a scenario", text.Size(MaxSize))
	}
	if err := s.split(string(data)); err != nil {
		return nil, err
	}
	if len(s.Files) != len(files) {
		return nil, s.Errorf(0, "a file holds a line like \"-- name --\", which would start another file")
	}
	if err := s.parseScript(); err != nil {
		return nil, err
	}
	s.settleSandbox()
	return s, nil
}

func newScenario(path string) *Scenario {
	base := filepath.Base(path)
	return &Scenario{Name: strings.TrimSuffix(base, filepath.Ext(base)), Path: path}
}

// PublicName returns what to call the scenario in something that is posted.
func (s *Scenario) PublicName() string {
	if s.Anonymized {
		return "repro"
	}
	return s.Name
}

// Format returns the scenario as a txtar file.
func (s *Scenario) Format() []byte { return format(s.Script, s.Files) }

func format(script string, files []File) []byte {
	script, files = pack(script, files)
	a := &txtar.Archive{Comment: []byte(script)}
	for _, f := range files {
		a.Files = append(a.Files, txtar.File{Name: f.Name, Data: f.Data})
	}
	return txtar.Format(a)
}

// File returns the file with this name.
func (s *Scenario) File(name string) (File, bool) {
	i := slices.IndexFunc(s.Files, func(f File) bool { return f.Name == name })
	if i < 0 {
		return File{}, false
	}
	return s.Files[i], true
}

// HasSymptom reports whether the scenario says what its bug looks like, in a header or with [symptom].
func (s *Scenario) HasSymptom() bool {
	return len(s.Symptoms) > 0 || slices.ContainsFunc(s.Lines, Line.Marked)
}
