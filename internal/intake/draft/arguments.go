package draft

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/script"
)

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
	for _, arg := range script.ParseInvocation(args).Args {
		words := slices.Clone(args[arg.Start:arg.End])
		last := &words[len(words)-1] // which ends in the value
		isImportID := arg.Name == "" && subcommand == "import" && arg.End == len(args)
		switch {
		case slices.Contains(dropped, arg.Name):
			changes = append(changes, fmt.Sprintf("-%s is dropped, since the scenario has local state and its own providers", arg.Name))
			continue
		case isImportID, slices.Contains([]string{"var", "target", "replace", "exclude"}, arg.Name): // these only look like paths
		case Leaves(dir, arg.Value):
			*last = strings.TrimSuffix(*last, arg.Value) + localName(arg.Value)
			changes = append(changes, fmt.Sprintf("%s is outside the work folder; it became %s", args[arg.End-1], *last))
		case arg.Name == "var-file":
			*last = strings.ReplaceAll(*last, `\`, "/")
		}
		kept = append(kept, words...)
	}
	return kept, changes
}

func localName(name string) string {
	if base := strings.TrimLeft(path.Base(strings.ReplaceAll(name, `\`, "/")), "~-/"); base != "" && !Leaves(".", base) {
		return base
	}
	return "."
}
