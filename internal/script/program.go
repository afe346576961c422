// Package script gives a scenario's lines their meaning, and runs them.
//
// Each command has one entry in a table (cmd_*.go) with its usage, its documentation, its forms in
// English and in the shell, and the code that runs it. Steps looks each line up there, and gives other
// packages typed steps, so that none of them interprets a line's words. Check also finds the mistakes
// that would show on every release, before anything is downloaded, and returns a Program.
//
// Program.Run carries the steps out on a machine, which starts the programs and observes what they do.
// It says how the script ended; package runner turns that into a verdict. A survey (survey.go) is a run
// that only records.
package script

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/recording"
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
	// Steps holds the meaning of each of the scenario's Lines.
	Steps []Step
	// Needs are the providers that the configuration uses, if the script can run init.
	Needs []tfconfig.Need
	// Others are the releases that "on" lines name.
	Others []release.Release
	// Warnings name what is valid, and yet more likely a slip than meant.
	Warnings []string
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
	p := &Program{Scenario: s}
	err := s.CheckIncludes()
	if err != nil {
		return nil, err
	}
	if p.Standins, err = standin.Load(s); err != nil {
		return nil, err
	}
	if p.Steps, err = Steps(s); err != nil {
		return nil, err
	}
	c := &checker{Program: p}
	for _, step := range p.Steps {
		if err := c.step(step); err != nil {
			return nil, s.Errorf(step.Number, "%w", err)
		}
	}
	configs := map[string][]byte{}
	for _, f := range s.Files {
		if tfconfig.IsConfig(f.Name) || strings.Contains(f.Name, ".tfstate") || (c.replacesConfig && mayBeConfig(f)) {
			configs[f.Name] = f.Data
		}
		if tfconfig.IsConfig(f.Name) {
			if line, err := tfconfig.CheckDepth(f.Data); err != nil && f.Included {
				return nil, s.Errorf(0, "%s:%d: %w", f.Name, line, err)
			} else if err != nil {
				return nil, s.Errorf(f.Line+line, "%s: %w", f.Name, err)
			}
		}
	}
	if c.mayInit && !s.OnlyPins {
		p.Needs = tfconfig.Providers(configs)
	}
	p.Warnings = append(p.Warnings, s.Slips...)
	p.Digest = fsx.Hash(string(s.Format()))
	return p, nil
}

// Packed is Scenario.Packed for a program.
func (p *Program) Packed() (*Program, error) {
	s, err := p.Scenario.Packed()
	if err != nil || s == p.Scenario {
		return p, err
	}
	return Check(s)
}

// Config returns the text of all the configuration.
func (p *Program) Config() string {
	var b strings.Builder
	for _, f := range p.Files {
		if tfconfig.IsConfig(f.Name) {
			b.Write(f.Data)
		}
	}
	return b.String()
}

// mayBeConfig is for the files that a script may put in the place of a configuration, which can
// have any name. Parsing takes many times a file's size, so a large one is taken for data.
func mayBeConfig(f scenario.File) bool {
	return len(f.Data) < 256<<10 && f.Name != standin.FileName && !recording.Is(f.Data) && !strings.HasSuffix(f.Name, ".lock.hcl")
}

// A checker walks the steps in order, and remembers what earlier ones have done.
type checker struct {
	*Program
	ranProgram, savedPlan bool
	// unsavedPlan is the line of a plan without -out that has run since the last one was saved, or 0.
	unsavedPlan int
	// mayInit says that some step may run init, and replacesConfig that one may change the configuration.
	mayInit, replacesConfig bool
}

func (c *checker) step(s Step) error {
	switch {
	case !c.ranProgram && slices.ContainsFunc(s.When, func(c Condition) bool { return c.Kind == LastFailed }):
		return errors.New("[failed] is about the last program, and none has run yet")
	case s.Role() == ChecksOutput && !c.ranProgram:
		return fmt.Errorf("%s looks at the last program, and none has run yet", s.Command)
	case s.ReadsLastPlan() && !c.savedPlan:
		return fmt.Errorf("%s needs a saved plan: run terraform plan -out=FILE first, or give -plan=FILE", s.Command)
	case s.ReadsLastPlan() && c.unsavedPlan > 0:
		c.warnf(s, "%s reads an older plan, because the one on line %d is not saved; add -out=FILE there, or give -plan=FILE here",
			s.Command, c.unsavedPlan)
	}
	c.warnOfQuotes(s)
	hasVariable := slices.ContainsFunc(s.Args, scenario.Word.HasVariable)
	if s.command.check != nil && !hasVariable {
		if err := s.command.check(c.Program, s.Call); err != nil {
			return fmt.Errorf("%s: %w", s.Command, err)
		}
	}
	if !s.On.IsZero() && !slices.Contains(c.Others, s.On) {
		c.Others = append(c.Others, s.On)
	}
	c.ranProgram = c.ranProgram || s.Program != nil
	switch tf := s.Terraform; {
	case tf != nil && (tf.Has("out") || (hasVariable && !c.savedPlan)):
		c.savedPlan, c.unsavedPlan, c.mayInit = true, 0, c.mayInit || hasVariable
	case tf != nil && tf.Subcommand == "plan":
		c.unsavedPlan = s.Number
	case tf != nil:
		c.mayInit = c.mayInit || hasVariable || tf.Subcommand == "init" || tf.Subcommand == "providers"
	case s.Program != nil: // any other program may do anything
		c.mayInit, c.replacesConfig = true, true
	case s.Command == "cp" || s.Command == "mv" || s.Command == "symlink":
		c.replacesConfig = c.replacesConfig || strings.Contains(s.Text, ".tf") || strings.Contains(s.Text, ".tofu")
	}
	return nil
}

func (c *checker) warnf(s Step, format string, args ...any) {
	c.Warnings = append(c.Warnings, c.Errorf(s.Number, format, args...).Error())
}

var doubleQuotedRE = text.Regexp(`^(?:[\w-]+=){0,2}"`)

// warnOfQuotes finds double quotes where a shell would remove them. Here they stay, so a pattern
// in them does not match, and a line under "!" passes for nothing. A VALUE is JSON, and needs them.
func (c *checker) warnOfQuotes(s Step) {
	takesText := s.Program != nil || s.Role() == ChecksOutput || slices.Contains([]string{"env", "grep", "exists"}, s.Command)
	for _, w := range s.Args {
		if takesText && doubleQuotedRE().MatchString(string(w)) {
			c.warnf(s, "the double quotes in %.80s are ordinary characters, and stay. "+
				"To quote, use single ones; if they are meant, put single ones around the word", w)
		}
	}
}

// StepAt returns the index of the step on a line, or -1.
func (p *Program) StepAt(line int) int {
	return slices.IndexFunc(p.Steps, func(s Step) bool { return s.Number == line })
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
		p, err := Load(file.Path)
		if err == nil {
			p.Name = file.Name
		}
		switch {
		case err != nil:
			errs = append(errs, err)
		case byName[p.Name] != "":
			errs = append(errs, fmt.Errorf("%s and %s have the same name; rename one", byName[p.Name], file.Path))
		default:
			byName[p.Name], programs = file.Path, append(programs, p)
		}
	}
	return programs, errors.Join(errs...)
}
