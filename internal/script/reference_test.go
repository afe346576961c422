package script

import (
	"testing"

	"github.com/tfrepro/tfrepro/internal/testenv"
)

func TestReferenceIsCurrent(t *testing.T) {
	testenv.Generated(t, "../../docs/script-reference.md", Reference())
}
