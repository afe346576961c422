package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tfrepro/tfrepro/internal/scenario"
)

type credentialKind struct {
	name string
	re   *regexp.Regexp
}

// A detector finds text that looks like a credential.
type detector []credentialKind

func newDetector() detector {
	kind := func(name, pattern string) credentialKind { return credentialKind{name, regexp.MustCompile(pattern)} }
	const (
		secretName = `(?i)(?:passw(?:or)?d|passphrase|(?:\b|_)(?:pass|pwd?)\d*\b|secret|token|credentials?|(?:api|access|private|account|auth|license)[_-]?key)`
		secretKey  = secretName + `(?:[_-](?:key|id|value|string))?["']?`
		// A value that starts with a variable is not itself the secret. One may hold a "$" elsewhere.
		quotedValue = `(?:"(?:[^"$\n]|\$[^"{\n]){4,}"|'[^'$\n][^'\n]{3,}')`
	)
	return detector{
		kind("an AWS access key", `\b(?:AKIA|ASIA)[0-9A-Z]{16}\b`),
		kind("a private key", `-----BEGIN [A-Z ]*PRIVATE KEY`),
		kind("a GitHub token", `\b(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,})`),
		kind("a GitLab token", `\bglpat-[\w-]{20,}`),
		kind("a Slack token", `\bxox[abprs]-[\w-]{10,}`),
		kind("a Google API key", `\bAIza[\w-]{35}`),
		kind("an HCP Terraform token", `\.atlasv1\.[\w-]{20,}`),
		kind("a Vault token", `\bhv[sb]\.[\w-]{20,}`),
		kind("a JSON web token", `\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.`),
		kind("a password in a URL", `://[^\s/:@"]+:[^\s/@"$]+@`),
		kind("a bearer token", `(?i)\bbearer [\w.~+/-]{16,}`),
		kind("a password or a secret", secretKey+`\s*[=:]\s*`+quotedValue),
		kind("a password or a secret", secretKey+`=[^\s"'$][^\s"']{3,}`),
		kind("a password or a secret", `(?m)^[ \t-]*["']?[\w.-]*?`+secretKey+`:[ \t]+[^\s"'${(]\S{3,}[ \t]*(?:#.*)?\r?$`),
		kind("a password or a secret", `variable\s+"[\w-]*?`+secretName+`"\s*\{[^{}]*?default\s*=\s*`+quotedValue),
	}
}

// scan returns warnings for the first credentials of each kind. They give the line, never the text.
func (d detector) scan(where, content string) []string {
	var warnings []string
	warned := map[int]bool{}
	for _, kind := range d {
		const most = 20
		for _, at := range kind.re.FindAllStringIndex(content, most) {
			if line := 1 + strings.Count(content[:at[1]], "\n"); !warned[line] {
				warned[line] = true
				warnings = append(warnings, fmt.Sprintf("line %d of %s looks like a credential (%s); check it before you post",
					line, where, kind.name))
			}
		}
	}
	return warnings
}

// ScenarioCredentials returns a warning for each place in a scenario that looks like a credential.
func ScenarioCredentials(s *scenario.Scenario) []string {
	d := newDetector()
	warnings := d.scan("the script", s.Script)
	for _, f := range s.Files {
		warnings = append(warnings, d.scan(f.Name, string(f.Data))...)
	}
	return warnings
}
