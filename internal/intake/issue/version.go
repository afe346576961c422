package issue

import (
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/markdown"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/text"
)

const number = `v?(\d+\.\d+\.\d+(?:-(?:alpha|beta|rc)\d*)?)`

var (
	productRE  = text.Regexp(`(?i)\b(terraform|opentofu|tofu)(?: cli| core)?(?:[ _]version)?["*:` + "`" + ` ]+` + number)
	numberRE   = text.Regexp(`(?:^|[^\w.])` + number)
	providerRE = text.Regexp(`(?m)\+ provider[ .]([\w./-]+) v(\S+)|- (?:Installed|Using previously-installed) ([\w./-]+) v(\S+)`)
	// Other programs' versions, and the notice that a newer release is out.
	notReleaseRE = text.Regexp(`(?i)provider|latest version|^is \d|terragrunt|plugin`)
	tofuFormRE   = text.Regexp(`(?im)^#+ *OpenTofu Version`)
)

// versions finds the reported release, and the providers' versions.
func (r *report) versions(text string) {
	d := r.draft
	for line := range strings.Lines(text) {
		if strings.Contains(line, "+ provider") || strings.Contains(line, "nstalled ") {
			if m := providerRE().FindStringSubmatch(line); m != nil {
				d.SetVersion(m[1]+m[3], m[2]+m[4])
			}
		}
	}
	if !d.Reported.IsZero() {
		return
	}
	product := "terraform"
	if tofuFormRE().MatchString(text) {
		product = "tofu"
	}
	section := r.text(markdown.Version)
	var found []string
	for _, m := range productRE().FindAllStringSubmatch(section, 5) {
		found = append(found, m[1]+" "+m[2])
	}
	for line := range strings.Lines(section) {
		if m := numberRE().FindStringSubmatch(line); m != nil && len(found) == 0 && !notReleaseRE().MatchString(line) {
			found = append(found, product+" "+m[1])
		}
	}
	if len(found) == 0 {
		m := productRE().FindStringSubmatch(text)
		if m == nil {
			d.Notef("missing: the release that it was seen on; give it with --reported")
			return
		}
		found = append(found, m[1]+" "+m[2])
		d.Guessf("guessed the reported release from: %s", m[0])
	}
	var err error
	if d.Reported, err = release.Parse(found[0]); err != nil {
		d.Notef("the reported release is left out: %v", err)
	} else if len(found) > 1 && found[1] != found[0] {
		d.Notef("the report names several releases; took the first, %s", d.Reported)
	}
}
