package script

import (
	"cmp"
	"slices"
	"strings"
)

// An Invocation is a command line of terraform or tofu.
type Invocation struct {
	// Chdir is the value of -chdir, or "".
	Chdir string
	// Subcommand is the first operand, such as "plan" or "state".
	Subcommand string
	// Args holds the options and the operands in order, those two among them.
	Args []Arg
}

// An Arg is an option with its value, or an operand.
type Arg struct {
	// Name is the option without its dashes. An operand has only a Value.
	Name, Value string
	// Start and End are the range of words that it takes up.
	Start, End int
}

// ParseInvocation reads the words after "terraform".
func ParseInvocation(words []string) Invocation { return parseInvocation(words, 0) }

func parseInvocation(words []string, start int) (inv Invocation) {
	takesValue := []string{
		"var", "var-file", "target", "replace", "exclude", "out", "backend-config",
		"from-module", "plugin-dir", "cloud-run", "fs-mirror", "net-mirror",
	}
	for i := start; i < len(words); i++ {
		arg, joined := Arg{Value: words[i], Start: i}, false
		if strings.HasPrefix(words[i], "-") {
			arg.Name, arg.Value, joined = strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		}
		switch {
		case !joined && slices.Contains(takesValue, arg.Name) && i+1 < len(words):
			i++
			arg.Value = words[i]
		case inv.Subcommand == "" && arg.Name == "chdir":
			inv.Chdir = arg.Value
		case inv.Subcommand == "" && arg.Name == "":
			inv.Subcommand = arg.Value
		}
		arg.End = i + 1
		inv.Args = append(inv.Args, arg)
	}
	return inv
}

// Values returns the values that an option is given; for "" it returns the operands.
func (inv Invocation) Values(name string) (values []string) {
	for _, arg := range inv.Args {
		if arg.Name == name {
			values = append(values, arg.Value)
		}
	}
	return values
}

// Has reports whether an option is given.
func (inv Invocation) Has(name string) bool { return inv.Values(name) != nil }

// SavedPlan returns the file that a plan is saved to, or "".
func (inv Invocation) SavedPlan() string {
	if files := inv.Values("out"); files != nil && inv.Subcommand == "plan" {
		return files[len(files)-1]
	}
	return ""
}

// ReadPlan returns the saved plan that an apply or a show reads, or "".
func (inv Invocation) ReadPlan() string {
	if operands := inv.Values(""); len(operands) > 1 && (inv.Subcommand == "apply" || inv.Subcommand == "show") {
		return operands[1]
	}
	return ""
}

// Settings returns the options of a terraform step, or the variables that an env step sets.
func (s Step) Settings() (found []Arg) {
	for _, arg := range cmp.Or(s.Terraform, &Invocation{}).Args {
		if arg.Name != "" {
			found = append(found, arg)
		}
	}
	for at, entry := range s.Operands {
		if name, value, _ := strings.Cut(entry, "="); s.Command == "env" {
			found = append(found, Arg{Name: name, Value: value, Start: at, End: at + 1})
		}
	}
	return found
}

// Variable returns the input variable that one of a step's Settings gives a value, or "".
func (a Arg) Variable() (name, value string) {
	if name, ok := strings.CutPrefix(a.Name, "TF_VAR_"); ok {
		return name, a.Value
	}
	if name, value, _ := strings.Cut(a.Value, "="); a.Name == "var" {
		return name, value
	}
	return "", ""
}
