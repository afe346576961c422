package record

import (
	"crypto/md5" //nolint:gosec // it names a file, and Terraform has no shorter hash
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

const remoteState = "terraform_remote_state"

// A remoteRead is what one instance of a terraform_remote_state has read. Its values have the form that state gives
// those of any type.
type remoteRead struct {
	module, name               string
	Config, Workspace, Outputs json.RawMessage
}

type typed struct{ Value, Type json.RawMessage }

func (s state) remoteStates() (reads []remoteRead) {
	for _, r := range s.Resources {
		for _, instance := range r.Instances {
			read := remoteRead{module: r.Module, name: r.Name}
			if r.Type == remoteState && json.Unmarshal(instance.Attributes, &read) == nil {
				reads = append(reads, read)
			}
		}
	}
	return reads
}

// remoteReads holds reads by the folder of their module and the name of their block.
type remoteReads map[tfconfig.ID][]remoteRead

// readsOf returns what a step has read. What it read itself comes before what its state remembers.
func readsOf(s *step, c *configuration) remoteReads {
	reads := remoteReads{}
	for _, from := range [][]remoteRead{s.readBefore, readState(s.Planned).remoteStates(), readState(s.StateAfter).remoteStates()} {
		newer := remoteReads{}
		for _, read := range from {
			id := tfconfig.ID{Dir: c.FolderOf(".", read.module), Addr: read.name}
			newer[id] = append(newer[id], read)
		}
		maps.Copy(reads, newer)
	}
	return reads
}

// remoteReads returns what all the steps in a folder have read.
func (b *builder) remoteReads(dir string, c *configuration) (all []remoteReads) {
	for _, s := range b.steps {
		if s.Dir == dir && c.readsRemoteState() {
			all = append(all, readsOf(s, c))
		}
	}
	return all
}

func (c *configuration) readsRemoteState() bool {
	return slices.ContainsFunc(c.All, func(d *tfconfig.Decl) bool { return strings.HasPrefix(d.Addr, "data."+remoteState+".") })
}

// A remoteBlock is a terraform_remote_state that reads files of the scenario.
type remoteBlock struct {
	tfconfig.ID
	// keys names the settings that tell its instances apart, with "" for the workspace and "*" for all of them. It is nil if
	// they all read the same.
	keys []string
}

// remoteStateEdits has each terraform_remote_state of a file read a local file. Of its settings, only those stay that are
// computed, and only if its instances read different states.
func remoteStateEdits(doc *tfconfig.Doc, file hcl.Body, reads []remoteReads) (blocks []remoteBlock, edits []tfconfig.Edit) {
	for _, b := range tfconfig.Resources(file) {
		if b.Type != "data" || b.Labels[0] != remoteState {
			continue
		}
		block, name := remoteBlock{ID: tfconfig.ID{Dir: doc.Home, Addr: b.Labels[1]}}, "remote-state-"+b.Labels[1]
		differ := slices.ContainsFunc(reads, func(step remoteReads) bool {
			return slices.ContainsFunc(step[block.ID], func(r remoteRead) bool { return string(r.Outputs) != string(step[block.ID][0].Outputs) })
		})
		if computed := computedSettings(doc.Src, b.Body); differ {
			block.keys = slices.Sorted(maps.Keys(computed))
			var sources []string
			for _, key := range block.keys {
				sources = append(sources, computed[key])
			}
			name += "-${md5(jsonencode([" + strings.Join(sources, ", ") + "]))}"
		}
		config := `{ path = "${path.module}/` + name + `.json" }`
		for setting, value := range map[string]string{"backend": `"local"`, "config": config, "workspace": `"default"`} {
			if a := tfconfig.Attribute(b.Body, setting); a != nil {
				edits = append(edits, tfconfig.EditAt(a.Expr.Range(), tfconfig.Written(a.Range, value)))
			}
		}
		blocks = append(blocks, block)
	}
	return blocks, edits
}

// computedSettings returns the source of each setting that may differ between instances, by the keys of a remoteBlock.
func computedSettings(src []byte, b hcl.Body) map[string]string {
	settings := map[string]hcl.Expression{}
	if a := tfconfig.Attribute(b, "workspace"); a != nil {
		settings[""] = a.Expr
	}
	if a := tfconfig.Attribute(b, "config"); a != nil {
		pairs, diags := hcl.ExprMap(a.Expr)
		if diags.HasErrors() {
			settings["*"] = a.Expr
		}
		for _, pair := range pairs {
			if key := tfconfig.Word(pair.Key); slices.Contains([]string{"key", "path", "prefix", "bucket", "address", "workspaces", "container_name", "schema_name", "secret_suffix"}, key) {
				settings[key] = pair.Value
			}
		}
	}
	computed := map[string]string{}
	for key, expr := range settings {
		if len(expr.Variables()) > 0 {
			computed[key] = tfconfig.Native(src, expr)
		}
	}
	return computed
}

// fileFor returns the name of the file that an instance reads, as the edited configuration computes it.
func (b remoteBlock) fileFor(read remoteRead) string {
	name := "remote-state-" + b.Addr
	if b.keys != nil {
		var config typed
		var settings map[string]json.RawMessage
		_ = json.Unmarshal(read.Config, &config) // what is missing is null
		_ = json.Unmarshal(config.Value, &settings)
		var values []json.RawMessage
		for _, key := range b.keys {
			value, isSpecial := map[string]json.RawMessage{"": read.Workspace, "*": config.Value}[key]
			if !isSpecial {
				value = settings[key]
			}
			values = append(values, value)
		}
		encoded, _ := json.Marshal(values)           // they are JSON already
		name += fmt.Sprintf("-%x", md5.Sum(encoded)) //nolint:gosec // see the import
	}
	return path.Join(b.Dir, name+".json")
}

// addRemoteStates adds the files that hold some reads.
func addRemoteStates(files map[string][]byte, blocks []remoteBlock, reads remoteReads) {
	for _, block := range blocks {
		for _, read := range reads[block.ID] {
			files[block.fileFor(read)] = stateWith(read.Outputs)
		}
	}
}

// giveRemoteStates gives a step the files that its remote states read. files has those of the steps before it.
func (b *builder) giveRemoteStates(s *step, blocks []remoteBlock, files map[string][]byte) {
	if len(blocks) == 0 {
		return
	}
	addRemoteStates(files, blocks, readsOf(s, s.original))
	maps.Copy(s.Files, files)
	if makesPlan := (s.subcommand == "plan" || s.subcommand == "apply") && s.Invocation().ReadPlan() == ""; makesPlan && s.Planned == nil && s.StateAfter == nil {
		b.draft.Notef("what %s read in %s could not be seen, so it has what the state remembers", remoteState, s)
	}
}

// stateWith returns a state that has some outputs, and nothing else.
func stateWith(outputs json.RawMessage) []byte {
	type output struct {
		Value json.RawMessage `json:"value"`
		Type  json.RawMessage `json:"type"`
	}
	var all typed
	var values, types map[string]json.RawMessage
	var object []json.RawMessage // a type is ["object", {NAME: TYPE}]
	if json.Unmarshal(outputs, &all) == nil && json.Unmarshal(all.Type, &object) == nil && len(object) > 1 {
		_, _ = json.Unmarshal(all.Value, &values), json.Unmarshal(object[1], &types)
	}
	converted := map[string]output{}
	for name, value := range values {
		converted[name] = output{value, types[name]}
	}
	data, _ := json.MarshalIndent(converted, "  ", "  ") // they are JSON already
	return fmt.Appendf(nil, "{\n  \"version\": 4,\n  \"terraform_version\": \"0.12.0\",\n  \"outputs\": %s\n}\n", data)
}
