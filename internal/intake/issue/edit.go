package issue

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var (
	commentedRE  = text.Regexp(`^([ \t]*)(?:#|//) ?(.*\n?)$`)
	substituteRE = text.Regexp("`([^`]+)` +(?:to|with|into|->|→) +`([^`]+)`")
	setToRE      = text.Regexp("(?i)\\b(?:set|change|update|bump)\\b[^`]*`(\\w+)(?: *= *|`[^`]* to `)([^`]+)`")
	blockLabelRE = text.Regexp(`resource "([\w-]+)" "([\w-]+)"|(module|output) "([\w-]+)"`)
)

// uncommented returns text with the comment signs taken off the runs of lines that are code.
func uncommented(source string) string {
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
	for line := range strings.Lines(source) {
		m := commentedRE().FindStringSubmatch(line)
		switch {
		case m != nil && (code.Len() > 0 || assignmentRE().MatchString(m[2]) || strings.Contains(m[2], "{")):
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
	changed, takesOut := map[string]string{}, english.Remove.In(sentence)
	for _, name := range w.names {
		if !tfconfig.IsConfig(name) && !strings.HasSuffix(name, ".tfvars") {
			continue
		}
		source := w.texts[name]
		if takesOut {
			source = without(source, sentence)
		}
		if english.Uncomment.In(sentence) {
			source = uncommented(source)
			body, _ := parse(source)
			source = dropBlocks(source, body, text.SetOf(sources(body.Blocks)...).Has, takesOut)
		}
		if source != w.texts[name] {
			changed[name] = source
		}
	}
	if len(changed) == 0 {
		w.substitute(sentence, changed)
	}
	for _, name := range w.names {
		if source, ok := changed[name]; ok {
			writes = append(writes, w.write(name, source))
			w.draft.Guessf("guessed the edit of %s from: %s", name, sentence)
		}
	}
	return writes
}

// without removes the blocks whose address is in the sentence.
func without(source, sentence string) string {
	words := text.SetOf(strings.FieldsFunc(blockLabelRE().ReplaceAllString(sentence, " $1$3.$2$4 "), func(r rune) bool {
		return strings.ContainsRune(" `,;()", r)
	})...)
	body, ok := parse(source)
	return dropBlocks(source, body, func(address string) bool { return words[address] || words[address+"."] }, ok)
}

func dropBlocks(source string, body *hclsyntax.Body, named func(address string) bool, wanted bool) string {
	var edits []tfconfig.Edit
	for _, b := range body.Blocks {
		if wanted && b.Type != "locals" && slices.ContainsFunc(declares(b), named) {
			edits = append(edits, tfconfig.EditAt(b.Range(), ""))
		}
	}
	return string(tfconfig.Splice([]byte(source), edits))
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
		source := re.ReplaceAllString(w.texts[in], "${1}"+strings.ReplaceAll(replacement, "$", "$$"))
		if _, ok := parse(source); ok {
			changed[in] = source
		}
		return len(changed) > 0
	}
	if m := setToRE().FindStringSubmatch(sentence); m != nil && only(regexp.MustCompile(`(?m)^(\s*`+m[1]+`\s*=\s*).*$`), m[2]) {
		return
	}
	if m := substituteRE().FindStringSubmatch(sentence); m != nil {
		if re, err := regexp.Compile(`()` + regexp.QuoteMeta(m[1])); err == nil {
			only(re, m[2])
		}
	}
}
