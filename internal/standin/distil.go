package standin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A Fidelity says how much of a recording Distil keeps. The least makes the shortest declaration.
type Fidelity int

// The fidelities.
const (
	// Named keeps defaults, replacement, drift, faults and the results of data sources, for the attributes that the
	// configuration or the script names.
	Named Fidelity = iota
	// Whole keeps those for all attributes.
	Whole
	// Exact also keeps each value in which a plan or an apply differs from the stand-in's own.
	Exact
)

// A Distillate takes the place of a scenario's recordings.
type Distillate struct {
	// Declaration is the new standin.hcl.
	Declaration []byte
	// Gone holds, by recorded step, the objects that were found deleted, as remote-delete names them.
	Gone map[int][]string
}

// Distil returns stand-ins that need no recording, for the types that the scenario's configuration and state still have.
// They come close to the recorded answers, and only a run shows whether that is close enough.
func Distil(s *scenario.Scenario, fidelity Fidelity) (Distillate, error) {
	d, err := Load(s)
	if err != nil {
		return Distillate{}, err
	}
	src := d.files[FileName]
	file, _ := tfconfig.Parse(FileName, src, 1)
	body, ok := file.Body.(*hclsyntax.Body)
	if !ok || !d.IsRecorded() {
		return Distillate{}, errors.New("it has no recording")
	}
	written := *s
	written.Files = slices.DeleteFunc(slices.Clone(s.Files), func(f scenario.File) bool { return f.Name == FileName || tfconfig.IsState(f.Data) })
	x := distiller{fidelity: fidelity, named: words(&written), gone: map[int][]string{}, usage: readUsage(s), src: src}
	for _, f := range s.Files {
		if tfconfig.IsState(f.Data) {
			x.states += string(f.Data)
		}
	}
	var edits []tfconfig.Edit
	for i, p := range d.Providers {
		if p.recording == "" {
			continue
		}
		declaration, err := x.provider(p)
		if err != nil {
			return Distillate{}, err
		}
		edits = append(edits, tfconfig.EditAt(body.Blocks[i].Range(), declaration))
	}
	return Distillate{Declaration: hclwrite.Format(tfconfig.Splice(src, edits)), Gone: x.gone}, nil
}

type distiller struct {
	fidelity Fidelity
	src      []byte
	usage    *usage
	// named has the words of the configuration and the script, and states is the text of the states.
	named  map[string]bool
	states string
	gone   map[int][]string
}

func (x *distiller) isUsed(kind Kind, name string) bool {
	switch kind {
	case Function:
		return x.usage.functions[name]
	case Resource:
		return len(x.usage.blocks[kind][name])+len(x.usage.blocks[ListResource][name]) > 0 || strings.Contains(x.states, `"`+name+`"`)
	}
	return len(x.usage.blocks[kind][name]) > 0
}

func (x *distiller) provider(p *Provider) (string, error) {
	var types []*resource
	w := &writer{src: x.src, brief: x.fidelity == Named, legacy: p.legacy}
	for _, kind := range kinds() {
		for _, name := range sortedKeys(p.types[kind]) {
			if r := p.types[kind][name]; x.isUsed(kind, name) {
				types, w.legacy = append(types, r), w.legacy || (kind == Resource && (&server{Provider: p}).isLegacy(r))
			}
		}
	}
	w.keeps = func(name string) bool { return x.named[name] }
	w.linef("provider %q {", p.Source.Name)
	if p.Source.String() != "hashicorp/"+p.Source.Name {
		w.linef("source = %q", p.Source)
	}
	if w.legacy {
		w.linef("legacy_type_system = true")
	}
	if slices.ContainsFunc(sortedKeys(p.arguments.attributes), w.keeps) {
		w.linef("arguments {")
		w.members(p.arguments.block)
		w.linef("}")
	}
	w.keeps = func(name string) bool {
		return x.named[name] || (x.fidelity > Named && name != recording.LabelArgument)
	}
	if p.meta != nil && len(x.usage.metas) > 0 {
		w.linef("provider_meta {")
		w.members(p.meta)
		w.linef("}")
	}
	for _, r := range append(types, p.arguments) {
		learnt, err := x.distil(p, r)
		if err != nil {
			return "", err
		}
		if r == p.arguments {
			w.faults(learnt.faults)
		} else {
			w.resource(r.memory.kind, learnt)
		}
	}
	return w.String() + "}", nil
}

