package export

import (
	"strings"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A variable stands in an expanded word as its name between two NULs, which no script holds. The
// dot shows, by being escaped, that the variable was quoted for a regexp.
const (
	variableMark  = "\x00"
	variableStart = variableMark + "."
)

// expand returns a word's value, with a placeholder for each variable that is not known.
func expand(w scenario.Word, known map[string]string) string {
	return w.Expand(func(name string) string {
		if value, ok := known[name]; ok {
			return value
		}
		return variableStart + name + variableMark
	})
}

// fixedVariables returns the variables that testscript defines, as they are on a POSIX system.
func fixedVariables() map[string]string {
	return map[string]string{"/": "/", ":": ":", "$": "$", "exe": "", "devnull": "/dev/null"}
}

func hasVariable(expanded string) bool { return strings.Contains(expanded, variableMark) }

// quote returns an expanded word as one word of the shell. variable gives the shell's text for a variable.
func quote(expanded string, variable func(name string) string) string {
	if !hasVariable(expanded) {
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

// ShellWord returns a word of a script as one word of a POSIX shell, in which all but its variables
// stays text. variable gives the shell's text for a variable.
func ShellWord(w scenario.Word, variable func(name string) string) string {
	return quote(expand(w, fixedVariables()), variable)
}
