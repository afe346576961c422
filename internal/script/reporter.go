package script

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// stockMessage takes the failure of one of testscript's commands from its log, with the
// difference that cmp prints before it.
func stockMessage(log, path string) string {
	before, message, _ := strings.Cut(log[max(0, strings.LastIndex(log, "\n> ")):], "FAIL: "+path+":")
	_, message, _ = strings.Cut(message, ": ")
	if i := strings.Index(before, "\ndiff "); i >= 0 {
		message += before[i+1:]
	}
	return strings.TrimSpace(message)
}

// A reporter is what testscript takes for a test. As in package testing, failing or skipping ends
// the goroutine.
type reporter struct {
	failed, skipped bool
	reason, log     string
}

func (t *reporter) run(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	<-done
}

func (t *reporter) Run(_ string, f func(testscript.T)) { f(t) }

func (t *reporter) Parallel() {}

func (t *reporter) Verbose() bool { return false }

func (t *reporter) Log(args ...any) { t.log += fmt.Sprint(args...) }

func (t *reporter) FailNow() { t.Fatal() }

func (t *reporter) Fatal(args ...any) {
	t.failed, t.reason = true, fmt.Sprint(args...)
	runtime.Goexit()
}

func (t *reporter) Skip(args ...any) {
	t.skipped, t.reason = true, fmt.Sprint(args...)
	runtime.Goexit()
}
