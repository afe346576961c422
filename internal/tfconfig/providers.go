package tfconfig

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/text"
)

// The hosts of the products' default registries.
const (
	TerraformHost = "registry.terraform.io"
	OpenTofuHost  = "registry.opentofu.org"
)

// A Source is a provider's address. Host is empty for the default registry of either product.
type Source struct{ Host, Namespace, Name string }

var sourceRE = text.Regexp(`^(?:(?:([a-z0-9][a-z0-9.-]*(?::\d+)?)/)?([a-z0-9][a-z0-9_-]*|-)/)?([a-z0-9][a-z0-9-]*)$`)

// ParseSource reads "null", "hashicorp/null" or "example.com/acme/null".
func ParseSource(text string) (Source, error) {
	m := sourceRE().FindStringSubmatch(strings.ToLower(text))
	if m == nil {
		return Source{}, fmt.Errorf("%q is not a provider source; write one like hashicorp/aws", text)
	}
	s := Source{Host: m[1], Namespace: m[2], Name: m[3]}
	if s.Host == TerraformHost || s.Host == OpenTofuHost {
		s.Host = ""
	}
	if s.Namespace == "" || s.Namespace == "-" {
		s.Namespace = "hashicorp"
	}
	return s, nil
}

func (s Source) String() string { return path.Join(s.Host, s.Namespace, s.Name) }

// For returns the source to fetch from: for OpenTofu, one in a default registry gets the host of OpenTofu's.
func (s Source) For(isTofu bool) Source {
	if s.Host == "" && isTofu {
		s.Host = OpenTofuHost
	}
	return s
}

// NamesOpenTofu reports whether the text of a source has the host of OpenTofu's registry, which ParseSource drops.
func NamesOpenTofu(source string) bool {
	return strings.HasPrefix(strings.ToLower(source), OpenTofuHost+"/")
}

// A Need is a provider that a configuration uses.
type Need struct {
	Source Source
	// Constraints are the version constraints on it, each as one module wrote it.
	Constraints []string
	// InOpenTofu says that a module gives the source with the host of OpenTofu's registry.
	InOpenTofu bool
}

// For returns the need with the source to fetch from, for a run of OpenTofu or of Terraform.
func (n Need) For(isTofu bool) Need {
	n.Source = n.Source.For(isTofu || n.InOpenTofu)
	return n
}

var (
	stateProviderRE = text.Regexp(`"provider":\s*"((?:[^"\\]|\\.)*)"`)
	stateAddressRE  = text.Regexp(`(?:^|\.)provider(?:\[\\?"([^"\\]+)\\?"\]|\.([a-z0-9-]+))`)
)

// SourceInState returns the provider in the address that state has for a resource's provider.
func SourceInState(address string) (Source, bool) {
	m := stateAddressRE().FindStringSubmatch(address)
	if m == nil {
		return Source{}, false
	}
	s, err := ParseSource(m[1] + m[2])
	return s, err == nil
}

// A Constraint is the expression that limits the versions of a provider, which is called by its local name.
type Constraint struct {
	Provider string
	Expr     hcl.Expression
}

// Constraints returns the version constraints on providers in a file, in either syntax.
func Constraints(body hcl.Body) (found []Constraint) {
	for _, b := range Blocks(body, "provider", 1) {
		if a := Attribute(b.Body, "version"); a != nil {
			found = append(found, Constraint{b.Labels[0], a.Expr})
		}
	}
	for _, settings := range Blocks(body, "terraform", 0) {
		for _, b := range Blocks(settings.Body, "required_providers", 0) {
			attributes, _ := b.Body.JustAttributes()
			for local, a := range attributes {
				if expr := requirement(a.Expr)["version"]; expr != nil {
					found = append(found, Constraint{local, expr})
				}
			}
		}
	}
	return found
}

// requirement returns the settings of one entry of required_providers.
func requirement(expr hcl.Expression) map[string]hcl.Expression {
	pairs, diags := hcl.ExprMap(expr)
	if diags.HasErrors() { // the form of 0.12 is only a constraint
		return map[string]hcl.Expression{"version": expr}
	}
	settings := map[string]hcl.Expression{}
	for _, pair := range pairs {
		settings[Word(pair.Key)] = pair.Value
	}
	return settings
}

