package shrink

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// hoists offers to move a module's content into its caller.
func hoists(v *view) []change {
	var changes []change
	for _, call := range v.Decls {
		if call.Child == "" || call.Child == call.Dir || len(v.Callers(call.Child)) != len(v.Declared(call.ID)) ||
			call.Arg("count") != nil || call.Arg("for_each") != nil {
			continue
		}
		h := hoist{view: v, call: call, renamed: map[string]string{}}
		if p, ok := h.patch(); ok {
			changes = append(changes, change{key: call.String(), patch: p})
		}
	}
	return changes
}

// A hoist moves one module. Its variables, and the outputs that are read, become locals of the
// caller, which are then inlined like any others.
type hoist struct {
	*view
	call *tfconfig.Decl
	// renamed maps addresses in the module to those in the caller.
	renamed map[string]string
}

func (h *hoist) patch() (p testcase.Patch, ok bool) {
	var content []*tfconfig.Decl
	for _, c := range h.Decls {
		if c.Dir == h.call.Child && c.Doc.Kind == tfconfig.Config {
			content = append(content, c)
			h.name(c)
		}
	}
	for _, doc := range h.Docs {
		if doc.Home == h.call.Child && doc.Kind == tfconfig.Config {
			p.Remove = append(p.Remove, doc.Name)
			if h.NamesFile(doc.Name) {
				return p, false
			}
		}
	}
	var moved, resources []string
	for _, c := range content {
		if text := h.move(c); text != "" {
			moved = append(moved, text)
		}
		if c.IsResource() {
			resources = append(resources, h.renamed[c.Addr])
		}
	}
	p.Add(h.call.Doc.Replace(h.call.Range(), strings.Join(moved, "\n\n")))
	for _, r := range h.RefsTo(h.call.ID) {
		switch {
		case len(r.Inner) > 0 && len(r.Rest) > 0 && h.renamed[r.Inner[0].Addr] != "":
			steps := 1
			if r.IsAddress() {
				steps = min(len(r.Rest), strings.Count(r.Inner[0].Addr, ".")+1)
			}
			p.Add(r.From.Doc.Replace(hcl.RangeBetween(r.Head, r.Rest[steps-1].SourceRange()), h.renamed[r.Inner[0].Addr]))
		case r.Attr.Name == "depends_on" && len(resources) > 0:
			p.Add(r.From.Doc.Replace(r.Whole.Range(), strings.Join(resources, ", ")))
		default:
			p.Add(h.cut(r)...)
		}
	}
	// The script, and patterns in it, name the module's resources with its address in front.
	prefix := regexp.MustCompile(`\bmodule\\?\.` + regexp.QuoteMeta(h.call.Name()) + `\\?\.`)
	for _, at := range prefix.FindAllStringIndex(h.Script, -1) {
		p.Add(tfconfig.Edit{Start: at[0], End: at[1]})
	}
	return p, true
}

// staysVariable reports whether a variable has settings that a local would lose, and a value that
// can be its default.
func (h *hoist) staysVariable(c *tfconfig.Decl) bool {
	arg := h.call.Arg(c.Name())
	special := c.Arg("sensitive") != nil || c.Arg("ephemeral") != nil || c.Arg("type") != nil || len(c.Block.Body.Blocks) > 0
	if arg == nil || !special {
		return special
	}
	_, diags := arg.Expr.Value(nil)
	return !diags.HasErrors() && len(h.Callers(h.call.Dir)) == 0
}

// name chooses the address that a declaration has in the caller.
func (h *hoist) name(c *tfconfig.Decl) {
	if c.Name() == "" || c.Block.Type == "provider" {
		return
	}
	prefix := strings.TrimSuffix(c.Addr, c.Name())
	isRead := slices.ContainsFunc(h.RefsTo(h.call.ID), func(r *tfconfig.Ref) bool { return r.Field == c.Name() })
	if (c.Block.Type == "variable" && !h.staysVariable(c)) || (c.Block.Type == "output" && isRead) {
		prefix = "local."
	}
	addr := prefix + c.Name()
	for n := 2; h.isTaken(addr); n++ {
		addr = fmt.Sprintf("%s%s_%d", prefix, c.Name(), n)
	}
	h.renamed[c.Addr] = addr
}

func (h *hoist) isTaken(addr string) bool {
	for _, taken := range h.renamed {
		if taken == addr {
			return true
		}
	}
	return addr != h.call.Addr && len(h.Declared(tfconfig.ID{Dir: h.call.Dir, Addr: addr})) > 0
}

