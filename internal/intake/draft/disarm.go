package draft

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// outside is the folder, in a root module of the copy, for what the project writes outside itself.
const outside = "outside-the-project"

// writtenPath returns the argument that names what a type of a real provider writes and deletes, or "".
func writtenPath(mode, typeName string) string {
	return map[string]string{
		"resource local_file": "filename", "resource local_sensitive_file": "filename", "resource template_dir": "destination_dir",
		"resource archive_file": "output_path", "data archive_file": "output_path",
	}[mode+" "+typeName]
}

var provisionerWordRE = text.Regexp(`\bprovisioner("?\s*(?:"[^"\n]*"|[\w-]+)?\s*[{:])`)

// disarm keeps the copy of a project from doing to the machine what the project does, even outside the sandbox.
func (d *Draft) disarm() {
	if d.Origin == nil {
		return
	}
	for _, f := range d.Files {
		var edits []tfconfig.Edit
		switch {
		case f.isState():
			edits = d.redirectStored(f)
		case !tfconfig.IsConfig(f.path()):
		case f.doc().Err == nil:
			edits = slices.Concat(d.silence(f), d.redirect(f), d.withhold(f))
		case !d.Origin.RunProvisioners && provisionerWordRE().Match(f.Data):
			// What does not parse here may parse in some release.
			d.Notef("%s does not parse, so what may be a provisioner in it is renamed to disabled_provisioner", f.path())
			f.Data, f.parsed = provisionerWordRE().ReplaceAll(f.Data, []byte("disabled_provisioner$1")), nil
		}
		if len(edits) > 0 {
			f.Data, f.parsed = tfconfig.Splice(f.Data, edits), nil
		}
	}
}

// silence returns the edits that make a file's provisioners print their commands.
func (d *Draft) silence(f *File) (edits []tfconfig.Edit) {
	for _, b := range slices.Concat(tfconfig.Resources(f.body()), tfconfig.Blocks(f.body(), "removed", 0)) {
		edits = append(edits, tfconfig.PrintOnly(f.Data, b)...)
		if b.Type == "data" && (b.Labels[0] == "external" || b.Labels[0] == "local_command") {
			d.mark(guess.ProgramsMark)
			d.Notef("%s: data.%s runs its program, since its result is needed; only the sandbox confines it", f.path(), strings.Join(b.Labels, "."))
		}
	}
	// This action is the local provider's form of local-exec.
	for _, action := range tfconfig.Blocks(f.body(), "action", 2) {
		for _, config := range tfconfig.Blocks(action.Body, "config", 0) {
			if a := tfconfig.Attribute(config.Body, "command"); a != nil && action.Labels[0] == "local_command" {
				edits = append(edits, tfconfig.EditAt(a.Expr.Range(), `"echo"`))
			}
		}
	}
	switch {
	case len(edits) == 0:
		return nil
	case d.Origin.RunProvisioners:
		d.mark(guess.ProgramsMark)
		return nil
	case d.isAbout("rovisioner", "-exec", "running command", "exit status"):
		d.gap = "the symptom is about a provisioner, and none is run without --run-provisioners"
	}
	d.mark(guess.FilesMark) // a provisioner may make a file that is read later
	d.Notef("%s: provisioners print their commands and do not run them; --run-provisioners lets them run", f.path())
	return edits
}

// notCopied starts the source that stands for a module which is not in the copy.
const notCopied = "./module-not-copied/"

// withhold returns the edits that keep init from getting a module that is not in the copy, and so is not disarmed.
func (d *Draft) withhold(f *File) (edits []tfconfig.Edit) {
	for _, call := range tfconfig.Calls(f.body()) {
		source := tfconfig.Attribute(call.Body, "source")
		if _, isLocal := call.Dir("."); isLocal || source == nil || d.Origin.RunProvisioners {
			continue
		}
		edits = append(edits, tfconfig.EditAt(source.Expr.Range(), strconv.Quote(notCopied+call.Name)))
		if version := tfconfig.Attribute(call.Body, "version"); version != nil {
			edits = append(edits, tfconfig.Removal(version.Range, "version was removed on import"))
		}
		d.missingf("the module %s, which %s calls; run terraform init in the project first, or give --fetch-modules",
			tfconfig.Native(f.Data, source.Expr), f.path())
	}
	return edits
}

