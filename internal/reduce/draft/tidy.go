package draft

import (
	"bytes"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/tfrepro/tfrepro/internal/scenario"
)

// Tidy returns the draft without comments and with its HCL formatted. So are all drafts made from it.
func (d *Draft) Tidy() (*Draft, error) {
	p := Patch{Edits: []Edit{{End: len(d.Script), Text: BareScript(d.Scenario)}}}
	for _, doc := range d.Docs {
		p.Add(Edit{doc.Name, 0, len(doc.Src), string(Splice(doc.Src, Uncomment(doc.Name, doc.Src)))})
	}
	formatting := *d
	formatting.formatted = true
	return formatting.Apply(p)
}

// BareScript returns a scenario's headers and then its commands, with no comment or blank line.
func BareScript(s *scenario.Scenario) string {
	var b strings.Builder
	for line := range strings.Lines(s.Script) {
		if key, value, ok := scenario.HeaderLine(line); ok {
			b.WriteString(strings.TrimSpace("# "+key+": "+value) + "\n")
		}
	}
	for _, l := range s.Lines {
		b.WriteString(l.String() + "\n")
	}
	return b.String()
}

// Tokens returns the tokens of HCL, which need not parse.
func Tokens(src []byte) hclsyntax.Tokens {
	tokens, _ := hclsyntax.LexConfig(src, "", hcl.InitialPos)
	return tokens
}

// Uncomment returns the edits that remove the comments from a file in HCL.
func Uncomment(name string, src []byte) []Edit {
	var edits []Edit
	for _, t := range Tokens(src) {
		if t.Type != hclsyntax.TokenComment {
			continue
		}
		before := bytes.TrimRight(src[:t.Range.Start.Byte], " \t")
		e := Edit{File: name, Start: len(before), End: t.Range.End.Byte}
		if len(edits) > 0 {
			e.Start = max(e.Start, edits[len(edits)-1].End)
		}
		switch alone := len(before) == 0 || bytes.HasSuffix(before, []byte("\n")); {
		case alone && bytes.HasSuffix(t.Bytes, []byte("*/")) && bytes.HasPrefix(src[e.End:], []byte("\n")):
			e.End++
		case !bytes.HasSuffix(t.Bytes, []byte("\n")):
			e.Text = " "
		case !alone:
			e.Text = "\n"
		}
		edits = append(edits, e)
	}
	return edits
}

// format is terraform fmt, which also closes the gaps that deletions leave.
func format(src []byte) []byte {
	opens := func(t hclsyntax.TokenType) bool {
		return t == hclsyntax.TokenOBrace || t == hclsyntax.TokenOBrack || t == hclsyntax.TokenOParen
	}
	closes := func(t hclsyntax.TokenType) bool {
		return t == hclsyntax.TokenCBrace || t == hclsyntax.TokenCBrack || t == hclsyntax.TokenCParen
	}
	var edits []Edit
	var last hclsyntax.Token
	newlines := 0
	for _, t := range Tokens(src) {
		if t.Type == hclsyntax.TokenNewline {
			newlines++
			continue
		}
		keep := min(newlines, 2)
		switch {
		case last.Type == hclsyntax.TokenNil, opens(last.Type) && closes(t.Type):
			keep = 0
		case opens(last.Type), closes(t.Type), t.Type == hclsyntax.TokenEOF:
			keep = min(newlines, 1)
		}
		gap := Edit{Start: last.Range.End.Byte, End: t.Range.Start.Byte, Text: strings.Repeat("\n", keep)}
		if last.Type == hclsyntax.TokenComma && closes(t.Type) && newlines == 0 {
			gap.Start = last.Range.Start.Byte
			edits = append(edits, gap)
		} else if keep != newlines {
			edits = append(edits, gap)
		}
		last, newlines = t, 0
	}
	return hclwrite.Format(Splice(src, edits))
}
