// Package shrink lists the ways to make a test case smaller. It runs nothing: whether a change keeps
// the bug is for its caller to find out.
//
// Each Pass offers changes of one kind, and each file here holds the passes for one part of a
// scenario. A change mends what refers to the thing that it removes, so that few candidates are
// invalid. A Guard holds back the changes whose harm no run could show.
package shrink

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// An Offer is the changes of one kind that a case allows. Each has a key, which stays the same
// while other parts of the case change.
type Offer struct {
	// Groups holds the keys, in sets that are likely to succeed together. The boldest come first.
	Groups [][]string
	// Apply makes any of the changes at once.
	Apply func(keys []string) (*testcase.Case, error)
}

// A Pass makes one kind of change.
type Pass struct {
	Name  string
	Offer func(*testcase.Case) Offer
}

// Passes returns all passes, in the order that takes the fewest runs. clues is the text of the
// failure; what it names is tried last.
func Passes(guard Guard, clues string) []Pass {
	pass := func(name string, offer func(*view) Offer) Pass {
		return Pass{name, func(d *testcase.Case) Offer { return offer(guard.view(d)) }}
	}
	return []Pass{
		pass("branches", func(v *view) Offer { return branches(v, clues) }),
		pass("recording", distillates),
		pass("apply in place of state", states),
		pass("state", stateResources),
		pass("blocks", func(v *view) Offer { return blocks(v, clues) }),
		pass("answers", answers),
		pass("files", together(files)),
		pass("steps", together(steps)),
		pass("unused stand-ins", together(unusedStandins)),
		pass("arguments", together(parts)),
		pass("modules", inTurn(hoists)),
		pass("locals and variables", inTurn(inlines)),
		pass("stand-in resources", inTurn(swaps)),
		pass("stand-in declarations", together(standinParts)),
		pass("options", options),
		pass("expressions", together(expressions)),
		pass("versions of a file", together(versions)),
		pass("JSON", jsonMembers),
		pass("lines", together(lines)),
		pass("layout", inTurn(merges)),
		pass("folder", inTurn(topFolder)),
	}
}

// A change is a patch with a key. Changes of one level form a group.
type change struct {
	key   string
	level int
	patch testcase.Patch
}

func edit(key string, level int, edits ...tfconfig.Edit) change {
	return change{key, level, testcase.Patch{Edits: edits}}
}

// collect joins the changes that have one key, and leaves out what the guard forbids.
func (v *view) collect(changes []change) (groups [][]string, patches map[string]testcase.Patch) {
	patches = map[string]testcase.Patch{}
	levels := map[int][]string{}
	for _, c := range changes {
		p, seen := patches[c.key]
		if !seen {
			levels[c.level] = append(levels[c.level], c.key)
		}
		p.Join(c.patch)
		patches[c.key] = p
	}
	for _, level := range slices.Sorted(maps.Keys(levels)) {
		groups = append(groups, slices.DeleteFunc(levels[level], func(key string) bool { return v.forbids(patches[key]) }))
	}
	return groups, patches
}

// together is for changes whose patches can be joined.
func together(list func(*view) []change) func(*view) Offer {
	return func(v *view) Offer {
		groups, patches := v.collect(list(v))
		return Offer{groups, func(keys []string) (*testcase.Case, error) {
			var p testcase.Patch
			for _, key := range keys {
				p.Join(patches[key])
			}
			return v.apply(p)
		}}
	}
}

// inTurn is for changes that move text, so that each must see the result of the one before.
func inTurn(list func(*view) []change) func(*view) Offer {
	return func(first *view) Offer {
		groups, _ := first.collect(list(first))
		return Offer{groups, func(keys []string) (*testcase.Case, error) {
			v := first
			for _, key := range keys {
				_, patches := v.collect(list(v))
				next, err := v.apply(patches[key])
				if err != nil {
					return nil, err
				}
				v = first.guard.view(next)
			}
			return v.Case, nil
		}}
	}
}

// numbered gives a key that is taken already a number. Each file counts on its own, so that the
// same part of two versions of a file has the same key.
type numbered map[string]int

func (n numbered) key(file string, parts ...string) string {
	key := strings.Join(parts, " ")
	n[file+key]++
	return fmt.Sprintf("%s #%d", key, n[file+key])
}

// Improves returns why a candidate is not worth a run, or nil. Since each accepted candidate must
// cost less than the one before, a reduction ends.
func Improves(before, after *testcase.Case) error {
	if slices.Compare(cost(after), cost(before)) >= 0 {
		return errors.New("it is no simpler")
	}
	dangling := before.Dangling()
	for addr := range after.Dangling() {
		if !dangling[addr] {
			return fmt.Errorf("%s is no longer declared", addr)
		}
	}
	// Without its "DIR=tmp", a step's "rm -r $DIR/x" would mean another folder.
	now := string(after.Format())
	for _, m := range shellAssignmentRE().FindAllStringSubmatch(string(before.Format()), -1) {
		if name := m[1]; !strings.Contains(now, name+"=") && (text.Mentions(now, "$"+name) || strings.Contains(now, "${"+name+"}")) {
			return fmt.Errorf("$%s is no longer set", name)
		}
	}
	return nil
}

var shellAssignmentRE = text.Regexp(`\b([A-Za-z_]\w*)=`)

func cost(d *testcase.Case) []int {
	return []int{
		len(recordedFiles(d)), len(stateFiles(d)), len(standinResources(d)), len(d.Decls) + len(d.Files),
		len(d.Refs), len(strings.Join(strings.Fields(string(d.Format())), " ")),
	}
}
