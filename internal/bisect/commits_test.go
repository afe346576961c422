//go:build unix

package bisect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/diff"
	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

// A checkout is a history that a test creates. A commit has the bug if it has the file "bug", and
// does not build if it has "broken". Each commit is tagged with its name.
type checkout struct {
	t          *testing.T
	dir, cache string
	// program is what the build of a commit with the bug runs.
	program string
	step    func(description string)
}

func newCheckout(t *testing.T) *checkout {
	testenv.Program(t, "git")
	t.Parallel()
	c := &checkout{t: t, dir: t.TempDir(), cache: t.TempDir(), program: "echo boom; exit 1", step: func(string) {}}
	c.git("init", "-q", "-b", "main")
	return c
}

func (c *checkout) git(args ...string) string {
	c.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = c.dir, []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// commits makes one commit for each word, such as "a" or "b+bug" or "c-bug", which add and remove a file.
func (c *checkout) commits(words string) {
	for word := range strings.FieldsSeq(words) {
		name := word
		if i := strings.IndexAny(word, "+-"); i >= 0 {
			name = word[:i]
			if word[i] == '-' {
				c.git("rm", "-q", word[i+1:])
			} else if err := os.WriteFile(filepath.Join(c.dir, word[i+1:]), []byte(word), 0o644); err != nil {
				c.t.Fatal(err)
			}
		}
		c.git("add", ".")
		c.git("commit", "-q", "--allow-empty", "-m", name)
		c.git("tag", name)
	}
}

// Write receives the lines of the progress display.
func (c *checkout) Write(line []byte) (int, error) {
	c.step(strings.TrimSpace(string(line)))
	return len(line), nil
}

func (c *checkout) builds() int {
	data, _ := os.ReadFile(filepath.Join(c.cache, "builds"))
	return len(data)
}

func (c *checkout) bisect(ctx context.Context, good, bad string) (*result.Answer, error) {
	p := testenv.Scenario(c.t, "# requires: < 0.13\n# symptom: boom\nterraform plan\n")
	r, err := runner.New(ctx, runner.Options{Store: store.Config{Dir: c.cache, Progress: progress.New(c)}})
	if err != nil {
		c.t.Fatal(err)
	}
	defer r.Close()
	// It dirties its folder, and fails if it finds it dirty.
	build := fmt.Sprintf(`echo >> %s/builds; test ! -e broken -a ! -e junk && touch junk && echo '#!/bin/sh' > "$TFREPRO_OUT" &&
		if test -e bug; then echo 'test $1 = plan || exit 0; %s' >> "$TFREPRO_OUT"; fi`, c.cache, c.program)
	b := &Bisector{Runner: r, Program: p, Jobs: 1}
	return b.Commits(ctx, CommitRequest{Repo: c.dir, Build: build, Good: good, Bad: bad})
}

// want checks an answer, written as "good [undecided] bad", or with the bad commit first for a fix.
func (c *checkout) want(good, bad, want string) *result.Answer {
	c.t.Helper()
	a, err := c.bisect(c.t.Context(), good, bad)
	if err != nil {
		c.t.Fatal(err)
	}
	e := a.Ranges[0].Start
	if e == nil {
		e = a.Ranges[0].End
	}
	var undecided []string
	for _, commit := range e.Undecided {
		undecided = append(undecided, a.Subjects[commit])
	}
	got := fmt.Sprint(a.Subjects[e.Good], " ", undecided, " ", a.Subjects[e.Bad])
	if a.Ranges[0].Start == nil {
		got = fmt.Sprint("fix ", a.Subjects[e.Bad], " ", undecided, " ", a.Subjects[e.Good])
	}
	if got != want || e.Bad.Commit != c.git("rev-parse", a.Subjects[e.Bad]) {
		c.t.Errorf("got %s (%+v), want %s", got, e, want)
	}
	return a
}

func TestLinearHistory(t *testing.T) {
	c := newCheckout(t)
	c.commits("a b c d e f+bug g h i j k l m-bug n o p")
	c.want("a", "l", "e [] f")
	first := c.builds()
	c.want("a", "l", "e [] f")
	if first > 6 || c.builds() != first {
		t.Errorf("%d builds, and %d more for the same bisect", first, c.builds()-first)
	}
	c.want("p", "g", "fix l [] m")
	for ends, want := range map[string]string{
		"g h": "the good end g has the bug", "a b": "the bad end b is ok", "a nosuch": `no commit "nosuch"`, "a a": "same commit",
	} {
		good, bad, _ := strings.Cut(ends, " ")
		if _, err := c.bisect(t.Context(), good, bad); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want %q", ends, err, want)
		}
	}
}

