package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
)

const placeholder = "redacted"

// A Replacement puts a harmless text in the place of a secret.
type Replacement struct {
	Secret
	by string
}

// Replacements returns what to try in the place of a secret, best first. The later ones are for a
// configuration that decodes the value, or checks its form.
func (s Secret) Replacements() []Replacement {
	plain := fmt.Sprint(placeholder, "-", s.number)
	alike := strings.Map(func(r rune) rune {
		switch {
		case unicode.IsDigit(r):
			return '1' + rune(s.number%9)
		case unicode.IsUpper(r):
			return 'A' + rune(s.number%6)
		case unicode.IsLetter(r):
			return 'a' + rune(s.number%6)
		}
		return r
	}, s.value)
	if isNumber(s.value) {
		return []Replacement{{s, alike}}
	}
	all := []Replacement{{s, plain}}
	if decoded, err := base64.StdEncoding.DecodeString(s.value); err == nil && utf8.Valid(decoded) {
		all = append(all, Replacement{s, encode(plain)})
	}
	return append(all, Replacement{s, alike})
}

func encode(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func isNumber(s string) bool { return strings.Trim(s, "0123456789") == "" }

var replacementRE = text.Regexp(`^` + placeholder + `(?:-\d+)?$`)

// isReplacement reports whether a value is what Replacements gives, or as empty of meaning.
func isReplacement(value string) bool {
	decoded, _ := base64.StdEncoding.DecodeString(value)
	var letter, digit rune
	varies := strings.ContainsFunc(strings.ToLower(value), func(r rune) bool {
		first := &letter
		if unicode.IsDigit(r) {
			first = &digit
		} else if !unicode.IsLetter(r) {
			return false
		}
		*first = cmp.Or(*first, r)
		return r != *first
	})
	return !varies || replacementRE().MatchString(value) || replacementRE().Match(decoded)
}

// spellings returns the ways in which a value may be written, always in the same order.
func spellings(value string) []string {
	inJSON, _ := json.Marshal(value)
	inQuotes := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`)
	inTemplate := strings.NewReplacer("${", "$${", "%{", "%%{")
	return []string{
		value, inQuotes.Replace(value), inQuotes.Replace(inQuotes.Replace(value)), inTemplate.Replace(value), inTemplate.Replace(inQuotes.Replace(value)),
		string(inJSON[1 : len(inJSON)-1]), strings.ReplaceAll(value, "'", "''"), strings.ReplaceAll(value, "'", `'\''`),
		strings.ReplaceAll(regexp.QuoteMeta(value), "'", "''"), regexp.QuoteMeta(value), url.QueryEscape(value), encode(value), encode(value + "\n"),
		"-p" + value, // mysql takes it with no space, so that it is no word
	}
}

// replacer returns a function that makes the replacements in a text.
func replacer(replacements []Replacement) func(string) string {
	const distinct = 8 // a shorter text may be part of an unrelated one
	var long, short [][2]string
	var words []func(string) string
	for _, r := range replacements {
		if r.isWord {
			// It is a whole string and no label or key, or it follows "=", or a script looks for it.
			re := regexp.MustCompile(`(?m)((?:[=:,(\[?]|^)\s*"|=|:[ \t]+|\b(?:stdout|stderr|grep|[a-z]+-value .*) +'?)` + r.value + `("(?:\s*[^\s=:]|[ \t]*$|\s+:\s)|'?(?:[ \t]|$))`)
			words = append(words, func(s string) string { return re.ReplaceAllString(s, "${1}"+r.by+"${2}") })
			continue
		}
		by := spellings(r.by)
		for i, spelling := range spellings(r.value) {
			if len(spelling) < distinct || isNumber(spelling) {
				short = append(short, [2]string{spelling, by[i]})
			} else {
				long = append(long, [2]string{spelling, by[i]})
			}
		}
	}
	slices.SortStableFunc(long, func(a, b [2]string) int { return len(b[0]) - len(a[0]) })
	var pairs []string
	for _, pair := range long {
		pairs = append(pairs, pair[:]...)
	}
	anywhere, short := strings.NewReplacer(pairs...), slices.Compact(short)
	return func(s string) string {
		s = anywhere.Replace(s)
		for _, pair := range short {
			s = text.ReplaceWord(s, pair[0], pair[1])
		}
		for _, replace := range words {
			s = replace(s)
		}
		return s
	}
}

// Replace returns a scenario with some replacements made.
func Replace(s *scenario.Scenario, replacements []Replacement) (*scenario.Scenario, error) {
	replace, files := replacer(replacements), slices.Clone(s.Files)
	for i, f := range files {
		files[i].Name, files[i].Data = replace(f.Name), []byte(replace(string(f.Data)))
	}
	return s.Derive(replace(s.Script), files)
}

// In returns those of the secrets that a scenario holds.
func (l List) In(s *scenario.Scenario) List {
	content := string(s.Format())
	return slices.DeleteFunc(slices.Clone(l), func(secret Secret) bool {
		isThere := slices.ContainsFunc(spellings(secret.value), func(spelling string) bool { return strings.Contains(content, spelling) })
		return !isThere || replacer(secret.Replacements()[:1])(content) == content
	})
}

// Scrub takes the secrets out of text for people, together with all else in it that looks like a credential.
func (l List) Scrub(content string) string {
	f := &finder{seen: map[string]bool{}}
	f.readText(content, "")
	var replacements []Replacement
	for _, s := range slices.Concat(l, f.found) {
		s.isWord = s.isWord || (s.number == 0 && plainWordRE().MatchString(s.value))
		replacements = append(replacements, Replacement{s, placeholder})
	}
	content = replacer(replacements)(content)
	// Terraform may have wrapped a value at its spaces, and a long line may have been cut short.
	for _, s := range l {
		const enough = 8
		pieces := strings.Fields(s.value)
		if s.isWord || len(s.value) <= enough || !strings.Contains(content, pieces[0][:min(enough, len(pieces[0]))]) {
			continue
		}
		for i, piece := range pieces {
			pieces[i] = regexp.QuoteMeta(piece)
		}
		start := regexp.QuoteMeta(strings.ToValidUTF8(s.value[:enough], ""))
		if re, err := regexp.Compile(`(?m)` + strings.Join(pieces, `[\s│]+`) + `|` + start + `\S*?(?:\.\.\.|$)`); err == nil {
			content = re.ReplaceAllLiteralString(content, placeholder)
		}
	}
	return content
}
