package script

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

func planCommands() group {
	onPlan := func(name, usage string, minArgs, maxArgs int, check func(*checker, call) error,
		run func(*tfjson.Plan, call) error, doc string) *command {
		return &command{name: name, usage: strings.TrimSpace("[-plan=FILE] " + usage), prefixes: "!", options: []string{planOption},
			minArgs: minArgs, maxArgs: maxArgs, check: check, doc: doc,
			run: func(m *machine, c call) error {
				plan, err := m.plan(c)
				if err != nil {
					return err
				}
				return run(plan, c)
			}}
	}
	return group{"Plans", "These read the plan that the last `terraform plan -out=FILE` saved, or the one that `-plan` names. " +
		"An ADDRESS is a resource instance, such as `module.a.null_resource.b[\"c\"]`, or `output.NAME`. " +
		"A PATH leads into its value: `name`, `rule[0].port`, `tags[\"a b\"]`, or `.` for all of it. " +
		"A VALUE is JSON, and a string needs no double quotes unless it would read as JSON: `web`, `80`, `'\"80\"'`, `[]`, `null`.", []*command{
		onPlan("plan-empty", "", 0, 0, nil, planEmpty,
			"The plan has no action, move or import, and changes no output. Drift alone leaves it empty."),
		onPlan("plan-action", "ADDRESS ACTION", 2, 2, checkAction, planAction,
			"The plan for ADDRESS is `no-op`, `create`, `read`, `update`, `delete`, `forget`, `delete,create`, `create,delete`, "+
				"or `replace` for either order."),
		onPlan("plan-deferred", "ADDRESS", 1, 1, nil, planDeferred, "The data source is read only during apply."),
		onPlan("plan-drift", "ADDRESS [PATH]", 1, 2, checkPathArg, planDrift,
			"The plan notes that the resource, or its value at PATH, changed outside Terraform. Before 0.15.4 no plan says, and the verdict is `error`."),
		onPlan("plan-value", "ADDRESS PATH VALUE", 3, 3, checkPathArg, planValue, "The planned value is known, and is VALUE."),
		onPlan("plan-unknown", "ADDRESS [PATH]", 1, 2, checkPathArg, planUnknown, "The planned value is not known until apply."),
		onPlan("plan-sensitive", "ADDRESS [PATH]", 1, 2, checkPathArg, planSensitive,
			"The planned value is marked sensitive. The verdict is `error` on a release whose plan does not say."),
	}}
}

func actions(change *tfjson.Change) string {
	names := make([]string, len(change.Actions))
	for i, a := range change.Actions {
		names[i] = string(a)
	}
	return strings.Join(names, ",")
}

// changes returns the plan's changes by address, outputs included.
func changes(plan *tfjson.Plan) map[string]*tfjson.Change {
	all := map[string]*tfjson.Change{}
	for _, rc := range plan.ResourceChanges {
		if rc.Change == nil {
			continue
		}
		if rc.DeposedKey != "" {
			all[rc.Address+" (deposed "+rc.DeposedKey+")"] = rc.Change
		} else {
			all[rc.Address] = rc.Change
		}
	}
	for name, change := range plan.OutputChanges {
		all["output."+name] = change
	}
	return all
}

func summary(items []string, none string) string {
	const most = 12
	switch {
	case len(items) == 0:
		return none
	case len(items) > most:
		items = append(items[:most:most], fmt.Sprintf("%d more", len(items)-most))
	}
	return text.List(items, "and")
}

func madeBefore(plan *tfjson.Plan, name string) bool {
	r, err := release.Parse(plan.TerraformVersion)
	return err == nil && release.Compare(r, release.MustParse(name)) < 0
}

// plansOutputs is false before 0.14, whose JSON lists every output as created.
func plansOutputs(plan *tfjson.Plan) bool { return !madeBefore(plan, "0.14.0-alpha0") }

func planEmpty(plan *tfjson.Plan, c call) error {
	var found []string
	for address, change := range changes(plan) {
		if change.Importing != nil {
			found = append(found, "import "+address)
		}
		if !change.Actions.NoOp() && (plansOutputs(plan) || !strings.HasPrefix(address, "output.")) {
			found = append(found, actions(change)+" "+address)
		}
	}
	for _, rc := range plan.ResourceChanges {
		if rc.PreviousAddress != "" && rc.PreviousAddress != rc.Address {
			found = append(found, "move "+rc.PreviousAddress+" to "+rc.Address)
		}
	}
	slices.Sort(found)
	return c.expect(len(found) == 0, "the plan is empty", "it will "+summary(found, "do nothing"))
}

func checkAction(_ *checker, c call) error {
	known := []string{"no-op", "create", "read", "update", "delete", "forget", "replace"}
	for action := range strings.SplitSeq(c.args[1], ",") {
		if !slices.Contains(known, action) {
			return fmt.Errorf("%q is not %s", action, text.List(known, "or"))
		}
	}
	return nil
}

func change(plan *tfjson.Plan, c call) (*tfjson.Change, error) {
	all := changes(plan)
	if change := all[c.args[0]]; change != nil {
		return change, nil
	}
	return nil, c.missing("the plan does not have %s; it has %s", c.args[0], summary(slices.Sorted(maps.Keys(all)), "nothing"))
}

