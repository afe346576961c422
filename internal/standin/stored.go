package standin

import (
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// declaredResult returns the values of the remote block of a data source that has all the arguments
// of the configuration, or nil. If several have, it is the one that holds least beside them.
func (o *operation) declaredResult() (result map[string]cty.Value) {
	asked, least := leaves(o.config), 0
	for _, label := range sortedKeys(o.existing) {
		values := map[string]cty.Value{}
		for name, expr := range o.existing[label] {
			values[name] = o.evaluate(expr, o.config, cty.NullVal(o.typeOf(name)), o.typeOf(name))
		}
		held, matches := leaves(cty.ObjectVal(values)), true
		for l := range asked {
			matches = matches && held[l]
		}
		if matches && (result == nil || len(held) < least) {
			result, least = values, len(held)
		}
	}
	return result
}

// A leaf is a string, a number or a bool, with the names on the way to it.
type leaf struct{ path, value string }

// leaves returns what an object holds, whatever the order of its lists.
func leaves(object cty.Value) map[leaf]bool {
	found := map[leaf]bool{}
	for path, v := range cty.DeepValues(object) {
		text, err := convert.Convert(v, cty.String)
		if err != nil || !present(text) {
			continue
		}
		var names []string
		for _, step := range path {
			if attribute, ok := step.(cty.GetAttrStep); ok {
				names = append(names, attribute.Name)
			}
		}
		found[leaf{strings.Join(names, "."), text.AsString()}] = true
	}
	return found
}
