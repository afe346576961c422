package proc

import (
	"os"
	"os/exec"
	"os/signal"
)

// Foreground runs a program in this one's place: on the same terminal, and in the same process group. It gets each
// signal once, whether that was sent to the group or only to this process, which goes on until the program has ended.
// The status is the one that a shell would give.
func Foreground(cmd *exec.Cmd) (status int, err error) {
	signals := make(chan os.Signal, 8)
	for _, sig := range endingSignals() {
		if !signal.Ignored(sig) || sig == os.Interrupt { // what nohup ignores must stay ignored in the program
			signal.Notify(signals, sig)
		}
	}
	defer signal.Stop(signals)
	w := newWitness()
	defer func() { w.close() }()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = cmd.Wait() // its state has all that is of use
	}()
	for {
		select {
		case <-done:
			return shellStatus(cmd.ProcessState), nil
		case sig := <-signals:
			// Terraform takes a second interrupt as the order to stop at once, which can lose state.
			if w.sawIt() {
				w.close()
				w = newWitness()
			} else {
				_ = cmd.Process.Signal(sig)
			}
		}
	}
}
