// Package mutate gives fuzz targets a short run that is the same every time. Package testenv
// cannot hold it, since it imports the parsers under test.
package mutate

import (
	"flag"
	"math/rand/v2"
	"strings"
	"testing"
)

// Seed adds seeds to a target that takes one string. Unless the real fuzzer is on, it also adds n
// mutations of them, which plain go test then runs.
func Seed(f *testing.F, n int, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	if flag.Lookup("test.fuzz").Value.String() != "" {
		return
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() string { return seeds[random.IntN(len(seeds))] }
	for range n {
		s := pick()
		for range 1 + random.IntN(4) {
			s = once(random, s, pick())
		}
		f.Add(s)
	}
}

// once cuts, repeats, replaces or adds to a short piece of s.
func once(random *rand.Rand, s, other string) string {
	piece := func(s string) (before, it, after string) {
		from := random.IntN(len(s) + 1)
		to := min(len(s), from+random.IntN(1<<random.IntN(7)+1))
		return s[:from], s[from:to], s[to:]
	}
	const awkward = "\n\r\t \x00\xff'\"`$#\\/.,:=!<>|*-{}[]()09"
	before, it, after := piece(s)
	switch random.IntN(5) {
	case 0:
		return before + after
	case 1:
		return before + strings.Repeat(it, 2+random.IntN(3)) + after
	case 2:
		_, borrowed, _ := piece(other)
		return before + borrowed + after
	case 3:
		return before + it
	}
	at := random.IntN(len(awkward))
	return before + awkward[at:at+1] + it + after
}
