package tfconfig_test

import (
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

func TestDepthOfDirectivesAndSplats(t *testing.T) {
	for repeated, tooDeep := range map[string]bool{"%{if a}": true, "%{if a}%{~ endif}": false, "[*].a": true, "a[*], ": false} {
		if _, err := tfconfig.CheckDepth([]byte(strings.Repeat(repeated, tfconfig.MaxDepth+1))); (err != nil) != tooDeep {
			t.Errorf("%q many times: %v", repeated, err)
		}
	}
}
