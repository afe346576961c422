//go:build unix

package store

import (
	"errors"
	"testing"
	"time"

	"github.com/tfrepro/tfrepro/internal/testenv/sites"
)

// A mirror serves signed releases on loopback. Its programs are shell scripts, since only the download is under test.
type mirror struct {
	*sites.Server
	t *testing.T
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func newMirror(t *testing.T) *mirror {
	m := &mirror{sites.New(t), t}
	for _, version := range []string{"0.11.14", "1.6.0-beta2", "1.6.0-beta10", "1.7.0", "1.7.0+ent"} {
		m.Listed("terraform", version, "{}")
	}
	m.HashiCorp("terraform", "1.5.7", sites.Here(sites.Script("1.5.7")))
	m.HashiCorp("terraform-provider-null", "3.1.0", sites.Here("a provider"))
	m.Tofu("1.9.1", ".tar.gz", sites.Here(sites.Script("1.9.1")), true)
	return m
}

func (m *mirror) config(sources ...string) Config {
	return Config{
		Dir: m.t.TempDir(), Sources: sources, ConnectTimeout: patient, patience: time.Second, Platforms: Platforms{running()},
		TerraformMirror: m.URL, TerraformKey: m.PublicKey(), TofuMirror: m.URL, TofuKey: m.PublicKey(), Registry: m.URL,
	}
}
