package observe

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/itchyny/gojq"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Document is a plan or a state, as terraform show -json or output -json gives it.
type Document struct {
	// Objects holds the resource instances by address, and the outputs as "output.NAME". In a plan,
	// what is only in the prior state, such as a data source that was read, has the action "no-op".
	Objects map[string]Object `json:"objects"`
	// Drift holds the resources that changed outside Terraform. Before 1.0.1 a plan does not say which
	// instance that was, and the key is the address of the resource.
	Drift map[string]Object `json:"drift,omitempty"`
	// Pending names what a plan holds besides changes: deferred changes and actions to invoke.
	Pending []string `json:"pending,omitempty"`
	// Errored says that planning failed, so that the plan is partial.
	Errored bool `json:"errored,omitempty"`
	// Release is the release that printed the document.
	Release release.Release `json:"-"`
}

// An Object is a resource instance or an output.
type Object struct {
	// Action is the planned action, such as "update" or "delete,create". It is "" in a state.
	Action string `json:"action,omitempty"`
	// Before is the value before a planned change, and Value the planned or the stored one.
	Before Value `json:"before,omitempty"`
	Value  Value `json:"value"`
	// Unknown and Sensitive have the shape of Value, with true for each part that is so.
	// Sensitive is nil if the document does not say.
	Unknown   Value `json:"unknown,omitempty"`
	Sensitive Value `json:"sensitive,omitempty"`
	// MovedFrom is the address that the object had before, and Importing says that the plan imports it.
	MovedFrom string `json:"moved_from,omitempty"`
	Importing bool   `json:"importing,omitempty"`
	// Traits are what only a state file tells: "tainted" and "create_before_destroy".
	Traits []string `json:"traits,omitempty"`
	// Type is a resource's type. It is set only if Value is from a state, or from a plan's prior state.
	Type string `json:"-"`
}

// A Fact is something that only the documents of newer releases tell. Its value is the first of them.
type Fact string

// The facts, as Terraform's packages jsonplan and jsonstate have them. OpenTofu's documents tell all.
const (
	StoredLifecycle   Fact = "0.13.1" // before, a state file does not keep create_before_destroy
	OutputChanges     Fact = "0.14.0" // before, each output of a plan is listed as created
	LockFiles         Fact = "0.14.0" // before, init writes no lock file
	NestedModules     Fact = "0.14.7" // before, a state lacks the modules inside one that has no resource
	ApprovedPlanShown Fact = "0.15.0" // before, an apply with -auto-approve does not print its plan
	PlanSchemaMarks   Fact = "0.15.2" // before, what only a provider's schema makes sensitive is not marked
	DriftNotes        Fact = "0.15.4"
	DriftInstances    Fact = "1.0.1" // before, drift has neither an address nor an index
	PartlyKnownOutput Fact = "1.3.0" // before, an output with one unknown part is wholly unknown
	FailedPlansSaved  Fact = "1.4.0" // before, a plan that failed leaves no file
	StateSchemaMarks  Fact = "1.4.6"
	ErroredFlag       Fact = "1.6.0"
)

// Lacks reports whether the document is too old to tell a fact.
func (d *Document) Lacks(f Fact) bool { return d.Release.Before(string(f)) }

// IsOutput reports whether an address is that of an output.
func IsOutput(address string) bool { return strings.HasPrefix(address, "output.") }

// Actions returns the words that a planned action is made of.
func Actions() []string { return []string{"no-op", "create", "read", "update", "delete", "forget"} }

// ReadPlan reads a plan that release r printed. It refuses one that it does not wholly understand.
func ReadPlan(content string, r release.Release) (*Document, error) {
	var plan tfjson.Plan
	var flags struct{ Errored bool }
	plan.UseJSONNumber(true)
	if err := cmp.Or(json.Unmarshal([]byte(content), &plan), json.Unmarshal([]byte(content), &flags)); err != nil {
		return nil, err
	}
	if plan.PlannedValues == nil {
		return nil, errors.New("it has no planned_values, so it is no plan")
	}
	if said, err := release.Parse(plan.TerraformVersion); err == nil { // a user's binary may be misnamed
		r = said
	}
	d := &Document{Objects: map[string]Object{}, Drift: map[string]Object{}, Errored: flags.Errored, Release: r}
	if plan.PriorState != nil && plan.PriorState.Values != nil {
		d.addStored(plan.PriorState.Values.RootModule, "no-op")
	}
	var errs []error
	for name, change := range plan.OutputChanges {
		errs = append(errs, addChange(d.Objects, &tfjson.ResourceChange{Address: "output." + name, Change: change}))
	}
	for _, rc := range plan.ResourceChanges {
		errs = append(errs, addChange(d.Objects, rc))
	}
	for _, rc := range plan.ResourceDrift {
		if rc != nil && rc.Address == "" && rc.Name != "" {
			rc.Address = address(rc.ModuleAddress, rc.Mode, rc.Type, rc.Name)
		}
		errs = append(errs, addChange(d.Drift, rc))
	}
	// A refresh-only plan lists what has only moved among the drift.
	maps.DeleteFunc(d.Drift, func(_ string, o Object) bool { return o.Action == "no-op" })
	for kind, count := range map[string]int{"deferred change": len(plan.DeferredChanges), "action invocation": len(plan.ActionInvocations)} {
		if count > 0 {
			d.Pending = append(d.Pending, text.Count(count, kind))
		}
	}
	return d, cmp.Or(errs...)
}

