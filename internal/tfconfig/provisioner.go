package tfconfig

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// echo is the command of a provisioner that only prints what it would have run.
const echo = `"echo \"$COMMAND\""`

// PrintOnly returns the edits that make each provisioner of a resource or a removed block print what it
// would have run, and connect to nothing. The block is one of src, which may be in either syntax. There
// are no edits if its provisioners only print already.
func PrintOnly(src []byte, owner *hcl.Block) (edits []Edit) {
	// In JSON, one key may hold several blocks.
	texts, changed := map[hcl.Range][]string{}, false
	for _, b := range Blocks(owner.Body, "provisioner", 1) {
		arguments, printed := printing(src, b)
		var lines []string
		for _, name := range slices.Sorted(maps.Keys(arguments)) {
			lines = append(lines, argument(b.TypeRange, name, arguments[name]))
		}
		text := "provisioner \"local-exec\" {\n    " + strings.Join(lines, "\n    ") + "\n  }"
		if isJSON(b.TypeRange) {
			text = `{"local-exec": {` + strings.Join(lines, ", ") + "}}"
		}
		at := Extent(src, owner.Body, b)
		texts[at], changed = append(texts[at], text), changed || !printed
	}
	if !changed {
		return nil
	}
	for at, blocks := range texts {
		text := strings.Join(blocks, ", ")
		if isJSON(at) {
			text = `"provisioner": [` + text + "]"
		}
		edits = append(edits, EditAt(at, text))
	}
	// A provisioner of any kind evaluates the connection, and so would need its keys.
	for _, b := range Blocks(owner.Body, "connection", 0) {
		edits = append(edits, Removal(Extent(src, owner.Body, b), "the connection is not used"))
	}
	return edits
}

// printing returns the source of each argument of the local-exec that takes a provisioner's place, and
// whether it is one such already. The provisioner's expressions stay, since what they refer to may matter.
func printing(src []byte, b *hcl.Block) (arguments map[string]string, printed bool) {
	given, _ := b.Body.JustAttributes() // it complains of a nested connection, and still gives the rest
	arguments = map[string]string{"command": Written(b.TypeRange, echo)}
	var command string
	var others []string
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch expr := given[name].Expr; {
		case name == "connection":
		case name == "when", name == "on_failure", name == "quiet":
			arguments[name] = string(expr.Range().SliceBytes(src))
		case name == "command" && b.Labels[0] == "local-exec":
			command = Native(src, expr)
			printed = string(expr.Range().SliceBytes(src)) == arguments["command"] && given["interpreter"] == nil && given["working_dir"] == nil
		default:
			others = append(others, name+" = "+Native(src, expr))
		}
	}
	var lines []string
	if len(others) > 0 || command == "" {
		rest := "jsonencode({\n        " + strings.Join(others, "\n        ") + "\n      })"
		if command == "" {
			command = rest
		} else {
			lines = append(lines, "UNUSED = "+rest)
		}
	}
	lines = slices.Insert(lines, 0, "COMMAND = "+command)
	arguments["environment"] = Written(b.TypeRange, "{\n      "+strings.Join(lines, "\n      ")+"\n    }")
	return arguments, printed
}

// argument returns an argument in the syntax of the file that a range is in.
func argument(in hcl.Range, name, value string) string {
	if isJSON(in) {
		return `"` + name + `": ` + value
	}
	return name + " = " + value
}

// Resources returns the resource and data blocks of a file, those in check blocks too.
func Resources(file hcl.Body) hcl.Blocks {
	blocks := slices.Concat(Blocks(file, "resource", 2), Blocks(file, "data", 2))
	for _, check := range Blocks(file, "check", 1) {
		blocks = append(blocks, Blocks(check.Body, "data", 2)...)
	}
	return blocks
}
