package standin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/recording"
)

// An Exchange is a request to a real provider with its response, in either protocol.
type Exchange struct {
	// Answer has all that needs no schema. The operation of every apply is recording.Update.
	recording.Answer
	// These are as they were sent, or nil. Proposed is what a plan or an apply starts from.
	SentPrior, SentProposed, SentConfig, SentResult, SentIdentity *tfprotov6.DynamicValue
	// State is what an upgrade or a move is given, and Version the schema version that wrote it.
	State     []byte
	Version   int64
	Arguments []*tfprotov6.DynamicValue
	Objects   []SentObject
}

// A SentObject is one of the objects of an import or a list.
type SentObject struct {
	Name             string
	Object, Identity *tfprotov6.DynamicValue
}

// A Transcriber turns the exchanges of one provider into answers that a stand-in finds again. It keeps
// the provider's configuration, and ephemeral and write-only values, out of them.
type Transcriber struct {
	provider *Provider
	// IsStored reports whether the scenario holds a text anyway, as a whole word.
	IsStored func(string) bool
	// Secrets has the strings that were left out and are sensitive or write-only. Settings has the
	// others that were left out, and all their keys. A provider may repeat either in a message.
	Secrets, Settings map[string]bool
}

// NewTranscriber returns a Transcriber for a provider with this name and schema.
func NewTranscriber(name string, schema *tfjson.ProviderSchema) *Transcriber {
	p := newProvider(name)
	p.takeSchema(schema)
	return &Transcriber{provider: p, Secrets: map[string]bool{}, Settings: map[string]bool{}}
}

func addStrings(set map[string]bool, v cty.Value) {
	for _, inner := range cty.DeepValues(v) {
		if present(inner) && inner.Type() == cty.String {
			set[inner.AsString()] = true
		}
	}
}

// addKeys adds those of the maps and objects inside a value.
func addKeys(set map[string]bool, v cty.Value) {
	for _, inner := range cty.DeepValues(v) {
		if present(inner) && (inner.Type().IsMapType() || inner.Type().IsObjectType()) {
			for key := range inner.Elements() {
				set[key.AsString()] = true
			}
		}
	}
}

// leaveOut notes an object that is not stored.
func (t *Transcriber) leaveOut(o *operation, object cty.Value) {
	addStrings(t.Settings, object)
	o.eachAttribute(object, func(a *attribute, v cty.Value) {
		if addKeys(t.Settings, v); a.sensitive {
			addStrings(t.Secrets, v)
		}
	})
}

// Configuration returns what an exchange gave the provider as its own configuration.
func (t *Transcriber) Configuration(x Exchange) (cty.Value, error) {
	o := newOperation(t.provider, t.provider.arguments, nil, "", null())
	config := o.receive(x.SentConfig, o.objectType())
	if len(o.mistakes) > 0 {
		return null(), o.mistakes
	}
	t.leaveOut(o, config)
	return config, nil
}

// Answer returns the answer to record, or nil if the stand-in would give it anyway.
func (t *Transcriber) Answer(x Exchange) (a *recording.Answer, err error) {
	kind := Kind(x.Kind)
	r := t.provider.typeFor(kind, x.Type)
	if r == nil {
		return nil, fmt.Errorf("the schema has no %s %s", kind, x.Type)
	}
	o := newOperation(t.provider, r, nil, "", null())
	o.guard(func(o *operation) { a = t.transcribe(o, kind, x) })
	if len(o.mistakes) > 0 {
		return nil, fmt.Errorf("%s: %s", x.Topic, o.mistakes[0].Summary)
	}
	return a, nil
}

