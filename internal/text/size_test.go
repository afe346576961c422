package text

import "testing"

func TestSize(t *testing.T) {
	for bytes, want := range map[int64]string{0: "0 B", 1500: "1.5 kB", 314_600_000: "315 MB", 3 << 20: "3.1 MB", 4e9: "4 GB", 4 << 20: "4 MiB", 4 << 30: "4 GiB"} {
		if got := Size(bytes); got != want {
			t.Errorf("%d is %q, want %q", bytes, got, want)
		}
	}
}