// redirect returns the edits that keep what a file's resources write inside the copy.
func (d *Draft) redirect(f *File) (edits []tfconfig.Edit) {
	for _, b := range tfconfig.Resources(f.body()) {
		a := tfconfig.Attribute(b.Body, writtenPath(b.Type, b.Labels[0]))
		if a == nil {
			continue
		}
		source, address := tfconfig.Native(f.Data, a.Expr), strings.Join(b.Labels, ".")
		expr, _ := hclsyntax.ParseExpression([]byte(source), "", hcl.InitialPos)
		if call, ok := expr.(*hclsyntax.FunctionCallExpr); ok && call.Name == "abspath" && len(call.Args) == 1 {
			expr = call.Args[0]
		}
		p := tfconfig.PathOf(expr)
		switch isKnown := !strings.Contains(p.Pattern, "*"); {
		case isKnown && !d.leavesCopy(p.From(d.shallowestRoot(), f.doc().Home), p.Pattern):
		case isKnown && tfconfig.String(expr) != "":
			edits = append(edits, tfconfig.EditAt(a.Expr.Range(), strconv.Quote(redirected(p.Pattern))))
			d.Notef("%s: %s would write outside the project, and now writes under %s", f.path(), address, outside)
		default:
			edits = append(edits, tfconfig.EditAt(a.Expr.Range(), tfconfig.Written(a.Range, d.redirectedLate(source))))
			d.Notef("%s: %s computes its %s; one outside the project now leads under %s", f.path(), address, a.Name, outside)
		}
	}
	return edits
}

// upwardRE matches what could lead out of the folder that a path is put under.
var upwardRE = text.Regexp(`\.\.|:|^[/\\]`)

// redirected returns the path in the copy for one that leaves it.
func redirected(name string) string { return outside + "/" + upwardRE().ReplaceAllString(name, "_") }

// redirectedLate is redirected for a path that only a run knows, as an expression. It leaves one inside the work
// folder as it is. From any other it drops the two folders above that one, whose names differ in each run.
func (d *Draft) redirectedLate(source string) string {
	above := func(levels int) string {
		return fmt.Sprintf("abspath(%q)", path.Clean(strings.Repeat("../", depth(d.shallowestRoot())+levels)))
	}
	isInside := fmt.Sprintf(`trimprefix(abspath(name), "${%s}/") != abspath(name)`, above(0))
	moved := fmt.Sprintf(`replace(trimprefix(trimprefix(name, %s), %s), %q, "_")`, above(1), above(2), "/"+upwardRE().String()+"/")
	return fmt.Sprintf(`[for name in [%s] : %s ? name : "%s/${%s}"][0]`, source, isInside, outside, moved)
}

// leavesCopy reports whether a path, taken from the folder dir, leads neither into the project nor into its copy.
func (d *Draft) leavesCopy(dir, name string) bool {
	_, isInProject := d.Origin.inCopy(name)
	return Leaves(dir, name) && !isInProject
}

func depth(dir string) int {
	if dir == "." {
		return 0
	}
	return strings.Count(dir, "/") + 1
}

// shallowestRoot returns the root module from which a relative path leaves the copy soonest.
func (d *Draft) shallowestRoot() string {
	shallowest := d.Dir
	for dir := range d.Origin.Roots {
		if depth(dir) < depth(shallowest) {
			shallowest = dir
		}
	}
	return shallowest
}

var storedStringRE = text.Regexp(`"(?:filename|output_path|destination_dir)"\s*:\s*("(?:[^"\\]|\\.)*")`)

// redirectStored is redirect for a state, whose objects would be deleted at the paths that it has for them.
func (d *Draft) redirectStored(f *File) (edits []tfconfig.Edit) {
	var state struct {
		Resources []struct {
			Mode, Type string
			Instances  []struct{ Attributes map[string]json.RawMessage }
		}
	}
	_ = json.NewDecoder(bytes.NewReader(f.Data)).Decode(&state) // what cannot be read is Terraform's to report
	leaving := map[string]string{}
	for _, r := range state.Resources {
		for _, instance := range r.Instances {
			var name string
			stored := instance.Attributes[writtenPath(strings.Replace(r.Mode, "managed", "resource", 1), r.Type)]
			if json.Unmarshal(stored, &name) == nil && d.leavesCopy(d.shallowestRoot(), name) {
				encoded, _ := json.Marshal(redirected(name)) // a string always encodes
				leaving[string(stored)] = string(encoded)
			}
		}
	}
	for _, m := range storedStringRE().FindAllSubmatchIndex(f.Data, -1) {
		if name, ok := leaving[string(f.Data[m[2]:m[3]])]; ok {
			edits = append(edits, tfconfig.Edit{Start: m[2], End: m[3], Text: name})
			d.Notef("%s has files outside the project, which are now under %s", f.Name, outside)
		}
	}
	return edits
}
