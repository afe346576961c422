package shrink

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/reduce/draft"
	"github.com/tfrepro/tfrepro/internal/scenario"
)

// steps offers the script's lines: checks first, since nothing depends on them.
func steps(v *view) []change {
	var changes []change
	keys := numbered{}
	for i, l := range v.Lines {
		if l.Marked() {
			continue
		}
		level := 0
		if l.Program() != nil || slices.Contains([]string{"env", "stdin", "cd", "cp", "mv", "rm", "mkdir"}, l.Command) ||
			i == len(v.Lines)-1 {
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
	return slices.ContainsFunc(v.Decls, func(c *draft.Decl) bool { return draft.Mentions(pins, c.Provider()) })
}

// An option is one or two words of a line that can go together: a flag, or a variable of env.
type option struct {
	line       int // an index into Lines
	start, end int // indexes into Args
	flag       string
	value      string
}

func optionsOf(d *draft.Draft) []option {
	var found []option
	for i, l := range d.Lines {
		args, isTerraform := l.Terraform()
		if l.Command == "env" {
			args = l.Args
		}
		for at := len(l.Args) - len(args); at < len(l.Args); at++ {
			o := option{line: i, start: at, end: at + 1}
			var attached bool
			o.flag, o.value, attached = strings.Cut(l.Args[at].Literal(), "=")
			if isTerraform && !strings.HasPrefix(o.flag, "-") {
				continue
			}
			if !attached && at+1 < len(l.Args) &&
				slices.Contains([]string{"-var", "-var-file", "-target", "-replace", "-out", "-backend-config"}, o.flag) {
				at++
				o.value, o.end = l.Args[at].Literal(), at+1
			}
			found = append(found, o)
		}
	}
	return found
}

// variable returns the name of the input variable that the option sets, or "".
func (o option) variable() string {
	if name, ok := strings.CutPrefix(o.flag, "TF_VAR_"); ok {
		return name
	}
	if name, _, _ := strings.Cut(o.value, "="); o.flag == "-var" {
		return name
	}
	return ""
}

func (v *view) dropOptions(gone []option) []draft.Edit {
	lines := map[int]scenario.Line{}
	for _, o := range gone {
		l, ok := lines[o.line]
		if !ok {
			l = v.Lines[o.line]
			l.Args = slices.Clone(l.Args)
		}
		clear(l.Args[o.start:o.end])
		lines[o.line] = l
	}
	var edits []draft.Edit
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
func (v *view) unsetVariables(names []string) []draft.Edit {
	return v.dropOptions(slices.DeleteFunc(optionsOf(v.Draft), func(o option) bool { return !slices.Contains(names, o.variable()) }))
}

func (v *view) setInScript(name string) bool {
	return slices.ContainsFunc(optionsOf(v.Draft), func(o option) bool { return o.variable() == name })
}

// options offers the flags of Terraform's steps, and the variables of env.
func options(v *view) Offer {
	byKey, keys := map[string]option{}, numbered{}
	var group []string
	for _, o := range optionsOf(v.Draft) {
		if !v.guard.Steps && o.flag != "-auto-approve" {
			key := keys.key("", o.flag, o.value)
			byKey[key], group = o, append(group, key)
		}
	}
	return Offer{[][]string{group}, func(keys []string) (*draft.Draft, error) {
		var gone []option
		for _, key := range keys {
			gone = append(gone, byKey[key])
		}
		return v.apply(draft.Patch{Edits: v.dropOptions(gone)})
	}}
}
