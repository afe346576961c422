package observe_test

import (
	"testing"

	"github.com/tfrepro/tfrepro/internal/observe"
)

func TestPrintedDrift(t *testing.T) {
	changed := func(lines string) string {
		return "  # a_b.c has changed\n  ~ resource \"a_b\" \"c\" {\n        id = \"1\"\n" + lines + "    }\n\n"
	}
	const update = "Terraform will perform the following actions:\n\n  # a_b.c will be updated in-place\n  ~ resource \"a_b\" \"c\" {\n      ~ d = 1 -> 2\n    }\n"
	for stdout, want := range map[string]observe.Drift{
		update:                                  observe.NoDrift,
		changed("      + tags = {}\n") + update: observe.EmptyDrift,
		changed("      ~ rule {\n          - ids = [] -> null\n        }\n") + "Changes to Outputs:\n  ~ a = 1 -> 2\n": observe.EmptyDrift,
		changed("      + tags = {}\n") + changed("      ~ size = 1 -> 2\n"):                                            observe.RealDrift,
		changed("      ~ ids = [\n          + \"a\",\n        ]\n"):                                                    observe.RealDrift,
		"  # a_b.c has been deleted\n  - resource \"a_b\" \"c\" {\n      - id = \"1\" -> null\n    }\n":                observe.RealDrift,
	} {
		if got := observe.PrintedDrift(stdout); got != want {
			t.Errorf("got %d, want %d for\n%s", got, want, stdout)
		}
	}
}
