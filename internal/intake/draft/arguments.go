package draft

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

func optionName(arg string) string {
	if !strings.HasPrefix(arg, "-") {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return name
}

func isOption(name string) func(string) bool {
	return func(arg string) bool { return optionName(arg) == name }
}

// optionValues returns the values of an option, written with "=" or as the next argument.
func optionValues(args []string, name string) (values []string) {
	for i, arg := range args {
		if _, value, joined := strings.Cut(arg, "="); optionName(arg) == name && joined {
			values = append(values, value)
		} else if optionName(arg) == name && i+1 < len(args) {
			values = append(values, args[i+1])
		}
	}
	return values
}

// VarFiles returns the files that -var-file names in a command's arguments.
func VarFiles(args []string) []string { return optionValues(args, "var-file") }

// Leaves reports whether a path, taken from the folder dir, leads out of the work folder.
func Leaves(dir, name string) bool {
	name = strings.ReplaceAll(name, `\`, "/")
	joined := path.Join(dir, name)
	return path.IsAbs(name) || strings.HasPrefix(name, "~") || (len(name) > 1 && name[1] == ':') ||
		joined == ".." || strings.HasPrefix(joined, "../")
}

// confine returns a subcommand's arguments without those that would reach outside the run, when it
// is run in dir, and a sentence for each change.
func confine(args []string, subcommand, dir string) (kept, changes []string) {
	dropped := []string{"backend-config", "from-module", "plugin-dir", "cloud-run", "fs-mirror", "net-mirror"}
	notPaths := []string{"var", "target", "replace", "exclude"}
	for i := 0; i < len(args); i++ {
		arg, name := args[i], optionName(args[i])
		option, value, joined := strings.Cut(arg, "=")
		switch {
		case slices.Contains(dropped, name):
			if !joined {
				i++
			}
			changes = append(changes, fmt.Sprintf("-%s is dropped, since the scenario has local state and its own providers", name))
			continue
		case slices.Contains(notPaths, name):
			if !joined && i+1 < len(args) {
				kept, arg = append(kept, arg), args[i+1]
				i++
			}
		case name == "" && subcommand == "import" && i == len(args)-1: // an id, which may look like a path
		case name == "" && Leaves(dir, arg):
			arg = localName(arg)
		case name != "" && Leaves(dir, value):
			arg = option + "=" + localName(value)
		case name == "var-file":
			kept = append(kept, strings.ReplaceAll(arg, `\`, "/"))
			continue
		}
		if arg != args[i] {
			changes = append(changes, fmt.Sprintf("%s is outside the work folder; it became %s", args[i], arg))
		}
		kept = append(kept, arg)
	}
	return kept, changes
}

func localName(name string) string {
	if base := strings.TrimLeft(path.Base(strings.ReplaceAll(name, `\`, "/")), "~-/"); base != "" && !Leaves(".", base) {
		return base
	}
	return "."
}
