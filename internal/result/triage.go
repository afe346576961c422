package result

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/tfrepro/tfrepro/internal/release"
)

// An Outcome is what came of a triage.
type Outcome string

// The outcomes.
const (
	// Reproduced says that a run showed what the reporter saw.
	Reproduced Outcome = "reproduced"
	// Differs says that the report has nothing to match, and that releases disagree on its steps.
	Differs Outcome = "differs"
	// Unreproduced says that it ran, and showed neither.
	Unreproduced Outcome = "not-reproduced"
	// NeedsInformation says that it could not be made to run.
	NeedsInformation Outcome = "needs-information"
	// Proposed says that a given scenario is bug and that nothing contradicts it, but that the report has nothing to match.
	Proposed Outcome = "proposed"
	// Rejected says that a given scenario does not show the report's bug.
	Rejected Outcome = "rejected"
)

// An Author is who gave a scenario. It is "" if triage found it.
type Author string

// The authors.
const (
	ByPerson Author = "person"
	ByAgent  Author = "agent"
)

// A Feedback is something that the writer of a scenario needs for the next try.
type Feedback struct {
	Kind FeedbackKind `json:"kind"`
	Says string       `json:"says"`
}

// A FeedbackKind says what a Feedback is about.
type FeedbackKind string

// The kinds of feedback.
const (
	NotBug         FeedbackKind = "not-bug"       // it is not bug where the report's bug is
	NoMatch        FeedbackKind = "no-match"      // the run lacks what the report pastes
	NotCore        FeedbackKind = "not-core"      // the scenario itself makes the evidence
	NeverPasses    FeedbackKind = "never-passes"  // nothing shows that its check can hold
	Disagrees      FeedbackKind = "disagrees"     // its verdict on a release is not that of the report's symptom
	OtherCase      FeedbackKind = "other-case"    // it may give the symptom for another reason than the reporter's
	BadControl     FeedbackKind = "control"       // its control is too large, or does not pass
	ByRelease      FeedbackKind = "by-release"    // it does other things on other releases
	FailsOtherwise FeedbackKind = "other-failure" // some releases fail in another way than the rest
)

// HasScenario reports whether the outcome comes with a scenario that shows a bug.
func (o Outcome) HasScenario() bool { return o == Reproduced || o == Differs || o == Proposed }

// A Triage is what became of a report.
type Triage struct {
	Outcome Outcome `json:"outcome"`
	// Reported is the release that the report names, and On the one that showed the bug. Either may be zero.
	Reported release.Build `json:"reported,omitzero"`
	On       release.Build `json:"reproduced_on,omitzero"`
	// Step is the command that shows the bug, and Shows what it does.
	Step  string `json:"step,omitempty"`
	Shows string `json:"shows,omitempty"`
	// Message is the panic or the error, if the bug is one.
	Message string `json:"message,omitempty"`
	// SameOnEveryRelease says that no release which could be judged lacks it, and that it is no crash: it may be meant.
	SameOnEveryRelease bool `json:"same_on_every_release"`
	// Instead says what the nearest release without the bug does, if that is not simply to succeed.
	Instead string `json:"instead,omitempty"`
	// GivenBy says who proposed the scenario, Right what that takes to be the right behaviour, and Feedback what to change.
	GivenBy  Author     `json:"given_by,omitempty"`
	Right    string     `json:"right,omitempty"`
	Feedback []Feedback `json:"feedback"`
	// Bugs and Runs say how often the bug showed on On.
	Bugs int `json:"bugs,omitempty"`
	Runs int `json:"runs,omitempty"`
	// Answer holds the edges, or is nil. Newest holds the verdict on the newest release of each product.
	Answer *Answer   `json:"-"`
	Newest []Sighted `json:"newest"`
	// Results are those on the releases that were run before the bisect.
	Results []Result `json:"-"`
	// IsLimited says that the user chose the releases, so that there may be newer ones.
	IsLimited bool `json:"-"`
	// Repairs are the changes that made it run, and Assumed the other guesses.
	Repairs []string `json:"repairs"`
	Assumed []string `json:"assumed"`
	// Wanted is what the report shows, and so what any reproduction must.
	Wanted []string `json:"-"`
	// Tried says what was run in vain, and Questions what to ask the reporter.
	Tried     []string `json:"tried"`
	Questions []string `json:"questions"`
	// Known are the known bugs that the report looks like, the likeliest first.
	Known []Known `json:"known"`
	// Notes are what a reader must know to trust the rest.
	Notes []string `json:"notes"`
	// Unfinished says that time ran out, and that the same command goes on from there.
	Unfinished bool `json:"unfinished"`
	// Minimal is the scenario to show in the reply, or "".
	Minimal string `json:"-"`
	// LacksMinimal says that there is none because the bug needs a secret.
	LacksMinimal bool `json:"-"`
	// Files are those that were written.
	Files []string `json:"files"`
}

