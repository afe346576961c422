package result

import (
	"testing"

	"github.com/tfrepro/tfrepro/internal/release"
)

func build(name string) release.Build { return release.Build{Release: release.MustParse(name)} }

func TestOnlyAMatchedBugThatTheNewestReleaseLacksIsFixed(t *testing.T) {
	on := func(outcome Outcome, newest ...Sighted) Triage {
		return Triage{Outcome: outcome, Reported: build("1.10.0"), On: build("1.10.0"), Newest: newest}
	}
	good, bad, tofu := Sighted{Release: build("1.15.5"), Verdict: OK}, Sighted{Release: build("1.15.5"), Verdict: Bug}, Sighted{Release: build("tofu@1.9.1"), Verdict: OK}
	ended := []Sighted{{Release: build("1.10.0"), Verdict: Bug}, {Release: build("1.10.2"), Verdict: OK}, good}
	elsewhere := on(Reproduced, good, tofu)
	elsewhere.On = build("tofu@1.8.0")
	for name, c := range map[string]struct {
		Report
		want Pile
	}{
		"fixed":                   {Report{Triage: on(Reproduced, good)}, Fixed},
		"only OpenTofu lacks it":  {Report{Triage: on(Reproduced, bad, tofu)}, StillThere},
		"only OpenTofu was run":   {Report{Triage: on(Reproduced, tofu)}, CannotTell},
		"only OpenTofu had it":    {Report{Triage: elsewhere}, CannotTell},
		"fixed, and back again":   {Report{Triage: on(Reproduced, bad), Edges: Edges{FirstFixed: new(build("1.10.2"))}}, StillThere},
		"the newest is unjudged":  {Report{Triage: on(Reproduced, Sighted{Release: good.Release, Verdict: Skip}), Edges: Edges{FirstFixed: new(build("1.10.2"))}}, CannotTell},
		"reported after the fix":  {Report{Triage: Triage{Outcome: Reproduced, Reported: build("1.11.0"), On: build("1.10.0"), Newest: []Sighted{good}}, Verdicts: ended}, CannotTell},
		"reported in the gap":     {Report{Triage: Triage{Outcome: Reproduced, Reported: build("1.10.1"), On: build("1.10.0"), Newest: []Sighted{good}}, Verdicts: ended}, Fixed},
		"a comment names the fix": {Report{Triage: on(Reproduced, good), Named: []release.Build{build("1.10.2")}, Edges: Edges{FirstFixed: new(build("1.10.2"))}}, CannotTell},
		"it names a provider":     {Report{Triage: on(Reproduced, good), Named: []release.Build{build("5.78.0")}}, Fixed},
		"a guess":                 {Report{Triage: on(Differs, good)}, CannotTell},
		"a proposal to confirm":   {Report{Triage: on(Proposed, good)}, CannotTell},
		"not reproduced":          {Report{Triage: Triage{Outcome: Unreproduced, Questions: []string{"?"}}}, CannotTell},
		"nothing to ask":          {Report{Triage: Triage{Outcome: NeedsInformation}}, CannotTell},
		"something to ask":        {Report{Triage: Triage{Outcome: NeedsInformation, Questions: []string{"?"}}}, AskReporter},
		"it has not been reached": {Report{}, CannotTell},
	} {
		if got, why := c.pile(); got != c.want || why == "" {
			t.Errorf("%s: got %s (%s), want %s", name, got, why, c.want)
		}
	}
}

func TestReportsThatDisagreeOnAReleaseAreNoDuplicates(t *testing.T) {
	report := func(name string, outcome Outcome, v Verdict) Report {
		return Report{Name: name, Triage: Triage{Outcome: outcome}, Fingerprints: Fingerprints{Scenario: "a"}, Verdicts: []Sighted{{Release: build("1.5.7"), Verdict: v}}}
	}
	b := Backlog{Reports: []Report{report("100", Reproduced, OK), report("20", Reproduced, OK), report("3", Reproduced, Bug), report("1", Differs, OK)}}
	b.Sort()
	for name, want := range map[string]string{"1": "", "3": "", "20": "", "100": "20"} {
		if got := b.Report(name).DuplicateOf; got != want {
			t.Errorf("%s is a duplicate of %q, want %q", name, got, want)
		}
	}
}

func TestReportsThatLookLikeDifferentKnownBugsAreNoDuplicates(t *testing.T) {
	report := func(name string, known ...Known) Report {
		return Report{Name: name, Triage: Triage{Outcome: Reproduced, Known: known}, Fingerprints: Fingerprints{Failure: "a"}}
	}
	b := Backlog{Reports: []Report{report("1", Known{Scenario: "x"}), report("2", Known{Scenario: "y"}), report("3")}}
	if b.Sort(); b.Reports[1].DuplicateOf != "" || b.Reports[2].DuplicateOf != "1" {
		t.Errorf("got %+v", b.Reports)
	}
}
