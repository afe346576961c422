package report

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/result"
)

// A Form is the product whose bug form a report fills in.
type Form string

// The forms. With AnyForm it is Terraform's, unless only OpenTofu shows the bug.
const (
	AnyForm   Form = ""
	Terraform Form = "Terraform"
	OpenTofu  Form = "OpenTofu"
)

// ParseForm reads the name of a form, which may be empty.
func ParseForm(name string) (Form, error) {
	switch strings.ToLower(name) {
	case "":
		return AnyForm, nil
	case "terraform":
		return Terraform, nil
	case "opentofu", "tofu":
		return OpenTofu, nil
	}
	return AnyForm, fmt.Errorf("%q is not a bug form; write terraform or opentofu", name)
}

func formOf(r result.Result) Form {
	if r.Build.IsTofu() {
		return OpenTofu
	}
	return Terraform
}

// A field is one text area of a form. The ids are those of bug_report.yml, and the same in both trackers.
type field struct {
	id, label, text string
	// language is set if the form puts the text into a code block itself.
	language string
}

// markdown returns the field as GitHub writes it into the issue.
func (f field) markdown() string {
	content := cmp.Or(f.text, "_No response_")
	if f.language != "" {
		content = fence(f.language, content)
	}
	return "### " + f.label + "\n\n" + strings.TrimSpace(content) + "\n"
}

// maxLink is a little less than the 8,191 bytes that GitHub takes in an address.
const maxLink = 8000

// link returns the address of the form with as many whole fields as it can hold, and the labels of the others.
// Each of those says what to paste, so that none is sent empty by mistake.
func (f Form) link(title string, fields []field) (address string, toPaste []string) {
	repository := map[Form]string{Terraform: "hashicorp/terraform", OpenTofu: "opentofu/opentofu"}[f]
	query := url.Values{"template": {"bug_report.yml"}}
	if title != "" {
		query.Set("title", fmt.Sprintf("%.256s", title))
	}
	build := func() string { return "https://github.com/" + repository + "/issues/new?" + query.Encode() }
	fields = slices.DeleteFunc(slices.Clone(fields), func(one field) bool { return one.text == "" })
	reminder := func(one field) string { return "PASTE HERE what the report has under " + one.label }
	for _, one := range fields {
		query.Set(one.id, reminder(one))
	}
	// The smallest go first, which leaves the fewest to paste.
	for _, one := range slices.SortedStableFunc(slices.Values(fields), func(a, b field) int { return len(a.text) - len(b.text) }) {
		if query.Set(one.id, one.text); len(build()) > maxLink {
			query.Set(one.id, reminder(one))
		}
	}
	for _, one := range fields {
		if query.Get(one.id) != one.text {
			toPaste = append(toPaste, one.label)
		}
	}
	return build(), toPaste
}
