package intake_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/result"
)

// A member is an attribute or a nested block of a schema that a real provider could have.
type member struct {
	name string
	// form is one of valueForms, or for a nested block or attribute one of nestedForms.
	form    string
	members []member
}

var (
	// valueForms holds, by type, expressions that Terraform converts to it. Some are null or unknown.
	valueForms = map[string][]string{
		"string": {`"a"`, `1`, `true`, `null`, `var.none`, `local.late`, `"x-${local.late}"`},
		"number": {`1`, `"2"`, `null`, `length(local.late)`, `var.none`},
		"bool":   {`true`, `"false"`, `null`, `local.late != ""`},
		"list":   {`["a"]`, `[true]`, `["a", 1]`, `[]`, `null`, `[local.late]`, `toset(["b"])`, `split("-", local.late)`},
		"map":    {`{ k = "a" }`, `{ k = 1, l = "b" }`, `{}`, `null`, `{ (local.late) = "a" }`, `merge({ k = true }, {})`},
	}
	// opaqueForms holds expressions whose type nothing but their value shows.
	opaqueForms = map[string]string{
		"string": `try(local.loose.word, null)`, "number": `lookup(local.loose, "size", 3)`, "bool": `local.loose.flag`,
		"list": `local.loose.words`, "map": `local.loose.pairs`,
	}
	valueTypes  = []string{"string", "number", "bool", "list", "map"}
	nestedForms = []string{"blocks", "blocks", "block", "object", "objects"}
	memberNames = []string{"name", "values", "tags", "rule", "spec", "size", "ids", "policy", "settings", "filter", "type", "list", "secret_wo"}
)

// generatedBase is what the expressions of valueForms refer to.
const generatedBase = `
variable "none" { default = null }
resource "cloud_seed" "s" {}
locals {
  late  = cloud_seed.s.id
  loose = jsondecode("{\"word\": \"w\", \"size\": 2, \"flag\": true, \"words\": [\"w\"], \"pairs\": {\"p\": \"q\"}}")
}
`

// A generator writes configurations that are valid for a schema which it makes up and does not tell.
type generator struct {
	*rand.Rand
	// opaque allows the expressions of opaqueForms here, and opaqueInBlocks inside nested blocks.
	opaque, opaqueInBlocks bool
}

func pick[T any](g generator, from []T) T { return from[g.IntN(len(from))] }

// schema makes up members. Inside an attribute there can be no block.
func (g generator) schema(depth int, inAttribute bool) (members []member) {
	for _, i := range g.Perm(len(memberNames))[:1+g.IntN(4)] {
		m := member{name: memberNames[i], form: pick(g, valueTypes)}
		if depth > 0 && g.IntN(2) == 0 {
			if m.form = pick(g, nestedForms); inAttribute {
				m.form = strings.Replace(m.form, "block", "object", 1)
			}
			m.members = g.schema(depth-1, strings.HasPrefix(m.form, "object"))
		}
		members = append(members, m)
	}
	return members
}

// body sets some of the members, and returns with the text the paths of those that can be read.
func (g generator) body(members []member) (text string, paths []string) {
	for _, m := range members {
		if g.IntN(4) == 0 {
			continue
		}
		within := g
		if strings.HasPrefix(m.form, "block") {
			within.opaque = g.opaqueInBlocks
		}
		inner, innerPaths := within.body(m.members)
		other, _ := within.body(m.members)
		step := "." + m.name
		switch m.form {
		case "block":
			text += fmt.Sprintf("%s {\n%s}\n", m.name, inner)
		case "blocks":
			text, step = text+fmt.Sprintf("%s {\n%s}\n", m.name, inner), step+"[0]"
			text += pick(g, []string{"", fmt.Sprintf("%s {\n%s}\n", m.name, other), fmt.Sprintf("dynamic %q {\nfor_each = %s\ncontent {\n%s}\n}\n",
				m.name, pick(g, []string{"[]", "[1, 2]", `split("-", local.late)`}), other)})
		case "object":
			text += fmt.Sprintf("%s = {\n%s}\n", m.name, inner)
		case "objects":
			text, step = text+fmt.Sprintf("%s = [{\n%s}, {\n%s}]\n", m.name, inner, other), step+"[0]"
		default:
			expr := pick(g, valueForms[m.form])
			if g.opaque && g.IntN(6) == 0 {
				expr = opaqueForms[m.form]
			}
			text, innerPaths = text+fmt.Sprintf("%s = %s\n", m.name, expr), []string{""}
		}
		for _, p := range innerPaths {
			if !strings.HasSuffix(m.name, "_wo") {
				paths = append(paths, step+p)
			}
		}
	}
	return text, paths
}

// generated returns several blocks of one type, and outputs that read them. Many nested blocks cannot
// have the type any, so no inference could suit an opaque value there. With mustRun they get none.
func generated(seed uint64, mustRun bool) string {
	g := generator{rand.New(rand.NewPCG(seed, 0)), true, !mustRun}
	kind, members := pick(g, []string{"resource", "data"}), g.schema(3, false)
	var b strings.Builder
	for i := range 1 + g.IntN(3) {
		body, paths := g.body(members)
		fmt.Fprintf(&b, "%s \"cloud_t%d\" \"b%d\" {\n%s}\n", kind, seed, i, body)
		address := strings.TrimPrefix(fmt.Sprintf("%s.cloud_t%d.b%d", kind, seed, i), "resource.")
		fmt.Fprintf(&b, "output \"t%d_%d\" {\nvalue = %s%s\n}\n", seed, i, address, pick(g, append(paths, ".id", ".status[0].phase")))
	}
	return b.String()
}

// Whatever a valid configuration is like, the schema inferred from it is one that Terraform can work with.
func TestInferenceOnGeneratedConfigurations(t *testing.T) {
	const batches, typesInBatch = 4, 40
	for batch := range uint64(batches) {
		t.Run(fmt.Sprint(batch), func(t *testing.T) {
			t.Parallel()
			config := generatedBase
			for i := range uint64(typesInBatch) {
				config += generated(batch*typesInBatch+i, true)
			}
			dir := writeFolder(t, map[string]string{"main.tf": config})
			imported := importPath(t, dir, intake.Options{})
			if again := importPath(t, dir, intake.Options{}); !bytes.Equal(imported.Scenario.Format(), again.Scenario.Format()) {
				t.Error("two imports differ")
			}
			name := []string{"1.15.5", "tofu@1.11.5"}[batch%2]
			if got := verdict(t, imported, name); got.Verdict != result.OK {
				t.Errorf("%s on %s: %s\n%s", got.Verdict, name, got.Message, got.Steps[len(got.Steps)-1].Stderr)
			}
		})
	}
}

// FuzzInference checks, with no release, that the stand-in accepts what is inferred. It refuses each
// schema that Terraform is known to reject or to crash on.
func FuzzInference(f *testing.F) {
	for seed := range uint64(300) {
		f.Add(1000 + seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		config := generatedBase + generated(seed, false)
		if _, err := intake.Text([]byte("```\n"+config+"```\n"), intake.Options{}); err != nil {
			t.Errorf("%v\n%s", err, config)
		}
	})
}
