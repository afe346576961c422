//go:build unix

package cli_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/harness"
	"github.com/tfrepro/tfrepro/harness/release"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func pages(t *testing.T) map[string]string {
	var paths []string
	for _, folder := range []string{"", "docs", "docs/guides"} {
		found, err := filepath.Glob(filepath.Join("../..", folder, "*.md"))
		if err != nil || len(found) == 0 {
			t.Fatalf("no pages in %q: %v", folder, err)
		}
		paths = append(paths, found...)
	}
	all := map[string]string{}
	for _, path := range paths {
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

// A transcript is one command of a console block, with the lines that the page shows under it.
type transcript struct {
	command string
	shown   []string
}

func transcripts(page string) (all []transcript) {
	for line := range strings.Lines(strings.Join(blocks(page, "console"), "")) {
		line = strings.TrimSuffix(line, "\n")
		if command, is := strings.CutPrefix(line, "$ "); is {
			// The test binary is on PATH as both commands.
			all = append(all, transcript{command: strings.TrimPrefix(command, "go run ./cmd/")})
		} else if line != "" && line != "..." {
			all[len(all)-1].shown = append(all[len(all)-1].shown, line)
		}
	}
	return all
}

// cachedRE matches what a command adds to its lines when another page has run the same before it.
var cachedRE = regexp.MustCompile(` \((?:\d+ )?cached\)`)

// missing returns the first shown line that the output lacks, or "". The lines must come in their order.
func (tr transcript) missing(output string) string {
	lines := strings.Split(cachedRE.ReplaceAllString(output, ""), "\n")
	for _, want := range tr.shown {
		start, isCut := strings.CutSuffix(want, " ...")
		i := slices.IndexFunc(lines, func(line string) bool { return line == want || (isCut && strings.HasPrefix(line, start)) })
		if i < 0 {
			return want
		}
		lines = lines[i+1:]
	}
	return ""
}

// A page's commands share a folder, which has the checkout's scenarios and examples.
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
			for _, tr := range transcripts(page) {
				if to, is := strings.CutPrefix(tr.command, "cd "); is {
					dir = filepath.Join(dir, to)
					continue
				}
				cmd := exec.Command("sh", "-c", tr.command)
				cmd.Dir, cmd.Env = dir, append(os.Environ(), "TFREPRO_VERSIONS=", "CHECKPOINT_DISABLE=1")
				out, err := cmd.CombinedOutput()
				// Status 1 goes with a surprise or a difference, which the page then shows.
				showsSurprise := cmd.ProcessState.ExitCode() == 1 && len(tr.shown) > 0
				if err != nil && !showsSurprise {
					t.Fatalf("%s: %v\n%s", tr.command, err, out)
				}
				if testenv.NoSandbox() != nil { // TestMain has added the flag, and a command to repeat has it too
					out = bytes.ReplaceAll(out, []byte(" --no-sandbox"), nil)
				}
				if line := tr.missing(string(out)); line != "" {
					t.Errorf("%s\ndoes not print %q, but:\n%s", tr.command, line, out)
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
