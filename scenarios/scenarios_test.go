// Package scenarios_test runs the corpus: one file for each bug, on a matrix of real releases.
package scenarios_test

import (
	"testing"

	"github.com/tfrepro/tfrepro/harness"
)

func TestScenarios(t *testing.T) {
	harness.Test(t, ".", harness.Options{})
}
