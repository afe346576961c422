package vary

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A change is a step that gives the next apply something to do.
type change struct {
	note string
	step shell.Command
}

// changes returns the ways to replace, remove or alter what a draft declares, of the kinds that the report speaks of.
func changes(d *draft.Draft, report string) (all []change) {
	const mostOfAKind = 4
	var replacing, removing, altering []change
	decls := model(d).Decls
	isNamed := func(c *tfconfig.Decl) bool { return c.Name() != "" && text.Mentions(report, c.Name()) }
	named := slices.DeleteFunc(slices.Clone(decls), func(c *tfconfig.Decl) bool { return !isNamed(c) })
	for _, c := range append(named, slices.DeleteFunc(slices.Clone(decls), isNamed)...) {
		edited := func(note string, edit tfconfig.Edit) change {
			return change{note, shell.Command{Kind: shell.Write, Name: c.Doc.Name, Value: string(tfconfig.Splice(c.Doc.Src, []tfconfig.Edit{edit}))}}
		}
		isResource := c.Block.Type == "resource"
		if isResource && c.Dir == d.Dir && c.Arg("count") == nil && c.Arg("for_each") == nil {
			replacing = append(replacing, change{c.Addr + " is tainted", shell.Run("taint", c.Addr)})
		}
		if isResource || c.Block.Type == "module" {
			removing = append(removing, edited(c.Addr+" is removed", c.Doc.Delete(c.Range())))
		}
		c.EachAttribute(func(a *hclsyntax.Attribute) {
			other := otherValue(c.Doc.Text(a.Expr.Range()))
			isSetting := (c.Block.Type == "variable" && a.Name == "default") || c.Local != nil || a.Name == "count"
			isArgument := (isResource || c.Block.Type == "module") && strings.HasPrefix(other, `"`) && !tfconfig.IsMeta(c.Block.Type, a.Name)
			if other != "" && (isSetting || isArgument) {
				altering = append(altering, edited(a.Name+" of "+c.Addr+" becomes "+other, tfconfig.EditAt(a.Expr.Range(), other)))
			}
		})
	}
	for i, words := range []string{`replac|taint|re-?creat|create_before`, `remov|delet|comment|orphan`, `chang|updat|modif|count|toggl|set`} {
		if kind := [][]change{replacing, removing, altering}[i]; says(report, words) {
			all = append(all, kind[:min(len(kind), mostOfAKind)]...)
		}
	}
	return all
}

var constantRE = regexp.MustCompile(`^(?:(\d+)|"[\w -]+")$`)

// otherValue returns another constant of the type of one, or "".
func otherValue(constant string) string {
	switch m := constantRE.FindStringSubmatch(constant); {
	case m == nil, constant == "0":
		return map[string]string{"true": "false", "false": "true", "0": "1"}[constant]
	case m[1] != "":
		return "0"
	}
	return strings.TrimSuffix(constant, `"`) + `2"`
}
