package issue

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/markdown"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A reading settles what a report's text leaves open. The zero reading is that of Read.
type reading struct {
	versionsAre versions
	// only, unless it is 0, is the number of the one block of configuration to take, with the modules that it calls.
	only int
	// everySection also takes the configuration under the actual and the expected behaviour.
	everySection bool
}

// versions says what two blocks that declare the same thing are to each other.
type versions int

const (
	asTold      versions = iota // what the words around them say
	wholeInTurn                 // the later is applied next, in place of the earlier
	partsInTurn                 // the later is applied next, and what it leaves out stays
)

// A Reading is one draft that a report can be read as. How says in what way, and is "" for the first.
type Reading struct {
	*draft.Draft
	How string
}

// Readings returns the drafts that a report and its comments can be read as, the likeliest first.
// blank has what the user gave. Some may turn out the same.
func Readings(blank *draft.Draft, body string, comments []string) (all []Reading) {
	const mostBlocks, mostComments = 5, 12
	try := func(base *draft.Draft, content string, r reading, how string) bool {
		d := base.Clone()
		if read(&report{draft: d, reading: r}, content) != nil {
			return false
		}
		all = append(all, Reading{d, how})
		return true
	}
	inTurn := func(base *draft.Draft, content, how string) {
		try(base, content, reading{versionsAre: wholeInTurn}, how+"each later version of the configuration replaces the one before")
		try(base, content, reading{versionsAre: partsInTurn}, how+"each later version of the configuration shows only what changes")
	}
	stepsOf := func(base *draft.Draft, content string) *draft.Draft {
		d := base.Clone()
		_ = ReadWithoutConfig(d, content) // then it has no steps
		d.Files, d.Steps = nil, slices.DeleteFunc(d.Steps, func(c shell.Command) bool { return c.Kind == shell.Write })
		return d
	}
	hasConfig, steps := try(blank, body, reading{}, ""), stepsOf(blank, body)
	if inTurn(blank, body, ""); !hasConfig && slices.ContainsFunc(steps.Steps, needsNoConfig) {
		all = append(all, Reading{Draft: steps.Clone()})
	}
	alone := blank.Clone()
	alone.Title, alone.Reported, alone.Versions = steps.Title, steps.Reported, steps.Versions
	for i, comment := range comments[:min(len(comments), mostComments)] {
		// A comment's configuration goes with its own steps, or else with the report's.
		if how := fmt.Sprintf("the configuration is that of comment %d", i+1); try(alone, comment, reading{}, how) {
			try(steps, comment, reading{}, how)
			inTurn(alone, comment, how+", and ")
		} else if d := stepsOf(alone, comment); slices.ContainsFunc(d.Steps, needsNoConfig) || (hasConfig && slices.ContainsFunc(d.Steps, draft.IsRun)) {
			if hasConfig {
				d.Files, d.Dir = all[0].Clone().Files, all[0].Dir
			}
			all = append(all, Reading{d, fmt.Sprintf("the steps are those of comment %d", i+1)})
		}
	}
	for n := 1; n <= mostBlocks; n++ {
		try(blank, body, reading{only: n}, fmt.Sprintf("only block %d of the report's configuration is used", n))
	}
	try(blank, body, reading{everySection: true}, "the configuration under every heading is used")
	if len(comments) > 0 {
		try(blank, Joined(body, comments), reading{}, "the configuration of the report and of its comments is used together")
	}
	return all
}

// Joined returns a thread as one report.
func Joined(body string, comments []string) string {
	return strings.Join(append([]string{body}, comments...), "\n\n### Description\n\n")
}

// needsNoConfig reports whether a step can show a bug in an empty folder.
func needsNoConfig(c shell.Command) bool {
	if c.Subcommand() == "console" {
		return c.Stdin != ""
	}
	return draft.IsRun(c) && (len(c.Args) > 1 || !slices.Contains([]string{"plan", "apply", "destroy", "refresh", "validate", "test"}, c.Subcommand()))
}

