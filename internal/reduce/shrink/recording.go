package shrink

import (
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// recordedFiles returns the recordings that the stand-ins answer from, and their schemas. Only the passes here change those.
func recordedFiles(d *testcase.Case) text.Set {
	names := text.Set{}
	for _, provider := range standinProviders(d) {
		if name := tfconfig.Setting(provider.Body, "recording"); name != "" {
			names[name], names[tfconfig.Setting(provider.Body, "schema")] = true, true
		}
	}
	return names
}

// distillates offers stand-ins that do by declaration what the recording shows, the shortest first. The other passes can
// then change what the stand-ins are asked, which a recording would have no answer to.
func distillates(v *view) Offer {
	if len(v.recorded) == 0 || v.guard.Everything {
		return Offer{}
	}
	var groups [][]string
	for fidelity := standin.Named; fidelity <= standin.Exact; fidelity++ {
		// One that has failed is worth another run once much has gone.
		groups = append(groups, []string{fmt.Sprint(int(fidelity), " ", bits.Len(uint(len(v.Decls))))})
	}
	return Offer{groups, func(keys []string) (*testcase.Case, error) {
		fidelity, _ := strconv.Atoi(strings.Fields(keys[0])[0])
		bare, err := v.Apply(testcase.Patch{Edits: labelRemovals(v.Case)})
		if err != nil {
			return nil, err
		}
		distilled, err := standin.Distil(bare.Scenario, standin.Fidelity(fidelity))
		if err != nil {
			return nil, err
		}
		p := testcase.Patch{Remove: slices.Collect(maps.Keys(recordedFiles(bare)))}
		p.Add(tfconfig.Edit{File: standin.FileName, End: len(bare.Doc(standin.FileName).Src), Text: string(distilled.Declaration)})
		p.Add(stepEdits(bare, distilled.Gone)...)
		return bare.Apply(p)
	}}
}

// labelRemovals takes out what tells a recording who asks.
func labelRemovals(d *testcase.Case) (edits []tfconfig.Edit) {
	for _, c := range d.Decls {
		if c.Addr == "var."+recording.LabelArgument {
			edits = append(edits, c.Doc.Delete(c.Range()))
		} else if a := c.Arg(recording.LabelArgument); a != nil && c.Local == nil {
			edits = append(edits, c.Doc.Delete(a.Range()))
		}
	}
	return edits
}

// stepEdits puts, in the place of the lines that count the recorded steps, those that delete what each found gone.
func stepEdits(d *testcase.Case, gone map[int][]string) (edits []tfconfig.Edit) {
	take := func(upTo int) (lines string) {
		for _, step := range slices.Sorted(maps.Keys(gone)) {
			for _, object := range gone[step] {
				if step <= upTo {
					lines += "remote-delete " + string(scenario.Quote(object)) + "\n"
				}
			}
		}
		maps.DeleteFunc(gone, func(step int, _ []string) bool { return step <= upTo })
		return lines
	}
	for _, s := range d.Steps {
		if number, ok := strings.CutPrefix(strings.Join(s.Operands, " "), recording.StepVariable+"="); ok && s.Command == "env" {
			step, _ := strconv.Atoi(number)
			e := d.SetLine(s.Number, "")
			e.Text = take(step)
			edits = append(edits, e)
		}
	}
	last := d.SetLine(d.Steps[lastProgram(d)].Number, "")
	return append(edits, tfconfig.Edit{Start: last.Start, End: last.Start, Text: take(math.MaxInt)})
}

// lastProgram returns the index of the last step that runs a program, or 0.
func lastProgram(d *testcase.Case) (last int) {
	for i, s := range d.Steps {
		if s.Program != nil {
			last = i
		}
	}
	return last
}

// answers offers the answers of a recording that no declaration could take the place of: those of each type, and then each.
func answers(v *view) Offer {
	file, ok := v.File(recording.FileName)
	recorded, err := recording.Parse(file.Data)
	if !ok || err != nil || v.guard.Everything {
		return Offer{}
	}
	var types, each []string
	keyOf := func(a *recording.Answer) string { return fsx.Hash(a.String()) }
	seen := text.Set{}
	for _, p := range recorded {
		for _, a := range p.Answers {
			if each = append(each, keyOf(a)); !seen[a.Type] {
				types, seen[a.Type] = append(types, a.Type), true
			}
		}
	}
	return Offer{[][]string{types, each}, func(keys []string) (*testcase.Case, error) {
		chosen, kept := text.SetOf(keys...), slices.Clone(recorded)
		for i := range kept {
			kept[i].Answers = slices.DeleteFunc(slices.Clone(kept[i].Answers), func(a *recording.Answer) bool { return chosen[a.Type] || chosen[keyOf(a)] })
		}
		p := testcase.Patch{Edits: []tfconfig.Edit{{File: file.Name, End: len(file.Data), Text: string(kept.Format())}}}
		if schema, ok := v.File(recording.SchemaFile); ok {
			if cut, err := standin.CutSchema(schema.Data, v.mentions); err == nil {
				p.Add(tfconfig.Edit{File: schema.Name, End: len(schema.Data), Text: string(tfconfig.FormatJSON(cut))})
			}
		}
		return v.Apply(p)
	}}
}

// mentions reports whether the script or a file other than a recording has a word.
func (v *view) mentions(word string) bool {
	return v.InScript(word) || slices.ContainsFunc(v.Files, func(f scenario.File) bool { return !v.recorded[f.Name] && text.Mentions(string(f.Data), word) })
}
