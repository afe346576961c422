package vary

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/judge"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A trait is one way in which the real provider may differ from its stand-in.
type trait struct {
	note  string
	edits []tfconfig.Edit
	// subject groups the traits of which only one can hold, and weight says how much the report points to it.
	subject string
	weight  int
}

// traits collects them for one declaration.
type traits struct {
	doc *tfconfig.Doc
	// report is what the report says happened, and config the configuration.
	report, config string
	// provider and owner are the blocks of the provider and of the type that is being looked at.
	provider, owner *hclsyntax.Block
	found           []trait
}

// traits offers the likeliest changes to the stand-in's declaration, and pairs of the very likeliest.
func (b *base) traits() {
	const singles, paired = 12, 5
	declaration, has := b.built.File(standin.FileName)
	if !has {
		return
	}
	if b.draft.RealSchemas { // the real one may be that of a version which has lost what the bug needs
		b.offer(judge.Trait, traitCost-2, "the provider's types are as their use implies").RealSchemas = false
	}
	t := &traits{doc: tfconfig.ParseDoc(standin.FileName, standin.FileName, declaration.Data), report: b.report.Text(), config: b.built.Config()}
	for _, t.provider = range t.doc.Body.Blocks {
		for _, t.owner = range t.provider.Body.Blocks {
			if slices.Contains([]string{"resource", "data", "ephemeral"}, t.owner.Type) && len(t.owner.Labels) == 1 {
				t.ofType(t.owner.Labels[0])
			}
		}
	}
	slices.SortStableFunc(t.found, func(a, b trait) int { return b.weight - a.weight })
	offer := func(cost int, note string, edits []tfconfig.Edit) {
		d := b.offer(judge.Trait, cost, "%s", note)
		d.Files = slices.DeleteFunc(d.Files, func(f *draft.File) bool { return f.Name == standin.FileName })
		d.Files = append(d.Files, &draft.File{Name: standin.FileName, Data: tfconfig.Format(tfconfig.Splice(declaration.Data, edits))})
	}
	for i, one := range t.found[:min(len(t.found), singles)] {
		cost := traitCost - min(one.weight, stepsCost)
		offer(cost, one.note, one.edits)
		for _, likelier := range t.found[:i*count(i < paired)] {
			if one.subject != likelier.subject {
				offer(cost+2, likelier.note+", and "+one.note, slices.Concat(likelier.edits, one.edits))
			}
		}
	}
}

func (t *traits) says(cue english.Cue) int { return cue.Weight(t.report) }

func (t *traits) names(name string) int { return count(text.Mentions(t.report, name)) }

func (t *traits) add(weight int, subject, note string, edits ...tfconfig.Edit) {
	if len(edits) > 0 && !slices.ContainsFunc(t.found, func(other trait) bool { return other.note == note }) {
		t.found = append(t.found, trait{note, edits, subject, weight})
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
	t.add(t.says(english.NoSuchType)*(1+t.names(name)), name, "the provider has no type "+name, t.doc.Delete(t.owner.Range()))
	if t.owner.Type == "resource" {
		t.add(t.says(english.LegacyProvider), "legacy", "the provider uses the legacy type system", t.legacy()...)
		t.add(min(1, t.says(english.Sensitive)), name+" secret", "the provider computes a sensitive attribute of "+name,
			tfconfig.Insert(t.owner, "made_up_secret = { computed = true, sensitive = true }")...)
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
	if b.Type == "single" {
		return
	}
	if !slices.ContainsFunc(b.Body.Blocks, func(inner *hclsyntax.Block) bool { return inner.Type == "settings" }) {
		t.add(weight*t.says(english.TooFewBlocks)+t.names(name), path+" items", path+" needs at least one block",
			tfconfig.Insert(b, "settings { min_items = 1 }")...)
		t.add(weight*t.says(english.TooManyBlocks), path+" items", path+" takes at most one block", tfconfig.Insert(b, "settings { max_items = 1 }")...)
	}
	// A set cannot hold a value of any type.
	asSet := []tfconfig.Edit{tfconfig.EditAt(b.TypeRange, "set")}
	tfconfig.EachAttribute(b.Body, func(a *hclsyntax.Attribute) {
		if t.settings(a)["type"] == "any" {
			asSet = append(asSet, t.set(a, "type", "string"))
		}
	})
	if b.Type == "list" {
		t.add(weight+t.says(english.Set), path, path+" is a set", asSet...)
	}
	if t.owner.Type == "resource" {
		t.add(weight*t.says(english.Default), path, path+" is a set, in which the provider gives an attribute a default",
			append(asSet, tfconfig.Insert(b, "made_up_flag = { type = bool, default = true }")...)...)
	}
}

func (t *traits) ofAttribute(a *hclsyntax.Attribute, path string) {
	settings, named := t.settings(a), t.names(a.Name)
	isCollection := strings.HasPrefix(settings["type"], "list(") || strings.HasPrefix(settings["type"], "set(")
	isComputed := settings["computed"] == "true" || settings["value"] != "" || settings["default"] != ""
	if isComputed && isCollection && strings.Contains(t.config, "."+a.Name) {
		t.add(1+named+t.says(english.EmptyList), path, path+" is empty", t.set(a, "value", "[]"))
		if strings.HasSuffix(settings["type"], "(string)") {
			t.add(1+named+t.says(english.LongerList), path, path+" has five elements", t.set(a, "value", `["a", "b", "c", "d", "e"]`))
		}
	}
	if named == 0 || a.Name == "id" { // a real schema has hundreds
		return
	}
	if isComputed {
		t.add(1+t.says(english.Null), path, path+" is optional, and not computed", t.set(a, "computed", "", "value", "", "default", "", "optional", "true"))
	} else if settings["required"] != "true" {
		t.add(t.says(english.Computed), path, "the provider computes "+path+" if it is not set", t.set(a, "optional", "true", "computed", "true"))
	}
	if settings["sensitive"] != "true" {
		t.add(t.says(english.Sensitive), path, path+" is sensitive", t.set(a, "sensitive", "true"))
	}
	if t.owner.Type != "resource" || isComputed {
		return
	}
	t.add(2*t.says(english.Replace), path, "a change of "+path+" replaces the resource", t.set(a, "force_new", "true"))
	if isCollection && strings.Count(path, ".") == 1 {
		t.add(t.says(english.Drift), path, "the provider is a legacy one, which reads an unset "+path+" as []",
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
