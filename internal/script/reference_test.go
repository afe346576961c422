package script_test

import (
	"testing"

	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func TestReferenceIsCurrent(t *testing.T) {
	testenv.Generated(t, "../../docs/script-reference.md", script.Reference())
}
