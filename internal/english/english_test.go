package english

import "testing"

func TestCues(t *testing.T) {
	for _, c := range []struct {
		text             string
		cue              Cue
		affirmed, denied bool
	}{
		{"It should report an error.", Failure, true, false},
		{"Previously this error did not occur.", Failure, false, true},
		{"The error shouldn't happen.", Failure, false, true},
		{"It applies without error.", Failure, false, true},
		{"It was error-free for months.", Failure, false, true},
		{"A non-zero exit code.", Failure, true, false},
		{"No panic, but an error.", Crash, false, true},
		{"No panic, but an error.", Failure, true, false},
		{"The command never finishes.", Hang, true, true},
		{"It does not hang.", Hang, false, true},
		{"It changes the tags.", Hang, false, false},
		{"I spent ten minutes on it.", Flaky, false, false},
		{"It takes a few tries.", Flaky, true, false},
		{"The old token is hidden too.", Hidden, true, false},
		{"The module exposes that output.", Hidden, false, false},
		{"A clearer message.", Wording, true, false},
		{"Uncomment the block.", Uncomment, true, false},
		{"Uncomment the block.", Remove, false, false},
		{"See the error", Look, true, false},
		{"Apply, and see the error", Look, false, false},
		{"Mark it as tainted.", Taint, true, false},
		{"Its provisioner runs.", Apply, false, false},
	} {
		if affirmed, denied := c.cue.Affirmed(c.text), c.cue.Denied(c.text); affirmed != c.affirmed || denied != c.denied {
			t.Errorf("cue %d in %q: affirmed %v, denied %v", c.cue, c.text, affirmed, denied)
		}
	}
}

func TestEveryCueHasWords(t *testing.T) {
	for cue := range Drift + 1 {
		if len(compiled()[cue]) == 0 {
			t.Errorf("cue %d has none", cue)
		}
	}
	if more, less := Null.Weight("var.a is null"), Null.Weight("a null list"); more <= less || less == 0 {
		t.Errorf("the weights are %d and %d", more, less)
	}
}
