// Package repair mends a draft where a diagnostic points, so that it can run.
//
// A report's configuration is mostly an excerpt. Each repair answers one kind of diagnostic with the
// least change: it declares what is missing (declare.go), mends the text (syntax.go), or changes an
// argument (arguments.go). A repair need not finish the job, since the next run gives the next
// diagnostic. A value that is missing becomes a variable of the root module, for which the draft
// makes one up that fits its uses.
//
// What a later release refuses cannot be mended by adding to it, so that is cut out (cut.go). The caller
// decides which diagnostics are to be repaired.
package repair

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/judge"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// fileName is the file that holds a module's added declarations.
const fileName = "repairs.tf"

// A site is a diagnostic and the place in a draft that it points at.
type site struct {
	observe.Diagnostic
	draft *draft.Draft
	// built is the scenario that ran, and step its line that failed.
	built *script.Program
	step  script.Step
	// dir is the module's folder and path the file, both from the top. path is "" if there is no place.
	dir, path string
	// source is the version of the file that was in place, and line the place's number in it.
	source string
	line   int
	// write replaces that version.
	write func(source string)
}

// A rule repairs the errors of a class. mend returns what it did, or "".
type rule struct {
	class observe.Class
	mend  func(*site) string
	kind  judge.AssumptionKind
}

func rules() []rule {
	return []rule{
		{observe.UndeclaredVariable, (*site).variable, judge.Repair},
		{observe.UndeclaredLocal, (*site).local, judge.Repair},
		{observe.UndeclaredBlock, (*site).block, judge.Invention},
		{observe.NoModule, (*site).module, judge.Invention},
		{observe.NoAttribute, (*site).output, judge.Invention},
		{observe.NoProviderConfiguration, (*site).provider, judge.Repair},
		{observe.NoFile, (*site).file, judge.Invention},
		{observe.NoArgument, (*site).argument, judge.Repair},
		{observe.NoBlock, (*site).nestedBlock, judge.Repair},
		{observe.Unsupported | observe.ReadOnly, (*site).unsupported, judge.Repair},
		{observe.WrongType, (*site).retype, judge.Repair},
		{observe.NoValue, (*site).value, judge.Repair},
		{observe.SensitiveOutput, (*site).sensitive, judge.Repair},
		{observe.Duplicate, (*site).duplicate, judge.Invention},
		{observe.ProgramFailed, (*site).program, judge.Invention},
		{observe.Unclosed, (*site).unclosed, judge.Invention},
		{observe.BadSyntax, (*site).placeholder, judge.Repair},
		{observe.BadSyntax, (*site).stray, judge.Repair},
		{observe.BadValue, (*site).madeUp, judge.Repair},
	}
}

// Mend repairs what it can of some errors that a line of a draft's scenario gave, and returns what it did.
func Mend(d *draft.Draft, built *script.Program, line int, errors []observe.Diagnostic) (done judge.Assumptions) {
	const most = 100
	for _, diagnostic := range errors[:min(len(errors), most)] {
		for _, r := range rules() {
			if !diagnostic.Is(r.class) {
				continue
			}
			if did := r.mend(locate(d, built, line, diagnostic)); did != "" {
				done = append(done, judge.Assumption{Kind: r.kind, Note: did})
				break
			}
		}
	}
	return done
}

func locate(d *draft.Draft, built *script.Program, line int, diagnostic observe.Diagnostic) *site {
	at := built.StepAt(line)
	s := &site{Diagnostic: diagnostic, draft: d, built: built, step: built.Steps[at]}
	s.dir = s.root()
	if diagnostic.File == "" {
		return s
	}
	name, ran := path.Join(s.dir, diagnostic.File), ""
	s.dir = tfconfig.ModuleDir(name)
	if f, found := built.File(name); found {
		ran = string(f.Data)
	}
	if f := d.File(name); f != nil {
		s.source, s.write = string(f.Data), func(source string) { f.Data = []byte(source) }
	}
	// Each copy before the step has put the next version in place.
	next := 0
	for _, step := range built.Steps[:at] {
		if step.Command != "cp" || strings.TrimPrefix(step.Operands[1], "${WORK}/") != name {
			continue
		}
		f, _ := built.File(strings.TrimPrefix(step.Operands[0], "${WORK}/"))
		next += slices.IndexFunc(d.Steps[next:], func(c shell.Command) bool { return c.Kind == shell.Write && c.Name == name }) + 1
		version := &d.Steps[next-1]
		ran, s.source, s.write = string(f.Data), version.Value, func(source string) { version.Value = source }
	}
	// Building a draft, and an earlier repair, may have moved the line.
	if s.line = sameLine(ran, diagnostic.Line, s.source); s.line > 0 && s.write != nil {
		s.path = name
	}
	return s
}

