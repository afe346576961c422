package proc

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/tfrepro/tfrepro/internal/text"
)

// A Machine is what can be seen of the machine from a folder. What a system does not tell looks sound.
type Machine struct {
	// Mount is the mount point of the folder's file system.
	Mount string
	// Free is the room there in bytes. It is 0 if no more files can be made.
	Free int64
	// NoExec says that no program can be started from there.
	NoExec bool
	// OOMKills counts the processes that the kernel has killed for want of memory since it started.
	OOMKills int
}

var oomKillsRE = text.Regexp(`oom_kill (\d+)`)

// LookAt returns the state of the machine and of the file system that holds dir.
func LookAt(dir string) Machine {
	m := fileSystem(dir)
	counters, _ := os.ReadFile("/proc/vmstat")
	if match := oomKillsRE().FindSubmatch(counters); match != nil {
		m.OOMKills, _ = strconv.Atoi(string(match[1]))
	}
	return m
}

// Slowdown estimates how many times longer a program takes now than on an idle machine, from the
// threads that are ready to run for each core. It is 1 if a core is spare, or if the system does not tell.
func Slowdown() float64 {
	const samples = 10
	others := 0
	for range samples {
		var ready int
		var average float64
		load, _ := os.ReadFile("/proc/loadavg")
		if _, err := fmt.Sscanf(string(load), "%f %f %f %d/", &average, &average, &average, &ready); err != nil {
			return 1
		}
		others += ready - 1
		time.Sleep(20 * time.Millisecond)
	}
	if perCore := float64(others) / samples / float64(runtime.NumCPU()); perCore > 0.5 {
		return 1 + perCore
	}
	return 1
}
