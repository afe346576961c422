package standin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A feature is a part of the provider protocol that not every release has.
type feature struct {
	name string
	// terraform and tofu are the first series that have it. tofu is zero if none is known to.
	terraform, tofu series
}

// A series is the first two numbers of a version.
type series struct{ major, minor int }

func (s series) String() string { return fmt.Sprintf("%d.%d", s.major, s.minor) }

// OpenTofu began at 1.6, with all that Terraform 1.5 had.
var (
	providerMeta     = feature{"provider_meta", series{0, 13}, series{1, 6}}
	namespaces       = feature{"provider namespaces", series{0, 13}, series{1, 6}}
	nestedAttributes = feature{"nested attributes", series{0, 15}, series{1, 6}}
	plannedDestroys  = feature{"planned destroys", series{1, 3}, series{1, 6}}
	functions        = feature{"provider functions", series{1, 8}, series{1, 7}}
	typeMoves        = feature{"moves between resource types", series{1, 8}, series{1, 10}}
	ephemerals       = feature{"ephemeral resources", series{1, 10}, series{1, 11}}
	writeOnly        = feature{"write-only attributes", series{1, 11}, series{1, 11}}
	identities       = feature{"resource identities", series{1, 12}, series{1, 12}}
	actions          = feature{name: "actions", terraform: series{1, 14}}
	listResources    = feature{name: "list resources", terraform: series{1, 14}}
)

// first returns the first series of r's product that has the feature, and whether there is one.
func (f feature) first(r release.Release) (series, bool) {
	if r.IsTofu() {
		return f.tofu, f.tofu != series{}
	}
	return f.terraform, true
}

func compareSeries(a, b series) int { return cmp.Or(a.major-b.major, a.minor-b.minor) }

// isIn reports whether r has the feature. An alpha of its first series may come from before it.
func (f feature) isIn(r release.Release) bool {
	first, ok := f.first(r)
	major, minor, patch := r.Numbers()
	order := compareSeries(series{major, minor}, first)
	return ok && (order > 0 || (order == 0 && (patch > 0 || !strings.Contains(r.Version(), "alpha"))))
}

// A need is a feature that a scenario cannot do without.
type need struct {
	feature
	// subject is what needs it, such as cloud_box.limits.
	subject string
}

// TooOld reports whether a release lacks a feature of the provider protocol that the scenario needs
// of its stand-ins, and gives the reason as a sentence. A run there would say nothing about the bug.
//
// A feature is needed if the scenario uses it. One that only comes along, as many do in a real
// provider's schema, is not.
func (d *Declaration) TooOld(r release.Release) (reason string, tooOld bool) {
	// The needs are in order, the newest first, so the reason names a release that meets them all.
	i := slices.IndexFunc(d.needs, func(n need) bool { return !n.isIn(r) })
	if i < 0 || r.IsZero() {
		return "", false
	}
	n, product := d.needs[i], "Terraform"
	if r.IsTofu() {
		product = "OpenTofu"
	}
	if first, ok := n.first(r); ok {
		return fmt.Sprintf("the stand-in needs %s for %s, which came with %s %s", n.name, n.subject, product, first), true
	}
	return fmt.Sprintf("the stand-in needs %s for %s, which %s does not have", n.name, n.subject, product), true
}

// findNeeds returns what the scenario needs, with the newest feature first.
func (d *Declaration) findNeeds(u *usage) []need {
	var needs []need
	for _, p := range d.Providers {
		if len(d.named(p.Source.Name)) > 1 {
			needs = append(needs, need{namespaces, "two providers named " + p.Source.Name})
		}
		// A module may know a provider under another name, so any provider_meta block may be for it.
		if p.meta != nil && len(u.metas) > 0 {
			needs = append(needs, need{providerMeta, p.Source.Name})
		}
		needs = append(needs, p.arguments.attributeNeeds(u.providers[p.Source.Name])...)
		for _, kind := range kinds() {
			for _, name := range sortedKeys(p.types[kind]) {
				needs = append(needs, p.typeNeeds(kind, p.types[kind][name], u)...)
			}
		}
	}
	slices.SortStableFunc(needs, func(a, b need) int { return compareSeries(b.terraform, a.terraform) })
	return needs
}

