//go:build unix

package store

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/testenv/sites"
)

// slowMirror takes several times the ConnectTimeout of its config over each list.
func slowMirror(t *testing.T, sources ...string) Config {
	m := newMirror(t)
	m.Fault = func(_ http.ResponseWriter, r *http.Request, _ int) bool {
		if r.URL.Path == "/terraform/index.json" {
			time.Sleep(200 * time.Millisecond)
		}
		return false
	}
	config := m.config(sources...)
	config.ConnectTimeout, config.patience = 20*time.Millisecond, patient
	return config
}

func TestSlowSourceIsWaitedForIfNoOtherHasTheRelease(t *testing.T) {
	place(t, newHome(t)+"/.tfenv/versions/1.2.0/terraform", sites.Script("1.2.0"))
	wantCore(t, open(t, slowMirror(t, "official")), "1.5.7")
	wantCore(t, open(t, slowMirror(t, "official", "installed")), "1.5.7")

	// Neither this process nor the next takes a hurried failure for the last word.
	config := slowMirror(t, "official", "installed")
	s := open(t, config)
	wantCore(t, s, "1.2.0")
	if got, err := open(t, config).Available(t.Context(), release.All(false)); !strings.Contains(fmt.Sprint(got), "1.7.0") {
		t.Errorf("the list is %v, %v", got, err)
	}
	wantCore(t, s, "1.5.7")
}

func TestRetries(t *testing.T) {
	for name, fail := range map[string]func(http.ResponseWriter, *http.Request){
		"no answer": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"reset":     func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"429":       func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMirror(t)
			m.Fault = func(w http.ResponseWriter, r *http.Request, n int) bool {
				failed := n == 1 && r.URL.Path == "/terraform/index.json"
				if failed {
					fail(w, r)
				}
				return failed
			}
			config := m.config("official")
			config.ConnectTimeout = time.Millisecond
			wantCore(t, open(t, config), "1.5.7")
		})
	}
}

func TestOneBadFileLeavesTheSourceOn(t *testing.T) {
	m := newMirror(t)
	m.HashiCorp("terraform", "1.4.0", sites.Here(sites.Script("1.4.0")))
	m.Fault = func(w http.ResponseWriter, r *http.Request, _ int) bool {
		failed := strings.Contains(r.URL.Path, "1.4.0")
		if failed {
			w.WriteHeader(http.StatusBadGateway)
		}
		return failed
	}
	s := open(t, m.config("official"))
	if _, err := content(t, s, "1.4.0"); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "in 5 attempts") {
		t.Errorf("got %v", err)
	}
	wantCore(t, s, "1.5.7")
}