// inPriorState finds what the plan knows of without listing a change, such as a data source that it has read.
func inPriorState(plan *tfjson.Plan, address string) bool {
	return plan.PriorState != nil && resources(plan.PriorState)[address] != nil
}

func planAction(plan *tfjson.Plan, c call) error {
	if strings.HasPrefix(c.args[0], "output.") && !plansOutputs(plan) {
		return failf(result.KindUnjudged, "%s does not plan changes to outputs", plan.TerraformVersion)
	}
	got := "no-op"
	if change, err := change(plan, c); err == nil {
		got = actions(change)
	} else if !inPriorState(plan, c.args[0]) {
		return err
	}
	holds := got == c.args[1] || (c.args[1] == "replace" && (got == "delete,create" || got == "create,delete"))
	return c.expect(holds, fmt.Sprintf("the action for %s is %s", c.args[0], c.args[1]), "it is "+got)
}

func planDeferred(plan *tfjson.Plan, c call) error {
	change, err := change(plan, c)
	if err != nil && !inPriorState(plan, c.args[0]) {
		return err
	}
	claim := "the read of " + c.args[0] + " is deferred"
	if err != nil || change.Actions.NoOp() {
		return c.expect(false, claim, "it was read while planning")
	}
	return c.expect(change.Actions.Read(), claim, "its action is "+actions(change))
}

func pathOf(c call) (keys []string, subject string, err error) {
	if len(c.args) < 2 || c.args[1] == "." {
		return nil, c.args[0], nil
	}
	keys, err = PathKeys(c.args[1])
	return keys, c.args[1] + " of " + c.args[0], err
}

func planDrift(plan *tfjson.Plan, c call) error {
	keys, subject, err := pathOf(c)
	if err != nil {
		return err
	}
	if madeBefore(plan, "0.15.4") {
		return failf(result.KindUnjudged, "the plan of %s does not say what drifted", plan.TerraformVersion)
	}
	var drifted []string
	for _, rc := range plan.ResourceDrift {
		if rc.Address != c.args[0] || rc.Change == nil {
			drifted = append(drifted, rc.Address)
			continue
		}
		before, wasThere := descend(rc.Change.Before, keys)
		after, isThere := descend(rc.Change.After, keys)
		if !wasThere && !isThere {
			return c.missing("%s has no %s", c.args[0], c.args[1])
		}
		return c.expect(len(keys) == 0 || !same(before, after), subject+" drifted",
			fmt.Sprintf("it went from %s to %s", show(before), show(after)))
	}
	if _, err := change(plan, c); err != nil && !inPriorState(plan, c.args[0]) {
		return err
	}
	return c.expect(false, subject+" drifted", "the plan notes drift in "+summary(drifted, "nothing"))
}

// planned is one value in a plan.
type planned struct {
	change  *tfjson.Change
	keys    []string
	subject string
	unknown bool
	value   jsonValue
}

func (p planned) found() string {
	if p.unknown {
		return "it is unknown"
	}
	return "it is " + show(p.value)
}

func plannedAt(plan *tfjson.Plan, c call) (p planned, err error) {
	if p.keys, p.subject, err = pathOf(c); err != nil {
		return p, err
	}
	if p.change, err = change(plan, c); err != nil {
		if !inPriorState(plan, c.args[0]) {
			return p, err
		}
		read := storedOf(resources(plan.PriorState)[c.args[0]])
		p.change = &tfjson.Change{After: read.value, AfterSensitive: read.marks}
	}
	var there bool
	p.unknown = flagged(p.change.AfterUnknown, p.keys)
	if p.value, there = descend(p.change.After, p.keys); !there && !p.unknown {
		return p, c.missing("%s has no %s; it will be %s", c.args[0], c.args[1], show(p.change.After))
	}
	return p, nil
}

func planValue(plan *tfjson.Plan, c call) error {
	p, err := plannedAt(plan, c)
	if err != nil {
		return err
	}
	claim := p.subject + " will be " + c.args[2]
	if unknowns, _ := descend(p.change.AfterUnknown, p.keys); !p.unknown && anyFlagged(unknowns) {
		return c.expect(false, claim, "it is partly unknown; the rest is "+show(p.value))
	}
	return c.expect(!p.unknown && equals(p.value, c.args[2]), claim, p.found())
}

func planUnknown(plan *tfjson.Plan, c call) error {
	p, err := plannedAt(plan, c)
	if err != nil {
		return err
	}
	return c.expect(p.unknown, p.subject+" is unknown", p.found())
}

func planSensitive(plan *tfjson.Plan, c call) error {
	p, err := plannedAt(plan, c)
	if err != nil {
		return err
	}
	if p.change.AfterSensitive == nil {
		return failf(result.KindUnjudged, "the plan of %s does not say what is sensitive", plan.TerraformVersion)
	}
	return c.expect(flagged(p.change.AfterSensitive, p.keys), p.subject+" is sensitive", "the marks are "+show(p.change.AfterSensitive))
}
