package render

import (
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

// Escape returns s as one line of Markdown that shows exactly s, also in a table.
func Escape(s string) string {
	var b strings.Builder
	for _, r := range strings.Join(strings.Fields(text.Plain(s)), " ") {
		switch {
		case r == '<':
			b.WriteString("&lt;")
		case r == '>':
			b.WriteString("&gt;")
		case r == '&':
			b.WriteString("&amp;")
		case strings.ContainsRune("\\`*_[]|#~$!@", r):
			b.WriteString(`\` + string(r))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Link returns address, made safe to put in a link, if it is a web address, and else "".
func Link(address string) string {
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || strings.ContainsAny(address, " \t") {
		return ""
	}
	return strings.NewReplacer("(", "%28", ")", "%29", "|", "%7C", "<", "%3C",
		">", "%3E", `\`, "%5C", "`", "%60", `"`, "%22").Replace(u.String())
}

// Markdown writes a table of scenarios by releases, and the evidence for the first surprises.
func Markdown(w io.Writer, results []result.Result) error {
	const mostSurprises = 50 // a job summary may have 1 MiB
	results = public(results)
	m := newMatrix(results)
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\n| Scenario | Bug on |", Tally(results))
	for _, name := range m.Releases {
		fmt.Fprintf(&b, " %s |", Escape(name.String()))
	}
	fmt.Fprintf(&b, "\n|---|---|%s\n", strings.Repeat(":-:|", len(m.Releases)))
	for _, row := range m.Rows {
		name := Escape(row.Name)
		if link := Link(row.Issue); link != "" {
			name = "[" + name + "](" + link + ")"
		}
		if row.Title != "" {
			name += ": " + Escape(row.Title)
		}
		fmt.Fprintf(&b, "| %s | %s |", name, Escape(row.BugRanges()))
		for _, r := range row.Cells {
			switch {
			case r == nil:
				b.WriteString(" |")
			case r.Surprise():
				fmt.Fprintf(&b, " **%s** ⚠ |", Escape(word(*r)))
			default:
				fmt.Fprintf(&b, " %s |", Escape(r.Label()+unknownMark(*r)))
			}
		}
		b.WriteString("\n")
	}
	shown := 0
	for _, r := range results {
		if r.Surprise() && shown < mostSurprises {
			shown++
			fmt.Fprintf(&b, "\n#### %s\n\n%s", Escape(r.Cell().String()+": "+headline(r)), text.Fence("text", text.Clip(Brief(r), 8<<10)))
		}
	}
	if more := Surprises(results) - shown; more > 0 {
		fmt.Fprintf(&b, "\nThe evidence for %d more is left out.\n", more)
	}
	_, err := io.WriteString(w, b.String())
	return err
}
