package testcase

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// Placeholder is the literal that stands for a value of which nothing is known. It is not empty,
// because in a path or a command an empty string can widen what is meant.
const Placeholder = `"a"`

// maxValue bounds the values that are worked out, since each local can double the one before.
const maxValue = 2 << 10

// Literal returns a constant that has the value of an expression in the module in dir, as far as
// that follows from the files. Unknown parts are filled in. It is a guess for a run to check.
func (d *Case) Literal(dir string, expr hclsyntax.Expression) (text string, known bool) {
	v := d.evaluate(dir, expr)
	if !v.IsKnown() {
		if _, ok := expr.(*hclsyntax.SplatExpr); ok {
			return "[" + Placeholder + "]", false
		}
		return Placeholder, false
	}
	return render(v), v.IsWhollyKnown()
}

func render(v cty.Value) string {
	filled, _ := cty.Transform(v, func(_ cty.Path, v cty.Value) (cty.Value, error) {
		switch t := v.Type(); {
		case !v.IsKnown():
			return cty.StringVal("a"), nil
		case v.IsNull():
		case t.IsListType(), t.IsSetType():
			return cty.TupleVal(v.AsValueSlice()), nil
		}
		return v, nil
	})
	text := string(hclwrite.TokensForValue(filled).Bytes())
	if v.Type().IsSetType() {
		return "toset(" + text + ")"
	}
	return text
}

func (d *Case) evaluate(dir string, expr hcl.Expression) (v cty.Value) {
	// The expression is from a bug report, and the bug may be in these very libraries.
	defer func() {
		if recover() != nil {
			v = cty.DynamicVal
		}
	}()
	scope := map[string]map[string]cty.Value{}
	for _, t := range expr.Variables() {
		if path := strings.Split(tfconfig.AddressOf(t), "."); len(path) > 1 {
			if scope[path[0]] == nil {
				scope[path[0]] = map[string]cty.Value{}
			}
			scope[path[0]][path[1]] = d.valueOf(tfconfig.ID{Dir: dir, Addr: path[0] + "." + path[1]})
		}
	}
	ctx := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: tfconfig.Functions()}
	for root, members := range scope {
		ctx.Variables[root] = cty.ObjectVal(members)
	}
	v, diags := expr.Value(ctx)
	if diags.HasErrors() || len(render(v)) > maxValue {
		return cty.DynamicVal
	}
	return v
}

func (d *Case) valueOf(id tfconfig.ID) cty.Value {
	if v, ok := d.values[id]; ok {
		return v
	}
	d.values[id] = cty.DynamicVal // which also ends a cycle
	if decls := d.Declared(id); len(decls) > 0 {
		d.values[id] = d.declaredValue(decls[0])
	}
	return d.values[id]
}

func (d *Case) declaredValue(c *tfconfig.Decl) cty.Value {
	switch assigned := d.Assignments(c); {
	case c.Local != nil:
		return d.evaluate(c.Dir, c.Local.Expr)
	case len(assigned) > 0:
		return d.evaluate(assigned[0].Doc.Home, assigned[0].Attr.Expr)
	case c.Block.Type == "variable" && len(d.Callers(c.Dir)) == 0 && d.inJSON(c.Name()) != nil:
		return d.evaluate(c.Dir, d.inJSON(c.Name()))
	case c.Block.Type == "variable" && c.Arg("default") != nil:
		return d.evaluate(c.Dir, c.Arg("default").Expr)
	case c.Block.Type == "output" && c.Arg("value") != nil:
		return d.evaluate(c.Dir, c.Arg("value").Expr)
	case c.Block.Type == "variable", c.Arg("count") != nil, c.Arg("for_each") != nil:
		return cty.DynamicVal
	}
	fields := map[string]cty.Value{}
	for _, r := range d.RefsTo(c.ID) {
		switch a := c.Arg(r.Field); {
		case r.Field == "":
		case c.Child != "":
			fields[r.Field] = d.valueOf(tfconfig.ID{Dir: c.Child, Addr: "output." + r.Field})
		case a != nil:
			fields[r.Field] = d.evaluate(c.Dir, a.Expr)
		default:
			fields[r.Field] = cty.DynamicVal
		}
	}
	return cty.ObjectVal(fields)
}

// inJSON returns the value that a tfvars file in JSON gives a variable, or nil.
func (d *Case) inJSON(variable string) hcl.Expression {
	for _, f := range d.Files {
		if strings.HasSuffix(f.Name, ".tfvars.json") {
			file, _ := tfconfig.Parse(f.Name, f.Data, 1)
			if values, _ := file.Body.JustAttributes(); values[variable] != nil {
				return values[variable].Expr
			}
		}
	}
	return nil
}
