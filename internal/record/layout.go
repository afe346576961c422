package record

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/record/tap"
	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A Layout follows the files of some steps. It puts them below the deepest folder that holds them all, and says what
// changes from each step to the next.
type Layout struct {
	// Top is that folder, with slashes.
	Top string
	// Initial holds the files as they are before the first step.
	Initial map[string][]byte
	// now holds them as they are after the steps so far, and before has the files of the last step in each root module.
	now    map[string][]byte
	before map[string]text.Set
}

// An Edit gives a file new content between two steps, or with none removes it.
type Edit struct {
	Name string
	Data []byte
}

// relative returns a path from the command line as the name of a snapshot's file.
func relative(name string) string { return filepath.ToSlash(filepath.Clean(name)) }

// NewLayout returns the layout for some steps.
func NewLayout(steps []*tap.Step) *Layout {
	l := &Layout{Top: filepath.ToSlash(steps[0].Dir), Initial: map[string][]byte{}, now: map[string][]byte{}, before: map[string]text.Set{}}
	cover := func(name string) {
		for !strings.HasPrefix(name+"/", strings.TrimSuffix(l.Top, "/")+"/") && path.Dir(l.Top) != l.Top {
			l.Top = path.Dir(l.Top)
		}
	}
	for _, s := range steps {
		dir := filepath.ToSlash(s.Dir)
		if cover(dir); s.ReadsName {
			cover(path.Dir(dir))
		}
		if keepsChdir(s) {
			cover(filepath.ToSlash(s.Cwd))
		}
		for name := range s.Files {
			cover(path.Dir(path.Join(dir, name)))
		}
	}
	// The top is where the stand-ins and the recording go.
	for _, s := range steps {
		for name := range s.Files {
			if slices.Contains([]string{standin.FileName, recording.FileName, recording.SchemaFile}, l.Name(s.Dir, name)) {
				l.Top = path.Dir(l.Top)
			}
		}
	}
	return l
}

// keepsChdir reports whether a step is replayed with -chdir, which path.cwd can tell from cd.
func keepsChdir(s *tap.Step) bool {
	return s.Dir != s.Cwd && strings.HasPrefix(s.Dir, s.Cwd+string(filepath.Separator))
}

// Name returns the name in the scenario for a path from a real folder.
func (l *Layout) Name(dir, name string) string {
	return path.Clean("./" + strings.TrimPrefix(path.Join(filepath.ToSlash(dir), name), l.Top))
}

// Next returns the edits that come before a step.
func (l *Layout) Next(s *tap.Step) (edits []Edit) {
	previous, named := l.before[s.Dir], text.SetOf(s.Reading(nil).Named...)
	l.before[s.Dir] = text.Set{}
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		at := l.Name(s.Dir, name)
		// What only an argument names does no harm by being there all along.
		isPassive := named.Has(name) && !tfconfig.LoadsItself(name)
		edits = append(edits, l.Put(at, s.Files[name], previous == nil || isPassive)...)
		if delete(previous, at); !isPassive {
			l.before[s.Dir][at] = true
		}
	}
	for _, at := range slices.Sorted(maps.Keys(previous)) {
		edits = append(edits, l.Put(at, nil, false)...)
	}
	return edits
}

// Put returns the edit, if any, that gives a file some content, or for nil removes it. A file that has never been there is
// among the first if isOld says that it may be.
func (l *Layout) Put(name string, data []byte, isOld bool) []Edit {
	now, known := l.now[name]
	l.now[name] = data
	switch {
	case !known && data != nil && isOld:
		l.Initial[name] = data
	case (known || data != nil) && (!bytes.Equal(now, data) || (now == nil) != (data == nil)):
		return []Edit{{name, data}}
	}
	return nil
}

// Settle takes the files that a step has changed by itself for changed, with no edit.
func (l *Layout) Settle(s *tap.Step) {
	after := *s
	after.Files = s.FilesAfter
	l.Next(&after)
}

// Forget says that a command may have changed a file.
func (l *Layout) Forget(name string) { l.now[name] = []byte("\x00") }

// Origin returns the project that the steps ran in.
func (l *Layout) Origin(runProvisioners bool) *draft.Origin {
	origin := &draft.Origin{RunProvisioners: runProvisioners}
	if path.Dir(l.Top) != l.Top {
		origin.Paths = []string{l.Top}
	}
	return origin
}

// stage returns the name under which a scenario keeps the content of an edit.
func (l *Layout) stage(number int, name string) string {
	dir := fmt.Sprint("edit", number)
	for slices.ContainsFunc(slices.Collect(maps.Keys(l.now)), func(other string) bool { return strings.HasPrefix(other+"/", dir+"/") }) {
		dir += "_"
	}
	return dir + "/" + name
}
