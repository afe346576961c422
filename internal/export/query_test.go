package export

import (
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func TestQueriesAgreeWithJQ(t *testing.T) {
	const files = `
-- doc --
{"b": [{"n": "x", "v": 1}, {"n": "é\"", "v": 2.0, "d": true}], "a": null, "m": {"z": 1, "10": 2, "9": 3}, "e": []}
-- stream --
{"t": 1}
{"t": 2}
-- broken --
{"t": 1x}
-- empty --
`
	binary := fakeBinary(t)
	r := newRunner(t, store.Config{Dir: t.TempDir()})
	target, err := r.Target(t.Context(), "1.5.7="+binary)
	if err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]int{
		"jq .b[0].n doc x ; jq .b[-1].v doc 2 ; jq .b[5] doc null ; jq .a.x[0] doc null ; ! jq .a doc ; ! jq .e[] doc":    0,
		`jq [.m[]] doc [2,3,1] ; jq .m["10"] doc 2 ; jq .m."9" doc 3 ; jq [.a[]?] doc [] ; jq [.b.x?] doc [] ; jq .e doc`: 0,
		`jq '.b[] | select(.n == "x" or .v != 2) | .v' doc 1 ; jq '.b | map(.d and .v)' doc [false,true]`:                 0,
		"jq 'any(.b[]; .d)' doc ; ! jq 'all(.b[]; .d)' doc ; jq '.a | not' doc ; jq '.e == []' doc":                       0,
		"jq '[(.b[1].n, .m, .a, -4) | length]' doc [2,3,0,4]":                                                             0,
		"jq .t stream ; ! jq .t stream 3 ; jq -s length stream 2 ; ! jq . empty ; jq -s . empty []":                       0,
		"! jq .t stream 1": 1,
		"jq .b[].v doc 1":  1,
		"jq .t broken":     1,
		"! jq .t broken":   125,
		"jq .a[] doc":      125,
		"! jq .b.x doc":    125,
		"jq . nothing":     125,
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			p := testenv.Scenario(t, strings.ReplaceAll(line, " ; ", "\n")+files)
			if res, err := r.Run(t.Context(), p, target, runner.Mode{}); err != nil || statusOf(res.Verdict) != want {
				t.Errorf("the runner says %s: %s %v", res.Label(), res.Message, err)
			}
			b := New(p)
			if status, output := repro(t, write(t, b), "TERRAFORM="+binary); b.Refusal != "" ||
				status != want || strings.Contains(output, "awk failed") {
				t.Errorf("the script exits %d, want %d:\n%s", status, want, output)
			}
		})
	}
}