func (t *Transcriber) transcribe(o *operation, kind Kind, x Exchange) *recording.Answer {
	ty, resultType, a := o.objectType(), o.objectType(), x.Answer
	prior, config := o.receive(x.SentPrior, ty), null()
	switch kind {
	case ItsOwn:
	case Function:
		config, resultType = o.receiveArguments(x.Arguments), o.signature.returns
	default:
		config = o.receive(x.SentConfig, o.configType(a.Operation))
	}
	if a.Operation != recording.Import && present(config) {
		o.withoutWriteOnly(config, func(v cty.Value) {
			addStrings(t.Secrets, v)
			addKeys(t.Settings, v)
		})
	}
	result := o.receive(x.SentResult, resultType)
	switch a.Operation {
	case recording.Update:
		a.Operation = recording.Operation(change(prior, o.receive(x.SentProposed, ty)))
	case recording.Upgrade, recording.Move:
		prior, a.ID = o.storedAs(x.State, a.ID)
	}
	isUnremarkable := len(a.Diagnostics) == 0 && a.Crash == ""
	plansDelete := a.Operation == recording.Plan && kind == Resource && config.IsNull()
	keepsState := a.Operation == recording.Upgrade && x.Version == o.version && result.RawEquals(prior)
	if isUnremarkable && (plansDelete || keepsState) {
		return nil
	}
	if kind == Ephemeral {
		t.leaveOut(o, config)
		t.leaveOut(o, result)
		config, result = t.storedPart(config), recording.Blank(result, resultType, t.IsStored)
	}
	if a.Question = o.question(kind, a.Operation, a.ID, prior, config); x.SentResult != nil {
		a.SetResult(recording.Encode(result, resultType))
	}
	a.Identity = o.transcribeIdentity(x.SentIdentity)
	for _, sent := range x.Objects {
		typeName := x.Type
		if a.Operation == recording.Import {
			typeName = cmp.Or(sent.Name, typeName)
		}
		if r := t.provider.types[Resource][typeName]; r != nil {
			inner := o.on(r, "")
			object := recording.Encode(inner.receive(sent.Object, r.objectType()), r.objectType())
			a.Found = append(a.Found, recording.Found{Name: sent.Name, Object: object, Identity: inner.transcribeIdentity(sent.Identity)})
		}
	}
	return &a
}

func (o *operation) transcribeIdentity(sent *tfprotov6.DynamicValue) recording.Value {
	if sent == nil || o.resource.identity == nil {
		return ""
	}
	ty := o.resource.identity.objectType()
	return recording.Encode(o.receive(sent, ty), ty)
}

// storedPart returns a configuration with only the strings that the scenario holds anyway, and so are not ephemeral.
func (t *Transcriber) storedPart(config cty.Value) cty.Value {
	if !present(config) {
		return config
	}
	values := fields(config)
	for name, v := range values {
		if !present(v) || v.Type() != cty.String || !t.IsStored(v.AsString()) {
			values[name] = cty.NullVal(v.Type())
		}
	}
	return cty.ObjectVal(values)
}

// storedAs returns what tells the state that is upgraded or moved from any other: the object, or its id if it no longer fits
// the schema. from is the type that it is moved from, or "".
func (r *resource) storedAs(state []byte, from string) (prior cty.Value, id string) {
	if prior, err := r.decode(state); err == nil {
		return prior, from
	}
	whole, _ := untyped(state)
	return null(), from + ":" + idOf(whole)
}

// Fingerprint returns the attributes that a state has for an instance as an answer would have returned them, or "".
func (t *Transcriber) Fingerprint(typeName string, attributes []byte) recording.Value {
	r := t.provider.types[Resource][typeName]
	if r == nil {
		return ""
	}
	object, err := r.decode(attributes)
	if err != nil {
		return ""
	}
	return recording.Encode(object, r.objectType())
}

// WriteOnly returns the names of the write-only attributes of each resource type and action, at any depth.
func (t *Transcriber) WriteOnly() map[string][]string {
	found := map[string][]string{}
	var walk func(typeName string, b *block)
	walk = func(typeName string, b *block) {
		for _, name := range slices.Sorted(maps.Keys(b.attributes)) {
			if b.attributes[name].writeOnly {
				found[typeName] = append(found[typeName], name)
			}
		}
		for _, n := range b.nests() {
			walk(typeName, n.block)
		}
	}
	for _, kind := range []Kind{Resource, Action} {
		for name, r := range t.provider.types[kind] {
			walk(name, r.block)
		}
	}
	return found
}
