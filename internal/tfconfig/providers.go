package tfconfig

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// A Source is a provider's address. Host is empty for the default registry of either product.
type Source struct{ Host, Namespace, Name string }

var sourceRE = regexp.MustCompile(`^(?:(?:([a-z0-9][a-z0-9.-]*(?::\d+)?)/)?([a-z0-9][a-z0-9_-]*|-)/)?([a-z0-9][a-z0-9-]*)$`)

// ParseSource reads "null", "hashicorp/null" or "example.com/acme/null".
func ParseSource(text string) (Source, error) {
	m := sourceRE.FindStringSubmatch(strings.ToLower(text))
	if m == nil {
		return Source{}, fmt.Errorf("%q is not a provider source; write one like hashicorp/aws", text)
	}
	s := Source{Host: m[1], Namespace: m[2], Name: m[3]}
	if s.Host == "registry.terraform.io" || s.Host == "registry.opentofu.org" {
		s.Host = ""
	}
	if s.Namespace == "" || s.Namespace == "-" {
		s.Namespace = "hashicorp"
	}
	return s, nil
}

func (s Source) String() string { return path.Join(s.Host, s.Namespace, s.Name) }

// A Need is a provider that a configuration uses.
type Need struct {
	Source Source
	// Constraints are the version constraints on it, each as one module wrote it.
	Constraints []string
}

var stateProviderRE = regexp.MustCompile(`"provider":\s*"(?:[^"]*\.)?provider(?:\[\\"([^"\\]+)\\"\]|\.([a-z0-9-]+))`)

// Providers returns the providers that these files need, in order of source. files maps slashed
// names to content; state files count too. What cannot be parsed is passed over, since a broken
// configuration may be the point of a scenario.
func Providers(files map[string][]byte) []Need {
	modules := map[string]*module{}
	needs := map[Source][]string{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.Contains(name, ".tfstate") {
			for _, m := range stateProviderRE.FindAllSubmatch(files[name], -1) {
				if s, err := ParseSource(string(m[1]) + string(m[2])); err == nil {
					needs[s] = append(needs[s], "")
				}
			}
			continue
		}
		dir := path.Dir(name)
		if modules[dir] == nil {
			modules[dir] = &module{used: map[string][]string{}, sources: map[string][]Source{}}
		}
		for src := files[name]; len(src) > 0; {
			part := firstPart(name, src)
			file, _ := Parse(name, part, 1)
			modules[dir].read(file.Body)
			src = src[len(part):]
		}
	}
	for dir, m := range modules {
		for local, constraints := range m.used {
			for _, s := range sourcesOf(modules, dir, local) {
				needs[s] = append(needs[s], constraints...)
			}
		}
	}
	var out []Need
	for s, constraints := range needs {
		if s.Name == "terraform" || s.Host == "terraform.io" { // built in
			continue
		}
		slices.Sort(constraints)
		out = append(out, Need{s, slices.DeleteFunc(slices.Compact(constraints), func(c string) bool { return c == "" })})
	}
	slices.SortFunc(out, func(a, b Need) int { return cmp.Compare(a.Source.String(), b.Source.String()) })
	return out
}

// firstPart cuts a large file between two blocks, because parsing takes a hundred times its size in memory.
func firstPart(name string, src []byte) []byte {
	const size = 256 << 10
	if len(src) > size && !strings.HasSuffix(name, ".json") {
		if at := betweenBlocksRE.FindIndex(src[size:]); at != nil {
			return src[:size+at[0]+len("\n}\n")]
		}
	}
	return src
}

var betweenBlocksRE = regexp.MustCompile(`\n}\n\s*(?:resource|data|module|variable|output) "`)

// sourcesOf resolves a local name. A folder that does not declare it may hold tests, or a file
// that the script copies into the root, so the root's declaration is the next best.
func sourcesOf(modules map[string]*module, dir, local string) []Source {
	for _, d := range []string{dir, "."} {
		if m := modules[d]; m != nil && len(m.sources[local]) > 0 {
			return m.sources[local]
		}
	}
	if s, err := ParseSource(local); err == nil {
		return []Source{s}
	}
	return nil
}

// A module collects what one folder says about providers, by local name.
type module struct {
	used    map[string][]string // with their constraints
	sources map[string][]Source
}

func (m *module) use(local, constraint string) { m.used[local] = append(m.used[local], constraint) }

func (m *module) read(body hcl.Body) {
	typed := []string{"type", "name"}
	content, _, _ := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "resource", LabelNames: typed}, {Type: "data", LabelNames: typed},
		{Type: "ephemeral", LabelNames: typed}, {Type: "action", LabelNames: typed}, {Type: "list", LabelNames: typed},
		{Type: "provider", LabelNames: []string{"name"}}, {Type: "check", LabelNames: []string{"name"}},
		{Type: "terraform"}, {Type: "required_providers"}, {Type: "import"},
	}})
	for _, b := range content.Blocks {
		switch b.Type {
		case "terraform", "check":
			m.read(b.Body)
		case "required_providers":
			m.readRequirements(b.Body)
		case "provider":
			m.use(b.Labels[0], Setting(b.Body, "version"))
		case "import":
			if to := rootName(b.Body, "to"); strings.Contains(to, "_") {
				m.useType(to, b.Body)
			}
		default:
			m.useType(b.Labels[0], b.Body)
		}
	}
}

func (m *module) useType(resourceType string, body hcl.Body) {
	implied, _, _ := strings.Cut(resourceType, "_")
	m.use(cmp.Or(rootName(body, "provider"), implied), "")
}

func (m *module) readRequirements(body hcl.Body) {
	attrs, _ := body.JustAttributes()
	for local, attr := range attrs {
		m.use(local, String(attr.Expr))
		pairs, _ := hcl.ExprMap(attr.Expr)
		for _, pair := range pairs {
			switch Word(pair.Key) {
			case "version":
				m.use(local, String(pair.Value))
			case "source":
				if s, err := ParseSource(String(pair.Value)); err == nil {
					m.sources[local] = append(m.sources[local], s)
				}
			}
		}
	}
}

// rootName returns the first name of the reference in an attribute, quoted or not, or "".
func rootName(body hcl.Body, attribute string) string {
	a := Attribute(body, attribute)
	if a == nil {
		return ""
	}
	if refs := a.Expr.Variables(); len(refs) > 0 {
		return refs[0].RootName()
	}
	name, _, _ := strings.Cut(String(a.Expr), ".")
	return name
}
