package report

import (
	"fmt"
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
	if result.ReleaseOf(r.Release).IsTofu() {
		return OpenTofu
	}
	return Terraform
}
