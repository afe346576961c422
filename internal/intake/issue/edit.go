package issue

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var (
	commentedRE  = regexp.MustCompile(`^([ \t]*)(?:#|//) ?(.*\n?)$`)
	uncommentRE  = regexp.MustCompile(`(?i)\bun-?comment`)
	takeOutRE    = regexp.MustCompile(`(?i)\b(?:remove|delete|comment(?: out)?)\b`)
	substituteRE = regexp.MustCompile("`([^`]+)` +(?:to|with|into|->|→) +`([^`]+)`")
	setToRE      = regexp.MustCompile("(?i)\\b(?:set|change|update|bump)\\b[^`]*`(\\w+)(?: *= *|`[^`]* to `)([^`]+)`")
	blockLabelRE = regexp.MustCompile(`resource "([\w-]+)" "([\w-]+)"|(module|output) "([\w-]+)"`)
)

// uncommented returns text with the comment signs taken off the runs of lines that are code.
func uncommented(text string) string {
	var out, run, code strings.Builder
	flush := func() {
		if code.Len() > 0 {
			if body, ok := parse(code.String()); ok && len(body.Blocks)+len(body.Attributes) > 0 {
				run = strings.Builder{}
				run.WriteString(code.String())
			}
		}
		out.WriteString(run.String())
		run.Reset()
		code.Reset()
	}
	for line := range strings.Lines(text) {
		m := commentedRE.FindStringSubmatch(line)
		switch {
		case m != nil && (code.Len() > 0 || assignmentRE.MatchString(m[2]) || strings.Contains(m[2], "{")):
			run.WriteString(line)
			code.WriteString(m[1] + m[2])
		case code.Len() > 0 && strings.TrimSpace(line) == "":
			run.WriteString(line)
			code.WriteString(line)
		default:
			flush()
			out.WriteString(line)
		}
	}
	flush()
	return out.String()
}

// follow makes the edit that a sentence describes, where that can be done in only one way.
func (w *workspace) follow(sentence string) (writes []shell.Command) {
	changed := map[string]string{}
	for _, name := range w.names {
		if !tfconfig.IsConfig(name) && !strings.HasSuffix(name, ".tfvars") {
			continue
		}
		text := w.texts[name]
		if takeOutRE.MatchString(sentence) {
			text = without(text, sentence)
		}
		if uncommentRE.MatchString(sentence) {
			text = uncommented(text)
			body, _ := parse(text)
			text = dropBlocks(text, body, setOf(sources(body.Blocks)).has, takeOutRE.MatchString(sentence))
		}
		if text != w.texts[name] {
			changed[name] = text
		}
	}
	if len(changed) == 0 {
		w.substitute(sentence, changed)
	}
	for _, name := range w.names {
		if text, ok := changed[name]; ok {
			writes = append(writes, w.write(name, text))
			w.draft.Notef("guessed the edit of %s from: %s", name, sentence)
		}
	}
	return writes
}

// without removes the blocks whose address is in the sentence.
func without(text, sentence string) string {
	words := setOf(strings.FieldsFunc(blockLabelRE.ReplaceAllString(sentence, " $1$3.$2$4 "), func(r rune) bool {
		return strings.ContainsRune(" `,;()", r)
	}))
	body, ok := parse(text)
	return dropBlocks(text, body, func(address string) bool { return words[address] || words[address+"."] }, ok)
}

func dropBlocks(text string, body *hclsyntax.Body, named func(address string) bool, wanted bool) string {
	var edits []draft.Edit
	for _, b := range body.Blocks {
		if wanted && b.Type != "locals" && slices.ContainsFunc(draft.Addresses(hclsyntax.Blocks{b}), named) {
			edits = append(edits, draft.Edit{At: b.Range()})
		}
	}
	return string(draft.Splice([]byte(text), edits))
}

// substitute follows "change `a` to `b`" and "set `name = value`", if one place in all the files fits.
func (w *workspace) substitute(sentence string, changed map[string]string) {
	only := func(re *regexp.Regexp, replacement string) bool {
		places, in := 0, ""
		for _, name := range w.names {
			if n := len(re.FindAllStringIndex(w.texts[name], 2)); n > 0 {
				places, in = places+n, name
			}
		}
		if places != 1 {
			return false
		}
		text := re.ReplaceAllString(w.texts[in], "${1}"+strings.ReplaceAll(replacement, "$", "$$"))
		if _, ok := parse(text); ok {
			changed[in] = text
		}
		return len(changed) > 0
	}
	if m := setToRE.FindStringSubmatch(sentence); m != nil && only(regexp.MustCompile(`(?m)^(\s*`+m[1]+`\s*=\s*).*$`), m[2]) {
		return
	}
	if m := substituteRE.FindStringSubmatch(sentence); m != nil {
		if re, err := regexp.Compile(`()` + regexp.QuoteMeta(m[1])); err == nil {
			only(re, m[2])
		}
	}
}
