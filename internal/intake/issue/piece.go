package issue

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

type kind int

const (
	otherFile kind = iota
	config
	jsonConfig
	test
	query
	values
)

// A piece is a file, or a part or a later version of one.
type piece struct {
	kind kind
	// name is "" until one is found or chosen. lead is what the report says just before the piece.
	name, text, lead string
	blocks           hclsyntax.Blocks
	// whole marks the complete new content of a file; before is the old side of a diff.
	whole  bool
	before *piece
	// mended says how the text was changed to make it parse.
	mended string
}

func (p *piece) isTerraform() bool { return p.kind != otherFile && p.kind != values }

// isGenerated reports whether the piece is what -generate-config-out wrote, and so no input.
func (p *piece) isGenerated() bool { return strings.Contains(p.text, "# __generated__ by ") }

const (
	extensions = `(?:tf\.json|tfvars\.json|tfvars|tfstate|tftpl|tofu|tf|hcl|tpl|tmpl|j2|json|ya?ml|txt|sh|csv|py|ini|conf|toml)`
	fileName   = `[\pL\w.~/\\-]*[\pL\w]\.` + extensions
	label      = `[ \t]+(?:"[^"\n]*"|[\w-]+)`
)

var (
	configStartRE = text.Regexp(`^\s*(?:(?:resource|data|ephemeral|action|list)` + label + label +
		`|(?:variable|output|module|provider|check|run|mock_provider)` + label +
		`|terraform|locals|moved|removed|import|variables)[ \t]*\{`)
	fileNameRE = text.Regexp(`(` + fileName + `)(?:$|[^\w.]|\.(?:$|\s))`)
	ruleRE     = text.Regexp(`(?m)^[-=]{3,}[ \t]*\n`)
	elisionRE  = text.Regexp(`(?m)^[ \t]*` + english.Elision + `(?:[\w ]*` + english.Elision + `)?[ \t]*\n`)
	planRE     = text.Regexp(`\(known after apply\)|(?m)^\W*# \S+ (?:will be|must be|has changed|has been)|^\s*[-+~] +(?:resource|\w+ +=)|^# \S+:\nresource `)
	diffRE     = text.Regexp(`^(?:@@|\+\+\+ |--- |diff |index |\\ No newline)`)
)

// firstCode returns the first line that is neither blank nor a comment.
func firstCode(text string) string {
	inComment := false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		inComment = inComment || strings.HasPrefix(line, "/*")
		if inComment {
			inComment = !strings.Contains(line, "*/")
		} else if line != "" && line[0] != '#' && !strings.HasPrefix(line, "//") && !elisionRE().MatchString(line+"\n") {
			return line
		}
	}
	return ""
}

func firstLines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text[:min(len(text), 200)], " b/", " "), " a/", " ")
}

func parse(text string) (body *hclsyntax.Body, ok bool) {
	file, diags := tfconfig.Parse("piece.tf", []byte(text), 1)
	body, _ = file.Body.(*hclsyntax.Body)
	return body, !diags.HasErrors()
}

// newPiece returns text as configuration, a test or variable values, or nil if it is none of them.
func newPiece(name, text string) *piece {
	p := &piece{name: name, text: strings.Trim(text, "\n") + "\n"}
	first := firstCode(text)
	if strings.HasPrefix(first, "{") {
		var keys map[string]json.RawMessage
		if json.Unmarshal([]byte(text), &keys) != nil || keys["format_version"] != nil || (name != "" && !tfconfig.IsConfig(name)) ||
			!slices.ContainsFunc([]string{"resource", "data", "module", "output", "variable", "locals"}, func(k string) bool {
				return keys[k] != nil
			}) {
			return nil
		}
		p.kind = jsonConfig
		return p
	}
	startsBlock := configStartRE().MatchString(first)
	if !startsBlock && !assignmentRE().MatchString(first) && !strings.HasSuffix(first, "{") {
		return nil
	}
	body, ok := parse(p.text)
	if !ok {
		mended := strings.NewReplacer("“", `"`, "”", `"`).Replace(ruleRE().ReplaceAllString(elisionRE().ReplaceAllString(p.text, ""), ""))
		if mended != p.text {
			if other, parses := parse(mended); parses {
				body, ok, p.text, p.mended = other, true, mended, "lines like ... are dropped and curly quotes straightened"
			}
		}
	}
	has := func(types ...string) bool {
		return slices.ContainsFunc(body.Blocks, func(b *hclsyntax.Block) bool { return slices.Contains(types, b.Type) })
	}
	p.blocks = body.Blocks
	switch {
	case !ok && (!startsBlock || planRE().MatchString(text)):
		return nil
	case has("run", "mock_provider", "variables", "override_module", "override_resource", "override_data"):
		p.kind = test
	case has("list") && !has("resource", "data", "module", "output", "terraform"):
		p.kind = query
	case startsBlock, has("resource", "data", "module", "output", "variable", "locals", "provider", "terraform"):
		p.kind = config
	case len(body.Blocks) == 0 && !shell.Starts(first):
		p.kind = values
	default:
		return nil
	}
	return p
}

// suits reports whether a file of this name could hold the piece.
func (p *piece) suits(name string) bool {
	switch ext := path.Ext(name); p.kind {
	case config:
		return ext == ".tf" || ext == ".tofu" || ext == ".hcl"
	case jsonConfig:
		return ext == ".json"
	case test, query:
		return ext == ".hcl"
	}
	return !tfconfig.IsConfig(name)
}

// nameIn returns the last file name in a sentence that suits the piece, or "".
func (p *piece) nameIn(sentence string) (name string) {
	sentence = strings.ReplaceAll(elsewhereRE().ReplaceAllString(sentence, ""), `\_`, "_")
	for _, m := range fileNameRE().FindAllStringSubmatch(sentence, -1) {
		if p.suits(m[1]) {
			name = strings.ReplaceAll(m[1], `\`, "/")
		}
	}
	return name
}

// splitDiff returns the two sides of a diff of configuration.
func splitDiff(text string) (before, after *piece, ok bool) {
	var sides [2]strings.Builder
	changed := false
	for line := range strings.Lines(text) {
		switch rest := line[1:]; {
		case diffRE().MatchString(line):
		case line[0] == '-', line[0] == '+':
			sides[strings.IndexByte("-+", line[0])].WriteString(rest)
			changed = true
		default:
			sides[0].WriteString(strings.TrimPrefix(line, " "))
			sides[1].WriteString(strings.TrimPrefix(line, " "))
		}
	}
	if !changed || strings.Contains(text, " will be ") || strings.Contains(text, "known after apply") {
		return nil, nil, false
	}
	if _, parses := parse(text); parses { // the dashes are in a heredoc
		return nil, nil, false
	}
	before, after = newPiece("", sides[0].String()), newPiece("", sides[1].String())
	if after == nil || after.kind != config || after.mended != "" {
		return nil, nil, false
	}
	if _, parses := parse(after.text); !parses || (before == nil && strings.TrimSpace(sides[0].String()) != "") {
		return nil, nil, false
	}
	if before == nil {
		before = &piece{kind: config}
	}
	return before, after, true
}

// declares returns the addresses that blocks declare.
func declares(blocks ...*hclsyntax.Block) []string { return tfconfig.ModelOf(blocks...).Addresses() }

// requires returns the addresses that blocks need to be declared.
func requires(blocks ...*hclsyntax.Block) (addresses []string) {
	for _, r := range tfconfig.ModelOf(blocks...).Required() {
		addresses = append(addresses, r.Target.Addr)
	}
	return addresses
}
