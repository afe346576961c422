package bisect

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A repo is the user's repository, which is only ever read, and a private copy to build in.
type repo struct {
	dir     string
	gitDir  string
	git     string
	env     []string
	session *proc.Session

	// building is held for the private copy.
	building sync.Mutex
	private  string
}

func openRepo(ctx context.Context, session *proc.Session, dir string) (*repo, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return nil, errors.New("--repo needs git, which is not on PATH")
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("--repo %s is not a folder", dir)
	}
	r := &repo{dir: dir, git: git, env: os.Environ(), session: session}
	// Inside a hook these point at the user's repository and index, wherever git is run.
	local, err := r.read(ctx, "rev-parse", "--local-env-vars")
	r.env = slices.DeleteFunc(r.env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(local, name) && !strings.HasPrefix(name, "GIT_CONFIG_")
	})
	var common []string
	if err == nil {
		common, err = r.read(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	}
	if err != nil || len(common) != 1 {
		return nil, fmt.Errorf("--repo %s is not a git repository: %w", dir, err)
	}
	if r.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	r.gitDir = common[0]
	return r, nil
}

func (r *repo) run(ctx context.Context, spec proc.Spec) (proc.Outcome, error) {
	group, _, err := r.session.NewGroup()
	if err != nil {
		return proc.Outcome{}, err
	}
	defer group.Close()
	spec.Env = slices.Concat(r.env, spec.Env)
	return group.Run(ctx, spec)
}

// gitIn runs git and returns the lines of its output. Status 1 is git's "no", and gives none.
func (r *repo) gitIn(ctx context.Context, dir string, args ...string) ([]string, error) {
	out, err := r.run(ctx, proc.Spec{Path: r.git, Args: args, Dir: dir, Env: []string{"GIT_OPTIONAL_LOCKS=0"}})
	if err == nil && out.Exit != 0 && (out.Exit != 1 || out.Stderr != "") {
		err = fmt.Errorf("git %s: %s", args[0], strings.TrimSpace(out.Stderr))
	}
	return strings.FieldsFunc(out.Stdout, func(r rune) bool { return r == '\n' || r == '\r' }), err
}

func (r *repo) read(ctx context.Context, args ...string) ([]string, error) {
	return r.gitIn(ctx, r.dir, args...)
}

func (r *repo) resolve(ctx context.Context, ref string) (string, error) {
	lines, err := r.read(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if ctx.Err() != nil || len(lines) != 1 {
		return "", errors.Join(fmt.Errorf("%s has no commit %q; git fetch --tags may bring it", r.dir, ref), err)
	}
	return lines[0], nil
}

// between returns the commits that tip has and none of the others do, best split first if
// --bisect-all is among the flags.
func (r *repo) between(ctx context.Context, tip string, others []string, flags ...string) ([]string, error) {
	lines, err := r.read(ctx, slices.Concat([]string{"rev-list"}, flags, []string{tip, "--not"}, others, []string{"--"})...)
	for i, line := range lines {
		lines[i], _, _ = strings.Cut(line, " ")
	}
	return lines, err
}

// build runs the user's command on a clean copy of a commit. The copy borrows the repository's
// objects and stays in one place, so that a compiler's cache serves all commits.
func (r *repo) build(ctx context.Context, commit, command, out string) error {
	r.building.Lock()
	defer r.building.Unlock()
	if r.private == "" {
		_, dir, err := r.session.NewGroup()
		if err != nil {
			return err
		}
		if _, err := r.read(ctx, "clone", "--quiet", "--shared", "--no-checkout", "--origin=origin", "--template=",
			"--config=core.hooksPath="+os.DevNull, "--", r.gitDir, dir); err != nil {
			return err
		}
		r.private = dir
		if err := r.inheritPromisors(ctx); err != nil {
			r.discard()
			return err
		}
	}
	for _, args := range [][]string{
		{"checkout", "--quiet", "--force", "--detach", commit},
		{"clean", "--quiet", "-ffdx"},
	} {
		if _, err := r.gitIn(ctx, r.private, args...); err != nil {
			r.discard() // a build may have broken the copy
			return err
		}
	}
	shell, args := proc.Shell(command)
	got, err := r.run(ctx, proc.Spec{Path: shell, Args: args, Dir: r.private, Env: []string{"TFREPRO_OUT=" + out, "PWD=" + r.private}})
	output := text.Clip(strings.TrimSpace(got.Stdout+got.Stderr), 4<<10)
	switch info, statErr := os.Stat(out); {
	case err != nil:
		return err
	case got.Exit != 0:
		return fmt.Errorf("the build failed with exit status %d\n%s", got.Exit, output)
	case statErr != nil || !info.Mode().IsRegular() || info.Size() == 0:
		return errors.New("the build wrote no file to $TFREPRO_OUT\n" + output)
	}
	return nil
}

// inheritPromisors lets the private copy of a partial clone fetch the files that the user's lacks.
func (r *repo) inheritPromisors(ctx context.Context) error {
	settings, err := r.read(ctx, "config", "--local", "--get-regexp", `^remote\..*\.promisor$`, "true")
	for i, setting := range settings {
		key, _, _ := strings.Cut(setting, " ")
		urls, _ := r.read(ctx, "config", "--get", strings.TrimSuffix(key, "promisor")+"url")
		for name, value := range map[string]string{"url": strings.Join(urls, ""), "promisor": "true"} {
			if _, err := r.gitIn(ctx, r.private, "config", fmt.Sprintf("remote.promisor%d.%s", i, name), value); err != nil {
				return err
			}
		}
	}
	return err
}

func (r *repo) discard() {
	if r.private != "" {
		_ = fsx.RemoveAll(r.private) // the session removes what is left
		r.private = ""
	}
}
