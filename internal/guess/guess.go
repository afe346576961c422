// Package guess tells whether a failure may come from something that import guessed, and not from
// Terraform.
//
// Import marks its guesses: with a comment above a block of standin.hcl or in the script, and with the
// names of the files whose values it makes up. Behind starts at the place of each error, and follows
// references through locals, variables and modules until it meets one. A scenario without marks has
// no guesses.
package guess

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A mark is the line above a provider or a type in standin.hcl. That of a type wins.
const (
	markPrefix = "# guessed: "
	// ValuesMark says that the types are real, and that what the stand-in computes is made up.
	ValuesMark = markPrefix + "values"
	// VersionMark says that the types are real too, but may be those of another version.
	VersionMark = markPrefix + "version and values"
	// TypesMark says that the types are inferred as well.
	TypesMark = markPrefix + "types and values"
)

// These marks are lines of the script.
const (
	// FilesMark says that the configuration may read a file which import did not take.
	FilesMark = markPrefix + "which files the configuration reads"
	// ProgramsMark says that the configuration runs programs, which may need more than a run has.
	ProgramsMark = markPrefix + "that the configuration's programs work in a copy"
	// StepMark says that the step under it may need something which import did not take, such as state or a saved plan.
	StepMark = markPrefix + "that the next step has all it needs"
	// ValueMark, with an address after it, says that the user may give a variable another value.
	ValueMark = markPrefix + "the value of "
)

// The files whose values import makes up.
const (
	VariablesFile   = "made-up.auto.tfvars"
	RemoteStateFile = "made-up-remote-state.json"
)

// A Kind is the way in which a guess can make a step fail.
type Kind int

const (
	// Declared is a type or a value that a line gives.
	Declared Kind = iota
	// NoCloud is a stand-in itself, where a program of the configuration may need what is real.
	NoCloud
	// Files is the choice of the files that the scenario holds.
	Files
	// Surroundings is what a step or a program finds in the project, and not in its copy.
	Surroundings
)

// A Guess is a line that import wrote without knowing.
type Guess struct {
	Kind Kind
	// Subject is what the line describes, such as aws_vpc.arn or var.region.
	Subject string
	// Line counts from the start of File, and ScenarioLine from the start of the scenario. File is ""
	// for a line of the script.
	File               string
	Line, ScenarioLine int
}

func (g Guess) String() string {
	if g.File == "" {
		return fmt.Sprintf("%s, on line %d of the scenario", g.Subject, g.ScenarioLine)
	}
	return fmt.Sprintf("%s, on line %d of %s (line %d of the scenario)", g.Subject, g.Line, g.File, g.ScenarioLine)
}

// Behind returns a guess that may have caused the failure of a program.
func Behind(s *scenario.Scenario, o observe.Observation) (Guess, bool) {
	if o.Exit == 0 || !In(s) {
		return Guess{}, false
	}
	t := newTracer(s)
	if o.Crashed {
		return t.looseType()
	}
	for _, d := range o.Diagnostics {
		if d.Warning || d.Is(observe.Static) {
			continue
		}
		if line := markLine(s, FilesMark); line > 0 && d.Is(observe.NoFile) {
			return Guess{Kind: Files, Subject: "the files to take", ScenarioLine: line}, true
		}
		if g, ok := t.behind(d); ok {
			return g, true
		}
		if line := markLine(s, ProgramsMark); line > 0 && d.Is(observe.ProgramFailed) {
			return Guess{Kind: Surroundings, Subject: "a program that the configuration runs", ScenarioLine: line}, true
		}
	}
	return Guess{}, false
}

// BehindStep is Behind for the program on a line of the script. If that has StepMark, an error that is
// about no place in the configuration is about what the step was to find.
func BehindStep(s *scenario.Scenario, line int, o observe.Observation) (Guess, bool) {
	if g, ok := Behind(s, o); ok || o.Exit == 0 || o.Crashed || line < 2 {
		return g, ok
	}
	isAboutConfiguration := slices.ContainsFunc(o.Errors(), func(d observe.Diagnostic) bool {
		return d.Is(observe.Static) || (d.File != "" && !d.Is(observe.NoValue))
	})
	isMarked := strings.TrimSpace(strings.Split(s.Script, "\n")[line-2]) == StepMark
	return Guess{Kind: Surroundings, Subject: "the step", ScenarioLine: line}, isMarked && !isAboutConfiguration
}

// In reports whether a scenario has any guess.
func In(s *scenario.Scenario) bool {
	return slices.ContainsFunc(s.Files, holdsGuesses) || strings.Contains("\n"+s.Script, "\n"+markPrefix)
}

// markLine returns the number of the script's line that is a mark, or 0.
func markLine(s *scenario.Scenario, mark string) int {
	return 1 + slices.IndexFunc(strings.Split(s.Script, "\n"), func(line string) bool { return strings.TrimSpace(line) == mark })
}

