package observe

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Run is the steps of a script on one release, with their whole output, their plans and their files.
type Run struct {
	Release release.Release
	Steps   []Step
}

// A Comparer says how two runs of one script differ. It compares structure first: how each step ended
// and its diagnostics (this file), then plans and state (compare_document.go). Text counts only where it
// is data, and any other difference in it is one of wording (compare_text.go).
type Comparer struct {
	// Secrets maps the values of sensitive variables to their names. Those in plans and state are found there.
	Secrets map[string]string
	// Ignore drops a difference whose subject or value it matches, and the matching lines of a text.
	Ignore []*regexp.Regexp
	// Clock says that the script reads the time, so that times in its values are noise.
	Clock bool
	// Noise may be nil.
	Noise *Noise
}

// A side is one of the two runs, as far as the comparison has come.
type side struct {
	Run
	masker
	step Step
	// files holds what the steps so far have left in each file that they wrote, nil for one removed.
	files map[string]*File
	// random holds the values that were dropped as noise, so that text can do without them too.
	random []string
}

// lacks reports whether the side's release is too old to tell a fact.
func (s *side) lacks(f Fact) bool { return s.Release.Before(string(f)) }

// A comparison is the state of one call of Compare.
type comparison struct {
	Comparer
	a, b  *side
	found []Difference
	// original holds the files as they were before either run wrote them.
	original map[string]*File
	// parted is the first line that failed on only one side, or 0.
	parted int
}

// Compare returns the differences in behaviour between two runs, in order of line.
func (c Comparer) Compare(a, b Run) []Difference { return c.compare(a, b, false) }

// Wording returns the differences that are only of wording, one for each step.
func (c Comparer) Wording(a, b Run) []Difference {
	return slices.DeleteFunc(c.compare(a, b, true), func(d Difference) bool { return d.Aspect != Rewording })
}

func (c Comparer) compare(a, b Run, withWording bool) []Difference {
	x := &comparison{Comparer: c, original: map[string]*File{}}
	x.Secrets = map[string]string{}
	maps.Copy(x.Secrets, c.Secrets)
	x.a, x.b = x.newSide(a), x.newSide(b)
	for _, step := range a.Steps {
		// A line with a condition on the release may have run on one side only.
		i := slices.IndexFunc(b.Steps, func(other Step) bool { return other.Line == step.Line })
		if i < 0 {
			continue
		}
		x.a.step, x.b.step = step, b.Steps[i]
		before := len(x.found)
		x.step()
		if withWording && len(x.found) == before {
			x.wording()
		}
	}
	return x.found
}

func (x *comparison) newSide(r Run) *side {
	s := &side{Run: r, masker: masker{ids: map[string]bool{}, clock: x.Clock}, files: map[string]*File{}}
	for _, step := range r.Steps {
		documents := []*Document{step.Document}
		for name, w := range step.Files {
			if w.Now != nil {
				documents = append(documents, w.Now.Document)
			}
			x.original[name] = cmp.Or(x.original[name], w.Was)
		}
		for _, d := range documents {
			if d != nil {
				s.learn(d)
				d.addSecrets(x.Secrets)
			}
		}
	}
	return s
}

