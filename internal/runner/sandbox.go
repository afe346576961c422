package runner

import (
	"fmt"
	"slices"

	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A SandboxError says why a sandbox cannot be had.
type SandboxError struct{ error }

// confines reports whether a scenario runs in the sandbox.
func (r *Runner) confines(p *script.Program) bool {
	return r.options.Sandbox || (p.Sandbox && !r.options.Store.Unconfined)
}

// ConfinesAll reports whether every scenario runs in the sandbox.
func (r *Runner) ConfinesAll() bool { return r.options.Sandbox }

// CheckSandbox returns a SandboxError if one of the scenarios must run in the sandbox, and there is none.
// Run would make that an error of each run.
func (r *Runner) CheckSandbox(programs ...*script.Program) error {
	for _, p := range programs {
		if _, err := r.jailFor(p); err != nil {
			return err
		}
	}
	return nil
}

// jailFor returns nil for a scenario that is not confined.
func (r *Runner) jailFor(p *script.Program) (jail *proc.Jail, err error) {
	if r.confines(p) {
		jail, err = r.jail()
	}
	if err != nil {
		return nil, SandboxError{fmt.Errorf("%s was made from a report or a folder, so it runs only in the sandbox, and %w", p.Name, err)}
	}
	return jail, nil
}

// deniedRE matches what programs print when the sandbox is in their way.
var deniedRE = text.Regexp(`(?i)read-only\s+file\s+system|network\s+is\s+unreachable|operation\s+not\s+permitted`)

// deniedBySandbox returns what shows that a failed step ran into the sandbox, or "". A scenario that
// names those words means to bring them about.
func deniedBySandbox(p *script.Program, steps []result.Step) string {
	if deniedRE().MatchString(fmt.Sprint(p.Symptoms, p.Lines)) {
		return ""
	}
	isDenied := func(s result.Step) bool { return s.Exit != 0 && deniedRE().MatchString(s.Stderr) }
	if i := slices.IndexFunc(steps, isDenied); i >= 0 {
		return fmt.Sprintf("the sandbox got in the way (the output has %q)", deniedRE().FindString(steps[i].Stderr))
	}
	return ""
}

// sandboxHint follows the message of a confined run that could not be carried out.
const sandboxHint = "\nIt ran in the sandbox, which has no network and only the system's programs. " +
	"--tool shows it one of yours. If you trust the scenario, give --no-sandbox."
