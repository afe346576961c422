package issue

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/markdown"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A reading settles what a report's text leaves open. The zero reading is that of Read.
type reading struct {
	// observed says that a run will choose the symptom.
	observed bool
	// loose takes steps from sentences that name no command, and makes the most of fragments.
	loose       bool
	versionsAre versions
	// only, unless it is 0, is the number of the one block of configuration to take, with the modules that it calls.
	only int
	// evaluates types the expressions that the prose speaks of into a console, after the steps.
	evaluates bool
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

// Readings returns the drafts that a report and its comments can be read as, the likeliest first.
// blank has what the user gave. A note in each says how it was read; some may turn out the same.
func Readings(blank *draft.Draft, body string, comments []string) (drafts []*draft.Draft) {
	const mostBlocks, mostComments = 5, 12
	try := func(base *draft.Draft, content string, how reading, note string) *draft.Draft {
		how.observed = true
		d := base.Clone()
		if note != "" {
			d.Notef("%s", note)
		}
		if read(&report{draft: d, reading: how}, content) != nil {
			return nil
		}
		drafts = append(drafts, d)
		return d
	}
	first := try(blank, body, reading{loose: true}, "")
	try(blank, body, reading{}, "")
	inOrder := func(base *draft.Draft, content string) {
		try(base, content, reading{loose: true, versionsAre: wholeInTurn}, "each later version of the configuration is taken to replace the one before")
		try(base, content, reading{loose: true, versionsAre: partsInTurn}, "each later version of the configuration is taken to show only what changes")
	}
	inOrder(blank, body)
	// A comment's configuration goes with its own steps, or else with the report's.
	withSteps := blank.Clone()
	if read(&report{draft: withSteps, reading: reading{observed: true, loose: true}, configElsewhere: true}, body) == nil {
		withSteps.Files, withSteps.Steps = nil, slices.DeleteFunc(withSteps.Steps, func(c shell.Command) bool { return c.Kind != shell.Terraform })
		if first == nil && slices.ContainsFunc(withSteps.Steps, needsNoConfig) {
			drafts = append(drafts, withSteps.Clone())
		}
	}
	alone := blank.Clone()
	alone.Title, alone.Reported, alone.Versions, alone.Check = withSteps.Title, withSteps.Reported, withSteps.Versions, withSteps.Check
	for i, comment := range comments[:min(len(comments), mostComments)] {
		note := fmt.Sprintf("the configuration is that of comment %d", i+1)
		if try(alone, comment, reading{loose: true}, note) != nil {
			try(withSteps, comment, reading{loose: true}, note)
			inOrder(alone, comment)
			continue
		}
		d := alone.Clone()
		d.Notef("the steps are those of comment %d", i+1)
		if read(&report{draft: d, reading: reading{observed: true, loose: true}, configElsewhere: true}, comment) != nil || !slices.ContainsFunc(d.Steps, draft.IsRun) {
			continue
		}
		if first != nil {
			d.Files, d.Dir = first.Clone().Files, first.Dir
		}
		if first != nil || slices.ContainsFunc(d.Steps, needsNoConfig) {
			drafts = append(drafts, d)
		}
	}
	try(blank, body, reading{loose: true, evaluates: true}, "the expressions that the report speaks of are typed into a console")
	for n := 1; n <= mostBlocks; n++ {
		try(blank, body, reading{loose: true, only: n}, fmt.Sprintf("only block %d of the report's configuration is used", n))
	}
	try(blank, body, reading{loose: true, everySection: true}, "the configuration under every heading is used")
	if len(comments) > 0 {
		try(blank, Joined(body, comments), reading{loose: true}, "the configuration of the report and of its comments is used together")
	}
	return drafts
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
	if !r.loose {
		return
	}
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

var moduleCommentRE = regexp.MustCompile(`(?im)^(?:#|//|/\*).*(?:\bmodule|\bchild|\broot|\w/\w).*\n`)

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
		leads := append([]string{p.lead}, moduleCommentRE.FindAllString(p.text, -1)...)
		for i, source := range moduleCommentRE.Split(p.text, -1) {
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
			r.draft.Notef("the report has arguments with no block around them; they became local values and outputs")
		}
	}
}

var (
	promptedRE = regexp.MustCompile(`(?m)^[ \t]*> +(\S.*)$`)
	callRE     = regexp.MustCompile(`^[\w:]+\(`)
)