func addChange(objects map[string]Object, rc *tfjson.ResourceChange) error {
	if rc == nil || rc.Address == "" || rc.Change == nil || len(rc.Change.Actions) == 0 {
		return errors.New("a change has no address or no action")
	}
	if rc.Mode == "ephemeral" { // OpenTofu lists those that it opens, which changes nothing
		return nil
	}
	var actions []string
	for _, action := range rc.Change.Actions {
		if actions = append(actions, string(action)); !slices.Contains(Actions(), string(action)) {
			return fmt.Errorf("the action %q for %s is not one that tfrepro knows", action, rc.Address)
		}
	}
	o := Object{
		Action: strings.Join(actions, ","), Before: rc.Change.Before, Value: rc.Change.After,
		Unknown: rc.Change.AfterUnknown, Sensitive: rc.Change.AfterSensitive, Importing: rc.Change.Importing != nil,
	}
	if rc.PreviousAddress != rc.Address {
		o.MovedFrom = rc.PreviousAddress
	}
	if rc.DeposedKey != "" {
		rc.Address += " (deposed " + rc.DeposedKey + ")"
	}
	objects[rc.Address] = o
	return nil
}

// ReadState reads a state that release r printed.
func ReadState(content string, r release.Release) (*Document, error) {
	d := &Document{Objects: map[string]Object{}, Release: r}
	if strings.HasPrefix(content, "No state") { // before 1.2, if there is no state file
		return d, nil
	}
	var state tfjson.State
	state.UseJSONNumber(true)
	if err := json.Unmarshal([]byte(content), &state); err != nil || state.Values == nil {
		return d, err
	}
	d.addStored(state.Values.RootModule, "")
	for name, o := range state.Values.Outputs {
		d.Objects["output."+name] = Object{Value: o.Value, Sensitive: o.Sensitive}
	}
	return d, nil
}

// ReadOutputs is ReadState for what terraform output -json prints.
func ReadOutputs(content string, r release.Release) (*Document, error) {
	if !strings.HasPrefix(strings.TrimSpace(content), "{") {
		return nil, errors.New("it is no JSON object")
	}
	return ReadState(`{"format_version": "1.0", "values": {"outputs": `+content+`}}`, r)
}

// addStored adds the current objects of a module in a state. It puts their addresses together
// itself, because 0.12 leaves out the module and the index.
func (d *Document) addStored(module *tfjson.StateModule, action string) {
	if module == nil {
		return
	}
	for _, r := range module.Resources {
		if r == nil || r.DeposedKey != "" {
			continue
		}
		name, o := address(module.Address, r.Mode, r.Type, r.Name), Object{Action: action, Value: r.AttributeValues, Type: r.Type}
		if r.Index != nil {
			key, _ := gojq.Marshal(r.Index)
			name += "[" + string(key) + "]"
		}
		_ = NewDecoder(string(r.SensitiveValues)).Decode(&o.Sensitive) // absent before 1.0.1
		d.Objects[name] = o
	}
	for _, child := range module.ChildModules {
		d.addStored(child, action)
	}
}

func address(module string, mode tfjson.ResourceMode, typeName, name string) string {
	if mode == tfjson.DataResourceMode {
		typeName = "data." + typeName
	}
	return strings.TrimPrefix(module+"."+typeName+"."+name, ".")
}

// Changes describes all that a plan will do, in order. A plan that Lacks OutputChanges says nothing of outputs.
func (d *Document) Changes() []string {
	changes := slices.Clone(d.Pending)
	for address, o := range d.Objects {
		if o.Importing {
			changes = append(changes, "import "+address)
		}
		if o.MovedFrom != "" {
			changes = append(changes, "move "+o.MovedFrom+" to "+address)
		}
		if o.Action != "no-op" && (!IsOutput(address) || !d.Lacks(OutputChanges)) {
			changes = append(changes, o.Action+" "+address)
		}
	}
	slices.Sort(changes)
	return changes
}

// A Part is the value at a path in an object.
type Part struct {
	Value Value
	// Exists is false if the object has nothing at the path.
	Exists bool
	// Unknown says that all of the value is unknown until apply, and PartlyUnknown that some of it is.
	Unknown, PartlyUnknown bool
	Sensitive              bool
	// Shifted says that Value may belong to another index. Before 1.3 a plan drops the unknown
	// elements of a tuple or a set, and those after them move up.
	Shifted bool
}

// At returns the part of the object at a path.
func (o Object) At(keys []string) Part {
	unknowns, _ := Descend(o.Unknown, keys)
	p := Part{Unknown: flagged(o.Unknown, keys), PartlyUnknown: anyFlagged(unknowns), Sensitive: flagged(o.Sensitive, keys)}
	p.Value, p.Exists = Descend(o.Value, keys)
	for i := range keys {
		value, _ := Descend(o.Value, keys[:i])
		marks, _ := Descend(o.Unknown, keys[:i])
		elements, isList := value.([]Value)
		elementMarks, _ := marks.([]Value)
		p.Shifted = p.Shifted || (isList && len(elements) < len(elementMarks) && !p.Unknown)
	}
	p.Exists = p.Exists || p.Unknown
	return p
}
