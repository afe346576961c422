package tfconfig

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/tfrepro/tfrepro/internal/text"
)

// An Edit replaces a range of bytes in a file.
type Edit struct {
	File       string
	Start, End int
	Text       string
}

// EditAt returns the edit that puts text in the place of a range.
func EditAt(r hcl.Range, text string) Edit { return Edit{r.Filename, r.Start.Byte, r.End.Byte, text} }

func isJSON(r hcl.Range) bool { return strings.HasSuffix(r.Filename, ".json") }

// Extent returns the whole range of a block in a body of src. In JSON that is its type's key with the value.
func Extent(src []byte, outer hcl.Body, b *hcl.Block) hcl.Range {
	if body, ok := outer.(*hclsyntax.Body); ok {
		i, _ := slices.BinarySearchFunc(body.Blocks, b.TypeRange.Start.Byte, func(b *hclsyntax.Block, at int) int {
			return b.TypeRange.Start.Byte - at
		})
		return body.Blocks[i].Range()
	}
	at := b.TypeRange
	at.End.Byte += bytes.IndexByte(src[at.End.Byte:], ':') + 1
	decoder := json.NewDecoder(bytes.NewReader(src[at.End.Byte:]))
	if decoder.Decode(new(json.RawMessage)) == nil {
		at.End.Byte += int(decoder.InputOffset())
	}
	return at
}

// Native returns an expression of src, which may be in either syntax, as source that can stand inside another.
func Native(src []byte, expr hcl.Expression) string {
	source := expr.Range().SliceBytes(src)
	if isJSON(expr.Range()) {
		return nativeValue(source)
	}
	if tokens := Tokens(append(slices.Clip(source), '\n')); slices.ContainsFunc(tokens, func(t hclsyntax.Token) bool {
		return t.Type == hclsyntax.TokenCHeredoc && t.Range.End.Byte >= len(source)
	}) {
		return string(source) + "\n" // nothing may follow a heredoc on its last line
	}
	return string(source)
}

// Written returns an expression in the native syntax as it is written in the file that a range is in.
func Written(in hcl.Range, native string) string {
	if !isJSON(in) {
		return native
	}
	data, _ := json.Marshal("${" + native + "}") // a string always encodes
	return string(data)
}

// Removal returns the edit that takes out an attribute or a block, in either syntax, and leaves a remark.
func Removal(r hcl.Range, remark string) Edit {
	if isJSON(r) {
		return EditAt(r, `"//": "`+remark+`"`)
	}
	return EditAt(r, "/* "+remark+" */")
}

// Insert returns the edits that put a line at the start of a block, which may have been on one line.
func Insert(b *hclsyntax.Block, line string) []Edit {
	after, before := b.OpenBraceRange, b.CloseBraceRange
	after.Start, before.End = after.End, before.Start
	if after.Start.Line != before.Start.Line {
		return []Edit{EditAt(after, "\n  "+line)}
	}
	return []Edit{EditAt(after, "\n  "+line+"\n"), EditAt(before, "\n")}
}

// Splice returns src with edits made. Of two edits that overlap, the one that starts first or is
// longer counts, so removing a block overrides every edit inside it.
func Splice(src []byte, edits []Edit) []byte {
	edits = slices.Clone(edits)
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	var out []byte
	at := 0
	for _, e := range edits {
		if at <= e.Start && e.Start <= e.End && e.End <= len(src) { // a file with errors can have any ranges
			out, at = append(append(out, src[at:e.Start]...), e.Text...), e.End
		}
	}
	return append(out, src[at:]...)
}

var plainRE = text.Regexp(`^(?:"([^"\\$%\n]*)"|(\d+))$`)

// Replace returns an edit that puts text in the place of an expression. A constant that fills an
// interpolation becomes part of the string.
func (doc *Doc) Replace(r hcl.Range, text string) Edit {
	e := Edit{doc.Name, r.Start.Byte, r.End.Byte, text}
	if m := plainRE().FindStringSubmatch(text); m != nil &&
		bytes.HasSuffix(doc.Src[:e.Start], []byte("${")) && bytes.HasPrefix(doc.Src[e.End:], []byte("}")) {
		return Edit{doc.Name, e.Start - 2, e.End + 1, m[1] + m[2]}
	}
	return e
}

// Delete returns an edit that removes an argument, a block or an element, with the comma after it
// and, if it is alone there, its line.
func (doc *Doc) Delete(r hcl.Range) Edit {
	start, end := r.Start.Byte, r.End.Byte
	after := bytes.TrimLeft(doc.Src[end:], " \t")
	if bytes.HasPrefix(after, []byte(",")) {
		after = bytes.TrimLeft(after[1:], " \t")
	}
	end = len(doc.Src) - len(after)
	before := bytes.TrimRight(doc.Src[:start], " \t")
	if bytes.HasPrefix(after, []byte("\n")) && (len(before) == 0 || bytes.HasSuffix(before, []byte("\n"))) {
		start, end = len(before), end+1
	}
	return Edit{File: doc.Name, Start: start, End: end}
}

// Append returns an edit that adds blocks at the end of the file.
func (doc *Doc) Append(text string) Edit {
	return Edit{doc.Name, len(doc.Src), len(doc.Src), "\n" + text + "\n"}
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

// Format is terraform fmt, which also closes the gaps that deletions leave.
func Format(src []byte) []byte {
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
