package script

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Role is what a command is for.
type Role int

// The roles. Those from ChecksOutput on are assertions.
const (
	Prepares     Role = iota // sets something up for later steps, or ends the script
	RunsProgram              // its step has a Program
	ChangesFiles             // also cd
	ChecksOutput             // looks at what the last program printed or returned
	ChecksFiles
	ChecksPlan
	ChecksState
	ChecksJSON
)

// A command is one word of the script language, with all its forms. The reference page is
// generated from these.
type command struct {
	name, usage, doc string
	role             Role

	// prefixes holds those of "!" and "?" that may stand before it. An assertion always takes "!".
	prefixes string
	// options are the flags that may come first. One that takes a value ends in "=".
	options []string
	// minArgs and maxArgs count the operands, which follow the options; a maxArgs of many sets no limit.
	minArgs, maxArgs int
	// subject and want are the operands, counted from 1, that say what an assertion is about and what
	// it expects. With no subject, that is the command's name.
	subject, want int

	// english is what an assertion demands. It has {a|b} for its forms without and with "!", $1 for an
	// operand, $at for the subject with its path, and $n for -count.
	english string
	// shell is the command that a person would type in its place, if it takes the same operands.
	shell string
	// function is the command of an exported script that takes the same operands.
	function string

	// check finds mistakes before a run. It is skipped for a line with variables.
	check func(*Program, Call) error
	// run carries the command out. It is nil for testscript's own commands.
	run func(*machine, Call) error
}

const many = -1

// The options that several commands take.
const (
	CountOption = "-count="
	PlanOption  = "-plan="
)

type group struct {
	title, intro string
	commands     []*command
}

func groups() []group {
	all := []group{programCommands(), outputCommands(), planCommands(), stateCommands(), remoteCommands(), fileCommands()}
	for _, g := range all {
		for _, cmd := range g.commands {
			if cmd.role >= ChecksOutput {
				cmd.prefixes = "!"
			}
		}
	}
	return all
}

func commands() (all []*command) {
	for _, g := range groups() {
		all = append(all, g.commands...)
	}
	return all
}

// A Call is a command with its arguments.
type Call struct {
	// Options maps each option that is given to its value. One that takes none maps to "true".
	Options  map[string]string
	Operands []string

	command *command
	prefix  string
}

func (cmd *command) call(prefix string, words []string) (Call, error) {
	c := Call{Options: map[string]string{}, command: cmd, prefix: prefix}
	for c.Operands = words; len(c.Operands) > 0; c.Operands = c.Operands[1:] {
		name, value, hasValue := strings.Cut(c.Operands[0], "=")
		if hasValue {
			name += "="
		} else {
			value = "true"
		}
		if !slices.Contains(cmd.options, name) {
			break
		}
		c.Options[name] = value
	}
	switch n := len(c.Operands); {
	case n < cmd.minArgs:
		return c, fmt.Errorf("usage: %s %s", cmd.name, cmd.usage)
	case n > cmd.maxArgs && cmd.maxArgs != many:
		return c, fmt.Errorf("usage: %s %s (an argument with spaces needs 'single quotes')", cmd.name, cmd.usage)
	case !strings.Contains(cmd.prefixes, prefix):
		return c, fmt.Errorf("%s cannot stand before %s", prefix, cmd.name)
	}
	return c, nil
}

func (c Call) negated() bool { return c.prefix == "!" }

// Role returns what the command is for.
func (c Call) Role() Role { return c.command.role }

// ShellCommand returns what a person would type before the operands, or "" if it is not that simple.
func (c Call) ShellCommand() string { return c.command.shell }

// Function is ShellCommand for an exported script.
func (c Call) Function() string { return c.command.function }

// IsDocumentCheck reports whether the call is an assertion on a plan or the state, other than jq.
func (c Call) IsDocumentCheck() bool { return c.Role() == ChecksPlan || c.Role() == ChecksState }

// ReadsLastPlan reports whether the call reads the plan that was saved last.
func (c Call) ReadsLastPlan() bool {
	return c.Options[PlanOption] == "" && (c.Role() == ChecksPlan || (c.Role() == ChecksJSON && c.Operands[1] == "plan"))
}

