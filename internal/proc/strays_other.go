//go:build !linux

package proc

import (
	"os"
	"os/exec"
)

// killMarked needs /proc. On Windows the job object holds every descendant; on macOS a child
// that starts its own session is out of reach.
func killMarked(string, int) {}

func jailedProcess(jail *os.Process) *os.Process { return jail }

// EndWithParent has a program killed if this one is, where the system can.
func EndWithParent(*exec.Cmd) {}
