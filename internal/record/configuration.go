package record

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A configuration is the files of a snapshot, parsed. It never changes.
type configuration struct {
	*tfconfig.Model
	files map[string][]byte
}

// parse takes the syntax trees of unchanged files from another configuration, which may be nil.
func parse(files map[string][]byte, before *configuration) *configuration {
	var docs []*tfconfig.Doc
	for _, name := range slices.Sorted(maps.Keys(files)) {
		switch {
		case !tfconfig.IsConfig(name):
		case before != nil && before.Doc(name) != nil && string(before.files[name]) == string(files[name]):
			docs = append(docs, before.Doc(name))
		default:
			docs = append(docs, tfconfig.ParseDoc(name, name, files[name]))
		}
	}
	return &configuration{tfconfig.NewModel(docs...), files}
}

func digest(files map[string][]byte) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		parts = append(parts, name, string(files[name]))
	}
	return fsx.Hash(parts...)
}

// edited returns the files with some edits made.
func edited(files map[string][]byte, edits []tfconfig.Edit) map[string][]byte {
	byFile := map[string][]tfconfig.Edit{}
	for _, e := range edits {
		byFile[e.File] = append(byFile[e.File], e)
	}
	files = maps.Clone(files)
	for name, edits := range byFile {
		files[name] = tfconfig.Splice(files[name], edits)
	}
	return files
}

// variable returns a variable of the root module, or nil.
func (c *configuration) variable(name string) *tfconfig.Decl {
	for _, d := range c.Declared(tfconfig.ID{Dir: ".", Addr: "var." + name}) {
		return d
	}
	return nil
}

// takesText reports whether -var and TF_VAR_ give a variable their text as it is, and not as an expression.
func takesText(variable *tfconfig.Decl) bool {
	return variable.Arg("type") == nil || slices.Contains([]string{"string", "number", "bool"}, variable.Setting("type"))
}

// assignments returns what a file of values gives variables. -var-file takes any name.
func assignments(name string, data []byte) hcl.Attributes {
	file, _ := tfconfig.Parse(name, data, 1)
	attributes, _ := file.Body.JustAttributes()
	return attributes
}

// An evaluator works out what follows from a step's files and variables alone. All else is unknown.
type evaluator struct {
	*configuration
	workspace string
	known     map[tfconfig.ID]cty.Value
}

func newEvaluator(s *step) *evaluator {
	e := &evaluator{configuration: s.original, workspace: s.Workspace, known: map[tfconfig.ID]cty.Value{}}
	set := func(name string, v cty.Value) { e.known[tfconfig.ID{Dir: ".", Addr: "var." + name}] = v }
	fromText := func(name, value string) {
		if variable := e.variable(name); variable != nil && takesText(variable) {
			set(name, cty.StringVal(value))
		} else if expr := tfconfig.ParseExpression(value); expr != nil {
			set(name, e.value(".", expr, nil))
		}
	}
	fromFile := func(name string, data []byte) {
		for variable, a := range assignments(name, data) {
			set(variable, e.value(".", a.Expr, nil))
		}
	}
	for name, value := range s.Variables {
		fromText(name, value)
	}
	names := slices.Sorted(maps.Keys(e.files))
	for _, isAuto := range []bool{false, true} {
		for _, name := range names {
			if tfconfig.LoadsItself(name) && !strings.Contains(name, "/") && strings.Contains(name, ".auto.") == isAuto {
				fromFile(name, e.files[name])
			}
		}
	}
	for _, arg := range s.Invocation().Args {
		if name, value := arg.Variable(); name != "" {
			fromText(name, value)
		} else if arg.Name == "var-file" {
			fromFile(arg.Value, slices.Concat(e.files[relative(arg.Value)], s.Outside[arg.Value]))
		}
	}
	return e
}

// value evaluates an expression of the module in dir. each is nil outside a block with for_each.
func (e *evaluator) value(dir string, expr hcl.Expression, each map[string]cty.Value) cty.Value {
	scope := map[string]map[string]cty.Value{"var": {}, "local": {}}
	ctx := &hcl.EvalContext{Functions: tfconfig.Functions(), Variables: map[string]cty.Value{}}
	for _, t := range expr.Variables() {
		ctx.Variables[t.RootName()] = cty.DynamicVal
		if root, name, _ := strings.Cut(tfconfig.AddressOf(t), "."); scope[root] != nil {
			scope[root][name] = e.declared(tfconfig.ID{Dir: dir, Addr: root + "." + name})
		}
	}
	scope["each"], scope["terraform"] = each, map[string]cty.Value{"workspace": cty.StringVal(e.workspace)}
	for root, members := range scope {
		ctx.Variables[root] = cty.ObjectVal(members)
	}
	if v, diags := expr.Value(ctx); !diags.HasErrors() {
		return v
	}
	return cty.DynamicVal
}

func (e *evaluator) declared(id tfconfig.ID) cty.Value {
	if v, ok := e.known[id]; ok {
		return v
	}
	e.known[id] = cty.DynamicVal // which also ends a cycle
	for _, d := range e.Declared(id) {
		switch given := e.Assignments(d); {
		case d.Local != nil:
			e.known[id] = e.value(id.Dir, d.Local.Expr, nil)
		case len(e.Callers(id.Dir)) > 1:
		case len(given) > 0:
			e.known[id] = e.value(given[0].Doc.Home, given[0].Attr.Expr, nil)
		case d.Arg("default") != nil:
			e.known[id] = e.value(id.Dir, d.Arg("default").Expr, nil)
		}
	}
	return e.known[id]
}
