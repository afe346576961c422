package cli

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTwoTriagesCannotShareAFolder(t *testing.T) {
	scratch := filepath.Join(t.TempDir(), ".tfrepro")
	unlock, err := lockFolder(scratch)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := lockFolder(scratch); err == nil || !strings.Contains(err.Error(), "another triage is writing") {
		t.Errorf("the second got %v", err)
	}
	unlock()
	if unlock, err = lockFolder(scratch); err != nil {
		t.Fatalf("after the first has ended: %v", err)
	}
	unlock()
}
