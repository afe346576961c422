package export

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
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
	// checks holds the body of a function for each query, and for each kind of check on a plan or the state.
	checks map[string]string
	// optional names the parts of the runtime that the steps need, and that nothing calls by name.
	optional []string
}

func newTranslator(p *script.Program) *translator {
	return &translator{Program: p, known: map[string]string{}, checks: map[string]string{}}
}

// steps returns the body of the function that runs the script, and what could not be put in it.
func (t *translator) steps() (body string, obstacles []string) {
	var b strings.Builder
	for _, l := range t.Steps {
		step, err := t.step(l)
		if err != nil {
			obstacles = append(obstacles, fmt.Sprintf("line %d: %v", l.Number, err))
		}
		b.WriteString(step)
	}
	return b.String(), obstacles
}

func (t *translator) step(l script.Step) (string, error) {
	var tests []string
	for _, c := range l.When {
		test, err := t.condition(c)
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
		words[i] = script.ExpandKnown(w, t.known)
		if script.HasRegexpVariable(words[i]) {
			return "", errors.New("the shell cannot quote a variable for a Go regexp")
		}
	}
	var err error
	if l.Call, err = l.With(words); err != nil {
		return "", err
	}
	shellWords, err := t.command(call{l, len(tests) > 0})
	if err != nil {
		return "", err
	}
	// A step that does not read as the scenario's line gets that line, or its meaning, as a comment.
	remark := ""
	switch {
	case len(shellWords) > 1 && shellWords[0] == "run" && shellWords[1] == "terraform":
		shellWords = shellWords[1:]
	case t.checks[shellWords[0]] != "":
	case l.Command == "jq": // its translation is for no reader, so it goes in the library
		name := fmt.Sprint("query_", l.Number)
		t.checks[name] = fmt.Sprintf("  %s\n  %s\n", text.ShellJoin("announce", l.Bare()), t.join(shellWords))
		shellWords, remark = []string{name}, l.English()
	case l.Role() >= script.ChecksOutput:
		shellWords, remark = append([]string{"check"}, shellWords...), l.English()
	case l.Role() == script.ChangesFiles:
		shellWords, remark = append([]string{"step"}, shellWords...), l.Bare()
	default:
		shellWords = append([]string{"step"}, shellWords...)
	}
	command := map[string]string{"!": "not ", "?": "may "}[l.Prefix] + t.join(shellWords)
	if l.Marked() {
		command = "bug_unless " + command
	}
	if len(tests) > 0 {
		command = fmt.Sprintf("if %s; then %s; fi", strings.Join(tests, " && "), command)
	}
	if remark != "" {
		return "  " + comment(remark) + "\n  " + command + "\n", nil
	}
	return "  " + command + "\n", nil
}

func (t *translator) join(words []string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = script.ShellWord(w, func(name string) string {
			if name == "WORK" && !t.movedWork {
				return `"$WORK"`
			}
			return `"$(var ` + text.ShellQuote(name) + `)"`
		})
	}
	return strings.Join(quoted, " ")
}

// condition returns the shell command that holds where the condition does, apart from its negation.
func (t *translator) condition(c script.Condition) (string, error) {
	switch {
	case c.Kind == script.OnRelease:
		return releaseTest(c.Set)
	case c.Kind == script.LastFailed:
		return `[ "$status" != 0 ]`, nil
	case c.Kind == script.HasProgram:
		return text.ShellJoin("on_path", c.Name), nil
	case c.Kind == script.OnToolchain:
		return "", fmt.Errorf("the condition [%s] is about the Go toolchain", c.Name)
	case c.Kind == script.OnPlatform && !slices.Contains([]string{"unix", "link", "symlink"}, c.Name):
		return "platform " + c.Name, nil
	}
	return "true", nil
}

// setenv notes what an env line makes known, and returns the entries that set something.
func (t *translator) setenv(c call) (entries []string) {
	for _, entry := range c.Operands {
		name, value, ok := strings.Cut(entry, "=")
		switch {
		case !ok:
			continue
		case script.HasVariable(name):
			t.known, t.movedWork = map[string]string{}, true
		case c.conditional || script.HasVariable(value):
			delete(t.known, name)
		default:
			t.known[name] = value
		}
		entries, t.movedWork = append(entries, entry), t.movedWork || name == "WORK"
	}
	return entries
}

// A call is a step whose arguments are expanded as far as they are known.
type call struct {
	script.Step
	// conditional says that the step may not run.
	conditional bool
}

var errNoTerminal = errors.New("the step needs a terminal, which no POSIX utility makes")

