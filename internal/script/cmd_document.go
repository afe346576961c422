package script

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A documentCheck is an assertion on a plan or on the state.
type documentCheck func(*machine, Call, *observe.Document) error

// onDocument returns the command for a documentCheck. Its operands are counted from its usage, whose
// last word is what it expects if that is an ACTION or a VALUE.
func onDocument(name, usage, english string, check documentCheck, doc string) *command {
	cmd := &command{name: name, usage: usage, english: english, doc: doc, role: ChecksState, subject: 1, check: checkDocumentCall}
	cmd.maxArgs = len(strings.Fields(usage))
	cmd.minArgs = cmd.maxArgs - strings.Count(usage, "[")
	if strings.HasSuffix(usage, "ACTION") || strings.HasSuffix(usage, "VALUE") {
		cmd.want = cmd.maxArgs
	}
	if strings.HasPrefix(name, "plan-") {
		cmd.role, cmd.options, cmd.usage = ChecksPlan, []string{PlanOption}, strings.TrimSpace("[-plan=FILE] "+usage)
	}
	cmd.run = func(m *machine, c Call) (err error) {
		var d *observe.Document
		if cmd.role == ChecksPlan {
			_, d, err = m.plan(c)
		} else {
			d, err = m.state(c.Subject())
		}
		if err != nil {
			return err
		}
		_, listed := d.Objects[c.Subject()]
		if !listed && d.Lacks(observe.NestedModules) && strings.Contains(c.Subject(), ".module.") {
			return cannotTell("%s leaves the modules inside a module with no resources out of its JSON", d.Release)
		}
		return check(m, c, d)
	}
	return cmd
}

func planCommands() group {
	return group{"Plans", "These read the plan that the last `terraform plan -out=FILE` saved, or the one that `-plan` names. " +
		"A plan that failed gives `error`, and so does a question that [the release's JSON does not answer](scenarios.md#what-old-releases-do-not-say). " +
		"An ADDRESS is a resource instance, such as `module.a.null_resource.b[\"c\"]`, or `output.NAME`. " +
		"A PATH leads into its value: `name`, `rule[0].port`, `tags[\"a b\"]`, or `.` for all of it. " +
		"A VALUE is JSON, and a string needs no double quotes unless it would read as JSON: `web`, `80`, `'\"80\"'`, `[]`, `null`.", []*command{
		onDocument("plan-empty", "", "the plan {is|is not} empty", planEmpty,
			"The plan changes, moves, imports and defers nothing, invokes no action, and changes no output. Drift alone leaves it empty."),
		onDocument("plan-action", "ADDRESS ACTION", "the planned action for $at {is|is not} $2", planAction,
			"The plan for ADDRESS is `no-op`, `create`, `read`, `update`, `delete`, `forget`, `delete,create`, `create,delete`, "+
				"or `replace` for either order."),
		onDocument("plan-deferred", "ADDRESS", "the read of $at {is|is not} deferred to apply", planAction,
			"The data source is read only during apply."),
		onDocument("plan-drift", "ADDRESS [PATH]", "the plan notes {a|no} change to $at outside Terraform", planDrift,
			"The plan notes that the resource, or its value at PATH, changed outside Terraform."),
		onDocument("plan-value", "ADDRESS PATH VALUE", "$at {is|is not} $3 in the plan", hasValue, "The planned value is known, and is VALUE."),
		onDocument("plan-unknown", "ADDRESS [PATH]", "$at is {unknown|known} in the plan", hasValue, "The planned value is not known until apply."),
		onDocument("plan-sensitive", "ADDRESS [PATH]", "$at {is|is not} sensitive in the plan", isSensitive, "The planned value is marked sensitive."),
	}}
}

func stateCommands() group {
	return group{"State and outputs", "These read the current workspace's state with the release under test: in the current folder, " +
		"or where the `-chdir` of the last `terraform` step says. For a file given with `-state`, use `jq`.", []*command{
		onDocument("state-has", "ADDRESS", "the state {has|does not have} $at", stateHas,
			"The state has the resource instance or the output. `null_resource.a` does not stand for `null_resource.a[0]`."),
		onDocument("state-value", "ADDRESS PATH VALUE", "$at {is|is not} $3 in the state", hasValue, "The value in the state is VALUE."),
		onDocument("state-sensitive", "ADDRESS [PATH]", "$at {is|is not} sensitive in the state", isSensitive,
			"The value in the state is marked sensitive."),
		onDocument("output-value", "NAME VALUE", "the output $1 {is|is not} $2", hasValue,
			"The root module's output is VALUE, even if it is sensitive."),
	}}
}

func checkDocumentCall(_ *Program, c Call) error {
	if want, _ := c.Want(); c.command.name == "plan-action" {
		known := append(observe.Actions(), "replace")
		for action := range strings.SplitSeq(want, ",") {
			if !slices.Contains(known, action) {
				return fmt.Errorf("%q is not %s", action, text.List(known, "or"))
			}
		}
	}
	_, err := observe.PathKeys(c.ValuePath())
	return err
}

func addresses(objects map[string]observe.Object) string {
	return text.Some(slices.Sorted(maps.Keys(objects)), "nothing")
}

