package script_test

import (
	"testing"

	"github.com/tfrepro/tfrepro/harness"
)

// Each scenario in testdata must pass, so each assertion is tried both ways, with and without "!".
func TestCommandsOnRealReleases(t *testing.T) {
	harness.Test(t, "testdata", harness.Options{Versions: "0.12.31,1.15.5,tofu@1.11.5"})
}
