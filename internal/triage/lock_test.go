package triage

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTwoTriagesCannotShareAFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	unlock, err := Lock(dir)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Lock(dir); err == nil || !strings.Contains(err.Error(), "another triage is writing") {
		t.Errorf("the second got %v", err)
	}
	unlock()
	if unlock, err = Lock(dir); err != nil {
		t.Fatalf("after the first has ended: %v", err)
	}
	unlock()
}
