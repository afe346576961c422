package export

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"strings"
)

// The patterns made here are POSIX extended regular expressions for awk in the C locale, where a
// character is a byte. They are written as awk -v reads them: it turns \n and \303 into bytes, and
// \\ into one backslash. The text that they meet is taken to be UTF-8.

// maxPattern bounds what counted repeats, which not every awk has, may be spelled out to.
const maxPattern = 8 << 10

// toERE translates a Go regexp into one that matches the same texts, or says why it cannot.
func toERE(pattern string) (string, error) {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return "", err
	}
	return bounded(translate(re.Simplify(), true, true))
}

func bounded(ere string, err error) (string, error) {
	switch {
	case len(ere) > maxPattern:
		return "", errors.New("with its repeats spelled out it is too long for awk")
	case err == nil && ere == "":
		return "^", nil
	}
	return ere, err
}

// translate is told whether re stands first and last in the whole pattern. Only there can an
// assertion such as \b be replaced by consuming the character beside it.
func translate(re *syntax.Regexp, first, last bool) (string, error) {
	switch re.Op {
	case syntax.OpEmptyMatch:
		return "", nil
	case syntax.OpLiteral:
		var b strings.Builder
		for _, r := range re.Rune {
			one, err := literalClass(r, re.Flags).one()
			if err != nil {
				return "", err
			}
			b.WriteString(one)
		}
		return b.String(), nil
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		c, _ := classOf(re)
		return c.one()
	case syntax.OpCapture:
		return translate(re.Sub[0], first, last)
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest:
		return repeated(re)
	case syntax.OpAlternate:
		return alternatives(re.Sub, first, last)
	case syntax.OpConcat:
		return sequence(re.Sub, first, last)
	case syntax.OpNoMatch:
		return "", errors.New("it can match nothing")
	}
	return sequence([]*syntax.Regexp{re}, first, last)
}

func repeated(re *syntax.Regexp) (string, error) {
	operator := map[syntax.Op]string{syntax.OpStar: "*", syntax.OpPlus: "+", syntax.OpQuest: "?"}[re.Op]
	inner, err := translate(re.Sub[0], false, false)
	if err != nil || inner == "" {
		return "", err
	}
	c, isClass := classOf(re.Sub[0])
	switch {
	case isClass && c.hasAllWide() && re.Op == syntax.OpStar:
		return c.anyByte() + "*", nil
	case isClass && c.hasAllWide() && re.Op == syntax.OpPlus:
		return c.firstByte() + c.anyByte() + "*", nil
	case isClass && len(c.wide()) == 0:
		return inner + operator, nil
	}
	return "(" + inner + ")" + operator, nil
}

