package intake_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

// storeWithSchema returns a store that has no source, and in its cache a schema of acme/cloud 2.0.0.
func storeWithSchema(t testing.TB, schema []byte) *store.Store {
	t.Helper()
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := w.Write(schema)
	cache := t.TempDir()
	dir := filepath.Join(cache, "schemas", "provider+acme+cloud")
	if err := errors.Join(err, w.Close(), os.MkdirAll(dir, 0o755),
		os.WriteFile(filepath.Join(dir, "2.0.0.json.gz"), compressed.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
	return openStore(t, store.Config{Dir: cache})
}

func TestTodaysProtocolFromASchema(t *testing.T) {
	schema, err := os.ReadFile("testdata/protocol-schema.json")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		options intake.Options
		draft   shape
	}{
		"given": {intake.Options{Schema: schema}, shape{has: []string{`schema = "standin-schema.json"`, `"required_for_import"`}}},
		"auto": {intake.Options{RealSchemas: true, Store: storeWithSchema(t, schema)}, shape{
			has: []string{
				"with the types of acme/cloud 2.0.0", `set_attribute "ports"`, `single_attribute "tls"`, `parameter "arn"`,
				`ephemeral "cloud_token"`, `action "cloud_stop"`, `list "cloud_box"`, "identity {", "provider_meta {",
			},
			lacks: []string{"standin-schema.json"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := readStack(t, "testdata/stacks/protocol.txtar")
			c.options.Steps = s.options.Steps
			s.options, s.draft = c.options, c.draft
			s.draft.lacks = append(s.draft.lacks, "cloud_unused", "unused_function")
			// Only the schema shows that there is a token, and that it is sensitive.
			s.outputs = append(s.outputs, "token = (sensitive value)")
			s.check(t)
		})
	}
}

func TestWhichSchemaIsUsed(t *testing.T) {
	schema, err := os.ReadFile("testdata/protocol-schema.json")
	if err != nil {
		t.Fatal(err)
	}
	const config = `terraform {
  required_providers {
    cloud = { source = "acme/cloud" }
  }
}
resource "cloud_box" "a" {
  name  = "a"
  newer = 1
}
resource "other_thing" "a" { size = 1 }
`
	for locked, want := range map[string]shape{
		// With the reporter's own version, an argument that the schema lacks is the reporter's mistake.
		"2.0.0": {has: []string{"# guessed: values\nprovider \"cloud\""}, lacks: []string{"nearest", "newer = number"}},
		"2.1.0": {has: []string{"no source has acme/cloud 2.1.0, so the schema is that of the nearest, 2.0.0", "what does not fit those in cloud_box is guessed"}},
	} {
		dir := writeFolder(t, map[string]string{
			"main.tf":             config,
			".terraform.lock.hcl": fmt.Sprintf("provider \"registry.terraform.io/acme/cloud\" { version = %q }\n", locked),
		})
		want.has = append(want.has, "the schema of hashicorp/other cannot be had, so it is inferred", "size = number")
		want.check(t, importPath(t, dir, intake.Options{RealSchemas: true, Store: storeWithSchema(t, schema)}))
	}
}

func TestConfigurationForAnEarlierVersion(t *testing.T) {
	t.Parallel()
	schema, err := os.ReadFile("testdata/protocol-schema.json")
	if err != nil {
		t.Fatal(err)
	}
	stack{
		files: map[string]string{"main.tf": `terraform {
  required_providers {
    cloud = { source = "acme/cloud", version = ">= 1.0" }
  }
}
provider "cloud" {
  region { name = "north" }
}
resource "cloud_box" "a" {
  arn = "was an argument"
  ports { number = 80 }
}
output "phase" { value = cloud_box.a.status[0].phase }
`},
		options:  intake.Options{RealSchemas: true, Store: storeWithSchema(t, schema)},
		releases: []string{"1.15.5"},
		verdict:  result.OK,
		outputs:  []string{"token = (sensitive value)"},
		draft:    shape{has: []string{"what does not fit those in cloud_box and the provider block is guessed", `list "ports" {`}},
	}.check(t)
}

func TestSchemaOfARealProvider(t *testing.T) {
	t.Parallel()
	s := readStack(t, "testdata/stacks/tls-certificate-url.txtar")
	s.files["main.tf"] += "resource \"tls_private_key\" \"k\" { algorithm = \"RSA\" }\n"
	s.options.Store, s.options.RealSchemas = openStore(t, testenv.Binaries(t)), true
	// The other provider must be one that no source has, and not a large one.
	s.files["main.tf"] = strings.ReplaceAll(s.files["main.tf"], "aws_widget", "cloud_widget")
	s.draft = shape{has: []string{"with the types of hashicorp/tls", "verify_chain"}, lacks: []string{"tls_cert_request"}}
	s.outputs = append(s.outputs, "private_key_pem = (sensitive value)")
	s.check(t)
}

// largeSchema returns a schema of acme/cloud that is as large as that of AWS, with the types cloud_t0 and up.
func largeSchema(t testing.TB) []byte {
	t.Helper()
	attributes := func(n int) string {
		var all []string
		for i := range n {
			all = append(all, fmt.Sprintf(`"argument_%d":{"type":"string","description_kind":"plain","optional":true,"computed":%t}`, i, i%3 == 0))
		}
		return `"attributes":{` + strings.Join(all, ",") + "}"
	}
	one := fmt.Sprintf(`{"version":0,"block":{%s,"block_types":{"rule":{"nesting_mode":"set","block":{%s}}}}}`, attributes(40), attributes(70))
	types := map[string]json.RawMessage{}
	for i := range 2200 {
		types[fmt.Sprint("cloud_t", i)] = json.RawMessage(one)
	}
	data, err := json.Marshal(types)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Appendf(nil, `{"format_version":"1.0","provider_schemas":{"registry.terraform.io/acme/cloud":{"resource_schemas":%s}}}`, data)
}

// BenchmarkCachedSchema imports 500 blocks of 100 types with --schema auto. The aim is under 5 s.
func BenchmarkCachedSchema(b *testing.B) {
	config := "terraform {\n  required_providers {\n    cloud = { source = \"acme/cloud\" }\n  }\n}\n"
	for i := range 500 {
		config += fmt.Sprintf("resource \"cloud_t%d\" \"r%d\" {\n  argument_1 = split(\"/\", cloud_t%d.r%d.argument_3)[2]\n"+
			"  rule { argument_2 = \"x\" }\n}\n", i%100, i, i/2%100, i/2)
	}
	schema := largeSchema(b)
	dir, o := writeFolder(b, map[string]string{"main.tf": config}), intake.Options{RealSchemas: true, Store: storeWithSchema(b, schema)}
	for b.Loop() {
		if notes := strings.Join(importPath(b, dir, o).Notes, "\n"); !strings.Contains(notes, "with the types of acme/cloud 2.0.0") {
			b.Fatal(notes)
		}
	}
	b.ReportMetric(float64(len(schema))/1e6, "schema-MB")
}