// A lesson is a recorded answer, decoded.
type lesson struct {
	*recording.Answer
	prior, config, result cty.Value
}

// distil returns a type that does by declaration what its answers show.
func (x *distiller) distil(p *Provider, r *resource) (*resource, error) {
	learnt, err := r.learn()
	if err != nil {
		return nil, err
	}
	lessons := map[recording.Operation][]lesson{}
	for _, a := range r.memory.all() {
		l := lesson{Answer: a}
		var errResult error
		l.prior, l.config, err = r.asked(a)
		if l.result, errResult = r.returned(a); cmp.Or(err, errResult) != nil {
			return nil, cmp.Or(err, errResult)
		}
		lessons[a.Operation] = append(lessons[a.Operation], l)
	}
	// An object that is in no state, and that no step makes, is no longer in the scenario.
	made := map[string]bool{}
	for _, l := range lessons[recording.Create] {
		made[idOf(l.result)] = true
	}
	for _, l := range lessons[recording.Import] {
		for _, found := range l.Found {
			made[recordedID(found.Object)] = true
		}
	}
	isKnown := func(id string) bool {
		return made[id] || strings.Contains(x.states, string(recording.Encode(cty.StringVal(id), cty.String)))
	}
	for op := range lessons {
		lessons[op] = slices.DeleteFunc(lessons[op], func(l lesson) bool { return idOf(l.prior) != "" && !isKnown(idOf(l.prior)) })
	}
	for _, op := range sortedOperations(lessons) {
		learnt.faults = slices.Concat(learnt.faults, x.faultsOf(lessons[op]))
	}
	switch r.memory.kind {
	case Resource:
		x.distilResource(newOperation(p, learnt, nil, "", null()), lessons)
	case Function:
		if calls := slices.DeleteFunc(lessons[recording.Call], func(l lesson) bool { return l.Fails() }); len(calls) > 0 {
			learnt.signature = new(*r.signature)
			learnt.signature.result = x.choice(calls, func(l lesson) string { return literal(l.result) })
		}
	}
	return learnt, nil
}

func sortedOperations(lessons map[recording.Operation][]lesson) (all []recording.Operation) {
	for op := range lessons {
		all = append(all, op)
	}
	slices.Sort(all)
	return all
}

func (x *distiller) distilResource(o *operation, lessons map[recording.Operation][]lesson) {
	for _, l := range lessons[recording.Read] {
		if l.result.IsNull() && !l.Fails() {
			x.gone[l.Step] = append(x.gone[l.Step], o.name+":"+idOf(l.prior))
		}
	}
	for _, imported := range lessons[recording.Import] {
		for _, l := range lessons[recording.Read] {
			if len(imported.Found) > 0 && l.Prior == imported.Found[0].Object && present(l.result) {
				o.addRemote(cmp.Or(imported.ID, idOf(l.result)), l.result)
			}
		}
	}
	x.override(o, atRead, lessons[recording.Read], func(l lesson) cty.Value { return l.prior })
	if x.fidelity < Exact {
		return
	}
	usualPlan := func(l lesson) cty.Value {
		o.config, o.prior = l.config, l.prior
		return o.plan(o.block, l.config, l.config, l.prior)
	}
	x.override(o, atPlan, lessons[recording.Plan], usualPlan)
	x.override(o, atApply, slices.Concat(lessons[recording.Create], lessons[recording.Update]), usualPlan)
}

