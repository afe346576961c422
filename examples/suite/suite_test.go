// Package suite_test is all that another module needs to run its own scenarios under go test.
package suite_test

import (
	"testing"

	"github.com/tfrepro/tfrepro/harness"
)

func TestScenarios(t *testing.T) {
	harness.Test(t, "testdata", harness.Options{Versions: "1.9.8,1.10.0"})
}
