package cli

import (
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// addSources gives a document what a page needs and merge could not find out: the scenarios, and the
// results without their secrets.
func addSources(d *result.Document, programs []*script.Program) {
	d.Sources = result.Sources{}
	secrets := map[string]secret.List{}
	for _, p := range programs {
		secrets[p.Name] = secret.Find(p)
		d.Sources[p.Name] = sourceOf(p, secrets[p.Name])
	}
	for i, r := range d.Results {
		if list := secrets[r.Scenario]; len(list) > 0 {
			d.Results[i].Redact(list.Scrub)
		}
	}
}

// sourceOf returns as much of a scenario as may be posted, and as a page has room for.
func sourceOf(p *script.Program, secrets secret.List) result.Source {
	if p.IsPrivate() {
		return result.Source{Private: true}
	}
	var source result.Source
	scrub := func(s string) string {
		scrubbed := secrets.Scrub(s)
		source.Redacted = source.Redacted || scrubbed != s
		return scrubbed
	}
	room := 64 << 10
	source.Script = text.Clip(scrub(p.Script), room)
	for _, f := range p.Files {
		file := result.SourceFile{Name: scrub(f.Name)}
		switch {
		case f.Included:
			file.Omitted = "it is a live file of the repository"
		case p.Sandbox && !tfconfig.IsConfig(f.Name): // such as a state or a variable file, which the user may never have read
			file.Omitted = "it is imported, and is not configuration"
		case !text.IsText(f.Data):
			file.Omitted = "it is not text"
		case len(f.Data) > room:
			file.Omitted = "it is too long"
		default:
			file.Text, room = scrub(string(f.Data)), room-len(f.Data)
		}
		source.Files = append(source.Files, file)
	}
	return source
}
