package record

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/intake/project"
	"github.com/tfrepro/tfrepro/internal/record/tap"
	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A cleared is a configuration without what is never stored.
type cleared struct {
	original *configuration
	files    map[string][]byte
	// private names the variables of the root module whose values are not stored.
	private text.Set
	remote  []remoteBlock
}

// withhold takes out of each step the configuration of providers and backends, ephemeral and write-only values, and
// the variables, locals and files that only those need. A key of such a value stays only if the scenario has that
// word anyway, as it does where the configuration looks the key up. Only a first pass without any key shows which those are.
func (b *builder) withhold() error {
	var whole []tap.Step
	for _, s := range b.steps {
		copied := *s.Step
		copied.Variables, copied.Outside = maps.Clone(s.Variables), maps.Clone(s.Outside)
		whole = append(whole, copied)
	}
	hasKeys := false
	if err := b.withholdWith(func(string) bool { hasKeys = true; return false }); err != nil || !hasKeys {
		return err
	}
	stored := b.stored()
	for _, p := range b.providers {
		schema, _ := json.Marshal(p.storedSchema()) // addRecording reports an error
		stored = append(stored, string(schema))
	}
	for i, s := range b.steps {
		*s.Step = whole[i]
	}
	return b.withholdWith(stored.has)
}

func (b *builder) withholdWith(keeps blanker) error {
	writeOnly := map[string][]string{}
	for _, p := range b.providers {
		maps.Copy(writeOnly, p.transcriber.WriteOnly())
	}
	done := map[string]*cleared{}
	remoteFiles := map[string]map[string][]byte{} // by root module
	var last *configuration
	for _, s := range b.steps {
		key := s.Dir + digest(s.Files)
		if done[key] == nil {
			last = parse(s.Files, last)
			done[key] = b.clear(last, writeOnly, b.remoteReads(s.Dir, last), keeps)
		}
		c := done[key]
		s.original, s.Files = c.original, maps.Clone(c.files)
		s.aliases = findAliases(s)
		withholdValues(s, c, keeps)
		needed, err := project.Needed(s.Dir, s.Files, s.Reading(b.Include))
		if err != nil {
			return err
		}
		s.Files = needed
		if remoteFiles[s.Dir] == nil {
			remoteFiles[s.Dir] = map[string][]byte{}
			for _, reads := range slices.Backward(b.remoteReads(s.Dir, c.original)) { // what is first read is there from the start
				addRemoteStates(remoteFiles[s.Dir], c.remote, reads)
			}
		}
		b.giveRemoteStates(s, c.remote, remoteFiles[s.Dir])
	}
	return nil
}

// clear finds what is private by taking the private places out, and looking at what nothing refers to any more.
func (b *builder) clear(c *configuration, writeOnly map[string][]string, reads []remoteReads, keeps blanker) *cleared {
	var lasting, trial []tfconfig.Edit
	result := &cleared{original: c, private: text.Set{}}
	for _, doc := range c.Docs {
		if doc.Err != nil {
			b.draft.Notef("%s does not parse, so check it for settings and values that should not be kept", doc.Name)
		}
		file := doc.Editable()
		remote, edits := remoteStateEdits(doc, file, reads)
		result.remote, lasting = append(result.remote, remote...), slices.Concat(lasting, backendEdits(doc, file), edits)
		trial = append(trial, providerEdits(c, doc, file, false)...)
		for _, expr := range writeOnlyValues(file, writeOnly) {
			trial = append(trial, tfconfig.EditAt(expr.Range(), "null"))
		}
	}
	private := privateDeclarations(c, parse(edited(c.files, slices.Concat(lasting, trial)), c))
	for id := range private {
		if name, isVariable := strings.CutPrefix(id.Addr, "var."); isVariable && id.Dir == "." {
			result.private[name] = true
		}
	}
	for _, doc := range c.Docs {
		file := doc.Editable()
		lasting = slices.Concat(lasting, providerEdits(c, doc, file, true), privateEdits(doc, file, private, keeps))
		for _, expr := range writeOnlyValues(file, writeOnly) {
			lasting = append(lasting, keeps.edit(doc.Src, expr))
		}
	}
	result.files = edited(c.files, lasting)
	for _, doc := range c.Docs {
		if doc.Err != nil {
			result.files[doc.Name] = withoutSettings(result.files[doc.Name])
		}
	}
	return result
}

