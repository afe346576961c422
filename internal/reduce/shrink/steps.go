package shrink

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// steps offers the script's lines: checks first, since nothing depends on them.
func steps(v *view) []change {
	var changes []change
	keys := numbered{}
	for i, l := range v.Steps {
		if l.Marked() {
			continue
		}
		level := 0
		if l.Role() < script.ChecksOutput || i == len(v.Steps)-1 {
			level = 1 + i
		}
		changes = append(changes, edit(keys.key("", l.String()), level, v.SetLine(l.Number, "")))
	}
	for i, line := range strings.Split(v.Script, "\n") {
		if key, value, _ := scenario.HeaderLine(line); key == "providers" && !strings.Contains(value, "none") && !v.usesProvider(value) {
			changes = append(changes, edit(line, 0, v.SetLine(i+1, "")))
		}
	}
	return changes
}

func (v *view) usesProvider(pins string) bool {
	return slices.ContainsFunc(v.Decls, func(c *tfconfig.Decl) bool { return text.Mentions(pins, c.Provider()) })
}

// An option is an option of Terraform, or a variable of env.
type option struct {
	script.Arg
	line int // an index into Lines
}

func optionsOf(d *testcase.Case) (found []option) {
	for i, s := range d.Steps {
		for _, arg := range s.Settings() {
			found = append(found, option{arg, i})
		}
	}
	return found
}

// variable returns the name of the input variable that the option sets, or "".
func (o option) variable() string {
	name, _ := o.Variable()
	return name
}

func (v *view) dropOptions(gone []option) []tfconfig.Edit {
	lines := map[int]scenario.Line{}
	for _, o := range gone {
		l, ok := lines[o.line]
		if !ok {
			l = v.Lines[o.line]
			l.Args = slices.Clone(l.Args)
		}
		clear(l.Args[o.Start:o.End])
		lines[o.line] = l
	}
	var edits []tfconfig.Edit
	for l := range maps.Values(lines) {
		l.Args = slices.DeleteFunc(l.Args, func(w scenario.Word) bool { return w == "" })
		if l.Command == "env" && len(l.Args) == 0 {
			edits = append(edits, v.SetLine(l.Number, ""))
		} else {
			edits = append(edits, v.SetLine(l.Number, l.String()))
		}
	}
	return edits
}

// unsetVariables takes the values of root variables out of the script.
func (v *view) unsetVariables(names []string) []tfconfig.Edit {
	return v.dropOptions(slices.DeleteFunc(optionsOf(v.Case), func(o option) bool { return !slices.Contains(names, o.variable()) }))
}

func (v *view) setInScript(name string) bool {
	return slices.ContainsFunc(optionsOf(v.Case), func(o option) bool { return o.variable() == name })
}

// options offers the flags of Terraform's steps, and the variables of env.
func options(v *view) Offer {
	byKey, keys := map[string]option{}, numbered{}
	var group []string
	for _, o := range optionsOf(v.Case) {
		if !v.guard.Steps && o.Name != "auto-approve" {
			key := keys.key("", o.Name, o.Value)
			byKey[key], group = o, append(group, key)
		}
	}
	return Offer{[][]string{group}, func(keys []string) (*testcase.Case, error) {
		var gone []option
		for _, key := range keys {
			gone = append(gone, byKey[key])
		}
		return v.apply(testcase.Patch{Edits: v.dropOptions(gone)})
	}}
}
