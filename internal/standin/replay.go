package standin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/recording"
)

// recall returns the recorded answer to the operation's question, whose diagnostics it reports. If the recording
// has none it returns nil, and the operation goes on with the type as the recording shows it.
func (s *server) recall(o *operation, op recording.Operation, id string, config cty.Value) *recording.Answer {
	if o.memory == nil {
		return nil
	}
	a := s.find(o, op, id, config)
	if a == nil {
		o.improvise(op)
		return nil
	}
	s.repeat(o, a)
	return a
}

// recallFault is recall for the operations that are recorded only if a provider had something to say. It
// reports whether the operation goes ahead.
func (s *server) recallFault(o *operation, op recording.Operation) (proceed bool) {
	if o.memory == nil || len(o.memory.answers[op]) == 0 {
		return true
	}
	a := s.find(o, op, "", o.config)
	if a != nil {
		s.repeat(o, a)
	} else if slices.ContainsFunc(o.memory.answers[op], (*recording.Answer).Fails) {
		o.improvise(op)
	}
	return a == nil || !a.Fails()
}

func (s *server) find(o *operation, op recording.Operation, id string, config cty.Value) *recording.Answer {
	m := o.memory
	q := o.question(m.kind, op, id, o.prior, config)
	answers := m.asWritten[q]
	if m.kind == Ephemeral {
		answers = fitting(m.answers[op], q.Config)
	} else if answers == nil && len(m.answers[op]) > 0 {
		index, err := m.inOrder()
		o.failed(err)
		answers = index[q]
	}
	provider := o.provider
	if m.kind == ItsOwn {
		provider = config
	}
	block, instance := cmp.Or(stringField(provider, recording.LabelArgument), recording.DefaultLabel), stringField(config, recording.LabelArgument)
	answers = latest(preferring(answers, func(a *recording.Answer) bool { return slices.Contains(a.For, block) }), o.remote.step)
	answers = preferring(answers, func(a *recording.Answer) bool { return a.Instance == instance })
	for _, a := range preferring(answers, func(a *recording.Answer) bool { return a.Instance == "" }) {
		if op != recording.Create || a.Fails() || o.claim(a) {
			return a
		}
	}
	return nil
}

// fitting returns the answers about an ephemeral resource that have most of its configuration. A recording has only
// the arguments that cannot be ephemeral themselves.
func fitting(answers []*recording.Answer, config recording.Value) (best []*recording.Answer) {
	asked, most := config.Members(), 0
	for _, a := range answers {
		held, fits := a.Config.Members(), true
		for name, v := range held {
			fits = fits && asked[name] == v
		}
		if fits && len(held) > most {
			best, most = nil, len(held)
		}
		if fits && len(held) == most {
			best = append(best, a)
		}
	}
	return best
}

