package triage

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/store"
)

// A sample is a row of testdata/truth.tsv.
type sample struct {
	path    string
	outcome result.Outcome
	truth   map[string]result.Verdict
}

func samples(tb testing.TB) (all []sample) {
	table, err := os.ReadFile("testdata/truth.tsv")
	if err != nil {
		tb.Fatal(err)
	}
	for _, row := range strings.Split(strings.TrimSuffix(string(table), "\n"), "\n")[1:] {
		cells := strings.Split(row, "\t")
		s := sample{"testdata/" + cells[0], result.Outcome(cells[1]), map[string]result.Verdict{}}
		for i, verdict := range []result.Verdict{result.Bug, result.OK, result.Skip} {
			for name := range strings.FieldsFuncSeq(cells[2+i], func(r rune) bool { return r == ',' }) {
				s.truth[name] = verdict
			}
		}
		all = append(all, s)
	}
	return all
}

// savedRuns plays back the runs of one search, and makes those that it lacks.
type savedRuns struct {
	t           *testing.T
	path        string
	saved, used map[string][]result.Result
	real        *runner.Runner
}

func loadRuns(t *testing.T, name string) *savedRuns {
	s := &savedRuns{t: t, path: "testdata/runs/" + name + ".json.gz", saved: map[string][]result.Result{}, used: map[string][]result.Result{}}
	data, err := os.ReadFile(s.path)
	if err != nil || os.Getenv("TFREPRO_TEST_RUNS") == "real" {
		return s
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		err = json.NewDecoder(unzipped).Decode(&s.saved)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *savedRuns) run(ctx context.Context, p *script.Program, on runner.Target, mode runner.Mode) (r result.Result, err error) {
	key := fmt.Sprintf("%.12s on %s, observed: %t", p.Digest, on, mode.Survey != "")
	if n := len(s.used[key]); n < len(s.saved[key]) {
		r = s.saved[key][n]
	} else {
		if s.real == nil {
			s.real = newRunner(s.t)
		}
		r, err = s.real.Run(ctx, p, on, mode)
	}
	s.used[key] = append(s.used[key], r)
	return r, err
}

func (s *savedRuns) save() {
	var b bytes.Buffer
	zipped := gzip.NewWriter(&b)
	data, err := json.Marshal(s.used)
	_, _ = zipped.Write(regexp.MustCompile(regexp.QuoteMeta(os.TempDir())+`/tfrepro-\w+`).ReplaceAll(data, []byte("/run"))) // Close has its error
	if err := errors.Join(err, zipped.Close(), os.WriteFile(s.path, b.Bytes(), 0o644)); err != nil {
		s.t.Fatal(err)
	}
}

// searched runs the search alone on some releases, with inferred schemas and with saved runs.
func searched(t *testing.T, name, source string, o intake.Options, releases ...string) (result.Triage, *finding) {
	t.Helper()
	return searchedWith(t, name, source, o, Options{}, releases...)
}

// runsName returns the name of the runs that are a test's own.
func runsName(t *testing.T) string {
	return strings.Trim(regexp.MustCompile(`\W+`).ReplaceAllString(t.Name(), "-"), "-")
}

func searchedWith(t *testing.T, name, source string, o intake.Options, options Options, releases ...string) (result.Triage, *finding) {
	t.Helper()
	in, err := intake.Open(t.Context(), source, nil, o)
	if err != nil {
		t.Fatal(err)
	}
	options.Jobs, options.Save, options.Reply = 1, func(string, *script.Program) error { return nil }, func(result.Triage) error { return nil }
	for _, text := range o.Symptoms {
		symptom, err := observe.ParseSymptom(text)
		if err != nil {
			t.Fatal(err)
		}
		options.Symptoms = append(options.Symptoms, symptom)
	}
	runs := loadRuns(t, name)
	search := newTriage(&runner.Runner{Store: &store.Store{}, Progress: progress.New(t.Output())}, in, options)
	search.run, search.isReady = runs.run, func(runner.Target) bool { return true }
	for _, r := range releases {
		search.available = inOrder(append(search.available, runner.TargetOf(release.MustParse(r))))
	}
	f, err := search.find(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	if os.Getenv("TFREPRO_TEST_RUNS") == "save" && name != "" {
		runs.save()
	}
	return search.shareable(), f
}

func TestSamples(t *testing.T) {
	for _, s := range samples(t) {
		name := strings.TrimSuffix(filepath.Base(s.path), filepath.Ext(s.path))
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, f := searched(t, name, s.path, intake.Options{}, slices.Collect(maps.Keys(s.truth))...)
			if r.Outcome != s.outcome || r.Outcome.HasScenario() != (f != nil) {
				t.Fatalf("got %+v, want %s", r, s.outcome)
			} else if f == nil {
				return
			}
			for name, want := range s.truth {
				if got, _ := f.on(release.Build{Release: release.MustParse(name)}); got.Verdict != want {
					t.Errorf("%s on %s, want %s:\n%s", got.Verdict, name, want, f.program.Format())
				}
			}
			if mayBeMeant := f.good == nil && !f.isEvident(); r.SameOnEveryRelease != mayBeMeant {
				t.Errorf("same on every release: got %t", r.SameOnEveryRelease)
			}
		})
	}
}
