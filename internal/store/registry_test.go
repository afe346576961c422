//go:build unix

package store

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/testenv/sites"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var widget = tfconfig.Source{Namespace: "acme", Name: "widget"}

func TestRegistry(t *testing.T) {
	m := newMirror(t)
	// The publisher's key has expired since, as those of many have.
	m.Key = sites.NewKey(t, &packet.Config{KeyLifetimeSecs: 60, Time: func() time.Time { return time.Now().Add(-time.Hour) }})
	for _, version := range []string{"1.0.0", "1.2.0", "2.0.0"} {
		m.Provider("acme/widget", version, sites.Here("widget "+version))
	}
	m.Provider("acme/widget", "1.3.0", sites.Builds{"plan9_386": ""})
	s := open(t, m.config("official", "registry"))
	versions, err := s.ProviderVersions(t.Context(), tfconfig.Need{Source: widget, Constraints: []string{"~> 1.0"}})
	must(t, err)
	b, err := s.Provider(t.Context(), widget, versions[0])
	if data, _ := os.ReadFile(b.Path); string(data) != "widget 1.2.0" {
		t.Errorf("the provider is %q, %v", data, err)
	}
	if _, err := s.ProviderVersions(t.Context(), tfconfig.Need{Source: tfconfig.Source{Namespace: "acme", Name: "none"}}); !errors.Is(err, ErrUnavailable) {
		t.Errorf("a provider that does not exist: %v", err)
	}

	// Nobody is asked for another host's provider, nor for any if the registry is not a source.
	before := m.Count("")
	elsewhere := tfconfig.Source{Host: strings.TrimPrefix(m.URL, "http://"), Namespace: "acme", Name: "widget"}
	_, errHost := s.Provider(t.Context(), elsewhere, "1.0.0")
	_, errOff := open(t, m.config("official")).Provider(t.Context(), widget, "1.0.0")
	if !errors.Is(errHost, ErrUnavailable) || !strings.Contains(fmt.Sprint(errOff), "add registry to TFREPRO_SOURCES") || m.Count("") > before {
		t.Errorf("after %d requests: %v; %v", m.Count("")-before, errHost, errOff)
	}
}

func TestRegistryVerifies(t *testing.T) {
	forged := sites.Zip(t, map[string]string{"terraform-provider-widget": "forged"})
	for name, tamper := range map[string]func(*mirror){
		"wrong archive": func(m *mirror) { m.Change(func(string, []byte) []byte { return forged }, ".zip") },
		"wrong archive, with its checksum from the registry": func(m *mirror) {
			var old []byte
			m.Change(func(_ string, data []byte) []byte { old = data; return forged }, ".zip")
			m.Change(func(_ string, data []byte) []byte {
				return bytes.Replace(data, fmt.Appendf(nil, "%x", sha256.Sum256(old)), fmt.Appendf(nil, "%x", sha256.Sum256(forged)), 1)
			}, "/"+running().Arch)
		},
		"changed checksums": func(m *mirror) { m.Change(func(_ string, data []byte) []byte { return append(data, '\n') }, "SUMS") },
		"another's signature": func(m *mirror) {
			m.Change(func(path string, _ []byte) []byte {
				return m.Sign(sites.NewKey(t, nil), m.Files[strings.TrimSuffix(path, ".sig")])
			}, ".sig")
		},
		"no signature": func(m *mirror) { m.Change(func(string, []byte) []byte { return nil }, ".sig") },
		"no key": func(m *mirror) {
			m.Change(func(_ string, data []byte) []byte { return bytes.Replace(data, []byte("signing_keys"), []byte("x"), 1) }, "/"+running().Arch)
		},
	} {
		m := &mirror{sites.New(t), t}
		m.Provider("acme/widget", "1.0.0", sites.Here("widget"))
		tamper(m)
		s := open(t, m.config("registry"))
		_, err := s.Provider(t.Context(), widget, "1.0.0")
		if !strings.Contains(fmt.Sprint(err), "verification failed") || errors.Is(err, ErrUnavailable) || len(s.Entries()) > 0 {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOpenTofusRegistry(t *testing.T) {
	noKey := func(m *mirror) {
		m.Change(func(_ string, data []byte) []byte { return bytes.Replace(data, []byte("signing_keys"), []byte("x"), 1) }, "/"+running().Arch)
	}
	expired := func(m *mirror) {
		m.Key = sites.NewKey(t, &packet.Config{KeyLifetimeSecs: 60, Time: func() time.Time { return time.Now().Add(-time.Hour) }})
		m.Provider("acme/widget", "1.0.0", sites.Here("tofu's")) // signs it again
	}
	lose := func(suffix string) func(*mirror) {
		return func(m *mirror) { m.Change(func(string, []byte) []byte { return []byte("other") }, suffix) }
	}
	for name, c := range map[string]struct {
		changes  []func(*mirror)
		variable string
		want     string
	}{
		"signed":                   {nil, "", "tofu's <nil>"},
		"a wrong signature":        {[]func(*mirror){lose(".sig")}, "", "verification failed"},
		"no key":                   {[]func(*mirror){noKey, lose(".sig")}, "", "has only its checksum verified"},
		"no key, a wrong archive":  {[]func(*mirror){noKey, lose(".zip")}, "", "verification failed"},
		"no key, wrong checksums":  {[]func(*mirror){noKey, lose("SUMS")}, "", "verification failed"},
		"no key, and one is asked": {[]func(*mirror){noKey}, "OPENTOFU_ENFORCE_GPG_VALIDATION", "has no key"},
		"an expired key":           {[]func(*mirror){expired}, "", "tofu's <nil>"},
		"an expired key, refused":  {[]func(*mirror){expired}, "OPENTOFU_ENFORCE_GPG_EXPIRATION", "key expired"},
	} {
		t.Run(name, func(t *testing.T) {
			terraform, tofu := sites.New(t), &mirror{sites.New(t), t}
			terraform.Provider("acme/widget", "1.0.0", sites.Here("terraform's"))
			tofu.Provider("acme/widget", "1.0.0", sites.Here("tofu's"))
			for _, change := range c.changes {
				change(tofu)
			}
			for name, value := range map[string]string{
				"TFREPRO_CACHE": t.TempDir(), "TFREPRO_SOURCES": "registry", "TFREPRO_REGISTRY": terraform.URL, "TFREPRO_TOFU_REGISTRY": tofu.URL,
				cmp.Or(c.variable, "UNUSED"): "true",
			} {
				t.Setenv(name, value)
			}
			var said bytes.Buffer
			config, err := ConfigFromEnv()
			must(t, err)
			config.Progress = progress.New(&said)
			s := open(t, config)
			b, err := s.Provider(t.Context(), widget.For(true), "1.0.0")
			data, _ := os.ReadFile(b.Path)
			if got := fmt.Sprint(&said, string(data), " ", err); !strings.Contains(got, c.want) || terraform.Count("") > 0 {
				t.Errorf("got %q, with %d requests to Terraform's registry", got, terraform.Count(""))
			}
			b, err = s.Provider(t.Context(), widget, "1.0.0")
			if data, _ := os.ReadFile(b.Path); string(data) != "terraform's" {
				t.Errorf("Terraform gets %q, %v", data, err)
			}
		})
	}
}
