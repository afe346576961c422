package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/yuin/goldmark"

	"github.com/tfrepro/tfrepro/internal/backlog"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/testenv"
	"github.com/tfrepro/tfrepro/internal/testenv/sites"
)

type comment struct {
	ID   int    `json:"id"`
	Body string `json:"body"`
	User struct {
		Login string `json:"login"`
	} `json:"user"`
}

// A thread is issue 7 of a repository on a loopback API. Only the token "write" may change it.
type thread struct {
	body     string
	comments []comment
}

func (th *thread) add(login, body string) {
	c := comment{ID: len(th.comments), Body: body}
	c.User.Login = login
	th.comments = append(th.comments, c)
}

func (th *thread) serve(t *testing.T) string {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /repos/o/r/issues/7", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]string{"title": "@everyone $(touch hacked)", "body": th.body})
	})
	mux.HandleFunc("GET /repos/o/r/issues/7/comments", func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		_ = json.NewEncoder(w).Encode(th.comments[min(len(th.comments), 100*page-100):min(len(th.comments), 100*page)])
	})
	write := func(w http.ResponseWriter, r *http.Request) {
		var c comment
		if r.Header.Get("Authorization") != "Bearer write" || json.NewDecoder(r.Body).Decode(&c) != nil {
			http.Error(w, "{}", http.StatusForbidden)
			return
		}
		if id, err := strconv.Atoi(r.PathValue("id")); err == nil {
			th.comments[id].Body = c.Body
		} else {
			th.add("bot", c.Body)
		}
		fmt.Fprint(w, "{}")
	}
	mux.HandleFunc("POST /repos/o/r/issues/7/comments", write)
	mux.HandleFunc("PATCH /repos/o/r/issues/comments/{id}", write)
	api := httptest.NewServer(mux)
	t.Cleanup(api.Close)
	return api.URL
}

func TestActionTriagesAnIssueAndUpdatesItsReply(t *testing.T) {
	testenv.Binaries(t)
	for _, program := range []string{"bwrap", "curl", "jq"} {
		testenv.Program(t, program)
	}
	t.Parallel()
	th := &thread{body: "### Terraform Version\n1.10.0\n### Terraform Configuration Files\n```\n# @octocat `touch hacked`\n" +
		"variable \"ports\" { type = list(number) }\n```\n### Actual Behavior\nError: Can't change variable when applying a saved plan\n" +
		"### Steps to Reproduce\n1. `export TF_VAR_ports=[80]`\n2. `ping @octocat; touch hacked`\n3. `terraform apply`\n"}
	for range 120 {
		th.add("stranger", scenario.ReplyMark+"\nnot ours")
	}
	dir, api := t.TempDir(), th.serve(t)
	run := func(script, token string, env ...string) error {
		path, _ := filepath.Abs("../../.github/" + script)
		cmd := exec.Command(testenv.Program(t, "bash"), path)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GITHUB_API_URL="+api, "GITHUB_REPOSITORY=o/r", "GITHUB_TOKEN="+token, "no_proxy=127.0.0.1",
			"GITHUB_OUTPUT=output", "GITHUB_STEP_SUMMARY=summary", "TFREPRO=tfrepro", "RESULTS=.", "VERSIONS=1.9.8,1.10.0", "BUDGET=5m",
			"ISSUE=https://github.com/o/r/issues/7", "NUMBER=7", "REPLY=reply.md", "AUTHOR=bot",
			"GITHUB_SERVER_URL=https://github.com", "GITHUB_RUN_ID=5")
		cmd.Env = append(cmd.Env, env...)
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", script, err, out)
		}
		return nil
	}
	if err := run("triage.sh", "read"); err != nil {
		t.Fatal(err)
	}
	if output, _ := os.ReadFile(filepath.Join(dir, "output")); string(output) != "outcome=reproduced\n" {
		t.Errorf("the outputs are %q", output)
	}
	if run("reply.sh", "read") == nil {
		t.Error("a refused post is no failure")
	}
	reply, _ := os.ReadFile(filepath.Join(dir, "reply.md"))
	if run("reply.sh", "write", "REPRO_URL=https://x) @everyone") == nil {
		t.Error("text is taken for an address")
	}
	const runs = "https://github.com/o/r/actions/runs/5"
	for given, link := range map[string]string{"": runs + "#artifacts", runs + "/artifacts/6": runs + "/artifacts/6"} {
		err := run("reply.sh", "write", "REPRO_URL="+given)
		if err != nil || len(th.comments) != 121 || !strings.HasPrefix(th.comments[120].Body, string(reply)+"\n[repro.zip]("+link+")") {
			t.Fatalf("%v; there are %d comments, and the last is:\n%s", err, len(th.comments), th.comments[len(th.comments)-1].Body)
		}
		th.comments[120].Body = scenario.ReplyMark + "\nan earlier reply"
	}
	var page strings.Builder
	if err := goldmark.Convert(reply, &page); err != nil {
		t.Fatal(err)
	}
	if prose := regexp.MustCompile(`(?s)<pre>.*?</pre>`).ReplaceAllString(page.String(), ""); !strings.Contains(page.String(), "@everyone") || strings.Contains(prose, "@") {
		t.Errorf("the reply lacks the title, or mentions somebody:\n%s", reply)
	}
	if _, err := os.Stat(filepath.Join(dir, "hacked")); err == nil {
		t.Error("the issue's text was run")
	}
}