// reinterpret changes the items as the reading says.
func (r *report) reinterpret() {
	if strings.Contains(r.text(markdown.Steps, markdown.Description, markdown.Config, markdown.Actual), "generate-config-out") {
		r.items = slices.DeleteFunc(r.items, func(it item) bool { return it.piece != nil && it.piece.isGenerated() })
	}
	r.splitModules()
	r.wrapFragments()
	r.findConsole()
	if r.only == 0 {
		return
	}
	isRoot := func(it item) bool {
		return it.piece != nil && it.piece.kind == config && it.piece.dir() == "." && len(declares(it.piece.blocks...)) > 0
	}
	n, calls := 0, false
	for _, it := range r.items {
		if isRoot(it) {
			if n++; n == r.only {
				calls, it.piece.before = len(tfconfig.Calls(it.piece.body())) > 0, nil
			}
		}
	}
	n = 0
	for i, it := range r.items {
		if !isRoot(it) {
			continue
		}
		// A block that calls nothing may be the module of the one that is taken.
		if n++; n == r.only {
			r.items[i].section = markdown.Config
		} else if !calls || len(tfconfig.Calls(it.piece.body())) > 0 {
			r.items[i].piece = nil
		}
	}
	if n < max(2, r.only) {
		r.items = nil // there is no such reading
	}
}

var moduleCommentRE = text.Regexp(`(?im)^(?:#|//|/\*).*(?:\bmodule|\bchild|\broot|\w/\w).*\n`)

// splitModules divides a block that calls a local module at its comments about modules, since the
// module may be in the same block. Parts that turn out to be no module are joined again.
func (r *report) splitModules() {
	var items []item
	for _, it := range r.items {
		p := it.piece
		isLocal := func(c tfconfig.Call) bool { _, local := c.Dir("."); return local }
		if p == nil || p.kind != config || p.name != "" || p.before != nil || !slices.ContainsFunc(tfconfig.Calls(p.body()), isLocal) {
			items = append(items, it)
			continue
		}
		var parts []item
		leads := append([]string{p.lead}, moduleCommentRE().FindAllString(p.text, -1)...)
		for i, source := range moduleCommentRE().Split(p.text, -1) {
			if _, parses := parse(source); !parses {
				parts = []item{it}
				break
			} else if part := newPiece("", source); part != nil {
				part.lead = leads[i]
				parts = append(parts, item{section: it.section, piece: part})
			}
		}
		items = append(items, parts...)
	}
	r.items = items
}

// splitQueries takes the list blocks out of configuration that has no name, since only a query file may hold them.
func (r *report) splitQueries() {
	for i, it := range slices.Backward(r.items) {
		p := it.piece
		if p == nil || (p.kind != config && p.kind != query) || p.name != "" || p.before != nil {
			continue
		}
		var lists, rest string
		at := 0
		for _, b := range p.blocks {
			if span := b.Range(); b.Type == "list" && at <= span.Start.Byte && span.Start.Byte < span.End.Byte && span.End.Byte <= len(p.text) {
				lists, rest, at = lists+p.text[span.Start.Byte:span.End.Byte]+"\n\n", rest+p.text[at:span.Start.Byte], span.End.Byte
			}
		}
		if lists == "" {
			continue
		}
		if queries, others := newPiece("", lists), newPiece("", rest+p.text[at:]); queries != nil && others != nil {
			queries.lead, others.lead, others.mended = p.lead, p.lead, p.mended
			r.items[i].piece = others
			r.items = slices.Insert(r.items, i+1, item{section: it.section, piece: queries})
		}
	}
}

// wrapFragments makes configuration of arguments that stand alone where the configuration should be.
func (r *report) wrapFragments() {
	if slices.ContainsFunc(r.items, func(it item) bool { return it.piece != nil && it.piece.isTerraform() }) {
		return
	}
	for i, it := range r.items {
		if it.piece == nil || it.piece.kind != values || it.piece.name != "" || !holdsFiles(it.section) || !strings.ContainsAny(it.piece.text, "(?") {
			continue
		}
		body, _ := parse(it.piece.text)
		source := "locals {\n" + it.piece.text + "}\n"
		for _, a := range tfconfig.Attributes(body) {
			source += fmt.Sprintf("\noutput %q {\n  value = local.%s\n}\n", a.Name, a.Name)
		}
		if p := newPiece("", source); p != nil {
			r.items[i].piece = p
			r.draft.Guessf("the report has arguments with no block around them; they became local values and outputs")
		}
	}
}
