package export

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/text"
)

var versionRE = text.Regexp(`(\d+)(?:\.(\d+))?(?:\.(\d+))?(-[0-9A-Za-z]+(?:[.-][0-9A-Za-z]+)*)?`)

// releaseTest returns the shell command that holds on the releases that set admits.
func releaseTest(set release.Set) (string, error) {
	if set.IsRelative() {
		return "", fmt.Errorf("what %q means depends on the list of releases, which the script does not have", set)
	}
	cuts := cutPoints(set)
	terraform, tofu := spans(set, cuts, ""), spans(set, cuts, "tofu@")
	command := "release_in"
	add := func(product string, spans []string) {
		for _, span := range spans {
			command += " " + product + " " + span
		}
	}
	if slices.Equal(terraform, tofu) {
		add("any", terraform)
	} else {
		add("Terraform", terraform)
		add("OpenTofu", tofu)
	}
	return command, nil
}

// cutPoints returns, in order, every version at which membership of the set could change: around
// each version that it mentions, and around that version's series. "-0" is the first prerelease.
func cutPoints(set release.Set) []release.Release {
	names := []string{"0.12.0-0"}
	for _, m := range versionRE().FindAllStringSubmatch(set.String(), -1) {
		var n [3]int
		for i := range n {
			n[i], _ = strconv.Atoi(m[i+1]) // a missing number is 0
		}
		exact := fmt.Sprintf("%d.%d.%d", n[0], n[1], n[2])
		names = append(names, exact, fmt.Sprintf("%d.%d.%d-0", n[0], n[1], n[2]+1))
		for step := range 2 {
			names = append(names, fmt.Sprintf("%d.0.0-0", n[0]+step), fmt.Sprintf("%d.%d.0-0", n[0], n[1]+step))
		}
		if m[4] != "" {
			names = append(names, exact+m[4], exact+m[4]+"-")
		}
	}
	var cuts []release.Release
	for _, name := range names {
		if r, err := release.Parse(name); err == nil { // the others are from before 0.12
			cuts = append(cuts, r)
		}
	}
	slices.SortFunc(cuts, release.Compare)
	return slices.Compact(cuts)
}

// spans returns one product's part of the set as "FROM BELOW", with "-" for an open end.
func spans(set release.Set, cuts []release.Release, product string) []string {
	var ends []string
	for i, cut := range cuts {
		if inside := len(ends)%2 == 1; set.Admits(release.MustParse(product+cut.Version())) == inside {
			continue
		}
		ends = append(ends, cut.Version())
		if i == 0 {
			ends[0] = "-"
		}
	}
	if len(ends)%2 == 1 {
		ends = append(ends, "-")
	}
	var list []string
	for pair := range slices.Chunk(ends, 2) {
		list = append(list, strings.Join(pair, " "))
	}
	return list
}
