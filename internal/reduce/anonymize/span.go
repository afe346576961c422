package anonymize

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A class says how the words of a span are read.
type class int

const (
	inData    class = iota // text or a name, where a word that the user declared is theirs
	inCode                 // syntax, where a word of Terraform's is never the user's
	inPattern              // a regular expression or a query in a check
	inSymptom              // one in a header
)

// A place is a file, a file's name, or the script if file is "".
type place struct {
	file   string
	inName bool
}

// A span is a piece of a place.
type span struct {
	place
	start int
	text  string
	class class
	// whole marks the complete text of a string.
	whole bool
	// unchecked marks a pattern that is meant not to match, so that any other would do as well.
	unchecked bool
	// isVersion marks a version or a constraint on one, whose numbers are public.
	isVersion bool
}

func (s span) isPattern() bool { return s.class == inPattern || s.class == inSymptom }

func (s span) cut(start, end int) span {
	s.start, s.text, s.whole = s.start+start, s.text[start:end], false
	return s
}

func (s span) as(c class) span {
	s.class = c
	return s
}

// spans covers everything in a scenario that can hold the user's text.
func spans(d *testcase.Case) []span {
	all, ends := scriptSpans(d), nameEnds(d)
	for _, f := range d.Files {
		all = append(all, span{place: place{f.Name, true}, text: f.Name})
		switch content := (span{place: place{file: f.Name}, text: string(f.Data)}); {
		case d.IsHCL(f.Name):
			all = append(all, hclSpans(content, ends)...)
		case strings.HasSuffix(f.Name, ".json"), strings.Contains(f.Name, ".tfstate"):
			all = append(all, jsonSpans(content)...)
		default:
			all = append(all, content)
		}
	}
	return all
}

func scriptSpans(d *testcase.Case) []span {
	var all []span
	at, commands := 0, d.Steps
	for text := range strings.Lines(d.Script) {
		line := span{start: at, text: strings.TrimSuffix(text, "\n")}
		at += len(text)
		key, value, isHeader := scenario.HeaderLine(text)
		switch rest := line.cut(len(line.text)-len(value), len(line.text)); {
		case !isHeader:
			line.unchecked = len(commands) == 1
			all, commands = append(all, commandSpans(line, commands[0])...), commands[1:]
		case key == "symptom":
			rest.unchecked = strings.HasPrefix(value, "!")
			all = append(all, rest.as(inSymptom))
		case key == "providers":
			rest.isVersion = true
			all = append(all, rest.as(inCode))
		}
	}
	return all
}

var (
	flagRE    = text.Regexp(`^--?[a-z][a-z-]*(=|$)`)
	settingRE = text.Regexp(`^'?\w+='?`)
)

// commandSpans takes a line as scenario.Line writes it, with one space before each argument.
func commandSpans(line span, l script.Step) []span {
	at := len(line.text)
	for _, w := range l.Args {
		at -= 1 + len(w)
	}
	var all []span
	if i := strings.Index(line.text[:at], "exec:"); i >= 0 {
		all = append(all, line.cut(i, at-len(l.Command)).as(inCode))
	}
	wantsPattern := l.Role() == script.ChecksOutput || l.Role() == script.ChecksJSON || l.Command == "grep"
	// The arguments of terraform itself start at this index.
	own := len(l.Args)
	if l.Terraform != nil && l.Terraform.Args != nil {
		own = l.Terraform.Args[0].Start
	}
	subcommands := 0
	for i, w := range l.Args {
		arg := line.cut(at+1, at+1+len(w))
		at += 1 + len(w)
		flag := len(flagRE().FindString(arg.text))
		switch isOwn := i >= own; {
		case l.Command == "on" && i == 0:
			continue
		case flag > 0:
			all, arg = append(all, arg.cut(0, flag).as(inCode)), arg.cut(flag, len(w))
		case wantsPattern:
			arg.class, wantsPattern = inPattern, false
		case isOwn && (subcommands == 0 ||
			(subcommands == 1 && slices.Contains([]scenario.Word{"workspace", "state", "providers"}, l.Args[i-1]))):
			arg.class = inCode
			subcommands++
		case l.Terraform != nil && !isOwn, l.Command == "plan-action" && i == len(l.Args)-1:
			arg.class = inCode
		}
		if n := len(settingRE().FindString(arg.text)); n > 0 && arg.class == inData {
			all, arg = append(all, arg.cut(0, n)), arg.cut(n, max(n, len(strings.TrimSuffix(arg.text, "'"))))
			arg.whole = !w.HasVariable() && !strings.Contains(arg.text, "'")
		}
		all = append(all, arg)
	}
	return all
}

