package proc

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// memoryOf adds up the most that the job of each program has taken, if that program still runs.
func (g *Group) memoryOf(programs []*Process) (total int64) {
	for _, p := range programs {
		select {
		case <-p.done:
			continue
		default:
		}
		var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
		if windows.QueryInformationJobObject(windows.Handle(p.tree), windows.JobObjectExtendedLimitInformation,
			uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)), nil) == nil {
			total += int64(info.PeakJobMemoryUsed)
		}
	}
	return total
}
