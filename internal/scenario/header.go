package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/text"
)

// DefaultTimeout is the time limit of a step where the header sets none.
const DefaultTimeout = 2 * time.Minute

// MaxRepeat is the most runs per release that may be asked for.
const MaxRepeat = 10_000

// A Header holds the "# key: value" lines of a script.
type Header struct {
	Title, Issue       string
	Reported           release.Release
	Requires, Affected release.Set
	// HasAffected tells "affected: none" from a scenario that has no such header.
	HasAffected bool
	// Unknown holds the releases whose verdict nobody knows, whatever Affected says of them.
	Unknown   release.Set
	Symptoms  []observe.Symptom
	Providers []Pin
	// OnlyPins turns off the search for providers in the configuration.
	OnlyPins bool
	Timeout  time.Duration
	Repeat   int
	// Faithful turns off every shortcut that makes a run faster.
	Faithful bool
	// Unconfirmed marks a draft that was made from a report, and may not show the report's bug.
	Unconfirmed bool
	// Sandbox says that the scenario runs only in the sandbox, unless its user says otherwise.
	Sandbox bool
	// Anonymized says that the user's names were taken out, so that the file's name must not be passed on either.
	Anonymized bool
	// Recorded says that it holds what a real stack had or answered.
	Recorded bool
	// Includes are the include headers that have not been carried out.
	Includes []Include
	// vouched says that the sandbox header is "optional".
	vouched bool
}

// UnconfirmedLine is the comment that sets Header.Unconfirmed. It is not among HeaderKeys, so any
// other comment that starts with "draft:" stays a comment.
const UnconfirmedLine = "# draft: unconfirmed"

// UnknownKey is the key of the header that sets Header.Unknown. Stored scenarios may have comments
// that look like it, so it is not among HeaderKeys: a line is this header only if its value is a
// release set, it may be repeated, and a near miss draws a warning and no error.
const UnknownKey = "verdict-unknown"

// AnonymizedLine is the header that sets Header.Anonymized. With any other value it is a comment.
const (
	AnonymizedLine = "# " + anonymizedKey + ": true"
	anonymizedKey  = "anonymized"
)

// RecordedLine is the header that sets Header.Recorded. With any other value it is a comment.
const (
	RecordedLine = "# " + RecordedKey + ": true"
	RecordedKey  = "recorded"
)

// IsPrivate reports whether nothing that is meant to be posted may be made from the scenario.
func (h Header) IsPrivate() bool { return h.Recorded && !h.Anonymized }

// A Pin names a provider, as "null" or "namespace/name", and perhaps its version.
type Pin struct{ Source, Version string }

// HeaderKeys returns the keys that a header can have.
func HeaderKeys() []string {
	return []string{"title", "issue", "reported", "requires", "affected", "symptom", "providers", "timeout", "repeat", "faithful"}
}

var (
	headerRE = text.Regexp(`^\s*#+\s*([A-Za-z][A-Za-z_-]*)\s*([:=])(.*)$`)
	// noColonRE matches a header that lacks its colon, where the value shows that it is no prose.
	noColonRE  = text.Regexp(`(?i)^\s*#\s*(?:(reported|requires|affected|timeout|repeat)\s+[<>=~v ]*\d[\w.<>=~, |@-]{0,24}?[\dsm]?|(symptom)\s+\S.*)$`)
	providerRE = text.Regexp(`^(?:[A-Za-z0-9.-]+/){0,2}[A-Za-z][A-Za-z0-9-]*$`)
	versionRE  = text.Regexp(`^v?(\d+\.\d+\.\d+(?:-[0-9A-Za-z.]+)?)$`)
)

// HeaderLine returns the key, in lower case, and the value of a line that is a header.
func HeaderLine(line string) (key, value string, ok bool) {
	m := headerRE().FindStringSubmatch(strings.TrimRight(line, "\r\n"))
	if m == nil || m[2] != ":" {
		return "", "", false
	}
	key, value = strings.ToLower(m[1]), strings.TrimSpace(m[3])
	switch key {
	case UnknownKey:
		ok = isSet(value)
	case SandboxKey:
		ok = isSandboxValue(value)
	case IncludeKey:
		ok = includeRE().MatchString(value)
	case anonymizedKey, RecordedKey:
		ok = value == "true"
	default:
		ok = slices.Contains(HeaderKeys(), key)
	}
	if !ok {
		return "", "", false
	}
	return key, value, true
}

func isSet(value string) bool {
	_, err := ParseSet(value)
	return err == nil
}

// nearUnknown reports whether a comment was probably meant as the header UnknownKey.
func nearUnknown(line string) bool {
	m := headerRE().FindStringSubmatch(line)
	return m != nil && (text.Nearest(strings.ToLower(m[1]), []string{UnknownKey}) != "" || (strings.EqualFold(m[1], "unknown") && isSet(m[3])))
}

// NearHeader returns the key that a comment misses being, or "".
func NearHeader(line string) string {
	if m := headerRE().FindStringSubmatch(line); m != nil {
		return text.Nearest(strings.ToLower(m[1]), HeaderKeys())
	}
	if m := noColonRE().FindStringSubmatch(line); m != nil {
		fields := strings.Fields(strings.TrimLeft(line, "# \t"))
		if _, err := release.ParseSet(strings.Join(fields[1:], " ")); err == nil || len(fields) == 2 || fields[0] == "symptom" {
			return strings.ToLower(m[1] + m[2])
		}
	}
	return ""
}

