// Package observe is the one place that reads what Terraform prints.
//
// Read turns a program's Output into an Observation: how it ended, its diagnostics, and any sign
// that the machine was at fault. ReadPlan and ReadState turn the JSON of terraform show into a
// Document. Other packages look at those values, and not at the text.
//
// A Failure is an observation together with the way in which a script's line failed. Its Likeness
// to another says whether both are the same bug. A Symptom is a scenario's own description of its
// bug, and Observation.Symptoms derives one for a scenario that has none.
//
// A Comparer needs no failure. It lists each Difference between two runs of the same steps, less the
// Noise that it has learnt from runs on one release.
package observe

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tfrepro/tfrepro/internal/text"
)

// Output is what a program printed and how it ended, before anything is clipped for storage.
type Output struct {
	Stdout, Stderr string
	// StdoutCut and StderrCut say that a stream was too long to hold, and lacks its middle.
	StdoutCut, StderrCut bool
	// Exit is the exit status, or -1 if a signal ended the program.
	Exit int
	// Faulted says that the signal was one of a crash, and Hung that the time limit sent it.
	Faulted, Hung bool
}

// Cut reports whether part of the output is missing.
func (o Output) Cut() bool { return o.StdoutCut || o.StderrCut }

// An Observation is what one step did.
type Observation struct {
	// Exit is the exit status, or -1 if a signal or the time limit ended the program.
	Exit int `json:"exit"`
	// Crashed says that the program itself crashed, and not a provider. Panic is its message, if any.
	Crashed bool   `json:"crashed,omitempty"`
	Panic   string `json:"panic,omitempty"`
	// Hung says that the program reached its time limit.
	Hung bool `json:"hung,omitempty"`
	// Diagnostics holds those of stderr, then those of stdout.
	Diagnostics []Diagnostic `json:"diagnostics,omitempty"`
	// Signs are the signs of trouble with the machine that the output shows.
	Signs []Sighting `json:"-"`
	// NotFetched says that init failed because it could not get a provider or a module.
	NotFetched bool `json:"-"`
	// NotApproved says that the program asked whether to go on, and got no answer.
	NotApproved bool `json:"-"`
	// Document is the plan or the state that the step printed as JSON for an assertion. In a run for
	// a comparison it is the plan that the step made, and Unread says why that could not be read.
	Document *Document `json:"document,omitempty"`
	Unread   string    `json:"unread,omitempty"`
	// Files holds what the step wrote or removed, by name. Only a run for a comparison looks.
	Files map[string]Write `json:"files,omitempty"`
}

// A Step is one program that a script ran.
type Step struct {
	Line    int    `json:"line"`
	Command string `json:"command"`
	// Subcommand is Terraform's, such as "plan". It is "" for another program.
	Subcommand string `json:"subcommand,omitempty"`
	// Observation is taken from the whole output. Stdout and Stderr may hold only the ends of a long one.
	Observation
	Stdout  string  `json:"stdout"`
	Stderr  string  `json:"stderr"`
	Seconds float64 `json:"seconds"`
	// Implied marks a program that an assertion ran to read a plan or the state.
	Implied bool `json:"implied,omitempty"`
}

// Output returns stdout followed by stderr.
func (s Step) Output() string {
	if s.Stdout != "" && s.Stderr != "" && s.Stdout[len(s.Stdout)-1] != '\n' {
		return s.Stdout + "\n" + s.Stderr
	}
	return s.Stdout + s.Stderr
}

// Failed reports whether the step did not do its work. The status 2 of a plan only says that it has changes.
func (s Step) Failed() bool {
	return s.Crashed || s.Hung || (s.Exit != 0 && (s.Exit != 2 || s.Subcommand != "plan"))
}

// NotFetchedPattern matches the output of an init that could not get a provider or a module.
const NotFetchedPattern = `Error: (Failed to (query available provider packages|install providers?|resolve provider packages|` +
	`download module|retrieve available versions for module)|Error accessing remote module registry)|missing provider "`

// NotApprovedPattern matches the output of an apply or a destroy whose question got no answer.
// Old releases take that for a no.
const NotApprovedPattern = `Error: error asking for approval: EOF|Enter a value: (Apply|Destroy) cancelled`

var notFetchedRE, notApprovedRE = text.Regexp(NotFetchedPattern), text.Regexp(NotApprovedPattern)

