package vary

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/judge"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// byMention returns some declarations with those that the report names first.
func (b *base) byMention(decls []*tfconfig.Decl) []*tfconfig.Decl {
	said := b.report.Text()
	isNamed := func(c *tfconfig.Decl) int { return count(c.Name() != "" && text.Mentions(said, c.Name())) }
	return slices.SortedStableFunc(slices.Values(decls), func(x, y *tfconfig.Decl) int { return isNamed(y) - isNamed(x) })
}

// changes offers to replace, remove or alter what the draft declares, between an apply and the last step.
// An edit makes a plan say anything, so only a failure that the report shows could bear one out.
func (b *base) changes() {
	const mostOfAKind, named = 4, 4
	last, said := b.draft.Steps[b.last()], b.report.Text()
	if slices.ContainsFunc(b.draft.Steps, isWrite) || last.Subcommand() == "test" || b.report.Wanted() == "" {
		return
	}
	offered := map[english.Cue]int{}
	offer := func(cue english.Cue, note string, step shell.Command) {
		if offered[cue]++; offered[cue] <= mostOfAKind {
			b.offer(judge.Edit, editCost-named*cue.Weight(said), "after an apply, %s", note).Steps = b.withState(step, last)
		}
	}
	model := b.model()
	for _, c := range b.byMention(model.Decls) {
		edited := func(edit tfconfig.Edit) shell.Command {
			return shell.Command{Kind: shell.Write, Name: c.Doc.Name, Value: string(tfconfig.Splice(c.Doc.Src, []tfconfig.Edit{edit}))}
		}
		isResource := c.Block.Type == "resource"
		if isResource && c.Dir == b.draft.Dir && c.Arg("count") == nil && c.Arg("for_each") == nil {
			offer(english.Replace, c.Addr+" is tainted", shell.Run("taint", c.Addr))
		}
		if (isResource || c.Block.Type == "module") && len(model.RefsTo(c.ID)) == 0 {
			offer(english.Remove, c.Addr+" is removed", edited(c.Doc.Delete(c.Range())))
		}
		c.EachAttribute(func(a *hclsyntax.Attribute) {
			other := otherValue(c.Doc.Text(a.Expr.Range()))
			isSetting := (c.Block.Type == "variable" && a.Name == "default") || c.Local != nil || a.Name == "count"
			isArgument := (isResource || c.Block.Type == "module") && strings.HasPrefix(other, `"`) && !tfconfig.IsMeta(c.Block.Type, a.Name)
			if other != "" && (isSetting || isArgument) {
				offer(english.Alter, a.Name+" of "+c.Addr+" becomes "+other, edited(tfconfig.EditAt(a.Expr.Range(), other)))
			}
		})
	}
}

var constantRE = text.Regexp(`^(?:(\d+)|"[\w -]+")$`)

// otherValue returns another constant of the type of one, or "".
func otherValue(constant string) string {
	switch m := constantRE().FindStringSubmatch(constant); {
	case m == nil, constant == "0":
		return map[string]string{"true": "false", "false": "true", "0": "1"}[constant]
	case m[1] != "":
		return "0"
	}
	return strings.TrimSuffix(constant, `"`) + `2"`
}
