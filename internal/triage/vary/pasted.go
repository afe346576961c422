package vary

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/judge"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// substitutions offers to run the steps that have one, with a made-up value in its place.
func (b *base) substitutions() {
	for i, step := range b.draft.Steps {
		if step.Filled == nil {
			continue
		}
		d := b.offer(judge.Repair, pastedCost, "made up a value for what the shell fills in: %s", step.Text)
		d.Steps[i] = *step.Filled
		// The steps that were guessed for want of any are no longer wanted.
		if guessed := len(d.LikelySteps()); b.isGuessed && draft.IsRun(d.Steps[i]) {
			d.Steps = d.Steps[:len(d.Steps)-guessed]
		}
		return
	}
}

// impliedOptions offers each option that the report implies and no step has, on the last step and on the one before.
func (b *base) impliedOptions() {
	for _, option := range observe.ImpliedOptions(b.report.Happened()) {
		name, _, _ := strings.Cut(option[1:], "=")
		if slices.ContainsFunc(b.draft.Steps, func(c shell.Command) bool { return c.Invocation().Has(name) }) {
			continue
		}
		values := []string{""}
		if strings.HasSuffix(option, "=") {
			values = b.addresses()
		}
		for _, value := range values {
			b.withOption(option + value)
		}
	}
}

func (b *base) withOption(option string) {
	const note = "the report implies %s, so %s has it"
	for at := b.last(); at >= max(0, b.last()-1); at-- {
		step := b.draft.Steps[at]
		if !slices.Contains([]string{"plan", "apply", "destroy"}, step.Subcommand()) {
			return
		}
		step.Args = slices.Insert(slices.Clone(step.Args), slices.Index(step.Args, step.Subcommand())+1, option)
		if at < b.last() {
			b.offer(judge.Steps, pastedCost+2, note, option, "the step before the last").Steps[at] = step
			return
		}
		b.offer(judge.Reading, pastedCost+1, note, option, "the last step").Steps[at] = step
		b.offer(judge.Steps, pastedCost+2, note, option, "the last step, after an apply,").Steps = b.withState(step)
	}
}

// addresses returns a few of the root module's resources and calls, those that the report names first.
func (b *base) addresses() (found []string) {
	const most = 3
	for _, c := range b.byMention(b.model().Decls) {
		if c.Dir == cmp.Or(b.draft.Dir, ".") && (c.IsResource() || c.Block.Type == "module") && len(found) < most {
			found = append(found, c.Addr)
		}
	}
	return found
}

// namedFiles offers to put a block in the file in which a pasted error places it.
func (b *base) namedFiles() {
	for _, pasted := range b.report.Failures() {
		name := path.Join(b.draft.Dir, strings.ReplaceAll(pasted.File, `\`, "/"))
		if !tfconfig.IsConfig(name) || draft.Leaves(".", name) || strings.Contains("/"+name, "/.terraform/") || b.draft.File(name) != nil {
			continue
		}
		for _, f := range b.draft.Files {
			doc := tfconfig.ParseDoc(f.Name, f.Name, f.Data)
			isElsewhere := path.Dir(f.Name) != path.Dir(name) || doc.Kind != tfconfig.ParseDoc(name, name, nil).Kind
			if !tfconfig.IsConfig(f.Name) || doc.IsJSON || !isElsewhere {
				continue
			}
			if i := slices.IndexFunc(doc.Body.Blocks, func(block *hclsyntax.Block) bool { return head(block) == pasted.Block }); i >= 0 {
				b.move(doc, doc.Body.Blocks[i], name)
			}
		}
	}
}

// head returns a block's type and labels, as an error names them.
func head(b *hclsyntax.Block) string {
	s := b.Type
	for _, label := range b.Labels {
		s += fmt.Sprintf(" %q", label)
	}
	return s
}

var runRE = text.Regexp(`run "([\w-]+)"`)

// move offers a block in a new file, with what it takes for Terraform to read that file.
func (b *base) move(from *tfconfig.Doc, block *hclsyntax.Block, name string) {
	const note = "%s is in %s, as the pasted error says"
	root, moved := path.Join(b.draft.Dir, "main.tf"), from.Text(block.Range())+"\n"
	place := func(d *draft.Draft, content, rest, inRoot string) {
		d.File(from.Name).Data = []byte(rest)
		d.Files = append(d.Files, &draft.File{Name: name, Data: []byte(content)})
		if d.File(root) == nil {
			d.Files = append(d.Files, &draft.File{Name: root})
		}
		d.File(root).Data = append(slices.Clip(d.File(root).Data), inRoot...)
	}
	rest := string(tfconfig.Splice(from.Src, []tfconfig.Edit{from.Delete(block.Range())}))
	if strings.HasSuffix(name, "test.hcl") {
		d, resource := b.offer(judge.Reading, pastedCost, note, head(block), name), ""
		if block.Type != "run" {
			moved += "\n" + cmp.Or(runRE().FindString(b.report.Happened()), `run "example"`) + " {}\n"
		}
		if block.Type == "provider" && len(block.Labels) == 1 && !strings.Contains(rest, `"`+block.Labels[0]+"_") { // or else it is not configured
			resource = fmt.Sprintf("resource \"%s_example\" \"example\" {}\n", block.Labels[0])
		}
		place(d, moved, rest, resource)
		if last := &d.Steps[b.last()]; last.Subcommand() != "test" {
			*last = shell.Run("test")
		}
		return
	}
	dir, call := strings.TrimPrefix(path.Dir(name), b.draft.Dir+"/"), ""
	if !slices.ContainsFunc(b.model().Decls, func(c *tfconfig.Decl) bool { return c.Child == path.Dir(name) }) {
		call = fmt.Sprintf("module %q {\n  source = %q\n}\n", path.Base(dir), "./"+dir)
		place(b.offer(judge.Reading, pastedCost, note, "the configuration around "+head(block), name), string(from.Src), "", call)
	}
	place(b.offer(judge.Reading, pastedCost+1, note, head(block), name), moved, rest, call)
}
