package secret

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfrepro/tfrepro/internal/text"
)

// decode returns a JSON text as a value, or a null.
func decode(content string) cty.Value {
	var v ctyjson.SimpleJSONValue
	if json.Unmarshal([]byte(content), &v) != nil || v.Type() == cty.NilType {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	return v.Value
}

// members returns those of an object, and elements those of an array. For any other value they return nothing.
func members(v cty.Value) map[string]cty.Value {
	if v.IsNull() || !v.Type().IsObjectType() {
		return nil
	}
	return v.AsValueMap()
}

func elements(v cty.Value) []cty.Value {
	if v.IsNull() || !v.Type().IsTupleType() {
		return nil
	}
	return v.AsValueSlice()
}

// scalar returns a string or a number as it is written, or "".
func scalar(v cty.Value) string {
	switch {
	case v.IsNull() || !v.IsKnown():
	case v.Type() == cty.String:
		return v.AsString()
	case v.Type() == cty.Number:
		if whole, _ := v.AsBigFloat().Int64(); v.Equals(cty.NumberIntVal(whole)).True() {
			return v.AsBigFloat().Text('f', 0)
		}
	}
	return ""
}

// eachValue visits a value and all inside it, in a fixed order, each with the nearest name above it.
func eachValue(name string, v cty.Value, visit func(name string, v cty.Value)) {
	visit(name, v)
	inner := members(v)
	for _, key := range slices.Sorted(maps.Keys(inner)) {
		eachValue(key, inner[key], visit)
	}
	for _, e := range elements(v) {
		eachValue(name, e, visit)
	}
}

// addDocument takes each string and number in a value as a secret.
func (f *finder) addDocument(v cty.Value, what, where string) {
	eachValue("", v, func(_ string, leaf cty.Value) { f.add(scalar(leaf), what, where) })
}

var (
	// yamlRE matches a text that starts as a YAML mapping of several lines does.
	yamlRE = text.Regexp(`\A(?:\s*(?:#.*|---)\n)*\s*[\w.-]+:(?:[ \t\r].*)?\n\s*\S`)
	// yamlLineRE finds the indentation of a line, its key, and its value in either quotes or none.
	yamlLineRE = text.Regexp(`^(\s*(?:- +)*)(?:["']?([\w./-]+)["']?:(?:\s+|$))?(?:"(.*)"|'(.*)'|(.*?))(?:\s+#.*)?\s*$`)
)

// yamlValues returns the values of a YAML text, one to a line: all, or those under the last of some keys.
func yamlValues(content string, keys []string) string {
	var values []string
	under := -1 // the indentation of the key whose values are being taken
	for line := range strings.SplitSeq(content, "\n") {
		m := yamlLineRE().FindStringSubmatch(line)
		if m[2] != "" && len(m[1]) <= under {
			under = -1
		}
		if under < 0 && len(keys) > 0 && m[2] == keys[len(keys)-1] {
			under = len(m[1])
		}
		if under >= 0 || len(keys) == 0 {
			values = append(values, m[3]+m[4]+m[5])
		}
	}
	if len(values) == 0 { // the key is written in some other way
		return content
	}
	return strings.Join(values, "\n")
}

var (
	// secretTypeRE matches the resource types that exist to hold a secret, and contentRE the attributes that hold it.
	secretTypeRE = text.Regexp(`password|secret|sensitive|ssm_parameter`)
	contentRE    = text.Regexp(`^(?:value|content|content_base64|result|bcrypt_hash|data|data_json|binary_data|plaintext)(?:_wo)?$`)
)

// readDocument finds the secrets of a JSON file, and what a state in it calls sensitive.
func (f *finder) readDocument(document cty.Value, where string) {
	eachValue("", document, func(name string, v cty.Value) {
		switch content := scalar(v); {
		case content == "" || v.Type() != cty.String || strings.Contains(content, "${"):
		case secretNameRE().MatchString(name):
			f.add(content, name, where)
		default:
			f.readText(content, where)
		}
	})
	outputs := members(members(document)["outputs"])
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		if output := members(outputs[name]); output["sensitive"] == cty.True {
			f.addDocument(output["value"], "output."+name, where)
		}
	}
	for _, resource := range elements(members(document)["resources"]) {
		resourceType := scalar(members(resource)["type"])
		for _, instance := range elements(members(resource)["instances"]) {
			f.readInstance(resourceType, members(instance), where)
		}
	}
}

func (f *finder) readInstance(resourceType string, instance map[string]cty.Value, where string) {
	what, attributes := "a sensitive value of "+resourceType, members(instance["attributes"])
	for _, path := range elements(instance["sensitive_attributes"]) {
		v := instance["attributes"]
		for _, step := range elements(path) {
			// A step is a name, or an index as a value with its type. Where it leads nowhere, all above it counts.
			key := members(step)["value"]
			if typed := members(key); typed != nil {
				key = typed["value"]
			}
			if next, found := members(v)[scalar(key)]; found {
				v = next
			} else if all := elements(v); len(all) == 1 {
				v = all[0]
			}
		}
		f.addDocument(v, what, where)
	}
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if secretTypeRE().MatchString(resourceType) && contentRE().MatchString(name) {
			f.addDocument(attributes[name], what, where)
		}
	}
}