func (p *Provider) typeNeeds(kind Kind, r *resource, u *usage) []need {
	bodies := u.blocks[kind][r.name]
	needs := r.attributeNeeds(bodies)
	add := func(f feature, needed bool) {
		if needed {
			needs = append(needs, need{f, r.name})
		}
	}
	switch kind {
	case Resource:
		add(identities, r.identity != nil && (u.importedByIdentity[r.name] || r.identity.misbehaves()))
		add(typeMoves, u.movedTo[r.name])
		add(plannedDestroys, slices.ContainsFunc(r.faults, func(f fault) bool { return f.singlesOutDelete(p.unknownScope(r)) }))
	case Ephemeral:
		add(ephemerals, len(bodies) > 0)
	case Action:
		add(actions, len(bodies) > 0)
	case ListResource:
		add(listResources, len(bodies) > 0 && u.queries)
	case Function:
		add(functions, u.functions[r.name])
	}
	return needs
}

// attributeNeeds returns what r's attributes need, given the blocks of the configuration that use r.
// A nested attribute that only the provider sets works as a plain attribute of the same type, unless
// it is declared by hand, which shows that the scenario is about it.
func (r *resource) attributeNeeds(bodies []hcl.Body) (needs []need) {
	for _, body := range bodies {
		eachUse(r.block, body, func(name string, a *attribute, expr hcl.Expression) {
			if a.members != nil {
				needs = append(needs, need{nestedAttributes, r.name + "." + name})
			}
			if a.setsWriteOnly(expr) {
				needs = append(needs, need{writeOnly, r.name + "." + name})
			}
		}, nil)
	}
	if len(bodies) > 0 && r.contains(func(a *attribute) bool { return a.members != nil && a.declared != nil }) {
		needs = append(needs, need{nestedAttributes, r.name})
	}
	return needs
}

// setsWriteOnly reports whether expr, as the value of a, sets a or a member of it that is write-only.
func (a *attribute) setsWriteOnly(expr hcl.Expression) bool {
	if literal, ok := expr.(*hclsyntax.LiteralValueExpr); ok && literal.Val.IsNull() {
		return false
	}
	if a.writeOnly || a.members == nil {
		return a.writeOnly
	}
	objects := []hcl.Expression{expr}
	switch a.members.nesting {
	case nestList, nestSet:
		objects, _ = hcl.ExprList(expr)
	case nestMap:
		objects = nil
		pairs, _ := hcl.ExprMap(expr)
		for _, pair := range pairs {
			objects = append(objects, pair.Value)
		}
	}
	for _, object := range objects {
		pairs, _ := hcl.ExprMap(object)
		for _, pair := range pairs {
			if member := a.members.attributes[tfconfig.Word(pair.Key)]; member != nil && member.setsWriteOnly(pair.Value) {
				return true
			}
		}
	}
	return false
}

// misbehaves reports whether an identity is declared to go wrong.
func (r *resource) misbehaves() bool {
	return len(r.faults) > 0 || r.contains(func(a *attribute) bool {
		return a.returns[atPlan] != nil || a.returns[atApply] != nil || a.returns[atRead] != nil
	})
}

// singlesOutDelete reports whether a fault treats the plan of a delete in another way than that of
// an update, whatever the object is.
func (f fault) singlesOutDelete(s scope) bool {
	if f.operation != "plan" || !seesPlannedDeletes(f.when) {
		return false
	}
	when := func(operation string) cty.Value {
		s.operation = cty.StringVal(operation)
		v, _ := s.eval(f.when, s.config, cty.False, cty.Bool)
		return v
	}
	onDelete, onUpdate := when("delete"), when("update")
	return (onDelete.RawEquals(cty.True) && !onUpdate.RawEquals(cty.True)) ||
		(onUpdate.RawEquals(cty.False) && !onDelete.RawEquals(cty.False))
}
