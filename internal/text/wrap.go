package text

import (
	"io"
	"os"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/term"
)

// TerminalWidth returns the columns of the terminal that w writes to, or 0 if it is none or is too narrow to lay text out for.
func TerminalWidth(w io.Writer) int {
	if f, ok := w.(*os.File); ok {
		if width, _, err := term.GetSize(int(f.Fd())); err == nil && width >= 40 {
			return width
		}
	}
	return 0
}

// Wrap breaks each line between words to fit width, and indents what it carries over. A word is never
// broken, so that an address can be copied. With a width of 0, s stays as it is.
func Wrap(s string, width int) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		if width == 0 || len([]rune(line)) <= width {
			continue
		}
		words := strings.TrimLeft(line, " ")
		margin := line[:len(line)-len(words)]
		room := max(width-len(margin)-2, 1)
		lines[i] = margin + strings.ReplaceAll(wordwrap.WrapString(words, uint(room)), "\n", "\n  "+margin)
	}
	return strings.Join(lines, "\n")
}

// Shorten returns s, or if it has more than limit characters its first ones and "[...]".
func Shorten(s string, limit int) string {
	if runes := []rune(s); len(runes) > limit {
		return string(runes[:limit]) + " [...]"
	}
	return s
}
