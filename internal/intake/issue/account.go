package issue

import (
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/markdown"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/text"
)

// An Account is what a report says happened and should have, apart from its configuration and steps.
type Account struct {
	Title string
	// Actual is the actual behaviour with the debug output, Elsewhere the version, the description, the configuration
	// and the steps, and Later the additional context and the comments.
	Actual, Elsewhere, Later, Expected Part
	// Releases are all that the thread names, in order, with the reported one first if there is one.
	Releases []release.Release
}

// A Part is some sections of a report.
type Part struct {
	// Prose is the reporter's own words, and Code the blocks that hold no configuration. Both are as
	// Terraform would have printed them, without the margin of a quote or a log.
	Prose string
	Code  []string
}

// Texts returns the blocks of code and the prose.
func (p Part) Texts() []string { return append(slices.Clip(p.Code), p.Prose) }

var (
	mentionRE   = text.Regexp(`(?i)(?:\b(terraform|opentofu|tofu)\W{1,3}(?:version\W{1,3})?|[^\w.-])v?((?:0\.1[2-5]|1\.\d{1,2})\.\d{1,2}(?:-(?:alpha|beta|rc)\d*)?)\b`)
	tofuRE      = text.Regexp(`\btofu \w|OpenTofu`)
	terraformRE = text.Regexp(`\bterraform \w|Terraform`)
)

// ReadAccount returns the account in a report and its comments.
func ReadAccount(title, body string, comments []string) (Account, error) {
	d := &draft.Draft{Title: title}
	r := &report{draft: d}
	content, err := r.parse(body)
	if err != nil {
		return Account{}, err
	}
	r.heading(content)
	a := Account{
		Title: d.Title, Actual: r.part(markdown.Actual, markdown.Debug), Expected: r.part(markdown.Expected),
		Elsewhere: r.part(markdown.Version, markdown.Description, markdown.Config, markdown.Steps), Later: r.part(markdown.Context),
	}
	if !d.Reported.IsZero() {
		a.Releases = append(a.Releases, d.Reported)
	}
	// A number with no product is of the one that the report speaks of more.
	isTofu := d.Reported.IsTofu() || (d.Reported.IsZero() && len(tofuRE().FindAllString(content, -1)) > len(terraformRE().FindAllString(content, -1)))
	a.addReleases(r.text(markdown.Version, markdown.Description, markdown.Actual, markdown.Steps, markdown.Context)+a.Title, isTofu)
	for _, comment := range comments {
		c := &report{draft: &draft.Draft{}}
		if _, err := c.parse(comment); err != nil {
			continue // the report stands without it
		}
		sections := []markdown.Section{markdown.Description, markdown.Version, markdown.Actual, markdown.Debug, markdown.Steps, markdown.Config}
		part := c.part(sections...)
		a.Later.Prose, a.Later.Code = a.Later.Prose+"\n\n"+part.Prose, append(a.Later.Code, part.Code...)
		a.addReleases(c.text(sections...), isTofu)
	}
	return a, nil
}

// part returns some sections. What reads as variable values in them may as well be outputs.
func (r *report) part(sections ...markdown.Section) (p Part) {
	for _, section := range sections {
		var prose strings.Builder
		for _, it := range r.items {
			switch {
			case it.section != section, it.command != nil:
			case it.code != "":
				rest, _ := r.withoutTyped(it.code)
				p.Code = append(p.Code, tidy(rest, false))
			case it.piece == nil:
				prose.WriteString(it.prose + "\n")
			case !holdsFiles(it.section), it.piece.isGenerated(), it.piece.kind == values && it.piece.name == "":
				p.Code = append(p.Code, it.piece.text)
			}
		}
		rest, answers := r.withoutTyped(prose.String())
		p.Prose, p.Code = p.Prose+tidy(rest, true), append(p.Code, answers...)
	}
	return p
}

// withoutTyped takes out of a text what was typed into a console, and also returns the line after each.
// If the expected behaviour has some of the same expressions, the answers to the others are only context,
// and go too.
func (r *report) withoutTyped(text string) (rest string, answers []string) {
	typedOn := func(line string) string {
		if m := promptedRE().FindStringSubmatch(line); m != nil && isExpression(strings.TrimSpace(m[1])) {
			return strings.TrimSpace(m[1])
		}
		return ""
	}
	lines := strings.Split(text, "\n")
	if !slices.ContainsFunc(lines, func(line string) bool { return typedOn(line) != "" }) {
		return text, nil
	}
	expected := r.text(markdown.Expected)
	isExpected := func(line string) bool { return typedOn(line) != "" && strings.Contains(expected, typedOn(line)) }
	choosy, isContext := slices.ContainsFunc(lines, isExpected), false
	for i, line := range lines {
		if typedOn(line) == "" {
			if isContext = isContext && strings.TrimSpace(line) != ""; isContext {
				lines[i] = ""
			}
			continue
		}
		if lines[i], isContext = "", choosy && !isExpected(line); !isContext && i+1 < len(lines) && typedOn(lines[i+1]) == "" {
			answers = append(answers, lines[i+1])
		}
	}
	return strings.Join(lines, "\n"), answers
}

func (a *Account) addReleases(text string, tofu bool) {
	const most = 8
	for line := range strings.Lines(text) {
		if strings.Contains(line, "+ provider") || strings.Contains(line, "nstall") || strings.HasPrefix(line, "is ") || strings.Contains(line, "@v") {
			continue
		}
		for _, m := range mentionRE().FindAllStringSubmatch(" "+line, most) {
			if m[1] == "" && tofu {
				m[1] = "tofu"
			}
			if r, err := release.Parse(strings.TrimSpace(m[1] + " " + m[2])); err == nil && !slices.Contains(a.Releases, r) && len(a.Releases) < most {
				a.Releases = append(a.Releases, r)
			}
		}
	}
}
