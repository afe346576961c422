// Package record turns a real run of Terraform into a scenario that does the same with no cloud.
//
// Watch runs the user's command under package tap. Build then chooses the steps that can be replayed (steps.go),
// takes out of their files what is never stored (private.go, blank.go, remote.go), and has package wire and the stand-in turn the
// providers' calls into a recording (answers.go, scrub.go). Where the same question got several answers, labels say who
// asked (aliases.go, twins.go). It lays the files out, and writes the script (layout.go, script.go).
// Check replays the scenario, and compares that with the real run (check.go).
package record

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/assertion"
	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
	"github.com/tfrepro/tfrepro/internal/text"
)

// Options say what to record besides the usual.
type Options struct {
	Title string
	// Symptoms describe the bug, in place of the failure of the real run.
	Symptoms []string
	// Keys and Include take more files, and RunProvisioners lets those run in a replay, as for an import.
	Keys, RunProvisioners bool
	Include               []string
}

// A Recorded is a scenario together with the real run that it was made from.
type Recorded struct {
	Program *script.Program
	// Notes say what was left out or changed. They are comments in the scenario too.
	Notes []string
	// Commands and Answers count what it holds.
	Commands, Answers int

	// ran holds the real step for each line that runs Terraform, or nil for one that only prepares.
	ran []*step
	// bug is the step that the symptom is of, or nil.
	bug *step
	// scrub takes out of a message what is never stored, and top is the real folder that the work folder stands for.
	scrub *strings.Replacer
	top   string
}

// ErrNothing is wrapped by the error for a run of which no step can be replayed.
var ErrNothing = errors.New("nothing was recorded")

// A builder is the state of one call of Build.
type builder struct {
	Options
	draft     *draft.Draft
	steps     []*step
	bug       *step
	providers []*provider
	// secrets has the values that must be nowhere in the scenario, beside those that the providers know of.
	secrets text.Set
}

// Build returns the scenario for a run. name is its file.
func Build(ctx context.Context, name string, run Run, o Options) (*Recorded, error) {
	check, err := assertion.Given(o.Symptoms)
	if err != nil {
		return nil, err
	}
	b := &builder{Options: o, draft: &draft.Draft{Title: o.Title, Check: draft.Check{Check: check}}, secrets: text.Set{}}
	if b.choose(run.Steps); len(b.steps) == 0 {
		why := "no terraform or tofu command was seen; a script must start it from PATH, and not by its own path"
		if notes := b.draft.Notes(); len(notes) > 0 {
			why = strings.Join(notes, "; ")
		}
		return nil, fmt.Errorf("%w: %s", ErrNothing, why)
	}
	b.draft.Reported = b.steps[len(b.steps)-1].Release()
	if err := b.readSchemas(); err != nil {
		return nil, err
	}
	if err := b.withhold(); err != nil {
		return nil, err
	}
	b.transcribe()
	b.labelTwins()
	r := &Recorded{Commands: len(b.steps), bug: b.bug, scrub: b.scrubAnswers()}
	b.deriveSymptoms(r.scrub)
	lines := b.script()
	r.ran, r.top = lines.ran, lines.Top
	sources, err := b.addRecording()
	if err != nil {
		return nil, err
	}
	s, err := b.draft.BuildRecorded(ctx, name, lines.String(), sources)
	if err == nil {
		r.Program, err = script.Check(s)
	}
	if err == nil {
		r.Program, err = b.withoutSecrets(r.Program)
	}
	for _, p := range b.providers {
		r.Answers += len(p.answers)
	}
	r.Notes = b.draft.Notes()
	return r, err
}

// providerCrashRE matches each way in which Terraform tells of a provider that has ended.
var providerCrashRE = text.Regexp(`plugin crashed|Plugin did not respond|Request cancelled`)

// deriveSymptoms makes the failure of the real run the symptom, unless the user has given one.
func (b *builder) deriveSymptoms(scrub *strings.Replacer) {
	if b.bug == nil || len(b.Symptoms) > 0 {
		return
	}
	b.draft.Check.Symptoms = observe.Read(b.bug.scrubbed(scrub)).Symptoms()
	// Which call fails first with a provider's crash is a matter of chance.
	if b.bug.providerCrashed() {
		b.draft.Check.Symptoms = []string{providerCrashRE().String()}
	}
}

// withoutSecrets is the last net for a value that reaches a write-only argument or a provider by a way that other values take too.
func (b *builder) withoutSecrets(p *script.Program) (*script.Program, error) {
	for _, one := range b.providers {
		maps.Copy(b.secrets, one.transcriber.Secrets)
	}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); !strings.HasPrefix(name, "TF_VAR_") && secret.IsCredential(name, value) {
			b.secrets[value] = true
		}
	}
	s, err := secret.Withhold(p, slices.Sorted(maps.Keys(b.secrets)))
	if err != nil || s == p.Scenario {
		return p, err
	}
	return script.Check(s)
}
