package diff

import (
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func TestPairsJoinEveryTwoGroupsAndHideSecrets(t *testing.T) {
	t.Parallel()
	r := newRunner(t)
	targets := targetsOf(t, r, "1.8.5,1.9.8,1.10.0")
	study := New(r, testenv.Scenario(t, `terraform apply -auto-approve
terraform output -raw made
-- main.tf --
output "made" {
  value     = sensitive(upper("made-by-the-run"))
  sensitive = true
}
output "mask" { value = "0xff00" }
output "since_1_9" { value = can(templatestring(local.template, {})) }
output "since_1_10" { value = can(ephemeralasnull(1)) }
locals { template = "t" }
`), Options{Jobs: 2})
	c, err := study.Compare(t.Context(), targets, release.Build{})
	if err == nil {
		err = study.AddPairs(t.Context(), c, targets)
	}
	if err != nil || len(c.Groups) != 3 || len(c.Changes) != 2 || len(c.Pairs) != 4 {
		t.Fatalf("%v: %d groups, %d changes and %d pairs", err, len(c.Groups), len(c.Changes), len(c.Pairs))
	}
	if across := c.Pairs[0]; across.Before != targets[0].Build || across.After != targets[2].Build || len(across.Differences) != 2 {
		t.Errorf("from %s to %s: %v", across.Before, across.After, across.Differences)
	}
	for _, target := range targets {
		steps := c.Outputs[target.Build]
		if len(steps) != 2 || !strings.Contains(steps[0].Stdout, "0xff00") || steps[1].Stdout != "(the value of output.made)" {
			t.Errorf("%s printed %+v", target, steps)
		}
	}
}
