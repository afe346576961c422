package record

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/record/tap"
	"github.com/tfrepro/tfrepro/internal/record/wire"
	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A provider is a real one that was seen.
type provider struct {
	source  tfconfig.Source
	version string
	// schemaCalls are the last calls for its schema and for those of its identities.
	schemaCalls [2]*tap.Call
	schema      wire.Schema
	transcriber *standin.Transcriber
	answers     []*recording.Answer
	// labelled names the types that have twins.
	labelled text.Set
}

// storedSchema returns its schema without that of its own configuration.
func (p *provider) storedSchema() *tfjson.ProviderSchema {
	schema := *p.schema.ProviderSchema
	schema.ConfigSchema = nil
	return &schema
}

func (b *builder) providerOf(p *tap.Process) *provider {
	source, _ := tfconfig.ParseSource(p.Source) // the lock file's address, which Terraform has read
	for _, known := range b.providers {
		if known.source == source {
			return known
		}
	}
	return nil
}

const functionPattern = `::([\w-]+)\s*\(`

var (
	blockTypeRE = text.Regexp(`\b(resource|data|ephemeral|action|list)\s+"?([\w-]+)`)
	functionRE  = text.Regexp(functionPattern)
)

// readSchemas decodes the calls, and takes from each provider's schema the types that are used.
func (b *builder) readSchemas() error {
	used := text.Set{}
	for _, s := range b.steps {
		for _, process := range s.Processes {
			exchanges, err := b.readProcess(process)
			if err != nil {
				return err
			}
			for _, x := range exchanges {
				used[x.Kind+" "+x.Type] = true
				for _, imported := range x.Objects {
					used["resource "+imported.Name] = true
				}
			}
			s.exchanges = append(s.exchanges, exchanges)
		}
		// Terraform wants the schema of a type even if it asks nothing about it.
		for name, data := range s.Files {
			if !tfconfig.IsConfig(name) {
				continue
			}
			for _, m := range blockTypeRE().FindAllSubmatch(data, -1) {
				used[string(m[1])+" "+string(m[2])] = true
			}
			for _, m := range functionRE().FindAllSubmatch(data, -1) {
				used["function "+string(m[1])] = true
			}
		}
		for _, r := range readState(s.State).Resources {
			used[strings.Replace(r.Mode, "managed", "resource", 1)+" "+r.Type] = true
		}
	}
	for _, p := range b.providers {
		for _, call := range slices.DeleteFunc(p.schemaCalls[:], func(c *tap.Call) bool { return c == nil }) {
			if err := p.schema.Add(*call, func(kind standin.Kind, name string) bool {
				return used[string(kind)+" "+name] || (kind == standin.Resource && used["list "+name])
			}); err != nil {
				return fmt.Errorf("the schema of %s: %w", p.source, err)
			}
		}
		if p.schema.ProviderSchema != nil {
			p.transcriber = standin.NewTranscriber(p.source.Name, p.schema.ProviderSchema)
		} else {
			b.draft.Notef("%s gave no schema, so its answers are not recorded", p.source)
		}
	}
	b.providers = slices.DeleteFunc(b.providers, func(p *provider) bool { return p.transcriber == nil })
	slices.SortFunc(b.providers, func(x, y *provider) int { return strings.Compare(x.source.String(), y.source.String()) })
	return nil
}

func (b *builder) readProcess(process *tap.Process) (exchanges []exchange, err error) {
	p := b.providerOf(process)
	if p == nil {
		source, _ := tfconfig.ParseSource(process.Source)
		p = &provider{source: source, version: process.Version, labelled: text.Set{}}
		b.providers = append(b.providers, p)
	}
	if p.version != process.Version {
		b.draft.Notef("%s ran as %s and as %s, and a scenario has one schema for it: the later", p.source, p.version, process.Version)
		p.version = process.Version
	}
	for _, call := range process.Calls {
		if isSchema, ofIdentities := wire.IsSchema(call); ofIdentities && isSchema {
			p.schemaCalls[1] = &call
		} else if isSchema {
			p.schemaCalls[0] = &call
		}
		x, ok, err := wire.Read(call, process.Crash)
		if err != nil {
			return nil, fmt.Errorf("a call to %s: %w", p.source, err)
		}
		if x.Kind == string(standin.ItsOwn) {
			x.Type = p.source.Name
		}
		if ok {
			exchanges = append(exchanges, exchange{x, call.Order})
		}
	}
	return exchanges, nil
}

