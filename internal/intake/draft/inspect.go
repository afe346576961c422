package draft

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var runsCodeRE = text.Regexp(`provisioner\s+"?(local-exec|remote-exec|file)\b|data\s+"?(external)\b|"(local-exec|remote-exec)"\s*:`)

// inspect notes what the configuration needs and lacks, and what it would do to the machine.
func (d *Draft) inspect() {
	paths, model, modules := d.paths(), d.model(), map[string]bool{}
	for _, f := range d.configs() {
		modules[path.Dir(f.path())] = true
	}
	mayLackFiles := slices.ContainsFunc(model.All, readsFiles)
	undeclared := map[*tfconfig.Doc][]string{}
	for _, r := range model.Required() {
		if doc := r.From.Doc; doc.Kind == tfconfig.Config && !doc.IsJSON && len(model.Declared(r.Target)) == 0 {
			undeclared[doc] = append(undeclared[doc], r.Target.Addr)
		}
	}
	for _, f := range d.configs() {
		name, dir := f.path(), f.doc().Home
		if err := f.doc().Err; err != nil {
			d.incomplete = true
			d.Notef("%s does not parse: %v", name, err)
		}
		for _, c := range tfconfig.Calls(f.doc().Body) {
			if source, isLocal := c.Dir(dir); isLocal && !modules[source] && !strings.HasPrefix(c.Source, notCopied) {
				d.missingf("the module %s, which %s calls", c.Source, name)
			} else if !isLocal && c.Source != "" {
				d.missingf("the module %s, which %s calls; init will try to download it", c.Source, name)
			}
		}
		for _, p := range tfconfig.Paths(f.doc().Body) {
			target, isInProject := d.Origin.inCopy(p.Pattern)
			if !isInProject {
				target = path.Join(p.From(d.Dir, dir), p.Pattern)
			}
			// A template may read more files.
			mayLackFiles = mayLackFiles || (p.Function == "templatefile" && d.File(target) != nil && bytes.Contains(d.File(target).Data, []byte("file(")))
			mayLackFiles = mayLackFiles || (p.Function != "" && strings.Contains(p.Pattern, "*"))
			if p.Function != "" && p.Function != "fileexists" && !strings.Contains(p.Pattern, "*") && !paths[target] {
				d.missingf("the file %s, which %s reads", path.Clean(p.Pattern), name)
			}
		}
		for _, address := range undeclared[f.doc()] {
			d.missingf("%s, which %s refers to", address, name)
		}
		if d.Origin == nil {
			if m := runsCodeRE().FindStringSubmatch(string(f.Data)); m != nil {
				d.Notef("%s uses %s, which runs what its author chose; read it before you run it outside the sandbox", name, m[1]+m[2]+m[3])
			}
		}
	}
	if mayLackFiles {
		d.mark(guess.FilesMark)
	}
}

// readsFiles reports whether a declaration has a real provider read a file or a folder.
func readsFiles(c *tfconfig.Decl) bool {
	if strings.HasPrefix(c.Addr, "data.terraform_remote_state.") {
		return !strings.Contains(string(c.Doc.Src), guess.RemoteStateFile)
	}
	return c.Provider() == "archive" || (c.Provider() == "local" && (c.Block.Type == "data" || c.Arg("source") != nil))
}

// Hazards names the lines of someone's finished scenario that a draft would never hold, because
// they run a program or reach outside the work folder.
func Hazards(s *script.Program) []string {
	var d Draft
	for _, l := range s.Steps {
		switch {
		case l.Program != nil && l.Terraform == nil:
			d.Notef("line %d runs a program: %s", l.Number, l.Text)
		case l.Command == "env":
			if slices.ContainsFunc(l.Operands, func(a string) bool {
				name, _, _ := strings.Cut(a, "=")
				return !allowedVariableRE().MatchString(name) || strings.HasPrefix(name, "TF_CLI_ARGS")
			}) {
				d.Notef("line %d sets a variable that may change what is run: %s", l.Number, l.Text)
			}
		case l.Terraform != nil, l.Role() == script.ChangesFiles, l.Command == "stdin":
			if _, changes := confine(l.Operands, "", "."); len(changes) > 0 {
				d.Notef("line %d may reach outside the work folder: %s", l.Number, l.Text)
			}
		}
	}
	for _, f := range s.Files {
		number := f.Line
		for line := range bytes.Lines(f.Data) {
			number++
			if runsCodeRE().Match(line) {
				d.Notef("line %d runs a program: %s", number, line)
			} else if stateWordRE().Match(line) && !bytes.Contains(line, []byte(`"local"`)) &&
				!bytes.Contains(line, []byte("terraform_remote_state.")) {
				d.Notef("line %d may reach real state: %s", number, line)
			}
		}
	}
	if len(d.notes) == 0 {
		return nil
	}
	return append(d.Notes(), "a scenario is code, and this one is kept as it is; read those lines before you run it outside the sandbox")
}