// HideSecrets returns a function that puts a name in the place of each value that any of some runs holds to be sensitive.
func (c Comparer) HideSecrets(runs []Run) func(string) string {
	x := &comparison{Comparer: Comparer{Secrets: map[string]string{}}, original: map[string]*File{}}
	maps.Copy(x.Secrets, c.Secrets)
	for _, r := range runs {
		x.newSide(r) // for the secrets in its plans and states
	}
	values := slices.SortedFunc(maps.Keys(x.Secrets), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return func(s string) string {
		for _, value := range values {
			if len(value) >= leastSecret {
				s = text.ReplaceWord(s, value, "(the value of "+x.Secrets[value]+")")
			}
		}
		return s
	}
}

// add notes a difference of the current step, unless it is noise or is to be ignored.
func (x *comparison) add(d Difference) {
	d.Line, d.Command, d.Follows = x.a.step.Line, x.a.step.Command, x.parted
	d.Subject = cmp.Or(d.Subject, d.Command)
	if d.IsText() {
		d.Before, d.After = x.keptLines(d.Before), x.keptLines(d.After)
		if d.Before == d.After {
			return
		}
	}
	if x.Noise.explains(d) {
		if before, isText := d.Before.(string); isText && d.Aspect == Values {
			x.a.random, x.b.random = append(x.a.random, before), append(x.b.random, d.After.(string))
		}
		return
	}
	if x.ignores(d.Subject) {
		return
	}
	for _, v := range []Value{d.Before, d.After} {
		if s, isText := v.(string); isText && !d.IsText() && x.ignores(s) {
			return
		}
	}
	x.found = append(x.found, d)
}

func (x *comparison) ignores(s string) bool {
	return slices.ContainsFunc(x.Ignore, func(re *regexp.Regexp) bool { return re.MatchString(s) })
}

// keptLines returns a text without the lines that are to be ignored.
func (x *comparison) keptLines(v Value) Value {
	s, isText := v.(string)
	if !isText || len(x.Ignore) == 0 {
		return v
	}
	return strings.Join(slices.DeleteFunc(strings.SplitAfter(s, "\n"), func(line string) bool { return x.ignores(strings.TrimSuffix(line, "\n")) }), "")
}

// when returns v if a side has it, and else nil.
func when[T string | bool](has bool, v T) Value {
	if has {
		return v
	}
	return nil
}

// either adds a difference in something that a side has or lacks.
func (x *comparison) either(d Difference, a, b bool) {
	if a != b {
		d.Before, d.After = when(a, true), when(b, true)
		x.add(d)
	}
}

func (x *comparison) step() {
	a, b := x.a.step, x.b.step
	if a.Crashed != b.Crashed {
		x.add(Difference{Aspect: Crashes, Before: when(a.Crashed, Mask(a.Panic)), After: when(b.Crashed, Mask(b.Panic))})
	}
	x.either(Difference{Aspect: Hangs}, a.Hung, b.Hung)
	// What a step printed before it crashed or hung is a matter of timing.
	cutShort := a.Crashed || b.Crashed || a.Hung || b.Hung
	if !cutShort {
		explained := x.diagnostics(Errs)
		if a.Exit != b.Exit && (!explained || a.Failed() == b.Failed()) {
			x.add(Difference{Aspect: Exits, Before: a.Exit, After: b.Exit})
		}
	}
	x.secrets()
	if cutShort || a.Failed() != b.Failed() {
		// All else that the step did differs for this one reason.
		x.noteFiles()
		if a.Failed() != b.Failed() || a.Crashed != b.Crashed || a.Hung != b.Hung {
			x.parted = cmp.Or(x.parted, a.Line)
		}
		return
	}
	x.diagnostics(Warns)
	x.plans()
	x.data()
	for _, name := range x.noteFiles() {
		x.file(name)
	}
	x.shownPlans()
}

// noteFiles takes in what the current step wrote, and returns the names.
func (x *comparison) noteFiles() []string {
	names := map[string]bool{}
	for _, s := range []*side{x.a, x.b} {
		for name, w := range s.step.Files {
			s.files[name], names[name] = w.Now, true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func (x *comparison) file(name string) {
	var files [2]File
	var exists [2]bool
	for i, s := range []*side{x.a, x.b} {
		f, written := s.files[name]
		if !written {
			f = x.original[name]
		}
		if exists[i] = f != nil; exists[i] {
			files[i] = *f
		}
	}
	a, b := files[0], files[1]
	switch {
	case path.Base(name) == LockFile: // an empty one is as good as none
		if !x.a.lacks(LockFiles) && !x.b.lacks(LockFiles) {
			x.add(Difference{Aspect: Writes, Subject: name, Before: a.Text, After: b.Text})
		}
	case (a.Document != nil || a.Text == "") && (b.Document != nil || b.Text == "") && cmp.Or(a.Document, b.Document) != nil:
		x.documents(name, cmp.Or(a.Document, &Document{}), cmp.Or(b.Document, &Document{}))
	case exists[0] && exists[1] && (isProse(a.Text) || isProse(b.Text)):
	default:
		x.add(Difference{
			Aspect: Writes, Subject: name, Sensitive: x.holdsSecret(a.Text) || x.holdsSecret(b.Text),
			Before: when(exists[0], x.a.data(a.Text)), After: when(exists[1], x.b.data(b.Text)),
		})
	}
}

// leastSecret is the length below which a value could be printed by chance.
const leastSecret = 4

func (x *comparison) holdsSecret(s string) bool {
	for value := range x.Secrets {
		if len(value) >= leastSecret && text.Mentions(s, value) {
			return true
		}
	}
	return false
}

// secrets finds the sensitive values that only one side prints.
func (x *comparison) secrets() {
	var printed [2]map[string]string // the values by their names
	for i, s := range []*side{x.a, x.b} {
		printed[i] = map[string]string{}
		if len(x.Secrets) == 0 {
			continue
		}
		// A diagnostic that quotes the configuration may show a default, which anyone there can read.
		output := quotedRE().ReplaceAllString(s.step.Output(), "$1$3")
		for value, name := range x.Secrets {
			if len(value) >= leastSecret && text.Mentions(output, value) {
				printed[i][name] = max(printed[i][name], value)
			}
		}
	}
	for _, name := range union(printed[0], printed[1]) {
		a, b := printed[0][name], printed[1][name]
		quiet, loud := x.a.step, x.b.step
		if a != "" {
			quiet, loud = loud, quiet
		}
		// A step that fails prints less, and is no safer for that.
		if !quiet.Failed() || loud.Failed() {
			x.either(Difference{Aspect: Leaks, Subject: name, Secret: cmp.Or(a, b)}, a != "", b != "")
		}
	}
}

// union returns the keys of two maps, in order.
func union[V Value](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// diagnostics adds the errors, or the warnings, that only one side has, and reports whether there are any.
func (x *comparison) diagnostics(aspect Aspect) bool {
	a, b := x.a.step.distinctDiagnostics(aspect), x.b.step.distinctDiagnostics(aspect)
	// Diagnostics pair up by the strictest test first. Those that pair by a later one were reworded or moved.
	for _, same := range []func(d, other Diagnostic) bool{
		func(d, other Diagnostic) bool { return d.pattern() == other.pattern() && d.Place() == other.Place() },
		func(d, other Diagnostic) bool { return d.pattern() == other.pattern() },
		Diagnostic.isRewordingOf,
	} {
		a = slices.DeleteFunc(a, func(d Diagnostic) bool {
			i := slices.IndexFunc(b, func(other Diagnostic) bool { return same(d, other) })
			if i >= 0 {
				b = slices.Delete(b, i, i+1)
			}
			return i >= 0
		})
	}
	for i, d := range slices.Concat(a, b) {
		x.hideSecrets(&d)
		message := Mask(d.String())
		x.add(Difference{Aspect: aspect, Subject: d.Summary, Diagnostic: &d, Before: when(i < len(a), message), After: when(i >= len(a), message)})
	}
	return len(a)+len(b) > 0
}

func (x *comparison) hideSecrets(d *Diagnostic) {
	for value := range x.Secrets {
		if len(value) >= leastSecret && text.Mentions(d.Detail, value) {
			d.Detail = strings.ReplaceAll(d.Detail, value, "(sensitive value)")
		}
	}
}

// distinctDiagnostics returns a step's errors or warnings, once for each place. Terraform prints only
// some of the places of a warning, so those count once in all.
func (s Step) distinctDiagnostics(aspect Aspect) (distinct []Diagnostic) {
	seen := map[[2]string]bool{}
	for _, d := range s.Diagnostics {
		id := [2]string{d.pattern(), d.Place()}
		if d.Warning {
			id[1] = ""
		}
		chatter := d.Is(Preamble) || d.restatesPlan() || (d.Warning && d.File == "" && s.Subcommand == "init")
		if d.Warning == (aspect == Warns) && !chatter && !seen[id] {
			seen[id], distinct = true, append(distinct, d)
		}
	}
	slices.SortStableFunc(distinct, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Summary, b.Summary))
	})
	return distinct
}

// pattern is what makes two diagnostics the same one: the summary without its names, and for a
// function's panic, which has the summary of any failed call, that fact too.
func (d Diagnostic) pattern() string {
	summaries, _ := Observation{Exit: 1, Diagnostics: []Diagnostic{{Summary: d.Summary, Detail: d.Detail}}}.patterns()
	return strings.ToLower(summaries[0]) + strings.Repeat(" (a panic)", len(summaries)-1)
}

// isRewordingOf reports whether two diagnostics are about one place, and share most words of their
// summaries or of their details.
func (d Diagnostic) isRewordingOf(other Diagnostic) bool {
	const most = 0.6
	panics := func(d Diagnostic) bool { return strings.HasSuffix(d.pattern(), " (a panic)") }
	return d.Place() == other.Place() && panics(d) == panics(other) &&
		max(sharedWords(d.Summary, other.Summary), sharedWords(d.Detail, other.Detail)) > most
}

// sharedWords returns the Jaccard index of the words of two texts.
func sharedWords(a, b string) float64 {
	x, y := text.SetOf(words(strings.ToLower(a))...), text.SetOf(words(strings.ToLower(b))...)
	all := len(union(x, y))
	return float64(len(x)+len(y)-all) / float64(max(1, all))
}
