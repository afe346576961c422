package text

import "testing"

func TestWrap(t *testing.T) {
	const s = "fits\n  one two three https://example.com/a/long/address four\n"
	if got, want := Wrap(s, 14), "fits\n  one two\n    three\n    https://example.com/a/long/address\n    four\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := Wrap(s, 0); got != s {
		t.Errorf("with no width, got %q", got)
	}
}

func TestShorten(t *testing.T) {
	if got := Shorten("────", 2) + Shorten("ab", 2); got != "── [...]ab" {
		t.Errorf("got %q", got)
	}
}
