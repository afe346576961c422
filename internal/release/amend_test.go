package release

import (
	"strings"
	"testing"
)

func TestAmendChangesOnlyItsSpans(t *testing.T) {
	spans := func(text string) (all []Span) {
		for span := range strings.FieldsSeq(text) {
			first, last, _ := strings.Cut(span, "..")
			all = append(all, Span{MustParse(first), MustParse(last)})
		}
		return all
	}
	for _, c := range []struct{ set, add, remove, want string }{
		{"1.9.8", "1.10.0..1.10.0", "1.9.8..1.9.8", "1.10.0"},
		{"1.9.8", "", "1.9.8..1.9.8", ""},
		{">= 1.4 || tofu", "", "1.13.5..1.15.5", ">= 1.4.0, < 1.13.5 || > 1.15.5 || tofu"},
		{"0.12 || 1.11", "tofu@1.9.1..tofu@1.11.5", "", ">= 0.12.x, < 0.13.x || >= 1.11.x, < 1.12.x || tofu@1.9.1..1.11.5"},
		{"< 1.6.0, != 1.3.9", "1.5.7..1.7.5", "", "< 1.3.9 || > 1.3.9, <= 1.7.5"},
		{"all, tofu", "", "tofu@1.9.1..tofu@1.9.1", "all || tofu < 1.9.1 || tofu > 1.9.1"},
		{"~> 1.9", "", "1.10.0-rc1..1.10.0-rc1", ">= 1.9.0, < 1.10.0-rc1 || > 1.10.0-rc1, < 2.0.x"},
	} {
		old, err := ParseSet(c.set)
		if err != nil {
			t.Fatal(err)
		}
		got := old.Amend(spans(c.add), spans(c.remove))
		amended, err := ParseSet(got)
		if got != c.want || (err != nil && got != "") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
		for name := range strings.FieldsSeq("0.12.0 0.13.0-rc1 1.3.9 1.4.0 1.6.0 1.9.8 1.10.0-rc1 1.11.0-rc1 1.14.0 2.0.0 tofu@1.6.0 tofu@1.9.1") {
			r := MustParse(name)
			within := func(text string) (in bool) {
				for _, s := range spans(text) {
					in = in || (Compare(s.First, r) <= 0 && Compare(r, s.Last) <= 0)
				}
				return in
			}
			if want := (old.Contains(r) || within(c.add)) && !within(c.remove); amended.Contains(r) != want {
				t.Errorf("%q holds %s: want %v", got, r, want)
			}
		}
	}
}
