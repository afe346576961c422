package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

// backlogTally sums a backlog up in one line.
func backlogTally(b result.Backlog) string {
	var parts []string
	for _, pile := range result.Piles() {
		if n := len(b.In(pile)); n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", strings.ReplaceAll(string(pile), "-", " ")))
		}
	}
	s := text.Count(len(b.Reports), "report")
	if b.Shards > 0 {
		s += fmt.Sprintf(" in shard %d/%d", b.Shard, b.Shards)
	}
	s = strings.TrimSuffix(s+": "+strings.Join(parts, ", "), ": ") + "."
	if n := b.Undone(); n > 0 {
		s += fmt.Sprintf(" The triage of %d did not come to its end; the same command goes on with those.", n)
	}
	return s
}

// Backlog writes the reports, pile by pile.
func (t *Terminal) Backlog(b result.Backlog) {
	for _, pile := range result.Piles() {
		for i, r := range b.In(pile) {
			if i == 0 {
				t.sayBold(pile.Heading())
			}
			t.say(text.Plain(strings.TrimRight("  "+r.Name+"  "+text.Shorten(strings.Join(strings.Fields(r.Title), " "), 100), " ") + "\n" + indent(r.Why, "    ")))
		}
		if len(b.In(pile)) > 0 {
			fmt.Fprintln(t.w)
		}
	}
	t.sayBold(backlogTally(b))
}

// BacklogMarkdown writes a table for each pile, for a job's summary.
func BacklogMarkdown(w io.Writer, b result.Backlog) error {
	var s strings.Builder
	s.WriteString(backlogTally(b) + "\n")
	for _, pile := range result.Piles() {
		for i, r := range b.In(pile) {
			if i == 0 {
				fmt.Fprintf(&s, "\n### %s\n\n| Report | Title | Why |\n|---|---|---|\n", pile.Heading())
			}
			name := Escape(r.Name)
			if link := Link(r.Address); link != "" {
				name = "[" + name + "](" + link + ")"
			}
			fmt.Fprintf(&s, "| %s | %s | %s |\n", name, Escape(r.Title), Escape(r.Why))
		}
	}
	_, err := io.WriteString(w, s.String())
	return err
}
