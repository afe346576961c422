package draft

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var (
	assignedRE = regexp.MustCompile(`(?m)(?:^|[{,])\s*"?([\w-]+)"?\s*[=:]`)
	argumentRE = regexp.MustCompile(`(?:^|[= ])([\w-]+)=`)
)

// given returns the names of the variables that a step or a file may give a value.
func (d *Draft) given() map[string]bool {
	given := map[string]bool{}
	for _, step := range d.Steps {
		for _, c := range append([]shell.Command{step}, step.Env...) {
			if name, ok := strings.CutPrefix(c.Name, "TF_VAR_"); ok {
				given[name] = true
			} else if m := argumentRE.FindStringSubmatch(strings.TrimPrefix(c.Value, "-var")); m != nil && c.Kind == shell.Assign {
				given[m[1]] = true
			}
		}
		for _, assignment := range step.Invocation().Values("var") {
			name, _, _ := strings.Cut(assignment, "=")
			given[name] = true
		}
	}
	for _, f := range d.Files {
		if strings.Contains(f.path(), ".tfvars") {
			for _, m := range assignedRE.FindAllSubmatch(f.Data, -1) {
				given[string(m[1])] = true
			}
		}
	}
	return given
}

// supplyVariables makes up what Terraform would ask for at a prompt in the root module dir.
func (w *writer) supplyVariables(dir string) {
	name := path.Join(dir, guess.VariablesFile)
	if w.paths[name] || w.isAbout("No value for required variable") {
		return
	}
	given, values := w.given(), map[string]cty.Value{}
	for _, f := range w.configs() {
		if path.Dir(f.path()) != dir {
			continue
		}
		for _, b := range tfconfig.Blocks(f.body(), "variable", 1) {
			if given[b.Labels[0]] || tfconfig.Attribute(b.Body, "default") != nil {
				continue
			}
			ty := cty.DynamicPseudoType
			if a := tfconfig.Attribute(b.Body, "type"); a != nil {
				ty, _, _ = typeexpr.TypeConstraintWithDefaults(a.Expr)
			}
			values[b.Labels[0]] = w.usage.Input(dir, b.Labels[0], ty)
		}
	}
	if len(values) == 0 {
		return
	}
	file, names := hclwrite.NewEmptyFile(), slices.Sorted(maps.Keys(values))
	for _, variable := range names {
		file.Body().SetAttributeValue(variable, values[variable])
	}
	w.Files = append(w.Files, &File{Name: name, Data: file.Bytes()})
	w.Notef("no value is given for var.%s; %s makes one up", text.List(names, "and"), name)
}

func (w *writer) checkVarFiles(args []string, dir string) {
	for _, name := range script.ParseInvocation(args).Values("var-file") {
		if !w.paths[path.Join(dir, name)] {
			w.missingf("the file %s, which -var-file names", name)
		}
	}
}
