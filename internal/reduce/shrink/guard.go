package shrink

import (
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A Guard holds back changes that would make a check fail for a trivial reason, where no run can
// tell that from the bug. The zero Guard allows everything.
type Guard struct {
	// Steps keeps the script and the files that it reads. It rules out changes that by themselves
	// make one step differ from the next, or show a value that was hidden.
	Steps bool
	// Subjects are the arguments of the failed check. The declarations that they name or that hold
	// them stay as they are, with all that those need.
	Subjects []string
	// Behaviour keeps all declarations but the root module's outputs and the settings of providers.
	Behaviour bool
	// Everything keeps all files as they are.
	Everything bool
}

// Protected returns the declarations that the subjects name.
func (g Guard) Protected(d *testcase.Case) []tfconfig.ID {
	var ids []tfconfig.ID
	for _, c := range d.Decls {
		isIncidental := (c.Block.Type == "output" && len(d.Callers(c.Dir)) == 0) || c.Block.Type == "provider" || c.Block.Type == "terraform"
		if g.Everything || (g.Behaviour && !isIncidental) || slices.ContainsFunc(g.Subjects, func(subject string) bool { return about(d, c, subject) }) {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

var (
	escapeRE = text.Regexp(`\\[bBsSdDwWn]|\(\?\w+\)`)
	phraseRE = text.Regexp(`[\pL\pN][\pL\pN_./ -]+[\pL\pN]`)
)

// about reports whether a check's argument, which may be a pattern, names a declaration or quotes
// text in it or in a value that it is given.
func about(d *testcase.Case, c *tfconfig.Decl, subject string) bool {
	subject = strings.ReplaceAll(escapeRE().ReplaceAllString(subject, "|"), `\`, "")
	switch {
	case c.IsResource() && strings.Contains(subject, c.Block.Labels[0]+"."):
		return text.Mentions(subject, c.Addr)
	case c.Block.Type != "module" && text.Mentions(subject, c.Name()):
		return true
	}
	var values []string
	c.EachAttribute(func(a *hclsyntax.Attribute) {
		if a.Name != "description" {
			values = append(values, c.Doc.Text(a.Expr.Range()))
		}
	})
	for _, a := range d.Assignments(c) {
		values = append(values, a.Doc.Text(a.Attr.Expr.Range()))
	}
	if c.Block.Type == "variable" {
		for _, o := range optionsOf(d) {
			if o.variable() == c.Name() {
				values = append(values, o.Value)
			}
		}
	}
	all := strings.Join(values, "\n")
	return slices.ContainsFunc(phraseRE().FindAllString(subject, -1), func(phrase string) bool { return text.Mentions(all, phrase) })
}

// reveals reports whether a change takes a mark away from a value that stays.
func reveals(before, after string) bool {
	return strings.Count(after, "sensitive(") < strings.Count(before, "sensitive(")
}

// A view is a case under a guard.
type view struct {
	*testcase.Case
	guard  Guard
	needs  map[tfconfig.ID][]tfconfig.ID
	pinned map[tfconfig.ID]bool
	fixed  map[string][]hcl.Range // by file
	// hasSubject says that the guard found something to protect.
	hasSubject bool
	recorded   text.Set
}

// providersInUse returns the configurations of the real providers that have resources. They stay
// under any guard: without its endpoint, a provider that talked to a mock talks to the cloud.
func providersInUse(d *testcase.Case) []tfconfig.ID {
	used := map[string]bool{}
	for _, c := range d.Decls {
		used[c.Provider()] = true
	}
	for _, b := range standinProviders(d) {
		delete(used, b.Labels[0])
	}
	var ids []tfconfig.ID
	for _, c := range d.Decls {
		if c.Block.Type == "provider" && used[c.Name()] && !slices.Contains([]string{"null", "local", "random", "time", "tls"}, c.Name()) {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

func (g Guard) view(d *testcase.Case) *view {
	v := &view{Case: d, guard: g, needs: d.Needs(), fixed: map[string][]hcl.Range{}, recorded: recordedFiles(d)}
	protected := g.Protected(d)
	v.pinned, v.hasSubject = tfconfig.Reach(v.needs, append(providersInUse(d), protected...)), len(protected) > 0
	for _, c := range d.Decls {
		if v.pinned[c.ID] {
			v.fixed[c.Doc.Name] = append(v.fixed[c.Doc.Name], c.Range())
			for _, a := range d.Assignments(c) {
				v.fixed[a.Doc.Name] = append(v.fixed[a.Doc.Name], a.Attr.Range())
			}
		}
	}
	return v
}

func (v *view) forbids(p testcase.Patch) bool {
	return v.guard.Everything ||
		slices.ContainsFunc(p.Remove, func(name string) bool { return len(v.fixed[name]) > 0 || v.recorded[name] || v.isRead(name) }) ||
		slices.ContainsFunc(p.Edits, func(e tfconfig.Edit) bool {
			if e.File == "" {
				return v.guard.Steps
			}
			return v.recorded[e.File] || (v.Doc(e.File) == nil && v.isRead(e.File)) ||
				slices.ContainsFunc(v.fixed[e.File], func(r hcl.Range) bool { return e.Start < r.End.Byte && r.Start.Byte < e.End })
		})
}

// isRead reports whether the steps or the pinned declarations may depend on a file's content.
func (v *view) isRead(name string) bool {
	if !v.guard.Steps {
		return false
	}
	base := path.Base(name)
	if v.NamesFile(name) || strings.Contains(base, ".tfstate") || (v.hasSubject && strings.HasSuffix(base, ".tfvars.json")) {
		return true
	}
	f, _ := v.File(name)
	return v.Doc(name) == nil && (slices.ContainsFunc(v.guard.Subjects, func(s string) bool { return text.Mentions(string(f.Data), s) }) ||
		slices.ContainsFunc(v.Decls, func(c *tfconfig.Decl) bool { return v.pinned[c.ID] && text.Mentions(c.Doc.Text(c.Range()), base) }))
}
