package anonymize

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/reduce/draft"
	"github.com/tfrepro/tfrepro/internal/standin"
)

// A scanner finds the user's text in spans.
type scanner struct {
	source     string
	vocabulary set
	shapes     []shape
	// roles maps the names that the user gave, in lower case, to what they name.
	roles map[string]string
}

func newScanner(d *draft.Draft) *scanner {
	sc := &scanner{source: string(d.Format()), vocabulary: setOf(strings.Fields(language)...), shapes: shapes(), roles: map[string]string{}}
	types := sc.claimStandins(d)
	for _, c := range d.Decls {
		role := map[string]string{
			"variable": "var", "locals": "local", "output": "out", "module": "mod", "run": "run", "check": "check",
		}[c.Block.Type]
		if c.IsResource() {
			role = "res"
		}
		// A type must keep its provider's name in front.
		if role != "" && !types.has(c.Name()) {
			sc.claim(c.Name(), role)
		}
	}
	for _, l := range d.Lines {
		if args, _ := l.Terraform(); len(args) > 2 && args[0] == "workspace" && args[1] == "new" {
			sc.claim(args[len(args)-1].Literal(), "workspace")
		}
	}
	for _, f := range d.Files {
		stem, _, _ := strings.Cut(path.Base(f.Name), ".")
		sc.offer(strings.TrimSuffix(stem, "_override"), "file")
		for folder := range strings.SplitSeq(path.Dir(f.Name), "/") {
			sc.offer(folder, "dir")
		}
	}
	for _, doc := range d.Docs {
		draft.EachAttribute(doc.Body, func(a *hclsyntax.Attribute) {
			sc.offer(a.Name, "arg")
			draft.Walk(a.Expr, func(e hclsyntax.Expression, _ []hclsyntax.Expression) {
				if key, ok := e.(*hclsyntax.ObjectConsKeyExpr); ok {
					sc.offer(hcl.ExprAsKeyword(key), "key")
				}
			})
		})
	}
	return sc
}

// claim makes a name the user's, even if it is a word of Terraform's too.
func (sc *scanner) claim(name, role string) {
	if key := strings.ToLower(name); sc.roles[key] == "" && !neutralRE.MatchString(name) {
		sc.roles[key] = role
	}
}

// offer gives a role to a name that is not Terraform's.
func (sc *scanner) offer(name, role string) {
	if !sc.vocabulary.has(name) {
		sc.claim(name, role)
	}
}

// claimStandins names the providers, types and nested blocks of stand-ins, and returns the types.
func (sc *scanner) claimStandins(d *draft.Draft) set {
	types := set{}
	var walk func(hclsyntax.Blocks)
	walk = func(blocks hclsyntax.Blocks) {
		for _, b := range blocks {
			switch name := strings.Join(b.Labels, ""); b.Type {
			case "provider":
				sc.offer(name, "provider")
			case "resource", "data", "ephemeral":
				_, rest, _ := strings.Cut(name, "_")
				types[name] = true
				sc.offer(rest, "type")
			default:
				sc.offer(name, "block")
			}
			walk(b.Body.Blocks)
		}
	}
	if doc := d.Doc(standin.FileName); doc != nil {
		walk(doc.Body.Blocks)
	}
	return types
}

var (
	// An escape, a format's verb, a range or a flag of a pattern, or a file that Terraform knows by name.
	syntaxRE = regexp.MustCompile(`\\[\\nrtbBsSdDwWAz]|%[-+#\d.\[\]]*[sdvqft]|\[\^?(?:\w-\w)+|\(\?[imsU]+|\[:[a-z]+:\]|` +
		`\b(?:main|terraform|standin)\\?\.(?:tfstate|tfvars|tf|hcl)\b|\.(?:json|tf|hcl|txt|auto)\b|\bregistry\\?\.(?:terraform\\?\.io|opentofu\\?\.org)\b|\bterraform\.io/builtin\b`)
	tokenRE = regexp.MustCompile(`[\pL\pM\pN]+(?:[_-]+[\pL\pM\pN]+)*`)
	partRE  = regexp.MustCompile(`[\pL\pM\pN]+`)
	// A letter, a short number with perhaps a unit, or what an earlier anonymisation wrote.
	neutralRE = regexp.MustCompile(`^(?i:[a-z]|\d{1,4}(?:[a-z]|ms)?|(?:text|var|local|out|mod|run|check|res|workspace|file|dir|arg|key|provider|type|block)\d{1,3})$`)
)

