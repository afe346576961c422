package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tfrepro/tfrepro/internal/result"
)

// A watchedWriter remembers its first failure, since most of what writes results does not look.
type watchedWriter struct {
	io.Writer
	err error
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.err = cmp.Or(w.err, err)
	return n, err
}

// watchStdout lets a command finish its work and write its files whatever becomes of standard output.
// The function that it returns adds a failed write to the command's error.
func watchStdout(cmd *cobra.Command) (check func(error) error) {
	// Otherwise a closed pipe ends the process. Children would inherit a signal that is ignored, so it is caught.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	stdout := &watchedWriter{Writer: os.Stdout}
	if !term.IsTerminal(int(os.Stdout.Fd())) { // colours and widths need the file itself
		cmd.SetOut(stdout)
	}
	return func(err error) error {
		if stdout.err == nil {
			return err
		}
		if errors.Is(err, stdout.err) {
			return &result.Refusal{Err: fmt.Errorf("cannot write to standard output: %w", err)}
		}
		if errors.Is(err, errSaid) {
			err = nil
		}
		return errors.Join(err, result.Refuse(nil, "cannot write to standard output: %w", cmp.Or(errors.Unwrap(stdout.err), stdout.err)))
	}
}
