// Package export turns a scenario into plain files and a repro.sh that gives the runner's verdict
// with nothing but a POSIX shell, its utilities and terraform.
//
// The steps become calls (steps.go) of the shell functions and awk programs under runtime/. Those that
// a scenario needs go in a file beside the script, with the runner's own rules written as shell
// (library.go); tests hold the two to the same verdicts. Regular expressions (ere.go),
// jq queries (query.go) and release sets (spans.go) are translated here. What has no exact
// translation is refused, so that the script never gives another verdict than the runner.
package export

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

// Script is the name of the exported script, and Library that of the file with the functions that it calls.
const (
	Script  = "repro.sh"
	Library = "repro-lib.sh"
)

// A Bundle is the content of an export.
type Bundle struct {
	// Files are the scenario's files, the scenario itself, Script, and Library or Note where they are needed.
	Files []scenario.File
	// Refusal is empty if Script can give a verdict. Otherwise it says why not, and gives the
	// tfrepro command to use; Script then prints it and exits 125.
	Refusal string
	// Warnings say where Script needs more than the runner does.
	Warnings []string
	// Private says that only their owner may read the files. It is set for a recording.
	Private bool
}

// New exports a scenario. It runs nothing.
func New(p *script.Program) Bundle {
	source := strings.TrimLeft(p.PublicName(), "-") + ".txtar"
	if _, err := scenario.CleanName(source); err != nil || strings.ContainsAny(source, `/\`) {
		source = "scenario.txtar"
	}
	// The files lie beside the script, unless one has the name of a file that export makes.
	folder := "."
	if slices.ContainsFunc(p.Files, func(f scenario.File) bool {
		top, _, _ := strings.Cut(f.Name, "/")
		return slices.ContainsFunc([]string{Script, Library, Note, source}, func(own string) bool { return strings.EqualFold(top, own) })
	}) {
		folder = "files"
	}
	b := Bundle{Private: p.IsPrivate()}
	if confined, err := p.Confined(); p.Sandbox && err == nil { // that may follow only from where its file lies
		p = new(*p)
		p.Scenario = confined
	}
	content, library, obstacles := reproScript(p, folder)
	if len(obstacles) > 0 {
		b.Refusal = text.Plain(fmt.Sprintf("%s cannot run this scenario with sh and terraform alone:\n  %s\nIn the exported folder, run this instead:\n  %s\n",
			Script, strings.Join(obstacles, "\n  "), command(p, source)))
		content = refusingScript(p, b.Refusal)
	} else {
		if guess.In(p.Scenario) && !p.HasSymptom() {
			b.Warnings = append(b.Warnings, fmt.Sprintf("the scenario has guesses of import and no symptom; %s exits 125 "+
				"if a program fails, since it cannot tell whether a guess is the cause, so declare the symptom", Script))
		}
		versions := pins(p)
		for _, name := range slices.Sorted(maps.Keys(versions)) {
			b.Warnings = append(b.Warnings,
				fmt.Sprintf("the providers header pins %s to %s; %s exits 125 if init chooses another version, "+
					"so put that version in required_providers too", name, text.List(versions[name], "or"), Script))
		}
	}
	b.Files = []scenario.File{{Name: Script, Data: []byte(content)}, {Name: source, Data: p.Format()}}
	if library != "" {
		b.Files = append(b.Files, scenario.File{Name: Library, Data: []byte(library)})
	}
	if len(p.Standins.Providers) > 0 {
		b.Files = append(b.Files, scenario.File{Name: Note, Data: []byte(standinNote(p, source))})
	}
	for _, f := range p.Files {
		b.Files = append(b.Files, scenario.File{Name: path.Join(folder, f.Name), Data: f.Data, Executable: f.Executable})
	}
	return b
}

func command(p *script.Program, source string) string {
	if p.Reported.IsZero() {
		return text.ShellJoin("tfrepro", "run", source)
	}
	return text.ShellJoin("tfrepro", "run", source, "--versions", p.Reported.String())
}

// IsZip reports whether a path asks for a zip file, and not a folder.
func IsZip(path string) bool { return strings.EqualFold(filepath.Ext(path), ".zip") }

// Write writes the bundle as a folder, which must be new or empty. If it fails, it leaves nothing behind.
func (b Bundle) Write(path string) error {
	entries, err := os.ReadDir(path)
	isNew := errors.Is(err, fs.ErrNotExist)
	if info, statErr := os.Stat(path); statErr == nil && !info.IsDir() {
		return fmt.Errorf("cannot export to %s: it is a file; name a new folder, or a file that ends in .zip", path)
	}
	switch {
	case len(entries) > 0:
		return fmt.Errorf("cannot export to %s: the folder is not empty", path)
	case isNew:
		err = os.MkdirAll(path, 0o755&^b.hidden())
	}
	if err != nil {
		return fmt.Errorf("cannot export to %s: %w", path, err)
	}
	for i, f := range b.Files {
		if err := b.writeFile(path, f); err != nil {
			for _, written := range b.Files[:i+1] {
				top, _, _ := strings.Cut(written.Name, "/")
				_ = os.RemoveAll(filepath.Join(path, top))
			}
			if isNew {
				_ = os.Remove(path)
			}
			return fmt.Errorf("cannot export to %s: %w", path, err)
		}
	}
	return nil
}

// hidden returns the permissions that no file gets.
func (b Bundle) hidden() fs.FileMode {
	if b.Private {
		return 0o077
	}
	return 0
}

func (b Bundle) mode(f scenario.File) fs.FileMode {
	if f.Name == Script || f.Executable {
		return 0o755 &^ b.hidden()
	}
	return 0o644 &^ b.hidden()
}

// writeFile refuses to replace a file, as it would where two names differ only in case.
func (b Bundle) writeFile(folder string, f scenario.File) error {
	path := filepath.Join(folder, filepath.FromSlash(f.Name))
	if err := os.MkdirAll(filepath.Dir(path), 0o755&^b.hidden()); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, b.mode(f))
	if err != nil {
		return err
	}
	_, err = out.Write(f.Data)
	return errors.Join(err, out.Close())
}

// WriteZip writes the bundle as a zip.
func (b Bundle) WriteZip(w io.Writer) error {
	archive := zip.NewWriter(w)
	for _, f := range b.Files {
		// With a fixed time, the same scenario gives the same zip.
		header := &zip.FileHeader{Name: f.Name, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(b.mode(f))
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(f.Data); err != nil {
			return err
		}
	}
	return archive.Close()
}
