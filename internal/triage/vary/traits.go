package vary

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A Trait is one way in which the real provider may differ from its stand-in.
type Trait struct {
	// Note says what is assumed.
	Note  string
	edits []tfconfig.Edit
	// subject groups the traits of which only one can hold, and weight says how much the report points to it.
	subject string
	weight  int
}

// Apply returns a stand-in's declaration with the trait.
func (t Trait) Apply(declaration []byte) []byte {
	return tfconfig.Format(tfconfig.Splice(declaration, t.edits))
}

// traits collects them for one declaration.
type traits struct {
	doc *tfconfig.Doc
	// report is what the report says happened, and config the configuration.
	report, config string
	// provider and owner are the blocks of the provider and of the type that is being looked at.
	provider, owner *hclsyntax.Block
	found           []Trait
}

// Traits returns the changes to a stand-in's declaration that the report points to, the likeliest
// first, and then pairs of the likeliest. report is the text that says what happened.
func Traits(declaration []byte, report, config string) []Trait {
	const singles, paired = 12, 5
	t := &traits{doc: tfconfig.ParseDoc(standin.FileName, standin.FileName, declaration), report: report, config: config}
	for _, t.provider = range t.doc.Body.Blocks {
		for _, t.owner = range t.provider.Body.Blocks {
			if slices.Contains([]string{"resource", "data", "ephemeral"}, t.owner.Type) && len(t.owner.Labels) == 1 {
				t.ofType(t.owner.Labels[0])
			}
		}
	}
	slices.SortStableFunc(t.found, func(a, b Trait) int { return b.weight - a.weight })
	all := t.found[:min(len(t.found), singles)]
	top := slices.Clone(all[:min(len(all), paired)])
	for i, a := range top {
		for _, b := range top[i+1:] {
			if a.subject != b.subject {
				all = append(all, Trait{Note: a.Note + ", and " + b.Note, edits: slices.Concat(a.edits, b.edits)})
			}
		}
	}
	return all
}

// count returns 1 for true, so that reasons can be added up to a weight.
func count(reason bool) int {
	if reason {
		return 1
	}
	return 0
}

func (t *traits) says(pattern string) int { return count(says(t.report, pattern)) }

func (t *traits) names(name string) int { return count(text.Mentions(t.report, name)) }

// add offers a trait, unless nothing points to it.
func (t *traits) add(weight int, subject, note string, edits ...tfconfig.Edit) {
	if weight > 0 && !slices.ContainsFunc(t.found, func(other Trait) bool { return other.Note == note }) {
		t.found = append(t.found, Trait{note, edits, subject, weight})
	}
}

// legacy returns the edits that give the provider the legacy type system.
func (t *traits) legacy() []tfconfig.Edit {
	if t.provider.Body.Attributes["legacy_type_system"] != nil {
		return nil
	}
	return tfconfig.Insert(t.provider, "legacy_type_system = true")
}

func (t *traits) ofType(name string) {
	t.add(t.says(`crash|panic`)+3*t.says(`does not support (?:resource type|data source)`)*t.names(name), name,
		"the provider has no type "+name, t.doc.Delete(t.owner.Range()))
	if t.owner.Type == "resource" {
		t.add(2*t.says(`legacy|inconsistent|changed outside|Provider produced`)*len(t.legacy()), "legacy",
			"the provider uses the legacy type system", t.legacy()...)
		var secrets []string
		for _, secret := range []string{"primary_key", "secondary_key", "primary_secret", "secondary_secret"} {
			secrets = append(secrets, "made_up_"+secret+" = { computed = true, sensitive = true }")
		}
		t.add(t.says(`sensitive|refresh-only`), name+" secrets", "the provider computes several sensitive attributes of "+name,
			tfconfig.Insert(t.owner, strings.Join(secrets, "\n"))...)
	}
	t.ofBody(t.owner, name)
}

// ofBody offers the traits of the attributes and the blocks in b, which is the type's block or one inside it.
func (t *traits) ofBody(b *hclsyntax.Block, path string) {
	for _, a := range tfconfig.Attributes(b.Body) {
		t.ofAttribute(a, path+"."+a.Name)
	}
	for _, inner := range b.Body.Blocks {
		if slices.Contains([]string{"list", "set", "single"}, inner.Type) && len(inner.Labels) == 1 {
			t.ofBlock(inner, path+"."+inner.Labels[0])
			t.ofBody(inner, path+"."+inner.Labels[0])
		}
	}
}

