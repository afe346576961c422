// Package markdown divides a bug report into prose and code, and says which part of the issue form
// each belongs to.
package markdown

import (
	"fmt"
	"html"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	gtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A Section is a part of the issue form.
type Section int

// The sections. Description is whatever stands under no known heading.
const (
	Description Section = iota
	Version
	Config
	Debug
	Expected
	Actual
	Steps
	Context
)

// A Block is a fenced block of code, or the lines between two of them.
type Block struct {
	Section Section
	Code    bool
	// Info is what follows the opening fence.
	Info, Text string
}

var (
	headingRE = text.Regexp(`(?i)^(?:(?:the |my )?(?:terraform |opentofu |tofu )?(?:cli |core )?(?:` +
		`((?:and provider )?versions?(?:\(s\))?|environment)|` +
		`(config(?:uration)?(?: files?(?:\(s\))?)?|code|(?:minimal |reproduction )(?:example|code|configuration)(?: \[required\])?)|` +
		`((?:debug|crash|panic|error|relevant error/panic) (?:output|logs?)(?: snippet)?|logs?|stack ?trace)|` +
		`(expected(?: behaviou?r| results?| output| outcome)?|what (?:i |did you )expect(?:ed)?(?: to (?:happen|see))?|what should (?:have )?happen(?:ed)?)|` +
		`((?:actual|current|observed)(?: behaviou?r| results?| output| outcome)?|what (?:actually )?happen(?:ed|s)(?: instead)?)|` +
		`(steps(?: to repro(?:duce)?(?: the \w+)?)?|(?:how )?to reproduce|repro(?:duction|duce)?(?: steps)?)|` +
		`(additional (?:context|information|notes)|references?|important factoids|workarounds?|proposal|attempted solutions|generative ai.*)|` +
		`(description|community note|summary|describe the bug|use.cases?)))$`)
	// The form's own headings are known even inside a fence that was left open.
	formHeadingRE = text.Regexp(`^#{2,4} +(?:(?:Terraform|OpenTofu) (?:Version|Configuration Files)|(?:Debug|Crash) Output|(?:Expected|Actual) Behaviou?r|Steps to Reproduce|Additional Context|References) *$`)
	labelRE       = text.Regexp(`^(?:\*\*([^*]{1,60})\*\*:?|([A-Z][\w ]{1,60}):)\s*(.*)$`)
)

// SectionOf returns the section that a heading opens.
func SectionOf(heading string) (Section, bool) {
	if len(heading) > 100 {
		return 0, false
	}
	m := headingRE().FindStringSubmatch(strings.Trim(heading, "*_:?# \t\n"))
	for i, section := range []Section{Version, Config, Debug, Expected, Actual, Steps, Context, Description} {
		if m != nil && m[i+1] != "" {
			return section, true
		}
	}
	return 0, false
}

// Parse divides a text that has LF line ends. What comes before any heading is in the section first.
func Parse(text string, first Section) ([]Block, error) {
	repaired, err := repair(text)
	if err != nil {
		return nil, err
	}
	src := []byte(repaired)
	// Prose is kept as its raw lines, since configuration is often pasted with no fence. So lists,
	// HTML and inline markup are not parsed.
	document := parser.NewParser(parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 100),
		util.Prioritized(parser.NewATXHeadingParser(), 600),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
		util.Prioritized(parser.NewBlockquoteParser(), 800),
		util.Prioritized(parser.NewParagraphParser(), 1000),
	)).Parse(gtext.NewReader(src))
	d := divider{src: repaired, section: first, headed: headedSections(repaired)}
	err = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering || n.Type() != ast.TypeBlock || n.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		from, to := n.Lines().At(0).Start, n.Lines().At(n.Lines().Len()-1).Stop
		switch n := n.(type) {
		case *ast.Heading:
			if section, ok := SectionOf(repaired[from:to]); ok {
				d.skip(from, to)
				d.section, d.hasHeadings = section, d.hasHeadings || section != Description
			}
		case *ast.FencedCodeBlock:
			d.skip(from, to)
			block := Block{Section: d.section, Code: true, Text: withoutLineNumbers(string(n.Lines().Value(src)))}
			if n.Info != nil {
				block.Info = string(n.Info.Segment.Value(src))
			}
			d.blocks = append(d.blocks, block)
		}
		return ast.WalkContinue, nil
	})
	d.skip(len(src), len(src))
	return d.blocks, err
}

// A divider collects the prose between the nodes that matter.
type divider struct {
	src     string
	offset  int
	section Section
	blocks  []Block

	// hasHeadings says that a known heading has been passed, and headed which sections have one anywhere.
	hasHeadings bool
	headed      map[Section]bool
}