// sameLine returns the number in one text of a line of another, or 0.
func sameLine(from string, number int, to string) (found int) {
	lines := strings.Split(from, "\n")
	if number < 1 || number > len(lines) {
		return 0
	}
	wanted, earlier := lines[number-1], 0
	for _, line := range lines[:number-1] {
		if line == wanted {
			earlier++
		}
	}
	for i, line := range strings.Split(to, "\n") {
		if line == wanted && earlier >= 0 {
			found, earlier = i+1, earlier-1
		}
	}
	return found
}

// root returns the folder of the root module that the step ran in.
func (s *site) root() string {
	if s.step.Terraform == nil {
		return s.step.Dir
	}
	return path.Join(s.step.Dir, s.step.Terraform.Chdir)
}

var quotedRE = text.Regexp(`"([^"\s]+)"`)

// names returns what the detail has in quotes, as far as it can be the name of a declaration.
func (s *site) names() (names []string) {
	for _, m := range quotedRE().FindAllStringSubmatch(s.Detail, -1) {
		if hclsyntax.ValidIdentifier(m[1]) {
			names = append(names, m[1])
		}
	}
	return names
}

// name returns the first of names, or "".
func (s *site) name() string { return cmp.Or(s.names()...) }

func (s *site) doc() *tfconfig.Doc { return tfconfig.ParseDoc(s.path, s.path, []byte(s.source)) }

func (s *site) holds(r hcl.Range) bool { return r.Start.Line <= s.line && s.line <= r.End.Line }

// blocks returns the blocks around the place, outermost first.
func (s *site) blocks() (around []*hclsyntax.Block) {
	if s.path == "" || s.doc().IsJSON {
		return nil
	}
	for body := s.doc().Body; ; {
		i := slices.IndexFunc(body.Blocks, func(b *hclsyntax.Block) bool { return s.holds(b.Range()) })
		if i < 0 {
			return around
		}
		around, body = append(around, body.Blocks[i]), body.Blocks[i].Body
	}
}

// attribute returns the argument at the place, or nil.
func (s *site) attribute() *hclsyntax.Attribute {
	around := s.blocks()
	if len(around) == 0 {
		return nil
	}
	for _, a := range tfconfig.Attributes(around[len(around)-1].Body) {
		if s.holds(a.Range()) {
			return a
		}
	}
	return nil
}

func (s *site) edit(edits ...tfconfig.Edit) {
	s.write(string(tfconfig.Splice([]byte(s.source), edits)))
}

// add puts declarations in a module, and reports whether they are new.
func (s *site) add(dir, format string, args ...any) bool {
	name, declaration := path.Join(dir, fileName), fmt.Sprintf(format, args...)+"\n"
	f := s.draft.File(name)
	switch {
	case draft.Leaves(".", name), strings.Contains("/"+name, "/.terraform/"):
		return false
	case f == nil:
		s.draft.Files = append(s.draft.Files, &draft.File{Name: name, Data: []byte(declaration)})
	case strings.Contains(string(f.Data), declaration):
		return false
	default:
		f.Data = slices.Concat(f.Data, []byte("\n"+declaration))
	}
	return true
}

// in says which module a repair was made in, unless that is the root.
func (s *site) in() string {
	if s.dir == s.root() {
		return ""
	}
	return " in " + s.dir
}

// saying returns a sentence about some things, or "" if there are none.
func saying(format string, things []string) string {
	if len(things) == 0 {
		return ""
	}
	return fmt.Sprintf(format, text.List(slices.Compact(things), "and"))
}

func address(b *hclsyntax.Block) string {
	if b.Type == "resource" {
		return strings.Join(b.Labels, ".")
	}
	return strings.Join(append([]string{b.Type}, b.Labels...), ".")
}
