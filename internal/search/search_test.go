package search

import (
	"context"
	"flag"
	"math/bits"
	"os"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// Seeded, unless -rapid.seed says otherwise.
	if flag.Set("rapid.seed", "20260101") != nil || flag.Set("rapid.checks", "1000") != nil {
		os.Exit(2)
	}
	os.Exit(m.Run())
}

// A world is a list of items: '.' is good, 'B' bad and '?' undecidable.
type world struct {
	items string

	mu   sync.Mutex
	runs map[int]int
}

func (w *world) line(jobs int) *Line {
	w.runs = map[int]int{}
	return &Line{Len: len(w.items), Sampler: &Sampler[int]{Jobs: jobs, Test: func(_ context.Context, i int) (Tally, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.runs[i]++
		return map[byte]Tally{'.': {Runs: 1}, 'B': {Runs: 1, Bugs: 1}, '?': {Inconclusive: 1}}[w.items[i]], nil
	}}}
}

// scan is the linear search that the real one must agree with.
func (w *world) scan(bad, limit int) Edge {
	e := Edge{Good: None, Bad: bad}
	for i := bad; i != limit && e.Good == None; {
		i += sign(limit - bad)
		switch w.items[i] {
		case '.':
			e.Good = i
		case 'B':
			e.Bad, e.Undecided = i, nil
		default:
			e.Undecided = append(e.Undecided, i)
			if limit < bad {
				e.Undecided = append([]int{i}, e.Undecided[:len(e.Undecided)-1]...)
			}
		}
	}
	return e
}

// drawWorld returns a world with one bad range, and a bad item in it.
func drawWorld(t *rapid.T, holes bool) (w *world, bad int) {
	n := rapid.IntRange(1, 200).Draw(t, "n")
	first := rapid.IntRange(0, n-1).Draw(t, "first")
	last := rapid.IntRange(first, n-1).Draw(t, "last")
	bad = rapid.IntRange(first, last).Draw(t, "bad")
	items := make([]byte, n)
	for i := range items {
		items[i] = '.'
		if i >= first && i <= last {
			items[i] = 'B'
		}
		if holes && i != bad && rapid.IntRange(0, 3).Draw(t, "hole") == 3 {
			items[i] = '?'
		}
	}
	return &world{items: string(items)}, bad
}

func TestEdgeAgreesWithALinearScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, bad := drawWorld(t, true)
		l := w.line(rapid.IntRange(1, 5).Draw(t, "jobs"))
		if err := l.Probe(t.Context(), bad); err != nil {
			t.Fatal(err)
		}
		for _, limit := range []int{0, l.Len - 1} {
			got, err := l.Edge(t.Context(), bad, limit)
			if diff := cmp.Diff(w.scan(bad, limit), got); err != nil || diff != "" {
				t.Fatalf("%s from %d to %d: %v\n%s", w.items, bad, limit, err, diff)
			}
			if got.Good != None && (w.runs[got.Good] < 2 || w.runs[got.Bad] < 2) {
				t.Fatalf("the sides of the edge ran %d and %d times", w.runs[got.Good], w.runs[got.Bad])
			}
		}
	})
}

func TestEdgeKeepsToTheBoundWhateverIsReady(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, bad := drawWorld(t, false)
		good := rapid.SampledFrom([]int{0, len(w.items) - 1}).Draw(t, "good")
		if w.items[good] != '.' {
			return
		}
		l := w.line(1)
		ready := rapid.SliceOfN(rapid.Bool(), l.Len, l.Len).Draw(t, "ready")
		l.Ready = func(i int) bool { return ready[i] }
		if err := l.Probe(t.Context(), good, bad); err != nil {
			t.Fatal(err)
		}
		got, err := l.Edge(t.Context(), bad, good)
		n := max(good, bad) - min(good, bad) + 1
		if bound := bits.Len(uint(n-1)) + 2; err != nil || len(w.runs) > bound || !cmp.Equal(got, w.scan(bad, good)) {
			t.Fatalf("%+v, %v after %d items of %d; the bound is %d", got, err, len(w.runs), n, bound)
		}
	})
}

func TestSplitPrefersWhatIsReady(t *testing.T) {
	l := (&world{items: "....................B"}).line(1)
	l.Ready = func(i int) bool { return i == 1 || i == 13 }
	if got := l.First(0, 20); !cmp.Equal(got, []int{13}) {
		t.Errorf("the first probe is %v, want 13", got)
	}
}

func TestRanges(t *testing.T) {
	got, err := (&world{items: "BB??BB..B?."}).line(2).Ranges(t.Context())
	want := []Range{
		{Edge{None, 0, nil}, Edge{None, 1, []int{2, 3}}},
		{Edge{None, 4, []int{2, 3}}, Edge{6, 5, nil}},
		{Edge{7, 8, nil}, Edge{10, 8, []int{9}}},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestHunt(t *testing.T) {
	w := &world{items: "B.?B.."}
	if got, err := w.line(1).FindBad(t.Context(), []int{5, 2, 3, 0}); got != 3 || err != nil || len(w.runs) != 3 {
		t.Errorf("got %d, %v after %v", got, err, w.runs)
	}
	if got, _ := w.line(2).FindBad(t.Context(), []int{1, 2, 4}); got != None {
		t.Errorf("got %d where nothing is bad", got)
	}
}