// scan returns the user's words, and the addresses and other shapes, in a span.
func (sc *scanner) scan(s span) []occurrence {
	if !partRE.MatchString(s.text) {
		return nil
	}
	var found []occurrence
	rest := []byte(s.text)
	blank := func(at []int) { copy(rest[at[0]:], strings.Repeat(" ", at[1]-at[0])) }
	for _, at := range syntaxRE.FindAllIndex(rest, -1) {
		blank(at)
	}
	for i, shape := range sc.shapes {
		if !strings.ContainsAny(s.text, `.:-\ `) {
			break
		}
		for _, at := range shape.re.FindAllIndex(rest, -1) {
			text := strings.ReplaceAll(s.text[at[0]:at[1]], `\.`, ".")
			if shape.valid != nil && !shape.valid(text) {
				continue
			}
			blank(at)
			if !publicValueRE.MatchString(text) {
				found = append(found, occurrence{span: s.cut(at[0], at[1]), key: shapeKey(i, text)})
			}
		}
	}
	for _, at := range tokenRE.FindAllIndex(rest, -1) {
		found = append(found, sc.words(s.cut(at[0], at[1]))...)
	}
	slices.SortFunc(found, func(a, b occurrence) int { return a.start - b.start })
	return found
}

// words divides a token such as TF_VAR_db_name into the longest known names, and single words.
func (sc *scanner) words(token span) []occurrence {
	const mostParts = 16
	var found []occurrence
	parts := partRE.FindAllStringIndex(token.text, -1)
	for i := 0; i < len(parts); i++ {
		for j := min(len(parts)-1, i+mostParts); j >= i; j-- {
			name := token.cut(parts[i][0], parts[j][1])
			key := strings.ToLower(name.text)
			known := sc.vocabulary.has(name.text) || (token.isPattern() && sc.vocabulary.has(key)) || neutralRE.MatchString(name.text)
			claimed := sc.roles[key] != "" && (!known || token.class != inCode)
			if !claimed && !known && j > i {
				continue
			}
			i = j
			if claimed || !known {
				found = append(found, occurrence{span: name, key: key})
			}
			break
		}
	}
	return found
}

// structureRE matches a string whose form matters: a URL, an ARN, a path, JSON, a format or a command.
var structureRE = regexp.MustCompile(`^(?:[a-z]+://|arn:|\.{0,2}/|[\[{])|^[\w./-]+\.[a-z]+$|^[\w-]+/[\w/-]{1,20}$|%[sdvq]|\$\{|^(?:echo|test|exit|sleep|cat|sh) `)

// plainWordsRE matches a string of several words, such as "one-time", which is the user's even if
// each of them is Terraform's.
var plainWordsRE = regexp.MustCompile(`^[a-z]{2,}(?:[-_ ][a-z]{2,})+$`)

func copiesOf(text string, all []span) []occurrence {
	var found []occurrence
	for _, s := range all {
		for _, at := range draft.Find(s.text, text) {
			found = append(found, occurrence{span: s.cut(at, at+len(text)), key: phraseKey(text)})
		}
	}
	return found
}

// phrases returns the strings that can be replaced whole, because their words stand nowhere else.
// That leaves nothing of a password's punctuation or of a street's number.
func (sc *scanner) phrases(all []span, words []occurrence) []occurrence {
	byKey := map[string][]occurrence{}
	for _, o := range words {
		byKey[o.key] = append(byKey[o.key], o)
	}
	type place struct {
		file   string
		inName bool
	}
	byPlace := map[place][]span{}
	for _, s := range all {
		byPlace[place{s.file, s.inName}] = append(byPlace[place{s.file, s.inName}], s)
	}
	// around returns the copy of a string that holds o at the offset that inside has in it.
	around := func(o occurrence, s span, inside []occurrence) (span, bool) {
		spans := byPlace[place{o.file, o.inName}]
		i, _ := slices.BinarySearchFunc(spans, o.start+1, func(s span, at int) int { return s.start - at })
		for _, word := range inside {
			if at := o.start - spans[i-1].start - (word.start - s.start); at >= 0 && strings.HasPrefix(spans[i-1].text[at:], s.text) {
				return spans[i-1].cut(at, at+len(s.text)), o.class != inCode && sc.roles[o.key] == ""
			}
		}
		return span{}, false
	}
	var found []occurrence
	seen := set{}
	for _, s := range all {
		if !s.whole || seen.has(s.text) || structureRE.MatchString(s.text) {
			continue
		}
		seen[s.text] = true
		inside := sc.scan(s)
		if len(inside) == 0 && plainWordsRE.MatchString(s.text) && !sc.vocabulary.has(s.text) {
			found = append(found, copiesOf(s.text, all)...)
		}
		if len(inside) == 0 || inside[0].text == s.text || (len(inside) == 1 && !isWord(inside[0].key)) {
			continue
		}
		// A sentence may mention a name without anything depending on that.
		if strings.Contains(s.text, " ") {
			inside = slices.DeleteFunc(inside, func(o occurrence) bool { return sc.roles[o.key] != "" })
		}
		var copies []occurrence
		alone := true
		for _, word := range inside {
			for _, o := range byKey[word.key] {
				copied, ok := around(o, s, inside)
				alone, copies = alone && ok, append(copies, occurrence{span: copied, key: phraseKey(s.text)})
			}
		}
		if alone {
			found = append(found, copies...)
		}
	}
	return found
}
