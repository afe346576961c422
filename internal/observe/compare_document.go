package observe

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// plans compares the plans of the current step: as JSON if both sides have it, and else as printed.
func (x *comparison) plans() {
	a, b := readPrintedPlan(x.a.step.Stdout), readPrintedPlan(x.b.step.Stdout)
	// Only newer releases print a plan that failed, or one that needs no approval.
	mayBeUnprinted := x.a.step.Failed() || (x.a.step.Subcommand != "plan" && x.eitherLacks(ApprovedPlanShown))
	if x.a.step.Document != nil && x.b.step.Document != nil {
		x.documents(InPlan, x.a.step.Document, x.b.step.Document)
	} else if !mayBeUnprinted || (len(a.actions) > 0 && len(b.actions) > 0) {
		for _, address := range union(a.actions, b.actions) {
			x.action(InPlan, address, a.actions[address], b.actions[address])
		}
	}
	// The JSON has all drift, and newer releases print only what bears on the plan.
	for _, address := range union(a.drift, b.drift) {
		x.either(Difference{Aspect: Drifts, Subject: address, Address: address, In: InOutput}, a.drift[address], b.drift[address])
	}
}

func (x *comparison) action(in, address, a, b string) {
	if a, b = cmp.Or(a, "no-op"), cmp.Or(b, "no-op"); a != b {
		x.add(Difference{Aspect: Plans, Subject: address, Address: address, In: in, Before: a, After: b})
	}
}

// eitherLacks reports whether one of the releases is too old to tell a fact, so that it cannot be compared.
func (x *comparison) eitherLacks(f Fact) bool { return x.a.lacks(f) || x.b.lacks(f) }

func byStableAddress(objects map[string]Object) map[string]Object {
	stable := make(map[string]Object, len(objects))
	for address, o := range objects {
		stable[withoutDeposedKey(address)] = o
	}
	return stable
}

// documents compares two plans or two states. in names where they are from.
func (x *comparison) documents(in string, a, b *Document) {
	objectsA, objectsB := byStableAddress(a.Objects), byStableAddress(b.Objects)
	for _, address := range union(objectsA, objectsB) {
		oa, inA := objectsA[address]
		ob, inB := objectsB[address]
		at := Difference{Address: address, In: in}
		isPlanned := oa.Action != "" || ob.Action != ""
		switch {
		case isPlanned && IsOutput(address) && x.eitherLacks(OutputChanges):
			continue
		case isPlanned && IsOutput(address) && !Same(oa.planned(), ob.planned()):
			// Its action follows from its value, and some releases do not list an output that is null.
			inA, inB = true, true
		case isPlanned:
			x.action(in, address, oa.fullAction(), ob.fullAction())
		case IsOutput(address):
			inA, inB = true, true
		case !inA || !inB || x.traits(oa) != x.traits(ob):
			x.add(Difference{Aspect: Stores, Subject: address, Address: address, In: in, Before: when(inA, x.traits(oa)), After: when(inB, x.traits(ob))})
		}
		// With another action, other values are to be expected.
		if !inA || !inB || (oa.Action != ob.Action && !IsOutput(address)) {
			continue
		}
		marks := [2]Value{oa.Sensitive, ob.Sensitive}
		x.values(at, oa.planned(), ob.planned(), marks, x.marksComparable(at, oa, ob))
		if oa.Action != "no-op" && oa.Before != nil && ob.Before != nil && !IsOutput(address) {
			x.values(Difference{Address: address, In: InPriorState}, oa.Before, ob.Before, marks, false)
		}
	}
	if !x.eitherLacks(DriftInstances) {
		for _, address := range union(a.Drift, b.Drift) {
			x.either(Difference{Aspect: Drifts, Subject: address, Address: address, In: in}, a.drifted(address), b.drifted(address))
		}
	}
	if pendingA, pendingB := slices.Sorted(slices.Values(a.Pending)), slices.Sorted(slices.Values(b.Pending)); !slices.Equal(pendingA, pendingB) {
		x.add(Difference{Aspect: Values, Subject: "what is pending", In: in, Before: strings.Join(pendingA, ", "), After: strings.Join(pendingB, ", ")})
	}
}

// drifted reports whether an object changed outside Terraform. A plan also lists as drift an object
// whose state only lacks the sensitive marks that a newer release stores, and that does not count.
func (d *Document) drifted(address string) bool {
	o, listed := d.Drift[address]
	return listed && (o.Action != "update" || !Same(o.Before, o.Value))
}

func (x *comparison) traits(o Object) string {
	traits := slices.DeleteFunc(slices.Clone(o.Traits), func(trait string) bool {
		return trait == "create_before_destroy" && x.eitherLacks(StoredLifecycle)
	})
	return cmp.Or(strings.Join(traits, " and "), "present")
}

// marksComparable reports whether both documents tell the same things about what is sensitive.
func (x *comparison) marksComparable(at Difference, a, b Object) bool {
	// A state file has had the marks of a provider's schema since Terraform 1.8 and OpenTofu 1.7.
	storesSchemaMarks := func(s *side) bool {
		return !s.Release.Before("1.8.0") || (s.Release.IsTofu() && !s.Release.Before("1.7.0"))
	}
	switch {
	case a.Sensitive == nil || b.Sensitive == nil:
		return false
	case IsOutput(at.Address):
		return true
	case a.Action != "" && a.Action != "no-op":
		return !x.eitherLacks(PlanSchemaMarks)
	}
	return !x.eitherLacks(StateSchemaMarks) && (a.Action != "" || storesSchemaMarks(x.a) == storesSchemaMarks(x.b))
}

