package record

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/record/tap"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A step is a command that goes into the scenario. Its files, arguments and variables are edited on the way.
type step struct {
	*tap.Step
	// number counts the steps in which a provider answered, from 1. It is 0 for any other.
	number     int
	subcommand string
	observed   observe.Observation
	// wasDeclined says that it is an apply which the user did not approve.
	wasDeclined bool
	// exchanges holds what each of its Processes was asked.
	exchanges [][]exchange
	// original is its configuration as the user wrote it.
	original *configuration
	aliases  []alias
	// readBefore is what its State remembers of remote states.
	readBefore []remoteRead
}

type exchange struct {
	standin.Exchange
	order int
}

func (s *step) String() string { return "terraform " + s.subcommand }

func (s *step) failed() bool {
	return !s.wasDeclined && observe.Step{Subcommand: s.subcommand, Observation: s.observed}.Failed()
}

func (s *step) providerCrashed() bool {
	return slices.ContainsFunc(s.Processes, func(p *tap.Process) bool { return p.Crash != "" })
}

func (s *step) scrubbed(scrub *strings.Replacer) observe.Output {
	out := s.Output
	out.Stdout, out.Stderr = scrub.Replace(text.StripColour(out.Stdout)), scrub.Replace(text.StripColour(out.Stderr))
	return out
}

var (
	declinedRE  = text.Regexp(`(?:Apply|Destroy) (?:cancelled|discarded)|error asking for approval`)
	wantsInitRE = text.Regexp(`(?:terraform|tofu) init`)
	promptRE    = text.Regexp(`(?m)^(var\.[\w-]+)\n(?:.*\n)*?  Enter a value:`)
)

// choose keeps the steps that a scenario can replay, and finds the one that shows the bug.
func (b *builder) choose(seen []*tap.Step) {
	saved := map[string]bool{}
	for i, one := range seen {
		s := &step{Step: one, subcommand: one.Invocation().Subcommand, observed: observe.Read(one.Output)}
		output := text.StripColour(s.Output.Stdout + s.Output.Stderr)
		s.wasDeclined = (s.subcommand == "apply" || s.subcommand == "destroy") && declinedRE().MatchString(output)
		// A script often tries a command, and does another if that fails.
		isProbe := !slices.Contains([]string{"plan", "apply", "destroy", "refresh", "import", "validate", "test", "console", "query"}, s.subcommand) ||
			wantsInitRE().MatchString(observe.Flatten(s.Output.Stderr))
		goesOn := slices.ContainsFunc(seen[i+1:], func(later *tap.Step) bool { return later.Ended && later.Output.Exit == 0 })
		switch plan := s.Invocation().ReadPlan(); {
		case !s.Ended:
			b.draft.Notef("a command was killed or is still running, and is left out")
		case s.WasInterrupted():
			b.draft.Notef("a %s was interrupted, and is left out", s)
		case !slices.ContainsFunc(slices.Collect(maps.Keys(s.Files)), tfconfig.IsConfig):
			b.draft.Notef("a %s ran where there is no configuration, and is left out", s)
		case plan != "" && !saved[tap.From(s.Dir, plan)]:
			b.draft.Notef("a %s used the plan %s, which no recorded command saved, and is left out; record the plan and the apply together", s, plan)
		case s.failed() && isProbe && goesOn && !s.observed.Crashed:
			b.draft.Notef("a %s failed before other commands succeeded, and is left out", s)
		default:
			b.keep(s, output)
			if out := s.Invocation().SavedPlan(); out != "" {
				saved[tap.From(s.Dir, out)] = true
			}
			continue
		}
		b.inheritState(s, seen[i+1:])
	}
	b.findBug()
}

// inheritState gives the state that came with a step which is left out to the next that needs it.
func (b *builder) inheritState(from *step, later []*tap.Step) {
	for _, next := range later {
		if !from.HasState || next.Dir != from.Dir || next.Workspace != from.Workspace || !tap.UsesState(next.Invocation().Subcommand) {
			continue
		}
		if !next.HasState {
			next.HasState, next.State = true, from.State
		}
		return
	}
}

func (b *builder) keep(s *step, output string) {
	b.steps = append(b.steps, s)
	for _, note := range s.Notes {
		b.draft.Notef("%s", note)
	}
	if s.Unseen != "" {
		b.draft.Notef("the providers of %s could not be seen, so stand-ins make their answers up: %s", s, s.Unseen)
	}
	for _, m := range promptRE().FindAllStringSubmatch(output, -1) {
		b.draft.Notef("%s was typed at a prompt, which is not recorded; give it with -var, and record again", m[1])
	}
	s.readBefore, s.State = readState(s.State).remoteStates(), s.Vendor(portable(s.State))
}

// findBug takes the last step that shows the user's symptoms, or with none the last that failed.
func (b *builder) findBug() {
	var symptoms []observe.Symptom
	for _, given := range b.Symptoms {
		if symptom, err := observe.ParseSymptom(given); err == nil { // Build has checked them
			symptoms = append(symptoms, symptom)
		}
	}
	for _, s := range b.steps {
		if (symptoms == nil && s.failed()) || observe.Holds(symptoms, s.Output, s.observed, !s.failed()) {
			b.bug = s
		}
	}
	if b.bug == nil && symptoms != nil {
		b.draft.Notef("no command printed the symptom")
	}
}

// A state is what the recorder reads of one.
type state struct {
	Outputs   map[string]json.RawMessage
	Resources []struct {
		Module, Mode, Type, Name, Provider string
		Instances                          []struct {
			Key        json.RawMessage `json:"index_key"`
			Attributes json.RawMessage
		}
	}
}

// readState returns an empty state for what is none.
func readState(data []byte) (s state) {
	_ = json.Unmarshal(data, &s)
	return s
}

// portable returns a state as a scenario has it: for either product, and with no settings of another state's backend.
// It returns nil for one that holds nothing.
func portable(data []byte) []byte {
	s := readState(data)
	if len(s.Resources)+len(s.Outputs) == 0 && !bytes.Contains(data, []byte(`"modules"`)) {
		return nil
	}
	for _, read := range s.remoteStates() {
		if len(read.Config) > len("null") {
			data = bytes.ReplaceAll(data, read.Config, []byte("null"))
		}
	}
	return bytes.ReplaceAll(data, []byte(`[\"registry.opentofu.org/`), []byte(`[\"registry.terraform.io/`))
}

// editArgs replaces each argument of a step by the words that edit returns for it.
func (s *step) editArgs(edit func(arg script.Arg, words []string) []string) {
	var args []string
	for _, arg := range s.Invocation().Args {
		args = append(args, edit(arg, s.Args[arg.Start:arg.End])...)
	}
	s.Args = args
}
