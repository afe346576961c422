package script

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/result"
)

// A command is one word of the script language. The reference page is generated from these.
type command struct {
	name, usage, doc string
	// prefixes holds those of "!" and "?" that may stand before it.
	prefixes string
	// options are the flags that may come first. One that takes a value ends in "=".
	options []string
	// minArgs and maxArgs count what follows the options; a maxArgs of -1 sets no limit.
	minArgs, maxArgs int
	readsOutput      bool
	// check finds mistakes before a run. It is skipped for a line with variables.
	check func(*checker, call) error
	// run carries the command out. It is nil for testscript's own commands, whose failure is of kind.
	run  func(*machine, call) error
	kind result.Kind
}

const many = -1

// A call is a command's line, with its variables expanded.
type call struct {
	prefix  string
	options map[string]string // a flag without a value maps to "true"
	args    []string
}

func (c call) negated() bool { return c.prefix == "!" }

// split separates the options from the arguments, and counts those.
func (cmd *command) split(words []string) (options map[string]string, args []string, err error) {
	options = map[string]string{}
	for len(words) > 0 {
		name, value, hasValue := strings.Cut(words[0], "=")
		if hasValue {
			name += "="
		} else {
			value = "true"
		}
		if !slices.Contains(cmd.options, name) {
			break
		}
		options[name], words = value, words[1:]
	}
	if len(words) < cmd.minArgs || (cmd.maxArgs != many && len(words) > cmd.maxArgs) {
		hint := ""
		if len(words) > cmd.minArgs {
			hint = " (an argument with spaces needs 'single quotes')"
		}
		return nil, nil, fmt.Errorf("usage: %s %s%s", cmd.name, cmd.usage, hint)
	}
	return options, words, nil
}

type group struct {
	title, intro string
	commands     []*command
}

func groups() []group {
	return []group{programCommands(), outputCommands(), planCommands(), stateCommands(), remoteCommands(), fileCommands()}
}

func commands() []*command {
	var all []*command
	for _, g := range groups() {
		all = append(all, g.commands...)
	}
	return all
}

// A Failure is why a line did not pass.
type Failure struct {
	Kind    result.Kind
	Message string
	// Missing says that the subject of an assertion was not there.
	Missing bool
}

func (f *Failure) Error() string { return f.Message }

func failf(kind result.Kind, format string, args ...any) error {
	return &Failure{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// expect is the end of every assertion: claim says what holds is about, and found what was seen.
func (c call) expect(holds bool, claim, found string) error {
	switch {
	case holds != c.negated():
		return nil
	case holds:
		return failf(result.KindAssertion, "unexpectedly, %s: %s", claim, found)
	}
	return failf(result.KindAssertion, "expected that %s, but %s", claim, found)
}

// missing is for an assertion whose subject is not there. That fails it, but does not satisfy "!",
// where it is as likely a slip in the script.
func (c call) missing(format string, args ...any) error {
	if c.negated() {
		return failf(result.KindUnjudged, format, args...)
	}
	return &Failure{Kind: result.KindAssertion, Message: fmt.Sprintf(format, args...), Missing: true}
}
