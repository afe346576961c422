package issue

import (
	"fmt"
	"path"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/markdown"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A report is the text as a list of items.
type report struct {
	draft  *draft.Draft
	items  []item
	pieces int
	shell  shell.Reader
	// cwd is where the report's own scripts have gone, and lead the last line of prose.
	cwd, lead string
	// configElsewhere says that the text need not have the configuration, and that any it has is passed over.
	configElsewhere bool
	reading
	// typed holds the expressions that are taken to be typed into a console.
	typed []string
}

// An item is one of: a line of prose, a piece of a file, a command, or code that is neither.
type item struct {
	section markdown.Section
	prose   string
	piece   *piece
	command *shell.Command
	code    string
	// lead is the prose before code.
	lead string
}

var (
	writesFileRE = text.Regexp(`(?m)^\W{0,4}(?:cat|tee) .*<<|^\W{0,4}echo .*> *\S+\.tf`)
	assignmentRE = text.Regexp(`^\s*[\w-]+\s*=`)
	infoNameRE   = text.Regexp(`[=:\s"']`)
)

// classify tells configuration from commands and output by its content. A fence's tag is often wrong.
func (r *report) classify(blocks []markdown.Block, depth int) error {
	for _, b := range blocks {
		if line, err := tfconfig.CheckDepth([]byte(b.Text)); err != nil && configStartRE().MatchString(firstCode(b.Text)) {
			return fmt.Errorf("line %d of a block of configuration is %w", line, err)
		}
		switch {
		case !b.Code:
			r.prose(b.Section, b.Text)
		case depth < 2 && strings.Contains(b.Text, "```") && newPiece("", b.Text) == nil:
			// The form puts a fence around the field, and so around the reporter's own fences.
			inner, err := markdown.Parse(b.Text, b.Section)
			if err == nil {
				err = r.classify(inner, depth+1)
			}
			if err != nil {
				return err
			}
		default:
			r.code(b.Section, b.Text, infoNameRE().ReplaceAllString(b.Info, " "))
		}
		if r.pieces > maxPieces {
			return fmt.Errorf("more than %d blocks of configuration, the limit for an issue text", maxPieces)
		}
	}
	return nil
}

func (r *report) add(it item) {
	if it.piece != nil {
		r.pieces++
	}
	r.items = append(r.items, it)
}

// prose adds lines of prose, and the configuration that was pasted among them with no fence.
func (r *report) prose(section markdown.Section, text string) {
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines) && r.pieces <= maxPieces; i++ {
		line := lines[i]
		isValues := strings.Contains(r.lead, ".tfvars") && assignmentRE().MatchString(line) && !shell.Starts(line)
		if isValues || (strings.Contains(line, "{") && configStartRE().MatchString(line)) {
			n := unfenced(lines[i:], isValues)
			r.code(section, dedent(lines[i:i+n]), "")
			i += n - 1
			continue
		}
		if strings.TrimSpace(line) == "" && i > 0 && strings.TrimSpace(lines[i-1]) == "" {
			continue
		}
		r.add(item{section: section, prose: line})
		if strings.TrimSpace(line) != "" {
			r.lead = line[max(0, len(line)-400):]
		}
	}
}

// unfenced returns how many of the lines are blocks, or assignments, with only comments between them.
func unfenced(lines []string, isValues bool) int {
	end, depth := 0, 0
	for i, line := range lines {
		trimmed := strings.TrimSpace(line)
		if depth <= 0 && i > 0 {
			if trimmed == "" || strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, "//") {
				continue
			}
			if isValues != assignmentRE().MatchString(line) || (!isValues && !configStartRE().MatchString(line)) {
				break
			}
		}
		depth, end = depth+nesting(line), i+1
	}
	return end
}

func nesting(line string) int {
	if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, "//") {
		return 0
	}
	return strings.Count(line, "{") + strings.Count(line, "[") - strings.Count(line, "}") - strings.Count(line, "]")
}

func dedent(lines []string) string {
	indent := lines[0][:len(lines[0])-len(strings.TrimLeft(lines[0], " \t"))]
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(strings.TrimPrefix(line, indent) + "\n")
	}
	return b.String()
}

func (r *report) code(section markdown.Section, text, info string) {
	lead := r.lead
	r.lead = ""
	if (strings.Contains(text, "<<") || strings.Contains(text, "echo ")) && writesFileRE().MatchString(text) && newPiece("", text) == nil {
		r.commands(section, text, lead)
		return
	}
	if before, after, ok := splitDiff(text); ok && section != markdown.Actual && section != markdown.Expected {
		before.name = before.nameIn(lead + " " + firstLines(text))
		after.name, after.lead, after.before = before.name, lead, before
		r.add(item{section: section, piece: after})
		return
	}
	found := false
	var rest strings.Builder
	for i, s := range segments(text) {
		if i == 0 && s.name == "" {
			s.lead = lead + " " + s.lead + " " + info
		}
		if p := s.piece(); p != nil && r.pieces <= maxPieces {
			r.commands(section, rest.String(), lead)
			rest.Reset()
			r.add(item{section: section, piece: p})
			found = true
		} else {
			rest.WriteString(s.marker + s.text)
		}
	}
	if !found {
		lead += " " + info
	}
	r.commands(section, rest.String(), lead)
}

// commands adds the commands in a text, the files that they write, and the text itself.
func (r *report) commands(section markdown.Section, text, lead string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	for _, c := range r.shell.Session(text) {
		switch {
		case c.Kind == shell.Chdir && !draft.Leaves(r.cwd, c.Name) && len(r.cwd) < 1<<10:
			r.cwd = path.Join(r.cwd, c.Name)
		case (c.Kind == shell.Write || c.Kind == shell.Append) && !draft.Leaves(r.cwd, c.Name) && r.pieces <= maxPieces:
			name := path.Join(r.cwd, c.Name)
			p := newPiece(name, c.Value)
			if p == nil {
				p = &piece{name: name, text: c.Value}
			}
			p.whole = c.Kind == shell.Write
			if !p.whole {
				p.lead = "add"
			}
			r.add(item{section: section, piece: p})
			continue
		}
		r.add(item{section: section, command: &c})
	}
	r.add(item{section: section, code: text, lead: lead})
}
