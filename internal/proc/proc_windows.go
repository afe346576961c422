package proc

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A tree is a job object. Windows ends its processes when the last handle closes, so they also
// end if this process is killed.
type tree windows.Handle

const killedStatus = 0x7f1e

func (t tree) kill()    { _ = windows.TerminateJobObject(windows.Handle(t), killedStatus) }
func (t tree) release() { _ = windows.CloseHandle(windows.Handle(t)) }

// alive keeps the job until its group is closed.
func (t tree) alive() bool { return true }

func start(cmd *exec.Cmd, spec Spec) (tree, func() string, error) {
	if spec.TTY != "" {
		return 0, nil, errors.New("ttyin is not supported on Windows")
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, nil, fmt.Errorf("creating a job object: %w", err)
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = startInJob(cmd, job)
	}
	if err != nil {
		tree(job).release()
		return 0, nil, err
	}
	return tree(job), func() string { return "" }, nil
}

// startInJob starts the program suspended, so that it cannot start a child outside the job.
func startInJob(cmd *exec.Cmd, job windows.Handle) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_SUSPENDED}
	if len(cmd.Args) == 4 && cmd.Args[1] == "/s" { // from Shell: cmd.exe has its own quoting rules
		cmd.SysProcAttr.CmdLine = syscall.EscapeArg(cmd.Args[0]) + ` /s /c "` + cmd.Args[3] + `"`
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	access := uint32(windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_SUSPEND_RESUME)
	process, err := windows.OpenProcess(access, false, uint32(cmd.Process.Pid))
	if err == nil {
		defer func() { _ = windows.CloseHandle(process) }()
		err = windows.AssignProcessToJobObject(job, process)
	}
	if err == nil {
		if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(process)); status != 0 {
			err = windows.NTStatus(status)
		}
	}
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return fmt.Errorf("putting %s in a job object: %w", cmd.Path, err)
	}
	return nil
}

// signalOf reports an unhandled exception, whose status has its two top bits set, as a fault.
func signalOf(state *os.ProcessState, _ bool) (name string, faulted bool) {
	if status := uint32(state.ExitCode()); status>>28 == 0xc {
		return "exception " + strings.ToUpper(fmt.Sprintf("%x", status)), true
	}
	return "", false
}

func endedByKill(o Outcome) bool { return o.Exit == killedStatus }

func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.DETACHED_PROCESS}
}

// killOrphan has nothing to do: the job objects have closed.
func killOrphan(int) {}

// Shell returns the program and arguments that run a command line in the system's shell.
func Shell(command string) (path string, args []string) {
	return cmp.Or(os.Getenv("COMSPEC"), "cmd.exe"), []string{"/s", "/c", command}
}

func fileSystem(dir string) Machine {
	free := uint64(math.MaxInt64)
	if name, err := windows.UTF16PtrFromString(dir); err == nil {
		_ = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	}
	return Machine{Mount: filepath.VolumeName(dir), Free: int64(free)}
}
