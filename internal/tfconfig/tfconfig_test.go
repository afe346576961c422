package tfconfig

import (
	"fmt"
	"strings"
	"testing"
)

func TestProviders(t *testing.T) {
	got := fmt.Sprint(Providers(map[string][]byte{
		"main.tf": []byte(`
terraform {
  required_providers {
    dice = { source = "hashicorp/random", version = "~> 3.1", configuration_aliases = [dice.b] }
    tls  = ">= 4.0"
  }
}
resource "random_id" "a" { provider = dice.b }
resource "terraform_data" "b" {}
check "c" {
  data "local_file" "d" {}
}
# resource "aws_instance" "commented" {}
`),
		"m/broken.tf":       []byte("resource \"null_resource\" \"a\" {}\nlocals { a = }\n"),
		"m/j.tf.json":       []byte(`{"resource": {"time_sleep": {"a": {}}}}`),
		"terraform.tfstate": []byte(`{"provider": "provider[\"example.com/acme/thing\"]"}`),
	}))
	want := "[{example.com/acme/thing [] false} {hashicorp/local [] false} {hashicorp/null [] false} {hashicorp/random [~> 3.1] false} {hashicorp/time [] false} {hashicorp/tls [>= 4.0] false}]"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestProvidersInALargeFile(t *testing.T) {
	src := strings.Repeat("resource \"null_resource\" \"a\" {\n}\n\n", 20_000) + "data \"local_file\" \"last\" {}\n"
	if got := fmt.Sprint(Providers(map[string][]byte{"main.tf": []byte(src)})); got != "[{hashicorp/local [] false} {hashicorp/null [] false}]" {
		t.Errorf("got %s", got)
	}
}

// Evaluated, the version would take 10^12 steps.
func TestProvidersEvaluatesOnlyStrings(t *testing.T) {
	endless := strings.Repeat("[for x in [0,1,2,3,4,5,6,7,8,9] : ", 12) + "x" + strings.Repeat("]", 12)
	src := "provider \"null\" {\n  version = " + endless + "\n}\n" +
		"terraform {\n  required_providers {\n    a = { \"source\" = (\"acme/b\"), version = \"1.0\" }\n  }\n}\n"
	if got := fmt.Sprint(Providers(map[string][]byte{"main.tf": []byte(src)})); got != "[{acme/b [1.0] false} {hashicorp/null [] false}]" {
		t.Errorf("got %s", got)
	}
}

func TestChooseVersions(t *testing.T) {
	for constraints, want := range map[string]string{
		"": "[3.2.4] ", ">= 2.0;< 3.0": "[2.1.2] ", "3.2.4;2.1.2": "[3.2.4 2.1.2] ", "> 9.0": "[] > 9.0", "nonsense;< 9.0": "[3.2.4] ",
	} {
		chosen, unmet := ChooseVersions([]string{"4.0.0-rc1", "3.2.4", "2.1.2"},
			strings.FieldsFunc(constraints, func(r rune) bool { return r == ';' }))
		if got := fmt.Sprint(chosen, " ", unmet); got != want {
			t.Errorf("%q: got %q, want %q", constraints, got, want)
		}
	}
}

func TestDepth(t *testing.T) {
	nest := func(open, end string, n int) []byte {
		return []byte("\na = " + strings.Repeat(open, n) + "1" + strings.Repeat(end, n) + "\n")
	}
	if _, diags := Parse("a.tf", nest("[", "]", MaxDepth), 1); diags.HasErrors() {
		t.Errorf("at the limit: %v", diags)
	}
	if _, diags := Parse("a.tf", []byte(`a = "`+strings.Repeat("(", 999)+"\" # "+strings.Repeat("[", 999)+"\n"), 1); diags.HasErrors() {
		t.Errorf("brackets in text count: %v", diags)
	}
	for _, src := range [][]byte{
		nest("[", "]", MaxDepth+1), nest(`"${`, `}"`, 1e6), nest("!", "", 1e6), nest("-", "", 1e6), nest("true ? 1 : ", "", 1e6),
	} {
		if _, diags := Parse("a.tf", src, 10); !strings.Contains(diags.Error(), "a.tf:11") ||
			!strings.Contains(diags.Error(), "200 levels") {
			t.Errorf("%.20q: %.200v", src, diags)
		}
	}
}
