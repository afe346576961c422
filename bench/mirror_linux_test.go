package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/testenv/sites"
	"github.com/tfrepro/tfrepro/internal/text"
)

// BenchmarkBisectAmong250 bisects on an empty cache, against a loopback mirror that lists 250 signed
// releases. Each is a script that tells its own version and hands all else to a real release: to one
// with the bug for 1.10.0 to 1.10.4, and otherwise to one without. Sizes and budget are a hundredth of the real ones.
func BenchmarkBisectAmong250(b *testing.B) {
	const size, budget = 920_000, "40MB"
	tfrepro := build(b)
	binaries := map[string]string{}
	for line := range strings.Lines(tfrepro.run("releases", "install", "1.9.8,1.10.0").stdout) {
		name, path, _ := strings.Cut(strings.TrimSpace(line), "\t")
		binaries[name] = path
	}
	affected, err := release.ParseSet("1.10.0..1.10.4")
	must(b, err)
	site := sites.New(b)
	for _, version := range sites.Series() {
		binary := binaries["1.9.8"]
		if affected.Contains(release.MustParse(version)) {
			binary = binaries["1.10.0"]
		}
		program := strings.Replace(sites.Script(version), "\n", fmt.Sprintf("\n[ \"$1\" = version ] || exec %s \"$@\"\n", text.ShellQuote(binary)), 1)
		site.HashiCorp("terraform", version, sites.Here(fmt.Sprintf("%-*s", size, program+"exit\n")))
	}
	site.Files["/api.json"] = []byte(`{"versions": []}`)
	const steps = "env TF_VAR_ports=[80,443]\nterraform apply -auto-approve\n-- main.tf --\nvariable \"ports\" {\n  type = list(number)\n}\n"
	const shows, never = "# symptom: Can't change variable\n" + steps, "# symptom: boom\nterraform validate\n-- main.tf --\n"
	for _, c := range []struct {
		name, scenario, flags, want string
	}{
		{"ends", shows, "--good 0.12.0 --bad 1.10.2", "1.10.0 "},
		{"no-ends", shows, "", "1.10.0 1.10.5"},
		{"never", never, "", " "},
		{"never-unlimited", never, "--download-budget unlimited", " "},
	} {
		b.Run(c.name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "bug.txtar")
			must(b, os.WriteFile(path, []byte(c.scenario), 0o644))
			for b.Loop() {
				cold := command{b: b, path: tfrepro.path, env: append(site.Env(), "TFREPRO_CACHE="+b.TempDir()), mayFail: c.scenario == never}
				before := site.Count(".zip")
				u := cold.run(append([]string{"bisect", path, "--json", "--download-budget", budget}, strings.Fields(c.flags)...)...)
				var answer struct {
					FirstBad   string `json:"first_bad"`
					FirstFixed string `json:"first_fixed"`
					Untried    []string
					Probes     []struct{ Runs int }
				}
				must(b, json.Unmarshal([]byte(u.stdout), &answer))
				if got := answer.FirstBad + " " + answer.FirstFixed; got != c.want {
					b.Fatalf("the edges are %q, want %q", got, c.want)
				}
				runs := 0
				for _, p := range answer.Probes {
					runs += p.Runs
				}
				b.ReportMetric(float64(site.Count(".zip")-before), "downloads")
				b.ReportMetric(float64(runs), "runs")
				b.ReportMetric(float64(len(answer.Untried)), "untried")
			}
		})
	}
}