func headedSections(text string) map[Section]bool {
	headed := map[Section]bool{}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "#") {
			section, _ := SectionOf(line)
			headed[section] = true
		}
	}
	return headed
}

// opens reports whether a label such as "Expected:" starts a section. Among headings it is only
// prose, unless it stands for one of the main sections, and that has no heading of its own.
func (d *divider) opens(section Section) bool {
	return !d.hasHeadings || d.section == Version || ((section == Expected || section == Actual || section == Steps) && !d.headed[section])
}

// skip ends the prose before the line that holds from, and starts the next at to.
func (d *divider) skip(from, to int) {
	from = max(d.offset, strings.LastIndexByte(d.src[:from], '\n')+1)
	var prose strings.Builder
	flush := func() {
		if strings.TrimSpace(prose.String()) != "" {
			d.blocks = append(d.blocks, Block{Section: d.section, Text: prose.String()})
		}
		prose.Reset()
	}
	for line := range strings.Lines(d.src[d.offset:from]) {
		if fenceRE().MatchString(strings.TrimLeft(line, "> ")) {
			continue
		}
		// People without the form write "Expected: ..." or a bold line.
		if m := labelRE().FindStringSubmatch(strings.TrimSuffix(line, "\n")); m != nil {
			if section, ok := SectionOf(m[1] + m[2]); ok && d.opens(section) {
				flush()
				d.section = section
				if section != Version {
					line = m[3] + "\n"
				}
			}
		}
		prose.WriteString(line)
	}
	flush()
	d.offset = max(d.offset, to)
}

var (
	fenceRE = text.Regexp("^(`{3,}|~{3,})([^`]*)$")
	// A fence may open at the end of a line of prose or a list item, and at any indentation.
	openRE   = text.Regexp("^([^`]*?(?:`[^`]+`[^`]*?)*?)(`{3,}|~{3,})([^`~]*)$")
	wordRE   = text.Regexp(`^[\w+-]+(?:[ :]\S+)?$`)
	codeRE   = text.Regexp(`^[\w-]+ .*\{$|^\$ |^(?:terraform|tofu) [a-z]+(?: |$)|Error: `)
	preRE    = text.Regexp(`(?is)<pre[^>\n]*>\s*?(?:<code[^>\n]*>)?\n?(.*?)(?:</code>)?\s*</pre>`)
	layoutRE = text.Regexp(`(?i)</?(?:details|summary|p|br|b|strong)(?: [^>]*|/)?>`)
)

// repair rewrites fences as their author meant them: each on a line of its own and not indented,
// and closed before the form's next heading. It also drops the form's HTML comments.
func repair(text string) (string, error) {
	if strings.Contains(text, "<pre") {
		text = fencePre(text)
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

// fencePre turns each <pre> that is outside a fence into one.
func fencePre(text string) string {
	parts := strings.Split(text, "```")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = preRE().ReplaceAllStringFunc(parts[i], func(pre string) string {
			return "\n```\n" + html.UnescapeString(preRE().FindStringSubmatch(pre)[1]) + "\n```\n"
		})
	}
	return strings.Join(parts, "```")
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
	r.inComment = r.inComment && !formHeadingRE().MatchString(line)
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
		line = layoutRE().ReplaceAllString(line, "")
	}
	var m []string
	if (strings.Contains(line, "```") || strings.HasPrefix(strings.TrimSpace(line), "~~~")) && !strings.HasPrefix(line, ">") {
		m = openRE().FindStringSubmatch(line)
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
	if info := strings.TrimSpace(m[3]); codeRE().MatchString(info) {
		r.print(r.fence + "\n" + info)
	} else {
		r.print(r.fence + info)
	}
}

func (r *repairer) inside(line string) {
	trimmed := strings.TrimSpace(line)
	rest := strings.TrimLeft(trimmed, r.fence[:1])
	switch closes := strings.HasPrefix(trimmed, r.fence); {
	case formHeadingRE().MatchString(line):
		r.close()
		r.print(line)
	case closes && wordRE().MatchString(rest): // the next block opens, so this one was left open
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
	m := fenceRE().FindStringSubmatch(strings.TrimSpace(first))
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
		case formHeadingRE().MatchString(line):
			return body
		case line == m[1]: // the first fence ends here, so it is an ordinary block
			return text
		case fenceRE().MatchString(line):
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
			if m := fenceRE().FindStringSubmatch(trimmed); m != nil {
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
