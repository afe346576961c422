package tfconfig

import (
	"archive/zip"
	"cmp"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfrepro/tfrepro/internal/text"
)

// DefaultWorkspace is the workspace of a configuration in which none has been selected.
const DefaultWorkspace = "default"

// StateStart is how much of a file IsState looks at.
const StateStart = 4 << 10

var (
	objectRE  = text.Regexp(`\A\s*{`)
	lineageRE = text.Regexp(`"lineage"\s*:\s*"`)
	serialRE  = text.Regexp(`"(?:serial|terraform_version)"\s*:|"outputs"\s*:\s*{`)
)

// IsState reports whether a file starts as a state does, whatever its name is.
func IsState(data []byte) bool {
	data = data[:min(len(data), StateStart)]
	return objectRE().Match(data) && lineageRE().Match(data) && serialRE().Match(data)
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

var instanceKeyRE = text.Regexp(`\[(?:\d+|"(?:[^"\\]|\\.)*")\]`)

// MapKeys returns an address with each instance key, brackets and all, replaced.
func MapKeys(address string, replace func(key string) string) string {
	return instanceKeyRE().ReplaceAllStringFunc(address, replace)
}

// ModuleCalls returns the names of the calls in the address of a module or of something in it, and the rest with no instance key.
func ModuleCalls(address string) (calls []string, rest string) {
	names := strings.Split(instanceKeyRE().ReplaceAllString(address, ""), ".")
	for len(names) > 1 && names[0] == "module" {
		calls, names = append(calls, names[1]), names[2:]
	}
	return calls, strings.Join(names, ".")
}

// FolderOf returns the folder of the module that an address in the state of a root module leads to, or "".
func (m *Model) FolderOf(root, address string) string {
	calls, _ := ModuleCalls(address)
	for _, name := range calls {
		declared := m.Declared(ID{root, "module." + name})
		if len(declared) == 0 {
			return ""
		}
		root = declared[0].Child
	}
	return root
}

// IsSavedPlan reports whether a file is what plan -out writes, whatever it is called.
func IsSavedPlan(r io.ReaderAt, size int64) bool {
	archive, err := zip.NewReader(r, size)
	has := func(name string) bool {
		return slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == name })
	}
	return err == nil && has("tfplan") && has("tfstate")
}