// move returns a declaration's text for the caller, or "" if the caller has its like.
func (h *hoist) move(c *tfconfig.Decl) string {
	addr := h.renamed[c.Addr]
	name := addr[strings.LastIndex(addr, ".")+1:]
	edits := h.rebase(c)
	local := func(value string) string { return fmt.Sprintf("locals {\n%s = %s\n}", name, value) }
	arg := h.call.Arg(c.Name())
	switch {
	case addr == "" && len(h.Declared(tfconfig.ID{Dir: h.call.Dir, Addr: c.Addr})) > 0:
		return ""
	case addr == "":
	case c.Local != nil:
		return local(excerpt(c.Doc, c.Local.Expr.Range(), edits))
	case strings.HasPrefix(addr, "local.") && c.Block.Type == "variable" && arg != nil:
		return local(h.call.Doc.Text(arg.Expr.Range()))
	case strings.HasPrefix(addr, "local."):
		for _, a := range []*hclsyntax.Attribute{c.Arg("value"), c.Arg("default")} {
			if a != nil {
				return local(excerpt(c.Doc, a.Expr.Range(), edits))
			}
		}
		return local("null")
	default:
		edits = append(edits, c.Doc.Replace(c.Block.LabelRanges[len(c.Block.LabelRanges)-1], `"`+name+`"`))
		if c.Block.Type == "variable" && arg != nil {
			edits = append(edits, setArgument(c, "default", h.call.Doc.Text(arg.Expr.Range()))...)
		}
		if after := h.call.Arg("depends_on"); after != nil && c.IsResource() && c.Arg("depends_on") == nil {
			edits = append(edits, setArgument(c, "depends_on", h.call.Doc.Text(after.Expr.Range()))...)
		}
	}
	return excerpt(c.Doc, c.Range(), edits)
}

// rebase returns the edits that make a declaration's references and paths right for the caller.
func (h *hoist) rebase(c *tfconfig.Decl) []tfconfig.Edit {
	var edits []tfconfig.Edit
	for _, r := range c.Refs {
		if addr := h.renamed[r.Target.Addr]; addr != "" {
			edits = append(edits, c.Doc.Replace(r.Head, addr))
		}
	}
	folder := path.Clean(h.call.Setting("source"))
	if c.Child != "" {
		source := path.Join(folder, c.Setting("source"))
		if !strings.HasPrefix(source, "../") {
			source = "./" + source
		}
		edits = append(edits, c.Doc.Replace(c.Arg("source").Expr.Range(), fmt.Sprintf("%q", source)))
	}
	source, offset := c.Doc.Text(c.Range()), c.Range().Start.Byte
	const own = "${path.module}"
	for _, at := range text.Find(source, own) {
		edits = append(edits, tfconfig.Edit{Start: offset + at, End: offset + at + len(own), Text: own + "/" + folder})
	}
	return edits
}

// setArgument returns edits that give a block an argument, also if the block is on one line.
func setArgument(c *tfconfig.Decl, name, value string) []tfconfig.Edit {
	if a := c.Arg(name); a != nil {
		return []tfconfig.Edit{c.Doc.Replace(a.Expr.Range(), value)}
	}
	edits := []tfconfig.Edit{c.Doc.Replace(c.Block.CloseBraceRange, fmt.Sprintf("\n%s = %s\n}", name, value))}
	if c.Block.OpenBraceRange.Start.Line == c.Block.CloseBraceRange.Start.Line {
		edits = append(edits, c.Doc.Replace(c.Block.OpenBraceRange, "{\n"))
	}
	return edits
}

// excerpt returns the text of a range, with those of the edits made that lie inside it.
func excerpt(doc *tfconfig.Doc, r hcl.Range, edits []tfconfig.Edit) string {
	var inside []tfconfig.Edit
	for _, e := range edits {
		if e.Start >= r.Start.Byte && e.End <= r.End.Byte {
			inside = append(inside, tfconfig.Edit{Start: e.Start - r.Start.Byte, End: e.End - r.Start.Byte, Text: e.Text})
		}
	}
	return string(tfconfig.Splice(r.SliceBytes(doc.Src), inside))
}

// inlines offers to write locals and variables out where they are used.
func inlines(v *view) []change {
	var changes []change
	for _, c := range v.Decls {
		doc, value := v.definition(c)
		refs := v.RefsTo(c.ID)
		if value == nil || len(v.Declared(c.ID)) > 1 ||
			slices.ContainsFunc(refs, func(r *tfconfig.Ref) bool { return r.From == c && c.Local != nil }) {
			continue
		}
		edits := v.remove(c, map[tfconfig.ID]bool{c.ID: true})
		for _, r := range refs {
			text := doc.Text(value.Range())
			if r.Head != r.Attr.Expr.Range() {
				text = enclose(value, text)
			}
			if c.Arg("sensitive") != nil && c.Local == nil {
				text = "sensitive(" + text + ")"
			}
			edits = append(edits, r.From.Doc.Replace(r.Head, text))
		}
		changes = append(changes, edit(c.String(), 0, edits...))
	}
	return changes
}

// definition returns the one expression that a local or a variable stands for, if it means the
// same wherever that is used.
func (v *view) definition(c *tfconfig.Decl) (*tfconfig.Doc, hclsyntax.Expression) {
	switch assigned := v.Assignments(c); {
	case c.Local != nil:
		return c.Doc, c.Local.Expr
	case c.Block.Type != "variable", len(assigned) > 1, len(v.Callers(c.Dir)) == 0 && v.setInScript(c.Name()):
	case len(assigned) == 1 && len(assigned[0].Attr.Expr.Variables()) == 0:
		return assigned[0].Doc, assigned[0].Attr.Expr
	case len(assigned) == 0 && c.Arg("default") != nil:
		return c.Doc, c.Arg("default").Expr
	}
	return nil, nil
}