// privateDeclarations returns the ephemeral variables and outputs, and the variables and locals that are needed before the private
// places are taken out and not after.
func privateDeclarations(before, after *configuration) map[tfconfig.ID]bool {
	isValue := func(id tfconfig.ID) bool {
		return strings.HasPrefix(id.Addr, "var.") || strings.HasPrefix(id.Addr, "local.")
	}
	var roots, ephemeral []tfconfig.ID
	for _, d := range before.All {
		if isEphemeral(d) && d.Block.Type != "ephemeral" {
			ephemeral = append(ephemeral, d.ID)
		} else if !isValue(d.ID) {
			roots = append(roots, d.ID)
		}
	}
	needs := after.Needs()
	for _, id := range ephemeral {
		delete(needs, id)
	}
	public, private := tfconfig.Reach(needs, roots), tfconfig.Reach(before.Needs(), slices.Concat(roots, ephemeral))
	maps.DeleteFunc(private, func(id tfconfig.ID, _ bool) bool {
		return !slices.Contains(ephemeral, id) && (!isValue(id) || public[id])
	})
	return private
}

func backendEdits(doc *tfconfig.Doc, file hcl.Body) (edits []tfconfig.Edit) {
	for _, outer := range slices.Concat(tfconfig.Blocks(file, "terraform", 0), tfconfig.Blocks(file, "run", 1)) {
		for kind, labels := range map[string]int{"backend": 1, "state_store": 1, "cloud": 0, "encryption": 0} {
			for _, b := range tfconfig.Blocks(outer.Body, kind, labels) {
				edits = append(edits, tfconfig.Removal(tfconfig.Extent(doc.Src, outer.Body, b), "not recorded: the state is local"))
			}
		}
	}
	return edits
}

// providerEdits leaves of each provider block its identity, and with keepsUses what it refers to other than variables.
func providerEdits(c *configuration, doc *tfconfig.Doc, file hcl.Body, keepsUses bool) (edits []tfconfig.Edit) {
	inJSON := map[hcl.Range][]string{} // there one key may hold several blocks
	for _, b := range tfconfig.Blocks(file, "provider", 1) {
		at, arguments, uses := tfconfig.Extent(doc.Src, file, b), map[string]string{}, text.Set{}
		for _, name := range []string{"alias", "version", "for_each"} {
			if a := tfconfig.Attribute(b.Body, name); a != nil {
				arguments[name] = string(a.Expr.Range().SliceBytes(doc.Src))
			}
		}
		for _, expr := range expressionsOf(b.Body) {
			for _, t := range expr.Variables() {
				id := tfconfig.ID{Dir: doc.Home, Addr: tfconfig.AddressOf(t)}
				if keepsUses && len(c.Declared(id)) > 0 && waitsForAnything(c, id) {
					uses[cmp.Or(moduleOutput(t), id.Addr)] = true
				}
			}
		}
		if len(uses) > 0 {
			arguments[recording.UsesArgument] = tfconfig.Written(at, "["+strings.Join(slices.Sorted(maps.Keys(uses)), ", ")+"]")
		}
		if label := labelOf(doc.Home, b.Labels[0], b.Body); label != recording.DefaultLabel {
			source := strconv.Quote(label)
			if arguments["for_each"] != "" {
				source = strconv.Quote(label + "[${each.key}]")
			}
			arguments[recording.LabelArgument] = source
		}
		var lines []string
		for _, name := range slices.Sorted(maps.Keys(arguments)) {
			lines = append(lines, fmt.Sprintf(map[bool]string{false: "\n  %s = %s", true: "%q: %s"}[doc.IsJSON], name, arguments[name]))
		}
		if doc.IsJSON {
			inJSON[at] = append(inJSON[at], fmt.Sprintf("{%q: {%s}}", b.Labels[0], strings.Join(lines, ", ")))
		} else {
			edits = append(edits, tfconfig.EditAt(at, fmt.Sprintf("provider %q {%s\n}", b.Labels[0], strings.Join(lines, ""))))
		}
	}
	for at, blocks := range inJSON {
		edits = append(edits, tfconfig.EditAt(at, `"provider": [`+strings.Join(blocks, ", ")+"]"))
	}
	return edits
}

