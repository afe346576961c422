package export

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
)

// A call is a line's command, with its arguments expanded as far as they are known.
type call struct {
	name        string
	options     map[string]string
	args        []string
	conditional bool
}

var errNoTerminal = errors.New("the step needs a terminal, which no POSIX utility makes")

// command returns the words of the shell command that does what the call does.
func (t *translator) command(c call) ([]string, error) {
	with := func(words ...string) ([]string, error) { return append(words, c.args...), nil }
	switch c.name {
	case "terraform", "tofu":
		return t.program(append([]string{"terraform"}, c.args...))
	case "exec":
		return t.program(c.args)
	case "wait":
		t.uses["background.sh"] = true
		return with("wait_for")
	case "kill":
		t.uses["background.sh"] = true
		if c.options["-INT"] != "" {
			return nil, errors.New("kill -INT would not work: sh starts background programs with that signal ignored")
		}
		return with("kill_background")
	case "env":
		return append([]string{"setenv"}, t.setenv(c)...), nil
	case "status":
		n, err := strconv.Atoi(c.args[0])
		if err != nil {
			return nil, errors.New("the status is not known until the script runs")
		}
		return []string{"status_is", strconv.Itoa(n)}, nil
	case "stdout", "stderr", "grep":
		return match(c)
	case "diag":
		t.uses["diag.sh"] = true
		return diag(c)
	case "on":
		return nil, errors.New("on runs a second release, and the script has only one")
	case "jq":
		t.uses["documents.sh"], t.uses["query.sh"] = true, true
		return jq(c)
	case "ttyin", "ttyout":
		return nil, errNoTerminal
	case "remote-set", "remote-delete":
		return nil, fmt.Errorf("%s changes an object of the stand-in", c.name)
	}
	if slices.Contains([]string{
		"plan-empty", "plan-action", "plan-deferred", "plan-drift", "plan-value", "plan-unknown", "plan-sensitive",
		"state-has", "state-value", "state-sensitive", "output-value",
	}, c.name) {
		t.uses["documents.sh"] = true
		return document(c)
	}
	return fileCommand(c)
}

func fileCommand(c call) ([]string, error) {
	with := func(words ...string) ([]string, error) { return append(words, c.args...), nil }
	if slices.Contains(c.args, "ttyout") {
		return nil, errNoTerminal
	}
	switch last := len(c.args) - 1; c.name {
	case "exists":
		if c.options["-readonly"] != "" {
			return with("exists_read_only")
		}
		return with("exists")
	case "cp":
		return append([]string{"copy_to", c.args[last]}, c.args[:last]...), nil
	case "mkdir":
		return with("on_files", "mkdir", "-p", "--")
	case "chmod":
		return with("on_files", "chmod", "--")
	case "symlink":
		return []string{"link_to", c.args[0], c.args[2]}, nil
	case "stop":
		return with("stop_here")
	case "unquote", "unix2dos", "skip":
		return with(c.name)
	}
	function, ok := map[string]string{
		"stdin": "stdin_from", "cmp": "same_files", "mv": "rename", "rm": "remove", "cd": "change_folder",
	}[c.name]
	if !ok {
		return nil, fmt.Errorf("%s has no shell equivalent", c.name)
	}
	return with(function)
}

func (t *translator) program(args []string) ([]string, error) {
	name, background := scenario.Background(args[len(args)-1])
	switch {
	case strings.Contains(args[0], "="):
		return nil, errors.New("env would take a program with = in its name for a variable")
	case !background:
		return append([]string{"run"}, args...), nil
	case len(args) == 1:
		return nil, errors.New("a background program needs a command")
	}
	t.uses["background.sh"] = true
	return append([]string{"run_in_background", name}, args[:len(args)-1]...), nil
}

// pattern translates the pattern of an assertion, in which ^ and $ match at each line.
func pattern(source string, convert func(string) (string, error)) (string, error) {
	if hasVariable(source) {
		return "", errors.New("the pattern holds a variable whose value is not known until the script runs")
	}
	ere, err := convert("(?m)" + source)
	if err != nil {
		return "", fmt.Errorf("the pattern %.80q has no POSIX form: %w", source, err)
	}
	return ere, nil
}

func match(c call) ([]string, error) {
	source := c.name
	if c.name == "grep" {
		source = c.args[1]
		if source == "stdout" || source == "stderr" { // to grep these are files
			source = "./" + source
		}
	}
	if count := c.options["-count="]; count != "" {
		ere, err := pattern(c.args[0], toCountingERE)
		return []string{"counted", source, count, ere}, err
	}
	ere, err := pattern(c.args[0], toERE)
	return []string{"matches", source, ere}, err
}

func diag(c call) ([]string, error) {
	severity := "any"
	switch errorsOnly, warningsOnly := c.options["-error"] != "", c.options["-warning"] != ""; {
	case errorsOnly && warningsOnly:
		severity = "neither"
	case errorsOnly:
		severity = "error"
	case warningsOnly:
		severity = "warning"
	}
	ere, err := pattern(strings.Join(strings.Fields(c.args[0]), " "), toERE)
	return []string{"diag", severity, cmp.Or(c.options["-count="], "0"), ere}, err
}

// document translates an assertion on a plan or the state to CHECK [ADDRESS [KEYS [VALUE]]].
func document(c call) ([]string, error) {
	switch c.name {
	case "output-value":
		c.name, c.args = "state-value", []string{"output." + c.args[0], ".", c.args[1]}
	case "plan-action":
		c.args = []string{c.args[0], ".", c.args[1]}
	}
	words := []string{"in_state"}
	if strings.HasPrefix(c.name, "plan-") {
		words = planSource(c)
	}
	words = append(append(words, c.name), c.args[:min(1, len(c.args))]...)
	if len(c.args) < 2 {
		return words, nil
	}
	if slices.ContainsFunc(c.args[1:], hasVariable) {
		return nil, errors.New("the path or the value holds a variable that is not known until the script runs")
	}
	keys, err := script.PathKeys(c.args[1])
	if err != nil {
		return nil, err
	}
	for i, key := range keys {
		keys[i] = jsonString(key)
	}
	words = append(words, "["+strings.Join(keys, ",")+"]")
	for _, value := range c.args[2:] {
		words = append(words, jsonOrString(value))
	}
	return words, nil
}

func planSource(c call) []string {
	if file := c.options["-plan="]; file != "" {
		return []string{"in_plan_file", file}
	}
	return []string{"in_plan"}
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
