package record

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// An alias is one configuration of a provider, as far as the files show it.
//
// Two of them may ask the same, such as the current region, and get different answers. Their settings are not stored, so
// each has a label, and its answers have that label too. A provider is never told which block it serves, so the settings
// that it was given are compared with those of each block.
type alias struct {
	source tfconfig.Source
	label  string
	// settings holds those that the block has, by the names that lead to them, such as assume_role.role_arn.
	settings map[string]cty.Value
}

// labelOf returns the label of a provider block in the module dir.
func labelOf(dir, name string, b hcl.Body) string {
	label := strings.TrimSuffix(name+"."+tfconfig.Setting(b, "alias"), ".")
	switch {
	case dir != ".":
		return dir + "/" + label
	case label == name:
		return recording.DefaultLabel
	}
	return label
}

func findAliases(s *step) (aliases []alias) {
	e := newEvaluator(s)
	for _, d := range s.original.Decls {
		if d.Block.Type != "provider" || len(d.Block.Labels) != 1 {
			continue
		}
		instances := map[string]map[string]cty.Value{"": nil}
		if a := d.Arg("for_each"); a != nil {
			if all := e.value(d.Dir, a.Expr, nil); all.IsWhollyKnown() && !all.IsNull() && all.CanIterateElements() {
				clear(instances)
				for key, v := range all.Elements() {
					if !all.Type().IsMapType() && !all.Type().IsObjectType() {
						key = v
					}
					instances["["+asText(key)+"]"] = map[string]cty.Value{"key": key, "value": v}
				}
			}
		}
		for key, each := range instances {
			a := alias{s.original.SourceOf(d.Dir, d.Name()), labelOf(d.Dir, d.Name(), d.Block.Body) + key, map[string]cty.Value{}}
			a.read("", d.Block.Body, func(expr hcl.Expression) cty.Value { return e.value(d.Dir, expr, each) })
			aliases = append(aliases, a)
		}
	}
	return aliases
}

func (a alias) read(prefix string, b *hclsyntax.Body, evaluate func(hcl.Expression) cty.Value) {
	for name, attribute := range b.Attributes {
		if prefix != "" || !tfconfig.IsMeta("provider", name) {
			addSettings(a.settings, prefix+name, evaluate(attribute.Expr))
		}
	}
	for _, inner := range b.Blocks {
		if inner.Type == "dynamic" {
			a.settings[prefix+strings.Join(inner.Labels, "")] = cty.DynamicVal
		} else {
			a.read(prefix+inner.Type+".", inner.Body, evaluate)
		}
	}
}

// addSettings adds the leaves of a value. The elements of a list have no name of their own, so the last counts.
func addSettings(settings map[string]cty.Value, name string, v cty.Value) {
	switch {
	case v.IsNull():
	case !v.IsKnown() || v.Type().IsPrimitiveType():
		settings[name] = v
	default:
		for key, element := range v.Elements() {
			if v.Type().IsMapType() || v.Type().IsObjectType() {
				addSettings(settings, strings.TrimPrefix(name+"."+key.AsString(), "."), element)
			} else {
				addSettings(settings, name, element)
			}
		}
	}
}

func asText(v cty.Value) string {
	if v, err := convert.Convert(v, cty.String); err == nil && v.IsKnown() && !v.IsNull() {
		return v.AsString()
	}
	return ""
}

// misfits counts the settings in which a block cannot be what a provider was given.
func (a alias) misfits(given map[string]cty.Value) (n int) {
	for name, v := range a.settings {
		if other, ok := given[name]; v.IsKnown() && (!ok || (other.IsKnown() && asText(v) != asText(other))) {
			n++
		}
	}
	for name := range given {
		isSet := false
		for prefix := name; prefix != "" && !isSet; prefix = prefix[:max(0, strings.LastIndex(prefix, "."))] {
			_, isSet = a.settings[prefix]
		}
		if !isSet {
			n++
		}
	}
	return n
}

// labelsFor returns the labels of the blocks that may have given a provider a configuration, or nil if there is only one.
// owners has the labels that the state gives the objects which it was asked about.
func labelsFor(aliases []alias, source tfconfig.Source, config cty.Value, owners []string) (labels []string) {
	aliases = slices.DeleteFunc(slices.Clone(aliases), func(a alias) bool { return a.source != source })
	if !slices.ContainsFunc(aliases, func(a alias) bool { return a.label == recording.DefaultLabel }) {
		aliases = append(aliases, alias{label: recording.DefaultLabel})
	}
	if len(aliases) == 1 {
		return nil
	}
	given, least := map[string]cty.Value{}, -1
	addSettings(given, "", config)
	for _, a := range aliases {
		switch n := a.misfits(given); {
		case least < 0 || n < least:
			labels, least = []string{a.label}, n
		case n == least:
			labels = append(labels, a.label)
		}
	}
	if owned := slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return !slices.Contains(owners, label) }); len(owned) > 0 {
		labels = owned
	}
	return slices.Sorted(slices.Values(labels))
}

// ownersOf returns, for each object of a step's states, the label of its provider block in the root module.
func ownersOf(s *step) map[string]string {
	owners := map[string]string{}
	for _, data := range [][]byte{s.State, s.StateAfter} {
		for _, r := range readState(data).Resources {
			source, _ := tfconfig.SourceInState(r.Provider)
			_, name, _ := strings.Cut(r.Provider, `"]`)
			label := source.Name + name
			if name == "" {
				label = recording.DefaultLabel
			}
			for _, instance := range r.Instances {
				key := objectKey(r.Type, recording.Value(instance.Attributes))
				if other, seen := owners[key]; seen && other != label { // the same id in two regions
					owners[key] = ""
				} else if strings.HasPrefix(r.Provider, "provider") {
					owners[key] = label
				}
			}
		}
	}
	return owners
}

func objectKey(typeName string, object recording.Value) string {
	return typeName + " " + string(object.Members()["id"])
}
