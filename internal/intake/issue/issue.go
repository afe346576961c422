// Package issue recovers files, steps and a symptom from the text of a bug report.
//
// The report is first cut into items: lines of prose, commands, output, and pieces of configuration
// (items.go, segment.go, piece.go). The pieces get names and folders (names.go), prose and commands
// become actions (prose.go, steps.go), and a timeline puts later versions of a file between the
// commands (timeline.go, files.go, edit.go). All of it goes by patterns of words, so the draft is
// unconfirmed, and a caller that can run drafts also gets the other ways to read the report (readings.go).
//
// What the reporter saw and expected is an Account (account.go). Choosing a symptom from it is the job of
// package judge.
package issue

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/markdown"
	"github.com/tfrepro/tfrepro/internal/text"
)

// ErrNoConfig is the reason for refusing a report that leaves nothing to run.
var ErrNoConfig = errors.New("the report has no configuration")

// maxPieces bounds the blocks of configuration in a report, which are compared with each other.
const maxPieces = 1000

var (
	titleRE = text.Regexp(`^\s*(?:# +|(?i:title):\s+)(\S.*)`)
	linkRE  = text.Regexp(`(?m)^(?i:url|link|issue):\s+(https://\S+/issues/\d+)\s*$`)
	// A name with a blank to fill in, such as prod-<region>.tfvars, can do with the blank's own word.
	blankInNameRE = text.Regexp(`([\w=][-_/=])<(\w+)>([-_./]\w)`)
	// A repository, a gist or an attachment.
	elsewhereRE = text.Regexp(`https://[^\s)>\]"]+`)
)

// Read fills a draft from a report. What the draft already has is the user's, and is kept.
func Read(d *draft.Draft, content string) error { return read(&report{draft: d}, content) }

// ReadWithoutConfig is Read for a report whose configuration comes from elsewhere. The only files
// that it takes from the text are those with values or data.
func ReadWithoutConfig(d *draft.Draft, content string) error {
	return read(&report{draft: d, configElsewhere: true}, content)
}

func read(r *report, content string) error {
	d := r.draft
	content, err := r.parse(content)
	if err != nil {
		return err
	}
	isConfig := func(it item) bool { return it.piece != nil && it.piece.isTerraform() }
	r.reinterpret()
	if r.configElsewhere {
		r.items = slices.DeleteFunc(r.items, isConfig)
	} else if !slices.ContainsFunc(r.items, isConfig) {
		return r.refusal()
	}
	r.heading(content)
	d.Unconfirmed = true
	return r.assemble()
}

// parse cuts a text into items, and returns it without its logs and with plain white space.
func (r *report) parse(content string) (string, error) {
	content = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ",
		"\u200b", "", "\x00", "").Replace(strings.ToValidUTF8(content, "\uFFFD"))
	content = blankInNameRE().ReplaceAllString(markdown.WithoutStamps(withoutLogs(text.StripColour(content))), "$1$2$3")
	blocks, err := markdown.Parse(content, markdown.Description)
	if err != nil {
		return "", err
	}
	err = r.classify(blocks, 0)
	r.splitQueries()
	return content, err
}

// heading finds the title, the link and the releases.
func (r *report) heading(content string) {
	d := r.draft
	if m := titleRE().FindStringSubmatch(content); m != nil && d.Title == "" && !configStartRE().MatchString(strings.TrimSpace(content[len(m[0]):])) {
		if _, isHeading := markdown.SectionOf(m[1]); !isHeading && !fileNameRE().MatchString(m[1]) {
			d.Title = m[1]
		}
	}
	if m := linkRE().FindStringSubmatch(content); m != nil && d.Issue == "" {
		d.Issue = m[1]
	}
	r.versions(content)
}

func (r *report) refusal() error {
	if link := elsewhereRE().FindString(r.text(markdown.Config, markdown.Steps)); link != "" {
		return fmt.Errorf("%w in its text; it links to %.200s, so download that and import the folder or the zip", ErrNoConfig, link)
	}
	return fmt.Errorf("%w: no part of it reads as Terraform blocks; ask the reporter for their .tf files", ErrNoConfig)
}

// text returns the prose and the output in some sections.
func (r *report) text(sections ...markdown.Section) string {
	var b strings.Builder
	for _, it := range r.items {
		if slices.Contains(sections, it.section) && it.piece == nil {
			b.WriteString(it.prose + it.code + "\n")
		}
	}
	return b.String()
}
