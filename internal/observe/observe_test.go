package observe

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
		s, err := ParseSymptom(text)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, s)
	}
	return all
}

func holds(t *testing.T, symptoms []string, out Output) bool {
	t.Helper()
	return Holds(parseAll(t, symptoms...), out, Read(out), false)
}

func TestHolds(t *testing.T) {
	output, hung := Output{Exit: 1, Stderr: boxed}, Output{Exit: -1, Stderr: boxed, Hung: true}
	quoting := func(line string) Output {
		return Output{Exit: 1, Stderr: "Error: Other\n\n  on main.tf line 1, in locals:\n   1: " + line + "\n\nIt is bad.\n"}
	}
	for _, c := range []struct {
		symptoms string
		output   Output
		want     bool
	}{
		{"implementation: value is marked", output, true},
		{"implementation:   value", output, true},
		{"is marked\n!nil pointer", output, true},
		{"is marked\nnil pointer", output, false},
		{"! is marked", output, false},
		{"<crash>", output, false},
		{"<crash>", Output{Exit: -1, Faulted: true}, true},
		{"is marked", hung, false},
		{"is marked\n<hang>", hung, true},
		{"!anything", Output{StdoutCut: true}, false},

		// Quoted configuration may narrow a symptom down, and is not enough by itself.
		{"Invalid index", quoting(`a = 1 # Invalid index`), false},
		{"Other\nInvalid index", quoting(`a = "#" // Invalid index`), false},
		{"Invalid index", quoting(`a = "Invalid index"`), false},
		{"Invalid index", Output{Exit: 1, Stdout: `{"snippet":{"code":"a = \"Invalid index\""}}`}, false},
		{"Other\nupper", quoting(`a = upper("#")`), true},
		{"Other.*upper.*It is bad", quoting(`a = upper("#")`), true},
		{"Invalid index", Output{Exit: 1, Stdout: "  1: Invalid index\n"}, true},
	} {
		if got := holds(t, strings.Split(c.symptoms, "\n"), c.output); got != c.want {
			t.Errorf("%q on %+.200v: got %v", c.symptoms, c.output, got)
		}
	}
}

func TestDiagnostics(t *testing.T) {
	got := Diagnostics(boxed + plain + `{"@level":"error","diagnostic":{"severity":"error","summary":"S","detail":"a\nb"}}` + "\n")
	want := []Diagnostic{
		{Summary: "Error in function call", File: "main.tf", Line: 3, Address: `module.a.thing.b["k"]`, Block: `output "dsn"`,
			Detail: `Call to function "templatefile" failed: ` +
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
		if got := Read(Output{Exit: c.exit, Stderr: c.stderr}).Crashed; got != c.want {
			t.Errorf("Crashed(%d, %.40q) = %v", c.exit, c.stderr, got)
		}
	}
}

func failed(stderr string) Output { return Output{Exit: 1, Stderr: stderr} }

func TestDerive(t *testing.T) {
	for _, output := range []string{boxed, plain, crash} {
		symptoms := Read(failed(output)).Symptoms()
		renamed := strings.NewReplacer("ports", "other", "loop", "x[3]", "templatefile", "f").Replace(output)
		if len(symptoms) != 2 || !holds(t, symptoms, failed(output)) {
			t.Errorf("%q do not hold on their own output", symptoms)
		}
		if diff := cmp.Diff(symptoms, Read(failed(renamed)).Symptoms()); diff != "" {
			t.Errorf("names change the symptom:\n%s", diff)
		}
	}
	other := strings.Replace(boxed, "value is marked, so must be unmarked first", "index out of range", 1)
	if holds(t, Read(failed(boxed)).Symptoms(), failed(other)) {
		t.Error("another error with the same summary passes for the symptom")
	}
	if got := Read(failed("Apply complete!")).Symptoms(); got != nil {
		t.Errorf("got %q from output with no error", got)
	}
}

func TestDiagnosticsKeepTheirPlace(t *testing.T) {
	got := Diagnostics("Warnings:\n\n- First\n  on a.tf line 7 (and 2 more)\n- Second\n\nTo see the full warning notes, run without.\n" +
		`{"@level":"error","diagnostic":{"severity":"error","summary":"S","address":"a.b","range":{"filename":"m/b.tf","start":{"line":4}}}}`)
	want := []Diagnostic{
		{Summary: "S", File: "m/b.tf", Line: 4, Address: "a.b"},
		{Warning: true, Compact: true, Summary: "First", File: "a.tf", Line: 7},
		{Warning: true, Compact: true, Summary: "Second"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLikeness(t *testing.T) {
	const index, other = "Error: Invalid index\n\nThe given key \"a\" is not there.\n\n", "Error: Other\n\nNo.\n\n"
	exit := func(stderr string) Failure { return Failure{Kind: KindExit, Observation: Read(failed(stderr))} }
	check := func(a Assertion) Failure { return Failure{Kind: KindAssertion, Assertion: a} }
	for name, c := range map[string]struct {
		f, original Failure
		want        Likeness
	}{
		"other names":     {exit(strings.Replace(index, `"a"`, `"b"`, 1)), exit(index), SameValue},
		"fewer errors":    {exit(index), exit(other + index), SameValue},
		"a new error":     {exit(index + other), exit(index), Unlike},
		"no error":        {exit("oops"), exit(index), Unlike},
		"another reason":  {exit("Error: Invalid index\n\nIt is empty.\n"), exit(index), SameErrors},
		"a crash":         {exit(crash), exit(index), Unlike},
		"another value":   {check(Assertion{Got: "1"}), check(Assertion{Got: "2"}), SameReasons},
		"another id":      {check(Assertion{Got: "837465019283"}), check(Assertion{Got: "19283746501"}), SameValue},
		"nothing to find": {check(Assertion{Missing: true}), check(Assertion{Got: "2"}), Unlike},
	} {
		if got := c.f.Likeness(c.original); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
