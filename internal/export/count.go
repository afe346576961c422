package export

import (
	"fmt"
	"regexp/syntax"
	"strings"
)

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
