package release

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/testenv/mutate"
)

func releases() (rs []Release) {
	for name := range strings.FieldsSeq(ordered) {
		rs = append(rs, MustParse(name))
	}
	return rs
}

func names(rs []Release) string {
	return strings.Trim(fmt.Sprint(rs), "[]")
}

const ordered = "0.12.31 0.13.7 1.3.9 1.4.0-alpha20221109 1.4.0-beta2 1.4.0-beta10 1.4.0-rc1 1.4.0 1.4.2 1.4.3 " +
	"1.5.7 1.9.1 1.9.8 1.10.0 1.11.0-rc1 tofu@1.9.1 tofu@1.11.5"

func TestParse(t *testing.T) {
	for name, want := range map[string]string{
		"1.5.7": "1.5.7", "v1.5.7": "1.5.7", " Terraform v1.5.7 ": "1.5.7", "terraform@1.5.7": "1.5.7", "1.4.0-RC1": "1.4.0-rc1",
		"opentofu@1.9.1": "tofu@1.9.1", "OpenTofu v1.9.1": "tofu@1.9.1", "tofu@v1.9.1": "tofu@1.9.1",
	} {
		if r, err := Parse(name); err != nil || r.String() != want {
			t.Errorf("Parse(%q) = %v, %v; want %s", name, r, err, want)
		}
	}
	for name, want := range map[string]string{
		"1.5": "series", "0.11.14": "too old", "0.0.0": "too old", "banana": "not a release", "": "not a release",
	} {
		if _, err := Parse(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): %v; want an error with %q", name, err, want)
		}
	}
}

func TestCompare(t *testing.T) {
	all := releases()
	for i, a := range all {
		for j, b := range all {
			if got, want := Compare(a, b), max(-1, min(1, i-j)); got != want {
				t.Errorf("Compare(%v, %v) = %d, want %d", a, b, got, want)
			}
		}
	}
}

func TestSelect(t *testing.T) {
	for text, want := range map[string]string{
		"1.5.7,v1.9.8,1.4.0-rc1,tofu@1.11.5": "1.4.0-rc1 1.5.7 1.9.8 tofu@1.11.5",
		"1.2.3":                              "1.2.3",
		"1.9":                                "1.9.1 1.9.8",
		"1.4.x":                              "1.4.0 1.4.2 1.4.3",
		"1.3.9..1.4.2":                       "1.3.9 1.4.0 1.4.2",
		"1.4.0-rc1..1.4.0":                   "1.4.0-rc1 1.4.0",
		"1.5..1.9":                           "1.5.7 1.9.1 1.9.8",
		"1.9.8..":                            "1.9.8 1.10.0",
		"tofu@1.9.0..1.10.0":                 "tofu@1.9.1",
		">= 1.4.0, < 1.4.3 || tofu < 1.10":   "1.4.0 1.4.2 tofu@1.9.1",
		"tofu >= 1.9, < 1.10":                "tofu@1.9.1",
		"~> 1.4.1":                           "1.4.2 1.4.3",
		"~> 1.9":                             "1.9.1 1.9.8 1.10.0",
		"<= 1.4":                             "0.12.31 0.13.7 1.3.9 1.4.0",
		"1.4, != 1.4.2":                      "1.4.0 1.4.3",
		"= 1.2.3":                            "1.2.3",
		"latest, tofu@latest":                "1.10.0 tofu@1.11.5",
		"minors":                             "0.12.31 0.13.7 1.3.9 1.4.3 1.5.7 1.9.8 1.10.0",
		"tofu":                               "tofu@1.9.1 tofu@1.11.5",
		"0.13.7, >= 1.10":                    "0.13.7 1.10.0",
	} {
		set, err := ParseSet(text)
		if got := names(set.Select(releases(), false)); err != nil || got != want {
			t.Errorf("%q selects %q, %v; want %q", text, got, err, want)
		}
	}
	set, _ := ParseSet("latest")
	if got := names(set.Select(releases(), true)); got != "1.11.0-rc1" {
		t.Errorf("latest with prereleases is %s", got)
	}
	if set.Contains(MustParse("1.10.0")) || !set.Bind(releases()).Contains(MustParse("1.10.0")) {
		t.Error("latest must hold 1.10.0 once it is bound, and not before")
	}
}

func TestContainsAndAdmits(t *testing.T) {
	for _, c := range []struct {
		set, release     string
		contains, admits bool
	}{
		{"< 1.4.0", "1.4.0-rc1", true, true},
		{">= 1.4", "1.4.0-rc1", false, false},
		{"1.4", "1.4.0-rc1", true, true},
		{">= 1.9", "tofu@1.9.1", false, true},
		{">= 1.10", "tofu@1.9.1", false, false},
		{">= 1.9 || tofu >= 1.10", "tofu@1.9.1", false, false},
		{"tofu", "1.9.1", false, false},
	} {
		set, err := ParseSet(c.set)
		if r := MustParse(c.release); err != nil || set.Contains(r) != c.contains || set.Admits(r) != c.admits {
			t.Errorf("%+v: contains %v, admits %v, %v", c, set.Contains(r), set.Admits(r), err)
		}
	}
}

func TestBinariesAndNeeds(t *testing.T) {
	set, err := ParseSet("1.5.7, ./bin/terraform, 1.4.1=./a=b/terraform")
	want := []Binary{{Path: "./bin/terraform"}, {"./a=b/terraform", MustParse("1.4.1")}}
	if err != nil || !slices.Equal(set.Binaries(), want) {
		t.Errorf("got %v, %v", set.Binaries(), err)
	}
	if terraform, tofu := set.Needs(); terraform || tofu {
		t.Error("exact releases must need no list")
	}
}

func TestParseSetRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"": "empty", "1.5.7,": "nothing stands", "newest": `"newest" is not`, "1.5.7..1.3.9": "backwards", "0.11.14": "too old",
		">= 1.4 < 1.5": "a comma goes", "1.5.7..tofu@1.9.1": "OpenTofu at the other", "..": "no end",
		">= 1.4, < 1.5, >= 1.7": "put || between", "~> 1.4.0, >= 1.6": "contradicts", "1.x.3": "is not", "x=./tf": "not a release",
	} {
		if _, err := ParseSet(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseSet(%q): %v; want an error with %q", text, err, want)
		}
	}
}

func FuzzParseSet(f *testing.F) {
	mutate.Seed(f, 2000, "1.5.7,v1.9.8", ">= 1.4.0, < 1.4.3 || tofu < 1.10", "1.3..1.5.x", "minors,tofu@latest", "1.4.1=./tf", "!= 1.9.x", "~>1")
	available := releases()
	f.Fuzz(func(t *testing.T, text string) {
		set, err := ParseSet(text)
		if err != nil {
			return
		}
		selected := set.Select(available, false)
		if !slices.IsSortedFunc(selected, Compare) {
			t.Errorf("%q selects out of order", text)
		}
		for _, r := range selected {
			if again, err := Parse(r.String()); err != nil || again != r || !set.Bind(available).Contains(r) {
				t.Errorf("%q selects %v, which it does not contain or which does not read back (%v)", text, r, err)
			}
		}
	})
}
