package draft

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// IsLocal reports whether a module's source is a folder.
func IsLocal(source string) bool {
	source = strings.ReplaceAll(source, `\`, "/")
	return strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../") || source == "." || source == ".."
}

// A Call is a module block. One in a test file has no name.
type Call struct {
	Name, Source string
	Body         hcl.Body
}

// Calls returns the modules that a configuration or test file calls.
func Calls(body hcl.Body) (calls []Call) {
	for _, b := range tfconfig.Blocks(body, "module", 1) {
		calls = append(calls, Call{b.Labels[0], tfconfig.Setting(b.Body, "source"), b.Body})
	}
	for _, run := range tfconfig.Blocks(body, "run", 1) {
		for _, b := range tfconfig.Blocks(run.Body, "module", 0) {
			calls = append(calls, Call{"", tfconfig.Setting(b.Body, "source"), b.Body})
		}
	}
	return calls
}

// ModuleDir returns the folder from which a file's module sources and references are taken.
func ModuleDir(name string) string {
	if dir := path.Dir(name); strings.Contains(path.Base(name), "test.") && path.Base(dir) == "tests" {
		return path.Dir(dir)
	}
	return path.Dir(name)
}

// installs returns what init installs for a file.
func installs(f *File) (all []string) {
	for _, c := range Calls(f.body()) {
		all = append(all, c.Name+" "+c.Source)
	}
	for _, need := range tfconfig.Providers(map[string][]byte{f.path(): f.Data}) {
		all = append(all, need.Source.String()+strings.Join(need.Constraints, ","))
	}
	return all
}

// An Edit replaces a range of a file.
type Edit struct {
	At   hcl.Range
	Text string
}

// Splice applies edits. One that overlaps an earlier one is passed over.
func Splice(src []byte, edits []Edit) []byte {
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Compare(a.At.Start.Byte, b.At.Start.Byte) })
	var out bytes.Buffer
	offset := 0
	for _, e := range edits {
		if from, to := e.At.Start.Byte, e.At.End.Byte; offset <= from && from <= to && to <= len(src) {
			out.Write(src[offset:from])
			out.WriteString(e.Text)
			offset = to
		}
	}
	out.Write(src[offset:])
	return out.Bytes()
}

// Removal returns the edit that takes an attribute or a block out of the file name, and leaves a remark.
func Removal(name string, at hcl.Range, remark string) Edit {
	if strings.HasSuffix(name, ".json") {
		return Edit{at, `"//": "` + remark + `"`}
	}
	return Edit{at, "/* " + remark + " */"}
}

// A Path is a file name in an expression.
type Path struct {
	// Pattern is relative to the root module, or if InModule to the module that it is written in.
	// It has * for what is only known later.
	Pattern  string
	InModule bool
	// Function is the function that reads the file, or "" for any other string.
	Function string
}

// Paths returns the strings in a file that may name other files.
func Paths(body hcl.Body) (paths []Path) {
	native, ok := body.(*hclsyntax.Body)
	if !ok {
		return nil
	}
	read := map[hclsyntax.Node]bool{}
	_ = hclsyntax.VisitAll(native, func(n hclsyntax.Node) hcl.Diagnostics {
		switch n := n.(type) {
		case *hclsyntax.FunctionCallExpr:
			if (strings.HasPrefix(n.Name, "file") || n.Name == "templatefile") && len(n.Args) > 0 {
				p := pathOf(n.Args[0])
				p.Function, read[n.Args[0]] = n.Name, true
				if n.Name == "fileset" && len(n.Args) > 1 {
					p.Pattern += "/" + pathOf(n.Args[1]).Pattern
				}
				paths = append(paths, p)
			}
		case *hclsyntax.TemplateExpr:
			if p := pathOf(n); !read[n] && len(p.Pattern) < 256 && p.Pattern != "" && !strings.ContainsAny(p.Pattern, "*\n") {
				paths = append(paths, p)
			}
		}
		return nil
	})
	slices.SortStableFunc(paths, func(a, b Path) int { return cmp.Compare(a.Pattern, b.Pattern) })
	return slices.Compact(paths)
}

func pathOf(expr hcl.Expression) (p Path) {
	parts := []hcl.Expression{expr}
	switch e := expr.(type) {
	case *hclsyntax.TemplateWrapExpr:
		parts[0] = e.Wrapped
	case *hclsyntax.TemplateExpr:
		parts = nil
		for _, part := range e.Parts {
			parts = append(parts, part)
		}
	}
	var b strings.Builder
	for i, part := range parts {
		t, _ := hcl.AbsTraversalForExpr(part)
		if literal, ok := part.(*hclsyntax.LiteralValueExpr); ok && literal.Val.Type() == cty.String {
			b.WriteString(literal.Val.AsString())
		} else if i == 0 && len(t) == 2 && t.RootName() == "path" {
			step, _ := t[1].(hcl.TraverseAttr)
			p.InModule = step.Name == "module"
			b.WriteString(".")
		} else {
			b.WriteString("*")
		}
	}
	p.Pattern = b.String()
	return p
}

// From returns the folder that the path starts in.
func (p Path) From(root, module string) string {
	if p.InModule {
		return module
	}
	return root
}
