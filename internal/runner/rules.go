package runner

import (
	"slices"

	"github.com/tfrepro/tfrepro/internal/result"
)

// A Fact is something that is true or false of a line that failed. An exported script keeps each in a
// shell variable with its name.
type Fact string

// The facts.
const (
	SetupFailed  Fact = "setup_failed"  // the line could not be carried out
	OnlyOthers   Fact = "only_others"   // only releases that "on" names have run so far
	SymptomHolds Fact = "symptom_holds" // every symptom header holds
	OnlyQuoted   Fact = "only_quoted"   // they would hold if quoted configuration counted
	Positive     Fact = "positive"      // some symptom says what is there, and not only what is absent
	HasSymptom   Fact = "has_symptom"   // the scenario has a symptom header or a marked line
	Marked       Fact = "marked"        // the line is marked [symptom]
	TimedOut     Fact = "timed_out"     // the line reached its time limit
	Unfetched    Fact = "unfetched"     // init could not get a provider or a module
	Unapproved   Fact = "unapproved"    // the line is an apply that asked whether to go on, and got no answer
	Accident     Fact = "accident"      // a program was killed from outside, or a check lacked evidence
	FileFailed   Fact = "file_failed"   // a file command failed
	Guessed      Fact = "guessed"       // a guess of import may be behind the failure
)

// A Rule gives the verdict on a failed line if all of When are true and none of Unless is.
type Rule struct {
	When, Unless []Fact
	Verdict      result.Verdict
	Cause        result.Cause
	// Note is added to the message of the failure.
	Note string
}

// Rules returns the rules of the verdict. The first that applies decides, and the last always applies.
// The runner reads them, and package export writes them as shell.
func Rules() []Rule {
	bug := func(when ...Fact) Rule { return Rule{When: when, Verdict: result.Bug} }
	undecided := func(cause result.Cause, note string, when ...Fact) Rule {
		return Rule{When: when, Verdict: result.Error, Cause: cause, Note: note}
	}
	return []Rule{
		undecided(result.Setup, "", SetupFailed),
		undecided(result.Setup, "; the release under test had not run yet", OnlyOthers),
		bug(SymptomHolds, Positive),
		// A symptom that only says what is absent holds for every accident, so it is not enough where
		// the line could not be judged.
		bug(SymptomHolds).unless(Accident, Unfetched, Unapproved, FileFailed),
		undecided(result.Timeout, "", TimedOut),
		undecided(result.Setup, "; init could not get a provider or a module (the providers header adds providers to the mirror)", Unfetched),
		undecided(result.Setup, "; it asked whether to go on, so add -auto-approve", Unapproved),
		undecided(result.OtherFailure, "", Accident),
		bug(Marked),
		undecided(result.Setup, "", FileFailed),
		undecided(result.OtherFailure, "", Guessed).unless(HasSymptom),
		bug().unless(HasSymptom),
		undecided(result.OtherFailure, "\nThe symptom is only in configuration that Terraform quotes, so this is not the bug.", OnlyQuoted),
		undecided(result.OtherFailure, "\nThis is not the declared symptom."),
	}
}

func (r Rule) unless(facts ...Fact) Rule {
	r.Unless = facts
	return r
}

// Decide returns the first rule that applies.
func Decide(facts map[Fact]bool) Rule {
	rules := Rules()
	return rules[slices.IndexFunc(rules, func(r Rule) bool {
		return !slices.ContainsFunc(r.When, func(f Fact) bool { return !facts[f] }) &&
			!slices.ContainsFunc(r.Unless, func(f Fact) bool { return facts[f] })
	})]
}