// planned returns the object's value with UnknownValue for each unknown part.
func (o Object) planned() Value { return withUnknowns(o.Value, o.Unknown) }

func withUnknowns(v, unknown Value) Value {
	if !anyFlagged(unknown) {
		return v
	}
	switch unknown := unknown.(type) {
	case map[string]Value:
		known, _ := v.(map[string]Value)
		merged := map[string]Value{}
		for _, key := range union(known, unknown) {
			merged[key] = withUnknowns(known[key], unknown[key])
		}
		return merged
	case []Value:
		known, _ := v.([]Value)
		dropped := len(known) < len(unknown) // see Part.Shifted
		merged := make([]Value, len(unknown))
		for i := range merged {
			var element Value
			if len(known) > 0 && (!dropped || unknown[i] != true) {
				element, known = known[0], known[1:]
			}
			merged[i] = withUnknowns(element, unknown[i])
		}
		return merged
	}
	return UnknownValue
}

// values compares the parts of two objects at at.Path, and goes down as far as they have one shape.
// marks are the two trees of what is sensitive there.
func (x *comparison) values(at Difference, a, b Value, marks [2]Value, compareMarks bool) {
	at.Subject = at.Address + at.Path
	at.Sensitive = at.Sensitive || marks[0] == true || marks[1] == true
	if compareMarks && (marks[0] == true || marks[1] == true) {
		if compareMarks = false; a != nil && b != nil {
			x.either(Difference{Aspect: Marks, Subject: at.Subject, Address: at.Address, Path: at.Path, In: at.In}, allFlagged(marks[0], a), allFlagged(marks[1], b))
		}
	}
	descend := func(key, step string) {
		below := at
		below.Path += step
		partA, inA := Descend(a, []string{key})
		partB, inB := Descend(b, []string{key})
		markA, _ := Descend(marks[0], []string{key})
		markB, _ := Descend(marks[1], []string{key})
		// An attribute that only one side has is new in the schema, which is no change in behaviour.
		if isAttribute := at.Path == "" && !IsOutput(at.Address); (inA && inB) || !isAttribute {
			x.values(below, partA, partB, [2]Value{markA, markB}, compareMarks)
		}
	}
	mapA, isMapA := a.(map[string]Value)
	mapB, isMapB := b.(map[string]Value)
	listA, isListA := a.([]Value)
	listB, isListB := b.([]Value)
	switch {
	case isMapA && isMapB:
		for _, key := range union(mapA, mapB) {
			if hclsyntax.ValidIdentifier(key) {
				descend(key, "."+key)
			} else {
				descend(key, "["+strconv.Quote(key)+"]")
			}
		}
	case isListA && isListB && len(listA) == len(listB):
		for i := range listA {
			descend(strconv.Itoa(i), fmt.Sprint("[", i, "]"))
		}
	case Same(a, b):
	case IsOutput(at.Address) && x.eitherLacks(PartlyKnownOutput) && holdsUnknown(a) && holdsUnknown(b):
	default:
		at.Aspect, at.Before, at.After = Values, x.a.value(a), x.b.value(b)
		at.Sensitive = at.Sensitive || anyFlagged(marks[0]) || anyFlagged(marks[1]) || x.anyHoldsSecret(a, b)
		if !Same(at.Before, at.After) {
			x.add(at)
		}
	}
}

// anyHoldsSecret finds a sensitive value that has lost its mark.
func (x *comparison) anyHoldsSecret(values ...Value) (found bool) {
	eachLeaf(values, nil, false, func(leaf Value, _ bool) {
		s, isText := leaf.(string)
		found = found || (isText && x.holdsSecret(s))
	})
	return found
}

func holdsUnknown(v Value) (found bool) {
	eachLeaf(v, nil, false, func(leaf Value, _ bool) { found = found || isUnknown(leaf) })
	return found
}

// allFlagged reports whether every part of a value is marked, whether by one mark or by many.
func allFlagged(marks, v Value) bool {
	all, leaves := true, 0
	eachLeaf(v, marks, false, func(_ Value, marked bool) { all, leaves = all && marked, leaves+1 })
	return marks == true || (all && leaves > 0)
}

// eachLeaf visits the strings, numbers and bools in a value, and says of each whether it is marked.
func eachLeaf(v, marks Value, marked bool, visit func(leaf Value, marked bool)) {
	marked = marked || marks == true
	below := func(key string, element Value) {
		inner, _ := Descend(marks, []string{key})
		eachLeaf(element, inner, marked, visit)
	}
	switch v := v.(type) {
	case nil:
	case map[string]Value:
		for key, element := range v {
			below(key, element)
		}
	case []Value:
		for i, element := range v {
			below(strconv.Itoa(i), element)
		}
	default:
		visit(v, marked)
	}
}

// addSecrets adds the sensitive strings of a document, each under the first address that has it. A
// variable's name comes before any address.
func (d *Document) addSecrets(secrets map[string]string) {
	for address, o := range d.Objects {
		if !anyFlagged(o.Sensitive) {
			continue
		}
		eachLeaf(o.Value, o.Sensitive, false, func(leaf Value, marked bool) {
			s, isText := leaf.(string)
			if known := secrets[s]; isText && marked && (known == "" || (address < known && !strings.HasPrefix(known, "var."))) {
				secrets[s] = address
			}
		})
	}
}
