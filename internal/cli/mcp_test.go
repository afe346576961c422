package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tfrepro/tfrepro/internal/testenv"
)

func TestAnAgentWorksThroughABacklog(t *testing.T) {
	testenv.Binaries(t)
	testenv.Sandbox(t)
	t.Parallel()
	const (
		list = `[{"number":7,"title":"Apply fails","body":"### Terraform Version\n1.10.0\n### Actual Behavior\nError: Can't change variable when applying a saved plan"},` +
			`{"number":8,"title":"Broken","body":"It is broken."}]`
		right = "# symptom: Can't change variable\nenv TF_VAR_ports=[80]\nterraform apply -auto-approve\n-- main.tf --\nvariable \"ports\" { type = list(number) }\n"
	)
	dir := t.TempDir()
	triage := exec.Command("tfrepro", "triage", "-", "-o", dir, "--versions", "1.9.8,1.10.0")
	triage.Stdin = strings.NewReader(list)
	if out, err := triage.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	agent, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: exec.Command("tfrepro", "mcp", "--backlog", dir)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = agent.Close() }()
	for _, step := range []struct {
		tool string
		args map[string]string
		want string
	}{
		{"backlog", map[string]string{}, `"left":2`},
		{"backlog", map[string]string{"after": "7"}, `"reports":[{"name":"8"`},
		{"triage", map[string]string{"report": "7"}, `"report":"# Apply fails`},
		{"triage", map[string]string{"report": "6"}, `the backlog has no report called "6"`},
		{"triage", map[string]string{"report": "../7"}, "not a path"},
		{"propose", map[string]string{"report": "7", "scenario": "# include: m=..\n" + right}, "can include nothing"},
		{"propose", map[string]string{"report": "7", "scenario": "terraform version\nterraform validate\n"}, `"outcome":"rejected"`},
		{"backlog", map[string]string{}, `"left":2`},
		{"propose", map[string]string{"report": "7", "scenario": right, "versions": "1.10.0"}, `"last_good":"1.9.8"`},
		{"backlog", map[string]string{}, `"piles":{"ask-reporter":1,"still-there":1}`},
	} {
		res, err := agent.CallTool(t.Context(), &mcp.CallToolParams{Name: step.tool, Arguments: step.args})
		if err != nil {
			t.Fatal(err)
		} else if got := res.Content[0].(*mcp.TextContent).Text; !strings.Contains(got, step.want) {
			t.Errorf("%s %v gave %s\nwant %s", step.tool, step.args, got, step.want)
		}
	}
	if reply, _ := os.ReadFile(filepath.Join(dir, "7", "reply.md")); !strings.Contains(string(reply), "written by an AI agent") {
		t.Errorf("the reply is:\n%s", reply)
	}
}
