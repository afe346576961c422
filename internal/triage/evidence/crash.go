package evidence

import (
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
)

// A crash is a panic's message and its top frames. A report may lack either.
type crash struct {
	message string
	frames  []string
}

func crashOf(o observe.Observation, output string) crash {
	return crash{o.Panic, observe.Frames(output)}
}

// sameCrash reports whether nothing tells two crashes apart. The message of a runtime error is that of
// many bugs, so for those the frames decide.
func sameCrash(a, b crash) bool {
	x, y := words(strings.Join(slices.Concat(clausesOf(a.message)...), " ")), words(strings.Join(slices.Concat(clausesOf(b.message)...), " "))
	if len(x) > 0 && len(y) > 0 && max(share(x, y), share(y, x)) < 0.7 {
		return false
	}
	isTelling := len(x) > 0 && len(y) > 0 && !strings.HasPrefix(a.message, "runtime error")
	return isTelling || len(a.frames) == 0 || len(b.frames) == 0 || observe.ShareFrame(a.frames, b.frames)
}

// showsCrash reports whether a step's crash is the reported one.
func (e *Evidence) showsCrash(step observe.Step) bool {
	pasted, got := e.telling().crashes, crashOf(step.Observation, step.Stderr)
	if len(pasted) == 0 {
		return e.anyBug || e.Crashes || slices.ContainsFunc(clausesOf(got.message), func(c clause) bool {
			return c.quotedIn(e.title) || c.quotedIn(e.telling().passage)
		})
	}
	// The banner alone says nothing, where another block has the panic.
	hasDetail := func(c crash) bool { return c.message != "" || len(c.frames) > 0 }
	return slices.ContainsFunc(pasted, func(c crash) bool {
		return sameCrash(c, got) && (hasDetail(c) || !slices.ContainsFunc(pasted, hasDetail))
	})
}

// Frames returns the top frames of the crash that the report shows, if it shows any.
func (e *Evidence) Frames() []string {
	for _, c := range e.telling().crashes {
		if len(c.frames) > 0 {
			return c.frames
		}
	}
	return nil
}

// ShowsCrash reports whether the report shows a crash, or speaks of one.
func (e *Evidence) ShowsCrash() bool { return e.Crashes || len(e.telling().crashes) > 0 }
