// Package english holds all that tfrepro knows of the words in which people write bug reports.
//
// Words are weak evidence. They choose among the ways to read a report, and say what its author
// expected; they never keep a run from counting that shows what the report pastes.
package english

import (
	"regexp"
	"sync"

	"github.com/tfrepro/tfrepro/internal/text"
)

// A Cue is something that a text may speak of.
type Cue int

// What happened, or should have.
const (
	Crash Cue = iota
	Hang
	Failure
	Success
	Warning
	ExitStatus
	NoChanges
	Changes // a plan that is not empty
	Flaky
	Wording // how a message is worded
	Hidden  // a value that should not be shown

	// What an expected error is about.
	AnArgument
	ADeclaration
	AName
	AValue
	AFile

	// What a sentence says of the block of configuration after it.
	Later
	Works
	Broken
	Child
	Root

	// What a step does.
	Add
	Remove
	Replace
	Alter
	Uncomment
	Assign
	Prepare // it only saves the configuration, or chooses a release
	Look    // it changes nothing

	// Which command a step runs.
	Validate
	Plan
	SavedPlan
	Apply
	Taint
	Destroy
	Refresh
	RefreshOnly
	ShowJSON
	Show
	Output
	Format
	Graph

	// What a provider may do.
	LegacyProvider
	NoSuchType
	Sensitive
	Computed
	Null
	Default
	Set
	EmptyList
	LongerList
	TooFewBlocks
	TooManyBlocks
	Drift
)

// A phrase is a pattern that starts at a word, with how strongly it points to its cue.
type phrase struct {
	cue     Cue
	weight  int
	pattern string
}

func phrases() []phrase {
	return []phrase{
		{Crash, 1, `(?:crash(?:es|ed)?|panic(?:s|ked)?|segfaults?)\b`},
		{Hang, 1, `(?:hangs?|hung|never (?:finishes|ends|returns|completes)|freezes|(?:spins|runs|stuck) (?:forever|indefinitely))\b`},
		{Failure, 1, `(?:errors?|fail(?:s|ed|ing|ure)?|reject(?:s|ed)?|refus(?:es?|ed|al)|diagnostics?|complain(?:s|t)?|non-? ?zero)\b`},
		{Success, 1, `should (?:have )?(?:succeed|work|pass|complete)`},
		{Warning, 1, `warn|deprecat`},
		{ExitStatus, 1, `exit|non-? ?zero\b|return code`},
		{NoChanges, 1, `no (?:further |more )?(?:changes?|diffs?|drift)\b|empty plan\b|plan (?:is|to be|should be) empty\b|nothing to (?:do|change)`},
		{Changes, 1, `(?:never|not) empty\b|perpetual|(?:shows?|reports?|plans?|proposes?) (?:a |an )?(?:changes?|diff|update)`},
		{Flaky, 1, `sometimes|intermittent|random(?:ly)?\s|flak[ey]|sporadic|occasional|non-?deterministic|race\b|racy|now and then|` +
			`few (?:tries|times|runs|attempts)|(?:several|multiple) (?:times|runs)|not always|inconsistently`},
		{Wording, 2, `(?:misleading|confusing|unclear|unhelpful|cryptic|(?:clear(?:er)?|helpful|meaningful|better|useful|friendly) (?:error|message))\b`},
		{Wording, 1, `(?:instead|rather than|different|another|other than|unrelated|internal|proper|normal|regular|ordinary)\b`},
		{Hidden, 1, `(?:leak|disclos|expos|reveal)\w* (?:\w+ ){0,3}(?:secret|sensitive|password|token|credential)|leak|redact|mask|hid(?:e|den)\b|` +
			`(?:plain|clear) ?text|in the clear|sensitive value\)`},

		{AnArgument, 1, `argument|unsupported block`},
		{ADeclaration, 1, `(?:un)?declared`},
		{AName, 1, `resource type|unknown function`},
		{AValue, 1, `required variable`},
		{AFile, 1, `file|exist|no configuration`},

		{Later, 1, `(?:then|after(?:wards)?|next|second|later|now|chang(?:e|ed|ing)|replac(?:e|ed|ing)|updat(?:e|ed|ing)|edit(?:ed)?|new version|step [2-9])\b`},
		{Works, 1, `(?:works?|working|fine|ok|workaround|succeeds)\b`},
		{Broken, 1, `(?:fails?|failing|broken|breaks|crash(?:es)?|panics|(?:not|\w+n't) work(?:ing)?)\b`},
		{Child, 1, `(?:child|sub-?module|module)\b`},
		{Root, 1, `(?:root|parent|calling|caller|top.level)\b`},

		{Add, 1, `(?:add(?:ed|ing)?|append(?:ed)?)\b`},
		{Remove, 1, `remov|delet|comment|orphan`},
		{Replace, 1, `replac|renam|swap|re-?creat|create_before`},
		{Alter, 1, `chang|updat|modif|count|toggl|set`},
		{Uncomment, 1, `un-?comment`},
		{Assign, 1, `(?:set(?:ting)?|export(?:ing)?|define|pass)\b`},
		{Prepare, 1, `(?:add|set ?up|upgrade|downgrade|switch to)\b`},
		{Look, 1, `^(?:see|observe|notice|note|look|check|inspect|verify|watch|confirm|get (?:an|the) error|if|it|the|this|you|error)\b`},

		{Validate, 2, `validate\b`},
		{Plan, 1, `plan\b`},
		{SavedPlan, 3, `saved plan|plan ?file`},
		{Apply, 1, `appl[yi]|deploy|provision\b`},
		{Taint, 3, `taint`},
		{Destroy, 2, `destroy`},
		{Refresh, 2, `refresh`},
		{RefreshOnly, 3, `refresh-only`},
		{ShowJSON, 4, `show -json`},
		{Show, 3, `(?:terraform|tofu) show`},
		{Output, 3, `(?:terraform|tofu) output`},
		{Format, 3, `fmt\b`},
		{Graph, 3, `(?:terraform|tofu) graph`},

		{LegacyProvider, 2, `legacy|inconsistent|changed outside|provider produced`},
		{NoSuchType, 3, `does not support (?:resource type|data source)`},
		{NoSuchType, 1, `crash|panic`},
		{Sensitive, 3, `sensitiv|secret|marked`},
		{Computed, 1, `computed|known after apply`},
		{Null, 3, `is null`},
		{Null, 1, `null\b`},
		{Default, 3, `inconsistent final plan|invalid plan`},
		{Default, 1, `default`},
		{Set, 1, `set\b`},
		{EmptyList, 4, `empty|does not correlate|invalid index|vanished`},
		{LongerList, 4, `length changed|has appeared|count changed`},
		{TooFewBlocks, 4, `insufficient|at least 1`},
		{TooManyBlocks, 4, `too many|no more than`},
		{Drift, 4, `changed outside|drift`},
	}
}