// An offset is a byte of a file.
type offset struct {
	file string
	at   int
}

// nameEnds returns the offsets at which an identifier ends that is a name of the user's.
func nameEnds(d *testcase.Case) map[offset]bool {
	ends := map[offset]bool{}
	for _, c := range d.Decls {
		for _, a := range d.Assignments(c) {
			ends[offset{a.Doc.Name, a.Attr.NameRange.End.Byte}] = true
		}
		if c.Local != nil {
			ends[offset{c.Doc.Name, c.Local.NameRange.End.Byte}] = true
		}
		for _, r := range c.Block.LabelRanges {
			ends[offset{c.Doc.Name, r.End.Byte}] = true
		}
		for _, r := range c.Refs {
			ends[offset{c.Doc.Name, r.Head.End.Byte}] = !r.IsInstance()
			if len(r.Inner) == 0 {
				continue
			}
			// An output, or the last name of an address inside the module.
			name := r.Inner[0].Addr[strings.LastIndex(r.Inner[0].Addr, ".")+1:]
			if at := text.Find(string(c.Doc.Src[r.Head.End.Byte:r.Whole.Range().End.Byte]), "."+name); len(at) > 0 {
				ends[offset{c.Doc.Name, r.Head.End.Byte + at[0] + 1 + len(name)}] = true
			}
		}
	}
	return ends
}

func hclSpans(file span, nameEnds map[offset]bool) []span {
	var all []span
	tokens := tfconfig.Tokens([]byte(file.text))
	for i, t := range tokens {
		s := file.cut(t.Range.Start.Byte, t.Range.End.Byte)
		switch {
		case t.Type == hclsyntax.TokenIdent && !nameEnds[offset{file.file, t.Range.End.Byte}]:
			s.class = inCode
		case t.Type == hclsyntax.TokenQuotedLit && tokens[i-1].Type == hclsyntax.TokenQuotedLit:
			// The lexer cuts a string at each "$" and "%".
			last := all[len(all)-1]
			all, s = all[:len(all)-1], file.cut(last.start, t.Range.End.Byte)
			fallthrough
		case t.Type == hclsyntax.TokenQuotedLit:
			s.whole = file.text[s.start-1] == '"' && tokens[i+1].Type == hclsyntax.TokenCQuote
			s.isVersion = isVersionAt(file.text, s.start)
		}
		all = append(all, s)
	}
	return all
}

var versionKeyRE = text.Regexp(`\b(?:required_|terraform_|format_)?version"?\s*[=:]\s*"$`)

// isVersionAt reports whether the string that starts at an offset is the value of one of Terraform's version settings.
func isVersionAt(source string, at int) bool {
	return versionKeyRE().MatchString(source[max(0, at-60):at])
}

var jsonStringRE = text.Regexp(`"((?:[^"\\\n]|\\.)*)"(\s*:)?`)

func jsonSpans(file span) []span {
	var all []span
	at := 0
	for _, m := range jsonStringRE().FindAllStringSubmatchIndex(file.text, -1) {
		s, isKey := file.cut(m[2], m[3]), m[4] >= 0
		s.isVersion = isVersionAt(file.text, m[2])
		s.whole = !isKey && !strings.Contains(s.text, "${")
		if isKey && !strings.HasSuffix(file.file, ".tfvars.json") {
			s.class = inCode
		}
		all, at = append(all, file.cut(at, m[2]).as(inCode), s), m[3]
	}
	return append(all, file.cut(at, len(file.text)).as(inCode))
}