// isExpression reports whether a text is an expression that does more than name something.
func isExpression(s string) bool {
	_, parses := parse("x = " + s + "\n")
	isOther := shell.Starts(s) || fileNameRE.MatchString(s+" ") || strings.HasPrefix(s, "[!") // the last is a quote's label, such as [!TIP]
	return parses && (callRE.MatchString(s) || (strings.ContainsAny(s, `([{"?=+*/%-.`) && !isOther))
}

// expressionsIn returns the expressions in the input of a console, each on one line.
func expressionsIn(input string) (expressions []string) {
	pending := ""
	for line := range strings.Lines(input) {
		if pending = strings.TrimSpace(pending + " " + strings.TrimSpace(line)); pending != "" && nesting(pending)+strings.Count(pending, "(")-strings.Count(pending, ")") <= 0 {
			expressions, pending = append(expressions, pending), ""
		}
	}
	return slices.DeleteFunc(expressions, func(e string) bool { return e == "exit" })
}

// findConsole makes a step of the expressions in a report that has a console session and no command for
// it, or has nothing else to run.
func (r *report) findConsole() {
	hasConfig := slices.ContainsFunc(r.items, func(it item) bool { return it.piece != nil && it.piece.isTerraform() })
	var prompted, loose []string
	if r.evaluates {
		loose = r.resourcesInConsole()
	}
	for _, it := range r.items {
		if it.section == markdown.Expected || it.section == markdown.Context {
			continue
		}
		for _, m := range promptedRE.FindAllStringSubmatch(it.code+it.prose, 20) {
			prompted = append(prompted, strings.TrimSpace(m[1]))
		}
		if code := strings.TrimSpace(it.code); callRE.MatchString(code) {
			loose = append(loose, expressionsIn(code)[:min(1, len(expressionsIn(code)))]...)
		}
		for _, m := range spanRE.FindAllStringSubmatch(it.prose, 8) {
			if code := strings.TrimPrefix(m[1], "> "); callRE.MatchString(code) && !strings.HasSuffix(code, "()") {
				loose = append(loose, code)
			}
		}
		if it.section == markdown.Actual && r.evaluates {
			loose = append(loose, strings.TrimSuffix(typedRE.FindString(it.prose), "."))
		}
	}
	if len(prompted) == 0 && (!hasConfig || r.evaluates) {
		prompted = loose
	}
	for _, e := range prompted {
		if isExpression(e) && !slices.Contains(r.typed, e) {
			r.typed = append(r.typed, e)
		}
	}
}

var resourceRE = regexp.MustCompile(`\b(\w+\.[\w-]+)(?:\.\w+)*`)

// resourcesInConsole returns the references to declared resources in an actual behaviour that speaks of the console.
func (r *report) resourcesInConsole() (references []string) {
	actual := r.text(markdown.Actual)
	if !mentions(actual, "console") {
		return nil
	}
	for _, m := range resourceRE.FindAllStringSubmatch(actual, 20) {
		if slices.ContainsFunc(r.items, func(it item) bool { return it.piece != nil && slices.Contains(declares(it.piece.blocks...), m[1]) }) {
			references = append(references, m[0])
		}
	}
	return references
}

// withConsole gives the steps the expressions that findConsole found, one step for each, since a
// console that reads from a pipe prints only its last result.
func (r *report) withConsole(actions []action) (all []action) {
	isConsole := func(a action) bool { return a.command != nil && a.command.Subcommand() == "console" }
	if len(actions) == 0 && r.evaluates && len(r.resourcesInConsole()) > 0 { // a resource has no value before that
		actions = append(actions, action{command: new(shell.Run("apply"))})
	}
	if len(r.typed) > 0 && !slices.ContainsFunc(actions, isConsole) {
		actions = append(actions, action{command: new(shell.Run("console"))})
	}
	for _, a := range actions {
		if !isConsole(a) {
			all = append(all, a)
			continue
		}
		expressions := expressionsIn(a.command.Stdin)
		if len(expressions) < 2 && len(r.typed) > len(expressions) && len(slices.DeleteFunc(slices.Clone(actions), func(a action) bool { return !isConsole(a) })) == 1 {
			expressions = r.typed
		}
		for _, e := range expressions {
			step := *a.command
			step.Stdin, step.MayFail = e+"\n", true
			all = append(all, action{command: &step})
		}
		if len(expressions) == 0 {
			all = append(all, a)
		}
	}
	return all
}
