package standin_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/testenv/mutate"
)

func names[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func TestCutSchemaKeepsWhatIsUsed(t *testing.T) {
	for used, want := range map[string]string{
		"list p_r":     "resources [p_r] identities [p_r] data [] ephemeral [] actions [] lists [p_r] functions []",
		"resource p_r": "resources [p_r] identities [p_r] data [] ephemeral [] actions [] lists [] functions []",
		"data p_r":     "resources [] identities [] data [p_r] ephemeral [] actions [] lists [] functions []",
		"action p_r":   "resources [] identities [] data [] ephemeral [] actions [p_r] lists [] functions []",
		"function f":   "resources [] identities [] data [] ephemeral [] actions [] lists [] functions [f]",
	} {
		cut, err := standin.CutSchemaByKind([]byte(everything), func(kind standin.Kind, name string) bool { return string(kind)+" "+name == used })
		var schemas tfjson.ProviderSchemas
		if err == nil {
			err = json.Unmarshal(cut, &schemas)
		}
		if err != nil {
			t.Fatal(err)
		}
		p := schemas.Schemas["registry.terraform.io/hashicorp/p"]
		got := fmt.Sprint("resources ", names(p.ResourceSchemas), " identities ", names(p.ResourceIdentitySchemas), " data ", names(p.DataSourceSchemas),
			" ephemeral ", names(p.EphemeralResourceSchemas), " actions ", names(p.ActionSchemas), " lists ", names(p.ListResourceSchemas),
			" functions ", names(p.Functions))
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", used, got, want)
		}
		if strings.Contains(string(cut), "prose") || strings.Contains(string(cut), "deprecated") {
			t.Errorf("%s: a description or a deprecation is left in %s", used, cut)
		}
	}
}

func FuzzSchemaFile(f *testing.F) {
	mutate.Seed(f, 1500, everything, strings.ReplaceAll(everything, `"string"`, "null"), strings.ReplaceAll(everything, `"block": {}`, `"block": null`))
	f.Fuzz(func(t *testing.T, schema string) {
		if strings.Contains(schema, "--") { // it could end the file
			return
		}
		_, err := build(t, "", standin.FileName, `provider "p" { schema = "s.json" }`, "s.json", schema, "main.tf", `resource "p_r" "f" {}`)
		if err != nil && !strings.HasPrefix(err.Error(), "s:4: ") {
			t.Errorf("the error is not at the line of the schema: %v", err)
		}
	})
}

// The schema has the size of the largest real one, 19 MB.
func BenchmarkCutSchema(b *testing.B) {
	var attributes, types []string
	for i := range 70 {
		attributes = append(attributes, fmt.Sprintf(`"attribute_%d":{"type":["list","string"],"description_kind":"plain","optional":true}`, i))
	}
	for i := range 3400 {
		types = append(types, fmt.Sprintf(`"p_%d":{"version":0,"block":{"attributes":{%s}}}`, i, strings.Join(attributes, ",")))
	}
	schema := []byte(`{"format_version":"1.0","provider_schemas":{"p":{"resource_schemas":{` + strings.Join(types, ",") + "}}}}\n")
	b.SetBytes(int64(len(schema)))
	for b.Loop() {
		if _, err := standin.CutSchema(schema, func(name string) bool { return strings.HasSuffix(name, "00") }); err != nil {
			b.Fatal(err)
		}
	}
}
