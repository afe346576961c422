package result

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
)

// A Comparison is what diff found.
type Comparison struct {
	Scenario string `json:"scenario"`
	// Root is the folder of the root module, in the comparison of one of a project's several.
	Root string `json:"root,omitempty"`
	// From is the release that was upgraded from, or zero. Each change then starts there.
	From release.Build `json:"from,omitzero"`
	// Groups hold the releases that were compared, in order of their first.
	Groups []Group `json:"groups"`
	// Changes are between neighbours that behave differently, and Wording between any whose text differs.
	Changes []Change `json:"changes"`
	Wording []Change `json:"wording"`
	// LeftOut holds the results of the releases that are skip or error.
	LeftOut []Result `json:"left_out"`
	// FailsAt is the first line that is not meant to fail and does on every release, or 0.
	FailsAt int `json:"fails_at,omitempty"`
	// Notes are what a reader must know to trust the rest.
	Notes []string `json:"notes"`
	// Unchecked holds the inputs of the user's own runs that the compared ones lacked. Each is among the Notes too.
	Unchecked []Unchecked `json:"unchecked,omitempty"`
	// Roots holds the comparison of each root module, if a project has several. The other fields sum them up.
	Roots []*Comparison `json:"roots,omitempty"`
	// Written holds the scenarios that were made from the differences.
	Written []Written `json:"scenarios,omitempty"`
	// Outputs holds a run on each release of the groups, and Pairs a change from each group to each other
	// where Changes has none. They are made only for a page, on which any two releases can be compared.
	Outputs map[release.Build][]Step `json:"-"`
	Pairs   []Change                 `json:"-"`
}

// An Unchecked is something that may change what the user's own runs do, and that a copy's runs lack.
type Unchecked struct {
	// Input is a file, a variable or a release, and Why says what became of it.
	Input string `json:"input"`
	Why   string `json:"why"`
	// Mend says which flag has it checked.
	Mend string `json:"mend"`
}

func (u Unchecked) String() string { return u.Input + " " + u.Why + "; " + u.Mend }

// A Group is releases that behave alike.
type Group struct {
	Releases []release.Build `json:"releases"`
}

// A Change is how one release behaves unlike another.
type Change struct {
	// Root is that of the comparison that found the change.
	Root        string               `json:"root,omitempty"`
	Before      release.Build        `json:"before"`
	After       release.Build        `json:"after"`
	Differences []observe.Difference `json:"differences"`
	// Steps holds a run on each of the two, for showing their output side by side.
	Steps [2][]Step `json:"-"`
}

// A Written is a scenario that follows one difference.
type Written struct {
	File     string `json:"file"`
	Title    string `json:"title"`
	Affected string `json:"affected"`
	// Good and Bad are a release on each side of the difference.
	Good release.Build `json:"good"`
	Bad  release.Build `json:"bad"`
}

// RewriteOutput passes the command and the output of each step that the comparison holds through a function.
func (c *Comparison) RewriteOutput(rewrite func(string) string) {
	rewritten := func(steps []Step) []Step {
		steps = slices.Clone(steps)
		for i, s := range steps {
			steps[i].Command, steps[i].Stdout, steps[i].Stderr = rewrite(s.Command), rewrite(s.Stdout), rewrite(s.Stderr)
			steps[i].Panic, steps[i].Diagnostics = rewrite(s.Panic), slices.Clone(s.Diagnostics)
			for j, d := range s.Diagnostics {
				steps[i].Diagnostics[j].Summary, steps[i].Diagnostics[j].Detail = rewrite(d.Summary), rewrite(d.Detail)
			}
		}
		return steps
	}
	for _, changes := range [][]Change{c.Changes, c.Wording, c.Pairs} {
		for i, change := range changes {
			for j, d := range change.Differences {
				if change.Differences[j].Command = rewrite(d.Command); d.Subject == d.Command {
					change.Differences[j].Subject = change.Differences[j].Command
				}
			}
			changes[i].Steps = [2][]Step{rewritten(change.Steps[0]), rewritten(change.Steps[1])}
		}
	}
	for b, steps := range c.Outputs {
		c.Outputs[b] = rewritten(steps)
	}
	for i, r := range c.LeftOut {
		c.LeftOut[i].Steps = rewritten(r.Steps)
	}
}

// GroupOf returns the index of the group that holds a release, or -1.
func (c *Comparison) GroupOf(b release.Build) int {
	for i, g := range c.Groups {
		for _, member := range g.Releases {
			if member == b {
				return i
			}
		}
	}
	return -1
}

// Compared returns the number of releases in the groups.
func (c *Comparison) Compared() (n int) {
	for _, g := range c.Groups {
		n += len(g.Releases)
	}
	return n
}

// Agrees reports whether all releases behave alike. One that gave error may not, and one alone says nothing.
func (c *Comparison) Agrees() bool {
	gaveError := slices.ContainsFunc(c.LeftOut, func(r Result) bool { return r.Verdict == Error })
	lacksStart := !c.From.IsZero() && c.GroupOf(c.From) < 0
	aRootDiffers := slices.ContainsFunc(c.Roots, func(root *Comparison) bool { return !root.Agrees() })
	isOneGroup := len(c.Groups) == 1 && len(c.Changes) == 0 && c.Compared() > 1
	return isOneGroup && !gaveError && !lacksStart && !aRootDiffers
}

// AddUnchecked records inputs that the runs lacked.
func (c *Comparison) AddUnchecked(inputs ...Unchecked) {
	for _, u := range inputs {
		c.Unchecked, c.Notes = append(c.Unchecked, u), append(c.Notes, "Not checked: "+u.String()+".")
	}
}

// withLists returns the comparison with an empty list for each that is nil.
func (c Comparison) withLists() *Comparison {
	c.Groups, c.Changes, c.Wording = append([]Group{}, c.Groups...), append([]Change{}, c.Changes...), append([]Change{}, c.Wording...)
	c.LeftOut, c.Notes, c.Roots = append([]Result{}, c.LeftOut...), append([]string{}, c.Notes...), slices.Clone(c.Roots)
	for i, root := range c.Roots {
		c.Roots[i] = root.withLists()
	}
	return &c
}

// WriteJSON writes the comparison in the form of diff --json.
func (c Comparison) WriteJSON(w io.Writer) error {
	return json.NewEncoder(w).Encode(struct {
		Schema int `json:"schema"`
		*Comparison
	}{Schema, c.withLists()})
}