func alternatives(subs []*syntax.Regexp, first, last bool) (string, error) {
	var parts []string
	optional := ""
	for _, sub := range subs {
		part, err := translate(sub, first, last)
		switch {
		case err != nil:
			return "", err
		case part == "": // POSIX has no empty alternative
			optional = "?"
		default:
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return "", nil
	}
	return "(" + strings.Join(parts, "|") + ")" + optional, nil
}

func sequence(subs []*syntax.Regexp, first, last bool) (string, error) {
	var b strings.Builder
	for i, sub := range subs {
		atStart, atEnd := first && i == 0, last && i == len(subs)-1
		var part string
		var err error
		if isAssertion(sub) {
			part, err = assertion(sub.Op, edge(subs[:i], true), edge(subs[i+1:], false), atStart, atEnd)
		} else {
			part, err = translate(sub, atStart, atEnd)
		}
		b.WriteString(part)
		if err != nil || b.Len() > maxPattern {
			return b.String(), err
		}
	}
	return b.String(), nil
}

func isAssertion(re *syntax.Regexp) bool {
	return re.Op >= syntax.OpBeginLine && re.Op <= syntax.OpNoWordBoundary
}

// assertion translates ^, $ or \b, given what is known of the characters before and after it.
func assertion(op syntax.Op, before, after charKind, atStart, atEnd bool) (string, error) {
	switch {
	case op == syntax.OpBeginText && atStart:
		return "^", nil
	case op == syntax.OpEndText && atEnd:
		return "$", nil
	case op == syntax.OpBeginLine && atStart:
		return `(^|\n)`, nil
	case op == syntax.OpEndLine && atEnd:
		return `(\n|$)`, nil
	case op == syntax.OpBeginLine && before == newline, op == syntax.OpEndLine && after == newline:
		return "", nil
	case op == syntax.OpNoWordBoundary:
		return "", errors.New(`POSIX has no \B`)
	case op != syntax.OpWordBoundary:
		return "", errors.New("POSIX cannot anchor in the middle of a pattern as Go does; put ^ first and $ last")
	case atStart && after == word:
		return "(^|[^0-9A-Z_a-z])", nil
	case atEnd && before == word:
		return "([^0-9A-Z_a-z]|$)", nil
	case before&after == 0 && (before == word || after == word):
		return "", nil
	}
	return "", errors.New(`POSIX has no \b, and what stands beside this one does not settle it`)
}

// edge returns the kinds of character that a sequence can start with, or end with. If it can be
// empty, that is any.
func edge(subs []*syntax.Regexp, end bool) charKind {
	kinds, empty := edgeOf(&syntax.Regexp{Op: syntax.OpConcat, Sub: subs}, end)
	if empty {
		return word | newline | otherChar
	}
	return kinds
}

func edgeOf(re *syntax.Regexp, end bool) (kinds charKind, empty bool) {
	if c, ok := classOf(re); ok {
		return c.kinds(), false
	}
	at := func(i, n int) int {
		if end {
			return n - 1 - i
		}
		return i
	}
	switch re.Op {
	case syntax.OpLiteral:
		return literalClass(re.Rune[at(0, len(re.Rune))], re.Flags).kinds(), false
	case syntax.OpConcat:
		for i := range re.Sub {
			k, e := edgeOf(re.Sub[at(i, len(re.Sub))], end)
			kinds |= k
			if !e {
				return kinds, false
			}
		}
		return kinds, true
	}
	empty = len(re.Sub) == 0 || re.Op == syntax.OpStar || re.Op == syntax.OpQuest
	for _, sub := range re.Sub {
		k, e := edgeOf(sub, end)
		kinds, empty = kinds|k, empty || e
	}
	return kinds, empty
}

// toCountingERE is toERE for a pattern whose matches are counted line by line. Go prefers the first
// alternative and POSIX the longest, so it takes only patterns where that cannot change the count.
func toCountingERE(pattern string) (string, error) {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return "", err
	}
	parts := []*syntax.Regexp{re}
	if re.Op == syntax.OpConcat {
		parts = re.Sub
	}
	var start, end string
	if parts[0].Op == syntax.OpBeginLine {
		start, parts = "^", parts[1:]
	}
	if n := len(parts); n > 0 && parts[n-1].Op == syntax.OpEndLine {
		end, parts = "$", parts[:n-1]
	}
	body := (&syntax.Regexp{Op: syntax.OpConcat, Sub: parts}).Simplify()
	why := ""
	switch _, empty := edgeOf(body, false); {
	case empty:
		why = "it can match the empty text"
	case leavesLine(body):
		why = "it can match a line break, or looks beyond its match"
	case start+end == "" && !allGreedy(parts):
		why = "Go and POSIX may end its matches in different places"
	default:
		ere, err := translate(body, false, false)
		return bounded(start+ere+end, err)
	}
	return "", fmt.Errorf("awk cannot count it, since %s", why)
}

func leavesLine(re *syntax.Regexp) bool {
	if c, ok := classOf(re); ok {
		return c.has('\n')
	}
	for _, sub := range re.Sub {
		if leavesLine(sub) {
			return true
		}
	}
	return isAssertion(re) || (re.Op == syntax.OpLiteral && strings.ContainsRune(string(re.Rune), '\n'))
}

// allGreedy reports whether each part is literal text, or one character that is perhaps repeated
// greedily. For such a sequence Go's match is the longest.
func allGreedy(parts []*syntax.Regexp) bool {
	for _, re := range parts {
		switch re.Op {
		case syntax.OpCapture, syntax.OpConcat:
			if !allGreedy(re.Sub) {
				return false
			}
		case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
			if _, ok := classOf(re.Sub[0]); !ok || re.Flags&syntax.NonGreedy != 0 {
				return false
			}
		case syntax.OpAlternate:
			return false
		}
	}
	return true
}