func holdsGuesses(f scenario.File) bool {
	name := path.Base(f.Name)
	return name == VariablesFile || name == RemoteStateFile || (f.Name == standin.FileName && bytes.Contains(f.Data, []byte(markPrefix)))
}

// A marked is a type or a function of a stand-in that import wrote.
type marked struct {
	name, mark string
	// block is the provider's if the type is only in a schema file.
	block *hclsyntax.Block
}

// markOf returns the mark above a block of standin.hcl, or "".
func (t *tracer) markOf(b *hclsyntax.Block) string {
	before := bytes.TrimSpace(t.standin.Src[:b.TypeRange.Start.Byte])
	if line := string(bytes.TrimSpace(before[bytes.LastIndexByte(before, '\n')+1:])); strings.HasPrefix(line, markPrefix) {
		return line
	}
	return ""
}

// lookUp returns a type of a provider, if it has a mark.
func (t *tracer) lookUp(provider tfconfig.Source, keyword, name string) (marked, bool) {
	for _, p := range t.standin.Body.Blocks {
		source, err := tfconfig.ParseSource(tfconfig.Setting(p.Body, "source"))
		if !slices.Equal(p.Labels, []string{provider.Name}) || (err == nil && source != provider) {
			continue
		}
		m := marked{cmp.Or(name, provider.Name), t.markOf(p), p}
		for _, b := range p.Body.Blocks {
			if b.Type == keyword && strings.Join(b.Labels, "") == name {
				m.block, m.mark = b, cmp.Or(t.markOf(b), m.mark)
			}
		}
		return m, m.mark != ""
	}
	return marked{}, false
}

// member returns the guess for the line that is nearest to declaring a path in a type, and the
// text of what that line declares, which is "" for the type itself.
func (t *tracer) member(m marked, names []string) (g Guess, declared string) {
	b, line := m.block, m.block.TypeRange.Start.Line
	for _, name := range names {
		if a := b.Body.Attributes[name]; a != nil && b.Type != "provider" {
			line, declared = a.NameRange.Start.Line, t.standin.Text(a.Expr.Range())
			break
		}
		i := slices.IndexFunc(b.Body.Blocks, func(inner *hclsyntax.Block) bool { return slices.Equal(inner.Labels, []string{name}) })
		if i < 0 {
			break
		}
		b = b.Body.Blocks[i]
		line, declared = b.TypeRange.Start.Line, t.standin.Text(b.Range())
	}
	return t.at(strings.Join(append([]string{m.name}, names...), "."), standin.FileName, line), declared
}

func (t *tracer) at(subject, file string, line int) Guess {
	f, _ := t.scenario.File(file)
	return Guess{Subject: subject, File: file, Line: line, ScenarioLine: f.Line + line}
}

// eachInferred calls visit for each type whose schema is inferred, until it finds a guess.
func (t *tracer) eachInferred(visit func(marked) (Guess, bool)) (Guess, bool) {
	for _, p := range t.standin.Body.Blocks {
		for _, b := range p.Body.Blocks {
			if mark := cmp.Or(t.markOf(b), t.markOf(p)); mark == TypesMark && len(b.Labels) == 1 {
				if g, ok := visit(marked{b.Labels[0], mark, b}); ok {
					return g, true
				}
			}
		}
	}
	return Guess{}, false
}

// looseType returns the one guess that is known to crash Terraform: the type any inside a list of
// blocks, which real providers hardly have. A crash has no place to start from.
func (t *tracer) looseType() (Guess, bool) {
	return t.eachInferred(func(m marked) (g Guess, found bool) {
		for _, b := range m.block.Body.Blocks {
			if b.Type != "list" && b.Type != "map" {
				continue
			}
			tfconfig.EachAttribute(b.Body, func(a *hclsyntax.Attribute) {
				if !found && looseRE().MatchString(t.standin.Text(a.Expr.Range())) {
					g, found = t.at("the type of "+a.Name+" in "+m.name, standin.FileName, a.NameRange.Start.Line), true
				}
			})
		}
		return g, found
	})
}

var looseRE = text.Regexp(`^any$|\btype\s*=\s*any\b`)

// named returns the marked type that an error names.
func (t *tracer) named(d observe.Diagnostic) (Guess, bool) {
	isNamed := func(m marked) (Guess, bool) {
		g, _ := t.member(m, nil)
		return g, text.Mentions(d.Address+" "+d.Summary+" "+d.Detail, m.name)
	}
	for _, c := range t.model.All {
		if m, ok := t.typeOf(c); ok && c.IsResource() {
			if g, ok := isNamed(m); ok {
				return g, true
			}
		}
	}
	return t.eachInferred(isNamed) // a type may be only in state
}

// firstStandin returns the first provider that has a mark.
func (t *tracer) firstStandin() (Guess, bool) {
	for _, p := range t.standin.Body.Blocks {
		if t.markOf(p) != "" {
			g := t.at(strings.Join(p.Labels, ""), standin.FileName, p.TypeRange.Start.Line)
			g.Kind = NoCloud
			return g, true
		}
	}
	return Guess{}, false
}
