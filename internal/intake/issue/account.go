package issue

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/markdown"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
)

// An Account is what a report says happened and should have, apart from its configuration and steps.
// Unlike a draft's check it chooses no symptom: that is left to a caller that has a run to compare.
type Account struct {
	Title string
	// Actual is the actual behaviour with the debug output, Elsewhere the version, the description, the configuration
	// and the steps, and Later the additional context and the comments.
	Actual, Elsewhere, Later, Expected Part
	// Releases are all that the thread names, in order, with the reported one first if there is one.
	Releases []release.Release
	Claims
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

// Claims are what the reporter says in words of their own.
type Claims struct {
	// Crashes, Hangs and Fails are about the actual behaviour. Flaky says that it varies.
	Crashes, Hangs, Fails, Flaky bool
	// WantsError and WantsNoChanges are about the expected behaviour.
	WantsError, WantsNoChanges bool
	// AboutMessage says that the complaint is how an error is worded, AboutWarning that it is a warning,
	// and AboutSecret that it is a secret which is shown.
	AboutMessage, AboutWarning, AboutSecret bool
	// WrongStatus is the exit status that is complained of, or nil.
	WrongStatus *int
}

var (
	flakyRE = regexp.MustCompile(`(?i)\b(?:sometimes|intermittent|random(?:ly)?\s|flak[ey]|sporadic|occasional|non-?deterministic|` +
		`race\b|racy|now and then|few (?:tries|times|runs|attempts)|(?:several|multiple) (?:times|runs)|not always|inconsistently)`)
	wordingRE = regexp.MustCompile(`(?i)\b(?:misleading|confusing|unclear|unhelpful|cryptic|(?:clear(?:er)?|helpful|meaningful|better|useful) (?:error|message))\b`)
	warnRE    = regexp.MustCompile(`(?i)\bwarn|\bdeprecat`)
	statusRE  = regexp.MustCompile(`(?i)(?:exit(?:s|ed|ing)?|exit[ -]?code|return code|\brc|\$\?)\b(?: \w+){0,3}[ :=\x60"]+(\d{1,3})\b|\$\?\s*\n(\d{1,3})\b`)
	// statusWordRE finds that the expected behaviour speaks of an exit status at all.
	statusWordRE = regexp.MustCompile(`(?i)\bexit|\bnon-? ?zero\b|return code`)
	mentionRE    = regexp.MustCompile(`(?i)(?:\b(terraform|opentofu|tofu)\W{1,3}(?:version\W{1,3})?|[^\w.-])v?((?:0\.1[2-5]|1\.\d{1,2})\.\d{1,2}(?:-(?:alpha|beta|rc)\d*)?)\b`)
	tofuRE       = regexp.MustCompile(`\btofu \w|OpenTofu`)
	terraformRE  = regexp.MustCompile(`\bterraform \w|Terraform`)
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
	isTofu := d.Reported.IsTofu() || (d.Reported.IsZero() && len(tofuRE.FindAllString(content, -1)) > len(terraformRE.FindAllString(content, -1)))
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
	a.Claims = a.claims()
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
				rest, _ := withoutTyped(it.code)
				p.Code = append(p.Code, tidy(rest, false))
			case it.piece == nil:
				prose.WriteString(it.prose + "\n")
			case !holdsFiles(it.section), it.piece.isGenerated(), it.piece.kind == values && it.piece.name == "":
				p.Code = append(p.Code, it.piece.text)
			}
		}
		rest, answers := withoutTyped(prose.String())
		p.Prose, p.Code = p.Prose+tidy(rest, true), append(p.Code, answers...)
	}
	return p
}

// withoutTyped takes out of a text what was typed into a console, and also returns the line after each.
func withoutTyped(text string) (rest string, answers []string) {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if m := promptedRE.FindStringSubmatch(line); m != nil && isExpression(strings.TrimSpace(m[1])) {
			if lines[i] = ""; i+1 < len(lines) && !promptedRE.MatchString(lines[i+1]) {
				answers = append(answers, lines[i+1])
			}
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
		for _, m := range mentionRE.FindAllStringSubmatch(" "+line, most) {
			if m[1] == "" && tofu {
				m[1] = "tofu"
			}
			if r, err := release.Parse(strings.TrimSpace(m[1] + " " + m[2])); err == nil && !slices.Contains(a.Releases, r) && len(a.Releases) < most {
				a.Releases = append(a.Releases, r)
			}
		}
	}
}

func (a *Account) claims() Claims {
	actual := a.Actual.Prose
	if strings.TrimSpace(strings.Join(a.Actual.Texts(), "")) == "" {
		actual = a.Elsewhere.Prose
	}
	said := denialRE.ReplaceAllStringFunc(a.Title+"\n"+actual, func(s string) string { return hangRE.FindString(s) })
	expected := strings.Join(a.Expected.Texts(), "\n")
	complaint := a.Title + "\n" + actual + "\n" + a.Expected.Prose
	c := Claims{
		Crashes: crashRE.MatchString(said), Hangs: hangRE.MatchString(said), Fails: refusalRE.MatchString(said),
		Flaky:      flakyRE.MatchString(complaint + a.Elsewhere.Prose + a.Later.Prose),
		WantsError: expectsError(expected), WantsNoChanges: noChangesRE.MatchString(expected),
		AboutMessage: wordingRE.MatchString(complaint), AboutWarning: warnRE.MatchString(complaint),
		AboutSecret: leakRE.MatchString(complaint) || (secretRE.MatchString(complaint) && showsRE.MatchString(complaint)),
	}
	m := statusRE.FindStringSubmatch(actual + "\n" + strings.Join(a.Actual.Code, "\n"))
	if m == nil {
		return c
	}
	status, _ := strconv.Atoi(m[1] + m[2])
	// A CI log ends with the status of any failure, which is no complaint.
	failed := status != 0 && slices.ContainsFunc(a.Actual.Texts(), func(s string) bool { return len(observe.ReadPasted(s).Errors()) > 0 })
	if status <= 2 && (statusWordRE.MatchString(a.Title+expected) || (status == 0 && c.WantsError)) && (!failed || statusWordRE.MatchString(a.Title)) {
		c.WrongStatus = &status
	}
	return c
}
