package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tfrepro/tfrepro/internal/text"
)

// secretName is the end of a name whose value is a credential. A name that only speaks of one, such as
// secret_name or token_ttl, ends in another way.
const secretName = `(?:passw(?:or)?ds?|passphrase|(?:\b|_)(?:pass|pwd?|psk|pat)|(?-i:Pass|Pwd)|secret(?:[_-]?id|s)?|token|credentials?|connection[_-]?string|` +
	`(?:api|app|access|private|secret|account|auth|license|client|master|encryption|signing|shared|ssh)[_-]?key(?:[_-]?id)?|api[_-]?keys)` +
	`(?:[_-]?(?:value|string|data|pem|base64|hash|wo|prod|production|staging|dev|old|new))?[_-]?\d*`

var (
	secretNameRE     = text.Regexp(`(?i)` + secretName + `$`)
	onlySecretNameRE = text.Regexp(`(?i)^` + secretName + `$`)
)

// A pattern finds one kind of credential in any text. The first group that matches is the secret.
type pattern struct {
	what string
	// clue is in lower case, and is in every match. Looking for it first keeps large files quick.
	clue []string
	re   *regexp.Regexp
}

var patterns = sync.OnceValue(func() []pattern {
	kind := func(what, clues, re string) pattern {
		return pattern{what, strings.Fields(clues), regexp.MustCompile(re)}
	}
	const (
		named = `(?i)` + secretName + `["']?`
		names = "pass pw psk pat secret token credential connection key"
		// A value that starts with a variable is not itself the secret. One may hold a "$" elsewhere.
		quoted = `(?:"((?:[^"$\n\\]|\\.|\$[^"{\n]){4,})"|'([^'$\n][^'\n]{3,})')`
	)
	return []pattern{
		kind("a private key", "private", `(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)(?:-----END|"|\z)`),
		kind("an AWS access key", "akia asia", `\b((?:AKIA|ASIA)[0-9A-Z]{16})\b`),
		kind("a token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- npm_ dop_v1_", `\b((?:gh[pousr]_|github_pat_|glpat-|npm_|dop_v1_)[\w-]{20,})`),
		kind("a token", "xox hvs. hvb. aiza", `\b(xox[abprs]-[\w-]{10,}|hv[sb]\.[\w-]{20,}|AIza[\w-]{35})`),
		kind("a token", "k_live_ k_test_ sk- age-secret-key-", `\b([sr]k_(?:live|test)_\w{16,}|sk-(?:ant-|proj-)[\w-]{20,}|sk-\w{32,}|AGE-SECRET-KEY-1\w{20,})`),
		kind("an HCP Terraform token", ".atlasv1.", `(\w*\.atlasv1\.[\w-]{20,})`),
		kind("a JSON web token", ".eyj", `\b(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)`),
		kind("a password in a URL", "://", `://[^\s/:@"]*:([^\s/"$]+)@`),
		kind("a secret in a URL", "sig= signature= hooks.slack.com", `(?i)[?&](?:sig|(?:x-amz-)?signature)=([\w%+/=-]{16,})|hooks\.slack\.com/services/([\w/]{16,})`),
		kind("an authorization header", "bearer basic", `(?i)\bbearer ([\w.~+/-]{16,}=*)|authorization\W{1,6}basic ([\w+/]{8,}=*)`),
		kind("a password or a secret", names, named+`\s*[=:]\s*`+quoted),
		kind("a password or a secret", names, named+`=([^\s"'$(<{\[][^\s"'\\;&]{3,})`),
		kind("a password or a secret", names, `(?m)^[ \t-]*["']?[\w.-]*?`+named+`(?::|[ \t]+=)[ \t]+([^\s"'${(\[<|>]\S{3,})[ \t]*(?:#.*)?\r?$`),
		kind("a password or a secret", "--", `(?i)--[\w-]*?`+secretName+` +(?:`+quoted+`|([^\s"'$-]\S{3,}))`),
		kind("a password or a secret", "</", `(?i)<[\w:-]*?`+secretName+`>([^<\s$][^<\n]{3,})</`),
		kind("a password in a command", "curl mysql mariadb sshpass",
			`\bcurl\b.*?\s(?:-u|--user)[ =]?["']?[^\s:]*:([^\s"'$]{4,})|\b(?:(?:mysql\w*|mariadb)\b.*?\s-p|sshpass -p ?)["']?([^\s"'$]{4,})`),
		kind("a password or a secret", "variable", `(?i)variable\s+"[\w-]*?`+secretName+`"\s*\{[^{}]*?default\s*=\s*`+quoted),
	}
})

// referenceRE matches what stands for a value in configuration, and is none.
var referenceRE = text.Regexp(`^(?:(?:var|local|data|module|each|self|[a-z]+_\w+)\.[A-Za-z_]|\w+\(|(?:null|true|false)\b)`)

// readText finds what looks like a credential.
func (f *finder) readText(content, where string) {
	lower := strings.ToLower(content)
	for _, p := range patterns() {
		if !slices.ContainsFunc(p.clue, func(clue string) bool { return strings.Contains(lower, clue) }) {
			continue
		}
		for _, m := range p.re.FindAllStringSubmatch(content, -1) {
			if value := strings.Join(m[1:], ""); !referenceRE().MatchString(value) {
				f.add(strings.NewReplacer(`\n`, "\n", `\r`, "").Replace(value), p.what, where)
			}
		}
	}
}
