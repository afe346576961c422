package standin

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// ItsOwn is the kind, in a recording, of what a provider is asked about its own configuration.
const ItsOwn Kind = "provider"

// A memory holds what a real provider answered about one type.
type memory struct {
	kind    Kind
	answers map[recording.Operation][]*recording.Answer
	// asWritten holds the answers by question. inOrder does so too, after each has been decoded and written again,
	// since an edit may have changed the order of a set. That takes time, so it waits for the first question that is not found.
	asWritten map[recording.Question][]*recording.Answer
	inOrder   func() (map[recording.Question][]*recording.Answer, error)
	// readsOf and plansOf hold those of a resource by its id.
	readsOf, plansOf func() map[string][]*recording.Answer
	// learnt is the type with what the answers show of its defaults and of replacement.
	learnt func() (*resource, error)
	// labelsInstances says that the type takes recording.LabelArgument.
	labelsInstances bool
}

// typeFor returns a type, or for ItsOwn the provider's arguments, or nil.
func (p *Provider) typeFor(kind Kind, name string) *resource {
	if kind == ItsOwn {
		return p.arguments
	}
	return p.types[kind][name]
}

// recording reads the file that a provider's recording setting names, and returns the provider's answers.
func (p *parser) recording(provider *Provider, name string) (answers []*recording.Answer, err error) {
	if name, err = scenario.CleanName(name); err != nil {
		return nil, err
	}
	if p.recordings[name] == nil {
		if p.files[name], err = p.readFile(name); err != nil {
			return nil, err
		}
		if p.recordings[name], err = recording.Parse(p.files[name]); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	provider.recording = name
	for _, recorded := range p.recordings[name] {
		if source, _ := tfconfig.ParseSource(recorded.Source); source == provider.Source {
			answers = append(answers, recorded.Answers...)
		}
	}
	return answers, nil
}

// remember gives each type its answers. One about a type that the scenario no longer names is never asked for.
func (p *Provider) remember(answers []*recording.Answer) {
	p.arguments.memory = newMemory(ItsOwn, p.arguments)
	p.arguments.attributes[recording.LabelArgument] = &attribute{ty: cty.String, optional: true}
	p.arguments.attributes[recording.UsesArgument] = &attribute{ty: cty.DynamicPseudoType, optional: true}
	for kind, types := range p.types {
		for _, r := range types {
			r.memory = newMemory(kind, r)
			_, r.memory.labelsInstances = r.attributes[recording.LabelArgument]
		}
	}
	for _, a := range answers {
		if r := p.typeFor(Kind(a.Kind), a.Type); r != nil {
			r.memory.answers[a.Operation] = append(r.memory.answers[a.Operation], a)
			r.memory.asWritten[a.Question] = append(r.memory.asWritten[a.Question], a)
			p.anyLegacy = p.anyLegacy || a.Legacy
		}
	}
}

func newMemory(kind Kind, r *resource) *memory {
	m := &memory{kind: kind, answers: map[recording.Operation][]*recording.Answer{}, asWritten: map[recording.Question][]*recording.Answer{}}
	m.learnt = sync.OnceValues(r.learn)
	m.inOrder = sync.OnceValues(func() (map[recording.Question][]*recording.Answer, error) {
		index := map[recording.Question][]*recording.Answer{}
		for _, a := range m.all() {
			prior, config, err := r.asked(a)
			if err != nil {
				return nil, err
			}
			q := r.question(kind, a.Operation, a.ID, prior, config)
			index[q] = append(index[q], a)
		}
		return index, nil
	})
	byID := func(op recording.Operation) func() map[string][]*recording.Answer {
		return sync.OnceValue(func() map[string][]*recording.Answer {
			index := map[string][]*recording.Answer{}
			for _, a := range m.answers[op] {
				id := recordedID(a.Prior)
				index[id] = append(index[id], a)
			}
			return index
		})
	}
	m.readsOf, m.plansOf = byID(recording.Read), byID(recording.Plan)
	return m
}

// all returns the answers in the order of their lines.
func (m *memory) all() (all []*recording.Answer) {
	for _, answers := range m.answers {
		all = append(all, answers...)
	}
	slices.SortFunc(all, func(a, b *recording.Answer) int { return a.Line - b.Line })
	return all
}

// recordedID returns the id of a recorded object, or "".
func recordedID(object recording.Value) string {
	if id, err := object.Members()["id"].Decode(cty.String); err == nil && present(id) {
		return id.AsString()
	}
	return ""
}

// configType returns the type of what a question has as its configuration.
func (r *resource) configType(op recording.Operation) cty.Type {
	if op == recording.Import && r.identity != nil {
		return r.identity.objectType()
	}
	return r.objectType()
}

// question returns a request as a recording has it. The recorder and the stand-in both come here, so
// that they cannot disagree. It has no write-only value, and nothing of a provider's configuration.
func (r *resource) question(kind Kind, op recording.Operation, id string, prior, config cty.Value) recording.Question {
	q := recording.Question{Topic: recording.Topic{Operation: op, Kind: string(kind), Type: r.name}, ID: id}
	if present(prior) {
		q.Prior = recording.Encode(r.withoutWriteOnly(prior, nil), r.objectType())
	}
	switch {
	case !present(config), kind == ItsOwn, op == recording.Renew, op == recording.Close:
	case op == recording.Import:
		q.Config = recording.Encode(config, r.configType(op))
	default:
		q.Config = recording.Encode(r.withoutWriteOnly(config, nil), r.objectType())
	}
	return q
}

// withoutWriteOnly returns an object with null for what is write-only, and for its label. taken, unless it is nil,
// is given each write-only value.
func (b *block) withoutWriteOnly(object cty.Value, taken func(cty.Value)) cty.Value {
	if !b.has(recording.LabelArgument) && !b.contains(func(a *attribute) bool { return a.writeOnly }) {
		return object
	}
	values := fields(object)
	for name, n := range b.nests() {
		values[name] = n.mapObjects(values[name], func(_, inner cty.Value) cty.Value { return n.withoutWriteOnly(inner, taken) })
	}
	for name, a := range b.attributes {
		if a.writeOnly && taken != nil {
			taken(values[name])
		}
		if a.writeOnly || name == recording.LabelArgument {
			values[name] = cty.NullVal(a.ty)
		}
	}
	return cty.ObjectVal(values)
}

// asked returns the objects of an answer's question.
func (r *resource) asked(a *recording.Answer) (prior, config cty.Value, err error) {
	prior, errPrior := a.Prior.Decode(r.objectType())
	config, errConfig := a.Config.Decode(r.configType(a.Operation))
	return prior, config, inRecording(a, cmp.Or(errPrior, errConfig))
}

// returned returns the result of an answer.
func (r *resource) returned(a *recording.Answer) (cty.Value, error) {
	ty := r.objectType()
	if r.signature != nil {
		ty = r.signature.returns
	}
	v, err := a.Returned().Decode(ty)
	return v, inRecording(a, err)
}

func inRecording(a *recording.Answer, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the answer on line %d of the recording does not fit the schema: %w", a.Line, err)
}

// latest returns, of some answers, those of the last step that is not after this one, or else those of the first.
func latest(answers []*recording.Answer, step int) []*recording.Answer {
	if len(answers) < 2 {
		return answers
	}
	best := slices.MinFunc(answers, func(a, b *recording.Answer) int { return a.Step - b.Step }).Step
	for _, a := range answers {
		if a.Step <= step {
			best = max(best, a.Step)
		}
	}
	return slices.DeleteFunc(slices.Clone(answers), func(a *recording.Answer) bool { return a.Step != best })
}

// preferring returns the answers that pass a test, or all of them if none does.
func preferring(answers []*recording.Answer, test func(*recording.Answer) bool) []*recording.Answer {
	if len(answers) < 2 || !slices.ContainsFunc(answers, test) {
		return answers
	}
	return slices.DeleteFunc(slices.Clone(answers), func(a *recording.Answer) bool { return !test(a) })
}

// IsRecorded reports whether any stand-in answers from a recording.
func (d *Declaration) IsRecorded() bool { return len(d.RecordedFiles()) > 0 }

// RecordedFiles returns the names of the recordings that the stand-ins answer from, and of their schemas.
func (d *Declaration) RecordedFiles() (names []string) {
	for _, p := range d.Providers {
		if p.recording != "" {
			names = append(names, p.recording, p.schemaFile)
		}
	}
	slices.Sort(names)
	return slices.Compact(slices.DeleteFunc(names, func(name string) bool { return name == "" }))
}

// EachRecordedValue visits the objects in the recorded answers as JSON, and apart from those, whatever in them the
// schema calls sensitive.
func (d *Declaration) EachRecordedValue(visit func(typeName string, v recording.Value, isSensitive bool)) {
	for _, p := range d.Providers {
		for _, kind := range kinds() {
			for _, name := range sortedKeys(p.types[kind]) {
				r, seen := p.types[kind][name], map[recording.Value]bool{"": true}
				if r.memory == nil {
					continue
				}
				for _, a := range r.memory.all() {
					objects := []recording.Value{a.Prior, a.Config, a.Result, a.Changes}
					for _, found := range a.Found {
						objects = append(objects, found.Object)
					}
					for _, object := range objects {
						if !seen[object] {
							seen[object] = true
							visit(name, object, false)
							r.eachSensitive(object, func(v recording.Value) { visit(name, v, true) })
						}
					}
				}
			}
		}
	}
}

// eachSensitive visits the members of a recorded object that are sensitive, or that hold something which is.
func (b *block) eachSensitive(object recording.Value, visit func(recording.Value)) {
	isSensitive := func(a *attribute) bool { return a.sensitive }
	if !b.contains(isSensitive) {
		return
	}
	if v, err := object.Decode(b.objectType()); err == nil && present(v) {
		b.eachAttribute(v, func(a *attribute, v cty.Value) {
			if a.sensitive && present(v) {
				visit(recording.Encode(v, v.Type()))
			}
		})
	}
}

// eachAttribute visits the attributes of an object at any depth.
func (b *block) eachAttribute(object cty.Value, visit func(*attribute, cty.Value)) {
	for _, name := range sortedKeys(b.attributes) {
		visit(b.attributes[name], field(object, name))
	}
	for name, n := range b.nests() {
		n.mapObjects(field(object, name), func(_, inner cty.Value) cty.Value {
			n.eachAttribute(inner, visit)
			return inner
		})
	}
}
