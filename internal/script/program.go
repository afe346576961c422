// Package script gives a scenario's lines their meaning: it checks them before anything is
// downloaded, and runs them with testscript.
package script

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/imports"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A Program is a scenario that has been checked and is ready to run, on any number of releases at once.
type Program struct {
	*scenario.Scenario
	// Digest identifies the scenario's content.
	Digest   string
	Standins *standin.Declaration
	// Needs are the providers that the configuration uses, if the script can run init.
	Needs []tfconfig.Need
	// Others are the releases that "on" lines name.
	Others []release.Release
	// Sets are the release sets of the conditions, by their text.
	Sets map[string]release.Set
	// Warnings name what is valid, and yet more likely a slip than meant.
	Warnings []string

	commands []*command // by index into Lines
}

// Load reads and checks the scenario at path.
func Load(path string) (*Program, error) {
	s, err := scenario.Load(path)
	if err != nil {
		return nil, err
	}
	return Check(s)
}

// Check finds the mistakes that a scenario has on every release.
func Check(s *scenario.Scenario) (*Program, error) {
	p := &Program{Scenario: s, Sets: map[string]release.Set{}}
	var err error
	if p.Standins, err = standin.Load(s); err != nil {
		return nil, err
	}
	c := &checker{Program: p, table: commands()}
	for _, l := range s.Lines {
		if err := c.line(l); err != nil {
			return nil, s.Errorf(l.Number, "%w", err)
		}
	}
	configs := map[string][]byte{}
	for _, f := range s.Files {
		if tfconfig.IsConfig(f.Name) || strings.Contains(f.Name, ".tfstate") || (c.replacesConfig && mayBeConfig(f)) {
			configs[f.Name] = f.Data
		}
		if tfconfig.IsConfig(f.Name) {
			if line, err := tfconfig.CheckDepth(f.Data); err != nil {
				return nil, s.Errorf(f.Line+line, "%s: %w", f.Name, err)
			}
		}
	}
	if c.mayInit && !s.OnlyPins {
		p.Needs = tfconfig.Providers(configs)
	}
	p.Digest = fsx.Hash(string(s.Format()))
	return p, nil
}

// mayBeConfig is for the files that a script may put in the place of a configuration, which can
// have any name. Parsing takes many times a file's size, so a large one is taken for data.
func mayBeConfig(f scenario.File) bool {
	return len(f.Data) < 256<<10 && f.Name != standin.FileName && !strings.HasSuffix(f.Name, ".lock.hcl")
}

// A checker walks the lines in order, and remembers what earlier ones have done.
type checker struct {
	*Program
	table []*command

	ranProgram, savedPlan, mayInit, replacesConfig bool
}

func (c *checker) line(l scenario.Line) error {
	for _, condition := range l.Conditions {
		if err := c.condition(condition); err != nil {
			return err
		}
	}
	i := slices.IndexFunc(c.table, func(cmd *command) bool { return cmd.name == l.Command })
	if i < 0 {
		return c.unknownCommand(l.Command)
	}
	cmd := c.table[i]
	c.commands = append(c.commands, cmd)
	args := make([]string, len(l.Args))
	for i, a := range l.Args {
		args[i] = a.Literal()
	}
	options, args, err := cmd.split(args)
	switch {
	case err != nil:
		return err
	case l.Prefix != "" && !strings.Contains(cmd.prefixes, l.Prefix):
		return fmt.Errorf("%s cannot stand before %s", l.Prefix, cmd.name)
	case cmd.readsOutput && !c.ranProgram:
		return fmt.Errorf("%s looks at the last program, and none has run yet", cmd.name)
	case slices.Contains(cmd.options, planOption) && cmd.name != "jq" && !c.savedPlan && options[planOption] == "":
		return fmt.Errorf("%s needs a saved plan: run terraform plan -out=FILE first, or give -plan=FILE", cmd.name)
	}
	c.note(l)
	c.warnOfQuotes(l)
	if cmd.check == nil || (cmd.name != "on" && slices.ContainsFunc(l.Args, scenario.Word.HasVariable)) {
		return nil
	}
	if err := cmd.check(c, call{prefix: l.Prefix, options: options, args: args}); err != nil {
		return fmt.Errorf("%s: %w", cmd.name, err)
	}
	return nil
}

