package shrink

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/reduce/draft"
	"github.com/tfrepro/tfrepro/internal/scenario"
)

// A substitute is a type that anyone can run, with the map that takes a stand-in's arguments and
// the one from which they are read back.
type substitute struct{ mode, name, in, out string }

func substitutes() []substitute {
	return []substitute{
		{"resource", "terraform_data", "input", "input"},
		{"data", "null_data_source", "inputs", "outputs"},
		{"resource", "terraform_data", "triggers_replace", "triggers_replace"},
		{"resource", "null_resource", "triggers", "triggers"},
	}
}

// swaps offers to turn stand-in resources into ones that need no tfrepro.
func swaps(v *view) []change {
	var changes []change
	for _, c := range standinResources(v.Draft) {
		drifts := slices.ContainsFunc(v.Lines, func(l scenario.Line) bool {
			return strings.HasPrefix(l.Command, "remote-") && draft.Mentions(l.Text, c.Block.Labels[0])
		})
		for level, s := range substitutes() {
			if s.mode == c.Block.Type && !drifts {
				changes = append(changes, edit(c.String()+" "+s.name+"."+s.in, level, v.swap(c, s)...))
			}
		}
	}
	return changes
}

func (v *view) swap(c *draft.Decl, s substitute) []draft.Edit {
	mode := strings.TrimSuffix(c.Addr, c.Block.Labels[0]+"."+c.Name())
	name := c.Name()
	for n := 2; len(v.Declared(draft.ID{Dir: c.Dir, Addr: mode + s.name + "." + name})) > 0; n++ {
		name = fmt.Sprintf("%s_%d", c.Name(), n)
	}
	var meta, values []string
	for _, a := range draft.Attributes(c.Block.Body) {
		switch {
		case a.Name == "provider":
		case draft.IsMeta(c.Block.Type, a.Name):
			meta = append(meta, c.Doc.Text(a.Range()))
		default:
			values = append(values, c.Doc.Text(a.Range()))
		}
	}
	if len(values) > 0 {
		meta = append(meta, s.in+" = {\n"+strings.Join(values, "\n")+"\n}")
	}
	for _, b := range c.Block.Body.Blocks {
		if draft.IsMeta(c.Block.Type, b.Type) {
			meta = append(meta, "\n"+c.Doc.Text(b.Range()))
		}
	}
	edits := []draft.Edit{c.Doc.Replace(c.Range(), fmt.Sprintf("%s %q %q {\n%s\n}", s.mode, s.name, name, strings.Join(meta, "\n")))}
	for _, r := range v.RefsTo(c.ID) {
		doc := r.From.Doc
		edits = append(edits, doc.Replace(r.Head, mode+s.name+"."+name))
		rest := string(doc.Src[r.Head.End.Byte:r.Whole.Range().End.Byte])
		if at := draft.Find(rest, "."+r.Field); r.Field != "" && len(at) > 0 {
			// What the stand-in computed is replaced by the id, which is as unknown until apply.
			field := draft.Edit{File: doc.Name, Start: r.Head.End.Byte + at[0], End: r.Whole.Range().End.Byte, Text: ".id"}
			if c.Arg(r.Field) != nil {
				field.End, field.Text = field.Start, "."+s.out
			}
			edits = append(edits, field)
		}
	}
	address := regexp.MustCompile(`\b` + regexp.QuoteMeta(c.Block.Labels[0]) + `(\\?\.)` + regexp.QuoteMeta(c.Name()) + `\b`)
	for _, at := range address.FindAllStringSubmatchIndex(v.Script, -1) {
		edits = append(edits, draft.Edit{Start: at[0], End: at[1], Text: s.name + v.Script[at[2]:at[3]] + name})
	}
	return edits
}
