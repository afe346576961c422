//go:build unix

package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/harness"
	"github.com/tfrepro/tfrepro/harness/release"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func pages(t *testing.T) map[string]string {
	paths, err := filepath.Glob("../../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all[path] = string(data)
	}
	return all
}

func blocks(page, language string) (found []string) {
	for _, m := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		found = append(found, m[1])
	}
	return found
}

// In a console block, each line that starts with "$ " is run, and the lines under it must be in
// its output. A page's commands share a folder, which has the checkout's scenarios and examples.
func TestCommandsInTheDocs(t *testing.T) {
	testenv.Binaries(t)
	for path, page := range pages(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for _, name := range []string{"scenarios", "examples"} {
				if err := os.CopyFS(filepath.Join(dir, name), os.DirFS("../../"+name)); err != nil {
					t.Fatal(err)
				}
			}
			var command, output string
			for line := range strings.Lines(strings.Join(blocks(page, "console"), "")) {
				text, isCommand := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "$ ")
				if !isCommand {
					if text != "..." && !strings.Contains(output, text) {
						t.Errorf("%s\ndoes not print %q, but:\n%s", command, text, output)
					}
					continue
				}
				// The test binary is on PATH as both commands.
				command = strings.TrimPrefix(text, "go run ./cmd/")
				cmd := exec.Command("sh", "-c", command)
				cmd.Dir, cmd.Env = dir, append(os.Environ(), "TFREPRO_VERSIONS=")
				out, err := cmd.CombinedOutput()
				output = string(out)
				if err != nil {
					t.Fatalf("%s: %v\n%s", command, err, out)
				}
			}
		})
	}
}

func TestScenariosInTheDocs(t *testing.T) {
	testenv.Binaries(t)
	r, err := harness.NewRunner(t.Context(), harness.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for path, page := range pages(t) {
		for _, block := range blocks(page, "txtar") {
			s, err := harness.Parse(path, []byte(block))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := r.Run(t.Context(), s, release.MustParse("1.10.0")); err != nil || got.Verdict != got.Expected {
				t.Errorf("%s: %s, %v\n%s", path, got.Verdict, err, got.Transcript)
			}
		}
	}
}

func TestLinksInTheDocs(t *testing.T) {
	notAnchor := regexp.MustCompile(`[^a-z0-9 #\n-]`)
	for path, page := range pages(t) {
		for _, m := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(page, -1) {
			target := path
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			data, _ := os.ReadFile(target)
			headings := strings.ReplaceAll(notAnchor.ReplaceAllString(strings.ToLower(string(data)), ""), " ", "-")
			if _, err := os.Stat(target); err != nil || (m[2] != "" && !strings.Contains(headings, "#-"+m[2]+"\n")) {
				t.Errorf("%s: the link %s leads nowhere", path, m[0])
			}
		}
	}
}
