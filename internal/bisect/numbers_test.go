package bisect

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/release"
)

func TestMissingBetween(t *testing.T) {
	for pair, want := range map[string]string{
		"1.9.8 1.10.0":           "[]",
		"1.10.0 1.10.2":          "[1.10.1]",
		"1.5.7 1.7.5":            "[1.6.x 1.7.0..1.7.4]",
		"0.13.7 1.3.9":           "[0.14.x..0.15.x 1.0.x..1.2.x 1.3.0..1.3.8]",
		"0.15.5 1.0.0":           "[]",
		"1.4.0-rc1 1.4.0":        "[]",
		"1.4.0-rc1 1.4.1":        "[1.4.0]",
		"tofu@1.9.1 tofu@1.10.1": "[tofu@1.10.0]",
	} {
		older, newer, _ := strings.Cut(pair, " ")
		if got := fmt.Sprint(missingBetween(release.MustParse(older), release.MustParse(newer))); got != want {
			t.Errorf("%s: got %s, want %s", pair, got, want)
		}
	}
}

func TestSearchOrder(t *testing.T) {
	var targets []release.Release
	for i := range 15 {
		targets = append(targets, release.MustParse(fmt.Sprintf("1.%d.%d", i/5, i%5)))
	}
	order, _ := searchOrder(targets, 7)
	if want := []int{6, 8, 14, 10, 5, 0, 9, 4}; !slices.Equal(order[:len(want)], want) {
		t.Errorf("the order is %v; want it to start %v", order, want)
	}
	slices.Sort(order)
	if len(slices.Compact(order)) != len(targets) {
		t.Errorf("not every release is in %v", order)
	}
}
