package draft

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var stateWordRE = text.Regexp(`\b(backend|cloud|state_store)("?\s*(?:"[^"\n]*"|\w+)?\s*[{:])|\b(terraform_remote_state)\b`)

// oldestRelease is the release that state says it is from. Before 0.14 a release refuses the state of a later one.
const oldestRelease = "0.12.0"

var stateReleaseRE = text.Regexp(`\A(\s*{\s*"version"\s*:\s*4\s*,\s*"terraform_version"\s*:\s*")([^"]+)"`)

// takeState learns from the state files, and lets every release read them.
func (d *Draft) takeState() {
	for _, f := range d.Files {
		if !f.isState() {
			continue
		}
		if !strings.HasSuffix(f.Name, ".backup") {
			d.usage.ReadState(f.Data)
		}
		if m := stateReleaseRE().FindSubmatch(f.Data); m != nil && string(m[2]) != oldestRelease && !d.isAbout("state snapshot", "newer") {
			d.Notef("%s was written by %s; it now says %s, so that older releases read it", f.Name, m[2], oldestRelease)
			f.Data = slices.Concat(m[1], []byte(oldestRelease+`"`), f.Data[len(m[0]):])
		}
	}
}

// localise cuts every way from the configuration to state outside the work folder.
func (d *Draft) localise() {
	for _, f := range d.configs() {
		if f.doc().Err != nil {
			// What does not parse here may parse in some release, or after the reader's repair.
			if disarmed := stateWordRE().ReplaceAll(f.Data, []byte("disabled_$1$3$2")); !bytes.Equal(disarmed, f.Data) {
				d.Notef("%s does not parse, so what may be a backend or remote state in it is renamed to disabled_...", f.path())
				f.Data, f.parsed = disarmed, nil
			}
			continue
		}
		if edits := slices.Concat(d.remoteStates(f), d.backends(f), d.versionLimits(f)); len(edits) > 0 {
			f.Data, f.parsed = tfconfig.Splice(f.Data, edits), nil
		}
	}
}

func (d *Draft) backends(f *File) (edits []tfconfig.Edit) {
	for _, outer := range append(tfconfig.Blocks(f.body(), "terraform", 0), tfconfig.Blocks(f.body(), "run", 1)...) {
		for _, b := range slices.Concat(tfconfig.Blocks(outer.Body, "backend", 1),
			tfconfig.Blocks(outer.Body, "cloud", 0), tfconfig.Blocks(outer.Body, "state_store", 1)) {
			if b.Type == "backend" && b.Labels[0] == "local" && d.keeps(f, b.Body) {
				continue
			}
			edits = append(edits, tfconfig.Removal(tfconfig.Extent(f.Data, outer.Body, b), "removed on import: the state is local"))
			d.Notef("%s: the %s block is replaced by local state, so that no real state is touched",
				f.path(), strings.Join(append([]string{b.Type}, b.Labels...), " "))
		}
	}
	return edits
}

// keeps reports whether a file's local backend can stay, because its state is in the work folder.
func (d *Draft) keeps(f *File, backend hcl.Body) bool {
	return d.staysInside(f, tfconfig.Attribute(backend, "path")) && d.staysInside(f, tfconfig.Attribute(backend, "workspace_dir"))
}

// statePath returns the file, from the root module dir, in which a run keeps the state of a workspace.
func (d *Draft) statePath(dir, workspace string) string {
	var kept hcl.Body
	for _, f := range d.configs() {
		if path.Dir(f.Name) != dir {
			continue
		}
		if backend := tfconfig.LocalBackend(f.body()); backend != nil && d.keeps(f, backend) {
			kept = backend
		}
	}
	return tfconfig.StatePath(kept, workspace)
}

// staysInside reports whether a path is absent, or is sure to be in the work folder from whichever
// folder the steps use it.
func (d *Draft) staysInside(f *File, a *hcl.Attribute) bool {
	if a == nil {
		return true
	}
	p := tfconfig.PathOf(a.Expr)
	if strings.HasSuffix(f.path(), ".json") {
		p.Pattern = strings.ReplaceAll(tfconfig.String(a.Expr), "{", "*")
	}
	dir := path.Dir(f.path())
	return p.Pattern != "" && !strings.Contains(p.Pattern, "*") && !Leaves(dir, p.Pattern) &&
		(p.InModule || dir == d.Dir || !Leaves(".", p.Pattern) || len(d.model().Callers(dir)) == 0)
}

