package draft

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var (
	assignedRE = text.Regexp(`(?m)(?:^|[{,])\s*"?([\w-]+)"?\s*[=:]`)
	argumentRE = text.Regexp(`(?:^|[= ])([\w-]+)=`)
)

// Assigned returns the names of the variables that a file of values may set.
func Assigned(name string, data []byte) (names []string) {
	file, diags := tfconfig.Parse(name, data, 1)
	if attributes, more := file.Body.JustAttributes(); !diags.HasErrors() && !more.HasErrors() {
		return slices.Sorted(maps.Keys(attributes))
	}
	for _, m := range assignedRE().FindAllSubmatch(data, -1) {
		names = append(names, string(m[1]))
	}
	return names
}

// GivenBySteps returns the names of the variables that a step gives a value with -var or in the environment.
func (d *Draft) GivenBySteps() map[string]bool {
	given := map[string]bool{}
	for _, step := range d.Steps {
		for _, c := range append([]shell.Command{step}, step.Env...) {
			if name, ok := strings.CutPrefix(c.Name, "TF_VAR_"); ok {
				given[name] = true
			} else if m := argumentRE().FindStringSubmatch(strings.TrimPrefix(c.Value, "-var")); m != nil && c.Kind == shell.Assign {
				given[m[1]] = true
			}
		}
		for _, assignment := range step.Invocation().Values("var") {
			name, _, _ := strings.Cut(assignment, "=")
			given[name] = true
		}
	}
	return given
}

// given returns the names of the variables that a step or a file may give a value in the root module dir.
func (d *Draft) given(dir string) map[string]bool {
	given := d.GivenBySteps()
	for _, f := range d.Files {
		// A report may name its files loosely, but in a project only those that Terraform loads count.
		mayCount := strings.Contains(f.path(), ".tfvars")
		if d.Origin != nil {
			mayCount = (path.Dir(f.Name) == dir && tfconfig.LoadsItself(f.Name)) || slices.ContainsFunc(d.Steps, func(step shell.Command) bool {
				return slices.ContainsFunc(VarFiles(step), func(name string) bool { return path.Join(dir, name) == f.Name })
			})
		}
		if mayCount {
			for _, name := range Assigned(f.path(), f.Data) {
				given[name] = true
			}
		}
	}
	return given
}

// VarFiles returns the files of values that a step names, itself or in TF_CLI_ARGS_ variables.
func VarFiles(step shell.Command) []string {
	names := step.Invocation().Values("var-file")
	for _, c := range append([]shell.Command{step}, step.Env...) {
		if c.Kind == shell.Assign && strings.HasPrefix(c.Name, "TF_CLI_ARGS_") {
			names = append(names, script.ParseInvocation(strings.Fields(c.Value)).Values("var-file")...)
		}
	}
	for i, name := range names {
		names[i] = strings.ReplaceAll(name, `\`, "/")
	}
	return names
}

// supplyVariables makes up what Terraform would ask for at a prompt in the root module dir.
func (w *writer) supplyVariables(dir string) {
	name := path.Join(dir, guess.VariablesFile)
	if w.paths[name] || w.isAbout("No value for required variable") {
		return
	}
	given, values := w.given(dir), map[string]cty.Value{}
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
	w.Guessf("no value is given for var.%s; %s makes one up", text.List(names, "and"), name)
	w.Lacks(result.Unchecked{
		Input: "var." + text.List(names, "and"), Why: "had no value, so one was made up",
		Mend: "give " + StepFlag("apply", "-var", names[0]+"=VALUE") + ", or a step with -var-file",
	})
}

// StepFlag returns the flag, as it is typed in a shell, that gives a step with some words.
func StepFlag(words ...string) string { return "--step " + text.ShellQuote(text.ShellJoin(words...)) }

func (w *writer) checkVarFiles(args []string, dir string) {
	for _, name := range script.ParseInvocation(args).Values("var-file") {
		if !w.paths[path.Join(dir, name)] {
			w.missingf("the file %s, which -var-file names", name)
		}
	}
}