func (t *traits) ofBlock(b *hclsyntax.Block, path string) {
	name := b.Labels[0]
	weight := 2*t.names(name) + count(strings.Contains(t.config, `dynamic "`+name+`"`))
	if b.Type == "single" || weight == 0 {
		return
	}
	if !slices.ContainsFunc(b.Body.Blocks, func(inner *hclsyntax.Block) bool { return inner.Type == "settings" }) {
		t.add(3*weight*t.says(`Insufficient|at least 1`)+t.names(name), path+" items", path+" needs at least one block",
			tfconfig.Insert(b, "settings { min_items = 1 }")...)
		t.add(3*weight*t.says(`Too many|no more than`), path+" items", path+" takes at most one block", tfconfig.Insert(b, "settings { max_items = 1 }")...)
	}
	// A set cannot hold a value of any type.
	asSet := []tfconfig.Edit{tfconfig.EditAt(b.TypeRange, "set")}
	tfconfig.EachAttribute(b.Body, func(a *hclsyntax.Attribute) {
		if t.settings(a)["type"] == "any" {
			asSet = append(asSet, t.set(a, "type", "string"))
		}
	})
	t.add(count(b.Type == "list")*(weight+t.says(`set\b`)), path, path+" is a set", asSet...)
	t.add(count(t.owner.Type == "resource")*(2*weight*t.says(`inconsistent final plan|invalid plan`)+t.says(`default`)), path,
		path+" is a set, in which the provider gives an attribute a default", append(asSet, tfconfig.Insert(b, "made_up_flag = { type = bool, default = true }")...)...)
}

func (t *traits) ofAttribute(a *hclsyntax.Attribute, path string) {
	settings, named := t.settings(a), t.names(a.Name)
	isCollection := strings.HasPrefix(settings["type"], "list(") || strings.HasPrefix(settings["type"], "set(")
	isComputed := settings["computed"] == "true" || settings["value"] != "" || settings["default"] != ""
	if isComputed && isCollection && strings.Contains(t.config, "."+a.Name) {
		t.add(1+named+4*t.says(`empty|does not correlate|Invalid index|vanished`), path, path+" is empty", t.set(a, "value", "[]"))
		t.add(count(strings.HasSuffix(settings["type"], "(string)"))*(1+named+4*t.says(`length changed|has appeared|count changed`)), path,
			path+" has five elements", t.set(a, "value", `["a", "b", "c", "d", "e"]`))
	}
	if named == 0 || a.Name == "id" {
		return
	}
	if isComputed {
		t.add(1+3*t.says(a.Name+` is null`)+t.says(`null`), path, path+" is optional, and not computed", t.set(a, "computed", "", "value", "", "default", "", "optional", "true"))
	} else if settings["required"] != "true" {
		t.add(t.says(`computed|known after apply`), path, "the provider computes "+path+" if it is not set", t.set(a, "optional", "true", "computed", "true"))
	}
	t.add(3*count(settings["sensitive"] != "true")*t.says(`sensitive|secret|marked`), path, path+" is sensitive", t.set(a, "sensitive", "true"))
	if t.owner.Type != "resource" || isComputed {
		return
	}
	t.add(2*t.says(`replace|re-?creat`), path, "a change of "+path+" replaces the resource", t.set(a, "force_new", "true"))
	if isCollection && strings.Count(path, ".") == 1 {
		t.add(4*t.says(`changed outside`), path, "the provider is a legacy one, which reads an unset "+path+" as []",
			append(t.legacy(), t.set(a, "read", "value == null ? [] : value", "plan", "value == null ? prior."+a.Name+" : value"))...)
	}
}

// settings returns the text of each setting of an attribute's declaration.
func (t *traits) settings(a *hclsyntax.Attribute) map[string]string {
	object, isObject := a.Expr.(*hclsyntax.ObjectConsExpr)
	if !isObject {
		return map[string]string{"type": t.doc.Text(a.Expr.Range())}
	}
	settings := map[string]string{}
	for _, item := range object.Items {
		settings[tfconfig.Word(item.KeyExpr)] = t.doc.Text(item.ValueExpr.Range())
	}
	return settings
}

// set returns the edit that changes settings of an attribute, given as names and values. "" removes one.
func (t *traits) set(a *hclsyntax.Attribute, changes ...string) tfconfig.Edit {
	settings := t.settings(a)
	for pair := range slices.Chunk(changes, 2) {
		settings[pair[0]] = pair[1]
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if settings[name] != "" {
			parts = append(parts, fmt.Sprintf("%s = %s", name, settings[name]))
		}
	}
	return tfconfig.EditAt(a.Expr.Range(), "{ "+strings.Join(parts, ", ")+" }")
}
