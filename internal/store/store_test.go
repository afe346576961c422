//go:build unix

package store

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/testenv/sites"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
	"github.com/tfrepro/tfrepro/internal/web"
)

// patient keeps a busy test machine from looking like an unreachable source.
const patient = time.Minute

func open(t *testing.T, config Config) *Store {
	session := &proc.Session{}
	s := Open(config, session)
	t.Cleanup(func() { must(t, s.Close(), session.Close()) })
	return s
}

// newHome makes an empty home folder, in which no version manager holds anything.
func newHome(t *testing.T) string {
	for _, name := range []string{
		"TENV_ROOT", "MISE_DATA_DIR", "XDG_DATA_HOME",
		"XDG_CONFIG_HOME", "ASDF_DATA_DIR", "TOFUENV_ROOT", "TFENV_ROOT", "TFENV_CONFIG_DIR",
	} {
		t.Setenv(name, "")
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	return home
}

func place(t *testing.T, path, content string) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755))
}

func content(t *testing.T, s *Store, name string) (string, error) {
	b, err := s.Core(t.Context(), release.MustParse(name))
	if err != nil {
		return "", err
	}
	data, err := os.ReadFile(b.Path)
	return string(data), err
}

func wantCore(t *testing.T, s *Store, name string) {
	t.Helper()
	if got, err := content(t, s, name); err != nil || got != sites.Script(release.MustParse(name).Version()) {
		t.Errorf("%s is %q, %v", name, got, err)
	}
}

func TestOfficial(t *testing.T) {
	m := newMirror(t)
	config := m.config("official")
	s := open(t, config)
	all, _ := release.ParseSet("all,tofu")
	if got, err := s.Available(t.Context(), all); fmt.Sprint(got) != "[1.5.7 1.6.0-beta2 1.6.0-beta10 1.7.0 tofu@1.9.1]" {
		t.Errorf("available: %v, %v", got, err)
	}
	wantCore(t, s, "1.5.7")
	wantCore(t, s, "tofu@1.9.1")
	null := tfconfig.Source{Namespace: "hashicorp", Name: "null"}
	versions, err := s.ProviderVersions(t.Context(), tfconfig.Need{Source: null, Constraints: []string{"< 3.2"}})
	must(t, err)
	b, err := s.Provider(t.Context(), null, versions[0])
	if data, _ := os.ReadFile(b.Path); string(data) != "a provider" {
		t.Errorf("the provider is %q, %v", data, err)
	}

	m.Close()
	wantCore(t, open(t, config), "1.5.7") // offline
}

func TestFailedVerificationNeverFallsThrough(t *testing.T) {
	for name, tamper := range map[string]func(*mirror){
		"wrong checksum": func(m *mirror) {
			m.Change(func(_ string, data []byte) []byte { return append(data, 0) }, ".zip", ".tar.gz")
		},
		"wrong signature": func(m *mirror) {
			other := sites.NewKey(m.t, nil)
			m.Change(func(path string, _ []byte) []byte {
				return m.Sign(other, m.Files[strings.TrimSuffix(path, filepath.Ext(path))])
			}, "sig")
		},
		"no signature": func(m *mirror) { m.Change(func(string, []byte) []byte { return nil }, "sig") },
	} {
		t.Run(name, func(t *testing.T) {
			home := newHome(t)
			place(t, home+"/.tenv/Terraform/1.5.7/terraform", sites.Script("1.5.7"))
			place(t, home+"/.tenv/OpenTofu/1.9.1/tofu", sites.Script("1.9.1"))
			m := newMirror(t)
			tamper(m)
			s := open(t, m.config("official", "installed"))
			for _, name := range []string{"1.5.7", "tofu@1.9.1"} {
				_, err := content(t, s, name)
				if err == nil || !strings.Contains(err.Error(), "verification failed") ||
					errors.Is(err, ErrUnavailable) || s.Has(release.MustParse(name)) {
					t.Errorf("%s: %v", name, err)
				}
			}
		})
	}
}

func TestFailedTransfers(t *testing.T) {
	for want, fail := range map[string]func(http.ResponseWriter){
		"was cut": func(w http.ResponseWriter) {
			w.Header().Set("Content-Length", "1000")
			_, _ = w.Write([]byte("PK"))
		},
		"503": func(w http.ResponseWriter) { w.WriteHeader(http.StatusServiceUnavailable) },
	} {
		for _, name := range []string{"1.5.7", "tofu@1.9.1"} {
			failing := func(times int) *mirror {
				m := newMirror(t)
				m.Fault = func(w http.ResponseWriter, r *http.Request, n int) bool {
					failed := n <= times && strings.Contains(r.URL.Path, Platform)
					if failed {
						fail(w)
					}
					return failed
				}
				return m
			}
			wantCore(t, open(t, failing(1).config("official")), name) // it is tried again

			s := open(t, failing(100).config("official"))
			if _, err := content(t, s, name); !errors.Is(err, ErrUnavailable) ||
				!strings.Contains(err.Error(), want) || len(s.Entries()) > 0 {
				t.Errorf("%s: %v; want %q and an empty cache", name, err, want)
			}
		}
	}
}