var compiled = sync.OnceValue(func() map[Cue]map[*regexp.Regexp]int {
	all := map[Cue]map[*regexp.Regexp]int{}
	for _, p := range phrases() {
		if all[p.cue] == nil {
			all[p.cue] = map[*regexp.Regexp]int{}
		}
		all[p.cue][regexp.MustCompile(`(?i)\b(?:`+p.pattern+`)`)] = p.weight
	}
	return all
})

// Weight returns how strongly a text points to the cue, or 0.
func (c Cue) Weight(text string) (weight int) {
	for re, w := range compiled()[c] {
		if re.MatchString(text) {
			weight += w
		}
	}
	return weight
}

// In reports whether a text speaks of the cue at all.
func (c Cue) In(text string) bool { return c.Weight(text) > 0 }

var denialRE = text.Regexp(`(?i)(?:\b(?:no|not|without|never|instead of|rather than)\b|n't\b)[^.,;\n]*|` +
	`\b(?:error|crash|panic)s? (?:(?:did|does|do|should|would|must) ?(?:not|n't)|never) \w+|\berror-free`)

// Affirmed reports whether a text speaks of the cue other than to deny it, as "no error" does.
func (c Cue) Affirmed(text string) bool {
	return c.In(denialRE().ReplaceAllStringFunc(text, func(denial string) string {
		if c == Hang && len(denial) > len("never") && denial[:len("never")] == "never" { // as in "never ends"
			return denial
		}
		return ""
	}))
}

// Denied reports whether a text says that the cue does not hold.
func (c Cue) Denied(text string) bool {
	for _, denial := range denialRE().FindAllString(text, -1) {
		if c.In(denial) {
			return true
		}
	}
	return false
}

// Elision is a pattern for what people write in the place of what they leave out.
const Elision = `(?:[\[(]?(?:\.{3,}|…)[\])]?|<[^<>=\n]+>|\*{3,}|(?i:\bx{4,}\b|\bredacted\b|[\[(]?\bsnip\b[\])]?))`
