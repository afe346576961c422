//go:build unix

package store

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/testenv/sites"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// tellingReader prints, in place of a schema, what a provider would find around it.
const tellingReader = `#!/bin/sh
[ "$1" = providers ] || { echo '{"terraform_version": "` + schemaReader + `"}'; exit; }
read -r provider <plugins/terraform-provider-null
network=$(/bin/ls -l /proc/self/ns/net 2>/dev/null)
echo "{\"Provider\": \"$provider\", \"Key\": \"$AWS_SECRET_ACCESS_KEY\", \"Home\": \"$HOME\", \"Network\": \"${network##* }\"}"
`

func TestProviderSchema(t *testing.T) {
	home := newHome(t)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "the user's")
	m := newMirror(t)
	m.Files["/terraform/index.json"] = []byte(`{"versions": {"` + schemaReader + `": {}}}`)
	m.HashiCorp("terraform", schemaReader, sites.Here(tellingReader))
	config, null := m.config("official"), tfconfig.Source{Namespace: "hashicorp", Name: "null"}
	var shown strings.Builder
	config.Progress = progress.New(&shown)
	_, noSandbox := proc.NewJail(t.Context())
	config.Unconfined = noSandbox != nil
	s := open(t, config)

	schema, err := s.ProviderSchema(t.Context(), null, "3.1.0")
	var found struct{ Provider, Key, Home, Network string }
	must(t, err, json.Unmarshal(schema, &found))
	if found.Provider != "a provider" || found.Key != "" || found.Home == home {
		t.Errorf("the provider found %+v", found)
	}
	if ours, _ := os.Readlink("/proc/self/ns/net"); !config.Unconfined && ours != "" && (found.Network == "" || found.Network == ours) {
		t.Errorf("the provider is in the network namespace %q, and the test in %q", found.Network, ours)
	}
	if !strings.HasPrefix(shown.String(), "getting the schema of provider hashicorp/null 3.1.0") {
		t.Errorf("the progress starts with something else: %s", &shown)
	}
	if entries := s.Entries(); len(entries) != 1 || entries[0].Release.IsZero() {
		t.Errorf("the cache must hold the reader and no provider: %v", entries)
	}

	place(t, filepath.Join(s.schemasDir(product{provider: null}), "3.1.0"+schemaSuffix), "cut short")
	schema, err = s.ProviderSchema(t.Context(), null, "3.1.0")
	if err != nil || !json.Valid(schema) || !strings.Contains(shown.String(), "is damaged") {
		t.Errorf("a damaged schema gives %s, %v, and: %s", schema, err, &shown)
	}

	m.Close()
	offline := open(t, config)
	version, err := offline.NearestSchema(t.Context(), tfconfig.Need{Source: null}, "3.0.5")
	must(t, err)
	if cached, err := offline.ProviderSchema(t.Context(), null, version); err != nil || string(cached) != string(schema) {
		t.Errorf("offline, the schema of %s is %s, %v", version, cached, err)
	}
}

func TestNearestProvider(t *testing.T) {
	m := newMirror(t)
	m.Files["/terraform-provider-null/index.json"] = []byte(`{"versions": {"2.1.0": {}, "3.1.0": {}, "3.2.0": {}, "3.4.0": {}, "4.0.0-beta1": {}}}`)
	s := open(t, m.config("official"))
	for _, c := range []struct{ wanted, constraint, want string }{
		{"3.2.0", "", "3.2.0"},
		{"3.1.5", "", "3.2.0"},
		{"2.5.0", "", "2.1.0"},
		{"3.9.0", "", "3.4.0"},
		{"3.1.5", "< 3.2", "3.1.0"},
		{"", "", "3.4.0"},
		{"", "~> 3.1.0", "3.1.0"},
		{"", "3.3.0", "3.4.0"},
	} {
		need := tfconfig.Need{Source: tfconfig.Source{Namespace: "hashicorp", Name: "null"}}
		if c.constraint != "" {
			need.Constraints = []string{c.constraint}
		}
		got, err := s.NearestProvider(t.Context(), need, c.wanted)
		if diff := cmp.Diff(c.want, got); diff != "" || err != nil {
			t.Errorf("for %+v: %v\n%s", c, err, diff)
		}
	}
}

func TestNoProviderIsStartedWithoutASandbox(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux can the sandbox be taken away")
	}
	newHome(t)
	m := newMirror(t)
	m.Files["/terraform/index.json"] = []byte(`{"versions": {"` + schemaReader + `": {}}}`)
	m.HashiCorp("terraform", schemaReader, sites.Here(tellingReader))
	config, null := m.config("official"), tfconfig.Source{Namespace: "hashicorp", Name: "null"}
	t.Setenv("PATH", t.TempDir())
	s := open(t, config)
	if _, err := s.ProviderSchema(t.Context(), null, "3.1.0"); err == nil || !strings.Contains(err.Error(), "--no-sandbox") || len(s.Entries()) > 0 {
		t.Errorf("got %v, after fetching %v", err, s.Entries())
	}
	config.Unconfined = true
	if _, err := open(t, config).ProviderSchema(t.Context(), null, "3.1.0"); err != nil {
		t.Error(err)
	}
}
