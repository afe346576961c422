package issue

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// takesAway reports whether the words before a later version say that something of the earlier one goes.
func takesAway(lead string) bool { return english.Replace.In(lead) || english.Remove.In(lead) }

// A workspace is the reporter's files at one moment.
type workspace struct {
	draft *draft.Draft
	names []string
	texts map[string]string
	// owners maps a folder and an address in it to the file that declares it.
	owners map[[2]string]string
	// edits counts the changes, each of which parses a whole file again.
	edits       int
	versionsAre versions
}

func newWorkspace(d *draft.Draft) *workspace {
	return &workspace{draft: d, texts: map[string]string{}, owners: map[[2]string]string{}}
}

// nameFor returns a piece's name, or the usual one for its kind.
func (w *workspace) nameFor(p *piece) string {
	usual := map[kind]string{config: "main.tf", jsonConfig: "main.tf.json", test: "main.tftest.hcl", query: "main.tfquery.hcl"}
	return cmp.Or(p.name, path.Join(w.draft.Dir, usual[p.kind]))
}

// sources returns what the moved and removed blocks among blocks take away.
func sources(blocks hclsyntax.Blocks) (addresses []string) {
	for _, b := range blocks {
		if from := b.Body.Attributes["from"]; from != nil && (b.Type == "moved" || b.Type == "removed") {
			t, diags := hcl.AbsTraversalForExpr(from.Expr)
			if diags.HasErrors() {
				continue
			}
			// A move of one instance, or within a module, leaves the block in place.
			if address := tfconfig.AddressOf(t); b.Type == "removed" || len(t) == 2 {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}

// clash returns the file that cannot stand beside the piece, or "".
func (w *workspace) clash(p *piece) string {
	name := w.nameFor(p)
	_, exists := w.texts[name]
	switch {
	case exists && (p.whole || p.before != nil || (p.kind != config && p.kind != test)):
		return name
	case strings.HasSuffix(name, "override.tf"), strings.HasSuffix(name, ".tofu"), p.kind == test && p.name != "" && !exists:
		return ""
	}
	for _, address := range append(declares(p.blocks...), sources(p.blocks)...) {
		if owner := w.owners[w.key(name, address)]; owner != "" {
			return owner
		}
	}
	return ""
}

// key keeps the blocks of a test file apart from those of the module beside it.
func (w *workspace) key(name, address string) [2]string {
	if strings.HasSuffix(name, ".hcl") {
		return [2]string{name, address}
	}
	return [2]string{path.Dir(name), address}
}

// add puts a piece at the end of its file.
func (w *workspace) add(p *piece) {
	name := w.nameFor(p)
	if p.mended != "" {
		w.draft.Guessf("%s: %s, so that it parses", name, p.mended)
	}
	if old, ok := w.texts[name]; ok {
		w.set(name, old+"\n"+p.text, p.blocks)
	} else {
		w.set(name, p.text, p.blocks)
	}
}

func (w *workspace) set(name, text string, declared hclsyntax.Blocks) {
	if _, ok := w.texts[name]; !ok {
		w.names = append(w.names, name)
	}
	w.texts[name] = text
	for _, address := range declares(declared...) {
		w.owners[w.key(name, address)] = name
	}
}

func (w *workspace) write(name, text string) shell.Command {
	w.edits++
	body, _ := parse(text)
	w.set(name, text, body.Blocks)
	return shell.Command{Kind: shell.Write, Name: name, Value: text}
}

// target returns the file that a later version changes.
func (w *workspace) target(p *piece) string { return cmp.Or(w.clash(p), w.nameFor(p)) }

// revise applies a later version of a file. People often show only the blocks that change, so
// the others stay unless the piece is the whole file or takes their place.
func (w *workspace) revise(p *piece) shell.Command {
	name := w.target(p)
	old, exists := w.texts[name]
	if !exists || p.whole || (p.kind != config && p.kind != test) {
		if exists && p.lead == "add" {
			return w.write(name, old+p.text)
		}
		return w.write(name, p.text)
	}
	body, _ := parse(old)
	fresh, gone := text.SetOf(declares(p.blocks...)...), text.SetOf(sources(p.blocks)...)
	was := text.SetOf(declares(body.Blocks...)...)
	partial := !slices.ContainsFunc(declares(p.blocks...), func(a string) bool { return !was[a] })
	partial = (partial && !takesAway(p.lead)) || english.Add.In(p.lead) || p.before != nil
	if w.versionsAre != asTold && p.before == nil {
		partial = w.versionsAre == partsInTurn
	}
	if p.before != nil {
		for _, address := range declares(p.before.blocks...) {
			gone[address] = true
		}
	}
	if partial && p.before == nil { // a removed block for something in a module leaves the call
		for _, b := range p.blocks {
			if from := b.Body.Attributes["from"]; from != nil {
				if t, _ := hcl.AbsTraversalForExpr(from.Expr); len(t) > 2 && t.RootName() == "module" &&
					english.Add.In(p.lead) && !takesAway(p.lead) {
					delete(gone, tfconfig.AddressOf(t))
				}
			}
		}
	}
	hasSettings := slices.ContainsFunc(p.blocks, func(b *hclsyntax.Block) bool { return b.Type == "terraform" })
	needed := text.SetOf(requires(p.blocks...)...)
	kept := make([]bool, len(body.Blocks))
	for round, grew := 0, true; grew && round < 10; round++ {
		grew = false
		for i, b := range body.Blocks {
			addresses := declares(b)
			if kept[i] || slices.ContainsFunc(addresses, fresh.Has) || slices.ContainsFunc(addresses, gone.Has) ||
				(b.Type == "terraform" && hasSettings) ||
				slices.ContainsFunc(requires(b), func(a string) bool { return gone[a] && !fresh[a] }) ||
				(len(addresses) == 0 && strings.Contains(p.text, string(b.Range().SliceBytes([]byte(old))))) {
				continue
			}
			if partial || slices.ContainsFunc(addresses, needed.Has) ||
				slices.Contains([]string{"terraform", "provider", "variable"}, b.Type) {
				kept[i], grew = true, true
				for _, address := range requires(b) {
					needed[address] = true
				}
			}
		}
	}
	var text strings.Builder
	for i, b := range body.Blocks {
		if at := b.Range(); kept[i] && at.Start.Byte <= at.End.Byte && at.End.Byte <= len(old) {
			text.WriteString(old[at.Start.Byte:at.End.Byte] + "\n\n")
		}
	}
	if text.Len() > 0 {
		w.draft.Guessf("the later version of %s shows only some blocks; guessed which of the others stay", name)
	}
	return w.write(name, text.String()+p.text)
}

// files returns the workspace as it is, without a file whose name is needed for a folder.
func (w *workspace) files() (files []*draft.File) {
	folders := text.Set{}
	for _, name := range w.names {
		for dir := path.Dir(name); !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	for _, name := range w.names {
		if !folders[name] {
			files = append(files, &draft.File{Name: name, Data: []byte(w.texts[name])})
		}
	}
	return files
}

// root returns the folder of the root module: the first that has configuration and that no other calls.
func root(pieces []*piece, usual string) string {
	called := text.Set{}
	var dirs []string
	for _, p := range pieces {
		dir := usual
		if p.name != "" {
			dir = p.dir()
		}
		for _, call := range tfconfig.Calls(p.body()) {
			if child, isLocal := call.Dir(dir); isLocal && p.kind != test {
				called[child] = true
			}
		}
		if p.isTerraform() && (p.name == "" || tfconfig.IsConfig(p.name)) {
			dirs = append(dirs, dir)
		}
	}
	if i := slices.IndexFunc(dirs, func(dir string) bool { return !called[dir] }); i >= 0 &&
		(called[usual] || !slices.Contains(dirs, usual)) {
		return dirs[i]
	}
	return usual
}
