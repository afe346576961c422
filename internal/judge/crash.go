package judge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/english"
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
func (j *Judge) showsCrash(step observe.Step) bool {
	pasted, got := j.happened.crashes, crashOf(step.Observation, step.Stderr)
	if len(pasted) == 0 {
		isQuoted := slices.ContainsFunc(clausesOf(got.message), func(c clause) bool { return c.quotedIn(j.title) || c.quotedIn(j.happened.passage) })
		return isQuoted || j.isBlank() || (english.Crash.Affirmed(j.said) && !strings.HasPrefix(j.Title, "panic: "))
	}
	// The banner alone says nothing, where another block has the panic.
	hasDetail := func(c crash) bool { return c.message != "" || len(c.frames) > 0 }
	return slices.ContainsFunc(pasted, func(c crash) bool {
		return sameCrash(c, got) && (hasDetail(c) || !slices.ContainsFunc(pasted, hasDetail))
	})
}

// Crash returns the message and the top frames of the crash that the report pastes, if it pastes one.
func (j *Judge) Crash() (message string, frames []string, isPasted bool) {
	for _, c := range j.happened.crashes {
		if message = cmp.Or(message, c.message); frames == nil {
			frames = c.frames
		}
	}
	return message, frames, len(j.happened.crashes) > 0
}
