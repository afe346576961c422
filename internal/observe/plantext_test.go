package observe

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// No release that can be run here prints these yet. They follow the renderers of Terraform 1.17 and OpenTofu 1.13.
const (
	nextTerraformPlan = `
  # t.a was deferred
  # (because the provider configuration is unknown)
+/- resource "t" "a" {
    }

 # t.b must be replaced, but the existing object will not be destroyed
 # (destroy = false is set in the configuration)
 +/. resource "t" "b" {
      ~ size = 1 -> 2 # forces replacement
    }

  # t.c will be updated in-place
  # (will be imported first)
  ~ resource "t" "c" {
    }

Plan: 1 to add, 0 to change, 0 to destroy. Actions: 1 to invoke.

Terraform will invoke the following action(s):

  # action.t.d will be invoked (called from t.c)
    action "t" "d" {
    }
`
	keeps        = " - older instance will not be destroyed (lifecycle.destroy = false)\n"
	nextTofuPlan = `./+ forget and then create replacement
  . forget

OpenTofu will perform the following actions:

  # t.a must be replaced` + keeps + `  ./+ resource "t" "a" {
    }

  # t.b is tainted, so it must be replaced` + keeps + `
  # t.c will be replaced, as requested` + keeps + `
  # t.d will be replaced due to changes in replace_triggered_by` + keeps + `
  # t.e will be removed from the OpenTofu state but will not be destroyed ` + `
 (because lifecycle.destroy = false is set in the configuration)
  . resource "t" "e" {
    }

  # t.f will be updated in-place
  # imported using resource identity: {
  #   "id": "f"
  # }
  ~ resource "t" "f" {
    }

Plan: 4 to add, 0 to change, 0 to destroy, 5 to forget.
`
)

func TestPlansOfTheNextReleases(t *testing.T) {
	for _, c := range []struct {
		output            string
		actions           map[string]string
		statements, prior string
	}{
		{
			nextTerraformPlan,
			map[string]string{"t.a": "defer", "t.b": "create,forget", "t.c": "update, imported", "action.t.d": "invoke"},
			`t.a|resource "t" "a"|t.b|resource "t" "b"|size|t.c|Plan:|action.t.d`, "t.b t.c",
		},
		{
			nextTofuPlan,
			map[string]string{
				"t.a": "forget,create", "t.b": "forget,create", "t.c": "forget,create", "t.d": "forget,create", "t.e": "forget", "t.f": "update, imported",
			},
			`t.a|resource "t" "a"|t.b|t.c|t.d|t.e|t.f|Plan:`, "t.a t.b t.c t.d t.e t.f",
		},
	} {
		if diff := cmp.Diff(c.actions, readPrintedPlan(c.output).actions); diff != "" {
			t.Errorf("the actions (-want +got):\n%s", diff)
		}
		var keys []string
		for _, s := range Statements(c.output) {
			if keys = append(keys, s.Key); s.Form == Summary && s.Routine {
				t.Errorf("%q passes for routine", s.Text)
			}
		}
		if got := strings.Join(keys, "|"); got != c.statements {
			t.Errorf("the statements are about %s, want %s", got, c.statements)
		}
		if got := strings.Join(slices.Sorted(maps.Keys(PriorState(c.output))), " "); got != c.prior {
			t.Errorf("the prior state has %s, want %s", got, c.prior)
		}
		if shape, _ := PlanShape(c.output); !slices.Contains(shape, "will be forgotten") || slices.Contains(shape, "must be replaced") {
			t.Errorf("the shape is %q", shape)
		}
		lines := strings.Join(PlanLines(c.output), "\n")
		for address := range c.actions {
			if !strings.Contains(lines, "# "+address) {
				t.Errorf("the plan's lines lack %s:\n%s", address, lines)
			}
		}
	}
	if !(Diagnostic{Warning: true, Summary: "Resource will be removed from the state"}).restatesPlan() {
		t.Error("OpenTofu's warning of a forgotten object counts as news")
	}
}