// command returns the words of the shell command that does what the call does.
func (t *translator) command(c call) ([]string, error) {
	switch last := len(c.Operands) - 1; {
	case c.Command == "on":
		return nil, errors.New("on runs a second release, and the script has only one")
	case c.Program != nil:
		return program(c)
	case strings.HasPrefix(c.Command, "tty"), c.Command != "grep" && slices.Contains(c.Operands, "ttyout"):
		return nil, errNoTerminal
	case strings.HasPrefix(c.Command, "remote-"):
		return nil, fmt.Errorf("%s changes an object of the stand-in", c.Command)
	case c.IsDocumentCheck():
		return t.document(c)
	case c.Command == "jq":
		t.optional = append(t.optional, "query_awk")
		return jq(c)
	case c.Command == "diag":
		return diag(c)
	case c.Command == "stdout", c.Command == "stderr", c.Command == "grep":
		return match(c)
	case c.Command == "status":
		n, err := strconv.Atoi(c.Operands[0])
		if err != nil {
			return nil, errors.New("the status is not known until the script runs")
		}
		return []string{"status_is", strconv.Itoa(n)}, nil
	case c.Command == "env":
		return append([]string{"setenv"}, t.setenv(c)...), nil
	case c.Command == "cp":
		return append([]string{"copy_to", c.Operands[last]}, c.Operands[:last]...), nil
	case c.Command == "symlink":
		return []string{"link_to", c.Operands[0], c.Operands[2]}, nil
	case c.Options["-readonly"] != "":
		return append([]string{"exists_read_only"}, c.Operands...), nil
	case c.Options["-INT"] != "":
		return nil, errors.New("kill -INT would not work: sh starts background programs with that signal ignored")
	case c.Function() == "":
		return nil, fmt.Errorf("%s has no shell equivalent", c.Command)
	}
	return append(strings.Fields(c.Function()), c.Operands...), nil
}

func program(c call) ([]string, error) {
	args := c.Operands
	if c.Command != "exec" {
		args = append([]string{"terraform"}, args...)
	}
	switch {
	case strings.Contains(args[0], "="):
		return nil, errors.New("env would take a program with = in its name for a variable")
	case !c.Background:
		return append([]string{"run"}, args...), nil
	}
	name, _ := script.JobName(args[len(args)-1])
	return append([]string{"run_in_background", name}, args[:len(args)-1]...), nil
}

// pattern translates the pattern of an assertion, in which ^ and $ match at each line.
func pattern(source string, convert func(string) (string, error)) (string, error) {
	if script.HasVariable(source) {
		return "", errors.New("the pattern holds a variable whose value is not known until the script runs")
	}
	ere, err := convert("(?m)" + source)
	if err != nil {
		return "", fmt.Errorf("the pattern %.80q has no POSIX form: %w", source, err)
	}
	return ere, nil
}

func match(c call) ([]string, error) {
	source := c.Command
	if c.Command == "grep" {
		source = c.Operands[1]
		if source == "stdout" || source == "stderr" { // to grep these are files
			source = "./" + source
		}
	}
	if count := c.Options[script.CountOption]; count != "" {
		ere, err := pattern(c.Operands[0], toCountingERE)
		return []string{"counted", source, count, ere}, err
	}
	ere, err := pattern(c.Operands[0], toERE)
	return []string{"matches", source, ere}, err
}

func diag(c call) ([]string, error) {
	severity := "any"
	switch errorsOnly, warningsOnly := c.Options["-error"] != "", c.Options["-warning"] != ""; {
	case errorsOnly && warningsOnly:
		severity = "neither"
	case errorsOnly:
		severity = "error"
	case warningsOnly:
		severity = "warning"
	}
	ere, err := pattern(strings.Join(strings.Fields(c.Operands[0]), " "), toERE)
	if severity == "any" && strings.HasPrefix(strings.TrimPrefix(c.Operands[0], "^"), "Error: ") {
		severity = "error"
	}
	return []string{"diag", severity, cmp.Or(c.Options[script.CountOption], "0"), ere}, err
}

// document translates an assertion on a plan or the state to a call such as "plan_action ADDRESS VALUE" or
// "state_value_at ADDRESS KEYS VALUE", and notes the function. One that names its plan is spelt out.
func (t *translator) document(c call) ([]string, error) {
	want, given := c.Want()
	if script.HasVariable(c.ValuePath() + want) {
		return nil, errors.New("the path or the value holds a variable that is not known until the script runs")
	}
	keys, err := observe.PathKeys(c.ValuePath())
	for i, key := range keys {
		keys[i] = jsonString(key)
	}
	words := []string{"in_state"}
	if c.Role() == script.ChecksPlan {
		words = planSource(c)
	}
	check, path := strings.Replace(c.Command, "output-", "state-", 1), "["+strings.Join(keys, ",")+"]"
	name, examine := strings.ReplaceAll(check, "-", "_"), text.ShellJoin(append(words, check)...)
	define := func(name, args string) {
		t.checks[name] = fmt.Sprintf("  announce %s \"$@\"\n  %s %s\n", name, examine, args)
	}
	switch {
	case c.Options[script.PlanOption] != "" || c.AsksIfErrored():
		words = append(words, check, c.Subject(), path)
	case len(keys) > 0:
		define(name+"_at", `"$@"`)
		words = []string{name + "_at", c.Subject(), path}
	case len(c.Operands) == 0:
		define(name, text.ShellJoin(c.Subject(), path))
		words = []string{name}
	default:
		define(name, `"$1" '[]' ${2+"$2"}`)
		words = []string{name, c.Subject()}
	}
	if given {
		words = append(words, jsonOrString(want))
	}
	return words, err
}

func planSource(c call) []string {
	words := []string{"in_plan", c.Options[script.PlanOption]}
	if c.AsksIfErrored() {
		return append([]string{"even_if_failed"}, words...)
	}
	return words
}

// jsonOrString returns a VALUE of the script as JSON.
func jsonOrString(value string) string {
	if json.Valid([]byte(value)) {
		return value
	}
	return jsonString(value)
}

func jsonString(s string) string {
	data, _ := json.Marshal(s) // a string always encodes
	return string(data)
}
