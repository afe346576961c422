//go:build unix

package fsx

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// Exe is the ending of a program's file name.
const Exe = ""

// holdForks keeps a concurrent fork from inheriting a descriptor that is open for writing, which
// would make the file "text file busy" until that child has started.
func holdForks() (release func()) {
	syscall.ForkLock.RLock()
	return syscall.ForkLock.RUnlock
}

// changeTime returns what, unlike the modification time, cannot be set back.
func changeTime(path string) string {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil {
		return ""
	}
	return fmt.Sprint(st.Ino, st.Ctim.Nano())
}
