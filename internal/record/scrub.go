package record

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A content is text that a scenario holds.
type content []string

func (c content) has(word string) bool {
	return slices.ContainsFunc(c, func(s string) bool { return text.Mentions(s, word) })
}

// stored returns the steps' files, states and arguments as they are now, and what the providers have answered so far.
func (b *builder) stored() content {
	all := text.Set{}
	for _, s := range b.steps {
		for _, data := range slices.AppendSeq(slices.Collect(maps.Values(s.Files)), maps.Values(s.Outside)) {
			all[string(data)] = true
		}
		all[string(s.State)], all[fmt.Sprint(s.Args, s.Variables)] = true, true
	}
	var answered strings.Builder
	for _, p := range b.providers {
		for _, a := range p.answers {
			if a.Operation != recording.Call {
				answered.WriteString(string(a.Prior + a.Config + a.Result + a.Changes))
			}
		}
	}
	return append(slices.Collect(maps.Keys(all)), answered.String())
}

// scrubAnswers takes out of the providers' answers what they repeat of values that are never stored. It returns the same
// for other text.
func (b *builder) scrubAnswers() *strings.Replacer {
	const shortest = 6 // a shorter setting is an ordinary word or number of the message too
	stored, withheld := b.stored(), text.Set{}
	for _, p := range b.providers {
		maps.Copy(withheld, p.transcriber.Settings)
	}
	maps.DeleteFunc(withheld, func(value string, _ bool) bool { return stored.has(value) }) // a region, say, is in many an answer
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(withheld), func(x, y string) int { return cmp.Or(len(y)-len(x), strings.Compare(x, y)) }) {
		if len(value) >= shortest {
			pairs = append(pairs, value, recording.Withheld)
		}
	}
	scrub, exposed := strings.NewReplacer(pairs...), b.exposedFunctions()
	for _, p := range b.providers {
		p.answers = slices.DeleteFunc(p.answers, func(a *recording.Answer) bool {
			return a.Operation == recording.Call && (exposed[a.Type] || exposed[inTemplate]) && !stored.hasArguments(a.Config)
		})
		for _, a := range p.answers {
			for i, d := range a.Diagnostics {
				if at := slices.IndexFunc(d.Path, func(s recording.Step) bool { return s.Key != nil && withheld[*s.Key] }); at >= 0 {
					d.Path = d.Path[:at]
				}
				d.Summary, d.Detail = scrub.Replace(d.Summary), scrub.Replace(d.Detail)
				a.Diagnostics[i] = d
			}
			for i := range a.Progress {
				a.Progress[i] = scrub.Replace(a.Progress[i])
			}
			a.Crash = scrub.Replace(a.Crash)
		}
	}
	return scrub
}

// hasArguments reports whether the content has all that a function was given.
func (c content) hasArguments(arguments recording.Value) bool {
	for _, argument := range arguments.Members() {
		if slices.ContainsFunc(argument.Texts(), func(s string) bool { return s != "" && !c.has(s) }) {
			return false
		}
	}
	return true
}

// inTemplate stands for every function, since a template may call any.
const inTemplate = ""

// callRE matches the call of a provider's function or of a template. Its group is the function's name, or inTemplate.
var callRE = text.Regexp(functionPattern + `|\btemplate(?:file|string)\s*\(`)

// exposedFunctions names the providers' functions that may have been given what is never stored: one of their
// calls was taken out, or is made with what is ephemeral. A provider is not told which arguments are.
func (b *builder) exposedFunctions() text.Set {
	exposed, seen := text.Set{}, map[*configuration]bool{}
	for _, s := range b.steps {
		if seen[s.original] {
			continue
		}
		seen[s.original] = true
		for _, doc := range s.original.Docs {
			for _, m := range callRE().FindAllSubmatch(doc.Src, -1) {
				if bytes.Count(doc.Src, m[0]) > bytes.Count(s.Files[doc.Name], m[0]) {
					exposed[string(m[1])] = true
				}
			}
		}
		for _, d := range s.original.mayBeEphemeral() {
			for _, m := range callRE().FindAllStringSubmatch(d.Doc.Text(d.Range()), -1) {
				exposed[m[1]] = true
			}
		}
	}
	return exposed
}

// mayBeEphemeral returns the declarations that are ephemeral, or may use a value that is.
func (c *configuration) mayBeEphemeral() []*tfconfig.Decl {
	users := map[tfconfig.ID][]tfconfig.ID{}
	var sources []tfconfig.ID
	for _, d := range c.All {
		if isEphemeral(d) {
			sources = append(sources, d.ID)
		}
		for _, r := range d.Refs {
			for _, id := range append(slices.Clone(r.Inner), r.Target) {
				if strings.HasPrefix(id.Addr, "local.") || slices.ContainsFunc(c.Declared(id), isEphemeral) { // nothing else hands one on
					users[id] = append(users[id], d.ID)
				}
			}
		}
	}
	reached := tfconfig.Reach(users, sources)
	return slices.DeleteFunc(slices.Clone(c.All), func(d *tfconfig.Decl) bool { return !reached[d.ID] })
}

func isEphemeral(d *tfconfig.Decl) bool {
	return d.Block.Type == "ephemeral" || ((d.Block.Type == "variable" || d.Block.Type == "output") && d.Setting("ephemeral") == "true")
}
