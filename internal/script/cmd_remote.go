package script

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
)

func remoteCommands() group {
	check := func(p *Program, _ Call) error {
		if len(p.Standins.Providers) == 0 {
			return errors.New("only a stand-in's objects can be changed, and the scenario has no standin.hcl")
		}
		return nil
	}
	return group{"Drift", "These change the objects of a [stand-in](stand-in.md) behind Terraform's back. " +
		"An OBJECT is an address in the state, or `TYPE:ID`.", []*command{
		{name: "remote-set", usage: "OBJECT NAME VALUE", minArgs: 3, maxArgs: 3, check: check,
			run: onRemote(func(m *machine, typeName, id string, c Call) error {
				return m.Remote.Set(typeName, id, c.Operands[1], c.Operands[2])
			}),
			doc: "Sets an attribute or a nested block. If there is no such object it is created, ready for an import."},
		{name: "remote-delete", usage: "OBJECT", minArgs: 1, maxArgs: 1, check: check,
			run: onRemote(func(m *machine, typeName, id string, _ Call) error { return m.Remote.Delete(typeName, id) }),
			doc: "Deletes the object."},
	}}
}

func onRemote(do func(m *machine, typeName, id string, c Call) error) func(*machine, Call) error {
	return func(m *machine, c Call) error {
		if m.Remote == nil {
			return errors.New("the scenario has no stand-in")
		}
		if typeName, id, ok := strings.Cut(c.Operands[0], ":"); ok && !strings.Contains(typeName, ".") {
			return do(m, typeName, id, c)
		}
		state, err := m.state(c.Operands[0])
		if err != nil {
			return err
		}
		o, ok := state.Objects[c.Operands[0]]
		if !ok || o.Type == "" {
			return cannotTell("the state does not have the resource %s; it has %s", c.Operands[0], addresses(state.Objects))
		}
		id, _ := observe.Descend(o.Value, []string{"id"})
		return do(m, o.Type, fmt.Sprint(id), c)
	}
}
