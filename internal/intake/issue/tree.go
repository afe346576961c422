package issue

import (
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tfrepro/tfrepro/internal/intake/markdown"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var branchRE = regexp.MustCompile("(?m)^([ │|]*)[├└|`+\\\\](?:──+|--+) *([\\w.-]+)")

// placeByTree moves a piece that has only a file name to the folder that a pasted listing of tree
// shows it in. A name that the listing has twice says nothing.
func (r *report) placeByTree(pieces []*piece) {
	type level struct {
		indent int
		path   string
	}
	places := map[string][]string{}
	var open []level
	for _, m := range branchRE.FindAllStringSubmatch(r.text(markdown.Description, markdown.Config, markdown.Steps), 1000) {
		at := level{utf8.RuneCountInString(m[1]), m[2]}
		for len(open) > 0 && open[len(open)-1].indent >= at.indent {
			open = open[:len(open)-1]
		}
		if len(open) > 0 {
			at.path = path.Join(open[len(open)-1].path, m[2])
		}
		open, places[m[2]] = append(open, at), append(places[m[2]], at.path)
	}
	for _, p := range pieces {
		if found := places[p.name]; len(found) == 1 && strings.Contains(found[0], "/") && tfconfig.IsConfig(p.name) {
			p.name = found[0]
		}
	}
}
