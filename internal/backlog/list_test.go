package backlog

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tfrepro/tfrepro/internal/result"
)

func TestAListAsShellsSaveIt(t *testing.T) {
	const list = "[\n  {\n    \"number\": 7, \"title\": \"größe\", \"body\": \"a\"\n  },\n  {\"url\": \"https://github.com/o/r/issues/8\"}\n]\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(list)
	for name, content := range map[string]string{
		"plain": list, "with a mark": "\ufeff" + list, "CRLF": strings.ReplaceAll(list, "\n", "\r\n"), "UTF-16": utf16, "twice": list + list, "nested": "[" + list + "]",
		"one to a line": `{"number":7,"title":"größe","body":"a"}` + "\n" + `{"number":8,"body":"b"}` + "\n",
	} {
		items, err := (&Folder{Dir: t.TempDir()}).List(t.Context(), []string{"-"}, strings.NewReader(content))
		if err != nil || len(items) != 2 || items[0].Title != "größe" || items[1].Name != "8" {
			t.Errorf("%s: got %+v and %v", name, items, err)
		}
	}
}

func TestScenariosAreTheSameApartFromNamesAndLayout(t *testing.T) {
	const first = "# title: a\nenv TF_VAR_a=1\nterraform plan\n-- main.tf --\nvariable \"a\" {}\noutput \"b\" { value = max(var.a) }\n"
	scenarioPrint := func(content string) string { return fingerprints(result.Triage{Minimal: content}).Scenario }
	if named := strings.ReplaceAll(first, `"b"`, `"max"`); scenarioPrint(named) == scenarioPrint(strings.ReplaceAll(named, "max", "min")) {
		t.Error("a function is taken for the output that has its name")
	}
	for other, want := range map[string]bool{
		"env TF_VAR_size=1\nterraform  plan\n-- x.tf --\n# why\nvariable \"size\" {\n}\noutput \"o\" {\n  value = max(var.size)\n}\n": true,
		strings.Replace(first, "max", "min", 1):    false,
		strings.Replace(first, "=1", "=2", 1):      false,
		strings.Replace(first, "plan", "apply", 1): false,
	} {
		if got := scenarioPrint(other) == scenarioPrint(first); got != want || scenarioPrint(other) == "" {
			t.Errorf("the same: %v, for:\n%s", got, other)
		}
	}
}