func (c Call) operand(n int) string {
	if n == 0 || n > len(c.Operands) {
		return ""
	}
	return c.Operands[n-1]
}

// Subject returns what an assertion is about: an address, a file, a query or a stream.
func (c Call) Subject() string {
	if c.command.name == "output-value" {
		return "output." + c.Operands[0]
	}
	return cmp.Or(c.operand(c.command.subject), c.command.name)
}

// ValuePath returns the PATH that leads into the subject's value, or "" for all of it.
func (c Call) ValuePath() string {
	if !c.IsDocumentCheck() || c.command.want == 2 || c.operand(2) == "." {
		return ""
	}
	return c.operand(2)
}

// Want returns the value, the action or the pattern that an assertion expects, if it takes one.
func (c Call) Want() (want string, given bool) {
	return c.operand(c.command.want), c.command.want > 0 && c.command.want <= len(c.Operands)
}

// at returns the subject with its path.
func (c Call) at() string {
	return strings.TrimPrefix(c.ValuePath()+" of "+c.Subject(), " of ")
}

var placeholderRE = text.Regexp(`\{(.*?)\|(.*?)\}|\$(?:at|n|\d)`)

// English says in words what an assertion demands.
func (c Call) English() string {
	english := c.command.english
	if _, given := c.Want(); given && c.Role() == ChecksJSON {
		english = "$1 on $2 {gives|does not give} $3"
	}
	return placeholderRE().ReplaceAllStringFunc(english, func(s string) string {
		switch plain, negated, isChoice := strings.Cut(strings.Trim(s, "{}"), "|"); {
		case isChoice && c.negated():
			return negated
		case isChoice:
			return plain
		case s == "$at":
			return c.at()
		case s == "$n":
			if n, err := strconv.Atoi(c.Options[CountOption]); err == nil {
				return " " + text.Count(n, "time")
			}
			return ""
		}
		return string(scenario.Quote(c.operand(int(s[1] - '0'))))
	})
}

// Demands says in words what a step must do for the script to go on.
func (s Step) Demands() string {
	switch {
	case s.Program == nil:
		return cmp.Or(s.English(), s.Bare())
	case s.Prefix == "!":
		return "fails with an ordinary error"
	case s.Prefix == "?":
		return "ends, without a crash"
	}
	return "succeeds"
}

// A Failure is why a line did not pass.
type Failure struct {
	Kind    observe.Kind
	Message string
	// Assertion is set if Kind is observe.KindAssertion.
	Assertion observe.Assertion
}

func (f *Failure) Error() string { return f.Message }

func failf(kind observe.Kind, format string, args ...any) error {
	return &Failure{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// cannotTell is the failure of an assertion that lacks the evidence to decide, with or without "!".
func cannotTell(format string, args ...any) error {
	return failf(observe.KindUnjudged, "cannot tell: "+format, args...)
}

// failed returns the failure of the call's assertion.
func (c Call) failed(message string) *Failure {
	want, _ := c.Want()
	return &Failure{observe.KindAssertion, message, observe.Assertion{Subject: c.at(), Want: want, Negated: c.negated()}}
}

// expect ends an assertion. holds is whether its form without "!" is true, and found says what was seen.
func (c Call) expect(holds bool, found string) error { return c.expectValue(holds, found, "") }

// expectValue is expect for an assertion that found a value, which is put after found.
func (c Call) expectValue(holds bool, found, got string) error {
	if holds != c.negated() {
		return nil
	}
	f := c.failed(strings.TrimSpace(fmt.Sprintf("expected that %s, but %s %s", c.English(), found, got)))
	f.Assertion.Got = got
	return f
}

// missing ends an assertion whose subject is not there. That fails it, but does not satisfy "!",
// where it is as likely a slip in the script.
func (c Call) missing(format string, args ...any) error {
	if c.negated() {
		return cannotTell(format, args...)
	}
	f := c.failed(fmt.Sprintf(format, args...))
	f.Assertion.Missing = true
	return f
}
