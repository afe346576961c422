package guess

import (
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A tracer searches, nearest first, for a guess among the values that go into an expression.
type tracer struct {
	scenario *scenario.Scenario
	model    *tfconfig.Model
	standin  *tfconfig.Doc

	about topic
	todo  []argument
	seen  map[argument]bool
}

// A topic is what an error finds wrong with a value.
type topic int

const (
	itsContent topic = iota
	beingUnknown
	beingSensitive
)

func topicOf(d observe.Diagnostic) topic {
	switch {
	case d.Is(observe.NotYetKnown):
		return beingUnknown
	case d.Is(observe.SensitiveOutput):
		return beingSensitive
	}
	return itsContent
}

// An argument is one at any depth of a declaration.
type argument struct {
	*tfconfig.Decl
	attr *hclsyntax.Attribute
}

func newTracer(s *scenario.Scenario) *tracer {
	var docs []*tfconfig.Doc
	for _, f := range s.Files {
		if tfconfig.IsConfig(f.Name) || path.Base(f.Name) == VariablesFile {
			docs = append(docs, tfconfig.ParseDoc(f.Name, f.Name, f.Data))
		}
	}
	declaration, _ := s.File(standin.FileName)
	return &tracer{scenario: s, model: tfconfig.NewModel(docs...), standin: tfconfig.ParseDoc(standin.FileName, standin.FileName, declaration.Data)}
}

func (t *tracer) behind(d observe.Diagnostic) (Guess, bool) {
	if d.Is(observe.ProviderAnswer) {
		return t.named(d)
	}
	if d.Is(observe.NamesProvider) {
		if g, ok := t.named(d); ok {
			return g, true
		}
	}
	if g, ok := t.firstStandin(); ok && d.Is(observe.ProgramFailed) {
		return g, true
	}
	t.about, t.todo, t.seen = topicOf(d), nil, map[argument]bool{}
	for _, c := range t.declarationsAt(d.File, d.Line) {
		if g, ok := t.start(c, d); ok {
			return g, true
		}
	}
	if path.Base(d.File) == VariablesFile {
		for _, doc := range t.model.Docs {
			if doc.Kind == tfconfig.Values {
				return t.at("a variable", doc.Name, d.Line), true
			}
		}
	}
	for ; len(t.todo) > 0; t.todo = t.todo[1:] {
		if g, ok := t.follow(t.todo[0]); ok {
			return g, true
		}
	}
	return Guess{}, false
}

func covers(r hcl.Range, line int) bool { return r.Start.Line <= line && line <= r.End.Line }

// declarationsAt returns what is declared on a line of a file that Terraform names from a root module.
// A file in JSON has no lines that the model knows, so all of it counts.
func (t *tracer) declarationsAt(file string, line int) []*tfconfig.Decl {
	file = strings.ReplaceAll(file, `\`, "/")
	names := map[string]bool{}
	for _, doc := range t.model.Docs {
		if len(t.model.Callers(doc.Home)) == 0 || doc.Home == "." {
			names[path.Join(doc.Home, file)] = true
		}
	}
	// The top is a root module only if no other is.
	if len(t.model.Callers(".")) > 0 && slices.ContainsFunc(t.model.Callers("."), func(c *tfconfig.Decl) bool { return c.Doc.Kind == tfconfig.Config }) {
		delete(names, path.Clean(file))
	}
	return slices.DeleteFunc(slices.Clone(t.model.Decls), func(c *tfconfig.Decl) bool {
		return !names[c.Doc.Name] || (!c.Doc.IsJSON && !covers(c.Range(), line))
	})
}

// start queues the arguments that an error is about. If it is about their schema, that is the guess.
func (t *tracer) start(c *tfconfig.Decl, d observe.Diagnostic) (Guess, bool) {
	if c.Local != nil {
		t.add(c, c.Local)
		return Guess{}, false
	}
	var names []string
	body := c.Block.Body
	for {
		i := slices.IndexFunc(body.Blocks, func(b *hclsyntax.Block) bool { return covers(b.Range(), d.Line) })
		if i < 0 {
			break
		}
		b := body.Blocks[i]
		if body = b.Body; b.Type == "dynamic" {
			names = append(names, b.Labels...)
			t.add(c, body.Attributes["for_each"])
		} else if b.Type != "content" && (b.Type != "config" || c.IsResource()) {
			names = append(names, b.Type)
		}
	}
	attributes := tfconfig.Attributes(body)
	i := slices.IndexFunc(attributes, func(a *hclsyntax.Attribute) bool { return covers(a.Range(), d.Line) })
	if i >= 0 {
		names = append(names, attributes[i].Name)
	}
	m, isStandin := t.typeOf(c)
	switch isMeta := len(names) > 0 && tfconfig.IsMeta(c.Block.Type, names[0]); {
	case isStandin && m.mark != ValuesMark && !isMeta && d.Is(observe.OfSchema):
		g, _ := t.member(m, names)
		return g, true
	case c.Block.Type == "variable":
		return t.variable(c)
	case i >= 0 && !c.Doc.IsJSON:
		t.add(c, attributes[i])
	case !isStandin || c.Doc.IsJSON: // a real provider, or a module, may have refused any of its arguments
		tfconfig.EachAttribute(body, func(a *hclsyntax.Attribute) { t.add(c, a) })
	}
	return Guess{}, false
}

func (t *tracer) add(c *tfconfig.Decl, a *hclsyntax.Attribute) {
	if next := (argument{c, a}); a != nil && !t.seen[next] {
		t.seen[next], t.todo = true, append(t.todo, next)
	}
}

// typeOf returns the marked type that a declaration configures.
func (t *tracer) typeOf(c *tfconfig.Decl) (marked, bool) {
	switch {
	case c.Block.Type == "provider":
		return t.lookUp(t.model.SourceOf(c.Dir, c.Name()), "arguments", "")
	case c.Provider() != "":
		return t.lookUp(t.model.SourceOf(c.Dir, c.Provider()), c.Block.Type, c.Block.Labels[0])
	}
	return marked{}, false
}

// follow returns a guess that an argument reads, and queues what else it reads.
func (t *tracer) follow(a argument) (g Guess, found bool) {
	for _, r := range a.Refs {
		if r.Attr != a.attr || r.IsAddress() {
			continue
		}
		if r.IsInstance() {
			t.add(a.Decl, a.Arg("for_each"))
		}
		names := attributeNames(r.Rest)
		if len(names) == 0 && r.Field != "" {
			names = []string{r.Field}
		}
		for _, target := range t.model.Declared(r.Target) {
			if g, ok := t.read(target, names); ok {
				return g, true
			}
		}
		for _, id := range r.Inner {
			for _, output := range t.model.Declared(id) {
				t.add(output, output.Arg("value"))
			}
		}
	}
	tfconfig.Walk(a.attr.Expr, func(e hclsyntax.Expression, _ []hclsyntax.Expression) {
		if call, ok := e.(*hclsyntax.FunctionCallExpr); ok && !found && t.about == itsContent {
			g, found = t.function(a.Dir, call.Name)
		}
		if self, ok := e.(*hclsyntax.ScopeTraversalExpr); ok && !found && self.Traversal.RootName() == "self" {
			g, found = t.read(a.Decl, attributeNames(self.Traversal))
		}
	})
	return g, found
}

func attributeNames(steps hcl.Traversal) (names []string) {
	for _, step := range steps {
		if attribute, ok := step.(hcl.TraverseAttr); ok {
			names = append(names, attribute.Name)
		}
	}
	return names
}

func (t *tracer) function(dir, name string) (Guess, bool) {
	if parts := strings.Split(name, "::"); len(parts) == 3 {
		if m, ok := t.lookUp(t.model.SourceOf(dir, parts[1]), "function", parts[2]); ok {
			g, _ := t.member(m, nil)
			return g, true
		}
	}
	return Guess{}, false
}

var (
	computedRE = text.Regexp(`\b(?:computed\s*=\s*true|(?:value|default)\s*=)`)
	// lateRE matches an argument that is unknown only because the configuration is silent, and a
	// computed block. The real provider may know either in the plan.
	lateRE            = text.Regexp(`\boptional\s*=\s*true|settings\s*{[^}]*computed`)
	markedSensitiveRE = text.Regexp(`\bsensitive\s*=\s*true`)
	// plainRE matches a declaration that changes no value that it is given.
	plainRE = text.Regexp(`^(?:string|number|bool|any)$`)
)

// read returns the guess in an attribute of a declaration, or queues what the attribute is set from.
func (t *tracer) read(c *tfconfig.Decl, names []string) (Guess, bool) {
	switch m, isStandin := t.typeOf(c); {
	case c.Local != nil:
		t.add(c, c.Local)
	case c.Block.Type == "variable":
		return t.variable(c)
	case c.Block.Type == "module":
		t.add(c, c.Arg("for_each"))
		t.add(c, c.Arg("count"))
	case isStandin:
		g, declared := t.member(m, names)
		var set *hclsyntax.Attribute
		if len(names) > 0 {
			set = c.Arg(names[0])
		}
		t.add(c, set)
		t.add(c, c.Arg("for_each"))
		t.add(c, c.Arg("count"))
		switch t.about {
		case beingUnknown:
			return g, lateRE().MatchString(declared) && !slices.Equal(names, []string{"id"})
		case beingSensitive:
			return g, m.mark == TypesMark && markedSensitiveRE().MatchString(declared)
		}
		asGiven := set != nil && (!computedRE().MatchString(declared) || tfconfig.String(set.Expr) != "") &&
			(m.mark == ValuesMark || plainRE().MatchString(declared) || tfconfig.String(set.Expr) != "")
		return g, !asGiven
	default:
		file := path.Join(c.Dir, RemoteStateFile)
		if _, ok := t.scenario.File(file); ok && strings.HasPrefix(c.Addr, "data.terraform_remote_state.") && t.about == itsContent {
			return t.at("the outputs of "+c.Addr, file, 1), true
		}
		c.EachAttribute(func(a *hclsyntax.Attribute) { t.add(c, a) })
	}
	return Guess{}, false
}

// variable returns the made-up value of a variable, or queues the arguments that give it one.
func (t *tracer) variable(c *tfconfig.Decl) (Guess, bool) {
	for _, call := range t.model.Callers(c.Dir) {
		t.add(call, call.Arg(c.Name()))
	}
	if doc := t.model.Doc(path.Join(c.Dir, VariablesFile)); doc != nil && doc.Body.Attributes[c.Name()] != nil && t.about == itsContent {
		return t.at(c.Addr, doc.Name, doc.Body.Attributes[c.Name()].NameRange.Start.Line), true
	}
	line := markLine(t.scenario, ValueMark+c.Addr)
	return Guess{Subject: c.Addr, ScenarioLine: line}, line > 0 && t.about == itsContent && len(t.model.Callers(c.Dir)) == 0
}
