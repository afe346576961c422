package proc

import "os"

func endingSignals() []os.Signal { return []os.Signal{os.Interrupt} }

// A witness says whether a signal went to the program too. On Windows, all the programs of a console get its Ctrl-C.
type witness struct{}

func newWitness() witness { return witness{} }

func (witness) sawIt() bool { return true }

func (witness) close() {}

func shellStatus(state *os.ProcessState) int { return state.ExitCode() }