func TestCommitsThatDoNotBuild(t *testing.T) {
	c := newCheckout(t)
	c.commits("a b c+broken d e f-broken g+bug h i+broken j-bug k-broken l")
	c.want("a", "h", "f [] g")
	c.want("l", "g", "fix h [i j] k")
	var refusal *result.Refusal
	if _, err := c.bisect(t.Context(), "a", "i"); !errors.As(err, &refusal) ||
		!strings.Contains(refusal.Evidence.Message, "the build failed") {
		t.Errorf("got %v", err)
	}
}

func TestMerges(t *testing.T) {
	c := newCheckout(t)
	c.commits("a b c d")
	c.git("checkout", "-q", "-b", "side", "a")
	c.commits("s t+bug u")
	c.git("checkout", "-q", "main")
	c.git("merge", "-q", "--no-ff", "-m", "m", "side")
	c.commits("e f")
	c.want("b", "f", "s [] t")

	// Only the merge itself has the bug.
	c.git("checkout", "-q", "-b", "other", "d")
	c.git("merge", "-q", "--no-ff", "--no-commit", "s")
	c.commits("n+bug o")
	c.want("a", "o", "d [] n")
}

func TestEndsOnDifferentBranches(t *testing.T) {
	c := newCheckout(t)
	c.commits("a b c d+bug e f g")
	c.git("checkout", "-q", "-b", "old", "b")
	c.commits("r1 r2")
	c.want("r2", "g", "c [] d")

	c.git("checkout", "-q", "-b", "backport", "e")
	c.commits("p1 p2-bug p3")
	if a := c.want("p3", "g", "fix p1 [] p2"); !strings.Contains(strings.Join(a.Notes, ""), "merge base") {
		t.Errorf("a bad merge base is not explained: %q", a.Notes)
	}
}

func TestPartialClone(t *testing.T) {
	c := newCheckout(t)
	c.commits("a b c+bug d e-bug")
	c.git("config", "uploadpack.allowFilter", "true")
	clone := t.TempDir()
	c.git("clone", "-q", "--filter=blob:none", "file://"+c.dir, clone)
	c.dir = clone
	c.want("a", "d", "b [] c")
}

func TestFlakyCommits(t *testing.T) {
	c := newCheckout(t)
	c.commits("a b c+bug d e f g h i j k l")
	c.program = fmt.Sprintf("echo >> %s/runs; test $(($(wc -l < %[1]s/runs) %% 3)) = 1 || exit 0; echo boom; exit 1", c.cache)
	if a := c.want("a", "l", "b [] c"); a.Bugs == a.Runs || a.Confidence < 0.99 {
		t.Errorf("%d bugs in %d runs, confidence %v", a.Bugs, a.Runs, a.Confidence)
	}
}

func TestTheCheckoutIsUntouched(t *testing.T) {
	c := newCheckout(t)
	c.commits("a b c+bug d e")
	if err := errors.Join(os.WriteFile(filepath.Join(c.dir, "bug"), []byte("edited"), 0o644),
		os.WriteFile(filepath.Join(c.dir, "broken"), nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	c.git("add", "broken")
	snapshot := func() (files []string) {
		_ = filepath.WalkDir(c.dir, func(path string, _ fs.DirEntry, err error) error {
			stamp, _ := fsx.Stamp(path)
			files = append(files, path+" "+stamp)
			return err
		})
		return files
	}
	before := snapshot()
	ctx, interrupt := context.WithCancel(t.Context())
	c.step = func(description string) {
		if strings.Contains(description, "left") {
			interrupt()
		}
	}
	if a, err := c.bisect(ctx, "a", "e"); err == nil || len(a.Ranges) > 0 {
		t.Errorf("an interrupted bisect gives %+v, %v", a, err)
	}
	c.want("a", "e", "b [] c")
	if after := snapshot(); !slices.Equal(before, after) {
		t.Errorf("the checkout changed from %v to %v", before, after)
	}
}

func TestEachChangeAmongCommitsIsNamed(t *testing.T) {
	c := newCheckout(t)
	c.commits("a b c+first d e+second f")
	p := testenv.Scenario(t, "terraform console\n")
	r, err := runner.New(t.Context(), runner.Options{Store: store.Config{Dir: c.cache}})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	// A build's console prints the files of its commit.
	build := `printf '#!/bin/sh\ntest $1 = console || exit 0; echo %s\n' "$(echo files: $(ls))" > "$TFREPRO_OUT"`
	b := &Bisector{Runner: r, Program: p, Jobs: 1}
	a, err := b.ChangeInCommits(t.Context(), diff.New(r, p, diff.Options{Jobs: 1, Quiet: true}), CommitRequest{Repo: c.dir, Build: build, Good: "a", Bad: "f"})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for i, edge := range a.Ranges {
		got = append(got, fmt.Sprintf("%s %s %q", a.Subjects[edge.Start.Good], a.Subjects[edge.Start.Bad], a.Changes[i].Differences[0].After))
	}
	if want := []string{`b c "files: first\n"`, `d e "files: first second\n"`}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
