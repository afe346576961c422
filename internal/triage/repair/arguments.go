package repair

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/infer"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// isProviders reports whether a provider's schema says what belongs in the innermost of some blocks.
// What Terraform's own blocks lack or refuse is a matter of the release, and no repair's.
func isProviders(around []*hclsyntax.Block) bool {
	if len(around) == 0 || !slices.Contains([]string{"resource", "data", "ephemeral", "provider"}, around[0].Type) {
		return false
	}
	return !slices.ContainsFunc(around[1:], func(b *hclsyntax.Block) bool { return tfconfig.IsMeta(around[0].Type, b.Type) })
}

// call returns the module block at the place, or nil.
func (s *site) call() *tfconfig.Decl {
	for _, c := range s.model().Decls {
		if c.Block.Type == "module" && c.Doc.Name == s.path && s.holds(c.Range()) {
			return c
		}
	}
	return nil
}

// argument gives a block an argument that it must have.
func (s *site) argument() string {
	around, name := s.blocks(), s.name()
	if len(around) == 0 || name == "" || around[len(around)-1].Body.Attributes[name] != nil {
		return ""
	}
	value := infer.Example(cty.String, name)
	if s.call() != nil && name != "source" {
		value = s.standFor(s.dir, name)
	} else if !isProviders(around) {
		return ""
	}
	s.edit(tfconfig.Insert(around[len(around)-1], name+" = "+value)...)
	return fmt.Sprintf("gave %s a made-up %s", address(around[0]), name)
}

func (s *site) nestedBlock() string {
	around, name := s.blocks(), s.name()
	if !isProviders(around) || name == "" || strings.Contains(s.source, `dynamic "`+name) {
		return ""
	}
	s.edit(tfconfig.Insert(around[len(around)-1], name+" {}")...)
	return fmt.Sprintf("gave %s a block %s", address(around[0]), name)
}

// unsupported declares the variable that a module lacks, or removes what a provider's type does not have.
func (s *site) unsupported() string {
	around, name := s.blocks(), s.name()
	if c := s.call(); c != nil && c.Child != "" && s.attribute() != nil && !tfconfig.IsMeta("module", name) {
		if s.add(c.Child, "variable %q {}", name) {
			return fmt.Sprintf("declared var.%s in %s", name, c.Child)
		}
		return ""
	}
	if !isProviders(around) || tfconfig.IsMeta(around[0].Type, name) {
		return ""
	}
	inner := around[len(around)-1]
	switch a := s.attribute(); {
	case a != nil && (a.Name == name || !strings.HasPrefix(s.Summary, "Unsupported")):
		s.edit(s.doc().Delete(a.Range()))
		name = a.Name
	case len(around) > 1 && (inner.Type == name || slices.Equal(inner.Labels, []string{name})):
		s.edit(s.doc().Delete(inner.Range()))
	default:
		return ""
	}
	return fmt.Sprintf("removed %s from %s, whose type does not take it", name, address(around[0]))
}

// A shape is a type of value, with the words in which an error asks for it.
type shape struct {
	words string
	ty    cty.Type
}

// shapes returns them in the order in which they are tried, if no error asks for one.
func shapes() []shape {
	return []shape{
		{`\bstring\b`, cty.String}, {`\b(?:list|set|tuple|sequence)\b`, cty.List(cty.String)}, {`\bmap\b`, cty.Map(cty.String)},
		{`\bnumber\b`, cty.Number}, {`\bbool\b`, cty.Bool}, {`(?:list|set) of number`, cty.List(cty.Number)},
		{`(?:list|set) of (?:object|map)`, cty.List(cty.EmptyObject)}, {`\bobject\b`, cty.EmptyObject}, {`\bempty\b`, cty.EmptyTuple},
	}
}

// askedFor returns that of some shapes which the diagnostic names first, and in the most words.
func (s *site) askedFor(among []shape) (best shape, isNamed bool) {
	at := []int{len(s.Detail), 0}
	for _, one := range among {
		if m := regexp.MustCompile(one.words).FindStringIndex(s.Detail); m != nil && cmp.Or(m[0]-at[0], at[1]-m[1]) < 0 {
			best, at, isNamed = one, m, true
		}
	}
	return best, isNamed
}

