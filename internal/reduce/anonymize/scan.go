package anonymize

import (
	"cmp"
	_ "embed"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A scanner finds the user's text in spans.
type scanner struct {
	// tokens holds the scenario's words in lower case, and earlier those that an earlier anonymisation wrote.
	tokens, earlier text.Set
	vocabulary      text.Set
	shapes          []shape
	// roles maps the names that the user gave, in lower case, to what they name.
	roles map[string]string
}

func newScanner(d *testcase.Case) *scanner {
	sc := &scanner{vocabulary: text.SetOf(strings.Fields(language)...), shapes: shapes(), roles: map[string]string{}}
	sc.tokens = text.SetOf(partRE().FindAllString(strings.ToLower(string(d.Format())), -1)...)
	sc.earlier = earlierReplacements(sc.tokens)
	types := sc.claimStandins(d)
	for _, c := range d.Decls {
		role := map[string]string{
			"variable": "var", "locals": "local", "output": "out", "module": "mod", "run": "run", "check": "check",
		}[c.Block.Type]
		if c.IsResource() {
			role = "res"
		}
		// A type must keep its provider's name in front.
		if role != "" && !types.Has(c.Name()) {
			sc.claim(c.Name(), role)
		}
	}
	for _, s := range d.Steps {
		if args := cmp.Or(s.Terraform, &script.Invocation{}).Values(""); len(args) > 2 && args[0] == "workspace" && args[1] == "new" {
			sc.claim(args[2], "workspace")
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
		tfconfig.EachAttribute(doc.Body, func(a *hclsyntax.Attribute) {
			sc.offer(a.Name, "arg")
			tfconfig.Walk(a.Expr, func(e hclsyntax.Expression, _ []hclsyntax.Expression) {
				if key, ok := e.(*hclsyntax.ObjectConsKeyExpr); ok {
					sc.offer(hcl.ExprAsKeyword(key), "key")
				}
			})
		})
	}
	return sc
}

// earlierReplacements returns the words that look like replacements. Those are numbered from 1 up,
// so a word such as "key123" with no others of its series is the user's.
func earlierReplacements(tokens text.Set) text.Set {
	series := map[string]map[string]int{}
	for token := range tokens {
		if m := replacementRE().FindStringSubmatch(token); m != nil {
			if series[m[1]] == nil {
				series[m[1]] = map[string]int{}
			}
			series[m[1]][token], _ = strconv.Atoi(m[2])
		}
	}
	earlier := text.Set{}
	for _, numbers := range series {
		for token, n := range numbers {
			earlier[token] = n <= len(numbers)
		}
	}
	return earlier
}

// saysNothing reports whether a word is too short to give anything away, or is a replacement already.
func (sc *scanner) saysNothing(word string) bool {
	return shortRE().MatchString(word) || sc.earlier.Has(strings.ToLower(word))
}

// claim makes a name the user's, even if it is a word of Terraform's too.
func (sc *scanner) claim(name, role string) {
	if key := strings.ToLower(name); sc.roles[key] == "" && !sc.saysNothing(name) {
		sc.roles[key] = role
	}
}

// offer gives a role to a name that is not Terraform's.
func (sc *scanner) offer(name, role string) {
	if !sc.vocabulary.Has(name) {
		sc.claim(name, role)
	}
}

// claimStandins names the providers, types and nested blocks of stand-ins, and returns the types.
func (sc *scanner) claimStandins(d *testcase.Case) text.Set {
	types := text.Set{}
	var walk func(outer string, blocks hclsyntax.Blocks)
	walk = func(outer string, blocks hclsyntax.Blocks) {
		for _, b := range blocks {
			switch name := strings.Join(b.Labels, ""); {
			case b.Type == "provider":
				sc.offer(name, "provider")
			case b.Type == "remote": // its label is a value
			case b.Type == "effect", outer == "provider" && b.Type != "function" && b.Type != "fault":
				_, rest, _ := strings.Cut(name, "_")
				types[name] = true
				sc.offer(rest, "type")
			default:
				sc.offer(name, "block")
			}
			walk(b.Type, b.Body.Blocks)
		}
	}
	if doc := d.Doc(standin.FileName); doc != nil {
		walk("", doc.Body.Blocks)
	}
	return types
}

var (
	// An escape, a format's verb, a range or a flag of a pattern, or a file that Terraform knows by name.
	syntaxRE = text.Regexp(`\\[\\nrtbBsSdDwWAz]|%[-+#\d.\[\]]*[sdvqft]|\[\^?(?:\w-\w)+|\(\?[imsU]+|\[:[a-z]+:\]|` +
		`\b(?:main|terraform|standin)\\?\.(?:tfstate|tfvars|tf|hcl)\b|\.(?:json|tf|hcl|txt|auto)\b|\bregistry\\?\.(?:terraform\\?\.io|opentofu\\?\.org)\b|\bterraform\.io/builtin\b`)
	tokenRE = text.Regexp(`[\pL\pM\pN]+(?:[_-]+[\pL\pM\pN]+)*`)
	partRE  = text.Regexp(`[\pL\pM\pN]+`)
	// A letter, or a short number with perhaps a unit.
	shortRE       = text.Regexp(`^(?i:[a-z]|\d{1,4}(?:[a-z]|ms)?)$`)
	replacementRE = text.Regexp(`^(text|var|local|out|mod|run|check|res|workspace|file|dir|arg|key|provider|type|block)(\d{1,5})$`)
)

// scan returns the user's words, and the addresses and other shapes, in a span.
func (sc *scanner) scan(s span) []occurrence {
	if !partRE().MatchString(s.text) {
		return nil
	}
	var found []occurrence
	rest := []byte(s.text)
	blank := func(at []int) { copy(rest[at[0]:], strings.Repeat(" ", at[1]-at[0])) }
	for _, at := range syntaxRE().FindAllIndex(rest, -1) {
		blank(at)
	}
	for i, shape := range sc.shapes {
		if !strings.ContainsAny(s.text, `.:-\ `) {
			break
		}
		for _, at := range shape.re.FindAllIndex(rest, -1) {
			value := strings.ReplaceAll(s.text[at[0]:at[1]], `\.`, ".")
			if shape.valid != nil && !shape.valid(value) {
				continue
			}
			blank(at)
			if !publicValueRE().MatchString(value) {
				found = append(found, occurrence{span: s.cut(at[0], at[1]), key: shapeKey(i, value)})
			}
		}
	}
	for _, at := range tokenRE().FindAllIndex(rest, -1) {
		found = append(found, sc.words(s.cut(at[0], at[1]))...)
	}
	for _, o := range found {
		if !digitsRE().MatchString(o.key) {
			blank([]int{o.start - s.start, o.start - s.start + len(o.text)})
		}
	}
	groups := sc.groups(s, rest)
	for _, group := range groups {
		blank([]int{group.start - s.start, group.start - s.start + len(group.text)})
	}
	// A long number inside a group is replaced with the group.
	found = slices.DeleteFunc(found, func(o occurrence) bool { return digitsRE().MatchString(o.key) && rest[o.start-s.start] == ' ' })
	return slices.SortedFunc(slices.Values(append(found, groups...)), func(a, b occurrence) int { return a.start - b.start })
}

// groups returns the values that are made of short pieces, such as a telephone number, a date or
// coordinates. No piece gives anything away, and the whole does. rest is the span's text without what
// is replaced already.
func (sc *scanner) groups(s span, rest []byte) (found []occurrence) {
	const leastCharacters = 4
	separators := ` .:/\_-+()*#@`
	if s.class != inCode && !strings.Contains(s.text, "[") { // there a comma divides a list
		separators += ","
	}
	start, end, pieces, characters := 0, 0, 0, 0
	finish := func() {
		if pieces > 1 && characters >= leastCharacters && !s.isVersion {
			value := strings.ReplaceAll(s.text[start:end], `\.`, ".")
			found = append(found, occurrence{span: s.cut(start, end), key: shapeKey(len(sc.shapes), value)})
		}
		pieces, characters = 0, 0
	}
	for _, at := range partRE().FindAllIndex(rest, -1) {
		piece, between := s.text[at[0]:at[1]], s.text[end:at[0]]
		isPiece := shortRE().MatchString(piece) || digitsRE().MatchString(piece)
		if !isPiece || len(between) > 3 || strings.Trim(between, separators) != "" {
			finish()
		}
		if isPiece {
			if pieces == 0 {
				start = at[0]
			}
			end, pieces, characters = at[1], pieces+1, characters+len(piece)
		}
	}
	finish()
	return found
}

// words divides a token such as TF_VAR_db_name into the longest known names, and single words.
func (sc *scanner) words(token span) []occurrence {
	const mostParts = 16
	var found []occurrence
	parts := partRE().FindAllStringIndex(token.text, -1)
	for i := 0; i < len(parts); i++ {
		for j := min(len(parts)-1, i+mostParts); j >= i; j-- {
			name := token.cut(parts[i][0], parts[j][1])
			key := strings.ToLower(name.text)
			known := sc.vocabulary.Has(name.text) || (token.isPattern() && sc.vocabulary.Has(key)) || sc.saysNothing(name.text)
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
var structureRE = text.Regexp(`^(?:[a-z]+://|arn:|\.{0,2}/|[\[{])|^[\w./-]+\.[a-z]+$|^[\w-]+/[\w/-]{1,20}$|%[sdvq]|\$\{|^(?:echo|test|exit|sleep|cat|sh) `)

// isCommonValue reports whether a string that has none of the user's words is no value of theirs either.
func (sc *scanner) isCommonValue(s span) bool {
	words := partRE().FindAllString(strings.ToLower(s.text), -1)
	return s.isVersion || sc.vocabulary.Has(s.text) || publicValueRE().MatchString(s.text) || syntaxRE().MatchString(s.text) ||
		len(strings.Join(words, "")) < 4 || strings.ContainsAny(s.text, "[{") || slices.ContainsFunc(words, sc.earlier.Has)
}

// A position is an offset in a span.
type position struct {
	in    *span
	start int
}

// indexPairs returns where each two neighbouring words stand, by their text.
func indexPairs(all []span) map[string][]position {
	index := map[string][]position{}
	for i, s := range all {
		parts := partRE().FindAllStringIndex(s.text, -1)
		for j := 1; j < len(parts) && s.class != inCode; j++ {
			pair := s.text[parts[j-1][0]:parts[j][1]]
			index[pair] = append(index[pair], position{&all[i], parts[j-1][0]})
		}
	}
	return index
}

// phrases returns the strings that can be replaced whole, because their words stand nowhere else.
// That leaves nothing of a password's punctuation or of a street's number.
func (sc *scanner) phrases(all []span, words []occurrence) []occurrence {
	byKey := map[string][]occurrence{}
	for _, o := range words {
		byKey[o.key] = append(byKey[o.key], o)
	}
	pairs := sync.OnceValue(func() map[string][]position { return indexPairs(all) })
	byPlace := map[place][]span{}
	for _, s := range all {
		byPlace[s.place] = append(byPlace[s.place], s)
	}
	// around returns the copy of a string that holds o at the offset that inside has in it.
	around := func(o occurrence, s span, inside []occurrence) (span, bool) {
		spans := byPlace[o.place]
		i, _ := slices.BinarySearchFunc(spans, o.start+1, func(s span, at int) int { return s.start - at })
		for _, word := range inside {
			if at := o.start - spans[i-1].start - (word.start - s.start); at >= 0 && strings.HasPrefix(spans[i-1].text[at:], s.text) {
				return spans[i-1].cut(at, at+len(s.text)), o.class != inCode && sc.roles[o.key] == ""
			}
		}
		return span{}, false
	}
	var found []occurrence
	seen := text.Set{}
	for _, s := range all {
		if !s.whole || seen.Has(s.text) || structureRE().MatchString(s.text) {
			continue
		}
		seen[s.text] = true
		inside := sc.scan(s)
		// Several words, as in "one-time" or "root@1234", are the user's even if none of them is.
		if parts := partRE().FindAllStringIndex(s.text, 2); len(inside) == 0 && len(parts) == 2 && !sc.isCommonValue(s) {
			for _, at := range pairs()[s.text[parts[0][0]:parts[1][1]]] {
				if from := at.start - parts[0][0]; from >= 0 && strings.HasPrefix(at.in.text[from:], s.text) {
					found = append(found, occurrence{span: at.in.cut(from, from+len(s.text)), key: phraseKey(s.text)})
				}
			}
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
			for i := 0; alone && i < len(byKey[word.key]); i++ {
				copied, ok := around(byKey[word.key][i], s, inside)
				alone, copies = ok, append(copies, occurrence{span: copied, key: phraseKey(s.text)})
			}
		}
		if alone {
			found = append(found, copies...)
		}
	}
	return found
}

// language holds the words that are Terraform's, its utility providers', the stand-in's or the
// shell's. A word that is missing costs a few runs and a line in the list to review, and no more.
//
//go:embed language.txt
var language string

// prose holds words of Terraform's messages. They count only in patterns, and only if the rest of
// the scenario does not have them.
const prose = `add added after already an and applied applying are argument attribute be been before but by cannot change changed
changes complete configuration crash created creating creation cycle declared destroyed destroying destruction detected do does expected
failed found hang has have inconsistent infrastructure instance invalid is it known made matches may missing must no not of on only or outputs
outside panic passed planned produced reference replaced resources saved skipped still success that the this undeclared unexpected unsupported
updated was were will with your`
