package record

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// Twins are instances that are created from the same configuration and come out differently, as random ids do. A
// provider is not told which instance it creates, and the order is a matter of chance. So each block of twins gets an
// argument with its instance's address, and each answer the address that it has in the state.

// A twin is the block of such an instance: its address with no instance keys.
type twin string

func (b *builder) labelTwins() {
	twins := map[string]map[twin]bool{} // by root module
	for _, s := range b.steps {
		for _, p := range b.providers {
			for _, found := range p.labelTwins(s) {
				if twins[s.Dir] == nil {
					twins[s.Dir] = map[twin]bool{}
				}
				twins[s.Dir][found] = true
			}
		}
	}
	var c *configuration
	for _, s := range b.steps {
		if len(twins[s.Dir]) > 0 {
			c = parse(s.Files, cmp.Or(c, s.original))
			s.Files = edited(s.Files, labelEdits(c, twins[s.Dir]))
		}
	}
}

// labelTwins gives the answers of one step their instances, and returns the blocks of those.
func (p *provider) labelTwins(s *step) (twins []twin) {
	groups := map[string][]*recording.Answer{}
	for _, a := range p.answers {
		if a.Operation == recording.Create && a.Step == s.number {
			key := fmt.Sprint(a.Question, a.For)
			groups[key] = append(groups[key], a)
		}
	}
	// An id tells most objects apart. The whole object may differ from the state's in what is null and what is empty.
	byID, byObject, types := map[string][]*recording.Answer{}, map[recording.Value]*recording.Answer{}, text.Set{}
	for _, group := range groups {
		if !slices.ContainsFunc(group, func(a *recording.Answer) bool { return a.String() != group[0].String() }) {
			continue
		}
		for _, a := range group {
			key := objectKey(a.Type, a.Returned())
			byID[key], byObject[a.Returned()], types[a.Type] = append(byID[key], a), a, true
		}
	}
	if len(types) == 0 {
		return nil
	}
	for _, r := range readState(s.StateAfter).Resources {
		for _, instance := range r.Instances {
			if r.Mode != "managed" || !types.Has(r.Type) {
				break
			}
			a := byObject[p.transcriber.Fingerprint(r.Type, instance.Attributes)]
			if same := byID[objectKey(r.Type, recording.Value(instance.Attributes))]; len(same) == 1 {
				a = same[0]
			}
			address := strings.TrimPrefix(r.Module+"."+r.Type+"."+r.Name, ".")
			if instance.Key != nil {
				address += "[" + string(instance.Key) + "]"
			}
			if a != nil {
				a.Instance, p.labelled[r.Type] = instanceLabel(address), true
				twins = append(twins, twin(tfconfig.MapKeys(address, func(string) string { return "" })))
			}
		}
	}
	return twins
}

// instanceLabel returns an address as a template gives it, with no quotes around keys.
func instanceLabel(address string) string {
	return tfconfig.MapKeys(address, func(key string) string {
		if unquoted, err := strconv.Unquote(key[1 : len(key)-1]); err == nil {
			return "[" + unquoted + "]"
		}
		return key
	})
}

// labelEdits gives the blocks of twins their labels. A module gets the start of its addresses as a variable.
func labelEdits(c *configuration, twins map[twin]bool) (edits []tfconfig.Edit) {
	labelled := map[tfconfig.ID]bool{}
	for t := range twins {
		calls, addr := tfconfig.ModuleCalls(string(t))
		dir := "."
		for _, name := range calls {
			labelled[tfconfig.ID{Dir: dir, Addr: "module." + name}], dir = true, c.FolderOf(dir, "module."+name)
		}
		labelled[tfconfig.ID{Dir: dir, Addr: addr}] = true
	}
	isJSON := func(id tfconfig.ID) bool {
		return slices.ContainsFunc(c.Declared(id), func(d *tfconfig.Decl) bool { return d.Doc.IsJSON })
	}
	declared := text.Set{".": true}
	for _, d := range c.Decls {
		if !labelled[d.ID] || isJSON(d.ID) || c.Declared(d.ID)[0] != d {
			continue
		}
		label := d.Addr
		if d.Dir != "." {
			label = "${var." + recording.LabelArgument + "}" + label
		}
		if d.Arg("count") != nil {
			label += "[${count.index}]"
		} else if d.Arg("for_each") != nil {
			label += "[${each.key}]"
		}
		if d.Child != "" {
			label += "."
		}
		edits = append(edits, tfconfig.Insert(d.Block, recording.LabelArgument+` = "`+label+`"`)...)
		for _, dir := range []string{d.Dir, d.Child} {
			at := slices.IndexFunc(c.Docs, func(doc *tfconfig.Doc) bool { return doc.Home == dir && doc.Kind == tfconfig.Config && !doc.IsJSON })
			if !declared[dir] && at >= 0 {
				edits = append(edits, c.Docs[at].Append(fmt.Sprintf("variable %q {\n  default = \"\"\n}\n", recording.LabelArgument)))
			}
			declared[dir] = true
		}
	}
	return edits
}
