package project

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

const terragruntFile = "terragrunt.hcl"

var (
	// varFileRE matches other names that people give a file for -var-file, which takes any.
	varFileRE = text.Regexp(`(?:\.(?:tf)?vars?|vars\.(?:hcl|json))$`)
	// envFileRE matches the names of files that a shell or direnv loads.
	envFileRE     = text.Regexp(`^\.envrc$|\.env$`)
	envVariableRE = text.Regexp(`(?m)^[ \t]*(?:export[ \t]+)?TF_VAR_([\w-]+)=`)
)

// getenv returns a variable of the user's environment, and whether it is set.
func (c *collector) getenv(name string) (string, bool) {
	for _, entry := range c.Environ {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// lacks records an input that the draft does not use, and the variables that it sets.
func (c *collector) lacks(input, why, mend string, variables ...string) {
	u := result.Unchecked{Input: input, Why: why, Mend: mend}
	c.draft.Lacks(u, variables...)
	c.draft.Notef("%s", u)
}

// declared returns the names of the root module's variables, in order.
func (c *collector) declared() []string {
	names := map[string]bool{}
	for _, name := range c.configs(c.root) {
		for _, b := range tfconfig.Blocks(c.parse(name), "variable", 1) {
			names[b.Labels[0]] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// varFiles takes the files of values that the steps name, and returns their names in the tree.
func (c *collector) varFiles() (names []string) {
	for _, step := range c.stepsIn(c.root) {
		for _, name := range draft.VarFiles(step) {
			// The user names the file, so it may be above the folder. A zip has nothing there.
			if names = append(names, path.Join(c.root, name)); !path.IsAbs(name) {
				c.takeAll(c.root, name, false)
			}
		}
	}
	return names
}

// checkValues records the values that the user's own runs may give the root module, and that the steps do not.
// Steps that name a file of values have said which ones count.
func (c *collector) checkValues(files, named []string) {
	declared, given := c.declared(), c.draft.GivenBySteps()
	for _, name := range named {
		for _, variable := range draft.Assigned(name, c.files[name]) {
			given[variable] = true
		}
	}
	open := func(variables []string) []string {
		return slices.DeleteFunc(slices.Clone(variables), func(name string) bool { return given[name] || !slices.Contains(declared, name) })
	}
	for _, name := range files {
		isLoaded := slices.Contains(named, name) || (path.Dir(name) == c.root && tfconfig.LoadsItself(name))
		switch {
		case strings.TrimSuffix(path.Base(name), ".json") == terragruntFile:
			variables, areAll := terragruntInputs(c.parse(name))
			// One that lies apart from the module may run any other. Only a file of values can make up for what is not known.
			isUnknown := (!areAll || path.Dir(name) != c.root) && len(named) == 0
			if isUnknown {
				variables = declared
			}
			if variables = open(variables); len(variables) > 0 || isUnknown {
				c.lacks(name, "is not read, since Terragrunt is not run",
					"put its inputs in a file, and give "+draft.StepFlag("apply", "-var-file=FILE"), variables...)
			}
		case envFileRE().MatchString(path.Base(name)):
			data, _ := c.read(name) // one that cannot be read sets nothing
			var variables []string
			for _, m := range envVariableRE().FindAllSubmatch(data, -1) {
				if _, isSet := c.getenv("TF_VAR_" + string(m[1])); !isSet { // checkEnviron sees to the others
					variables = append(variables, string(m[1]))
				}
			}
			if variables = open(variables); len(variables) > 0 {
				c.lacks(name, "sets a TF_VAR_, and is not used", "load it into your environment, and give --include-env", variables...)
			}
		case tfconfig.KindOf(name) != tfconfig.Values && !varFileRE().MatchString(name), isLoaded:
		case len(named) > 0:
			c.draft.Notef("%s is not used, since the steps name another file of values", name)
		default:
			data, _ := c.read(name) // one that cannot be read sets nothing
			if variables := open(draft.Assigned(name, data)); len(variables) > 0 {
				option := "-var-file=" + strings.TrimPrefix(c.between(c.root, name), "./")
				c.lacks(name, "is not used", "give "+draft.StepFlag("apply", option), variables...)
			}
		}
	}
	c.checkEnviron(open(declared), len(named) > 0)
}

// checkEnviron takes the values that the environment gives some variables, or records that it does not.
func (c *collector) checkEnviron(variables []string, namesFile bool) {
	for name, data := range c.files { // these win over the environment
		if path.Dir(name) == c.root && tfconfig.LoadsItself(name) {
			assigned := draft.Assigned(name, data)
			variables = slices.DeleteFunc(variables, func(variable string) bool { return slices.Contains(assigned, variable) })
		}
	}
	for _, variable := range variables {
		name := "TF_VAR_" + variable
		switch value, isSet := c.getenv(name); {
		case isSet && c.Env:
			c.draft.Steps = slices.Insert(c.draft.Steps, 0, shell.Command{Kind: shell.Assign, Text: "export " + name, Name: name, Value: value})
			c.draft.Notef("%s is taken from your environment; check it for secrets before sharing the scenario", name)
		case isSet:
			c.lacks(name, "is in your environment, and is not used", "give --include-env", variable)
		}
	}
	for _, name := range []string{"TF_CLI_ARGS", "TF_CLI_ARGS_plan", "TF_CLI_ARGS_apply"} {
		value, _ := c.getenv(name)
		options := shell.Run(strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(value))...).Invocation()
		given := c.draft.GivenBySteps()
		lacksValue := slices.ContainsFunc(options.Values("var"), func(assignment string) bool {
			variable, _, _ := strings.Cut(assignment, "=")
			return !given[variable]
		})
		if lacksValue || (options.Has("var-file") && !namesFile) {
			c.lacks(name, "is in your environment, and is not used", `give --step "apply $`+name+`"`, variables...)
		}
	}
}

// terragruntInputs returns the variables that a terragrunt.hcl sets, and whether it is sure to set nothing else.
func terragruntInputs(body hcl.Body) (variables []string, areAll bool) {
	native, ok := body.(*hclsyntax.Body)
	if !ok {
		return nil, false
	}
	areAll = !slices.ContainsFunc(native.Blocks, func(b *hclsyntax.Block) bool { return b.Type != "locals" && b.Type != "remote_state" })
	if inputs := native.Attributes["inputs"]; inputs != nil {
		pairs, diags := hcl.ExprMap(inputs.Expr)
		for _, pair := range pairs {
			variables = append(variables, tfconfig.Word(pair.Key))
		}
		areAll = areAll && !diags.HasErrors() && !slices.Contains(variables, "")
	}
	return variables, areAll
}
