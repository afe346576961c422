package observe

import (
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
)

// frameRE matches a function of Terraform or OpenTofu in a stack trace. Its groups are the package's
// last name and the function, which stay the same when a package moves.
var frameRE = text.Regexp(`github\.com/(?:hashicorp/terraform|opentofu/opentofu)/(?:[\w-]+/)*(\w+)\.((?:\(\*?\w+(?:\[\.\.\.\])?\)\.)?[\w.]+)\(`)

// Frames returns the top functions of the core in a stack trace, innermost first, such as
// "lang.(*Scope).EvalExpr". Those of libraries, and those that only handle a panic, are left out.
func Frames(trace string) (frames []string) {
	const top = 3
	for _, m := range frameRE().FindAllStringSubmatch(trace, 20) {
		function, _, _ := strings.Cut(m[2], ".func")
		frame := strings.Replace(m[1], "tofu", "terraform", 1) + "." + function
		handlesPanic := m[1] == "logging" || frame == "terraform.(*Graph).walk"
		if !handlesPanic && !slices.Contains(frames, frame) && len(frames) < top {
			frames = append(frames, frame)
		}
	}
	return frames
}

// ShareFrame reports whether the innermost of either's Frames is among the other's.
func ShareFrame(a, b []string) bool {
	return len(a) > 0 && len(b) > 0 && (slices.Contains(b, a[0]) || slices.Contains(a, b[0]))
}

var goroutineRE = text.Regexp(`^[│ ]*goroutine \d+ .*\[`)

// CutTraces takes the stack traces out of some output, and leaves the line mark in the place of each.
// A trace starts at a goroutine's heading, and ends at a blank line that no such heading follows.
func CutTraces(output, mark string) (rest string, traces []string) {
	lines := strings.Split(output, "\n")
	isBlank := func(i int) bool { return strings.Trim(lines[i], "│╵ \t\r") == "" }
	startsGoroutine := func(i int) bool { return i < len(lines) && goroutineRE().MatchString(lines[i]) }
	var kept []string
	for i := 0; i < len(lines); i++ {
		if !startsGoroutine(i) {
			kept = append(kept, lines[i])
			continue
		}
		first := i
		for i+1 < len(lines) && (!isBlank(i+1) || startsGoroutine(i+2)) {
			i++
		}
		kept, traces = append(kept, mark), append(traces, strings.Join(lines[first:i+1], "\n"))
	}
	return strings.Join(kept, "\n"), traces
}
