//go:build unix

package runner

import (
	"testing"

	"github.com/tfrepro/tfrepro/internal/testenv"
)

func TestMemoryIsLimited(t *testing.T) {
	// It takes 128 MB, two processes down, and then waits for its end.
	const grows = `exec sh -c 'echo started; awk ''BEGIN { s = "x"; for (i = 0; i < 27; i++) s = s s; system("sleep 20") }''; true'` + "\n"
	cases := map[string]string{
		grows:                                 "error (memory)@1",
		"! " + grows:                          "error (memory)@1",
		"# symptom: started\n" + grows:        "error (memory)@2",
		"# symptom: <hang>\n" + grows:         "error (memory)@2",
		"# symptom: !out of memory\n" + grows: "error (memory)@2",
		"# symptom: out of memory\n" + grows:  "bug@2",
		"exec sleep 0.5":                      "ok",
	}
	wantVerdicts(t, newRunner(t, Options{Memory: 64 << 20}), shellTarget(t), cases)
	t.Run("sandbox", func(t *testing.T) {
		testenv.Sandbox(t)
		wantVerdicts(t, newRunner(t, Options{Memory: 64 << 20, Sandbox: true}), shellTarget(t), map[string]string{grows: "error (memory)@1"})
	})
}
