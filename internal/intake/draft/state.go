package draft

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var stateWordRE = regexp.MustCompile(`\b(backend|cloud|state_store)("?\s*(?:"[^"\n]*"|\w+)?\s*[{:])|\b(terraform_remote_state)\b`)

// oldestRelease is the release that state says it is from. Before 0.14 a release refuses the state of a later one.
const oldestRelease = "0.12.0"

var stateReleaseRE = regexp.MustCompile(`\A(\s*{\s*"version"\s*:\s*4\s*,\s*"terraform_version"\s*:\s*")([^"]+)"`)

// takeState learns from the state files, and lets every release read them.
func (d *Draft) takeState() {
	for _, f := range d.Files {
		if !f.isState() {
			continue
		}
		if !strings.HasSuffix(f.Name, ".backup") {
			d.usage.ReadState(f.Data)
		}
		if m := stateReleaseRE.FindSubmatch(f.Data); m != nil && string(m[2]) != oldestRelease && !d.isAbout("state snapshot", "newer") {
			d.Notef("%s was written by %s; it now says %s, so that older releases read it", f.Name, m[2], oldestRelease)
			f.Data = slices.Concat(m[1], []byte(oldestRelease+`"`), f.Data[len(m[0]):])
		}
	}
}

// localise cuts every way from the configuration to state outside the work folder.
func (d *Draft) localise() {
	paths := d.paths()
	for _, f := range d.configs() {
		if f.doc().Err != nil {
			// What does not parse here may parse in some release, or after the reader's repair.
			if disarmed := stateWordRE.ReplaceAll(f.Data, []byte("disabled_$1$3$2")); !bytes.Equal(disarmed, f.Data) {
				d.Notef("%s does not parse, so what may be a backend or remote state in it is renamed to disabled_...", f.path())
				f.Data, f.parsed = disarmed, nil
			}
			continue
		}
		remote := d.remoteStates(f)
		if name := path.Join(path.Dir(f.path()), guess.RemoteStateFile); len(remote) > 0 && !paths[name] {
			paths[name] = true
			d.Files = append(d.Files, &File{Name: name, Data: madeUpState(d.usage.RemoteOutputs())})
		}
		if edits := slices.Concat(remote, d.backends(f), d.versionLimits(f)); len(edits) > 0 {
			f.Data, f.parsed = tfconfig.Splice(f.Data, edits), nil
		}
	}
}

func (d *Draft) backends(f *File) (edits []tfconfig.Edit) {
	for _, outer := range append(tfconfig.Blocks(f.body(), "terraform", 0), tfconfig.Blocks(f.body(), "run", 1)...) {
		for _, b := range slices.Concat(tfconfig.Blocks(outer.Body, "backend", 1),
			tfconfig.Blocks(outer.Body, "cloud", 0), tfconfig.Blocks(outer.Body, "state_store", 1)) {
			if b.Type == "backend" && b.Labels[0] == "local" && d.staysInside(f, tfconfig.Attribute(b.Body, "path")) &&
				d.staysInside(f, tfconfig.Attribute(b.Body, "workspace_dir")) {
				continue
			}
			edits = append(edits, tfconfig.Removal(extent(f, outer, b), "removed on import: the state is local"))
			d.Notef("%s: the %s block is replaced by local state, so that no real state is touched",
				f.path(), strings.Join(append([]string{b.Type}, b.Labels...), " "))
		}
	}
	return edits
}

// extent returns the whole range of a block. In JSON that is its type's key with the value.
func extent(f *File, outer, b *hcl.Block) hcl.Range {
	if body, ok := outer.Body.(*hclsyntax.Body); ok {
		i, _ := slices.BinarySearchFunc(body.Blocks, b.TypeRange.Start.Byte, func(b *hclsyntax.Block, at int) int {
			return b.TypeRange.Start.Byte - at
		})
		return body.Blocks[i].Range()
	}
	at := b.TypeRange
	at.End.Byte += bytes.IndexByte(f.Data[at.End.Byte:], ':') + 1
	decoder := json.NewDecoder(bytes.NewReader(f.Data[at.End.Byte:]))
	if decoder.Decode(new(json.RawMessage)) == nil {
		at.End.Byte += int(decoder.InputOffset())
	}
	return at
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
	sources := tfconfig.Blocks(f.body(), "data", 2)
	for _, check := range tfconfig.Blocks(f.body(), "check", 1) {
		sources = append(sources, tfconfig.Blocks(check.Body, "data", 2)...)
	}
	for _, b := range sources {
		if b.Labels[0] != "terraform_remote_state" || d.readsLocalState(f, b.Body) {
			continue
		}
		// An override file may give any one of these alone, so each is replaced by itself.
		config := fmt.Sprintf(`{ "path": "${path.module}/%s" }`, guess.RemoteStateFile)
		for name, value := range map[string]string{"backend": `"local"`, "config": config, "workspace": `"default"`} {
			if a := tfconfig.Attribute(b.Body, name); a != nil {
				edits = append(edits, tfconfig.EditAt(a.Expr.Range(), value))
			}
		}
		d.Notef("%s: data.terraform_remote_state.%s reads %s in place of real state; its outputs are made up",
			f.path(), b.Labels[1], guess.RemoteStateFile)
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

func madeUpState(outputs map[string]cty.Value) []byte {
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
