package symptom

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const boxed = "\x1b[31m╷\x1b[0m\n" + `│ Error: Error in function call
│ 
│   with module.a.thing.b["k"],
│   on main.tf line 3, in output "dsn":
│    3:   value = templatefile("x", {})
│     ├────────────────
│     │ while calling templatefile(path, vars)
│ 
│ Call to function "templatefile" failed: panic in function implementation:
│ value is marked, so must be unmarked first
│ goroutine 7 [running]:
╵
after the box
`

const plain = `
Warning: Deprecated


Use something else.

Apply complete! Resources: 0 added.

Error: Can't change variable when applying a saved plan

The variable ports cannot be set using the -var and -var-file options when
applying a saved plan file. The saved plan specifies "[80,443]".
`

const crash = `
!!!!!!!!!!!!!!!!!!!!!!!!!!! TERRAFORM CRASH !!!!!!!!!!!!!!!!!!!!!!!!!!!!

It has crashed.

!!!!!!!!!!!!!!!!!!!!!!!!!!! TERRAFORM CRASH !!!!!!!!!!!!!!!!!!!!!!!!!!!!

no expansion has been registered for null_resource.loop
goroutine 52 [running]:
`

func parseAll(t *testing.T, texts ...string) (all []Symptom) {
	t.Helper()
	for _, text := range texts {
		s, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, s)
	}
	return all
}

func TestHolds(t *testing.T) {
	output := Evidence{Output: Flatten(boxed)}
	for _, c := range []struct {
		symptoms string
		evidence Evidence
		want     bool
	}{
		{"implementation: value is marked", output, true},
		{"implementation:   value", output, true},
		{"is marked\n!nil pointer", output, true},
		{"is marked\nnil pointer", output, false},
		{"! is marked", output, false},
		{"<crash>", output, false},
		{"<crash>", Evidence{Crashed: true}, true},
		{"is marked", Evidence{Output: output.Output, Hung: true}, false},
		{"is marked\n<hang>", Evidence{Output: output.Output, Hung: true}, true},
		{"!anything", Evidence{Cut: true}, false},
	} {
		if got := Holds(parseAll(t, strings.Split(c.symptoms, "\n")...), c.evidence); got != c.want {
			t.Errorf("%q: got %v", c.symptoms, got)
		}
	}
}

func TestDiagnostics(t *testing.T) {
	got := Diagnostics(boxed + plain + `{"@level":"error","diagnostic":{"severity":"error","summary":"S","detail":"a\nb"}}` + "\n")
	want := []Diagnostic{
		{Summary: "Error in function call", Address: `module.a.thing.b["k"]`, Detail: `Call to function "templatefile" failed: ` +
			"panic in function implementation: value is marked, so must be unmarked first goroutine 7 [running]:"},
		{Warning: true, Summary: "Deprecated", Detail: "Use something else."},
		{Summary: "Can't change variable when applying a saved plan", Detail: "The variable ports cannot be set using the -var and " +
			`-var-file options when applying a saved plan file. The saved plan specifies "[80,443]".`},
		{Summary: "S", Detail: "a b"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCrashed(t *testing.T) {
	for _, c := range []struct {
		exit   int
		stderr string
		want   bool
	}{
		{11, crash, true},
		{2, "panic: boom\n\ngoroutine 1 [running]:\n", true},
		{2, "", false}, // plan -detailed-exitcode
		{0, crash, false},
		{1, boxed, false},
		{1, "[DEBUG] plugin.terraform-provider-x_v1: panic: boom\n" + crash, false},
	} {
		if got := Crashed(c.exit, c.stderr); got != c.want {
			t.Errorf("Crashed(%d, %.40q) = %v", c.exit, c.stderr, got)
		}
	}
}

func TestDerive(t *testing.T) {
	for _, output := range []string{boxed, plain, crash} {
		crashed := output == crash
		symptoms := Derive(output, crashed)
		renamed := strings.NewReplacer("ports", "other", "loop", "x[3]", "templatefile", "f").Replace(output)
		if len(symptoms) != 2 || !Holds(parseAll(t, symptoms...), Evidence{Output: Flatten(output), Crashed: crashed}) {
			t.Errorf("%q do not hold on their own output", symptoms)
		}
		if diff := cmp.Diff(symptoms, Derive(renamed, crashed)); diff != "" {
			t.Errorf("names change the symptom:\n%s", diff)
		}
	}
	other := strings.Replace(boxed, "value is marked, so must be unmarked first", "index out of range", 1)
	if Holds(parseAll(t, Derive(boxed, false)...), Evidence{Output: Flatten(other)}) {
		t.Error("another error with the same summary passes for the symptom")
	}
	if got := Derive("Apply complete!", false); got != nil {
		t.Errorf("got %q from output with no error", got)
	}
}
