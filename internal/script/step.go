package script

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/imports"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Step is a line of a script together with what it means.
type Step struct {
	scenario.Line
	// When holds the line's conditions, which must all hold for it to run.
	When []Condition
	// Call holds the command's arguments, with variables left as ${NAME}.
	Call
	// Dir is the current folder when the line is reached, relative to the work folder. It supposes
	// that every cd before it has run.
	Dir string
	// Program is the program that the step runs, with its arguments, or nil. It is without a final "&",
	// which sets Background.
	Program    []scenario.Word
	Background bool
	// On is the release that an "on" line names.
	On release.Release
	// Terraform is set if the program is terraform or tofu. Its indexes count in Line.Args.
	Terraform *Invocation
}

// Steps gives a scenario's lines their meaning. It finds the mistakes in the form of a line; Check
// finds the rest.
func Steps(s *scenario.Scenario) ([]Step, error) {
	steps, table, dir := make([]Step, len(s.Lines)), commands(), "."
	for i, l := range s.Lines {
		step := &steps[i]
		step.Line, step.Dir = l, dir
		if err := step.parse(table); err != nil {
			return nil, s.Errorf(l.Number, "%w", err)
		}
		if l.Command == "cd" {
			dir = step.Path(step.Operands[0])
		}
	}
	return steps, nil
}

func (s *Step) parse(table []*command) (err error) {
	s.When = make([]Condition, len(s.Conditions))
	for i, c := range s.Conditions {
		if s.When[i], err = parseCondition(c); err != nil {
			return err
		}
	}
	i := slices.IndexFunc(table, func(cmd *command) bool { return cmd.name == s.Command })
	if i < 0 {
		return unknownCommand(s.Command, table)
	}
	s.command = table[i]
	words := make([]string, len(s.Args))
	for i, a := range s.Args {
		words[i] = a.Literal()
	}
	if s.Call, err = s.With(words); err != nil || s.Role() != RunsProgram {
		return err
	}
	s.Program = append([]scenario.Word{scenario.Word(s.Command)}, s.Args...)
	if s.Command == "on" {
		if s.On, err = release.Parse(words[0]); err != nil {
			return fmt.Errorf("on: %w", err)
		}
		if s.Program = s.Args[1:]; !isCore(words[1]) && (words[1] != "exec" || len(words) == 2) {
			return errors.New("on: terraform or exec PROGRAM must follow the release; ! and ? go before on")
		}
	}
	if s.Program[0].Literal() == "exec" {
		s.Program = s.Program[1:]
	}
	start := len(s.Args) - len(s.Program) + 1
	if _, s.Background = JobName(s.Program[len(s.Program)-1].Literal()); s.Background {
		if s.Program = s.Program[:len(s.Program)-1]; len(s.Program) == 0 {
			return errors.New("a background program needs a command")
		}
	}
	if isCore(s.Program[0].Literal()) {
		s.Terraform = new(parseInvocation(words[:start+len(s.Program)-1], start))
	}
	return nil
}

func isCore(program string) bool { return program == "terraform" || program == "tofu" }

func unknownCommand(name string, table []*command) error {
	var names []string
	for _, cmd := range table {
		names = append(names, cmd.name)
	}
	if bare := strings.TrimLeft(name, "!?"); bare != name && slices.Contains(names, bare) {
		return fmt.Errorf("put a space after the %s in %q", name[:1], name)
	}
	hint := text.Suggest(name, names)
	switch {
	case name == "export", name == "set":
		hint = "; to set a variable, write env NAME=VALUE"
	case hint == "":
		hint = "; to run a program, write exec before it, and start a file with a line like \"-- main.tf --\""
	}
	return fmt.Errorf("unknown command %.60q%s", name, hint)
}

// With returns the step's call with other words as its arguments, such as those after expansion.
func (s Step) With(words []string) (Call, error) { return s.command.call(s.Prefix, words) }

// Path returns a name in the step as a path from the work folder.
func (s Step) Path(name string) string {
	if rest, ok := strings.CutPrefix(name, "${WORK}"); ok {
		return path.Join(".", rest)
	}
	return path.Join(s.Dir, name)
}

// Bare returns the line without its conditions.
func (s Step) Bare() string {
	s.Conditions = nil
	return s.String()
}

var jobRE = text.Regexp(`^&(?:(\w+)&)?$`)

// JobName reports whether a program's last argument, "&" or "&NAME&", starts it in the background.
func JobName(arg string) (name string, ok bool) {
	return strings.Trim(arg, "&"), jobRE().MatchString(arg)
}

// A ConditionKind says what a condition depends on.
type ConditionKind int

// The kinds of condition.
const (
	Always      ConditionKind = iota
	OnRelease                 // Set admits the release under test
	HasProgram                // Name is on the script's PATH
	HasNetwork                // the run is outside the sandbox
	LastFailed                // the last program ended with a status other than 0
	OnPlatform                // Name is the system or the processor, or "unix", "link" or "symlink"
	OnToolchain               // Name is about the Go toolchain
)

// A Condition is one of the words in square brackets before a command.
type Condition struct {
	Kind    ConditionKind
	Negated bool
	Name    string
	Set     release.Set
}

var toolchainRE = text.Regexp(`^(?:go[1-9]\d*\.[1-9]\d*|gc|gccgo)$`)

func parseCondition(written scenario.Condition) (c Condition, err error) {
	c = Condition{Name: written.Name, Negated: written.Negated}
	switch prefix, rest, hasColon := strings.Cut(c.Name, ":"); {
	case c.Name == "symptom" && c.Negated:
		err = errors.New("[!symptom] means nothing: a line without [symptom] is already not the bug")
	case c.Name == "symptom":
	case c.Name == "short":
		c.Negated = !c.Negated
	case c.Name == "failed":
		c.Kind = LastFailed
	case c.Name == "net":
		c.Kind = HasNetwork
	case isCore(c.Name):
		c.Kind, c.Set, c.Negated = OnRelease, release.All(true), c.Negated != (c.Name == "terraform")
	case hasColon && prefix == "release":
		c.Kind = OnRelease
		c.Set, err = scenario.ParseSet(rest)
	case hasColon && prefix == "exec":
		c.Kind, c.Name = HasProgram, rest
	case imports.KnownOS[c.Name], imports.KnownArch[c.Name], slices.Contains([]string{"unix", "link", "symlink"}, c.Name):
		c.Kind = OnPlatform
	case toolchainRE().MatchString(c.Name):
		c.Kind = OnToolchain
	default:
		hint := text.Suggest(c.Name, []string{"symptom", "failed", "tofu", "terraform", "short", "net"})
		if _, err := release.ParseSet(c.Name); err == nil {
			hint = fmt.Sprintf("; write [release:%s]", c.Name)
		}
		err = fmt.Errorf("unknown condition [%s]%s", c.Name, hint)
	}
	return c, err
}

// Holds reports whether the condition holds on a release. known is false if that depends on the
// machine, or on a list of available releases that was not given.
func (c Condition) Holds(r release.Release, available []release.Release) (holds, known bool) {
	if c.Kind == OnRelease {
		return c.Set.Bind(available).Admits(r) != c.Negated, available != nil || !c.Set.IsRelative()
	}
	return !c.Negated, c.Kind == Always
}
