package proc

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// seatbelt confines with macOS's sandbox-exec, which applies a profile and then becomes the program.
type seatbelt struct{ program string }

// seatbeltProfile denies all but what a shell and a Go program need of the system. The system's folders
// are named one by one: /System/Volumes/Data would lead to the home folders, and /usr/local/etc and
// /private/etc may hold keys.
const seatbeltProfile = `(version 1)
(deny default)
(allow process-fork process-exec sysctl-read)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow system-socket (socket-domain AF_UNIX))
(allow file-read-metadata)
(allow file-read* file-map-executable
  (literal "/")
  (subpath "/bin") (subpath "/sbin") (subpath "/usr/bin") (subpath "/usr/sbin") (subpath "/usr/lib")
  (subpath "/usr/libexec") (subpath "/usr/share") (subpath "/nix/store")
  (subpath "/System/Library") (subpath "/System/Cryptexes") (subpath "/System/Volumes/Preboot/Cryptexes")
  (subpath "/Library/Apple/usr") (subpath "/private/var/db/oah") (subpath "/private/var/db/dyld")
  (subpath "/private/var/db/timezone") (subpath "/private/var/select")
  (literal "/private/etc/localtime") (literal "/private/etc/passwd") (literal "/private/etc/group")
  (literal "/private/etc/hosts") (literal "/private/etc/ssl/cert.pem")
  (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
`

// command passes each path as a parameter, so that no name can become part of the profile.
func (s seatbelt) command(j *Jail, spec Spec) []string {
	profile, words := []string{seatbeltProfile}, []string{s.program}
	allow := func(paths []string, prefix, rules string) {
		for i, path := range paths {
			if canonical, err := filepath.EvalSymlinks(path); err == nil { // the kernel goes by that name
				path = canonical
			}
			name := fmt.Sprint(prefix, i)
			words = append(words, "-D", name+"="+path)
			profile = append(profile, strings.ReplaceAll(rules, "PATH", fmt.Sprintf("(subpath (param %q))", name)))
		}
	}
	allow(j.readOnly, "READ", "(allow file-read* file-map-executable PATH)\n")
	// Terraform talks to its providers over sockets in the temporary folder.
	allow(j.writable, "WRITE", "(allow file-read* file-write* file-map-executable PATH)\n"+
		"(allow network-bind network-inbound (local unix-socket PATH))\n(allow network-outbound (remote unix-socket PATH))\n")
	return slices.Concat(words, []string{"-p", strings.Join(profile, ""), "/usr/bin/env", "-i", "--"}, spec.Env, []string{spec.Path}, spec.Args)
}

func (seatbelt) failed(o Outcome) bool {
	return o.Exit != 0 && o.Stdout == "" && strings.HasPrefix(o.Stderr, "sandbox-exec: ")
}

func (seatbelt) supervises() bool { return false }

func (seatbelt) remedy(output string) string {
	if strings.Contains(output, "sandbox_apply") {
		return "\nmacOS allows no sandbox inside another, such as a coding agent's. Run tfrepro outside that one."
	}
	return ""
}
