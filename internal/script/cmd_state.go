package script

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfrepro/tfrepro/internal/result"
)

func stateCommands() group {
	return group{"State and outputs", "These read the current workspace's state with the release under test: in the current folder, " +
		"or where the `-chdir` of the last `terraform` step says. For a file given with `-state`, use `jq`.", []*command{
		{name: "state-has", usage: "ADDRESS", prefixes: "!", minArgs: 1, maxArgs: 1, run: stateHas,
			doc: "The state has the resource instance or the output. `null_resource.a` does not stand for `null_resource.a[0]`."},
		{name: "state-value", usage: "ADDRESS PATH VALUE", prefixes: "!", minArgs: 3, maxArgs: 3, check: checkPathArg, run: stateValue,
			doc: "The value in the state is VALUE."},
		{name: "state-sensitive", usage: "ADDRESS [PATH]", prefixes: "!", minArgs: 1, maxArgs: 2, check: checkPathArg, run: stateSensitive,
			doc: "The value in the state is marked sensitive. The verdict is `error` on a release whose state does not say."},
		{name: "output-value", usage: "NAME VALUE", prefixes: "!", minArgs: 2, maxArgs: 2,
			run: func(m *machine, c call) error {
				c.args = []string{"output." + c.args[0], ".", c.args[1]}
				return stateValue(m, c)
			},
			doc: "The root module's output is VALUE, even if it is sensitive."},
	}}
}

func remoteCommands() group {
	check := func(ch *checker, _ call) error {
		if len(ch.Standins.Providers) == 0 {
			return errors.New("only a stand-in's objects can be changed, and the scenario has no standin.hcl")
		}
		return nil
	}
	return group{"Drift", "These change the objects of a [stand-in](stand-in.md) behind Terraform's back. " +
		"An OBJECT is an address in the state, or `TYPE:ID`.", []*command{
		{name: "remote-set", usage: "OBJECT NAME VALUE", minArgs: 3, maxArgs: 3, check: check,
			run: onRemote(func(m *machine, typeName, id string, c call) error {
				return m.Remote.Set(typeName, id, c.args[1], c.args[2])
			}),
			doc: "Sets an attribute or a nested block. If there is no such object it is created, ready for an import."},
		{name: "remote-delete", usage: "OBJECT", minArgs: 1, maxArgs: 1, check: check,
			run: onRemote(func(m *machine, typeName, id string, _ call) error { return m.Remote.Delete(typeName, id) }),
			doc: "Deletes the object."},
	}}
}

func onRemote(do func(m *machine, typeName, id string, c call) error) func(*machine, call) error {
	return func(m *machine, c call) error {
		if m.Remote == nil {
			return errors.New("the scenario has no stand-in")
		}
		if typeName, id, ok := strings.Cut(c.args[0], ":"); ok && !strings.Contains(typeName, ".") {
			return do(m, typeName, id, c)
		}
		state, err := m.state()
		if err != nil {
			return err
		}
		all := resources(state)
		r := all[c.args[0]]
		if r == nil {
			return failf(result.KindUnjudged, "the state does not have %s; it has %s",
				c.args[0], summary(slices.Sorted(maps.Keys(all)), "nothing"))
		}
		return do(m, r.Type, fmt.Sprint(r.AttributeValues["id"]), c)
	}
}

// resources returns the current objects of a state by address. It puts the addresses together
// itself, because 0.12 leaves out the module and the index.
func resources(state *tfjson.State) map[string]*tfjson.StateResource {
	all := map[string]*tfjson.StateResource{}
	var walk func(*tfjson.StateModule)
	walk = func(module *tfjson.StateModule) {
		for _, r := range module.Resources {
			address := r.Type + "." + r.Name
			if r.Mode == tfjson.DataResourceMode {
				address = "data." + address
			}
			if module.Address != "" {
				address = module.Address + "." + address
			}
			if r.Index != nil {
				address += "[" + show(r.Index) + "]"
			}
			if r.DeposedKey == "" {
				all[address] = r
			}
		}
		for _, child := range module.ChildModules {
			walk(child)
		}
	}
	if state.Values != nil && state.Values.RootModule != nil {
		walk(state.Values.RootModule)
	}
	return all
}

// stored is a resource or an output in the state. marks is nil if the state does not say.
type stored struct{ value, marks jsonValue }

func storedOf(r *tfjson.StateResource) stored {
	s := stored{value: r.AttributeValues}
	_ = newDecoder(string(r.SensitiveValues)).Decode(&s.marks) // absent before 1.0
	return s
}

// stored returns the outputs if address is one, and else the resources.
func (m *machine) stored(address string) (map[string]stored, error) {
	all := map[string]stored{}
	if strings.HasPrefix(address, "output.") {
		// Unlike show, this starts no provider.
		content, err := m.ask(m.Tools[0], slices.Concat(m.chdir, []string{"output", "-json"})...)
		if err != nil {
			return nil, err
		}
		var outputs map[string]struct {
			Sensitive bool
			Value     jsonValue
		}
		err = unreadable("outputs", newDecoder(content).Decode(&outputs))
		for name, o := range outputs {
			all["output."+name] = stored{o.Value, o.Sensitive}
		}
		return all, err
	}
	state, err := m.state()
	if err != nil {
		return nil, err
	}
	for address, r := range resources(state) {
		all[address] = storedOf(r)
	}
	return all, nil
}

func stateHas(m *machine, c call) error {
	all, err := m.stored(c.args[0])
	if err != nil {
		return err
	}
	_, has := all[c.args[0]]
	return c.expect(has, "the state has "+c.args[0], "it has "+summary(slices.Sorted(maps.Keys(all)), "nothing of the kind"))
}

// storedAt returns the value at the call's address and path, with the marks of the whole.
func (m *machine) storedAt(c call) (s stored, keys []string, subject string, err error) {
	if keys, subject, err = pathOf(c); err != nil {
		return s, nil, "", err
	}
	all, err := m.stored(c.args[0])
	if err != nil {
		return s, nil, "", err
	}
	s, ok := all[c.args[0]]
	if !ok {
		return s, nil, "", c.missing("the state does not have %s; it has %s",
			c.args[0], summary(slices.Sorted(maps.Keys(all)), "nothing of the kind"))
	}
	value, ok := descend(s.value, keys)
	if !ok {
		return s, nil, "", c.missing("%s has no %s; it is %s", c.args[0], c.args[1], show(s.value))
	}
	return stored{value, s.marks}, keys, subject, nil
}

func stateValue(m *machine, c call) error {
	s, _, subject, err := m.storedAt(c)
	if err != nil {
		return err
	}
	return c.expect(equals(s.value, c.args[2]), subject+" is "+c.args[2], "it is "+show(s.value))
}

func stateSensitive(m *machine, c call) error {
	s, keys, subject, err := m.storedAt(c)
	if err != nil {
		return err
	}
	if s.marks == nil {
		return failf(result.KindUnjudged, "the state of %s does not say what is sensitive", m.Tools[0].Release)
	}
	return c.expect(flagged(s.marks, keys), subject+" is sensitive", "the marks are "+show(s.marks))
}
