package issue

import "testing"

func TestADeniedErrorIsNotAnExpectedOne(t *testing.T) {
	for expected, want := range map[string]bool{
		"Previously this error did not occur.": false,
		"The error shouldn't happen.":          false,
		"It applies without error.":            false,
		"It should report an error.":           true,
	} {
		if got := expectsError(expected); got != want {
			t.Errorf("%q: wants an error is %v", expected, got)
		}
	}
}
