package export

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A class is a set of characters, as pairs of its ranges' ends. A wide character is one beyond ASCII.
type class []rune

// A charKind is a set of the kinds of character that assertions tell apart.
type charKind int

const (
	word charKind = 1 << iota
	newline
	otherChar
)

// maxWide is how many wide characters a class may list.
const maxWide = 128

// classOf returns the class of a regexp that matches exactly one character.
func classOf(re *syntax.Regexp) (class, bool) {
	switch {
	case re.Op == syntax.OpCharClass:
		return re.Rune, true
	case re.Op == syntax.OpAnyChar:
		return class{0, unicode.MaxRune}, true
	case re.Op == syntax.OpAnyCharNotNL:
		return class{0, '\n' - 1, '\n' + 1, unicode.MaxRune}, true
	case re.Op == syntax.OpLiteral && len(re.Rune) == 1:
		return literalClass(re.Rune[0], re.Flags), true
	}
	return nil, false
}

func literalClass(r rune, flags syntax.Flags) class {
	c := class{r, r}
	for other := unicode.SimpleFold(r); flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
		c = append(c, other, other)
	}
	return c
}

func (c class) covers(from, to rune) bool {
	for i := 0; i < len(c); i += 2 {
		if c[i] <= from && to <= c[i+1] {
			return true
		}
	}
	return false
}

func (c class) has(r rune) bool  { return c.covers(r, r) }
func (c class) hasAllWide() bool { return c.covers(utf8.RuneSelf, unicode.MaxRune) }

// wide lists the wide characters, and stops once there are more than maxWide.
func (c class) wide() []string {
	var list []string
	for pair := range slices.Chunk(c, 2) {
		for r := max(pair[0], utf8.RuneSelf); r <= pair[1] && len(list) <= maxWide; r++ {
			list = append(list, string(r))
		}
	}
	return list
}

// ascii lists the ASCII characters that are in the class, or that are not. The script reads NUL as \001.
func (c class) ascii(in bool) []byte {
	var list []byte
	for b := byte(1); b < utf8.RuneSelf; b++ {
		if c.has(rune(b)) == in {
			list = append(list, b)
		}
	}
	return list
}

func (c class) kinds() (kinds charKind) {
	if len(c.wide()) > 0 {
		kinds = otherChar
	}
	for _, b := range c.ascii(true) {
		switch {
		case syntax.IsWordChar(rune(b)):
			kinds |= word
		case b == '\n':
			kinds |= newline
		default:
			kinds |= otherChar
		}
	}
	return kinds
}

// firstByte and anyByte are for a class with all wide characters.
func (c class) firstByte() string { return bracket("^", c.ascii(false), `\200-\277`) }

func (c class) anyByte() string {
	if excluded := c.ascii(false); len(excluded) > 0 {
		return bracket("^", excluded, "")
	}
	return "."
}

// one returns a pattern for one character of the class.
func (c class) one() (string, error) {
	parts := c.wide()
	switch {
	case c.has(0) != c.has(1):
		return "", errors.New("awk cannot match NUL bytes")
	case c.hasAllWide():
		return c.firstByte() + `[\200-\277]*`, nil
	case len(parts) > maxWide:
		return "", errors.New("awk has no class for a large part of Unicode")
	case c.has(utf8.RuneError):
		return "", errors.New("in Go, U+FFFD also matches bytes that are not UTF-8")
	}
	switch narrow := c.ascii(true); {
	case len(narrow) > 1:
		parts = append([]string{bracket("", narrow, "")}, parts...)
	case len(narrow) == 1 && strings.IndexByte(`.[(){}*+?|$`, narrow[0]) >= 0:
		parts = append([]string{"[" + string(narrow) + "]"}, parts...)
	case len(narrow) == 1 && narrow[0] == '^':
		parts = append([]string{`\\^`}, parts...)
	case len(narrow) == 1:
		parts = append([]string{escape(narrow[0])}, parts...)
	}
	switch len(parts) {
	case 0:
		return "", errors.New("it has a class that matches nothing")
	case 1:
		return parts[0], nil
	}
	return "(" + strings.Join(parts, "|") + ")", nil
}

func escape(b byte) string {
	switch {
	case b == '\\':
		return `\\\\`
	case b == '\n':
		return `\n`
	case b == '\t':
		return `\t`
	case b < ' ' || b > '~':
		return fmt.Sprintf(`\%03o`, b)
	}
	return string(b)
}

// bracket writes a bracket expression, with ], ^ and - in the places where they stand for themselves.
func bracket(negation string, members []byte, more string) string {
	special := func(b byte) string {
		if slices.Contains(members, b) {
			return string(b)
		}
		return ""
	}
	head, tail := special(']'), special('^')+special('-')
	members = slices.DeleteFunc(slices.Clone(members), func(b byte) bool { return b == ']' || b == '^' || b == '-' })
	var body strings.Builder
	for i := 0; i < len(members); i++ {
		from := i
		for i+1 < len(members) && members[i+1] == members[i]+1 && members[i+1] != '\\' && members[i] != '\\' {
			i++
		}
		body.WriteString(escape(members[from]))
		if i > from {
			body.WriteString("-" + escape(members[i]))
		}
	}
	if head+body.String()+more == "" && tail == "^-" {
		tail = "-^"
	}
	return "[" + negation + head + body.String() + more + tail + "]"
}