// waitsForAnything reports whether a declaration is more than a value that is known from the start.
func waitsForAnything(c *configuration, id tfconfig.ID) bool {
	if !strings.HasPrefix(id.Addr, "local.") {
		return !strings.HasPrefix(id.Addr, "var.")
	}
	for needed := range tfconfig.Reach(c.Needs(), []tfconfig.ID{id}) {
		if !strings.HasPrefix(needed.Addr, "local.") && !strings.HasPrefix(needed.Addr, "var.") {
			return true
		}
	}
	return false
}

// moduleOutput returns module.NAME.OUTPUT for a reference that starts so, or "". To wait for the whole module could make a cycle.
func moduleOutput(t hcl.Traversal) string {
	if len(t) > 2 && t.RootName() == "module" {
		if output, ok := t[2].(hcl.TraverseAttr); ok {
			return tfconfig.AddressOf(t) + "." + output.Name
		}
	}
	return ""
}

// argumentsOf returns those of a body, and in the native syntax those of its blocks too.
func argumentsOf(b hcl.Body) (arguments []*hcl.Attribute) {
	if native, ok := b.(*hclsyntax.Body); ok {
		tfconfig.EachAttribute(native, func(a *hclsyntax.Attribute) { arguments = append(arguments, a.AsHCLAttribute()) })
		return arguments
	}
	attributes, _ := b.JustAttributes()
	return slices.Collect(maps.Values(attributes))
}

func expressionsOf(b hcl.Body) (expressions []hcl.Expression) {
	for _, a := range argumentsOf(b) {
		expressions = append(expressions, a.Expr)
	}
	return expressions
}

// writeOnlyValues returns the expressions that a file gives write-only attributes. names holds those by type, and where
// no schema was seen, the usual ending tells.
func writeOnlyValues(file hcl.Body, names map[string][]string) (found []hcl.Expression) {
	for _, b := range slices.Concat(tfconfig.Blocks(file, "resource", 2), tfconfig.Blocks(file, "action", 2)) {
		var visit func(name string, expr hcl.Expression)
		visit = func(name string, expr hcl.Expression) {
			if slices.Contains(names[b.Labels[0]], name) || strings.HasSuffix(name, "_wo") {
				found = append(found, expr)
				return
			}
			pairs, _ := hcl.ExprMap(expr)
			for _, pair := range pairs {
				visit(tfconfig.Word(pair.Key), pair.Value)
			}
			elements, _ := hcl.ExprList(expr)
			for _, element := range elements {
				visit("", element)
			}
		}
		for _, a := range argumentsOf(b.Body) {
			visit(a.Name, a.Expr)
		}
	}
	return found
}

