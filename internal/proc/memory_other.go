//go:build unix && !linux

package proc

import (
	"fmt"
	"os/exec"
	"strings"
)

// usages returns all processes, as ps lists them.
func usages(int) map[int]usage {
	all := map[int]usage{}
	list, _ := exec.Command("/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "rss=").Output()
	for line := range strings.Lines(string(list)) {
		var pid int
		var u usage
		if _, err := fmt.Sscan(line, &pid, &u.parent, &u.group, &u.bytes); err == nil {
			u.bytes <<= 10
			all[pid] = u
		}
	}
	return all
}
