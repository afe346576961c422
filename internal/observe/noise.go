package observe

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
)

// Noise is what has been seen to vary by itself, between runs on one release. The zero Noise is not
// ready for use; NewNoise makes one.
type Noise struct {
	// words holds, for a value or a text that varies, the positions of the words that do.
	words map[Key]map[int]bool
	// flaky holds the other things that vary, such as an error that shows only sometimes.
	flaky map[Key]bool
}

// everyWord is the position that stands for all of them, once their number has varied too.
const everyWord = -1

// NewNoise returns a Noise that has learnt nothing.
func NewNoise() *Noise { return &Noise{words: map[Key]map[int]bool{}, flaky: map[Key]bool{}} }

// Learn takes the differences between two runs on one release.
func (n *Noise) Learn(differences []Difference) {
	for _, d := range differences {
		if !d.MayBeRandom() {
			n.flaky[d.Key()] = true
			continue
		}
		if n.words[d.Key()] == nil {
			n.words[d.Key()] = map[int]bool{}
		}
		for _, position := range differingWords(d) {
			n.words[d.Key()][position] = true
		}
	}
}

// IsFlaky reports whether the subject of d has come and gone by itself.
func (n *Noise) IsFlaky(d Difference) bool { return n.flaky[d.Key()] }

// explains reports whether d is only in words that vary by themselves.
func (n *Noise) explains(d Difference) bool {
	if n == nil || n.words[d.Key()] == nil || !d.MayBeRandom() {
		return false
	}
	varying := n.words[d.Key()]
	return varying[everyWord] || !slices.ContainsFunc(differingWords(d), func(position int) bool { return !varying[position] })
}

// MayBeRandom reports whether the sides are known values of one type, as two draws of a random value are.
func (d Difference) MayBeRandom() bool {
	return (d.Aspect == Values || d.IsText()) && d.Before != nil && !isUnknown(d.Before) && !isUnknown(d.After) &&
		reflect.TypeOf(d.Before) == reflect.TypeOf(d.After)
}

const (
	uuidPattern = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`
	timePattern = `\b2\d\d\d-\d\d-\d\dT\d\d:\d\d:\d\d[\d.]*(?:Z|[-+]\d\d:\d\d)`
)

// uuidRE matches a random part that is a word of its own wherever it stands.
var uuidRE = text.Regexp(uuidPattern)

// wordOrGapRE also parts words at quotes and commas, so that one random value in a line of JSON does not hide the rest.
var wordOrGapRE = text.Regexp(`[\s",]+|[^\s",]+`)

func differingWords(d Difference) (positions []int) {
	split := func(v Value) []string {
		return wordOrGapRE().FindAllString(uuidRE().ReplaceAllString(fmt.Sprint(v), " $0 "), -1)
	}
	before, after := split(d.Before), split(d.After)
	if len(before) != len(after) {
		return []int{everyWord}
	}
	for i := range before {
		if before[i] != after[i] {
			positions = append(positions, i)
		}
	}
	return positions
}

const runFolder = `[^\s"'=]*tfrepro-(?:s\d+[/\\]\w+|kept\d+)`

var (
	noiseRE = text.Regexp(runFolder + `|\[id=[^\]]*\]|\b(?:after \w+s|\w+s elapsed)\b|goroutine \d+|` +
		`0x[0-9a-f]+\??|\d\d:\d\d:\d\d[\d.]*|[0-9a-f]{8}[0-9a-f-]*|\d{5,}`)
	runFolderRE  = text.Regexp(runFolder)
	workFolderRE = text.Regexp(`^.*` + runFolder + `[/\\]work[/\\]`)
	// generatedRE matches what may be the generated part of an id.
	generatedRE = text.Regexp(`[0-9a-f]{8}[0-9a-f-]*`)
	timeRE      = text.Regexp(timePattern)
	asTerraform = strings.NewReplacer("OpenTofu", "Terraform", "opentofu.org", "terraform.io", "opentofu", "terraform", "tofu", "terraform")
)

// Mask replaces what differs between two runs that do the same: the run's folder, ids, times and
// the addresses in a stack trace. It is for messages, and would hide too much of a value.
func Mask(s string) string { return noiseRE().ReplaceAllString(s, "_") }

// inWork returns a file's name from the run's work folder. Some commands print the whole path, which differs in each run.
func inWork(file string) string { return workFolderRE().ReplaceAllString(file, "") }

// A masker is Mask for the values of one run. It replaces only what the run is known to have made up.
type masker struct {
	// ids holds the generated parts of the ids of the run's objects.
	ids map[string]bool
	// clock says that the scenario reads the time.
	clock bool
}

func (m masker) learn(d *Document) {
	for _, o := range d.Objects {
		id, _ := Descend(o.Value, []string{"id"})
		if id, ok := id.(string); ok {
			for _, part := range generatedRE().FindAllString(id, -1) {
				m.ids[part] = true
			}
		}
	}
}

func (m masker) text(s string) string {
	if strings.Contains(s, "tfrepro-") {
		s = runFolderRE().ReplaceAllString(s, "_")
	}
	if m.clock {
		s = timeRE().ReplaceAllStringFunc(s, func(t string) string {
			if t[len("2006-01-02T15"):len("2006-01-02T15:04:05")] == ":00:00" { // a full hour was written, and not read
				return t
			}
			return "(time)"
		})
	}
	return generatedRE().ReplaceAllStringFunc(s, func(part string) string {
		for _, id := range []string{part, strings.Split(part, "-")[0]} {
			if m.ids[id] {
				return "(id)" + part[len(id):]
			}
		}
		return part
	})
}

// value returns a masked copy of v.
func (m masker) value(v Value) Value {
	switch v := v.(type) {
	case string:
		return m.text(v)
	case []Value:
		masked := make([]Value, len(v))
		for i, element := range v {
			masked[i] = m.value(element)
		}
		return masked
	case map[string]Value:
		masked := make(map[string]Value, len(v))
		for key, element := range v {
			masked[key] = m.value(element)
		}
		return masked
	}
	return v
}