// privateEdits blanks what a file gives private declarations. Their validations would refuse the blanks.
func privateEdits(doc *tfconfig.Doc, file hcl.Body, private map[tfconfig.ID]bool, keeps blanker) (edits []tfconfig.Edit) {
	blankEach := func(b hcl.Body, dir, prefix string) {
		attributes, _ := b.JustAttributes()
		for name, a := range attributes {
			if private[tfconfig.ID{Dir: dir, Addr: prefix + name}] {
				edits = append(edits, keeps.edit(doc.Src, a.Expr))
			}
		}
	}
	for _, b := range tfconfig.Blocks(file, "locals", 0) {
		blankEach(b.Body, doc.Home, "local.")
	}
	for _, call := range tfconfig.Calls(file) {
		child, _ := call.Dir(doc.Home)
		blankEach(call.Body, child, "var.")
	}
	for _, outer := range append(tfconfig.Blocks(file, "run", 1), &hcl.Block{Body: file}) {
		for _, b := range tfconfig.Blocks(outer.Body, "variables", 0) {
			blankEach(b.Body, doc.Home, "var.")
		}
	}
	for _, b := range tfconfig.Blocks(file, "output", 1) {
		if a := tfconfig.Attribute(b.Body, "value"); a != nil && private[tfconfig.ID{Dir: doc.Home, Addr: "output." + b.Labels[0]}] {
			edits = append(edits, keeps.edit(doc.Src, a.Expr))
		}
	}
	for _, b := range tfconfig.Blocks(file, "variable", 1) {
		if !private[tfconfig.ID{Dir: doc.Home, Addr: "var." + b.Labels[0]}] {
			continue
		}
		if a := tfconfig.Attribute(b.Body, "default"); a != nil {
			edits = append(edits, keeps.constantEdit(doc.Src, a.Expr))
		}
		if a := tfconfig.Attribute(b.Body, "type"); a != nil {
			edits = append(edits, keeps.typeEdits(doc.Src, a.Expr)...)
		}
		for _, validation := range tfconfig.Blocks(b.Body, "validation", 0) {
			edits = append(edits, tfconfig.Removal(tfconfig.Extent(doc.Src, b.Body, validation), "the value is not recorded"))
		}
	}
	return edits
}

var settingsRE = text.Regexp(`^(\s*)(?:provider|backend|cloud|state_store|encryption)\b[^=]*\{\s*$`)

// withoutSettings empties, by their indentation, the provider and backend blocks of a file that does not parse.
func withoutSettings(src []byte) (kept []byte) {
	closing := ""
	for line := range strings.Lines(string(src)) {
		if closing != "" && !strings.HasPrefix(line, closing) {
			continue
		}
		if closing = ""; settingsRE().MatchString(line) {
			closing = settingsRE().FindStringSubmatch(line)[1] + "}"
		}
		kept = append(kept, line...)
	}
	return kept
}

var stringRE = text.Regexp(`"(?:[^"\\\n]|\\.)*"?`)

// withholdValues blanks what a step gives private variables, and drops the variables of its environment that are not declared.
func withholdValues(s *step, c *cleared, keeps blanker) {
	blankText := func(name, value string) string {
		if variable := c.original.variable(name); variable != nil && !takesText(variable) {
			return keeps.blank(value)
		}
		return recording.BlankString(value)
	}
	blankFile := func(name string, data []byte) []byte {
		if _, diags := tfconfig.Parse(name, data, 1); diags.HasErrors() { // then it cannot be told whose each value is
			return stringRE().ReplaceAll(data, []byte(`""`))
		}
		var edits []tfconfig.Edit
		for variable, a := range assignments(name, data) {
			if c.private[variable] || c.original.variable(variable) == nil { // one file often serves several stacks
				edits = append(edits, keeps.constantEdit(data, a.Expr))
			}
		}
		return tfconfig.Splice(data, edits)
	}
	for name, value := range s.Variables {
		if c.original.variable(name) == nil {
			delete(s.Variables, name)
		} else if c.private[name] {
			s.Variables[name] = blankText(name, value)
		}
	}
	named := text.Set{}
	s.editArgs(func(arg script.Arg, words []string) []string {
		if name, value := arg.Variable(); c.private[name] || (name != "" && c.original.variable(name) == nil) { // its file may not parse
			return []string{"-var", name + "=" + blankText(name, value)}
		}
		named[relative(arg.Value)] = named[relative(arg.Value)] || arg.Name == "var-file"
		return words
	})
	for _, files := range []map[string][]byte{s.Files, s.Outside} {
		for name, data := range files {
			if named[relative(name)] || tfconfig.LoadsItself(name) {
				files[name] = blankFile(name, data)
			}
		}
	}
}
