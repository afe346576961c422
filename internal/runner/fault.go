package runner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

// fault returns what went wrong around a run and voids its verdict, or "". A fault can make a step
// fail, and so can also make one under "!" pass. before is the machine as it was when the run began.
func (c *cell) fault(env script.Env, o script.Outcome, before proc.Machine) string {
	if env.Remote != nil {
		if mistake := env.Remote.Mistake(); mistake != "" {
			return "the stand-in failed: " + mistake
		}
	}
	for _, core := range c.cores {
		if !core.binary.Intact() {
			return fmt.Sprintf("the binary of %s changed during the run", core.release)
		}
	}
	for _, p := range c.providers {
		if p.standin == nil && !p.binary.Intact() {
			return fmt.Sprintf("the binary of the provider %s changed during the run", p.source)
		}
	}
	if problem := c.unfitMachine(env, o, before); problem != "" {
		return machineFault + problem
	}
	if denied := deniedBySandbox(c.program, o.Steps); c.jail != nil && denied != "" {
		return denied
	}
	return cmp.Or(signOfTrouble(c.program, o), toleratedFetch(c.program, o))
}

// machineFault starts the message for a fault of the machine.
const machineFault = "the machine got in the way: "

// MinFreeSpace is the room in the run's folder below which a failure is put down to a full disk.
const MinFreeSpace = 16 << 20

// unfitMachine finds the faults that leave no trace in the output, by looking at the machine.
func (c *cell) unfitMachine(env script.Env, o script.Outcome, before proc.Machine) string {
	if o.Failure == nil && !slices.ContainsFunc(o.Steps, func(s result.Step) bool { return s.Exit != 0 }) {
		return ""
	}
	deniedAccess := func(s result.Step) bool { return strings.Contains(strings.ToLower(s.Output()), "permission denied") }
	switch now := proc.LookAt(env.Scratch); {
	case now.NoExec && (len(c.providers) > 0 || slices.ContainsFunc(o.Steps, deniedAccess)):
		return fmt.Sprintf("%s is mounted noexec, so no program in the run's folder can start; set TMPDIR to another folder", now.Mount)
	case now.Free < MinFreeSpace:
		return fmt.Sprintf("%s has only %s free; make room, or set TMPDIR to another folder", now.Mount, text.Size(now.Free))
	case now.OOMKills > before.OOMKills:
		return "the kernel killed a process for want of memory during the run"
	}
	return ""
}

// signOfTrouble finds a fault that the output tells of. That may be the output of a step that
// succeeded, since a shell goes on after a command has failed.
func signOfTrouble(p *script.Program, o script.Outcome) string {
	var sightings []observe.Sighting
	for _, step := range o.Steps {
		sightings = append(sightings, step.Signs...)
		// A shell may say no more than its exit status. Terraform's own means other things.
		if p.Steps[p.StepAt(step.Line)].Terraform == nil && !step.Implied {
			sightings = append(sightings, observe.Sightings(fmt.Sprint("exit status ", step.Exit))...)
		}
	}
	if o.Failure != nil && o.Failure.Kind == observe.KindFile {
		sightings = append(sightings, observe.Sightings(o.Failure.Message)...)
	}
	for _, s := range sightings {
		if IsAbout(p, s.Sign) {
			continue
		}
		problem := fmt.Sprintf("%s (the output has %q)", s.Problem, s.Text)
		if s.OfReleases {
			return problem
		}
		return machineFault + problem
	}
	return ""
}

// IsAbout reports whether a scenario means to bring a sign about: its symptoms or its steps have one
// of the sign's topics, or they or its files have the sign itself. Comments in the script do not count.
func IsAbout(p *script.Program, sign observe.Sign) bool {
	said := strings.ToLower(fmt.Sprint(p.Symptoms, p.Lines))
	return slices.ContainsFunc(sign.Topics, func(topic string) bool { return strings.Contains(said, topic) }) ||
		slices.ContainsFunc(observe.Sightings(observe.Flatten(said, string(p.Format()[len(p.Script):]))),
			func(s observe.Sighting) bool { return s.Problem == sign.Problem })
}

// isAboutMemory reports whether a scenario takes a run that goes past the limit on memory for its bug.
func isAboutMemory(p *script.Program) bool {
	return slices.ContainsFunc(p.Symptoms, func(s observe.Symptom) bool {
		negated, pattern := s.Parts()
		return !negated && strings.Contains(strings.ToLower(pattern), "memory") &&
			observe.Holds([]observe.Symptom{s}, observe.Output{Stderr: script.OutOfMemoryLine}, observe.Observation{}, true)
	})
}

// toleratedFetch finds an init that could not get something, and that "!" or "?" let pass. That is
// taken to be meant only if the next line checks its output.
func toleratedFetch(p *script.Program, o script.Outcome) string {
	for _, step := range o.Steps {
		i := p.StepAt(step.Line)
		next := p.Steps[min(i+1, len(p.Steps)-1)]
		checked := next.Prefix == "" && next.Role() == script.ChecksOutput && next.Command != "status"
		if step.NotFetched && p.Steps[i].Prefix != "" && !checked {
			return fmt.Sprintf("init could not get a provider or a module on line %d; if that is meant, check it with diag on the next line", step.Line)
		}
	}
	return ""
}
