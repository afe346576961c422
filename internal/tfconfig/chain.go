package tfconfig

import (
	"bytes"
	"regexp"
)

var (
	directiveRE = regexp.MustCompile(`%\{~?\s*(end)?(?:if|for)\b`)
	splatsRE    = regexp.MustCompile(`(?:\[\*\][\w.]*){201}`)
)

// deepChain returns the line at which template directives or splats nest deeper than MaxDepth, or 0.
// Both close their brackets at once, and yet each holds all that follows it.
func deepChain(src []byte) int {
	if bytes.Count(src, []byte("%{")) <= MaxDepth && bytes.Count(src, []byte("[*]")) <= MaxDepth {
		return 0
	}
	number, depth := 0, 0
	for line := range bytes.Lines(src) {
		number++
		if bytes.Count(line, []byte("[*]")) > MaxDepth && splatsRE.Match(line) {
			return number
		}
		for _, m := range directiveRE.FindAllSubmatchIndex(line, -1) {
			if m[2] >= 0 {
				depth = max(0, depth-1)
			} else if depth++; depth > MaxDepth {
				return number
			}
		}
	}
	return 0
}
