// Package secret finds the values in a scenario that must not be posted, and replaces them. It runs
// nothing: whether the bug stays without a value is for package reduce to find out.
//
// A value is a secret if the configuration or the state says so (config.go, document.go), or if it looks
// like a credential (pattern.go). It is then replaced wherever it stands, in each way that it can be
// written (replace.go), so that configuration, state, script and symptom still agree.
package secret

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Secret is one value, or one line of a value that has several.
type Secret struct {
	value string
	// origin says what it is and where it was found, without giving it away.
	origin string
	// number makes its replacement differ from all others.
	number int
	// isWord says that it is also an ordinary word of the scenario, such as "password". It is then
	// replaced only where it is a whole value.
	isWord bool
}

// A List holds secrets, each once.
type List []Secret

// String names the secrets for people.
func (l List) String() string {
	var origins []string
	for _, s := range l {
		if !slices.Contains(origins, s.origin) {
			origins = append(origins, s.origin)
		}
	}
	return text.Plain(text.Some(origins, ""))
}

// Without returns the secrets that are not among some others.
func (l List) Without(others List) List {
	return slices.DeleteFunc(slices.Clone(l), func(s Secret) bool { return slices.Contains(others, s) })
}

// minLength is that of the shortest secret. A shorter value would be guessed at once, and stands in too many other places.
const minLength = 4

// A finder gathers the secrets of one scenario.
type finder struct {
	found List
	seen  map[string]bool
	// names holds the words that the configuration uses as names.
	names text.Set
}

var (
	plainWordRE   = text.Regexp(`^[A-Za-z][a-z_-]*$`)
	commonWordRE  = text.Regexp(`(?i)^(?:sensitive|value|test|example|string|true|false|none|null|default|required|optional|root|admin|user)$`)
	placeholderRE = text.Regexp(placeholder + `-(\d+)`)
)

// Find returns the secrets of a scenario.
func Find(p *script.Program) List {
	f := &finder{seen: map[string]bool{}, names: text.Set{}}
	f.readConfiguration(p)
	f.readText(p.Script, "the script")
	p.Standins.EachRecordedValue(func(typeName string, v recording.Value, isSensitive bool) {
		if isSensitive {
			f.addDocument(decode(string(v)), "a sensitive value of "+typeName, "the recording")
		} else {
			f.readDocument(decode(string(v)), "the recording")
		}
	})
	return f.numbered(p)
}

// Withhold returns a scenario in which some values are replaced, wherever they still stand.
func Withhold(p *script.Program, values []string) (*scenario.Scenario, error) {
	given := &finder{seen: map[string]bool{}}
	for _, value := range values {
		given.add(value, "", "")
	}
	if len(given.found) == 0 || len(given.found.In(p.Scenario)) == 0 {
		return p.Scenario, nil
	}
	f := &finder{seen: map[string]bool{}, names: text.Set{}}
	f.readConfiguration(p) // for its names
	f.found = given.found
	var replacements []Replacement
	for _, s := range f.numbered(p) {
		replacements = append(replacements, s.Replacements()[0])
	}
	return Replace(p.Scenario, replacements)
}

// IsCredential reports whether a variable of the environment holds one, by its name and its length.
func IsCredential(name, value string) bool {
	const shortest = 8
	return len(value) >= shortest && secretNameRE().MatchString(name) && !filepath.IsAbs(value)
}

// numbered returns what was found, each with a number that the scenario's placeholders do not have yet.
func (f *finder) numbered(p *script.Program) List {
	taken := 0
	for _, m := range placeholderRE().FindAllSubmatch(p.Format(), -1) {
		number, _ := strconv.Atoi(string(m[1]))
		taken = max(taken, number%1_000_000)
	}
	for i, s := range f.found {
		isKnown := f.names.Has(s.value) || commonWordRE().MatchString(s.value) || onlySecretNameRE().MatchString(s.value)
		f.found[i].number, f.found[i].isWord = taken+1+i, isKnown && plainWordRE().MatchString(s.value)
	}
	return f.found
}

// add takes a value as a secret. Of a JSON or YAML document it takes only the values, so that it still decodes.
// If some keys lead into the document, it takes only what is under the last.
func (f *finder) add(value, what, where string, keys ...string) {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == anyKey })
	if trimmed := strings.TrimSpace(value); strings.IndexAny(trimmed, "{[") == 0 && json.Valid([]byte(trimmed)) {
		eachValue("", decode(trimmed), func(name string, v cty.Value) {
			if len(keys) == 0 {
				f.add(scalar(v), what, where)
			} else if name == keys[len(keys)-1] {
				f.addDocument(v, what, where)
			}
		})
		return
	}
	if len(keys) > 0 || yamlRE().MatchString(value) {
		value = yamlValues(value, keys)
	}
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if len(line) >= minLength && !f.seen[line] && !strings.HasPrefix(line, "-----") && !isReplacement(line) {
			f.seen[line] = true
			f.found = append(f.found, Secret{value: line, origin: fmt.Sprintf("%s in %s", what, where)})
		}
	}
}
