package release_test

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tfrepro/tfrepro/harness/release"
)

func ExampleParse() {
	r, _ := release.Parse("OpenTofu v1.9.0-rc2")
	fmt.Println(r, r.Version(), r.IsTofu(), r.IsPrerelease())
	fmt.Println(r.Numbers())

	r, err := release.Parse("1.9")
	fmt.Println(r.IsZero(), err)
	// Output:
	// tofu@1.9.0-rc2 1.9.0-rc2 true true
	// 1 9 0
	// true "1.9" is a series, not one release; give the patch number too
}

func ExampleCompare() {
	var all []release.Release
	for _, name := range []string{"tofu@1.6.0", "1.10.0", "1.10.0-rc1", "1.9.8"} {
		all = append(all, release.MustParse(name))
	}
	slices.SortFunc(all, release.Compare)
	fmt.Println(all)
	// Output: [1.9.8 1.10.0-rc1 1.10.0 tofu@1.6.0]
}

func ExampleParseSet() {
	set, _ := release.ParseSet(">= 1.4, < 1.6")
	fmt.Println(set, set.Contains(release.MustParse("1.5.7")), set.Contains(release.MustParse("1.6.0")))

	_, err := release.ParseSet("1.5.7, latest")
	fmt.Println(err)
	// Output:
	// >= 1.4, < 1.6 true false
	// release set "1.5.7, latest": only a run can tell what latest, minors or a path stands for
}

func ExampleRelease_UnmarshalText() {
	var all []release.Release
	err := json.Unmarshal([]byte(`["v1.5.7", "opentofu@1.9.1", ""]`), &all)
	data, _ := json.Marshal(all)
	fmt.Println(string(data), err)
	// Output: ["1.5.7","tofu@1.9.1",""] <nil>
}
