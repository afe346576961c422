package render

import (
	"embed"
	"html/template"
	"io"

	"github.com/tfrepro/tfrepro/internal/text"
)

// Every page is layout.html around a "body", with the one stylesheet and the one script inside it.
var (
	//go:embed pages/*.html
	pageTemplates embed.FS
	//go:embed pages/page.css
	pageStyle string
	//go:embed pages/page.js
	pageScript string
)

// writePage writes a self-contained page. files are the templates under pages/ that make its body from data.
func writePage[T any](w io.Writer, title string, data T, files ...string) error {
	paths := []string{"pages/layout.html"}
	for _, name := range files {
		paths = append(paths, "pages/"+name)
	}
	page, err := template.New("layout.html").Funcs(template.FuncMap{"count": text.Count, "plain": text.Plain}).ParseFS(pageTemplates, paths...)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		Title  string
		Style  template.CSS
		Script template.JS
		Data   T
	}{text.Plain(title), template.CSS(pageStyle), template.JS(pageScript), data})
}
