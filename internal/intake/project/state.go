package project

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// workspace returns the workspace that the root module's steps start in, and whether it is selected outside them.
func (c *collector) workspace() (root draft.Root, err error) {
	for _, step := range c.stepsIn(c.root) {
		if name, action := draft.NamedWorkspace(step); name != "" && action != "delete" {
			root.Workspace = name
		}
		if draft.IsRun(step) && step.Subcommand() != "workspace" {
			root.StateOption = cmp.Or(step.Invocation().Values("state")...)
			break
		}
	}
	origin := "a step"
	if root.Workspace == "" {
		root.Workspace, origin = c.selected()
		root.IsSelected = root.Workspace != tfconfig.DefaultWorkspace
	}
	if !draft.IsWorkspace(root.Workspace) {
		return root, fmt.Errorf("%s selects %.80q, which is no name of a workspace", origin, root.Workspace)
	}
	if root.IsSelected {
		c.draft.Notef("the steps run in the workspace %s, which %s selects", root.Workspace, origin)
	}
	return root, nil
}

// selected returns the workspace that Terraform would use in the root module, and what says so.
func (c *collector) selected() (workspace, origin string) {
	if name, _ := c.getenv("TF_WORKSPACE"); name != "" {
		return name, "TF_WORKSPACE"
	}
	dataDir, _ := c.getenv("TF_DATA_DIR")
	origin = path.Join(c.root, cmp.Or(dataDir, ".terraform"), "environment")
	data, err := c.read(origin)
	if path.IsAbs(dataDir) {
		origin = path.Join(dataDir, "environment")
		data, err = os.ReadFile(origin)
	}
	if name := strings.TrimSpace(string(data)); err == nil && name != "" {
		return name, origin
	}
	for _, name := range c.configs(c.root) {
		for _, settings := range tfconfig.Blocks(c.parse(name), "terraform", 0) {
			for _, cloud := range tfconfig.Blocks(settings.Body, "cloud", 0) {
				for _, b := range tfconfig.Blocks(cloud.Body, "workspaces", 0) {
					workspace, origin = tfconfig.Setting(b.Body, "name"), "the cloud block"
				}
			}
		}
	}
	return cmp.Or(workspace, tfconfig.DefaultWorkspace), origin
}

// holdsState reports whether a file is a state, by its name or by how it starts.
func (c *collector) holdsState(name string) bool {
	if strings.Contains(path.Base(name), ".tfstate") {
		return true
	}
	r, err := c.tree.open(name)
	if err != nil {
		return false
	}
	defer r.Close()
	start, _ := io.ReadAll(io.LimitReader(r, tfconfig.StateStart)) // what cannot be read is no state
	decoded, _ := text.Decode(start)
	return tfconfig.IsState(start) || tfconfig.IsState([]byte(decoded))
}

// stateAt returns the state in a file of the tree, or nil if there is none or it holds nothing.
func (c *collector) stateAt(name string) []byte {
	if !c.holdsState(name) || strings.HasSuffix(name, ".backup") || strings.HasSuffix(name, ".lock.info") {
		return nil
	}
	data, err := c.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil { // there is a state, and it cannot be had
		c.unreadable[name] = err
		return []byte{}
	}
	decoded, _ := text.Decode(data) // PowerShell redirects as UTF-16
	var state struct {
		Version   int
		Resources []json.RawMessage
		Outputs   map[string]json.RawMessage
	}
	isEmpty := json.Unmarshal([]byte(decoded), &state) == nil && state.Version == 4 && len(state.Resources)+len(state.Outputs) == 0
	if isEmpty || strings.TrimSpace(decoded) == "" {
		return nil
	}
	return []byte(decoded)
}

