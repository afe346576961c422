package proc

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// bubblewrap confines on Linux, where each program also gets a process namespace of its own.
type bubblewrap struct {
	// words are the program, and the arguments that every jail has.
	words []string
}

// systemPaths returns what every jail shows. That is not all of /etc, which holds keys, and neither
// /run nor /var, which hold the sockets of services.
func systemPaths() []string {
	return []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store",
		"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/passwd",
		"/etc/group", "/etc/nsswitch.conf", "/etc/hosts", "/etc/localtime", "/etc/ssl/certs",
	}
}

func isSystemFolder(path string) bool { return slices.Contains(systemPaths(), path) }

func newBubblewrap() (bubblewrap, error) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return bubblewrap{}, errors.New("the sandbox needs bubblewrap, and bwrap is not on PATH; install the bubblewrap package")
	}
	b := bubblewrap{[]string{
		bwrap, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
		// Root may write these without any capability.
		"--ro-bind-try", "/proc/sys", "/proc/sys", "--ro-bind-try", "/proc/sysrq-trigger", "/proc/sysrq-trigger",
	}}
	home := homeToHide()
	for _, dir := range systemPaths() {
		b.words = append(b.words, "--ro-bind-try", dir, dir)
		if strings.HasPrefix(home, dir+"/") {
			b.words = append(b.words, "--tmpfs", home)
		}
	}
	return b, nil
}

func (b bubblewrap) command(j *Jail, spec Spec) []string {
	words := slices.Clone(b.words)
	for _, path := range j.readOnly {
		words = append(words, "--ro-bind", path, path)
	}
	for _, path := range j.writable {
		words = append(words, "--bind", path, path)
	}
	if spec.OnUsersTerminal { // or the program could type into the user's shell
		words = append(words, "--new-session")
	}
	words = append(words, "--remount-ro", "/", "--chdir", spec.Dir)
	for _, entry := range spec.Env {
		if name, value, _ := strings.Cut(entry, "="); name != "" {
			words = append(words, "--setenv", name, value)
		}
	}
	return slices.Concat(words, []string{"--", spec.Path}, spec.Args)
}

func (bubblewrap) failed(o Outcome) bool {
	return o.Exit == 1 && o.Stdout == "" && strings.HasPrefix(o.Stderr, "bwrap: ")
}

func (bubblewrap) supervises() bool { return true }

func (bubblewrap) remedy(output string) string { return remedy(output, os.DirFS("/proc/sys")) }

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
