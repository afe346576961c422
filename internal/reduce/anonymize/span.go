package anonymize

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/reduce/draft"
	"github.com/tfrepro/tfrepro/internal/scenario"
)

// A class says how the words of a span are read.
type class int

const (
	inData    class = iota // text or a name, where a word that the user declared is theirs
	inCode                 // syntax, where a word of Terraform's is never the user's
	inPattern              // a regular expression or a query in a check
	inSymptom              // one in a header
)

// A span is a piece of a file, of a file's name, or of the script if file is "".
type span struct {
	file   string
	inName bool
	start  int
	text   string
	class  class
	// whole marks the complete text of a string.
	whole bool
	// unchecked marks a pattern that is meant not to match, so that any other would do as well.
	unchecked bool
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
func spans(d *draft.Draft) []span {
	all := scriptSpans(d)
	for _, f := range d.Files {
		all = append(all, span{file: f.Name, inName: true, text: f.Name})
		switch content := (span{file: f.Name, text: string(f.Data)}); {
		case d.IsHCL(f.Name):
			all = append(all, hclSpans(content, nameEnds(d, f.Name))...)
		case strings.HasSuffix(f.Name, ".json"), strings.Contains(f.Name, ".tfstate"):
			all = append(all, jsonSpans(content)...)
		default:
			all = append(all, content)
		}
	}
	return all
}

func scriptSpans(d *draft.Draft) []span {
	var all []span
	at, commands := 0, d.Lines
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
			all = append(all, rest.as(inCode))
		}
	}
	return all
}

var (
	flagRE    = regexp.MustCompile(`^--?[a-z][a-z-]*(=|$)`)
	settingRE = regexp.MustCompile(`^'?\w+='?`)
)

// commandSpans takes a line as scenario.Line writes it, with one space before each argument.
func commandSpans(line span, l scenario.Line) []span {
	at := len(line.text)
	for _, w := range l.Args {
		at -= 1 + len(w)
	}
	var all []span
	if i := strings.Index(line.text[:at], "exec:"); i >= 0 {
		all = append(all, line.cut(i, at-len(l.Command)).as(inCode))
	}
	wantsPattern := slices.Contains([]string{"stdout", "stderr", "ttyout", "diag", "grep", "jq"}, l.Command)
	own, _ := l.Terraform()
	subcommands := 0
	for i, w := range l.Args {
		arg := line.cut(at+1, at+1+len(w))
		at += 1 + len(w)
		flag := len(flagRE.FindString(arg.text))
		switch isOwn := i >= len(l.Args)-len(own); {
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
		case own != nil && !isOwn, l.Command == "plan-action" && i == len(l.Args)-1:
			arg.class = inCode
		}
		if n := len(settingRE.FindString(arg.text)); n > 0 && arg.class == inData {
			all, arg = append(all, arg.cut(0, n)), arg.cut(n, max(n, len(strings.TrimSuffix(arg.text, "'"))))
			arg.whole = !w.HasVariable() && !strings.Contains(arg.text, "'")
		}
		all = append(all, arg)
	}
	return all
}

// nameEnds returns the offsets in a file at which an identifier ends that is a name of the user's.
func nameEnds(d *draft.Draft, file string) map[int]bool {
	ends := map[int]bool{}
	for _, c := range d.Decls {
		for _, a := range d.Assignments(c) {
			if a.Doc.Name == file {
				ends[a.Attr.NameRange.End.Byte] = true
			}
		}
		if c.Doc.Name != file {
			continue
		}
		if c.Local != nil {
			ends[c.Local.NameRange.End.Byte] = true
		}
		for _, r := range c.Block.LabelRanges {
			ends[r.End.Byte] = true
		}
		for _, r := range c.Refs {
			ends[r.Head.End.Byte] = !r.IsInstance()
			if len(r.Inner) == 0 {
				continue
			}
			// An output, or the last name of an address inside the module.
			name := r.Inner[0].Addr[strings.LastIndex(r.Inner[0].Addr, ".")+1:]
			if at := draft.Find(string(c.Doc.Src[r.Head.End.Byte:r.Whole.Range().End.Byte]), "."+name); len(at) > 0 {
				ends[r.Head.End.Byte+at[0]+1+len(name)] = true
			}
		}
	}
	return ends
}

func hclSpans(file span, nameEnds map[int]bool) []span {
	var all []span
	tokens := draft.Tokens([]byte(file.text))
	for i, t := range tokens {
		s := file.cut(t.Range.Start.Byte, t.Range.End.Byte)
		switch {
		case t.Type == hclsyntax.TokenIdent && !nameEnds[t.Range.End.Byte]:
			s.class = inCode
		case t.Type == hclsyntax.TokenQuotedLit && tokens[i-1].Type == hclsyntax.TokenQuotedLit:
			// The lexer cuts a string at each "$" and "%".
			last := all[len(all)-1]
			all, s = all[:len(all)-1], file.cut(last.start, t.Range.End.Byte)
			fallthrough
		case t.Type == hclsyntax.TokenQuotedLit:
			s.whole = file.text[s.start-1] == '"' && tokens[i+1].Type == hclsyntax.TokenCQuote
		}
		all = append(all, s)
	}
	return all
}

var jsonStringRE = regexp.MustCompile(`"((?:[^"\\\n]|\\.)*)"(\s*:)?`)

func jsonSpans(file span) []span {
	var all []span
	at := 0
	for _, m := range jsonStringRE.FindAllStringSubmatchIndex(file.text, -1) {
		s, isKey := file.cut(m[2], m[3]), m[4] >= 0
		s.whole = !isKey && !strings.Contains(s.text, "${")
		if isKey && !strings.HasSuffix(file.file, ".tfvars.json") {
			s.class = inCode
		}
		all, at = append(all, file.cut(at, m[2]).as(inCode), s), m[3]
	}
	return append(all, file.cut(at, len(file.text)).as(inCode))
}
