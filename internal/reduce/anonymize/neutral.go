package anonymize

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tfrepro/tfrepro/internal/text"
)

// A shape is a kind of value that is replaced whole, by another of its kind.
type shape struct {
	re    *regexp.Regexp
	valid func(text string) bool
	// neutral returns the nth replacement, from 1 up.
	neutral func(text string, n int) string
}

var (
	publicValueRE = text.Regexp(`^(?:0\.0\.0\.0|127\.0\.0\.1|::1?|(?:host\d+\.)?example\.com)(?:/0)?$`)
	referenceRE   = text.Regexp(`^(?:module|var|local|data|output|each|self)\.`)
	hexRE         = text.Regexp(`^[0-9a-f]{16,}$`)
	digitsRE      = text.Regexp(`^\d+$`)
	base64RE      = text.Regexp(`^(?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)$`)
)

// shapes returns the shapes in order of precedence. In a pattern, their dots may be escaped.
func shapes() []shape {
	re := func(pattern string) *regexp.Regexp {
		return regexp.MustCompile(strings.ReplaceAll(pattern, "·", `\\?\.`))
	}
	numbered := func(format string) func(string, int) string {
		return func(_ string, n int) string { return fmt.Sprintf(format, n) }
	}
	isIP := func(text string) bool {
		addr, _, _ := strings.Cut(text, "/")
		_, err := netip.ParseAddr(addr)
		return err == nil
	}
	return []shape{
		{re(`(?:\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8})+`), nil, numbered("u%d")},
		{re(`[\w+-]+(?:·[\w+-]+)*@[\w-]+(?:·[\w-]+)+`), nil, numbered("user%d@example.com")},
		{re(`\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b`), nil, numbered("00000000-0000-4000-8000-%012d")},
		{re(`\b[0-9a-fA-F]{2}(?:[:-][0-9a-fA-F]{2}){5}\b`), nil, func(_ string, n int) string {
			return fmt.Sprintf("02:00:00:00:%02x:%02x", n>>8, n&255)
		}},
		{re(`\d{1,3}(?:·\d{1,3}){3}(?:/\d{1,2})?`), isIP, neutralIPv4},
		{re(`\b[0-9a-fA-F]{1,4}(?::[0-9a-fA-F]{0,4}){2,7}(?:/\d{1,3})?`), isIP, neutralIPv6},
		{re(`\b(?:[A-Za-z0-9-]+·)+(?:com|org|net|io)\b`), func(text string) bool {
			return !referenceRE().MatchString(text)
		}, numbered("host%d.example.com")},
		{re(`\b\d{4}-\d\d-\d\d`), nil, func(_ string, n int) string { return fmt.Sprintf("%d-01-01", 2000+n) }},
	}
}

func neutralIPv4(text string, n int) string {
	if _, bits, ok := strings.Cut(text, "/"); ok {
		return fmt.Sprintf("10.%d.%d.0/%s", n&255, n>>8, bits)
	}
	if n < 255 {
		return fmt.Sprintf("192.0.2.%d", n)
	}
	return fmt.Sprintf("198.18.%d.%d", n>>8, n&255)
}

func neutralIPv6(text string, n int) string {
	if _, bits, ok := strings.Cut(text, "/"); ok {
		return fmt.Sprintf("2001:db8:%x::/%s", n, bits)
	}
	return fmt.Sprintf("2001:db8::%x", n)
}

// neutralDigits returns text with a 1, then zeros, then n in the places of its digits and letters.
func neutralDigits(text string, n int) string {
	out := []byte(text)
	for i := len(out) - 1; i >= 0; i-- {
		if partRE().Match(out[i : i+1]) {
			out[i], n = byte('0'+n%10), n/10
		}
	}
	if out[0] == '0' {
		out[0] = '1'
	}
	return string(out)
}

// The key of a word is the word in lower case. The others start with a byte that no word has.
func phraseKey(text string) string       { return "\x01" + text }
func shapeKey(i int, text string) string { return "\x02" + strconv.Itoa(i) + " " + text }
func isPhrase(key string) bool           { return key[0] == 1 }
func isWord(key string) bool             { return key[0] > 2 }

// neutrals chooses the replacements. Those of one kind sort as their originals do, since the order
// of names and keys decides the order of much in Terraform.
func (sc *scanner) neutrals(occurrences []occurrence) map[string]string {
	kinds, neutral := map[string][]string{}, map[string]string{}
	for _, o := range occurrences {
		if _, seen := neutral[o.key]; !seen && !o.fixed {
			kind, _ := sc.kind(o.key)
			neutral[o.key], kinds[kind] = "", append(kinds[kind], o.key)
		}
	}
	taken := maps.Clone(sc.tokens)
	for _, o := range occurrences {
		taken[strings.ToLower(strings.ReplaceAll(o.text, `\.`, "."))] = true
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		keys := kinds[kind]
		slices.Sort(keys)
		width, n := len(strconv.Itoa(len(keys))), 0
		for _, key := range keys {
			_, next := sc.kind(key)
			// The tries are bounded, since a short number has few others.
			for tries := 0; neutral[key] == "" || (tries < 1000 && taken[strings.ToLower(neutral[key])]); tries++ {
				n++
				neutral[key] = next(width, n)
			}
		}
	}
	return neutral
}

// kind returns the name of the series that a key's replacement is from, and the series.
func (sc *scanner) kind(key string) (name string, next func(width, n int) string) {
	switch {
	case key[0] == 2:
		index, text, _ := strings.Cut(key[1:], " ")
		neutral := neutralDigits // for a group of short pieces, which is numbered after the shapes
		if i, _ := strconv.Atoi(index); i < len(sc.shapes) {
			neutral = sc.shapes[i].neutral
		}
		return "shape " + index, func(_, n int) string { return neutral(text, n) }
	case digitsRE().MatchString(key):
		return "number", func(_, n int) string { return neutralDigits(key, n) }
	case hexRE().MatchString(key):
		return "hex", func(_, n int) string { return "a" + neutralDigits(key, n)[1:] }
	case isPhrase(key) && base64RE().MatchString(key[1:]):
		return "base64", func(_, n int) string { return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "text%d", n)) }
	}
	role := cmp.Or(sc.roles[key], "text")
	return role, func(width, n int) string { return fmt.Sprintf("%s%0*d", role, width, n) }
}

// likeOriginal gives a replacement the case of the word that it replaces, so that upper and lower
// still relate two spellings, and the escapes of a pattern.
func likeOriginal(neutral string, o occurrence) string {
	switch {
	case strings.Contains(o.text, `\.`):
		return regexp.QuoteMeta(neutral)
	case !isWord(o.key), o.text == o.key:
		return neutral
	case !strings.ContainsFunc(o.text, unicode.IsLower):
		return strings.ToUpper(neutral)
	}
	return strings.ToUpper(neutral[:1]) + neutral[1:]
}
