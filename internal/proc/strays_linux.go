package proc

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// killMarked kills the processes whose environment holds marker, which finds those that left
// their process group. Only processes started since firstPID are read; 0 reads all.
func killMarked(marker string, firstPID int) {
	for range 20 { // again, for children that were started meanwhile
		killed := false
		for _, pid := range pidsSince(firstPID) {
			env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
			if bytes.Contains(env, []byte(marker)) && syscall.Kill(pid, syscall.SIGKILL) == nil {
				killed = true
			}
		}
		if !killed {
			return
		}
	}
}

func pidsSince(first int) []int {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	// The last field of loadavg is the newest pid. If it is lower, the numbers have wrapped.
	load, _ := os.ReadFile("/proc/loadavg")
	if newest, _ := strconv.Atoi(strings.TrimSpace(string(load[bytes.LastIndexByte(load, ' ')+1:]))); newest < first {
		first = 0
	}
	var pids []int
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil && pid >= first && pid != os.Getpid() {
			pids = append(pids, pid)
		}
	}
	return pids
}

// jailedProcess returns the program inside a jail: the first child of bubblewrap's init process.
func jailedProcess(jail *os.Process) *os.Process {
	pid := jail.Pid
	for range 2 {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid))
		if _, err := fmt.Sscan(string(children), &pid); err != nil {
			return jail
		}
	}
	if p, err := os.FindProcess(pid); err == nil {
		return p
	}
	return jail
}

// EndWithParent has a program killed if this one is, where the system can.
func EndWithParent(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
