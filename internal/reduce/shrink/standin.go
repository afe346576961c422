package shrink

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

func standinProviders(d *testcase.Case) hclsyntax.Blocks {
	doc := d.Doc(standin.FileName)
	if doc == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(doc.Body.Blocks), func(b *hclsyntax.Block) bool { return len(b.Labels) != 1 })
}

// standinType returns the block that declares a resource's type, or nil.
func standinType(d *testcase.Case, c *tfconfig.Decl) *hclsyntax.Block {
	for _, provider := range standinProviders(d) {
		for _, b := range provider.Body.Blocks {
			if c.IsResource() && b.Type == c.Block.Type && slices.Equal(b.Labels, c.Block.Labels[:1]) {
				return b
			}
		}
	}
	return nil
}

// standinResources returns the resources that only a stand-in can serve.
func standinResources(d *testcase.Case) []*tfconfig.Decl {
	providers := standinProviders(d)
	return slices.DeleteFunc(slices.Clone(d.Decls), func(c *tfconfig.Decl) bool {
		return !slices.ContainsFunc(providers, func(b *hclsyntax.Block) bool { return b.Labels[0] == c.Provider() }) &&
			standinType(d, c) == nil
	})
}

var requiredRE = text.Regexp(`\brequired\s*=\s*true\b`)

func (v *view) standinRequires(c *tfconfig.Decl, name string) bool {
	b := standinType(v.Case, c)
	return b != nil && b.Body.Attributes[name] != nil &&
		requiredRE().MatchString(v.Doc(standin.FileName).Text(b.Body.Attributes[name].Range()))
}

// unusedStandins offers the providers and types that the rest of the scenario never names.
func unusedStandins(v *view) []change {
	doc := v.Doc(standin.FileName)
	named := func(name string) bool {
		return v.InScript(name) || slices.ContainsFunc(v.Files, func(f scenario.File) bool {
			return f.Name != standin.FileName && !text.Mentions(string(doc.Src), f.Name) && text.Mentions(string(f.Data), name)
		})
	}
	var changes []change
	for _, provider := range standinProviders(v.Case) {
		name := provider.Labels[0]
		if !slices.ContainsFunc(v.Decls, func(c *tfconfig.Decl) bool { return c.Provider() == name }) {
			changes = append(changes, change{key: name, patch: v.dropProvider(provider)})
		}
		for _, b := range provider.Body.Blocks {
			if b.Type != "fault" && len(b.Labels) == 1 && !named(b.Labels[0]) {
				changes = append(changes, edit(b.Type+" "+b.Labels[0], 1, doc.Delete(b.Range())))
			}
		}
	}
	return changes
}

// dropProvider removes a stand-in with its configurations and requirements.
func (v *view) dropProvider(provider *hclsyntax.Block) (p testcase.Patch) {
	p.Add(v.Doc(standin.FileName).Delete(provider.Range()))
	for _, c := range v.Decls {
		if c.Block.Type == "provider" && c.Name() == provider.Labels[0] {
			p.Add(c.Doc.Delete(c.Range()))
		}
		for _, b := range c.Block.Body.Blocks {
			if a := b.Body.Attributes[provider.Labels[0]]; a != nil && b.Type == "required_providers" {
				p.Add(c.Doc.Delete(a.Range()))
			}
		}
	}
	return p
}

// standinParts offers what is inside a stand-in. An attribute or a nested block goes together with
// the arguments that set it.
func standinParts(v *view) []change {
	if v.hasSubject {
		return nil
	}
	var changes []change
	doc, keys := v.Doc(standin.FileName), numbered{}
	var walk func(path string, b *hclsyntax.Block, uses []use)
	walk = func(path string, b *hclsyntax.Block, uses []use) {
		for _, a := range tfconfig.Attributes(b.Body) {
			if v.guard.Steps && a.Name == "sensitive" { // a value that stays must stay hidden
				continue
			}
			edits, _ := within(uses, a.Name)
			changes = append(changes, edit(keys.key("", path, a.Name), min(len(edits), 1), append(edits, doc.Delete(a.Range()))...))
			if object, ok := a.Expr.(*hclsyntax.ObjectConsExpr); ok {
				for _, r := range elements(object) {
					if !v.guard.Steps || !text.Mentions(doc.Text(r), "sensitive") {
						changes = append(changes, edit(keys.key("", path, a.Name, doc.Text(r)), 2, doc.Delete(r)))
					}
				}
			}
		}
		for _, inner := range b.Body.Blocks {
			name := strings.Join(inner.Labels, ".")
			edits, innerUses := within(uses, name)
			if b.Type == "provider" && inner.Type != "fault" {
				innerUses = v.usesOf(b, inner)
			}
			hides := v.guard.Steps && inner.Type == "settings" && inner.Body.Attributes["sensitive"] != nil
			if !hides && (b.Type != "provider" || len(innerUses) == 0) {
				changes = append(changes, edit(keys.key("", path, inner.Type, name),
					min(len(edits), 1), append(edits, doc.Delete(inner.Range()))...))
			}
			walk(path+" "+inner.Type+" "+name, inner, innerUses)
		}
	}
	for _, provider := range standinProviders(v.Case) {
		walk(provider.Labels[0], provider, nil)
	}
	return changes
}