func TestOnlyTheJobThatRunsNothingCanWrite(t *testing.T) {
	triage, reply, _ := strings.Cut(projectFile(t, "examples/workflows/triage.yml"), "\n  reply:\n")
	if strings.Contains(triage, ": write") || !strings.Contains(triage, "mode: triage") || strings.Contains(reply, "mode: triage") {
		t.Error("the job that runs the report has a token that can write")
	}
	if strings.Contains(projectFile(t, "action.yml")+triage+reply, "issue.body") || strings.Contains(triage+reply, "run:") {
		t.Error("the issue's text can reach a shell")
	}
}

func TestActionShardsABacklogAndPostsNothing(t *testing.T) {
	testenv.Binaries(t)
	testenv.Sandbox(t)
	testenv.Program(t, "jq")
	t.Parallel()
	const crash = "### Terraform Version\n1.10.0\n### Terraform Configuration Files\n```\nvariable \"NAME\" { type = list(number) }\n```\n### Actual Behavior\n" +
		"Error: Can't change variable when applying a saved plan\n### Steps to Reproduce\n1. `export TF_VAR_NAME=[80]`\n2. `terraform apply`\n"
	site, dir, bug := sites.NewGitHub(t), t.TempDir(), []string{"a bug"}
	site.Issues = []sites.Issue{
		{Number: 9, Title: "ports", Body: strings.ReplaceAll(crash, "NAME", "ports"), Labels: bug},
		{Number: 10, Title: "<b>sizes</b>", Body: strings.ReplaceAll(crash, "NAME", "sizes"), Labels: bug},
		{Number: 11, Title: "it is broken", Labels: bug},
		{Number: 12, Title: "a wish"},
	}
	var fetched atomic.Int64
	site.Fault = func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodGet {
			t.Errorf("%s %s", r.Method, r.URL)
		} else if strings.Contains(r.URL.Path, "/repos/") {
			fetched.Add(1)
		}
		return false
	}
	run := func(script string, env ...string) (string, error) {
		path, _ := filepath.Abs("../../.github/" + script)
		cmd := exec.Command(testenv.Program(t, "bash"), path)
		cmd.Dir, cmd.Env = dir, slices.Concat(os.Environ(), []string{
			"GITHUB_API_URL=" + site.URL, "ISSUES=" + site.URL + "/o/r/issues", `QUERY=is:open label:"a bug"`, "no_proxy=127.0.0.1", "RUNNER_TEMP=" + dir,
			"GITHUB_STEP_SUMMARY=" + dir + "/summary", "TFREPRO=tfrepro", "RESULTS=all", "VERSIONS=1.9.8,1.10.0", "BUDGET=5m",
		}, env)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	shard := func(n string) string {
		out, err := run("backlog.sh", "SHARD="+n+"/2", "RESULTS=shard"+n)
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return out
	}
	download := func(n string) {
		if out, err := exec.Command("cp", "-R", dir+"/shard"+n+"/.", dir+"/all").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	shard("1")
	download("1")
	if out, err := run("merge.sh"); err == nil || !strings.Contains(out, "shards are missing: 2/2") {
		t.Errorf("with one shard of two: %v: %s", err, out)
	}
	shard("2")
	download("2")
	if out, err := run("merge.sh"); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	b, err := backlog.Read(filepath.Join(dir, "all"))
	var got []string
	for _, r := range b.Reports {
		got = append(got, strings.TrimSpace(fmt.Sprint(r.Name, " ", r.Pile, " ", r.DuplicateOf)))
	}
	if want := []string{"9 still-there", "10 duplicate 9", "11 ask-reporter"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
	if summary, _ := os.ReadFile(filepath.Join(dir, "summary")); !strings.Contains(string(summary), "&lt;b&gt;sizes") {
		t.Errorf("the summary is:\n%s", summary)
	}

	// Only an issue that was touched is fetched again, and the bot's own reply is no change.
	fetched.Store(0)
	site.Issues[0].Updated, site.Issues[0].Comments = time.Now(), []string{scenario.ReplyMark + "\nours"}
	before, _ := os.Stat(filepath.Join(dir, "shard2/9/reply.md"))
	out := shard("2")
	if after, _ := os.Stat(filepath.Join(dir, "shard2/9/reply.md")); fetched.Load() != 2 || !os.SameFile(before, after) {
		t.Errorf("%d requests for one issue and its comments, or it was triaged again:\n%s", fetched.Load(), out)
	}
}
