package proc

import (
	"bytes"
	"fmt"
	"os"
)

// usages returns the processes that were started since one. Pages of files, which all runs share, do not count.
func usages(firstPID int) map[int]usage {
	all := map[int]usage{}
	for _, pid := range pidsSince(firstPID) {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		pages, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
		var u usage
		var state string
		var size, resident, shared int64
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &u.parent, &u.group); err == nil {
			_, _ = fmt.Sscan(string(pages), &size, &resident, &shared) // one that has just ended takes nothing
			u.bytes = (resident - shared) * int64(os.Getpagesize())
			all[pid] = u
		}
	}
	return all
}
