package intake

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/markdown"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

var (
	markerRE   = text.Regexp(`(?m)^-- \S.* --[ \t\r]*$`)
	attachedRE = text.Regexp("(?i)scenario[^\n]{0,120}attached as(?: `([^`\n]{1,200}\\.txt)`|\\W+([\\w.-]+\\.txt)\\b)")
	headerRE   = text.Regexp(`(?im)^# *(?:symptom|affected|requires|reported) *:|^(?:! )?exec terraform `)
	fenceRE    = text.Regexp("(?m)^ {0,3}(?:```|~~~)")
)

// wholeScenario reports whether a text is a scenario already, and then returns it unchanged.
func (o Options) wholeScenario(content string) (Result, bool, error) {
	at := markerRE().FindStringIndex(content)
	if at == nil {
		at = []int{len(content)}
	}
	// A fence may be around a scenario, but none is inside its script.
	_, top, _ := strings.Cut(strings.TrimSpace(content[:at[0]]), "\n")
	if at[0] == len(content) {
		top = strings.TrimRight(top, "`~")
	}
	hasHeader := headerRE().MatchString(content[:min(at[0], 16<<10)])
	if (at[0] == len(content) && !hasHeader) || fenceRE().MatchString(top) {
		return Result{}, false, nil
	}
	result, err := o.asItIs(content)
	return result, err == nil || hasHeader, err
}

// embeddedScenario reports whether a text carries a scenario, as the output of tfrepro report does.
func (o Options) embeddedScenario(body string) (Result, bool, error) {
	if content, ok := markdown.Fenced(body, "txtar"); ok {
		result, err := o.asItIs(content)
		// Someone may also use the format only to list files.
		return result, err == nil || strings.Contains(body, "tfrepro"), err
	}
	return Result{}, false, nil
}

// attachedScenario reports whether a report's scenario is a text file beside it. tfrepro report names such a
// file, which then counts wherever in the thread it is. Any other must be attached to the report itself.
func (o Options) attachedScenario(ctx context.Context, body string, uploads []*upload) (Result, bool, error) {
	if m := attachedRE().FindStringSubmatch(body); m != nil && strings.Contains(body, "tfrepro") {
		name := m[1] + m[2]
		i := slices.IndexFunc(uploads, func(u *upload) bool { return u.IsUploadOf(name) })
		if i < 0 {
			return Result{}, true, fmt.Errorf("the report says that its scenario is attached as %s; download that file and import it", name)
		}
		var result Result
		data, err := uploads[i].content(ctx)
		if err == nil {
			result, err = o.asItIs(string(data))
		}
		if err != nil {
			err = fmt.Errorf("the attached %s cannot be used: %w", uploads[i].Name(), err)
		}
		return result, true, err
	}
	for _, u := range uploads {
		if u.Post > 0 || !u.IsText() || u.configName() != "" || u.isOutput() {
			continue
		}
		// fromAttachment notes a file that cannot be had.
		if data, err := u.content(ctx); err == nil && headerRE().Match(data[:min(len(data), 16<<10)]) {
			if result, ok, err := o.wholeScenario(string(data)); ok && err == nil {
				return result, true, nil
			}
		}
	}
	return Result{}, false, nil
}

func (o Options) asItIs(content string) (Result, error) {
	s, err := scenario.Parse("the scenario", []byte(content))
	if err != nil {
		return Result{}, err
	}
	return o.kept(s)
}

// kept takes someone else's scenario as it is, but for the header that confines it.
func (o Options) kept(s *scenario.Scenario) (Result, error) {
	s, err := s.Confined()
	if err != nil {
		return Result{}, err
	}
	p, err := script.Check(s)
	if err != nil {
		return Result{}, err
	}
	notes := draft.Hazards(p)
	if o.Title != "" || !o.Reported.IsZero() || len(slices.Concat(o.Steps, o.Symptoms)) > 0 || o.Schema != nil || o.RealSchemas {
		notes = append(notes, "this is a scenario already, and is kept as it is; the flags that describe the bug are not used")
	}
	return Result{Scenario: p.Scenario, Notes: notes}, nil
}
