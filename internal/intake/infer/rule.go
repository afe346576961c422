package infer

import (
	"fmt"
	"net/netip"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"time"

	"github.com/tfrepro/tfrepro/internal/text"
)

// A rule is something that a string must be. The zero rule asks nothing.
type rule struct {
	// name is the same for rules that ask the same.
	name  string
	holds func(string) bool
	// examples returns strings that may meet the rule. They are built on current, or hold the
	// token, wherever the rule leaves room, so that two objects get different values.
	examples func(current, token string) []string
}

func fixedExamples(examples ...string) func(string, string) []string {
	return func(string, string) []string { return examples }
}

func oneOf(choices []string) rule {
	if len(choices) == 0 {
		return rule{}
	}
	return rule{fmt.Sprintf("one of %q", choices), func(s string) bool { return slices.Contains(choices, s) }, fixedExamples(choices...)}
}

func timestamp() rule {
	return rule{"a timestamp", func(s string) bool {
		_, err := time.Parse(time.RFC3339, s)
		return err == nil
	}, fixedExamples("2024-01-02T03:04:05Z")}
}

// network asks for a prefix that can be extended by so many bits.
func network(bits int) rule {
	return rule{fmt.Sprint("a network with room for ", bits), func(s string) bool {
		prefix, err := netip.ParsePrefix(s)
		return err == nil && prefix.Bits()+bits <= prefix.Addr().BitLen()
	}, fixedExamples("10.0.0.0/16", "10.0.0.0/8", "2001:db8::/56")}
}

// matching asks for a match of a pattern. It asks nothing if the pattern is malformed.
func matching(pattern string) rule {
	re, err := regexp.Compile(pattern)
	if err != nil || pattern == "" {
		return rule{}
	}
	return rule{"a match of " + pattern, re.MatchString, func(current, token string) []string {
		tree, _ := syntax.Parse(pattern, syntax.Perl) // it has been compiled
		host := token + ".standin.invalid"
		match := example(tree, token)
		return []string{
			match + current, current + match, match, example(tree, host), match + host, match + ".invalid", example(tree, ""),
		}
	}}
}

// matchOf returns what the function regex gives for a pattern.
func matchOf(pattern string) value {
	switch re, err := regexp.Compile(pattern); {
	case err != nil || pattern == "":
		return fixed(open)
	case re.NumSubexp() == 0:
		return fixed(str)
	case re.SubexpNames()[1] == "":
		return collection(list, fixed(str))
	}
	return collection(mapping, fixed(str))
}

// example returns a string that a pattern matches, with filler wherever a repetition can hold it.
func example(re *syntax.Regexp, filler string) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpCharClass:
		for _, r := range "a1A-_./: " {
			if admits(re, r) {
				return string(r)
			}
		}
		return string(re.Rune[:min(len(re.Rune), 1)])
	case syntax.OpCapture, syntax.OpAlternate:
		return example(re.Sub[0], filler)
	case syntax.OpConcat:
		var all strings.Builder
		for _, sub := range re.Sub {
			all.WriteString(example(sub, filler))
		}
		return all.String()
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		least, most := re.Min, re.Max
		if re.Op != syntax.OpRepeat {
			least, most = 1, -1
		}
		one := example(re.Sub[0], filler)
		if filler != "" && (most < 0 || len(filler) <= most) && !strings.ContainsFunc(filler, func(r rune) bool { return !admits(re.Sub[0], r) }) {
			return strings.Repeat(one, max(least-len(filler), 0)) + filler
		}
		return strings.Repeat(one, least)
	}
	return ""
}

// admits reports whether re is one character, which may be r.
func admits(re *syntax.Regexp, r rune) bool {
	if re.Op != syntax.OpCharClass {
		return re.Op == syntax.OpAnyChar || re.Op == syntax.OpAnyCharNotNL
	}
	for bounds := range slices.Chunk(re.Rune, 2) {
		if bounds[0] <= r && r <= bounds[1] {
			return true
		}
	}
	return false
}

var (
	// hostRE finds the host of a URL or of an email address, or a string that is a host name.
	hostRE     = text.Regexp(`(?i)(?:://|@)([^/:@\s"?#]+)|^((?:[\w-]+\.)+[a-z][\w-]+)\.?(?:[:/]|$)`)
	reservedRE = text.Regexp(`\.(?:invalid|example)$`)
)

// leadsNowhere reports whether each host in s is under a domain that is reserved.
func leadsNowhere(s string) bool {
	return !slices.ContainsFunc(hostRE().FindAllStringSubmatch(s, -1), func(m []string) bool { return !reservedRE().MatchString(m[1] + m[2]) })
}
