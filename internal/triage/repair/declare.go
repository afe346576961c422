package repair

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/infer"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// standFor declares a variable in a module to stand for a missing value, and returns a reference to it.
func (s *site) standFor(dir, name string) string {
	name = "made_up_" + strings.TrimPrefix(name, "made_up_")
	s.add(dir, "variable %q {}", name)
	return "var." + name
}

func (s *site) variable() string {
	switch name := s.name(); {
	case name == "":
	case strings.HasSuffix(s.path, "test.hcl") && !strings.Contains(s.source, "variables {"):
		s.write(fmt.Sprintf("variables {\n  %s = %s\n}\n\n%s", name, infer.Example(cty.String, name), s.source))
		return fmt.Sprintf("gave var.%s a made-up value in %s", name, s.path)
	case !strings.HasSuffix(s.File, ".hcl") && s.add(s.dir, "variable %q {}", name):
		return "declared var." + name + s.in()
	}
	return ""
}

func (s *site) local() string {
	if name := s.name(); name != "" && s.add(s.dir, "locals {\n  %s = %s\n}", name, s.standFor(s.dir, name)) {
		return "declared local." + name + s.in() + ", with a made-up value"
	}
	return ""
}

func (s *site) model() *tfconfig.Model {
	var docs []*tfconfig.Doc
	for _, f := range s.draft.Files {
		if doc := tfconfig.ParseDoc(f.Name, f.Name, f.Data); tfconfig.IsConfig(f.Name) && f.Name != s.path && !doc.IsJSON {
			docs = append(docs, doc)
		}
	}
	if s.path != "" && !s.doc().IsJSON {
		docs = append(docs, s.doc())
	}
	return tfconfig.NewModel(docs...)
}

var indexRE = text.Regexp(`^(?:\[("[\w-]*")\]|\[(?:\d|count\.|\*)|\.[\d*])`)

// block declares a resource or a module call, with as many instances as its references suppose.
func (s *site) block() string {
	names := s.names()
	var address, head, body string
	switch isModule := strings.HasSuffix(s.Summary, "module"); {
	case isModule && len(names) > 0:
		address, head, body = "module."+names[0], fmt.Sprintf("module %q", names[0]), fmt.Sprintf("  source = %q\n", "./made-up-"+names[0])
	case isModule, len(names) < 2:
		return ""
	case strings.Contains(s.Detail, "data resource"):
		address, head = "data."+names[0]+"."+names[1], fmt.Sprintf("data %q %q", names[0], names[1])
	default:
		address, head = names[0]+"."+names[1], fmt.Sprintf("resource %q %q", names[0], names[1])
	}
	instances := ""
	for _, r := range s.model().RefsTo(tfconfig.ID{Dir: s.dir, Addr: address}) {
		if m := indexRE().FindSubmatch(r.From.Doc.Src[r.Head.End.Byte:]); m != nil && m[1] != nil {
			instances = fmt.Sprintf("  for_each = toset([%s])\n", m[1])
		} else if m != nil {
			instances = "  count = 2\n"
		}
	}
	if s.add(s.dir, "%s {\n%s%s}", head, body, instances) {
		return "declared " + address + s.in()
	}
	return ""
}

const emptyModule = "# The report lacks this module, so it is made up."

// module puts an empty module in the place of one that is missing or cannot be fetched. Later runs add
// its variables and outputs.
func (s *site) module() string {
	var did []string
	var edits []tfconfig.Edit
	for _, c := range s.model().Decls {
		source := c.Arg("source")
		if c.Block.Type != "module" || source == nil {
			continue
		}
		dir := c.Child
		if dir == "" && c.Doc.Name == s.path && s.holds(c.Range()) {
			dir = path.Join(c.Dir, "made-up-"+c.Name())
			edits = append(edits, tfconfig.EditAt(source.Expr.Range(), fmt.Sprintf("%q", "./"+path.Base(dir))))
			if version := c.Arg("version"); version != nil {
				edits = append(edits, c.Doc.Delete(version.Range()))
			}
		}
		isThere := slices.ContainsFunc(s.draft.Files, func(f *draft.File) bool { return path.Dir(f.Name) == dir && tfconfig.IsConfig(f.Name) })
		if dir != "" && !isThere && s.add(dir, "%s", emptyModule) {
			did = append(did, c.Addr)
		}
	}
	if len(edits) > 0 {
		s.edit(edits...)
	}
	return saying("made up the content of %s, which the report lacks", did)
}

func (s *site) isMadeUp(dir string) bool {
	f := s.draft.File(path.Join(dir, fileName))
	return dir != "" && f != nil && strings.HasPrefix(string(f.Data), emptyModule)
}

// output gives a made-up module the outputs that are read from it.
func (s *site) output() string {
	model := s.model()
	var did []string
	for _, r := range model.Refs {
		calls := model.Declared(r.Target)
		if len(calls) == 0 || r.Field == "" || !s.isMadeUp(calls[0].Child) {
			continue
		}
		if dir := calls[0].Child; s.add(dir, "output %q {\n  value = %s\n}", r.Field, s.standFor(dir, r.Field)) {
			did = append(did, r.Target.Addr+"."+r.Field)
		}
	}
	return saying("made up %s", did)
}

// provider configures the aliases that the root module uses.
func (s *site) provider() string {
	var did []string
	model := s.model()
	for _, c := range model.Decls {
		a := c.Arg("provider")
		if !c.IsResource() || a == nil || c.Dir != s.root() {
			continue
		}
		t, _ := hcl.AbsTraversalForExpr(a.Expr)
		if len(t) != 2 {
			continue
		}
		alias, _ := t[1].(hcl.TraverseAttr)
		isConfigured := slices.ContainsFunc(model.Decls, func(p *tfconfig.Decl) bool {
			return p.Block.Type == "provider" && p.Setting("alias") == alias.Name
		})
		if !isConfigured && alias.Name != "" && s.add(c.Dir, "provider %q {\n  alias = %q\n}", t.RootName(), alias.Name) {
			did = append(did, t.RootName()+"."+alias.Name)
		}
	}
	return saying("configured the provider %s", did)
}

var missingFileRE = text.Regexp(`no file exists at "?([^\s";]+?)"?(?:;|\.?$|\. )|variables file (\S+) does not exist`)

// file makes a file that the configuration or a step reads.
func (s *site) file() string {
	// A path that is sensitive is not printed. If it is made up, it is this one.
	m := missingFileRE().FindStringSubmatch(strings.Replace(s.Detail, "(sensitive value)", infer.Example(cty.String, ""), 1))
	if m == nil || draft.Leaves(s.root(), m[1]+m[2]) {
		return ""
	}
	name, content := path.Join(s.root(), m[1]+m[2]), "example\n"
	switch path.Ext(name) {
	case ".json", ".yaml", ".yml":
		content = "{}\n"
	case ".tfvars":
		content = "# The report lacks this file.\n"
	}
	if s.draft.File(name) != nil || strings.Contains("/"+name, "/.terraform/") {
		return ""
	}
	s.draft.Files = append(s.draft.Files, &draft.File{Name: name, Data: []byte(content)})
	return "made up the file " + name
}