func TestUnreachableSourceIsTriedOnce(t *testing.T) {
	home := newHome(t)
	place(t, home+"/.tfenv/versions/1.5.7/terraform", sites.Script("1.5.7"))
	place(t, home+"/.tfenv/versions/1.7.0/terraform", sites.Script("1.7.0"))
	m := newMirror(t)
	m.Fault = func(_ http.ResponseWriter, r *http.Request, _ int) bool { <-r.Context().Done(); return true }
	config := m.config("official", "installed")
	config.ConnectTimeout, config.patience = 200*time.Millisecond, 200*time.Millisecond
	s := open(t, config)
	wantCore(t, s, "1.5.7")
	wantCore(t, open(t, config), "1.7.0") // as another process would
	if m.Count("") > 1 {
		t.Errorf("%d requests", m.Count(""))
	}
	// What no other source has is waited for, but only the first time.
	for _, name := range []string{"null", "local"} {
		_, err := s.Provider(t.Context(), tfconfig.Source{Namespace: "hashicorp", Name: name}, "3.1.0")
		if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "unreachable") || m.Count("") > 1+web.SilentAttempts {
			t.Errorf("%v after %d requests", err, m.Count(""))
		}
	}
}

func TestUnavailableNamesSourcesAndNeighbours(t *testing.T) {
	newHome(t)
	_, err := content(t, open(t, newMirror(t).config("installed", "official")), "1.6.3")
	want := "Terraform 1.6.3 is not available: tried installed (does not have it), official (does not have it); nearest: 1.5.7 and 1.7.0"
	if !errors.Is(err, ErrUnavailable) || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestInstalled(t *testing.T) {
	home := newHome(t)
	paths := map[string]string{
		"1.1.0": ".tfenv/versions/1.1.0/terraform", "1.2.0": ".tenv/Terraform/1.2.0/terraform",
		"1.3.0": ".local/share/mise/installs/terraform/1.3.0/terraform", "1.4.0": ".asdf/installs/terraform/1.4.0/bin/terraform",
		"tofu@1.7.0": ".tenv/OpenTofu/1.7.0/tofu", "tofu@1.8.0": ".local/share/mise/installs/opentofu/1.8.0/bin/tofu",
		"tofu@1.9.0": ".asdf/installs/opentofu/1.9.0/bin/tofu",
	}
	s := open(t, Config{Dir: t.TempDir(), Sources: []string{"installed"}})
	for name, path := range paths {
		place(t, filepath.Join(home, path), sites.Script(release.MustParse(name).Version()))
		wantCore(t, s, name)
	}
	place(t, home+"/.tfenv/versions/1.5.7/terraform", sites.Script("1.9.8"))
	if _, err := content(t, s, "1.5.7"); err == nil || !strings.Contains(err.Error(), "calls itself 1.9.8") {
		t.Errorf("a misfiled binary: %v", err)
	}
}

func TestStoresShareOneCache(t *testing.T) {
	m := newMirror(t)
	config := m.config("official")
	var stores sync.WaitGroup
	for range 8 {
		s := open(t, config)
		stores.Go(func() { wantCore(t, s, "1.5.7") })
		stores.Go(func() { wantCore(t, s, "1.5.7") })
	}
	stores.Wait()
	if m.Count(".zip") != 1 {
		t.Errorf("%d downloads", m.Count(".zip"))
	}
}

func TestDamageIsRepaired(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"truncated": func(path string) error { return os.Truncate(path, 5) },
		"changed, with its size and time kept": func(path string) error {
			info, _ := os.Stat(path)
			return errors.Join(os.WriteFile(path, []byte(sites.Script("6.6.6")), 0),
				os.Chmod(path, info.Mode()), os.Chtimes(path, time.Time{}, info.ModTime()))
		},
		"removed":        os.Remove,
		"not executable": func(path string) error { return os.Chmod(path, 0o644) },
		"no manifest": func(path string) error {
			return os.WriteFile(filepath.Join(filepath.Dir(path), manifestName), []byte("{"), 0o644)
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMirror(t)
			config := m.config("official")
			b, err := open(t, config).Core(t.Context(), release.MustParse("1.5.7"))
			must(t, err, os.Chmod(b.Path, 0o755), damage(b.Path))
			wantCore(t, open(t, config), "1.5.7")
			if m.Count(".zip") != 2 {
				t.Errorf("%d downloads, want 2", m.Count(".zip"))
			}
		})
	}
}

func TestPruneLeavesWhatIsInUse(t *testing.T) {
	config := newMirror(t).config("official")
	user, pruner := open(t, config), open(t, config)
	wantCore(t, user, "1.5.7")
	entry := pruner.Entries()[0]
	leftover := entry.dir + stagingSuffix + "1"
	place(t, leftover+"/half", "")
	if err := pruner.Remove(entry); !errors.Is(err, ErrInUse) {
		t.Errorf("got %v", err)
	}
	must(t, user.Close(), pruner.Remove(entry))
	pruner.Sweep()
	if _, err := os.Stat(leftover); err == nil || len(pruner.Entries()) > 0 {
		t.Errorf("left %v, and the partial install: %v", pruner.Entries(), err)
	}
}