// Read returns the observation of a program that has ended.
func Read(out Output) Observation {
	o := Observation{
		Exit: out.Exit, Hung: out.Hung, Crashed: out.Faulted || (!out.Hung && crashed(out.Exit, out.Stderr)),
		Diagnostics: append(Diagnostics(out.Stderr), Diagnostics(out.Stdout)...),
	}
	if o.Crashed {
		o.Panic = panicMessage(out.Stderr)
	}
	for _, stream := range []string{out.Stderr, out.Stdout} {
		flat := Flatten(stream)
		o.Signs = append(o.Signs, Sightings(flat)...)
		o.NotFetched = o.NotFetched || (o.Exit != 0 && notFetchedRE().MatchString(flat))
		o.NotApproved = o.NotApproved || (o.Exit != 0 && notApprovedRE().MatchString(flat))
	}
	return o
}

// ReadPasted is Read for output in a bug report, whose exit status is not known and whose stack
// trace may have been left out.
func ReadPasted(output string) Observation {
	o := Observation{Exit: 1, Diagnostics: Diagnostics(output)}
	if !ProviderCrashed(output) && (crashed(2, output) || strings.Contains("\n"+output, "\npanic: ")) {
		o.Exit, o.Crashed = 2, true
		// If the banner was cut short, the line after it is not the panic's.
		if goPanicRE().MatchString(output) || stackRE().MatchString(output) {
			o.Panic = panicMessage(output)
		}
	}
	return o
}

// Errors returns the diagnostics that are not warnings.
func (o Observation) Errors() []Diagnostic {
	return slices.DeleteFunc(slices.Clone(o.Diagnostics), func(d Diagnostic) bool { return d.Warning })
}

func isBox(r rune) bool { return r >= 0x2500 && r <= 0x257f }

// Flatten joins outputs, removes colour and box drawing, and collapses white space, so that a
// message reads the same wherever Terraform wrapped it.
func Flatten(outputs ...string) string {
	var b strings.Builder
	for _, output := range outputs {
		b.Grow(len(output) + 1)
		gap := true
		for _, r := range text.StripColour(output) {
			switch {
			case unicode.IsSpace(r), isBox(r):
				gap = true
				continue
			case gap && b.Len() > 0:
				b.WriteByte(' ')
			}
			gap = false
			if r == utf8.RuneError {
				r = '?' // one byte, so that binary output does not triple
			}
			b.WriteRune(r)
		}
	}
	return b.String()
}

var (
	bannerRE  = text.Regexp(`!{5,} (TERRAFORM|OPENTOFU) CRASH !{5,}`)
	goPanicRE = text.Regexp(`(?m)^[│ ]*(?:panic|fatal error): (.*)$`)
	stackRE   = text.Regexp(`(?m)^goroutine \d+ .*\[`)
	// Before 0.15 a provider's panic brings the banner too, relayed in the provider's log lines.
	relayedPanicRE  = text.Regexp(`plugin\.terraform-provider-\S+: (panic|fatal error): `)
	providerCrashRE = text.Regexp(`plugin crashed|Stack trace from the|plugin\.terraform-provider\S+ panic`)
	// From 1.1 the banner is followed by a paragraph, a rule and the panic's value.
	afterBannerRE = text.Regexp(`(?s)CRASH !{5,}.*?CRASH !{5,}\s+([^\n]+)`)
)

// crashed reports whether a program that ended with this status and stderr crashed. The crash of
// a provider does not count: Terraform survives it and reports an error.
func crashed(exit int, stderr string) bool {
	switch {
	case exit == 0, relayedPanicRE().MatchString(stderr):
		return false
	case strings.Contains(stderr, " CRASH !") && bannerRE().MatchString(stderr):
		return true
	}
	return exit == 2 && goPanicRE().MatchString(stderr) && stackRE().MatchString(stderr)
}

// ProviderCrashed reports whether output shows the crash of a provider.
func ProviderCrashed(output string) bool { return providerCrashRE().MatchString(output) }

// panicMessage returns the first line of what a crashed program panicked with, or "".
func panicMessage(output string) string {
	output = text.StripColour(output)
	if m := goPanicRE().FindStringSubmatch(output); m != nil {
		return Flatten(strings.TrimSuffix(strings.TrimSpace(m[1]), "[recovered]"))
	}
	if m := afterBannerRE().FindStringSubmatch(output); m != nil {
		return Flatten(m[1])
	}
	return ""
}

// SaysNoChanges reports whether the step printed that its plan is empty.
func (s Step) SaysNoChanges() bool { return strings.Contains(s.Stdout, "No changes") }

// An InstalledProvider is one that init says it has installed.
type InstalledProvider struct{ Source, Version string }

var installedRE = text.Regexp(`(?m)^- Installed (\S+) v(\S+)`)

// InstalledProviders returns the providers that the step installed.
func (s Step) InstalledProviders() (providers []InstalledProvider) {
	for _, m := range installedRE().FindAllStringSubmatch(s.Stdout, -1) {
		providers = append(providers, InstalledProvider{m[1], m[2]})
	}
	return providers
}
