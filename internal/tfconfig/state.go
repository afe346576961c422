package tfconfig

import (
	"cmp"
	"path"
	"regexp"

	"github.com/hashicorp/hcl/v2"
)

// DefaultWorkspace is the workspace of a configuration in which none has been selected.
const DefaultWorkspace = "default"

// StateStart is how much of a file IsState looks at.
const StateStart = 4 << 10

var (
	objectRE  = regexp.MustCompile(`\A\s*{`)
	lineageRE = regexp.MustCompile(`"lineage"\s*:\s*"`)
	serialRE  = regexp.MustCompile(`"(?:serial|terraform_version)"\s*:|"outputs"\s*:\s*{`)
)

// IsState reports whether a file starts as a state does, whatever its name is.
func IsState(data []byte) bool {
	data = data[:min(len(data), StateStart)]
	return objectRE.Match(data) && lineageRE.Match(data) && serialRE.Match(data)
}

// LocalBackend returns the body of a file's local backend, or nil.
func LocalBackend(file hcl.Body) hcl.Body {
	for _, settings := range Blocks(file, "terraform", 0) {
		for _, b := range Blocks(settings.Body, "backend", 1) {
			if b.Labels[0] == "local" {
				return b.Body
			}
		}
	}
	return nil
}

// StatePath returns the file, from the root module, in which a local backend keeps the state of a
// workspace. The backend is nil where none is configured.
func StatePath(backend hcl.Body, workspace string) string {
	if backend == nil {
		backend = hcl.EmptyBody()
	}
	if workspace == DefaultWorkspace {
		return path.Clean(cmp.Or(Setting(backend, "path"), "terraform.tfstate"))
	}
	return path.Join(cmp.Or(Setting(backend, "workspace_dir"), "terraform.tfstate.d"), workspace, "terraform.tfstate")
}
