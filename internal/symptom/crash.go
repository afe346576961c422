package symptom

import (
	"regexp"
	"strings"
)

var (
	bannerRE  = regexp.MustCompile(`!{5,} (TERRAFORM|OPENTOFU) CRASH !{5,}`)
	goPanicRE = regexp.MustCompile(`(?m)^[│ ]*(?:panic|fatal error): (.*)$`)
	stackRE   = regexp.MustCompile(`(?m)^goroutine \d+ .*\[`)
	// Before 0.15 a provider's panic brings the banner too, relayed in the provider's log lines.
	providerPanicRE = regexp.MustCompile(`plugin\.terraform-provider-\S+: (panic|fatal error): `)
	// From 1.1 the banner is followed by a paragraph, a rule and the panic's value.
	afterBannerRE = regexp.MustCompile(`(?s)CRASH !{5,}.*?CRASH !{5,}\s+([^\n]+)`)
)

// Crashed reports whether a program that ended with this status and stderr crashed. The crash of
// a provider does not count: Terraform survives it and reports an error.
func Crashed(exit int, stderr string) bool {
	switch {
	case exit == 0, providerPanicRE.MatchString(stderr):
		return false
	case strings.Contains(stderr, " CRASH !") && bannerRE.MatchString(stderr):
		return true
	}
	return exit == 2 && goPanicRE.MatchString(stderr) && stackRE.MatchString(stderr)
}

// panicMessage returns the first line of what a crashed program panicked with, or "".
func panicMessage(output string) string {
	if m := goPanicRE.FindStringSubmatch(output); m != nil {
		return Flatten(strings.TrimSuffix(strings.TrimSpace(m[1]), "[recovered]"))
	}
	if m := afterBannerRE.FindStringSubmatch(output); m != nil {
		return Flatten(m[1])
	}
	return ""
}

// LooksCrashed reports whether pasted output, whose exit status is unknown, shows a crash of the core.
func LooksCrashed(output string) bool {
	if strings.Contains(output, "plugin crashed") || strings.Contains(output, "Stack trace from the") {
		return false
	}
	return Crashed(2, output)
}
