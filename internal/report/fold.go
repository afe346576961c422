package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/text"
)

// mostLines is how long one part of a report may be before it is folded.
const mostLines = 30

// fold hides Markdown behind a summary, which must not hold a user's text.
func fold(summary, markdown string) string {
	return fmt.Sprintf("<details><summary>%s</summary>\n\n%s\n\n</details>\n", summary, strings.TrimSpace(markdown))
}

func foldIfLong(summary, markdown string) string {
	if strings.Count(markdown, "\n") <= mostLines {
		return markdown
	}
	return fold(summary, markdown)
}

const traceMark = "[the stack trace is below]"

// console shows a command and its output. Of long output it shows the end, where Terraform puts
// its errors, and folds the start.
func console(shown string) string {
	lines := strings.Split(shown, "\n")
	if len(lines) <= mostLines+5 {
		return fence("console", shown)
	}
	cut := len(lines) - mostLines
	return fold("The first "+text.Count(cut, "line"), fence("console", strings.Join(lines[:cut], "\n"))) + "\n" +
		fence("console", strings.Join(lines[cut:], "\n"))
}

// stackTraces names the top frames in core, and folds the traces. Of those that differ only in
// addresses and other numbers it keeps the first.
func (w *writer) stackTraces(traces []string) string {
	if len(traces) == 0 {
		return ""
	}
	var s string
	for _, frame := range observe.Frames(traces[0]) {
		if rest, ok := strings.CutPrefix(frame, "terraform."); ok && formOf(w.Subject) == OpenTofu {
			frame = "tofu." + rest // Frames gives that package one name in both products
		}
		s += "- " + code(frame) + "\n"
	}
	if s != "" {
		s = "\nThe top frames in core:\n\n" + s
	}
	seen := map[string]bool{}
	traces = slices.DeleteFunc(slices.Clone(traces), func(trace string) bool {
		shape := observe.Flatten(numberRE().ReplaceAllString(trace, ""))
		isRepeat := seen[shape]
		seen[shape] = true
		return isRepeat
	})
	return s + "\n" + fold("The stack trace", fence("text", text.Clip(strings.Join(traces, "\n\n"), w.outputSize)))
}
