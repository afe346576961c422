package observe

import (
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
)

// A printedPlan is a plan in the form for people, which is all that an apply leaves of its plan.
type printedPlan struct {
	// actions holds the action for each address, in the words of Object.fullAction.
	actions map[string]string
	// drift holds the addresses that are shown to have changed outside Terraform.
	drift map[string]bool
	// added holds the lines that show each new object and new output.
	added map[string][]string
}

var (
	// Terraform indents the heading of a forgotten object by one space.
	planHeadingRE = text.Regexp(`^  ?# (\S+?(?:\[".*"\]\S*)?)( \(deposed object \w+\))? ((?:will|must|is tainted,|has|was) .*)$`)
	movedFromRE   = text.Regexp(`^  # \(moved from (.*)\)$`)
	importedRE    = text.Regexp(`^  # (?:\(imported from |\(will be imported first\)|imported using resource identity)`)
	newOutputRE   = text.Regexp(`^  ([-+~]) (\S+) += `)
	// plannedActions maps the start of what follows the address in a heading to the action.
	plannedActions = [][2]string{
		{"will be created", "create"}, {"will be updated", "update"}, {"will be destroyed", "delete"}, {"will be read", "read"},
		{"will be invoked", "invoke"}, {"was deferred", "defer"},
		{"must be replaced, but the existing object will not be destroyed", "create,forget"},
		{"must be replaced", "delete,create"}, {"is tainted", "delete,create"}, {"will be replaced", "delete,create"},
		{"will no longer be managed", "forget"}, {"will be removed from", "forget"}, {"will be imported", "no-op, imported"},
	}
)

func readPrintedPlan(output string) printedPlan {
	p := printedPlan{actions: map[string]string{}, drift: map[string]bool{}, added: map[string][]string{}}
	address, isNew, inOutputs := "", false, false
	for line := range strings.Lines(output) {
		line = strings.TrimRight(line, " \r\n")
		heading, moved, newOutput := planHeadingRE().FindStringSubmatch(line), movedFromRE().FindStringSubmatch(line), newOutputRE().FindStringSubmatch(line)
		switch {
		case heading != nil:
			address = p.heading(withoutDeposedKey(heading[1]+heading[2]), heading[3])
			isNew = p.actions[address] == "create"
		case line == "Changes to Outputs:":
			address, isNew, inOutputs = "", false, true
		case inOutputs && newOutput != nil:
			address, isNew = "output."+newOutput[2], newOutput[1] == "+"
		case moved != nil && address != "":
			p.actions[address] += ", moved from " + moved[1]
		case importedRE().MatchString(line) && address != "":
			p.actions[address] += ", imported"
		case strings.HasPrefix(line, "+/- "):
			p.actions[address] = strings.Replace(p.actions[address], "delete,create", "create,delete", 1)
		case line != "" && line[0] != ' ':
			address, isNew, inOutputs = "", false, false
		}
		if isNew && heading == nil && line != "" {
			p.added[address] = append(p.added[address], strings.TrimSpace(line))
		}
	}
	return p
}

// heading notes what a heading says, and returns the address of the change that follows it, or "".
func (p printedPlan) heading(address, words string) string {
	if to, moved := strings.CutPrefix(words, "has moved to "); moved {
		p.actions[to] = "no-op, moved from " + address
		return to
	}
	if strings.HasPrefix(words, "has ") {
		p.drift[address] = true
	}
	action := plannedAction(words)
	if action == "" {
		return ""
	}
	p.actions[address] = action
	return address
}

// plannedAction returns the action that the words after a heading's address stand for, or "".
func plannedAction(words string) string {
	// OpenTofu adds this to each of its headings for a replacement.
	if strings.Contains(words, " - older instance will not be destroyed") {
		return "forget,create"
	}
	for _, pair := range plannedActions {
		if strings.HasPrefix(words, pair[0]) {
			return pair[1]
		}
	}
	return ""
}

var deposedKeyRE = text.Regexp(` \(deposed [\w ]+\)$`)

// withoutDeposedKey takes the random key out of the address of a deposed object.
func withoutDeposedKey(address string) string {
	if !strings.HasSuffix(address, ")") {
		return address
	}
	return deposedKeyRE().ReplaceAllString(address, " (deposed)")
}

// fullAction is the planned action, together with a move or an import.
func (o Object) fullAction() string {
	action := o.Action
	if o.MovedFrom != "" {
		action += ", moved from " + o.MovedFrom
	}
	if o.Importing {
		action += ", imported"
	}
	return action
}
