//go:build unix

package store

import (
	"context"
	"errors"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

func condaStore(t *testing.T, channel string) *Store {
	_, err := exec.LookPath("micromamba")
	if testing.Short() || (err != nil && os.Getenv("TFREPRO_TEST_ALL_TOOLS") == "") {
		t.Skip("needs micromamba")
	}
	return open(t, Config{Dir: t.TempDir(), Sources: []string{"conda"}, CondaChannel: channel})
}

func TestConda(t *testing.T) {
	s := condaStore(t, os.Getenv("TFREPRO_CONDA_CHANNEL"))
	null := tfconfig.Source{Namespace: "hashicorp", Name: "null"}
	for _, version := range []string{"2.1.2", "3.2.4"} { // they unpack to different places
		b, err := s.Provider(t.Context(), null, version)
		must(t, err)
		if out, _ := exec.Command(b.Path).CombinedOutput(); !strings.Contains(string(out), "This binary is a plugin") {
			t.Errorf("null %s says %q", version, out)
		}
	}

	offers, err := s.list(t.Context(), "conda", product{provider: null}, listingLife)
	must(t, err)
	address, sum, _ := strings.Cut(offers[0].Where[0], "#")
	wrong := offer{Where: []string{address + "#" + strings.Repeat("0", len(sum))}}
	if _, err := s.sources["conda"].fetch(t.Context(), product{provider: null}, wrong, t.TempDir(), nil); !errors.As(err, new(stopError)) {
		t.Errorf("a wrong checksum gives %v", err)
	}
}

func TestUnreachableCondaChannel(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	s := condaStore(t, gone.URL+"/channel")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	// The client's own complaint, which comes after its retries, does not say "unreachable".
	if _, err := s.Offers(ctx, false, false); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "unreachable") {
		t.Errorf("got %v", err)
	}
}
