package proc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A Jail confines programs with bubblewrap: no network, their own process namespace, a read-only
// system, and no other file but those that it was told to show.
type Jail struct {
	bwrap string
	args  []string
}

// NewJail returns a jail that shows only the system, or says why there can be none.
func NewJail(ctx context.Context) (*Jail, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("the sandbox needs bubblewrap, which runs on Linux only")
	}
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, errors.New("the sandbox needs bubblewrap, and bwrap is not on PATH; install the bubblewrap package")
	}
	j := &Jail{bwrap: bwrap, args: []string{
		"--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
		// Root may write these without any capability.
		"--ro-bind-try", "/proc/sys", "/proc/sys", "--ro-bind-try", "/proc/sysrq-trigger", "/proc/sysrq-trigger",
	}}
	// Not all of /etc, which holds keys, and neither /run nor /var, which hold the sockets of services.
	system := []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store",
		"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/passwd",
		"/etc/group", "/etc/nsswitch.conf", "/etc/hosts", "/etc/localtime", "/etc/ssl/certs",
	}
	home, _ := os.UserHomeDir()
	home, _ = filepath.EvalSymlinks(home)
	for _, dir := range system {
		j.args = append(j.args, "--ro-bind-try", dir, dir)
		if strings.HasPrefix(home, dir+"/") {
			j.args = append(j.args, "--tmpfs", home)
		}
	}
	probe := exec.CommandContext(ctx, bwrap, append(slices.Clone(j.args), "/bin/sh", "-c", ":")...)
	if out, err := probe.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("the sandbox is unavailable: bwrap cannot run here (%w): %s%s",
			err, strings.TrimSpace(string(out)), remedy(string(out), os.DirFS("/proc/sys")))
	}
	return j, nil
}

// remedy says why bwrap failed and what to do, if its output and the kernel's settings tell.
func remedy(output string, settings fs.FS) string {
	setting := func(name string) string {
		value, _ := fs.ReadFile(settings, strings.ReplaceAll(name, ".", "/"))
		return strings.TrimSpace(string(value))
	}
	const apparmor, clone, most = "kernel.apparmor_restrict_unprivileged_userns", "kernel.unprivileged_userns_clone", "user.max_user_namespaces"
	switch {
	case setting(apparmor) == "1", strings.Contains(output, "Failed RTM_NEWADDR"):
		return "\nAppArmor keeps bubblewrap from using a user namespace, as it does by default from Ubuntu 24.04 on. " +
			"To allow that until the next boot, run:\n  sudo sysctl -w " + apparmor + "=0\n" +
			"To allow it for bwrap alone, and for good, add the AppArmor profile that docs/safety.md shows."
	case setting(clone) == "0":
		return "\nThe kernel lets only root make a user namespace. To change that, run:\n  sudo sysctl -w " + clone + "=1"
	case setting(most) == "0":
		return "\nThe kernel allows no user namespaces. To change that, run:\n  sudo sysctl -w " + most + "=10000"
	}
	return ""
}

// Show returns a jail that also shows these paths, each at its own place.
func (j *Jail) Show(readOnly, writable []string) *Jail {
	args := slices.Clone(j.args)
	for _, path := range readOnly {
		args = append(args, "--ro-bind", path, path)
	}
	for _, path := range writable {
		args = append(args, "--bind", path, path)
	}
	return &Jail{bwrap: j.bwrap, args: args}
}

// wrap passes the environment as arguments. Given to bwrap itself, a variable such as LD_PRELOAD
// would take effect outside the jail.
func (j *Jail) wrap(spec Spec, marker string) Spec {
	args := append(slices.Clone(j.args), "--remount-ro", "/", "--chdir", spec.Dir)
	for _, entry := range spec.Env {
		if name, value, _ := strings.Cut(entry, "="); name != "" {
			args = append(args, "--setenv", name, value)
		}
	}
	spec.Args = slices.Concat(args, []string{"--", spec.Path}, spec.Args)
	spec.Path, spec.Dir, spec.Env = j.bwrap, "/", []string{marker}
	return spec
}

// jailError tells bubblewrap's own failure from the program's.
func jailError(o Outcome) error {
	if o.Exit == 1 && o.Stdout == "" && strings.HasPrefix(o.Stderr, "bwrap: ") {
		return fmt.Errorf("in the sandbox: %s", strings.TrimSpace(o.Stderr))
	}
	return nil
}