func (d *Draft) remoteStates(f *File) (edits []tfconfig.Edit) {
	for _, b := range tfconfig.Resources(f.body()) {
		if b.Type != "data" || b.Labels[0] != "terraform_remote_state" || d.readsLocalState(f, b.Body) {
			continue
		}
		address := "data.terraform_remote_state." + b.Labels[1]
		file, how := "remote-state-"+b.Labels[1]+".json", "those that the state has for it"
		outputs, areKnown := d.usage.StoredOutputs(b.Labels[1])
		if !areKnown || !hclsyntax.ValidIdentifier(b.Labels[1]) {
			file, how, outputs = guess.RemoteStateFile, "made up", d.usage.RemoteOutputs()
			d.Lacks(result.Unchecked{Input: address, Why: "has made-up outputs", Mend: "give --state FILE with this module's own state, which records them"})
		}
		if name := path.Join(path.Dir(f.path()), file); d.File(name) == nil {
			d.Files = append(d.Files, &File{Name: name, Data: stateWith(outputs)})
		}
		// An override file may give any one of these alone, so each is replaced by itself.
		config := fmt.Sprintf(`{ "path": "${path.module}/%s" }`, file)
		for name, value := range map[string]string{"backend": `"local"`, "config": config, "workspace": `"default"`} {
			if a := tfconfig.Attribute(b.Body, name); a != nil {
				edits = append(edits, tfconfig.EditAt(a.Expr.Range(), value))
			}
		}
		d.Notef("%s: %s reads %s in place of real state; its outputs are %s", f.path(), address, file, how)
	}
	return edits
}

func (d *Draft) readsLocalState(f *File, body hcl.Body) bool {
	if tfconfig.Setting(body, "backend") != "local" {
		return false
	}
	config := tfconfig.Attribute(body, "config")
	if config == nil {
		return true
	}
	pairs, diags := hcl.ExprMap(config.Expr)
	return !diags.HasErrors() && !slices.ContainsFunc(pairs, func(pair hcl.KeyValuePair) bool {
		return !d.staysInside(f, &hcl.Attribute{Expr: pair.Value})
	})
}

func stateWith(outputs map[string]cty.Value) []byte {
	type output struct {
		Value ctyjson.SimpleJSONValue `json:"value"`
		Type  cty.Type                `json:"type"`
	}
	state := struct {
		Version   int               `json:"version"`
		Release   string            `json:"terraform_version"`
		Outputs   map[string]output `json:"outputs"`
		Resources []string          `json:"resources"`
	}{4, oldestRelease, map[string]output{}, []string{}}
	for name, v := range outputs {
		state.Outputs[name] = output{ctyjson.SimpleJSONValue{Value: v}, v.Type()}
	}
	data, _ := json.MarshalIndent(state, "", "  ") // known values of concrete types always marshal
	return append(data, '\n')
}

// versionLimits removes a required_version that has an upper end, which would leave bisect nothing
// to try. One that has only a lower end stays.
func (d *Draft) versionLimits(f *File) (edits []tfconfig.Edit) {
	if d.isAbout("Core version") {
		return nil
	}
	for _, b := range tfconfig.Blocks(f.body(), "terraform", 0) {
		a := tfconfig.Attribute(b.Body, "required_version")
		if a == nil {
			continue
		}
		switch constraint := strings.TrimSpace(tfconfig.Word(a.Expr)); {
		case constraint == "":
		case strings.HasPrefix(constraint, ">") && !strings.Contains(constraint, ","):
			d.require(constraint)
		default:
			edits = append(edits, tfconfig.Removal(a.Range, "required_version was removed on import"))
			d.Notef("%s: required_version %q is removed, so that other releases can be tried", f.path(), constraint)
		}
	}
	return edits
}

// require has the scenario skip the releases that a lower bound refuses, so that the refusal cannot
// pass for the bug. Terraform lets a prerelease meet the bound of its release, and a set does not.
func (d *Draft) require(bound string) {
	set, err := scenario.ParseSet(bound)
	bound = oneLine(bound, 100)
	if err == nil && (d.Reported.IsZero() || set.Admits(d.Reported)) && !slices.Contains(d.requires, bound) {
		d.requires = append(d.requires, bound)
	}
}
