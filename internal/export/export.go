// Package export turns a scenario into plain files and a repro.sh that gives the runner's verdict
// with nothing but a POSIX shell, its utilities and terraform.
package export

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

// Script is the name of the exported script.
const Script = "repro.sh"

// A Bundle is the content of an export.
type Bundle struct {
	// Files are the scenario's files, the scenario itself and Script.
	Files []scenario.File
	// Refusal is empty if Script can give a verdict. Otherwise it says why not, and gives the
	// tfrepro command to use; Script then prints it and exits 125.
	Refusal string
	// Warnings say where Script needs more than the runner does.
	Warnings []string
}

// New exports a scenario. It runs nothing.
func New(p *script.Program) Bundle {
	source := strings.TrimLeft(p.Name, "-") + ".txtar"
	if _, err := scenario.CleanName(source); err != nil || strings.ContainsAny(source, `/\`) {
		source = "scenario.txtar"
	}
	// The files lie beside the script, unless one has the name of the script or of the scenario.
	folder := "."
	if slices.ContainsFunc(p.Files, func(f scenario.File) bool {
		top, _, _ := strings.Cut(f.Name, "/")
		return strings.EqualFold(top, Script) || strings.EqualFold(top, source)
	}) {
		folder = "files"
	}
	var b Bundle
	content, obstacles := reproScript(p, folder)
	if len(obstacles) > 0 {
		b.Refusal = render.Plain(fmt.Sprintf("%s cannot run this scenario with sh and terraform alone:\n  %s\nIn the exported folder, run this instead:\n  %s\n",
			Script, strings.Join(obstacles, "\n  "), command(p, source)))
		content = refusingScript(p, b.Refusal)
	} else {
		versions := pins(p)
		for _, name := range slices.Sorted(maps.Keys(versions)) {
			b.Warnings = append(b.Warnings,
				fmt.Sprintf("the providers header pins %s to %s; %s exits 125 if init chooses another version, "+
					"so put that version in required_providers too", name, text.List(versions[name], "or"), Script))
		}
	}
	b.Files = []scenario.File{{Name: Script, Data: []byte(content)}, {Name: source, Data: p.Format()}}
	for _, f := range p.Files {
		b.Files = append(b.Files, scenario.File{Name: path.Join(folder, f.Name), Data: f.Data})
	}
	return b
}

func command(p *script.Program, source string) string {
	if p.Reported.IsZero() {
		return text.ShellJoin("tfrepro", "run", source)
	}
	return text.ShellJoin("tfrepro", "run", source, "--versions", p.Reported.String())
}
