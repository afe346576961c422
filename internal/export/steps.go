package export

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/imports"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A translator turns a script's lines into calls of the shell functions under runtime/.
type translator struct {
	*script.Program
	// known holds the variables whose value is the same on every run, at the current line.
	known map[string]string
	// movedWork says that the script has set WORK itself.
	movedWork bool
	// uses holds the optional files of the runtime that the steps call.
	uses map[string]bool
}

func newTranslator(p *script.Program) *translator {
	return &translator{Program: p, known: fixedVariables(), uses: map[string]bool{}}
}

// steps returns the body of the function that runs the script, and what could not be put in it.
func (t *translator) steps() (body string, obstacles []string) {
	var b strings.Builder
	for i, l := range t.Lines {
		step, err := t.step(i, l)
		if err != nil {
			obstacles = append(obstacles, fmt.Sprintf("line %d: %v", l.Number, err))
		}
		b.WriteString(step)
	}
	return b.String(), obstacles
}

func (t *translator) step(i int, l scenario.Line) (string, error) {
	var tests []string
	for _, c := range l.Conditions {
		test, err := t.condition(c.Name)
		switch {
		case err != nil:
			return "", err
		case c.Negated:
			tests = append(tests, "! "+test)
		case test != "true":
			tests = append(tests, test)
		}
	}
	words := make([]string, len(l.Args))
	for i, w := range l.Args {
		words[i] = expand(w, t.known)
		if strings.Contains(words[i], variableMark+`\.`) {
			return "", errors.New("the shell cannot quote a variable for a Go regexp")
		}
	}
	options, args, err := t.Split(i, words)
	if err != nil {
		return "", err
	}
	shellWords, err := t.command(call{name: l.Command, options: options, args: args, conditional: len(tests) > 0})
	if err != nil {
		return "", err
	}
	opening := "line"
	if l.Marked() {
		opening = "marked_line"
	}
	opening = fmt.Sprintf("%s %d %s", opening, l.Number, text.ShellQuote(l.Text))
	command := map[string]string{"!": "not ", "?": "may "}[l.Prefix] + t.join(shellWords)
	if len(tests) == 0 {
		return fmt.Sprintf("  %s\n  %s\n", opening, command), nil
	}
	return fmt.Sprintf("  if %s; then\n    %s\n    %s\n  fi\n", strings.Join(tests, " && "), opening, command), nil
}

func (t *translator) join(words []string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = quote(w, func(name string) string {
			if name == "WORK" && !t.movedWork {
				return `"$WORK"`
			}
			return `"$(var ` + text.ShellQuote(name) + `)"`
		})
	}
	return strings.Join(quoted, " ")
}

// condition returns the shell command that holds where the condition does.
func (t *translator) condition(name string) (string, error) {
	if set, ok := strings.CutPrefix(name, "release:"); ok {
		return releaseTest(t.Sets[set])
	}
	if program, ok := strings.CutPrefix(name, "exec:"); ok {
		return text.ShellJoin("on_path", program), nil
	}
	switch {
	case name == "terraform":
		return "release_in Terraform - -", nil
	case name == "tofu":
		return "release_in OpenTofu - -", nil
	case slices.Contains([]string{"symptom", "net", "unix", "link", "symlink"}, name):
		return "true", nil
	case name == "short":
		return "false", nil
	case imports.KnownOS[name], imports.KnownArch[name]:
		return "platform " + name, nil
	}
	return "", fmt.Errorf("the condition [%s] is about the Go toolchain", name)
}

// setenv notes what an env line makes known, and returns the entries that set something.
func (t *translator) setenv(c call) (entries []string) {
	for _, entry := range c.args {
		name, value, ok := strings.Cut(entry, "=")
		switch {
		case !ok:
			continue
		case hasVariable(name):
			t.known, t.movedWork = fixedVariables(), true
		case c.conditional || hasVariable(value):
			delete(t.known, name)
		default:
			t.known[name] = value
		}
		entries, t.movedWork = append(entries, entry), t.movedWork || name == "WORK"
	}
	return entries
}
