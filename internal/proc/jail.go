package proc

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
)

// A Jail confines programs: no network, a read-only system, and no other file but those that it was
// told to show.
type Jail struct {
	confiner           confiner
	readOnly, writable []string
}

// A confiner is one system's way to confine a program.
type confiner interface {
	// command returns the words that run a program in a jail. They carry its environment, since a
	// variable such as LD_PRELOAD must not take effect before the jail does.
	command(j *Jail, spec Spec) []string
	// failed tells the confiner's own failure from the program's.
	failed(o Outcome) bool
	// supervises says that the confiner stays, as the program's parent. It then reports a signal as an exit status.
	supervises() bool
	// remedy says what to do about a confiner that cannot start, and printed this. It may be "".
	remedy(output string) string
}

// NewJail returns a jail that shows only the system and has passed the probe, or says why there is
// none and how to get one.
func NewJail(ctx context.Context) (*Jail, error) {
	var c confiner
	switch runtime.GOOS {
	case "linux":
		var err error
		if c, err = newBubblewrap(); err != nil {
			return nil, err
		}
	case "darwin":
		c = seatbelt{program: "/usr/bin/sandbox-exec"}
	default:
		return nil, errors.New("the sandbox needs Linux or macOS; on Windows, run tfrepro in WSL 2, with bubblewrap")
	}
	j := &Jail{confiner: c}
	if err := j.probe(ctx); err != nil {
		return nil, fmt.Errorf("the sandbox is unavailable: %w", err)
	}
	return j, nil
}

// Show returns a jail that also shows these paths, each at its own place.
func (j *Jail) Show(readOnly, writable []string) *Jail {
	return &Jail{j.confiner, slices.Concat(j.readOnly, readOnly), slices.Concat(j.writable, writable)}
}

// Command returns the words that run a program in the jail, for a caller that starts it in spec.Dir.
func (j *Jail) Command(spec Spec) []string { return j.confiner.command(j, spec) }

func (j *Jail) wrap(spec Spec, marker string) Spec {
	words := j.Command(spec)
	spec.Path, spec.Args, spec.Env = words[0], words[1:], []string{marker}
	return spec
}

// failure returns the jail's own failure to run a program, or nil.
func (j *Jail) failure(o Outcome) error {
	if j.confiner.failed(o) {
		return fmt.Errorf("in the sandbox: %s", strings.TrimSpace(o.Stderr))
	}
	return nil
}
