package issue

import (
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/text"
)

var (
	// What a quote or a box leaves before each line.
	marginRE  = text.Regexp(`^[ \t]*(?:> ?)*(?:[│|] ?)?`)
	logLineRE = text.Regexp(`^\d{4}[-/]\d\d[-/]\d\d\S* (?:\S+ )?\[(?:TRACE|DEBUG|INFO|WARN|ERROR)\]`)
	inlineRE  = text.Regexp("`[│ ]*((?:Error|panic): [^`]+)|\"((?:Error|panic): [^\"]+)\"|[^\\w\\s] *((?:Error|panic): [^`*]+)")
	snippetRE = text.Regexp(`^\s*(?:on .* line \d+|with \S+,$)`)
)

// withoutLogs drops the lines of TF_LOG, which are most of a long report, but for those that name
// the release or a provider's panic.
func withoutLogs(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if line[0] != '2' || !logLineRE().MatchString(line[:min(len(line), 60)]) || strings.Contains(line, " version: ") || strings.Contains(line, "panic") || strings.Contains(line, "```") {
			b.WriteString(line)
		}
	}
	return b.String()
}

// tidy takes the margin off pasted output. Two blank lines mark where a diagnostic ends.
func tidy(text string, isProse bool) string {
	const end = "\n\n"
	var b strings.Builder
	// framed says that the diagnostic being read has a margin, and doubtful that it may be over.
	framed, doubtful := false, false
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \t\n")
		margin := marginRE().FindString(line[:min(len(line), 80)])
		inFrame, bare := strings.ContainsAny(margin, "│|>"), line[len(margin):]
		if isProse && !inFrame && !isHeading(bare) && (strings.Contains(bare, "Error: ") || strings.Contains(bare, "panic: ")) {
			if m := inlineRE().FindStringSubmatch(bare); m != nil {
				bare = m[1] + m[2] + m[3]
			}
		}
		switch {
		case isHeading(bare):
			// In prose the reporter's own words may follow; only a source line shows that they do not.
			b.WriteString(end)
			framed, doubtful = inFrame, isProse && !inFrame
		case snippetRE().MatchString(bare):
			bare, doubtful = "  "+bare, false
		case inFrame && !framed && strings.Contains(margin, "│"): // the box's first line was cut
			framed, doubtful = true, false
		case framed && !inFrame && bare != "", doubtful && bare != "", isPrompt(line):
			b.WriteString(end)
			framed, doubtful = false, false
		case framed && !inFrame:
			continue
		}
		b.WriteString(bare + "\n")
	}
	return b.String()
}

func isHeading(line string) bool {
	return strings.HasPrefix(line, "Error: ") || strings.HasPrefix(line, "Warning: ")
}

func isPrompt(line string) bool {
	_, ok := shell.CutPrompt(line)
	return ok
}
