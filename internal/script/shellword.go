package script

import (
	"maps"
	"strings"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A variable stands in a partly expanded word as its name between two NULs, which no script holds.
// A dot before the name shows, by being escaped, that the variable was quoted for a regexp.
const variableMark = "\x00"

// ExpandKnown returns a word's value on a POSIX system, with a mark for each variable that is
// neither among known nor one of those that testscript defines.
func ExpandKnown(w scenario.Word, known map[string]string) string {
	fixed := map[string]string{"/": "/", ":": ":", "$": "$", "exe": "", "devnull": "/dev/null"}
	maps.Copy(fixed, known)
	return w.Expand(func(name string) string {
		if value, ok := fixed[name]; ok {
			return value
		}
		return variableMark + "." + name + variableMark
	})
}

// HasVariable reports whether ExpandKnown left a variable in a word.
func HasVariable(expanded string) bool { return strings.Contains(expanded, variableMark) }

// HasRegexpVariable reports whether it left one that is to be quoted for a regexp.
func HasRegexpVariable(expanded string) bool { return strings.Contains(expanded, variableMark+`\.`) }

// ShellWord returns what ExpandKnown gave as one word of a POSIX shell, in which all but the
// variables stays text. variable gives the shell's text for a variable.
func ShellWord(expanded string, variable func(name string) string) string {
	if !HasVariable(expanded) {
		return text.ShellQuote(expanded)
	}
	var b strings.Builder
	for i, part := range strings.Split(expanded, variableMark) {
		if i%2 == 1 {
			_, name, _ := strings.Cut(part, ".")
			b.WriteString(variable(name))
		} else if part != "" {
			b.WriteString(text.ShellQuote(part))
		}
	}
	return b.String()
}