// Providers returns the providers that these files need, in order of source. files maps slashed
// names to content; state files count too. What cannot be parsed is passed over, since a broken
// configuration may be the point of a scenario.
func Providers(files map[string][]byte) []Need {
	uses := providerUses{}
	needs, inOpenTofu := map[Source][]string{}, map[Source]bool{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.Contains(name, ".tfstate") {
			for _, m := range stateProviderRE().FindAllSubmatch(files[name], -1) {
				if s, ok := SourceInState(string(m[1])); ok {
					needs[s] = append(needs[s], "")
				}
			}
			continue
		}
		for src := files[name]; len(src) > 0; {
			part := firstPart(name, src)
			doc := ParseDoc(name, name, part)
			for _, c := range doc.decls(doc.Body.Blocks, false) {
				uses.add(c)
			}
			src = src[len(part):]
		}
	}
	for id, use := range uses {
		for _, s := range uses.sources(id) {
			needs[s] = append(needs[s], use.constraints...)
			inOpenTofu[s] = inOpenTofu[s] || use.inOpenTofu
		}
	}
	var out []Need
	for s, constraints := range needs {
		if s.Name == "terraform" || s.Host == "terraform.io" { // built in
			continue
		}
		slices.Sort(constraints)
		out = append(out, Need{s, slices.DeleteFunc(slices.Compact(constraints), func(c string) bool { return c == "" }), inOpenTofu[s]})
	}
	slices.SortFunc(out, func(a, b Need) int { return cmp.Compare(a.Source.String(), b.Source.String()) })
	return out
}

// firstPart cuts a large file between two blocks, because parsing takes a hundred times its size in memory.
func firstPart(name string, src []byte) []byte {
	const size = 256 << 10
	if len(src) > size && !strings.HasSuffix(name, ".json") {
		if at := betweenBlocksRE().FindIndex(src[size:]); at != nil {
			return src[:size+at[0]+len("\n}\n")]
		}
	}
	return src
}

var betweenBlocksRE = text.Regexp(`\n}\n\s*(?:resource|data|module|variable|output) "`)

// providerUses holds what modules say of their providers, by folder and local name.
type providerUses map[ID]providerUse

type providerUse struct {
	constraints []string
	// sources has several where a script replaces the file that names it.
	sources    []Source
	inOpenTofu bool
}

func (uses providerUses) add(c *Decl) {
	use := func(local, constraint, source string) {
		u := uses[ID{c.Dir, local}]
		if s, err := ParseSource(source); err == nil {
			u.sources, u.inOpenTofu = append(u.sources, s), u.inOpenTofu || NamesOpenTofu(source)
		}
		u.constraints = append(u.constraints, constraint)
		uses[ID{c.Dir, local}] = u
	}
	switch {
	case c.Provider() != "":
		use(c.Provider(), "", "")
	case c.Block.Type == "provider" && len(c.Block.Labels) == 1:
		use(c.Name(), c.Setting("version"), "")
	case c.Block.Type == "import" && strings.Contains(c.rootName("to"), "_"):
		use(c.ProviderOf(c.rootName("to")), "", "")
	case c.Block.Type == "terraform":
		for _, b := range Blocks(c.Block.Body, "required_providers", 0) {
			for local, a := range b.Body.(*hclsyntax.Body).Attributes {
				settings := map[string]string{}
				for name, expr := range requirement(a.Expr) {
					settings[name] = String(expr)
				}
				use(local, settings["version"], settings["source"])
			}
		}
	}
}

// sources resolves a local name. A folder that does not declare it may hold a file that the script
// copies into the root, so the root's declaration is the next best.
func (uses providerUses) sources(id ID) []Source {
	for _, dir := range []string{id.Dir, "."} {
		if sources := uses[ID{dir, id.Addr}].sources; len(sources) > 0 {
			return sources
		}
	}
	if s, err := ParseSource(id.Addr); err == nil {
		return []Source{s}
	}
	return nil
}

// SourceOf returns the provider that a local name stands for in a module.
func (m *Model) SourceOf(dir, local string) Source {
	return cmp.Or(cmp.Or(m.providers.sources(ID{dir, local})...), Source{Name: local})
}

// ChooseVersions returns the first candidate that meets all constraints, or failing that the first
// for each. unmet is a constraint that no candidate meets. A malformed constraint is Terraform's
// to report, and is passed over.
func ChooseVersions(candidates, constraints []string) (chosen []string, unmet string) {
	first := func(constraints ...string) string {
		for _, text := range candidates {
			v, err := version.NewVersion(text)
			if err != nil || (len(constraints) == 0 && v.Prerelease() != "") {
				continue
			}
			if !slices.ContainsFunc(constraints, func(text string) bool {
				c, err := version.NewConstraint(text)
				return err == nil && !c.Check(v)
			}) {
				return text
			}
		}
		return ""
	}
	if v := first(constraints...); v != "" {
		return []string{v}, ""
	}
	for _, c := range constraints {
		if v := first(c); v == "" {
			unmet = c
		} else if !slices.Contains(chosen, v) {
			chosen = append(chosen, v)
		}
	}
	return chosen, unmet
}