// A Sighted is the verdict on a release.
type Sighted struct {
	Release release.Build `json:"release"`
	Verdict Verdict       `json:"verdict"`
	// StillRefuses says that it is not judged because it refuses the same line, in other words.
	StillRefuses bool `json:"still_refuses,omitempty"`
}

// A Known is a scenario whose bug a report looks like. That is never a reproduction.
type Known struct {
	Scenario string `json:"scenario"`
	Issue    string `json:"issue"`
	Title    string `json:"title"`
	Affected string `json:"affected"`
	// FixedIn is the first release after the reported one that does not have it, or zero.
	FixedIn release.Build `json:"fixed_in,omitzero"`
	// Because lists what the two have in common.
	Because []string `json:"because"`
}

func (t Triage) withLists() Triage {
	for _, list := range []*[]string{&t.Repairs, &t.Assumed, &t.Tried, &t.Questions, &t.Notes, &t.Files} {
		*list = append([]string{}, *list...)
	}
	t.Known, t.Newest = append([]Known{}, t.Known...), append([]Sighted{}, t.Newest...)
	t.Feedback = append([]Feedback{}, t.Feedback...)
	return t
}

// Range returns the bad releases that the bisect found, which has no edges if there was none.
func (t Triage) Range() Range {
	if t.Answer == nil {
		return Range{}
	}
	return t.Answer.Ranges[t.Answer.Main]
}

// AllResults returns every result that the triage has kept, in order of release, with those of the bisect first.
func (t Triage) AllResults() []Result {
	results := slices.Clone(t.Results)
	if t.Answer != nil {
		results = append(slices.Clone(t.Answer.Probes), results...)
	}
	slices.SortStableFunc(results, func(a, b Result) int { return release.CompareBuilds(a.Build, b.Build) })
	return results
}

// Sightings returns one verdict for each release that was run, in order.
func (t Triage) Sightings() (verdicts []Sighted) {
	for _, r := range t.AllResults() {
		switch last := len(verdicts) - 1; {
		case len(r.Build.Providers()) > 0:
		case last < 0 || verdicts[last].Release != r.Build:
			verdicts = append(verdicts, Sighted{Release: r.Build, Verdict: r.Verdict})
		case r.Decided():
			verdicts[last].Verdict = r.Verdict
		}
	}
	return verdicts
}

// WriteJSON writes the triage in the form of triage --json.
func (t Triage) WriteJSON(w io.Writer) error {
	return json.NewEncoder(w).Encode(struct {
		Schema int `json:"schema"`
		Triage
		Edges
	}{Schema, t.withLists(), t.Range().Edges()})
}

// Rewritten returns a copy with each text that may quote the input passed through a function. The scenario is left as it is.
func (t Triage) Rewritten(rewrite func(string) string) Triage {
	t.Step, t.Shows, t.Message, t.Instead = rewrite(t.Step), rewrite(t.Shows), rewrite(t.Message), rewrite(t.Instead)
	t.Right, t.Feedback = rewrite(t.Right), slices.Clone(t.Feedback)
	for i, f := range t.Feedback {
		t.Feedback[i].Says = rewrite(f.Says)
	}
	for _, list := range []*[]string{&t.Repairs, &t.Assumed, &t.Tried, &t.Questions, &t.Notes, &t.Wanted} {
		*list = slices.Clone(*list)
		for i, s := range *list {
			(*list)[i] = rewrite(s)
		}
	}
	return t
}

// HasAnswer reports whether there is anything to reply: a scenario, or a search that came to its end.
func (t Triage) HasAnswer() bool {
	return t.Outcome.HasScenario() || (!t.Unfinished && t.GivenBy == "")
}
