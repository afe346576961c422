package diff

import (
	"errors"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
)

// Upgrade returns a scenario that asks what upgrading from a release will do. Its steps run on that
// release, up to the last plan or apply, and end with an apply. Then the release under test plans.
func Upgrade(p *script.Program, from release.Release) (*script.Program, error) {
	last := -1
	for i, s := range p.Steps {
		// A saved plan is applied without the variables that the next plan needs.
		if tf := s.Terraform; tf != nil && !tf.Has("destroy") && (tf.Subcommand == "plan" || (tf.Subcommand == "apply" && len(tf.Values("")) == 1)) {
			last = i
		}
	}
	if last < 0 {
		return nil, errors.New("it has no terraform plan or apply, so there is nothing to upgrade")
	}
	on := func(l scenario.Line) scenario.Line {
		l.Command, l.Args = "on", slices.Concat([]scenario.Word{scenario.Word(from.String()), scenario.Word(l.Command)}, l.Args)
		return l
	}
	var lines []scenario.Line
	for _, s := range p.Steps[:last] {
		l := unmarked(s.Line)
		if s.Program != nil && s.On.IsZero() {
			l = on(l)
		}
		if s.Role() < script.ChecksOutput {
			lines = append(lines, l)
		}
	}
	final := p.Steps[last]
	inputs := []string{"chdir", "var", "var-file", "state", "parallelism"}
	init := rewritten(final, "init", func(option string) bool { return option == "chdir" })
	if i := slices.IndexFunc(p.Steps, func(s script.Step) bool { return s.Terraform != nil && s.Terraform.Subcommand == "init" }); i >= 0 &&
		p.Steps[i].Dir == final.Dir && p.Steps[i].Terraform.Chdir == final.Terraform.Chdir {
		init = rewritten(p.Steps[i], "init", func(string) bool { return true })
	} else {
		lines = append(lines, on(init))
	}
	isInput := func(option string) bool { return slices.Contains(inputs, option) }
	lines = append(lines, on(rewritten(final, "apply", isInput, "-auto-approve")), init, rewritten(final, "plan", isInput, "-out=upgrade.plan"))
	return Rewrite(p, p.Path, CarriedHeaders(p, release.Build{}, "requires", "repeat"), lines)
}

// rewritten returns a terraform step with another subcommand, some of its options, and more.
func rewritten(s script.Step, subcommand string, keeps func(option string) bool, more ...scenario.Word) scenario.Line {
	l := scenario.Line{Command: "terraform"}
	for _, arg := range s.Terraform.Args {
		switch {
		case arg.Name == "" && arg.Value == s.Terraform.Subcommand:
			l.Args = append(append(l.Args, scenario.Word(subcommand)), more...)
		case arg.Name != "" && keeps(arg.Name):
			l.Args = append(l.Args, s.Args[arg.Start:arg.End]...)
		}
	}
	return l
}

// unmarked returns a line without [symptom].
func unmarked(l scenario.Line) scenario.Line {
	l.Conditions = slices.DeleteFunc(slices.Clone(l.Conditions), func(c scenario.Condition) bool { return c.Name == "symptom" })
	return l
}

// CarriedHeaders returns the headers that say how to run a scenario, and those with some more keys.
// A varied provider of the build replaces any pin of it.
func CarriedHeaders(p *script.Program, b release.Build, more ...string) (headers []string) {
	for line := range strings.Lines(p.Script) {
		if key, value, _ := scenario.HeaderLine(line); slices.Contains(append(more, "timeout", "faithful"), key) {
			headers = append(headers, key+": "+value)
		}
	}
	var pins []string
	for _, pin := range p.Providers {
		isVaried := func(v release.Provider) bool { return strings.HasSuffix("/"+v.Source, "/"+pin.Source) }
		if !slices.ContainsFunc(b.Providers(), isVaried) {
			pins = append(pins, strings.TrimSpace(pin.Source+" "+pin.Version))
		}
	}
	for _, v := range b.Providers() {
		pins = append(pins, v.Source+" "+v.Number.Version())
	}
	if p.OnlyPins {
		pins = append(pins, "none")
	}
	if len(pins) > 0 {
		headers = append(headers, "providers: "+strings.Join(pins, ", "))
	}
	return headers
}

// Rewrite returns a scenario with the files of p, under some comments and a new script.
func Rewrite(p *script.Program, path string, comments []string, lines []scenario.Line) (*script.Program, error) {
	var b strings.Builder
	for _, comment := range comments {
		b.WriteString("# " + comment + "\n")
	}
	for _, l := range lines {
		b.WriteString(l.String() + "\n")
	}
	s, err := scenario.Build(path, b.String(), p.Files)
	if err != nil {
		return nil, err
	}
	return script.Check(s)
}
