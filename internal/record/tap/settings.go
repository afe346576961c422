package tap

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	hcl1 "github.com/hashicorp/hcl"
	"github.com/hashicorp/hcl/hcl/ast"
	"github.com/hashicorp/hcl/hcl/printer"
)

// settingsVariable names the one file that Terraform then takes its CLI configuration from.
const settingsVariable = "TF_CLI_CONFIG_FILE"

// settings are the user's CLI configuration, which is in the first version of HCL.
type settings struct {
	items []*ast.ObjectItem
	// methods are the ways to install providers, other than dev_overrides.
	methods []*ast.ObjectItem
	// overrides maps providers to the folders that dev_overrides gives them.
	overrides map[string]string
}

// settingsFiles returns the files that Terraform or OpenTofu would read.
func settingsFiles(isTofu bool) []string {
	if named := cmp.Or(os.Getenv(settingsVariable), os.Getenv("TERRAFORM_CONFIG")); named != "" {
		return []string{named}
	}
	home, _ := os.UserHomeDir()
	mains, dirs := []string{filepath.Join(home, ".terraformrc")}, []string{filepath.Join(home, ".terraform.d")}
	own := filepath.Join(home, ".tofurc")
	if runtime.GOOS == "windows" {
		data := os.Getenv("APPDATA")
		mains, dirs, own = []string{filepath.Join(data, "terraform.rc")}, []string{filepath.Join(data, "terraform.d")}, filepath.Join(data, "tofu.rc")
	}
	if isTofu {
		mains = slices.Insert(mains, 0, own)
		if xdg := os.Getenv("XDG_CONFIG_HOME"); xdg != "" {
			mains, dirs = append(mains, filepath.Join(xdg, "opentofu", "tofurc")), append(dirs, filepath.Join(xdg, "opentofu"))
		}
	}
	isMissing := func(path string) bool { _, err := os.Stat(path); return err != nil }
	files := []string{cmp.Or(slices.DeleteFunc(mains, isMissing)...)}
	dir := cmp.Or(slices.DeleteFunc(dirs, isMissing)...)
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if filepath.Ext(strings.TrimSuffix(e.Name(), ".json")) == ".tfrc" {
			files = append(files, filepath.Join(dir, e.Name()))
		}
	}
	return files
}

func readSettings(isTofu bool) (*settings, error) {
	s := &settings{overrides: map[string]string{}}
	for _, name := range settingsFiles(isTofu) {
		data, err := os.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		file, err := hcl1.ParseBytes(data)
		if err != nil {
			return nil, fmt.Errorf("%s does not parse", name) // the parser would quote it
		}
		list, ok := file.Node.(*ast.ObjectList)
		if !ok {
			continue
		}
		for _, installation := range list.Filter("provider_installation").Items {
			methods := &ast.ObjectList{Items: []*ast.ObjectItem{installation}} // as JSON is read
			if object, ok := installation.Val.(*ast.ObjectType); ok && len(installation.Keys) == 0 {
				methods = object.List
				s.methods = slices.DeleteFunc(slices.Clone(methods.Items), func(m *ast.ObjectItem) bool { return m.Keys[0].Token.Value() == "dev_overrides" })
			}
			for _, overrides := range methods.Filter("dev_overrides").Items {
				if err := hcl1.DecodeObject(&s.overrides, overrides.Val); err != nil {
					return nil, fmt.Errorf("%s: %w", name, err)
				}
			}
		}
		s.items = append(s.items, list.Items...)
	}
	return s, nil
}

// format returns the settings as one file, both as the user has them and with the overrides. The latter keeps
// the ways to install providers too, for a provisioner's init in a stack that starts no provider.
func (s *settings) format() (own, overridden []byte, err error) {
	for _, item := range s.items {
		var b bytes.Buffer
		if err := printer.Fprint(&b, item); err != nil {
			return nil, nil, err
		}
		b.WriteString("\n")
		if own = append(own, b.Bytes()...); len(item.Keys) > 0 && item.Keys[0].Token.Value() != "provider_installation" {
			overridden = append(overridden, b.Bytes()...)
		}
	}
	overridden = append(overridden, "provider_installation {\n  dev_overrides {\n"...)
	for _, source := range slices.Sorted(maps.Keys(s.overrides)) {
		overridden = fmt.Appendf(overridden, "    %q = %q\n", source, filepath.ToSlash(s.overrides[source]))
	}
	b := bytes.NewBuffer(append(overridden, "  }\n"...))
	for _, method := range s.methods {
		if err := printer.Fprint(b, method); err != nil {
			return nil, nil, err
		}
		b.WriteString("\n")
	}
	return own, append(b.Bytes(), "}\n"...), nil
}
