package observe

import (
	"regexp"
	"strings"
	"sync"
)

// A Sign is output which shows that the machine, and not the release, made something fail.
type Sign struct {
	// Problem says what is wrong with the machine.
	Problem string
	// Patterns match the flattened output in lower case.
	Patterns []string
	// Topics are words by which a scenario says that it is about this very problem.
	Topics []string
	// OfReleases says that the problem is not the machine's, but that a core and a provider do not fit.
	OfReleases bool
}

// Signs returns all signs. Each pattern starts with literal text, which makes it quick to look for.
func Signs() []Sign {
	return []Sign{
		{Problem: "the disk is full", Patterns: []string{"no space left on device", "disk quota exceeded", "file size limit exceeded"}},
		{Problem: "the memory ran out", Topics: []string{"memory"}, Patterns: []string{
			"cannot allocate memory", "runtime: out of memory", "fatal error: out of memory", "fatal error: failed to reserve",
		}},
		{Problem: "a limit on files or processes was reached", Patterns: []string{
			"too many open files", "text file busy", "failed to create new os thread", "pthread_create failed",
			"cannot fork", "fork: retry", `fork/exec \S+ resource temporarily unavailable`,
		}},
		{Problem: "a program is missing or cannot be started", Topics: []string{"not found", "status 127", "status 126"}, Patterns: []string{
			`: \d+: (exec: )?\S+: not found`, `sh: \S+: not found`, ": command not found", `exit (status )?12[67]\b`,
			`env: \S+ no such file`, "executable file not found in", "must be available and on the path",
			"is not recognized as an internal or external command", "error while loading shared libraries",
		}},
		{Problem: "a provider could not be started", Topics: []string{"plugin", "terraform-provider"}, Patterns: []string{
			"unrecognized remote plugin message", "timeout while waiting for plugin to start",
		}},
		{Problem: "the release cannot load this version of a provider", Topics: []string{"api version"}, OfReleases: true, Patterns: []string{
			"incompatible api version with plugin",
		}},
	}
}

// A Sighting is a sign in some output.
type Sighting struct {
	Sign
	// Text is what its pattern matched.
	Text string
}

var signREs = sync.OnceValue(func() map[string]*regexp.Regexp {
	compiled := map[string]*regexp.Regexp{}
	for _, sign := range Signs() {
		for _, pattern := range sign.Patterns {
			compiled[pattern] = regexp.MustCompile(pattern)
		}
	}
	return compiled
})

// Sightings returns the signs in a flattened text.
func Sightings(flat string) (found []Sighting) {
	flat = strings.ToLower(flat)
	for _, sign := range Signs() {
		for _, pattern := range sign.Patterns {
			if match := signREs()[pattern].FindString(flat); match != "" {
				found = append(found, Sighting{sign, strings.Clone(match)})
			}
		}
	}
	return found
}
