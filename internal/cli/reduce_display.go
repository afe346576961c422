package cli

import (
	"fmt"
	"io"
	"sync"

	"github.com/tfrepro/tfrepro/internal/reduce/draft"
	"github.com/tfrepro/tfrepro/internal/reduce/trial"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/text"
)

func (o *reduceOptions) describe(w io.Writer, options trial.Options, out trial.Outcome) {
	fmt.Fprintf(w, "confirmed: bug on %s", options.Bad.Name)
	if options.Good != nil {
		fmt.Fprintf(w, ", ok on %s", options.Good.Name)
	}
	fmt.Fprintln(w)
	switch {
	case !o.anonymize:
	case len(out.Kept) == 0:
		fmt.Fprintln(w, "anonymised: nothing had to stay. Read the file before you share it: short numbers and the structure are as they were.")
	default:
		fmt.Fprintln(w, "anonymised, but this had to stay. Review it, and read the file before you share it:")
	}
	for _, kept := range out.Kept {
		fmt.Fprintf(w, "  %q in %s\n", kept.Text, render.Plain(text.List(kept.Places, "and")))
	}
}

// A reduceDisplay shows the size and the runs so far: in place on a terminal, and elsewhere as a
// line for each improvement.
type reduceDisplay struct {
	progress *progress
	bar      *bar

	mu   sync.Mutex
	size draft.Size
	runs int
}

func (d *reduceDisplay) status() string {
	status := fmt.Sprintf("%s; %s", d.size, text.Count(d.runs, "run"))
	d.bar.set(0, 0, status)
	return status
}

func (d *reduceDisplay) ran(runs int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.runs = max(d.runs, runs)
	d.status()
}

func (d *reduceDisplay) improved(size draft.Size, pass string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.size = size
	if status := d.status(); !d.progress.terminal && pass != "" {
		d.progress.printf("%s (%s)", status, pass)
	}
}
