package render

import (
	"html/template"
	"io"

	"github.com/tfrepro/tfrepro/internal/result"
)

// ImpactHTML writes a self-contained page with what each release changes for many scenarios.
func ImpactHTML(w io.Writer, i *result.Impact) error {
	return template.Must(template.New("").Parse(`<!doctype html><meta charset="utf-8"><title>{{.Name}}</title>
{{range .Effects}}<h2>{{.Before}} → {{.After}}</h2><ul>{{range .Broke}}<li>Broke: {{.Says}}{{end}}{{range .Fixed}}<li>Fixed: {{.Says}}{{end}}
{{range .Differs}}<li>{{.Difference}}{{end}}</ul>{{end}}`)).Execute(w, i)
}
