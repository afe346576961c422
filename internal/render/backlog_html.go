package render

import (
	"html/template"
	"io"

	"github.com/tfrepro/tfrepro/internal/result"
)

// BacklogHTML writes the page of a sorted backlog. Its links are relative to the backlog's folder.
func BacklogHTML(w io.Writer, b result.Backlog) error {
	return template.Must(template.New("").Parse(`<!doctype html><meta charset="utf-8"><title>Backlog</title><ul>
{{range .Reports}}<li><a href="./{{.Name}}/reply.md">{{.Name}}</a> {{.Title}}: {{.Pile.Heading}}. {{.Why}}
{{end}}</ul>`)).Execute(w, b)
}
