package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/release"
)

const probeTimeout = time.Minute

// scratch calls f with an empty folder and a group for programs, and removes both.
func scratch(session *proc.Session, f func(g *proc.Group, dir string) error) error {
	g, dir, err := session.NewGroup()
	if err != nil {
		return stopError{err}
	}
	defer func() { _ = fsx.RemoveAll(dir) }()
	defer g.Close()
	if err := os.Mkdir(dir, 0o700); err != nil {
		return stopError{err}
	}
	return f(g, dir)
}

// probeEnv is the environment in which programs are asked about themselves.
func (s *Store) probeEnv(dir string, programs ...string) map[string]string {
	env := map[string]string{
		"CHECKPOINT_DISABLE": "1", "HOME": dir, "TMPDIR": dir, "PATH": os.Getenv("PATH"), "SYSTEMROOT": os.Getenv("SYSTEMROOT"),
		// On Windows, a release before 1.1 makes a temporary log file as it starts, and without TMP tries the system's folder.
		"TMP": dir, "TEMP": dir, "USERPROFILE": dir, "APPDATA": dir,
	}
	if slices.ContainsFunc(programs, s.UnderRosetta) {
		env["GODEBUG"] = RosettaGODEBUG
	}
	return env
}

// probeVersion asks a binary for its version number.
func (s *Store) probeVersion(ctx context.Context, path string) (said string, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	err = scratch(s.session, func(_ *proc.Group, dir string) error {
		tf, err := tfexec.NewTerraform(dir, path)
		if err != nil {
			return err
		}
		if err := tf.SetEnv(s.probeEnv(dir, path)); err != nil {
			return err
		}
		for {
			v, _, err := tf.Version(ctx, true)
			if errors.Is(err, syscall.ETXTBSY) { // a concurrent fork still holds the file that was just written
				time.Sleep(lockPoll)
				continue
			}
			if err == nil {
				said = v.String()
			}
			return err
		}
	})
	return said, err
}

// Identify asks a binary which release it is.
func (s *Store) Identify(ctx context.Context, path string) (release.Release, error) {
	said, err := s.probeVersion(ctx, path)
	if err != nil {
		return release.Release{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// Only the output for people names the product.
	var p product
	err = scratch(s.session, func(g *proc.Group, dir string) error {
		spec := proc.Spec{Path: path, Args: []string{"version"}, Dir: dir}
		for name, value := range s.probeEnv(dir, path) {
			spec.Env = append(spec.Env, name+"="+value)
		}
		out, err := g.Run(ctx, spec)
		p.tofu = strings.Contains(out.Stdout, "OpenTofu v")
		return err
	})
	if err != nil {
		return release.Release{}, err
	}
	said, _, _ = strings.Cut(said, "+")
	return p.release(said)
}

// Local returns a program of the user's, which stays where it is.
func Local(path string) (Binary, error) {
	abs, err := filepath.Abs(path)
	if err == nil {
		abs, err = filepath.EvalSymlinks(abs)
	}
	if err != nil {
		return Binary{}, fmt.Errorf("the binary %s: %w", path, err)
	}
	if info, err := os.Stat(abs); err != nil || !info.Mode().IsRegular() || (fsx.Exe == "" && info.Mode()&0o111 == 0) {
		return Binary{}, fmt.Errorf("%s is not an executable file", path)
	}
	b := Binary{Path: abs}
	if b.stamp, err = fsx.Stamp(abs); err == nil {
		b.SHA256, err = fsx.HashFile(abs)
	}
	return b, err
}
