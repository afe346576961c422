package script

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/scenario"
)

func check(content string) (*Program, error) {
	s, err := scenario.Parse("s", []byte(content))
	if err != nil {
		return nil, err
	}
	return Check(s)
}

func TestCheckRefuses(t *testing.T) {
	for content, want := range map[string]string{
		"terrafrom plan":                             `s:1: unknown command "terrafrom"; did you mean "terraform"?`,
		"export A=b":                                 "write env NAME=VALUE",
		"// symptom: Can't":                          "a header starts with #",
		"exec a\n-- a.tf --\nlocals {}\n```\n\n":     "s:4: ``` closes a fence that was never opened",
		"cat x":                                      "write exec before it",
		"!terraform plan":                            "put a space after the !",
		"symptom: x":                                 "a header starts with #",
		"\n[>=1.4] terraform plan":                   "s:2: unknown condition [>=1.4]; write [release:>=1.4]",
		"[symtom] exists a":                          `did you mean "symptom"?`,
		"[release:soon] exists a":                    `"soon" is not a release`,
		"stdout x":                                   "none has run yet",
		"exec a\nstdout '('":                         "s:2: stdout: error parsing regexp",
		"exec a\nstdout two words":                   "needs 'single quotes'",
		"exec a\n! stdout -count=2 x":                "does not go with !",
		"exec a\nstatus two":                         "not an exit status",
		"? exists a":                                 "? cannot stand before exists",
		"terraform plan\nplan-empty":                 "needs a saved plan",
		"plan-action -plan=p a.b destroy":            `"destroy" is not`,
		"state-value a.b x[ 1":                       "is not a path",
		"jq .[ state":                                "the query",
		"jq nosuch(1) state":                         "function not defined",
		"on latest terraform init":                   "is not a release",
		"on 1.5.7 cp a b":                            "must follow the release",
		"remote-delete a.b":                          "no standin.hcl",
		"symlink a -> ../../etc":                     "leaves the work folder",
		"symlink a -> /etc":                          "leaves the work folder",
		"exec a\n-- stand-in.hcl --\n":               "s:2: stand-in.hcl would be ignored",
		"exec a\n-- a.tf --\n" + nested(201):         "s:3: a.tf: nested more than 200 levels",
		"exec a\n-- standin.hcl --\n\nresource {}\n": "s:4: standin.hcl:",
	} {
		if _, err := check(content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: %v; want %q", content, err, want)
		}
	}
}

func TestDoubleQuotesDrawAWarning(t *testing.T) {
	for line, want := range map[string]bool{
		`! stdout "secret"`: true, `terraform plan -var="a=b"`: true, `terraform plan -var a="b"`: true, `env A="b c"`: true,
		`! stdout '"secret"'`: false, `env A=["b"]`: false, `output-value a "80"`: false, `terraform taint a.b["c"]`: false,
	} {
		p, err := check("exec a\n" + line)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.HasPrefix(strings.Join(p.Warnings, ""), "s:2: the double quotes"); got != want {
			t.Errorf("%s: the warnings are %q", line, p.Warnings)
		}
	}
}

func nested(n int) string { return "a = " + strings.Repeat("[", n) + strings.Repeat("]", n) }

func TestNeeds(t *testing.T) {
	const files = "\n-- main.tf --\nresource \"null_resource\" \"a\" {}\n-- next.txt --\nresource \"local_file\" \"a\" {}\n"
	for script, want := range map[string]string{
		"terraform fmt":                       "[]",
		"terraform init":                      "[{hashicorp/null [] false}]",
		"cp next.txt main.tf\nterraform init": "[{hashicorp/local [] false} {hashicorp/null [] false}]",
		"# providers: none\nterraform init":   "[]",
	} {
		if p, err := check(script + files); err != nil || fmt.Sprint(p.Needs) != want {
			t.Errorf("%q needs %v, %v; want %s", script, p.Needs, err, want)
		}
	}
}

func TestAnOlderPlanDrawsAWarning(t *testing.T) {
	const saved = "terraform plan -out=p\nplan-empty\nterraform plan -var v=2\n"
	for rest, want := range map[string]bool{
		"plan-empty": true, "jq .errored plan": true, "plan-empty -plan=p": false, "terraform plan -out p\nplan-empty": false,
	} {
		p, err := check(saved + rest)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(p.Warnings, ""); strings.HasPrefix(got, "s:4: ") != want || strings.Contains(got, "older plan") != want {
			t.Errorf("%s: the warnings are %q", rest, p.Warnings)
		}
	}
}

func TestSteps(t *testing.T) {
	p, err := check("cd a\n[!terraform] on 1.5.7 exec tofu -chdir=b plan -var x=1 -out=p &\ncd $WORK/c\n! plan-value x.y id 'a b'")
	if err != nil {
		t.Fatal(err)
	}
	plan, assertion := p.Steps[1], p.Steps[3]
	holds, known := plan.When[0].Holds(release.MustParse("tofu@1.9.1"), nil)
	got := fmt.Sprintln(plan.Dir, plan.On, plan.Background, holds && known, *plan.Terraform, assertion.Dir, assertion.English())
	const want = "a 1.5.7 true true {b plan [{chdir b 3 4} { plan 4 5} {var x=1 5 7} {out p 7 8}]} c id of x.y is not 'a b' in the plan\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}
