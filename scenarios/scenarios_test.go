package scenarios_test

import (
	"testing"

	"github.com/tfrepro/tfrepro/harness"
)

func TestScenarios(t *testing.T) {
	harness.Test(t, ".", harness.Options{})
}