// override has each member return at a moment what it did in some lessons, where that is not the usual.
func (x *distiller) override(o *operation, moment string, lessons []lesson, usual func(lesson) cty.Value) {
	lessons = slices.DeleteFunc(slices.Clone(lessons), func(l lesson) bool {
		return l.Fails() || !present(l.result) || (moment != atRead && !present(l.config))
	})
	usuals := map[*recording.Answer]cty.Value{}
	for _, l := range lessons {
		usuals[l.Answer] = usual(l)
	}
	for name, b := range o.behaviours() {
		expr := x.choice(lessons, func(l lesson) string {
			if v := l.result.GetAttr(name); !v.RawEquals(field(usuals[l.Answer], name)) {
				return literal(v)
			}
			return ""
		})
		if expr != nil && b.returns[moment] == nil {
			if b.returns == nil {
				b.returns = map[string]hcl.Expression{}
			}
			b.returns[moment] = expr
		}
	}
}

// choice returns an expression that gives, for the object of each lesson, the source that valueOf gives. For "" that
// is the stand-in's own value. It returns nil if all are.
func (x *distiller) choice(lessons []lesson, valueOf func(lesson) string) hcl.Expression {
	if !slices.ContainsFunc(lessons, func(l lesson) bool { return valueOf(l) != "" }) {
		return nil
	}
	subject, keyOf := x.teller(lessons)
	values, keys := map[string]string{}, map[string]bool{}
	for _, l := range lessons {
		if keys[keyOf(l)] = true; valueOf(l) != "" {
			values[keyOf(l)] = valueOf(l)
		}
	}
	var pairs []string
	for _, key := range sortedKeys(values) {
		if len(keys) == 1 {
			return onlyWritten(values[key])
		}
		pairs = append(pairs, literal(cty.StringVal(key))+" = "+values[key])
	}
	return onlyWritten(fmt.Sprintf("try({ %s }[%s], value)", strings.Join(pairs, ", "), subject))
}

// teller returns the expression that best tells the objects of some lessons apart, and its value for each.
func (x *distiller) teller(lessons []lesson) (subject string, keyOf func(lesson) string) {
	keyOf = func(lesson) string { return "" }
	most := 1
	for _, root := range []string{"config", "prior"} {
		object := func(l lesson) cty.Value { return map[string]cty.Value{"config": l.config, "prior": l.prior}[root] }
		if !object(lessons[0]).Type().IsObjectType() || lessons[0].Operation == recording.Import {
			continue
		}
		// A name stays the same if the object is made anew, and an id does not.
		for _, name := range append(sortedKeys(object(lessons[0]).Type().AttributeTypes()), "") {
			if name == "id" || (name != "" && !x.named[name]) {
				continue
			}
			name = cmp.Or(name, "id")
			key, keys := func(l lesson) string { return stringField(object(l), name) }, map[string]bool{}
			for _, l := range lessons {
				keys[key(l)] = true
			}
			if len(keys) > most {
				subject, keyOf, most = root+"."+name, key, len(keys)
			}
		}
	}
	return subject, keyOf
}

// faultsOf returns the faults that say what the provider said in the lessons of one operation.
func (x *distiller) faultsOf(lessons []lesson) (faults []fault) {
	if !slices.ContainsFunc(lessons, func(l lesson) bool { return l.Crash != "" || len(l.Diagnostics) > 0 }) {
		return nil
	}
	subject, keyOf := x.teller(lessons)
	seen := map[string]bool{}
	for _, l := range lessons {
		f := fault{operation: strings.Replace(string(l.Operation), string(recording.Move), string(recording.Upgrade), 1)}
		if subject != "" && keyOf(l) != "" {
			f.when = onlyWritten(fmt.Sprintf("tostring(%s) == %s", subject, literal(cty.StringVal(keyOf(l)))))
		}
		if l.Crash != "" {
			f.crash = true
			faults = append(faults, f)
		}
		for _, d := range l.Diagnostics {
			f, key := f, keyOf(l)+d.Summary
			if seen[key] || (d.Warning && x.fidelity == Named) {
				continue
			}
			if seen[key] = true; d.Warning {
				f.warning = literalOf(cty.StringVal(d.Summary))
			} else {
				f.error, f.partial = literalOf(cty.StringVal(d.Summary)), l.Operation == recording.Create && present(l.result)
			}
			if d.Detail != "" {
				f.detail = literalOf(cty.StringVal(d.Detail))
			}
			faults = append(faults, f)
		}
	}
	return faults
}
