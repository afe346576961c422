// Package text reads files as people save them, and quotes and clips strings.
package text

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agext/levenshtein"
	"github.com/dustin/go-humanize"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadLimited reads all of r, and refuses more than limit bytes without holding them.
// what names the input in the error, as in "a scenario".
func ReadLimited(r io.Reader, limit int, what string) ([]byte, error) {
	tooLarge := fmt.Errorf("larger than %s, the limit for %s", Size(int64(limit)), what)
	var buf bytes.Buffer
	if f, ok := r.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			if info.Size() > int64(limit) {
				return nil, tooLarge
			}
			buf.Grow(int(info.Size()) + bytes.MinRead)
		}
	}
	if _, err := buf.ReadFrom(io.LimitReader(r, int64(limit)+1)); err != nil {
		return nil, err
	}
	if buf.Len() > limit {
		return nil, tooLarge
	}
	return buf.Bytes(), nil
}

// Decode turns UTF-16 into UTF-8 and drops a byte-order mark. If every line ends in CRLF or CR,
// those become LF; if only some do they stay, since they may be the point.
func Decode(data []byte) (string, error) {
	data, _, err := transform.Bytes(utf.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", fmt.Errorf("decoding text: %w", err)
	}
	s := string(data)
	switch newlines := strings.Count(s, "\n"); newlines {
	case 0:
		s = strings.ReplaceAll(s, "\r", "\n")
	case strings.Count(s, "\r\n"):
		s = strings.ReplaceAll(s, "\r\n", "\n")
	}
	return s, nil
}

var shellSafeRE = Regexp(`^[A-Za-z0-9_@%+=:,./-]+$`)

// ShellQuote returns s as one word for a POSIX shell.
func ShellQuote(s string) string {
	if shellSafeRE().MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// ShellJoin returns words as a command line for a POSIX shell.
func ShellJoin(words ...string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = ShellQuote(w)
	}
	return strings.Join(quoted, " ")
}

// Clip returns s, or if it is longer than limit its beginning and end with a note between them.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	head, tail := s[:limit/2], s[len(s)-limit/2:]
	return fmt.Sprintf("%s\n[... %d bytes left out ...]\n%s",
		strings.ToValidUTF8(head, ""), len(s)-len(head)-len(tail), strings.ToValidUTF8(tail, ""))
}

// Nearest returns the known word that word is most likely a slip for, or "".
func Nearest(word string, known []string) string {
	best, bestDistance := "", 3
	if len(word) > 64 {
		return ""
	}
	for _, k := range known {
		d := levenshtein.Distance(word, k, nil)
		if d == 2 && swapped(word, k) {
			d = 1
		}
		if d < bestDistance && (d <= 1 || len(k) > 6) {
			best, bestDistance = k, d
		}
	}
	return best
}

// swapped reports whether a is b with two neighbouring letters exchanged.
func swapped(a, b string) bool {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}

// Suggest returns "; did you mean X?" for the Nearest known word, or "".
func Suggest(word string, known []string) string {
	if near := Nearest(word, known); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}

// Count returns "1 run" or "3 runs".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List joins items as "a, b and c", with the given last word.
func List(items []string, last string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " " + last + " " + items[len(items)-1]
}

// Fence returns content as a Markdown code block that no backticks inside it can close.
func Fence(language, content string) string {
	longest, run := 2, 0
	for _, c := range []byte(content) {
		if c != '`' {
			run = 0
			continue
		}
		run++
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	if content != "" && !strings.HasSuffix(content, "\n") {
		content += "\n"
	}
	return fence + language + "\n" + content + fence + "\n"
}

var colourRE = Regexp(`\x1b\[[0-9;?]*[A-Za-z]`)

// StripColour removes terminal escape sequences.
func StripColour(s string) string {
	if !strings.Contains(s, "\x1b") {
		return s
	}
	return colourRE().ReplaceAllString(s, "")
}

// Plain removes escape sequences and control characters, which would act on a terminal and are
// not allowed in XML.
func Plain(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return -1
		case unicode.IsControl(r) && r != '\n' && r != '\t':
			return '\uFFFD'
		}
		return r
	}, StripColour(s))
}

// A Set is a set of words.
type Set map[string]bool

// SetOf returns the set of some words.
func SetOf(words ...string) Set {
	set := make(Set, len(words))
	for _, word := range words {
		set[word] = true
	}
	return set
}

// Has reports whether a word is in the set.
func (s Set) Has(word string) bool { return s[word] }

// Some lists the first dozen items and counts the rest. With no items it returns none.
func Some(items []string, none string) string {
	const most = 12
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("%d more", len(items)-most))
	}
	return cmp.Or(List(items, "and"), none)
}

// Size returns a number of bytes as "1.5 MB". A power of two, as most limits are, is "4 MiB".
func Size(bytes int64) string {
	if bytes < 1<<20 || bytes&(bytes-1) != 0 {
		return strings.Replace(humanize.Bytes(uint64(max(bytes, 0))), ".0 ", " ", 1)
	}
	return strings.Replace(humanize.IBytes(uint64(bytes)), ".0 ", " ", 1)
}

// Mentions reports whether s holds word, and not as part of a longer name.
func Mentions(s, word string) bool { return len(Find(s, word)) > 0 }

// Find returns the offsets at which s Mentions word.
func Find(s, word string) []int {
	inName := func(i int) bool {
		return i >= 0 && i < len(s) && (s[i] == '_' || s[i] >= '0' && s[i] <= '9' || s[i]|0x20 >= 'a' && s[i]|0x20 <= 'z')
	}
	var found []int
	for at := 0; word != ""; {
		i := strings.Index(s[at:], word)
		if i < 0 {
			break
		}
		start, end := at+i, at+i+len(word)
		at = start + 1
		if (!inName(start-1) || !inName(start)) && (!inName(end) || !inName(end-1)) {
			found, at = append(found, start), end
		}
	}
	return found
}

// ReplaceWord replaces word wherever s Mentions it.
func ReplaceWord(s, word, by string) string {
	var b strings.Builder
	done := 0
	for _, at := range Find(s, word) {
		b.WriteString(s[done:at] + by)
		done = at + len(word)
	}
	return b.String() + s[done:]
}

// IsText reports whether a scenario can hold some bytes as they are.
func IsText(data []byte) bool { return bytes.IndexByte(data, 0) < 0 && utf8.Valid(data) }
