//go:build !linux

package proc

import "os"

// killMarked needs /proc. On Windows the job object holds every descendant; on macOS a child
// that starts its own session is out of reach.
func killMarked(string, int) {}

func jailedProcess(jail *os.Process) *os.Process { return jail }