// retype replaces a constant of the wrong type.
func (s *site) retype() string {
	a := s.attribute()
	wanted, isNamed := s.askedFor(shapes())
	if a == nil || !isNamed || len(a.Expr.Variables()) > 0 || !isProviders(s.blocks()) {
		return ""
	}
	value := infer.Example(wanted.ty, a.Name)
	if s.doc().Text(a.Expr.Range()) == value {
		return ""
	}
	s.edit(tfconfig.EditAt(a.Expr.Range(), value))
	return fmt.Sprintf("set %s of %s to %s, for its type", a.Name, address(s.blocks()[0]), value)
}

// values returns the file of made-up values, which the draft then no longer writes itself.
func (s *site) values() *draft.File {
	name := path.Join(s.root(), guess.VariablesFile)
	if s.draft.File(name) == nil {
		built, _ := s.built.File(name)
		s.draft.Files = append(s.draft.Files, &draft.File{Name: name, Data: built.Data})
	}
	return s.draft.File(name)
}

// value gives a variable of the root module one.
func (s *site) value() string {
	name := s.name()
	if name == "" {
		return ""
	}
	f := s.values()
	if tfconfig.ParseDoc(f.Name, f.Name, f.Data).Body.Attributes[name] != nil {
		return ""
	}
	f.Data = fmt.Appendf(slices.Clip(f.Data), "%s = %s\n", name, infer.Example(cty.String, name))
	return "made up a value for var." + name
}

// madeUp tries another value for a variable whose made-up one leads to the error. The values come in a
// fixed order, so none is tried twice.
func (s *site) madeUp() string {
	g, found := guess.Behind(s.built.Scenario, observe.Observation{Exit: 1, Diagnostics: []observe.Diagnostic{s.Diagnostic}})
	name, isVariable := strings.CutPrefix(g.Subject, "var.")
	if !found || !isVariable || s.Is(observe.NoFile) || path.Base(g.File) != guess.VariablesFile {
		return ""
	}
	f := s.values()
	doc := tfconfig.ParseDoc(f.Name, f.Name, f.Data)
	a := doc.Body.Attributes[name]
	ran, _ := s.built.File(f.Name)
	if a == nil || string(ran.Data) != string(f.Data) { // another error of this run has changed it
		return ""
	}
	now := observe.Flatten(doc.Text(a.Expr.Range()))
	rest := shapes()[slices.IndexFunc(shapes(), func(one shape) bool { return infer.Example(one.ty, name) == now })+1:]
	if len(rest) == 0 {
		return ""
	}
	next, isNamed := s.askedFor(rest)
	if !isNamed {
		next = rest[0]
	}
	f.Data = tfconfig.Splice(f.Data, []tfconfig.Edit{tfconfig.EditAt(a.Expr.Range(), infer.Example(next.ty, name))})
	return "made up another value for var." + name
}

func (s *site) sensitive() string {
	around := s.blocks()
	if len(around) != 1 || around[0].Type != "output" || around[0].Body.Attributes["sensitive"] != nil {
		return ""
	}
	s.edit(tfconfig.Insert(around[0], "sensitive = true")...)
	return "marked " + address(around[0]) + " as sensitive"
}

// duplicate removes the later of two declarations.
func (s *site) duplicate() string {
	around := s.blocks()
	switch a := s.attribute(); {
	case len(around) == 0:
		return ""
	case around[0].Type == "locals" && a != nil:
		s.edit(s.doc().Delete(a.Range()))
		return "removed a second local." + a.Name
	}
	s.edit(s.doc().Delete(around[len(around)-1].Range()))
	return "removed a second " + address(around[len(around)-1])
}

var notRunRE = text.Regexp(`status 12[67]|not found|[Nn]o such file`)

// program has the provisioners of a resource print their commands, if one cannot be run here.
func (s *site) program() string {
	if !notRunRE().MatchString(s.Summary + s.Detail) {
		return ""
	}
	var did []string
	for _, f := range s.draft.Files {
		doc := tfconfig.ParseDoc(f.Name, f.Name, f.Data)
		if doc.Kind != tfconfig.Config || doc.IsJSON || (s.path != "" && f.Name != s.path) {
			continue
		}
		var edits []tfconfig.Edit
		for _, resource := range doc.Body.Blocks {
			if more := tfconfig.PrintOnly(f.Data, resource.AsHCLBlock()); len(more) > 0 && (s.path == "" || s.holds(resource.Range())) {
				edits, did = append(edits, more...), append(did, address(resource))
			}
		}
		f.Data = tfconfig.Splice(f.Data, edits)
	}
	return saying("the provisioners of %s only print their commands, whose programs are missing", did)
}
