package scenario

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// A Word is one word of a script line as it was written, with its quotes and variables.
type Word string

// A Line is one command of the script:
//
//	[condition]... [! or ?] command [arguments]...
type Line struct {
	Number int
	// Text is the line as written, without the white space around it.
	Text       string
	Conditions []Condition
	// Prefix is "!" for a command that must fail, "?" for one that may, or "".
	Prefix  string
	Command string
	Args    []Word
}

// A Condition is a word in square brackets before a command.
type Condition struct {
	Name    string
	Negated bool
}

// String returns the condition as a script has it.
func (c Condition) String() string {
	name := c.Name
	if c.Negated {
		name = "!" + name
	}
	return "[" + string(Quote(name)) + "]"
}

// Marked reports whether the line carries [symptom], so that its failure is the bug.
func (l Line) Marked() bool { return slices.Contains(l.Conditions, Condition{Name: "symptom"}) }

// String returns the line as script text, without a trailing comment.
func (l Line) String() string {
	var words []string
	for _, c := range l.Conditions {
		words = append(words, c.String())
	}
	if l.Prefix != "" {
		words = append(words, l.Prefix)
	}
	words = append(words, l.Command)
	for _, a := range l.Args {
		words = append(words, string(a))
	}
	return strings.Join(words, " ")
}

// InWork returns the word for a path from the top of the work folder, in a script that stands in its folder cwd.
func InWork(cwd, name string) Word {
	if cwd == "." {
		return Quote(name)
	}
	return "$WORK/" + Quote(name)
}

// Quote returns s as a word that means exactly s. s must hold no newline.
func Quote(s string) Word {
	if s != "" && !strings.ContainsAny(s, " \t\r'#$") {
		return Word(s)
	}
	return Word("'" + strings.ReplaceAll(s, "'", "''") + "'")
}

// Expand returns the word's value: quotes removed, and variables outside them replaced by getenv.
func (w Word) Expand(getenv func(string) string) string {
	var b strings.Builder
	chunks := strings.Split(string(w), "'")
	for i, chunk := range chunks {
		switch {
		case i%2 == 1:
			b.WriteString(chunk)
		case chunk == "" && i > 0 && i < len(chunks)-1: // a doubled quote
			b.WriteByte('\'')
		default:
			b.WriteString(os.Expand(chunk, func(key string) string {
				if name, ok := strings.CutSuffix(key, "@R"); ok {
					return regexp.QuoteMeta(getenv(name))
				}
				return getenv(key)
			}))
		}
	}
	return b.String()
}

// Literal returns the word's value with its variables left as ${NAME}.
func (w Word) Literal() string {
	return w.Expand(func(key string) string { return "${" + key + "}" })
}

// HasVariable reports whether the word's value depends on the environment.
func (w Word) HasVariable() bool {
	found := false
	w.Expand(func(string) string { found = true; return "" })
	return found
}

// splitWords divides a line as testscript does: at white space outside single quotes, up to a "#".
func splitWords(line string) ([]Word, error) {
	var words []Word
	start, quoted := -1, false
	for i := 0; i <= len(line); i++ {
		switch {
		case i == len(line) && quoted:
			return nil, errors.New("a quote is not closed; inside quotes, write '' for one '")
		case i == len(line), !quoted && strings.IndexByte(" \t\r#", line[i]) >= 0:
			if start >= 0 {
				words, start = append(words, Word(line[start:i])), -1
			}
			if i < len(line) && line[i] == '#' {
				if key, _, ok := HeaderLine(line[i:]); ok && key != "issue" && key != "title" && key != UnknownKey {
					return nil, fmt.Errorf("the %s header needs a line of its own", key)
				}
				return words, nil
			}
		default:
			if start < 0 {
				start = i
			}
			quoted = quoted != (line[i] == '\'')
		}
	}
	return words, nil
}

// ParseLine reads a line that is neither blank nor a comment.
func ParseLine(number int, text string) (Line, error) {
	l := Line{Number: number, Text: strings.TrimSpace(text)}
	words, err := splitWords(text)
	if err != nil {
		return Line{}, err
	}
	for len(words) > 0 && strings.HasPrefix(words[0].Literal(), "[") {
		// A condition may hold spaces, as in [release: >= 1.4, < 1.6].
		end := slices.IndexFunc(words, func(w Word) bool { return strings.HasSuffix(w.Literal(), "]") })
		if end < 0 {
			return Line{}, errors.New("a condition is not closed by \"] \"")
		}
		parts := make([]string, end+1)
		for i := range parts {
			parts[i] = words[i].Literal()
		}
		name := strings.Join(parts, " ")
		name, negated := strings.CutPrefix(strings.TrimSpace(name[1:len(name)-1]), "!")
		l.Conditions = append(l.Conditions, Condition{Name: strings.TrimSpace(name), Negated: negated})
		words = words[end+1:]
	}
	if len(words) > 0 && (words[0] == "!" || words[0] == "?") {
		l.Prefix, words = string(words[0]), words[1:]
	}
	if len(words) == 0 {
		return Line{}, errors.New("the line has no command")
	}
	l.Command, l.Args = words[0].Literal(), words[1:]
	return l, nil
}

func (s *Scenario) parseScript() error {
	s.Header = Header{Timeout: DefaultTimeout, Repeat: 1}
	seen := map[string]int{}
	number := 0
	for text := range strings.Lines(s.Script) {
		number++
		text = strings.TrimRight(text, "\r\n")
		switch trimmed := strings.TrimSpace(text); {
		case strings.ContainsRune(text, 0):
			return s.Errorf(number, "this is not text, or it is UTF-16 without a byte-order mark; save it as UTF-8")
		case trimmed == "":
		case strings.HasPrefix(trimmed, "#"):
			if err := s.comment(number, trimmed, seen); err != nil {
				return err
			}
		case lacksHash(trimmed):
			return s.Errorf(number, "%.60q is no command; a header starts with #", trimmed)
		default:
			l, err := ParseLine(number, text)
			if err != nil {
				return s.Errorf(number, "%w", err)
			}
			s.Lines = append(s.Lines, l)
		}
	}
	if len(s.Lines) == 0 {
		return s.Errorf(0, "the scenario is empty: it has no command to run; tfrepro new writes one to start from")
	}
	return nil
}
