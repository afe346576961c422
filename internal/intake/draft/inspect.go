package draft

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var (
	runsCodeRE         = regexp.MustCompile(`provisioner\s+"?(local-exec|remote-exec|file)\b|data\s+"?(external)\b|"(local-exec|remote-exec)"\s*:`)
	providerFunctionRE = regexp.MustCompile(`provider::(\w+)::\w+`)
)

// inspect notes what the configuration needs and lacks, and what it would do to the machine.
func (d *Draft) inspect() {
	paths, declared := d.paths(), map[string]bool{}
	for _, f := range d.configs() {
		dir := path.Dir(f.path())
		declared[dir] = true
		// A JSON file is not searched for declarations, so nothing is sure about its folder.
		declared[dir+" json"] = declared[dir+" json"] || strings.HasSuffix(f.path(), ".json")
		if body, ok := f.body().(*hclsyntax.Body); ok {
			for _, address := range Addresses(body.Blocks) {
				declared[dir+" "+address] = true
			}
		}
	}
	for _, f := range d.configs() {
		name, dir := f.path(), ModuleDir(f.path())
		f.body()
		if f.diags.HasErrors() {
			d.incomplete = true
			d.Notef("%s does not parse: %s", name, f.diags[0].Error())
		}
		for _, c := range Calls(f.body()) {
			if source := path.Join(dir, c.Source); IsLocal(c.Source) && !declared[source] {
				d.missingf("the module %s, which %s calls", c.Source, name)
			} else if !IsLocal(c.Source) && c.Source != "" {
				d.missingf("the module %s, which %s calls; init will try to download it", c.Source, name)
			}
		}
		for _, p := range Paths(f.body()) {
			if p.Function != "" && p.Function != "fileexists" && !strings.Contains(p.Pattern, "*") &&
				!paths[path.Join(p.From(d.Dir, dir), p.Pattern)] {
				d.missingf("the file %s, which %s reads", path.Clean(p.Pattern), name)
			}
		}
		if body, ok := f.body().(*hclsyntax.Body); ok && !strings.Contains(name, "test.") && !declared[dir+" json"] {
			for _, address := range References(body.Blocks) {
				if !declared[dir+" "+address] {
					d.missingf("%s, which %s refers to", address, name)
				}
			}
		}
		if m := runsCodeRE.FindStringSubmatch(string(f.Data)); m != nil {
			d.Notef("%s uses %s, which runs what its author chose; read it first, or run with --sandbox", name, m[1]+m[2]+m[3])
		}
		if m := providerFunctionRE.FindStringSubmatch(string(f.Data)); m != nil &&
			m[1] != "terraform" && m[1] != "time" && m[1] != "local" {
			d.Notef("%s calls %s, and a stand-in has no functions", name, m[0])
		}
	}
}

// Addresses returns what blocks declare, as a reference would name it. A block that nothing can
// refer to, but that a module may have only once, is named by its type and label.
func Addresses(blocks hclsyntax.Blocks) (addresses []string) {
	for _, b := range blocks {
		switch labels := strings.Join(b.Labels, "."); b.Type {
		case "resource":
			addresses = append(addresses, labels)
		case "variable":
			addresses = append(addresses, "var."+labels)
		case "data", "ephemeral", "module", "output", "run", "action":
			addresses = append(addresses, b.Type+"."+labels)
		case "provider":
			addresses = append(addresses, "provider."+labels+"."+tfconfig.Setting(b.Body, "alias"))
		case "check":
			addresses = append(append(addresses, "check."+labels), Addresses(b.Body.Blocks)...)
		case "locals":
			for name := range b.Body.Attributes {
				addresses = append(addresses, "local."+name)
			}
		}
	}
	return addresses
}

// Address returns the start of a reference that names a declaration, or "".
func Address(t hcl.Traversal) string {
	names := []string{t.RootName()}
	for _, step := range t[1:] {
		attr, ok := step.(hcl.TraverseAttr)
		if !ok {
			break
		}
		names = append(names, attr.Name)
	}
	length := 2
	switch root := names[0]; {
	case root == "data", root == "ephemeral":
		length = 3
	case root != "var" && root != "local" && root != "module" && !strings.Contains(root, "_"):
		return ""
	}
	if len(names) < length {
		return ""
	}
	return strings.Join(names[:length], ".")
}

// References returns the addresses that blocks refer to, in the order of the blocks.
func References(blocks hclsyntax.Blocks) (addresses []string) {
	iterators := map[string]bool{}
	var walk func(hclsyntax.Blocks)
	walk = func(blocks hclsyntax.Blocks) {
		for _, b := range blocks {
			if b.Type == "moved" || b.Type == "removed" || b.Type == "terraform" {
				continue
			}
			if b.Type == "dynamic" && len(b.Labels) == 1 {
				iterators[b.Labels[0]], iterators[tfconfig.Setting(b.Body, "iterator")] = true, true
			}
			first := len(addresses)
			for name, a := range b.Body.Attributes {
				if name == "ignore_changes" || name == "provider" || name == "providers" || (name == "to" && b.Type == "import") {
					continue
				}
				for _, t := range a.Expr.Variables() {
					if address := Address(t); address != "" && !iterators[t.RootName()] {
						addresses = append(addresses, address)
					}
				}
			}
			slices.Sort(addresses[first:])
			walk(b.Body.Blocks)
		}
	}
	walk(blocks)
	return addresses
}