// claim reports whether a new object has not been given out yet in this run.
func (o *operation) claim(a *recording.Answer) bool {
	f, err := o.remote.root.OpenFile(filepath.Join(callsDir, fmt.Sprintf("%s-line-%d", o.name, a.Line)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	return !errors.Is(err, fs.ErrExist) && !o.failed(err) && !o.failed(f.Close())
}

// repeat says what the provider said beside its result, or crashes as it did.
func (s *server) repeat(o *operation, a *recording.Answer) {
	if a.Crash != "" {
		time.Sleep(200 * time.Millisecond) // what was answered before the crash is answered first
		fmt.Fprintln(s.stderr, a.Crash)
		os.Exit(2)
	}
	for _, d := range a.Diagnostics {
		said := &tfprotov6.Diagnostic{Severity: tfprotov6.DiagnosticSeverityError, Summary: d.Summary, Detail: d.Detail}
		if d.Warning {
			said.Severity = tfprotov6.DiagnosticSeverityWarning
		}
		if d.Path != nil {
			said.Attribute = protocolPath(d.Path)
		}
		o.diagnostics = append(o.diagnostics, said)
	}
}

func protocolPath(steps recording.Path) *tftypes.AttributePath {
	path := tftypes.NewAttributePath()
	for _, step := range steps {
		switch {
		case step.Key != nil:
			path = path.WithElementKeyString(*step.Key)
		case step.Index != nil:
			path = path.WithElementKeyInt(int(*step.Index))
		default:
			path = path.WithAttributeName(step.Name)
		}
	}
	return path
}

// improvise notes that the recording lacks an answer, and gives the operation the type as the recording shows it.
func (o *operation) improvise(op recording.Operation) {
	line, _ := json.Marshal(recording.Topic{Operation: op, Kind: string(o.memory.kind), Type: o.name}) // strings always encode
	f, err := o.remote.root.OpenFile(unrecordedFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err == nil {
		_, err = f.Write(append(line, '\n'))
		err = errors.Join(err, f.Close())
	}
	o.failed(err)
	if learnt, err := o.memory.learnt(); !o.failed(err) {
		o.resource = learnt
	}
}

// Unrecorded returns what the stand-ins of a recording were asked and had to make up, each once.
func (r *Remote) Unrecorded() (topics []recording.Topic) {
	data, _ := r.readFile(unrecordedFile)
	for line := range bytes.Lines(data) {
		var t recording.Topic
		if json.Unmarshal(line, &t) == nil {
			topics = append(topics, t)
		}
	}
	slices.SortFunc(topics, func(a, b recording.Topic) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(topics)
}

// result returns the object of a recorded answer.
func (o *operation) result(a *recording.Answer) cty.Value {
	v, err := o.returned(a)
	if o.failed(err) {
		return null()
	}
	return v
}

// sendRecordedIdentity returns nil if there is none.
func (o *operation) sendRecordedIdentity(a *recording.Answer, v recording.Value) *tfprotov6.ResourceIdentityData {
	if o.resource.identity == nil {
		return nil
	}
	identity, err := v.Decode(o.resource.identity.objectType())
	if o.failed(inRecording(a, err)) {
		return nil
	}
	return o.sendIdentity(identity)
}

// sendFound returns one of the objects of an answer, which has the operation's type.
func (o *operation) sendFound(a *recording.Answer, found recording.Found) (*tfprotov6.DynamicValue, *tfprotov6.ResourceIdentityData) {
	object, err := found.Object.Decode(o.objectType())
	if o.failed(inRecording(a, err)) {
		return nil, nil
	}
	return o.send(object), o.sendRecordedIdentity(a, found.Identity)
}

// recallRead is recall for the read of a resource. What has happened to the object in this run comes first.
func (s *server) recallRead(o *operation) *recording.Answer {
	if o.memory == nil {
		return nil
	}
	stored, err := o.remote.readRecord(objectPath(o.name, idOf(o.prior)))
	o.failed(err)
	a := s.find(o, recording.Read, "", null())
	switch {
	case stored != nil && stored.Line == 0: // the script has changed it, or the stand-in has made it up
	case a != nil && (stored == nil || stored.Line < a.Line):
		s.repeat(o, a)
		return a
	default:
		o.improvise(recording.Read)
	}
	return nil
}

// lastRead returns an object as the recording last saw it. ok is false if it never did.
func (o *operation) lastRead(id string) (found object, ok bool) {
	if o.memory == nil || id == "" {
		return found, false
	}
	for _, a := range latest(o.memory.readsOf()[id], o.remote.step) {
		if value := o.result(a); !a.Fails() {
			return object{id: id, value: value, deleted: value.IsNull()}, true
		}
	}
	return found, false
}

// asBefore gives a made-up plan what the recording has for the same object, wherever that had the same
// configuration and state. The older provider SDK plans much that no schema shows.
func (o *operation) asBefore(planned cty.Value) cty.Value {
	if o.memory == nil || idOf(o.prior) == "" {
		return planned
	}
	for _, a := range latest(o.memory.plansOf()[idOf(o.prior)], o.remote.step) {
		prior, config, err := o.asked(a)
		recorded := o.result(a)
		if o.failed(err) || !present(recorded) {
			continue
		}
		values := fields(planned)
		for name := range values {
			isSame := prior.GetAttr(name).RawEquals(o.prior.GetAttr(name)) && field(config, name).RawEquals(field(o.config, name))
			if isSame && recorded.GetAttr(name).IsWhollyKnown() {
				values[name] = recorded.GetAttr(name)
			}
		}
		return cty.ObjectVal(values)
	}
	return planned
}

// isLegacy reports whether Terraform is to tolerate what the stand-in returns for a type.
func (s *server) isLegacy(r *resource) bool {
	if s.legacy || r.memory == nil {
		return s.legacy
	}
	for _, op := range []recording.Operation{recording.Plan, recording.Create, recording.Update} {
		if answers := r.memory.answers[op]; len(answers) > 0 {
			return slices.ContainsFunc(answers, func(a *recording.Answer) bool { return a.Legacy })
		}
	}
	return s.anyLegacy
}

// recallUpgrade is recall for stored state. One of today's schema version is recorded only if the provider changed it.
func (s *server) recallUpgrade(o *operation, state []byte, version int64, from string) (a *recording.Answer) {
	op := recording.Upgrade
	if from != "" {
		op = recording.Move
	}
	if o.memory == nil || (version == o.version && len(o.memory.answers[op]) == 0) {
		return nil
	}
	var id string
	o.prior, id = o.storedAs(state, from)
	if version == o.version && s.find(o, op, id, null()) == nil {
		return nil
	}
	return s.recall(o, op, id, null())
}

// recallPlannedDelete says what the provider said to the plan of a delete, which is recorded only if it said anything.
func (s *server) recallPlannedDelete(o *operation) {
	if o.memory == nil {
		return
	}
	q := o.question(Resource, recording.Plan, "", o.prior, null())
	for _, a := range latest(o.memory.asWritten[q], o.remote.step) {
		s.repeat(o, a)
		return
	}
}

// opened returns the result of an ephemeral resource: its configuration, with the shape of what was recorded.
func (o *operation) opened(a *recording.Answer) cty.Value {
	shape := o.result(a)
	if !present(shape) {
		return shape
	}
	values := fields(o.config)
	for name := range o.attributes {
		if values[name].IsNull() {
			values[name] = shape.GetAttr(name)
		}
	}
	return cty.ObjectVal(values)
}
