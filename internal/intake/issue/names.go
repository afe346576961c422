package issue

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/markdown"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

func (p *piece) body() *hclsyntax.Body { return &hclsyntax.Body{Blocks: p.blocks} }

func (p *piece) dir() string { return tfconfig.ModuleDir(p.name) }

// mentions reports whether text has word on its own.
func mentions(text, word string) bool {
	return slices.Contains(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t`'\"*/.,:;()#", r) }), word)
}

// placeModules finds the pieces that belong in the folders which module blocks name.
func placeModules(d *draft.Draft, pieces []*piece) {
	const mostCalls = 100
	seen := map[string]bool{}
	// A second round finds the modules of a module that came before its own caller.
	for _, caller := range slices.Concat(pieces, pieces) {
		for _, call := range tfconfig.Calls(caller.body()) {
			dir, isLocal := call.Dir(caller.dir())
			if !isLocal || seen[dir] || len(seen) == mostCalls {
				continue
			}
			seen[dir] = true
			if !slices.ContainsFunc(pieces, func(p *piece) bool { return p.isTerraform() && p.dir() == dir }) {
				placeModule(d, pieces, caller, call, dir)
			}
		}
	}
}

func placeModule(d *draft.Draft, pieces []*piece, caller *piece, call tfconfig.Call, dir string) {
	found := false
	for _, p := range pieces { // the report may give the folder a longer or a shorter path
		if p != caller && p.dir() != "." && p.dir() != caller.dir() && path.Base(p.dir()) == path.Base(dir) {
			p.name, found = path.Join(dir, path.Base(p.name)), true
		}
	}
	if found {
		return
	}
	needs := slices.DeleteFunc(requires(caller.blocks...), text.SetOf(declares(caller.blocks...)...).Has)
	var best *piece
	bestScore := 0
	for _, p := range pieces {
		addresses := text.SetOf(declares(p.blocks...)...)
		if p == caller || p.kind != config || p.dir() != "." || len(addresses) == 0 || english.Root.In(p.lead) ||
			slices.ContainsFunc(tfconfig.Calls(p.body()), func(c tfconfig.Call) bool { return c.Source == call.Source }) {
			continue
		}
		score := 1
		if slices.ContainsFunc(needs, addresses.Has) {
			score -= 2
		}
		if p.name != "" && p.name != caller.name {
			score--
		}
		if mentions(p.lead, path.Base(dir)) || mentions(p.lead, call.Name) {
			score += 3
		} else if english.Child.In(p.lead) {
			score += 2
		}
		for argument := range call.Body.(*hclsyntax.Body).Attributes {
			if addresses["var."+argument] {
				score += 2
			}
		}
		if score > bestScore {
			best, bestScore = p, score
		}
	}
	if best != nil {
		best.name = path.Join(dir, cmp.Or(best.name, "main.tf"))
		d.Guessf("guessed that the block with %s is the module in %s", describe(best), call.Source)
	}
}

func describe(p *piece) string { return strings.TrimRight(firstCode(p.text), " {}") }

// trimCommonFolder makes absolute names relative to the deepest folder that holds them all.
func trimCommonFolder(pieces []*piece) {
	absolute := slices.DeleteFunc(slices.Clone(pieces), func(p *piece) bool { return !path.IsAbs(p.name) || !p.isTerraform() })
	if len(absolute) < 2 {
		return
	}
	top := path.Dir(absolute[0].name)
	isOutside := func(p *piece) bool { return !strings.HasPrefix(p.name, strings.TrimSuffix(top, "/")+"/") }
	for slices.ContainsFunc(absolute, isOutside) {
		top = path.Dir(top)
	}
	for _, p := range absolute {
		p.name = strings.TrimPrefix(strings.TrimPrefix(p.name, top), "/")
	}
}

// confineNames keeps each name inside the work folder. A root module that calls "../x" moves down.
func confineNames(d *draft.Draft, pieces []*piece) []*piece {
	up := 0
	for _, p := range pieces {
		for _, call := range tfconfig.Calls(p.body()) {
			dir, _ := call.Dir(p.dir())
			if n := strings.Count(dir+"/", "../"); n <= 4 {
				up = max(up, n)
			}
		}
	}
	d.Dir = path.Clean(strings.Repeat("root/", up))
	return slices.DeleteFunc(pieces, func(p *piece) bool {
		if p.name == "" {
			return false
		}
		name, err := scenario.CleanName(path.Join(d.Dir, p.name))
		if err != nil || draft.Leaves(d.Dir, p.name) {
			if name, err = scenario.CleanName(path.Join(d.Dir, path.Base(p.name))); err == nil {
				d.Notef("%s is outside the work folder; it became %s", p.name, name)
			}
		}
		// The backend's settings and the providers' programs are kept in these.
		if err != nil || strings.Contains("/"+strings.ToLower(name), "/.terraform/") || name != strings.TrimSpace(name) {
			d.Notef("%s is left out: a draft holds no file of that name", p.name)
			p.name = ""
			p.kind, p.blocks = otherFile, nil
			return true
		}
		p.name = name
		return false
	})
}

// nameData turns code into the files that the configuration or the steps read, and names variable values.
func (r *report) nameData(varFiles []string) {
	wanted := map[string]string{} // by base name
	declared := text.Set{}
	for _, it := range r.items {
		if it.piece == nil {
			continue
		}
		for _, address := range declares(it.piece.blocks...) {
			declared[address] = true
		}
		for _, p := range tfconfig.Paths(it.piece.body()) {
			if !strings.Contains(p.Pattern, "*") && (p.Function != "" || fileNameRE().MatchString(p.Pattern)) {
				wanted[path.Base(p.Pattern)] = path.Join(p.From(".", it.piece.dir()), p.Pattern)
			}
		}
	}
	for _, name := range varFiles {
		wanted[path.Base(name)] = name
	}
	for i := range r.items {
		it := &r.items[i]
		p := it.piece
		if it.code != "" && len(it.lead) > 0 {
			p = &piece{text: it.code}
			p.name = p.nameIn(it.lead)
			if p.name == "" || !holdsFiles(it.section) {
				continue
			}
		}
		if p == nil || p.isTerraform() || p.name == "" {
			continue
		}
		base := path.Base(p.name)
		isTerraforms := strings.Contains(base, ".tfvars") ||
			(strings.HasSuffix(base, ".tfstate") && strings.HasPrefix(firstCode(p.text), "{"))
		if it.piece == nil && (wanted[base] != "" || isTerraforms) && !isOutput(p.text) {
			it.piece, it.code = p, ""
		}
		if it.piece != nil && wanted[base] != "" && p.name == base {
			p.name = wanted[base]
		}
		if it.piece != nil {
			delete(wanted, base)
		}
	}
	r.nameUnnamed(wanted, declared, varFiles)
}

func (r *report) nameUnnamed(wanted map[string]string, declared text.Set, varFiles []string) {
	valuesName := "terraform.tfvars"
	for _, name := range varFiles {
		if wanted[path.Base(name)] != "" {
			valuesName = name
			delete(wanted, path.Base(name))
		}
	}
	var spare []*item
	for i := range r.items {
		it := &r.items[i]
		if p := it.piece; p != nil && p.kind == values && p.name == "" {
			name, _, _ := strings.Cut(firstCode(p.text), "=")
			if declared["var."+strings.TrimSpace(name)] && it.section != markdown.Expected && it.section != markdown.Actual {
				p.name = valuesName
				r.draft.Guessf("guessed that the values of variables are in %s", valuesName)
				continue
			}
			it.piece, it.code = nil, p.text
		}
		if it.code != "" && it.section == markdown.Config && !isOutput(it.code) &&
			!strings.Contains(it.code, "...") && (i == 0 || r.items[i-1].command == nil) {
			spare = append(spare, it)
		}
	}
	for _, name := range wanted {
		if len(wanted) == 1 && len(spare) == 1 {
			spare[0].piece, spare[0].code = &piece{name: name, text: spare[0].code}, ""
			r.draft.Guessf("guessed that the block with no name is %s", name)
		}
	}
}

var outputRE = text.Regexp(`(?m)^\W*(?:Error: |Warning: |panic: |Plan: |Apply complete|No changes\.|(?:Terraform|OpenTofu) v\d)|[├└]──`)

func isOutput(text string) bool { return outputRE().MatchString(text) }

var branchRE = text.Regexp("(?m)^([ │|]*)[├└|`+\\\\](?:──+|--+) *([\\w.-]+)")

// placeByTree moves a piece that has only a file name to the folder that a pasted listing of tree
// shows it in. A name that the listing has twice says nothing.
func (r *report) placeByTree(pieces []*piece) {
	type level struct {
		indent int
		path   string
	}
	places := map[string][]string{}
	var open []level
	for _, m := range branchRE().FindAllStringSubmatch(r.text(markdown.Description, markdown.Config, markdown.Steps), 1000) {
		at := level{utf8.RuneCountInString(m[1]), m[2]}
		for len(open) > 0 && open[len(open)-1].indent >= at.indent {
			open = open[:len(open)-1]
		}
		if len(open) > 0 {
			at.path = path.Join(open[len(open)-1].path, m[2])
		}
		open, places[m[2]] = append(open, at), append(places[m[2]], at.path)
	}
	for _, p := range pieces {
		if found := places[p.name]; len(found) == 1 && strings.Contains(found[0], "/") && tfconfig.IsConfig(p.name) {
			p.name = found[0]
		}
	}
}
