package draft

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/infer"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// Stage adds a file that a step copies over another.
func (d *Draft) Stage(name, target string, data []byte) {
	d.Files = append(d.Files, &File{Name: name, Data: data, target: target})
}

// BuildRecorded is Build for commands that were seen to run, so that nothing about them is guessed. steps is their
// script. The files must have no backend and no remote state left. A provider that is not among the recorded ones
// is treated as in an import.
func (d *Draft) BuildRecorded(ctx context.Context, name, steps string, recorded []tfconfig.Source) (*scenario.Scenario, error) {
	d.Dir, d.usage = ".", infer.Read(tfconfig.NewModel())
	configs := map[string][]byte{}
	for _, f := range d.Files {
		if tfconfig.IsConfig(f.path()) || f.isState() {
			configs[f.Name] = f.Data
		}
	}
	lacksProvider := slices.ContainsFunc(tfconfig.Providers(configs), func(n tfconfig.Need) bool { return !slices.Contains(recorded, n.Source) })
	if lacksProvider {
		d.usage = infer.Read(d.model())
	}
	d.takeState()
	for _, f := range d.configs() {
		edits := slices.Concat(d.versionLimits(f), d.withhold(f), d.printOnly(f))
		if len(edits) > 0 {
			f.Data, f.parsed = tfconfig.Splice(f.Data, edits), nil
		}
	}
	var pins []string
	if lacksProvider {
		if len(recorded) == 0 { // the real local provider would write where the project does
			d.disarm()
		}
		var err error
		if pins, err = d.providers(ctx); err != nil {
			return nil, err
		}
	}
	fill := d.repoint()
	exact := d.keepExact()
	files, restore := d.store()
	return scenario.Build(name, scenario.RecordedLine+"\n"+d.header(pins)+restore+exact+fill+steps, files)
}

func (d *Draft) printOnly(f *File) (edits []tfconfig.Edit) {
	for _, b := range slices.Concat(tfconfig.Resources(f.body()), tfconfig.Blocks(f.body(), "removed", 0)) {
		if !d.Origin.RunProvisioners {
			edits = append(edits, tfconfig.PrintOnly(f.Data, b)...)
		}
	}
	if len(edits) > 0 {
		d.Notef("%s: provisioners print their commands and do not run them; --run-provisioners lets them run", f.path())
	}
	return edits
}

// keepExact prepares the files that a scenario cannot hold as they are, and returns the lines that restore them.
func (d *Draft) keepExact() (lines string) {
	for _, f := range d.Files {
		if tfconfig.KindOf(f.path()) == tfconfig.Other && !f.isState() {
			data, line := scenario.Exact(f.Name, f.Data)
			f.Data, lines = data, lines+line
		}
	}
	return lines
}

// mentionsTop is a quick test for whether a file may hold one of some paths, however it is spelt.
func mentionsTop(paths []string, data []byte) bool {
	return slices.ContainsFunc(paths, func(top string) bool {
		name := path.Base(top)
		return bytes.Contains(data, []byte(name)) || strings.ContainsAny(name, `<>&"\`)
	})
}