// transcribe gives each provider its answers, in the order in which they were given.
func (b *builder) transcribe() {
	type ordered struct {
		*recording.Answer
		order int
	}
	answers, number, stored := map[*provider][]ordered{}, 0, b.stored()
	for _, s := range b.steps {
		if slices.ContainsFunc(s.exchanges, func(all []exchange) bool { return len(all) > 0 }) {
			number++
			s.number = number
		}
		var owners map[string]string
		if len(s.aliases) > 0 {
			owners = ownersOf(s)
		}
		for i, process := range s.Processes {
			p := b.providerOf(process)
			if p == nil {
				continue
			}
			p.transcriber.IsStored = stored.has
			config, first, owned := cty.NullVal(cty.DynamicPseudoType), len(answers[p]), text.Set{}
			for _, x := range s.exchanges[i] {
				a, err := p.transcriber.Answer(x.Exchange)
				if x.Kind == string(standin.ItsOwn) && err == nil {
					config, err = p.transcriber.Configuration(x.Exchange)
				}
				if err != nil {
					b.draft.Notef("an answer of %s is left out: %v", p.source, err)
				} else if a != nil {
					a.Step, answers[p] = s.number, append(answers[p], ordered{a, x.order})
					if len(s.aliases) > 1 {
						owned[owners[objectKey(a.Type, a.Returned())]] = true
					}
				}
			}
			labels := labelsFor(s.aliases, p.source, config, slices.Collect(maps.Keys(owned)))
			for _, a := range answers[p][first:] {
				a.For = labels
			}
		}
	}
	for p, all := range answers {
		slices.SortStableFunc(all, func(x, y ordered) int { return cmp.Or(x.Step-y.Step, x.order-y.order) })
		for _, a := range all {
			p.answers = append(p.answers, a.Answer)
		}
		p.answers = worthKeeping(p.answers)
	}
}

// worthKeeping returns the answers without those that repeat an earlier one, and those that only say that all is well.
func worthKeeping(answers []*recording.Answer) (kept []*recording.Answer) {
	fails := map[recording.Topic]bool{}
	for _, a := range answers {
		fails[a.Topic] = fails[a.Topic] || a.Fails()
	}
	// last holds, for each type, what each question got since the type's objects were last changed.
	last := map[string]map[string]string{}
	for _, a := range answers {
		hasResult := a.Result != "" || a.Changes != "" || a.Found != nil || a.Operation == recording.Invoke || a.Operation == recording.List
		if !hasResult && len(a.Diagnostics) == 0 && !fails[a.Topic] {
			continue
		}
		timeless := *a
		timeless.Step = 0
		question, said := fmt.Sprint(a.Question, a.For), timeless.String()
		switch isChange := slices.Contains([]recording.Operation{recording.Create, recording.Update, recording.Delete}, a.Operation); {
		case isChange:
			delete(last, a.Type+" "+string(recording.Read))
		case last[a.Type+" "+string(a.Operation)][question] == said:
			continue
		case last[a.Type+" "+string(a.Operation)] == nil:
			last[a.Type+" "+string(a.Operation)] = map[string]string{question: said}
		default:
			last[a.Type+" "+string(a.Operation)][question] = said
		}
		kept = append(kept, a)
	}
	return kept
}

// addRecording gives the draft the recording, its schema and the stand-ins, and returns their providers.
func (b *builder) addRecording() (sources []tfconfig.Source, err error) {
	if len(b.providers) == 0 {
		return nil, nil
	}
	var recorded recording.Recording
	var declarations []string
	schemas := tfjson.ProviderSchemas{FormatVersion: "1.0", Schemas: map[string]*tfjson.ProviderSchema{}}
	for _, p := range b.providers {
		schemas.Schemas[p.source.String()] = p.storedSchema()
		sources, recorded = append(sources, p.source), append(recorded, recording.Provider{Source: p.source.String(), Answers: p.answers})
		declared := standin.Recorded{Source: p.source, Version: p.version, Meta: p.schema.Meta, Labelled: slices.Collect(maps.Keys(p.labelled))}
		declarations = append(declarations, declared.Declare())
	}
	answers := recorded.Format()
	for _, s := range slices.CompactFunc(slices.Clone(b.steps), func(x, y *step) bool { return x.Downloads == y.Downloads }) {
		answers = s.Vendor(answers)
	}
	schema, err := json.Marshal(schemas)
	b.draft.Files = append(b.draft.Files,
		&draft.File{Name: standin.FileName, Data: []byte(strings.Join(declarations, "\n"))},
		&draft.File{Name: recording.FileName, Data: answers},
		&draft.File{Name: recording.SchemaFile, Data: tfconfig.FormatJSON(schema)})
	return sources, err
}