// A use is a body of the configuration whose schema the stand-in declares.
type use struct {
	doc  *tfconfig.Doc
	body *hclsyntax.Body
}

func (v *view) usesOf(provider, schema *hclsyntax.Block) []use {
	var uses []use
	for _, c := range v.Decls {
		if standinType(v.Case, c) == schema ||
			(schema.Type == "arguments" && c.Block.Type == "provider" && c.Name() == provider.Labels[0]) {
			uses = append(uses, use{c.Doc, c.Block.Body})
		}
	}
	return uses
}

// within returns the edits that take an argument or a nested block out of uses, and that block's bodies.
func within(uses []use, name string) (edits []tfconfig.Edit, inner []use) {
	for _, u := range uses {
		if a := u.body.Attributes[name]; a != nil {
			edits = append(edits, u.doc.Delete(a.Range()))
		}
		for _, b := range u.body.Blocks {
			switch {
			case b.Type == name:
				inner = append(inner, use{u.doc, b.Body})
			case b.Type == "dynamic" && slices.Equal(b.Labels, []string{name}):
				for _, content := range b.Body.Blocks {
					inner = append(inner, use{u.doc, content.Body})
				}
			default:
				continue
			}
			edits = append(edits, u.doc.Delete(b.Range()))
		}
	}
	return edits, inner
}

// A substitute is a type that anyone can run, with the map that takes a stand-in's arguments and
// the one from which they are read back.
type substitute struct{ mode, name, in, out string }

func substitutes() []substitute {
	return []substitute{
		{"resource", "terraform_data", "input", "input"},
		{"data", "null_data_source", "inputs", "outputs"},
		{"resource", "terraform_data", "triggers_replace", "triggers_replace"},
		{"resource", "null_resource", "triggers", "triggers"},
	}
}

// swaps offers to turn stand-in resources into ones that need no tfrepro.
func swaps(v *view) []change {
	var changes []change
	for _, c := range standinResources(v.Case) {
		drifts := slices.ContainsFunc(v.Lines, func(l scenario.Line) bool {
			return strings.HasPrefix(l.Command, "remote-") && text.Mentions(l.Text, c.Block.Labels[0])
		})
		for level, s := range substitutes() {
			if s.mode == c.Block.Type && !drifts {
				changes = append(changes, edit(c.String()+" "+s.name+"."+s.in, level, v.swap(c, s)...))
			}
		}
	}
	return changes
}

func (v *view) swap(c *tfconfig.Decl, s substitute) []tfconfig.Edit {
	mode := strings.TrimSuffix(c.Addr, c.Block.Labels[0]+"."+c.Name())
	name := c.Name()
	for n := 2; len(v.Declared(tfconfig.ID{Dir: c.Dir, Addr: mode + s.name + "." + name})) > 0; n++ {
		name = fmt.Sprintf("%s_%d", c.Name(), n)
	}
	var meta, values []string
	for _, a := range tfconfig.Attributes(c.Block.Body) {
		switch {
		case a.Name == "provider":
		case tfconfig.IsMeta(c.Block.Type, a.Name):
			meta = append(meta, c.Doc.Text(a.Range()))
		default:
			values = append(values, c.Doc.Text(a.Range()))
		}
	}
	if len(values) > 0 {
		meta = append(meta, s.in+" = {\n"+strings.Join(values, "\n")+"\n}")
	}
	for _, b := range c.Block.Body.Blocks {
		if tfconfig.IsMeta(c.Block.Type, b.Type) {
			meta = append(meta, "\n"+c.Doc.Text(b.Range()))
		}
	}
	edits := []tfconfig.Edit{c.Doc.Replace(c.Range(), fmt.Sprintf("%s %q %q {\n%s\n}", s.mode, s.name, name, strings.Join(meta, "\n")))}
	for _, r := range v.RefsTo(c.ID) {
		doc := r.From.Doc
		edits = append(edits, doc.Replace(r.Head, mode+s.name+"."+name))
		rest := string(doc.Src[r.Head.End.Byte:r.Whole.Range().End.Byte])
		if at := text.Find(rest, "."+r.Field); r.Field != "" && len(at) > 0 {
			// What the stand-in computed is replaced by the id, which is as unknown until apply.
			field := tfconfig.Edit{File: doc.Name, Start: r.Head.End.Byte + at[0], End: r.Whole.Range().End.Byte, Text: ".id"}
			if c.Arg(r.Field) != nil {
				field.End, field.Text = field.Start, "."+s.out
			}
			edits = append(edits, field)
		}
	}
	address := regexp.MustCompile(`\b` + regexp.QuoteMeta(c.Block.Labels[0]) + `(\\?\.)` + regexp.QuoteMeta(c.Name()) + `\b`)
	for _, at := range address.FindAllStringSubmatchIndex(v.Script, -1) {
		edits = append(edits, tfconfig.Edit{Start: at[0], End: at[1], Text: s.name + v.Script[at[2]:at[3]] + name})
	}
	return edits
}
