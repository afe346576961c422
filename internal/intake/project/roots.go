package project

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var errNoConfig = errors.New("there is no configuration: no .tf file was found")

// ChangesFolder reports whether some steps say in which folders they run.
func ChangesFolder(steps []shell.Command) bool {
	return slices.ContainsFunc(steps, func(s shell.Command) bool { return s.Kind == shell.Chdir || s.Invocation().Chdir != "" })
}

// stepsIn returns the steps that concern a root module: the assignments, and the commands that run in it.
func (c *collector) stepsIn(root string) (steps []shell.Command) {
	for i, dir := range c.stepFolders() {
		if step := c.draft.Steps[i]; step.Kind == shell.Assign || dir == root || !ChangesFolder(c.draft.Steps) {
			steps = append(steps, step)
		}
	}
	return steps
}

// stepFolders returns the folder in which each step runs.
func (c *collector) stepFolders() (dirs []string) {
	cwd := "."
	for _, step := range c.draft.Steps {
		if step.Kind == shell.Chdir {
			cwd = path.Join(cwd, step.Name)
		}
		dirs = append(dirs, path.Join(cwd, step.Invocation().Chdir))
	}
	return dirs
}

// relativeSteps rewrites each absolute -var-file of the steps as a path from the root module, which is top if they name none.
func (c *collector) relativeSteps(top string) {
	for i, dir := range c.stepFolders() {
		if step := &c.draft.Steps[i]; len(c.paths) > 0 && step.Kind == shell.Terraform {
			if step.Args = slices.Clone(step.Args); !ChangesFolder(c.draft.Steps) {
				dir = top
			}
			for _, arg := range step.Invocation().Args {
				if last := &step.Args[arg.End-1]; arg.Name == "var-file" && filepath.IsAbs(arg.Value) {
					*last = strings.TrimSuffix(*last, arg.Value) + c.between(dir, c.inTree(dir, arg.Value))
				}
			}
		}
	}
}

// roots returns the folders in which the steps run. A zip often has the project some levels down.
func (c *collector) roots() ([]string, error) {
	if c.Root != "" {
		return []string{c.Root}, nil
	}
	var named []string
	for i, dir := range c.stepFolders() {
		// Steps may end with a cd, and leave the command to be guessed.
		runsThere := c.draft.Steps[i].Kind == shell.Terraform || (i == len(c.draft.Steps)-1 && len(named) == 0)
		switch hasConfig := !draft.Leaves(".", dir) && len(c.configs(dir)) > 0; {
		case !runsThere, slices.Contains(named, dir):
		case hasConfig:
			named = append(named, dir)
		case c.standing != nil && dir != ".": // to run another folder would be to answer another question
			return nil, fmt.Errorf("a step runs in %s, where the project has no configuration", dir)
		}
	}
	if len(named) > 0 {
		return named, nil
	}
	if len(c.configs(".")) > 0 {
		return []string{"."}, nil
	}
	all := c.allRoots()
	if len(all) == 0 {
		return nil, errNoConfig
	}
	highest := slices.DeleteFunc(slices.Clone(all), func(dir string) bool { return strings.Count(dir, "/") > strings.Count(all[0], "/") })
	if len(highest) > 1 {
		return nil, fmt.Errorf("there is configuration in %s; choose one, as in --step %s --step 'terraform apply'",
			text.Clip(text.List(all, "and"), 300), text.ShellQuote("cd "+all[0]))
	}
	if len(all) > 1 {
		c.draft.Notef("only the root module in %s is taken; for another, such as %s, give --step %s", all[0], all[1], text.ShellQuote("cd "+all[1]))
	}
	return highest, nil
}

// folders returns the tree's own folders, the highest first.
func (c *collector) folders() []string {
	dirs := []string{"."}
	for i := 0; i < len(dirs) && len(dirs) < maxFolders; i++ {
		for _, name := range c.list(dirs[i]) {
			if strings.HasSuffix(name, "/") && !strings.HasPrefix(name, ".") && name != "__MACOSX/" && name != "node_modules/" {
				dirs = append(dirs, path.Join(dirs[i], name))
			}
		}
	}
	return dirs
}

// allRoots returns each folder in which the user may run Terraform, the highest first. That is the top, a module
// that shows signs of being run, and one that no other calls. Those under modules count only if there is no other.
func (c *collector) allRoots() []string {
	var modules []string
	called, isRun := map[string]bool{}, map[string]bool{".": true}
	for _, dir := range c.folders() {
		for _, name := range c.configs(dir) {
			body := c.parse(name)
			for _, call := range tfconfig.Calls(body) {
				if child, _ := call.Dir(tfconfig.ModuleDir(name)); child != tfconfig.ModuleDir(name) {
					called[child] = true
				}
			}
			for _, settings := range tfconfig.Blocks(body, "terraform", 0) {
				isRun[dir] = isRun[dir] || len(tfconfig.Blocks(settings.Body, "backend", 1))+len(tfconfig.Blocks(settings.Body, "cloud", 0)) > 0
			}
		}
		if slices.ContainsFunc(c.configs(dir), func(name string) bool { return tfconfig.KindOf(name) == tfconfig.Config }) {
			modules = append(modules, dir)
			isRun[dir] = isRun[dir] || slices.ContainsFunc(c.list(dir), func(name string) bool {
				return tfconfig.LoadsItself(name) || strings.HasPrefix(name, "terraform.tfstate") || name == terragruntFile
			})
		}
	}
	uncalled := slices.DeleteFunc(modules, func(dir string) bool { return !isRun[dir] && called[dir] })
	if roots := slices.DeleteFunc(slices.Clone(uncalled), func(dir string) bool {
		return !isRun[dir] && strings.Contains("/"+dir+"/", "/modules/")
	}); len(roots) > 0 {
		return roots
	}
	return uncalled
}

// filesOf returns the files that may be inputs of a root module: those in its folder, and those in folders with no
// configuration that are below it, or below no module at all. The latter are shared with any other root module.
func (c *collector) filesOf(root string) (own, shared []string) {
	owner := map[string]string{}
	for _, dir := range c.folders() {
		if owner[dir] = owner[path.Dir(dir)]; len(c.configs(dir)) > 0 {
			owner[dir] = dir
		}
		for _, name := range c.list(dir) {
			switch {
			case strings.HasSuffix(name, "/"), tfconfig.IsConfig(name):
			case owner[dir] == root:
				own = append(own, path.Join(dir, name))
			case owner[dir] == "":
				shared = append(shared, path.Join(dir, name))
			}
		}
	}
	return own, shared
}