// givenState returns the state that StateFile names.
func (c *collector) givenState() ([]byte, error) {
	f, err := os.Open(c.StateFile)
	var r io.ReadCloser = f
	if errors.Is(err, fs.ErrNotExist) {
		if inTree, treeErr := c.tree.open(path.Join(c.root, c.StateFile)); treeErr == nil {
			r, err = inTree, nil
		}
	}
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := text.ReadLimited(r, scenario.MaxSize, "a scenario")
	decoded, decodeErr := text.Decode(data)
	if err = cmp.Or(err, decodeErr); err == nil && !tfconfig.IsState([]byte(decoded)) {
		err = fmt.Errorf("%s is not a state as terraform state pull prints it", c.StateFile)
	}
	return []byte(decoded), err
}

// chooseState gives root the state that its workspace starts from, and records each state that is not used.
// That is the backend's own, or else the only one that has been pulled into the module's files.
func (c *collector) chooseState(root *draft.Root, own, shared []string) (err error) {
	if c.StateFile != "" {
		if root.State, err = c.givenState(); err != nil {
			return fmt.Errorf("--state: %w", err)
		}
		c.draft.Notef("%s is the state of the workspace %s; check it for secrets before sharing the scenario", c.StateFile, root.Workspace)
		return nil
	}
	var backend hcl.Body
	for _, name := range c.configs(c.root) {
		if local := tfconfig.LocalBackend(c.parse(name)); local != nil {
			backend = local
		}
	}
	place := func(workspace string) string { return c.inTree(c.root, tfconfig.StatePath(backend, workspace)) }
	home := place(root.Workspace)
	if root.StateOption != "" {
		home = c.inTree(c.root, root.StateOption)
	}
	// A local workspace has a folder, so beside one the default's file is no pulled state.
	isLocal := root.Workspace != tfconfig.DefaultWorkspace && slices.Contains(c.list(path.Dir(path.Dir(home))), root.Workspace+"/")
	var pulled, ofOthers []string
	for _, name := range slices.Concat(own, shared) {
		mayBeState := path.Dir(name) == c.root || strings.Contains(strings.ToLower(name), "state") || path.Ext(name) == ".json"
		switch {
		case name == home, !mayBeState, c.stateAt(name) == nil:
		case name == place(path.Base(path.Dir(name))), isLocal && name == place(tfconfig.DefaultWorkspace):
			ofOthers = append(ofOthers, name)
		case !c.named[name]: // the configuration reads it, as remote state
			pulled = append(pulled, name)
		}
	}
	chosen := ""
	switch {
	case c.stateAt(home) != nil:
		for _, name := range ofOthers {
			c.draft.Notef("%s is not used, since the steps run in the workspace %s", name, root.Workspace)
		}
		chosen, ofOthers = home, nil
	case len(pulled) == 1 && (c.Root == "" || slices.Contains(own, pulled[0])):
		chosen, pulled, ofOthers = pulled[0], nil, nil
	}
	for _, name := range pulled {
		c.lacks(name, "is a state, and is not used", "give --state FILE for the one to start from")
	}
	for _, name := range ofOthers {
		workspace := path.Base(path.Dir(name))
		if name == place(tfconfig.DefaultWorkspace) {
			workspace = tfconfig.DefaultWorkspace
		}
		c.lacks(name, "is the state of another workspace than "+root.Workspace,
			"give --include-state "+draft.StepFlag("workspace", "select", workspace)+" --step apply")
	}
	_, isIncluded := c.files[chosen]
	switch {
	case chosen == "":
	case !c.State && !isIncluded:
		c.draft.Lacks(result.Unchecked{Input: chosen, Why: "is a state, and is not used", Mend: "give --include-state"})
		c.draft.Notef("%s is left out: %s", chosen, stateLeftOut)
	case c.unreadable[chosen] != nil:
		return fmt.Errorf("%s: %w; --state takes a state from anywhere", chosen, c.unreadable[chosen])
	default:
		root.State = c.stateAt(chosen)
		c.remark(chosen, root.State)
		c.used = append(c.used, chosen)
		if chosen != home {
			delete(c.files, chosen)
			c.draft.Notef("%s is taken for the state of the workspace %s", chosen, root.Workspace)
		}
	}
	return nil
}