// object returns the call's subject, and the part of it at the call's path.
func object(c Call, d *observe.Document) (observe.Object, observe.Part, error) {
	keys, err := observe.PathKeys(c.ValuePath())
	o, listed := d.Objects[c.Subject()]
	part := o.At(keys)
	switch {
	case err != nil:
	case !listed && c.Role() == ChecksPlan:
		err = c.missing("the plan does not have %s; it has %s", c.Subject(), addresses(d.Objects))
	case !listed:
		err = c.missing("the state does not have %s; it has %s", c.Subject(), addresses(d.Objects))
	case part.Shifted:
		err = cannotTell("the plan of %s leaves unknown elements out of %s, so an index may mean another", d.Release, c.Subject())
	case part.Unknown && len(keys) > 0 && observe.IsOutput(c.Subject()) && d.Lacks(observe.PartlyKnownOutput):
		err = cannotTell("the plan of %s does not say which parts of an output are unknown", d.Release)
	case !part.Exists:
		err = c.missing("%s has no %s; it is %s", c.Subject(), c.ValuePath(), observe.Show(o.Value))
	}
	return o, part, err
}

func planEmpty(m *machine, c Call, d *observe.Document) error {
	changes := d.Changes()
	if len(changes) == 0 && d.Lacks(observe.OutputChanges) {
		// The plan has only the outputs' new values. They are no change if the state has the same.
		state, err := m.state("output.")
		if err != nil {
			return err
		}
		planned := maps.Clone(d.Objects)
		maps.DeleteFunc(planned, func(address string, _ observe.Object) bool { return !observe.IsOutput(address) })
		if !maps.EqualFunc(planned, state.Objects, func(a, b observe.Object) bool { return observe.Same(a.Value, b.Value) }) {
			return cannotTell("the outputs differ from those in the state, and %s does not plan changes to outputs", d.Release)
		}
	}
	return c.expect(len(changes) == 0, "it will "+text.Some(changes, "do nothing"))
}

// planAction also serves plan-deferred, which wants the action "read".
func planAction(_ *machine, c Call, d *observe.Document) error {
	if observe.IsOutput(c.Subject()) && d.Lacks(observe.OutputChanges) {
		return cannotTell("%s does not plan changes to outputs", d.Release)
	}
	o, _, err := object(c, d)
	if err != nil {
		return err
	}
	want, _ := c.Want()
	isReplace := o.Action == "delete,create" || o.Action == "create,delete"
	return c.expectValue(o.Action == cmp.Or(want, "read") || (want == "replace" && isReplace), "its action is", o.Action)
}

func planDrift(_ *machine, c Call, d *observe.Document) error {
	keys, err := observe.PathKeys(c.ValuePath())
	o, drifted := d.Drift[c.Subject()]
	_, listed := d.Objects[c.Subject()]
	resource := c.Subject()[:max(0, strings.LastIndexByte(c.Subject(), '['))]
	_, someInstanceDrifted := d.Drift[resource]
	switch {
	case err != nil:
		return err
	case d.Lacks(observe.DriftNotes):
		return cannotTell("the plan of %s does not say what drifted", d.Release)
	case d.Lacks(observe.DriftInstances) && someInstanceDrifted:
		return cannotTell("the plan of %s does not say which instance of %s drifted", d.Release, resource)
	case !drifted && !listed:
		return c.missing("the plan does not have %s; it has %s", c.Subject(), addresses(d.Objects))
	case !drifted:
		return c.expect(false, "it notes drift in "+addresses(d.Drift))
	}
	before, wasThere := observe.Descend(o.Before, keys)
	after, isThere := observe.Descend(o.Value, keys)
	if !wasThere && !isThere {
		return c.missing("%s has no %s", c.Subject(), c.ValuePath())
	}
	return c.expectValue(len(keys) == 0 || !observe.Same(before, after), "it went from", observe.Show(before)+" to "+observe.Show(after))
}

// hasValue also serves plan-unknown, which wants no value.
func hasValue(_ *machine, c Call, d *observe.Document) error {
	_, part, err := object(c, d)
	want, given := c.Want()
	switch {
	case err != nil:
		return err
	case part.Unknown:
		return c.expectValue(!given, "it is", "unknown")
	case part.PartlyUnknown:
		return c.expectValue(false, "it is partly unknown; the rest is", observe.Show(part.Value))
	}
	return c.expectValue(given && observe.Equals(part.Value, want), "it is", observe.Show(part.Value))
}

func isSensitive(_ *machine, c Call, d *observe.Document) error {
	o, part, err := object(c, d)
	schemaMarks := observe.PlanSchemaMarks
	if o.Type != "" {
		schemaMarks = observe.StateSchemaMarks
	}
	switch {
	case err != nil:
		return err
	case o.Sensitive == nil:
		return cannotTell("the JSON of %s does not say what is sensitive", d.Release)
	case !part.Sensitive && !observe.IsOutput(c.Subject()) && d.Lacks(schemaMarks):
		return cannotTell("the JSON of %s does not say what a provider marks as sensitive", d.Release)
	}
	return c.expectValue(part.Sensitive, "the marks are", observe.Show(o.Sensitive))
}

func stateHas(_ *machine, c Call, d *observe.Document) error {
	_, has := d.Objects[c.Subject()]
	return c.expect(has, "it has "+addresses(d.Objects))
}
