package standin

import (
	"bytes"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// isSchemaFile reports whether f looks like the output of "terraform providers schema -json".
func isSchemaFile(f scenario.File) bool {
	return f.Name != FileName && !tfconfig.IsConfig(f.Name) && bytes.Contains(f.Data, []byte(`"provider_schemas"`))
}

// words returns every word that could name a type in a scenario, leaving aside its schemas and recordings.
func words(s *scenario.Scenario) map[string]bool {
	found := map[string]bool{}
	add := func(data []byte) {
		separates := func(r rune) bool {
			return r < 128 && r != '_' && r != '-' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
		}
		for word := range bytes.FieldsFuncSeq(data, separates) {
			found[string(word)] = true
			for part := range bytes.SplitSeq(word, []byte("-")) { // a minus sign, or part of the name
				found[string(part)] = true
			}
		}
	}
	add([]byte(s.Script))
	for _, f := range s.Files {
		if !isSchemaFile(f) && !recording.Is(f.Data) {
			add(f.Data)
		}
	}
	return found
}

// A usage is what a scenario asks of its providers on every release. What it does only under a
// condition on the release is left out, since its author has already allowed for older ones.
type usage struct {
	// blocks holds the bodies of the configuration's blocks, by kind and type.
	blocks map[Kind]map[string][]hcl.Body
	// providers holds the bodies of provider blocks, and metas has the provider_meta blocks, by label.
	providers map[string][]hcl.Body
	metas     map[string]bool
	// functions has the provider functions that are called.
	functions map[string]bool
	// importedByIdentity has the words in the addresses that import blocks with an identity lead to.
	importedByIdentity map[string]bool
	// movedTo has the resource types to which a moved block leads from another type.
	movedTo map[string]bool
	// hasModules says that a variable may be a module's, and so hold what a resource computes.
	// modulesWait says that a module has depends_on, which every block in it then has too.
	hasModules, modulesWait bool
	// queries says that the script runs "terraform query". No other command runs a list block.
	queries bool
}

// largestStagedFile bounds a file that is parsed because the script may put it in the place of a
// configuration. A larger one is taken for data.
const largestStagedFile = 256 << 10

func readUsage(s *scenario.Scenario) *usage {
	u := &usage{
		blocks: map[Kind]map[string][]hcl.Body{}, providers: map[string][]hcl.Body{},
		metas: map[string]bool{}, functions: map[string]bool{}, importedByIdentity: map[string]bool{}, movedTo: map[string]bool{},
	}
	for _, kind := range kinds() {
		u.blocks[kind] = map[string][]hcl.Body{}
	}
	// always has the files that a line without such a condition copies, moves or types into a program,
	// and adapted has those that a line with one removes or replaces.
	always, adapted := map[string]bool{}, map[string]bool{}
	for _, l := range s.Lines {
		conditional := slices.ContainsFunc(l.Conditions, func(c scenario.Condition) bool {
			return strings.HasPrefix(c.Name, "release:") || c.Name == "tofu" || c.Name == "terraform"
		})
		switch {
		case conditional && slices.Contains([]string{"rm", "mv", "cp"}, l.Command):
			for _, arg := range l.Args {
				adapted[arg.Literal()] = true
			}
		case conditional:
		case slices.Contains([]string{"cp", "mv", "stdin"}, l.Command) && len(l.Args) > 0:
			always[l.Args[0].Literal()] = true
		case slices.ContainsFunc(l.Args, func(w scenario.Word) bool { return w.Literal() == "query" }):
			u.queries = true
		}
	}
	for _, f := range s.Files {
		isConfig := tfconfig.IsConfig(f.Name) && !adapted[f.Name]
		if isConfig || (always[f.Name] && len(f.Data) < largestStagedFile) {
			u.readFile(f)
		}
	}
	return u
}

var (
	functionCallRE = text.Regexp(`\bprovider::[\w-]+::([\w-]+)\s*\(`)
	identifierRE   = text.Regexp(`[\w-]+`)
)

// readFile passes over what cannot be parsed, since a broken configuration may be the point of a scenario.
func (u *usage) readFile(f scenario.File) {
	for _, m := range functionCallRE().FindAllSubmatch(withoutComments(f), -1) {
		u.functions[string(m[1])] = true
	}
	file, _ := tfconfig.Parse(f.Name, f.Data, 1)
	if file == nil || file.Body == nil {
		return
	}
	u.readBlocks(file.Body)
	for _, b := range tfconfig.Blocks(file.Body, "check", 1) {
		u.readBlocks(b.Body)
	}
	for _, b := range tfconfig.Blocks(file.Body, "provider", 1) {
		u.providers[b.Labels[0]] = append(u.providers[b.Labels[0]], b.Body)
	}
	for _, settings := range tfconfig.Blocks(file.Body, "terraform", 0) {
		for _, b := range tfconfig.Blocks(settings.Body, "provider_meta", 1) {
			u.metas[b.Labels[0]] = true
		}
	}
	for _, b := range tfconfig.Blocks(file.Body, "import", 0) {
		if to := tfconfig.Attribute(b.Body, "to"); to != nil && tfconfig.Attribute(b.Body, "identity") != nil {
			for _, word := range identifierRE().FindAll(to.Expr.Range().SliceBytes(f.Data), -1) {
				u.importedByIdentity[string(word)] = true
			}
		}
	}
	for _, b := range tfconfig.Blocks(file.Body, "moved", 0) {
		if from, to := tfconfig.AddressedType(b.Body, "from"), tfconfig.AddressedType(b.Body, "to"); from != "" && from != to {
			u.movedTo[to] = true
		}
	}
	for _, b := range tfconfig.Blocks(file.Body, "module", 1) {
		u.hasModules, u.modulesWait = true, u.modulesWait || tfconfig.Attribute(b.Body, "depends_on") != nil
	}
}

// withoutComments returns the text of a file that may call a provider's function, or else nothing.
func withoutComments(f scenario.File) []byte {
	if !bytes.Contains(f.Data, []byte("provider::")) {
		return nil
	}
	code := bytes.Clone(f.Data)
	tokens, _ := hclsyntax.LexConfig(f.Data, f.Name, hcl.InitialPos)
	for _, t := range tokens {
		if t.Type == hclsyntax.TokenComment {
			clear(t.Range.SliceBytes(code))
		}
	}
	return code
}

func (u *usage) readBlocks(body hcl.Body) {
	for _, kind := range []Kind{Resource, DataSource, Ephemeral, Action, ListResource} {
		for _, b := range tfconfig.Blocks(body, string(kind), 2) {
			u.blocks[kind][b.Labels[0]] = append(u.blocks[kind][b.Labels[0]], b.Body)
		}
	}
}

// eachUse calls the functions, which may be nil, for the attributes that a body of the configuration
// sets and for the nested blocks that it writes, at any depth.
func eachUse(schema *block, body hcl.Body, onAttribute func(string, *attribute, hcl.Expression), onBlock func(string, *nestedBlock)) {
	for _, name := range sortedKeys(schema.attributes) {
		if onAttribute == nil {
			break
		}
		if a := tfconfig.Attribute(body, name); a != nil {
			onAttribute(name, schema.attributes[name], a.Expr)
		}
	}
	dynamic := tfconfig.Blocks(body, "dynamic", 1)
	for _, name := range sortedKeys(schema.blocks) {
		n, labels := schema.blocks[name], 0
		if n.nesting == nestMap {
			labels = 1
		}
		written := tfconfig.Blocks(body, name, labels)
		for _, b := range dynamic {
			if b.Labels[0] == name {
				written = append(written, tfconfig.Blocks(b.Body, "content", 0)...)
			}
		}
		for _, b := range written {
			if onBlock != nil {
				onBlock(name, n)
			}
			eachUse(n.block, b.Body, onAttribute, onBlock)
		}
	}
}

// mayBeDeferred reports whether Terraform could put off reading a data block until apply. It cannot
// if the block refers to nothing that a resource can reach.
func (u *usage) mayBeDeferred(body hcl.Body) bool {
	if u.modulesWait || tfconfig.Attribute(body, "depends_on") != nil {
		return true
	}
	known := []string{"path", "terraform", "count", "each"}
	if !u.hasModules {
		known = append(known, "var")
	}
	return slices.ContainsFunc(expressionsIn(body), func(expr hcl.Expression) bool {
		return callsImpureFunction(expr) || slices.ContainsFunc(expr.Variables(), func(t hcl.Traversal) bool {
			return !slices.Contains(known, t.RootName())
		})
	})
}

// expressionsIn returns the expressions of a body and of its blocks.
func expressionsIn(body hcl.Body) []hcl.Expression {
	var expressions []hcl.Expression
	attributes, _ := body.JustAttributes() // in JSON syntax these include the blocks
	for _, a := range attributes {
		expressions = append(expressions, a.Expr)
	}
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, b := range native.Blocks {
			expressions = append(expressions, expressionsIn(b.Body)...)
		}
	}
	return expressions
}

// callsImpureFunction reports whether expr calls a function whose result is unknown in a plan.
func callsImpureFunction(expr hcl.Expression) (found bool) {
	if native, ok := expr.(hclsyntax.Expression); ok {
		_ = hclsyntax.VisitAll(native, func(n hclsyntax.Node) hcl.Diagnostics {
			call, ok := n.(*hclsyntax.FunctionCallExpr)
			found = found || (ok && slices.Contains([]string{"timestamp", "uuid", "bcrypt"}, call.Name))
			return nil
		})
	}
	return found
}
