package markdown

import (
	"fmt"
	"html"
	"regexp"
	"strings"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var (
	fenceRE = regexp.MustCompile("^(`{3,}|~{3,})([^`]*)$")
	// A fence may open at the end of a line of prose or a list item, and at any indentation.
	openRE   = regexp.MustCompile("^([^`]*?(?:`[^`]+`[^`]*?)*?)(`{3,}|~{3,})([^`~]*)$")
	wordRE   = regexp.MustCompile(`^[\w+-]+(?:[ :]\S+)?$`)
	codeRE   = regexp.MustCompile(`^[\w-]+ .*\{$|^\$ |^(?:terraform|tofu) [a-z]+(?: |$)|Error: `)
	preRE    = regexp.MustCompile(`(?is)<pre[^>\n]*>\s*?(?:<code[^>\n]*>)?\n?(.*?)(?:</code>)?\s*</pre>`)
	layoutRE = regexp.MustCompile(`(?i)</?(?:details|summary|p|br|b|strong)(?: [^>]*|/)?>`)
)

// repair rewrites fences as their author meant them: each on a line of its own and not indented,
// and closed before the form's next heading. It also drops the form's HTML comments.
func repair(text string) (string, error) {
	if !strings.Contains(text, "```") {
		text = preRE.ReplaceAllStringFunc(text, func(pre string) string {
			return "\n```\n" + html.UnescapeString(preRE.FindStringSubmatch(pre)[1]) + "\n```\n"
		})
	}
	var r repairer
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		if r.fence != "" {
			r.inside(line)
			continue
		}
		if quotes := line[:len(line)-len(strings.TrimLeft(line, "> \t"))]; strings.Count(quotes, ">") > tfconfig.MaxDepth {
			return "", fmt.Errorf("quotes are nested more than %d levels deep, which is the limit", tfconfig.MaxDepth)
		}
		r.outside(line)
	}
	return r.out.String(), nil
}

type repairer struct {
	out       strings.Builder
	fence     string // the open one
	indent    int
	inComment bool
}

func (r *repairer) print(line string) { r.out.WriteString(line + "\n") }

func (r *repairer) close() {
	r.print(r.fence)
	r.fence = ""
}

func (r *repairer) uncomment(line string) string {
	var kept strings.Builder
	r.inComment = r.inComment && !formHeadingRE.MatchString(line)
	for found := true; found; {
		if r.inComment {
			_, line, found = strings.Cut(line, "-->")
			r.inComment = !found
			continue
		}
		var before string
		before, line, found = strings.Cut(line, "<!--")
		kept.WriteString(before)
		r.inComment = found
	}
	return kept.String()
}

func (r *repairer) outside(line string) {
	line = r.uncomment(line)
	if strings.Contains(line, "<") && !strings.HasPrefix(line, "  ") {
		line = layoutRE.ReplaceAllString(line, "")
	}
	var m []string
	if (strings.Contains(line, "```") || strings.HasPrefix(strings.TrimSpace(line), "~~~")) && !strings.HasPrefix(line, ">") {
		m = openRE.FindStringSubmatch(line)
	}
	if m == nil {
		r.print(line)
		return
	}
	r.fence, r.indent = m[2], 0
	if strings.Trim(m[1], " \t0123456789.-*") == "" {
		r.indent = len(m[1])
	}
	r.print(m[1])
	if info := strings.TrimSpace(m[3]); codeRE.MatchString(info) {
		r.print(r.fence + "\n" + info)
	} else {
		r.print(r.fence + info)
	}
}

func (r *repairer) inside(line string) {
	trimmed := strings.TrimSpace(line)
	rest := strings.TrimLeft(trimmed, r.fence[:1])
	switch closes := strings.HasPrefix(trimmed, r.fence); {
	case formHeadingRE.MatchString(line):
		r.close()
		r.print(line)
	case closes && wordRE.MatchString(rest): // the next block opens, so this one was left open
		r.close()
		r.outside(trimmed)
	case closes:
		r.close()
		r.print(strings.ReplaceAll(rest, "```", ""))
	case strings.HasSuffix(trimmed, r.fence) && strings.Count(trimmed, r.fence[:1]) == len(r.fence):
		r.print(strings.TrimSuffix(strings.TrimRight(line, " \t"), r.fence))
		r.close()
	default:
		r.print(line[min(r.indent, len(line)-len(strings.TrimLeft(line, " \t"))):])
	}
}

// Unwrap removes a fence around a whole report, as is left by copying it from a chat.
func Unwrap(text string) string {
	first, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	m := fenceRE.FindStringSubmatch(strings.TrimSpace(first))
	end := strings.LastIndexByte(rest, '\n') + 1
	if m == nil || strings.TrimSpace(rest[end:]) != m[1] {
		return text
	}
	body, info := rest[:end], strings.ToLower(strings.TrimSpace(m[2]))
	if info == "markdown" || info == "md" {
		return body
	}
	for line := range strings.Lines(body) {
		line = strings.TrimSpace(line)
		switch {
		case formHeadingRE.MatchString(line):
			return body
		case line == m[1]: // the first fence ends here, so it is an ordinary block
			return text
		case fenceRE.MatchString(line):
			return body
		}
	}
	if (info == "json" && strings.Contains(body, `"body"`)) || (info == "" && len(m[1]) > len("```")) {
		return body
	}
	return text
}

// Fenced returns the content of the last fence whose info string is language, byte for byte.
func Fenced(text, language string) (content string, ok bool) {
	fence, wanted, start, offset := "", false, 0, 0
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if fence == "" {
			if m := fenceRE.FindStringSubmatch(trimmed); m != nil {
				fence, wanted, start = m[1], strings.TrimSpace(m[2]) == language, offset+len(line)
			}
		} else if strings.HasPrefix(trimmed, fence) && strings.Trim(trimmed, fence[:1]) == "" {
			fence = ""
			if wanted {
				content, ok = text[start:offset], true
			}
		}
		offset += len(line)
	}
	return content, ok
}
