package tfconfig

import (
	"slices"

	"github.com/hashicorp/go-version"
)

// ChooseVersions returns the first candidate that meets all constraints, or failing that the first
// for each. unmet is a constraint that no candidate meets. A malformed constraint is Terraform's
// to report, and is passed over.
func ChooseVersions(candidates, constraints []string) (chosen []string, unmet string) {
	first := func(constraints ...string) string {
		for _, text := range candidates {
			v, err := version.NewVersion(text)
			if err != nil || (len(constraints) == 0 && v.Prerelease() != "") {
				continue
			}
			if !slices.ContainsFunc(constraints, func(text string) bool {
				c, err := version.NewConstraint(text)
				return err == nil && !c.Check(v)
			}) {
				return text
			}
		}
		return ""
	}
	if v := first(constraints...); v != "" {
		return []string{v}, ""
	}
	for _, c := range constraints {
		if v := first(c); v == "" {
			unmet = c
		} else if !slices.Contains(chosen, v) {
			chosen = append(chosen, v)
		}
	}
	return chosen, unmet
}
