package render

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

//go:embed page.html
var pageTemplate string

// HTML writes one self-contained page: a heat map of scenarios by releases, in which a cell opens
// its transcript.
func HTML(w io.Writer, results []result.Result) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"headline":   headline,
		"link":       Link,
		"transcript": func(r result.Result) string { return text.Clip(Transcript(r), 48<<10) },
		"symbol": func(r result.Result) string {
			return map[string]string{".": "·", "B": "✖", "b": "◐", "-": "–", "E": "?"}[glyph(r)]
		},
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	m := newMatrix(results)
	return page.Execute(w, struct {
		Tally    string
		Releases []release.Build
		Rows     []row
	}{Tally(results), m.Releases, m.Rows})
}
