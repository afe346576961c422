//go:build unix

package store

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp/packet"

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
