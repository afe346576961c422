package known

import (
	"testing"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func TestFixedIn(t *testing.T) {
	for _, c := range []struct{ headers, reported, want string }{
		{"# affected: 1.10.0", "1.10.0", "1.10.1"},
		{"# affected: 1.10.0..1.10.1", "1.10.0", "1.10.2"},
		{"# affected: 1.9", "1.9.8", "1.10.0"},
		{"# affected: >= 1.9.0, < 1.11.3", "1.9.8", "1.11.3"},
		{"# affected: >= 1.9.0, < 1.12.0\n# verdict-unknown: > 1.10.2, < 1.13.5", "1.9.8", "1.13.5"},
		{"# affected: 1.10.0 || tofu < 1.11.2", "tofu@1.9.1", "tofu@1.11.2"},
		{"# affected: >= 1.9.0", "1.10.0", ""},
	} {
		p := testenv.Scenario(t, c.headers+"\nterraform version\n")
		if got := fixedIn(p, release.MustParse(c.reported)); got.String() != c.want {
			t.Errorf("%q, reported on %s: fixed in %q, want %q", c.headers, c.reported, got, c.want)
		}
	}
}
