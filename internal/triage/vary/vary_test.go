package vary

import (
	"slices"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/issue"
	"github.com/tfrepro/tfrepro/internal/judge"
	"github.com/tfrepro/tfrepro/internal/script"
)

// cheapestFirst returns the variants of a report with one resource.
func cheapestFirst(t *testing.T, rest string) []Variant {
	body := "```hcl\nresource \"acme_disk\" \"a\" {\n  size = \"big\"\n}\n```\n" + rest
	d := &draft.Draft{Check: draft.Check{None: true}}
	account, err := issue.ReadAccount("", body, nil)
	if err != nil || issue.Read(d, body) != nil {
		t.Fatal("the report cannot be read")
	}
	s, err := d.Clone().Build(t.Context(), "case.txtar")
	if err != nil {
		t.Fatal(err)
	}
	built, err := script.Check(s)
	if err != nil {
		t.Fatal(err)
	}
	return slices.SortedStableFunc(slices.Values(Of(judge.New(account), d, built)), func(a, b Variant) int { return a.Cost - b.Cost })
}

func TestWhatTheReportPointsToIsCheapest(t *testing.T) {
	const actual = "### Actual Behavior\n"
	for rest, want := range map[string]string{
		"### Steps to Reproduce\n```\nterraform import acme_disk.a $(cat id)\n```":                                       "made up a value for what the shell fills in",
		actual + "```\nWarning: Resource targeting is in effect\n```":                                                    "implies -target=acme_disk.a",
		actual + "```\nError: Oh\n\n  on disks/main.tf line 1, in resource \"acme_disk\" \"a\":\n   1: x\n\nNo.\n```":    "is in disks/main.tf",
		actual + "```\n  # acme_disk.a will be updated in-place\n      ~ size = \"small\" -> \"big\"\n```":               "an earlier configuration is applied first",
		actual + "With a saved plan, the run ends in an error. The plan file is fine, and terraform show -json says so.": "show -json saved.plan",
	} {
		if got := cheapestFirst(t, rest)[0]; !strings.Contains(got.Note, want) {
			t.Errorf("%q: got %q, want %q", rest, got.Note, want)
		}
	}
}

func TestWordsRuleNoVariantOut(t *testing.T) {
	variants := cheapestFirst(t, "### Actual Behavior\n```\nError: Oh\n```")
	for _, want := range []string{"terraform destroy", "is tainted", "legacy type system"} {
		if !slices.ContainsFunc(variants, func(v Variant) bool { return strings.Contains(v.Note, want) }) {
			t.Errorf("no variant with %q", want)
		}
	}
}