var bareHeaderRE = text.Regexp(`^(?://|;)?\s*([A-Za-z]+):`)

// lacksHash reports whether a line would be a header, or nearly one, if it began with "#".
func lacksHash(line string) bool {
	m := bareHeaderRE().FindStringSubmatch(line)
	return m != nil && text.Nearest(strings.ToLower(m[1]), HeaderKeys()) != ""
}

// comment reads one comment line. seen maps the keys read so far to their lines.
func (s *Scenario) comment(number int, line string, seen map[string]int) error {
	key, value, ok := HeaderLine(line)
	if !ok {
		s.Unconfirmed = s.Unconfirmed || strings.HasPrefix(strings.ToLower(strings.Join(strings.Fields(line), " ")), UnconfirmedLine)
		if near := NearHeader(line); near != "" {
			return s.Errorf(number, "%q is not a header; write \"# %s: ...\", or reword the comment", strings.TrimSpace(line), near)
		}
		if nearSandbox(line) {
			s.Slips = append(s.Slips, s.Errorf(number, "%q is taken to mean %q", strings.TrimSpace(line), SandboxLine).Error())
		}
		if nearInclude(line) {
			s.Slips = append(s.Slips, s.Errorf(number, "%q is taken as a comment; the header is written like \"# %s: vpc=../modules/vpc\"", line, IncludeKey).Error())
		}
		if nearUnknown(line) {
			s.Slips = append(s.Slips, s.Errorf(number, "%q is taken as a comment; the header is written like \"# %s: > 1.5.7, < 1.7.5\"", line, UnknownKey).Error())
		}
		return nil
	}
	if key == IncludeKey {
		in, err := parseInclude(number, value)
		if s.Includes = append(s.Includes, in); err != nil {
			return s.Errorf(number, "%s: %w", key, err)
		}
		return nil
	}
	if first, dup := seen[key]; dup && !slices.Contains([]string{"symptom", "providers", UnknownKey, SandboxKey}, key) {
		if key == "issue" { // further links are for people
			return nil
		}
		return s.Errorf(number, "the %s header is given twice; it is on line %d too", key, first)
	}
	seen[key] = number
	if err := s.set(key, value); err != nil {
		return s.Errorf(number, "%s: %w", key, err)
	}
	return nil
}

func (h *Header) set(key, value string) (err error) {
	switch key {
	case "title":
		h.Title = value
	case "issue":
		h.Issue = value
	case "reported":
		h.Reported, err = release.Parse(value)
	case "requires":
		h.Requires, err = ParseSet(value)
	case "affected":
		h.HasAffected = value != ""
		if value != "" && !strings.EqualFold(value, "none") {
			h.Affected, err = ParseSet(value)
		}
	case UnknownKey:
		if !h.Unknown.IsZero() {
			value = h.Unknown.String() + " || " + value
		}
		h.Unknown, err = ParseSet(value)
	case "symptom":
		var s observe.Symptom
		s, err = observe.ParseSymptom(value)
		h.Symptoms = append(h.Symptoms, s)
	case "providers":
		err = h.addPins(value)
	case "timeout":
		if h.Timeout, err = time.ParseDuration(value); err != nil || h.Timeout <= 0 {
			err = fmt.Errorf("%q is not a time limit; write one like 30s or 5m", value)
		}
	case "repeat":
		if h.Repeat, err = strconv.Atoi(value); err != nil || h.Repeat < 1 || h.Repeat > MaxRepeat {
			err = fmt.Errorf("%q is not a number from 1 to %d", value, MaxRepeat)
		}
	case anonymizedKey:
		h.Anonymized = true
	case RecordedKey:
		h.Recorded = true
	case "faithful":
		if h.Faithful, err = strconv.ParseBool(value); err != nil {
			err = fmt.Errorf("%q is neither true nor false", value)
		}
	}
	return err
}

// ParseSet reads a release set inside a scenario, where it cannot name a binary.
func ParseSet(value string) (release.Set, error) {
	set, err := release.ParseSet(value)
	if err == nil && len(set.Binaries()) > 0 {
		err = fmt.Errorf("%q names a path; a scenario can only name releases", value)
	}
	return set, err
}

func (h *Header) addPins(value string) error {
	words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \t,@=", r) })
	if len(words) == 0 {
		return errors.New("name a provider, such as null 3.2.1")
	}
	first := len(h.Providers)
	for _, word := range words {
		last := len(h.Providers) - 1
		switch m := versionRE().FindStringSubmatch(word); {
		case m != nil && last >= first && h.Providers[last].Version == "":
			h.Providers[last].Version = m[1]
		case word == "none":
			h.OnlyPins = true
		case m == nil && providerRE().MatchString(word):
			h.Providers = append(h.Providers, Pin{Source: strings.ToLower(word)})
		default:
			return fmt.Errorf("cannot read %q; write pins like null 3.2.1, local 2.5.3", word)
		}
	}
	return nil
}
