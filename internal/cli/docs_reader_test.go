//go:build unix

package cli_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/tfrepro/tfrepro/internal/testenv"
)

var (
	// A command stands at the start of a line in an sh block, or as code in a table.
	lineCommandRE = regexp.MustCompile(`(?m)^(?:tfrepro|terraform) .*$`)
	cellCommandRE = regexp.MustCompile("`((?:tfrepro|gh) [^`]+ [^`]+)`")
	examplesRE    = regexp.MustCompile("(?s)\nExamples:\n(.*?)```")
	// These sets are dozens of releases where the sources are the official ones.
	largeSetRE = regexp.MustCompile(`(--versions|install) (?:minors\S*|tofu\b)`)
)

// readersCommands returns the commands on a page that need files of the reader's.
func readersCommands(page string) []string {
	commands := lineCommandRE.FindAllString(strings.Join(blocks(page, "sh"), ""), -1)
	for line := range strings.Lines(page) {
		for _, m := range cellCommandRE.FindAllStringSubmatch(line, -1) {
			if strings.HasPrefix(line, "|") {
				commands = append(commands, strings.ReplaceAll(m[1], `\|`, "|"))
			}
		}
	}
	return commands
}

// helpExamples returns the examples of --help, as the page of commands has them. Those of
// completion need other shells.
func helpExamples(page string) (commands []string) {
	for _, m := range examplesRE.FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(strings.ReplaceAll(m[1], "\\\n", "")) {
			if !strings.Contains(line, "completion") {
				commands = append(commands, strings.TrimSpace(line))
			}
		}
	}
	return commands
}

// Each command runs in a folder of its own, which testdata/reader/files.txt fills.
func TestCommandsThatNeedTheReadersFiles(t *testing.T) {
	testenv.Binaries(t)
	testenv.Program(t, "git")
	issue, err := os.ReadFile("../../examples/tutorial/issue.md")
	if err != nil {
		t.Fatal(err)
	}
	issueJSON, _ := json.Marshal(map[string]string{"title": "A report", "body": string(issue)})
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(issueJSON) }))
	t.Cleanup(api.Close)
	archive, err := txtar.ParseFile("testdata/reader/files.txt")
	if err != nil {
		t.Fatal(err)
	}
	archive.Files = append(archive.Files, txtar.File{Name: "issue.md", Data: issue}, txtar.File{Name: "issue.json", Data: issueJSON})
	type example struct {
		command string
		isHelp  bool
	}
	seen := map[example]bool{}
	for path, page := range pages(t) {
		commands := readersCommands(page)
		for i, command := range append(commands, helpExamples(page)...) {
			e := example{command, i >= len(commands)}
			if seen[e] {
				continue
			}
			seen[e] = true
			t.Run(filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				dir := filepath.Join(t.TempDir(), "reader")
				if err := txtar.Write(archive, dir); err != nil {
					t.Fatal(err)
				}
				script := string(archive.Comment) + largeSetRE.ReplaceAllString(command, "$1 1.9.8,1.10.0")
				cmd := exec.Command("sh", "-ec", script, "sh", command)
				cmd.Dir, cmd.Env = dir, append(os.Environ(), "TFREPRO_VERSIONS=1.9.8,1.10.0", "GITHUB_API_URL="+api.URL, "GITHUB_TOKEN=")
				out, err := cmd.CombinedOutput()
				// The examples of --help are not all about one bug, so they may end with "no answer".
				noAnswer := e.isHelp && cmd.ProcessState.ExitCode() == 1
				if err != nil && !noAnswer {
					t.Errorf("%s: %v\n%s", command, err, out)
				}
			})
		}
	}
	if len(seen) == 0 {
		t.Error("the docs have no such command")
	}
}