func (c *checker) note(l scenario.Line) {
	args, isTerraform := l.Terraform()
	switch {
	case isTerraform:
		for _, a := range args {
			word := a.Literal()
			c.savedPlan = c.savedPlan || outFlagRE.MatchString(word) || a.HasVariable()
			c.mayInit = c.mayInit || word == "init" || word == "providers" || a.HasVariable()
		}
	case l.Program() != nil: // any other program may do anything
		c.mayInit, c.replacesConfig = true, true
	case l.Command == "cp" || l.Command == "mv" || l.Command == "symlink":
		c.replacesConfig = c.replacesConfig || strings.Contains(l.Text, ".tf") || strings.Contains(l.Text, ".tofu")
	}
	c.ranProgram = c.ranProgram || l.Program() != nil
}

var doubleQuotedRE = regexp.MustCompile(`^(?:[\w-]+=){0,2}"`)

// warnOfQuotes finds double quotes where a shell would remove them. Here they stay, so a pattern
// in them does not match, and a line under "!" passes for nothing. A VALUE is JSON, and needs them.
func (c *checker) warnOfQuotes(l scenario.Line) {
	if l.Program() == nil && !slices.Contains([]string{"env", "stdout", "stderr", "ttyout", "diag", "grep", "exists"}, l.Command) {
		return
	}
	for _, w := range l.Args {
		if doubleQuotedRE.MatchString(string(w)) {
			warning := c.Errorf(l.Number, "the double quotes in %.80s are ordinary characters, and stay. "+
				"To quote, use single ones; if they are meant, put single ones around the word", w)
			c.Warnings = append(c.Warnings, warning.Error())
		}
	}
}

func (c *checker) unknownCommand(name string) error {
	var names []string
	for _, cmd := range c.table {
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

var goVersionRE = regexp.MustCompile(`^go[1-9]\d*\.[1-9]\d*$`)

// stock reports whether testscript evaluates a condition. It would take [short] and [net] too,
// but panics on them outside go test, and [exec:], but looks on our PATH and not the script's.
func stock(name string) bool {
	return imports.KnownOS[name] || imports.KnownArch[name] || goVersionRE.MatchString(name) ||
		slices.Contains([]string{"unix", "link", "symlink", "gc", "gccgo"}, name)
}

func (c *checker) condition(condition scenario.Condition) error {
	own := []string{"symptom", "tofu", "terraform", "short", "net"}
	setText, isSet := strings.CutPrefix(condition.Name, "release:")
	switch {
	case condition.Name == "symptom" && condition.Negated:
		return errors.New("[!symptom] means nothing: a line without [symptom] is already not the bug")
	case isSet:
		set, err := scenario.ParseSet(setText)
		c.Sets[setText] = set
		return err
	case stock(condition.Name), strings.HasPrefix(condition.Name, "exec:"), slices.Contains(own, condition.Name):
		return nil
	}
	hint := text.Suggest(condition.Name, own)
	if _, err := release.ParseSet(condition.Name); err == nil {
		hint = fmt.Sprintf("; write [release:%s]", condition.Name)
	}
	return fmt.Errorf("unknown condition [%s]%s", condition.Name, hint)
}

// LoadAll loads the scenarios that paths name, as scenario.Find reads them. It reports all their
// mistakes at once. Results go by name, so no two may have the same.
func LoadAll(paths ...string) ([]*Program, error) {
	files, err := scenario.Find(paths...)
	if err != nil {
		return nil, err
	}
	var programs []*Program
	var errs []error
	byName := map[string]string{}
	for _, file := range files {
		p, err := Load(file)
		switch {
		case err != nil:
			errs = append(errs, err)
		case byName[p.Name] != "":
			errs = append(errs, fmt.Errorf("%s and %s have the same name; rename one", byName[p.Name], file))
		default:
			byName[p.Name], programs = file, append(programs, p)
		}
	}
	return programs, errors.Join(errs...)
}

// Split divides the expanded arguments of the program's line at index i as a run does. The key of an
// option that takes a value ends in "=", and one without a value maps to "true".
func (p *Program) Split(i int, words []string) (options map[string]string, args []string, err error) {
	return p.commands[i].split(words)
}
