package scenario_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/scenario"
)

func TestSetHeaderChangesNothingElse(t *testing.T) {
	const rest = "terraform plan\n-- a --  \n# affected: é"
	for before, after := range map[string]string{
		"":                           "# affected: 1.9.8\n",
		"# title: a\n\n# why\n":      "# title: a\n# affected: 1.9.8\n\n# why\n",
		" ##  Affected :  1.5.7  \n": " ##  Affected :  1.9.8  \n",
		"# affected:\n":              "# affected: 1.9.8\n",
		"```txtar\n":                 "```txtar\n# affected: 1.9.8\n",
	} {
		for name, save := range map[string]func(string) string{
			"plain": func(s string) string { return s },
			"CRLF":  func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
			"CR":    func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
			"UTF-16": func(s string) string {
				s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
				return s
			},
		} {
			got, err := scenario.SetHeader("a.txtar", []byte(save(before+rest)), "affected", "1.9.8")
			if want := save(after + rest); err != nil || string(got) != want {
				t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
			}
		}
	}
}

func TestVerdictUnknownMakesNoCommentAnError(t *testing.T) {
	for line, want := range map[string]struct{ header, warning bool }{
		"# verdict-unknown: 1.6":                          {true, false},
		"# Verdict-Unknown: 1.6\n# verdict-unknown: tofu": {true, false},
		"# verdict-unknown: nobody has tried":             {false, true},
		"# verdict-unknown:":                              {false, true},
		"# verdicts-unknown: 1.6":                         {false, true},
		"# verdict-unknown = 1.6":                         {false, true},
		"# unknown: 1.6":                                  {false, true},
		"# unknown: why this happens":                     {false, false},
		"terraform plan # verdict-unknown: 1.6":           {false, false},
	} {
		s, err := scenario.Parse("a.txtar", []byte(line+"\nterraform plan\n"))
		if err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		if s.Unknown.Contains(release.MustParse("1.6.6")) != want.header || (len(s.Slips) > 0) != want.warning {
			t.Errorf("%q: the set is %q, with the warnings %q", line, s.Unknown, s.Slips)
		}
	}
}
