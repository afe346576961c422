package assertion

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
)

// CarriedHeaders returns the headers that say how to run a scenario, and those with some more keys.
// A varied provider of the build replaces any pin of it.
func CarriedHeaders(p *script.Program, b release.Build, more ...string) (headers []string) {
	if p.Sandbox { // it may be known by other signs than its header
		headers = append(headers, strings.TrimPrefix(scenario.SandboxLine, "# "))
	} else {
		more = append(slices.Clip(more), scenario.SandboxKey)
	}
	for line := range strings.Lines(p.Script) {
		if key, value, _ := scenario.HeaderLine(line); slices.Contains(append(more, "timeout", "faithful", scenario.RecordedKey), key) {
			headers = append(headers, key+": "+value)
		}
	}
	var pins []string
	for _, pin := range p.Providers {
		isVaried := func(v release.Provider) bool { return strings.HasSuffix("/"+v.Source, "/"+pin.Source) }
		if !slices.ContainsFunc(b.Providers(), isVaried) {
			pins = append(pins, strings.TrimSpace(pin.Source+" "+pin.Version))
		}
	}
	for _, v := range b.Providers() {
		pins = append(pins, v.Source+" "+v.Number.Version())
	}
	if p.OnlyPins {
		pins = append(pins, "none")
	}
	if len(pins) > 0 {
		headers = append(headers, "providers: "+strings.Join(pins, ", "))
	}
	return headers
}

// Rewrite returns a scenario with the files of p, under some comments and a new script.
func Rewrite(p *script.Program, name string, comments []string, lines []scenario.Line) (*script.Program, error) {
	var b strings.Builder
	for _, comment := range comments {
		b.WriteString("# " + comment + "\n")
	}
	for _, l := range lines {
		b.WriteString(l.String() + "\n")
	}
	s, err := scenario.Build(name, b.String(), p.Files)
	if err != nil {
		return nil, err
	}
	return script.Check(s)
}

// Measured returns a scenario with the affected header that some results of it give, and if some of those
// are not decided, a requires header that leaves them out. The comments go after the headers.
func Measured(p *script.Program, results []result.Result, comments ...string) (*script.Program, error) {
	var headers []string
	if slices.ContainsFunc(results, func(r result.Result) bool { return !r.Decided() }) {
		headers = append(headers, "requires: "+judgeable(results))
	}
	headers = append(headers, "affected: "+result.Affected(release.Set{}, results))
	var kept []string
	for line := range strings.Lines(p.Script) {
		comment, isComment := strings.CutPrefix(strings.TrimSpace(line), "# ")
		if key, _, _ := scenario.HeaderLine(line); isComment && key != "affected" && (key != "requires" || len(headers) == 1) {
			kept = append(kept, comment)
		}
	}
	return Rewrite(p, p.Path, slices.Concat(kept, headers, comments), p.Lines)
}

// judgeable returns a release set that holds all but the releases of the results that are not decided,
// and those between two such.
func judgeable(results []result.Result) string {
	var alternatives []string
	for start := 0; start < len(results); start++ {
		if !results[start].Decided() {
			continue
		}
		first, end := results[start].Build, start
		sameProduct := func(i int) bool { return i >= 0 && i < len(results) && results[i].Build.IsTofu() == first.IsTofu() }
		for sameProduct(end+1) && results[end+1].Decided() {
			end++
		}
		var bounds []string
		// The language changes from series to series, so a bound takes in all of one that it can.
		if sameProduct(start - 1) {
			bounds = append(bounds, ">= "+first.Version())
			if series := first.Series(); series != results[start-1].Build.Series() {
				bounds[0] = ">= " + series + ".0"
			}
		}
		if last := results[end].Build; sameProduct(end+1) && last.Series() == results[end+1].Build.Series() {
			bounds = append(bounds, "<= "+last.Version())
		} else if major, minor, _ := last.Numbers(); sameProduct(end + 1) {
			bounds = append(bounds, fmt.Sprintf("< %d.%d.0", major, minor+1))
		}
		switch set := strings.Join(bounds, ", "); {
		case first.IsTofu():
			alternatives = append(alternatives, strings.TrimSpace("tofu "+set))
		case set == "":
			alternatives = append(alternatives, "all")
		default:
			alternatives = append(alternatives, set)
		}
		start = end
	}
	// A set that does not name OpenTofu would apply to it by number.
	if last := results[len(results)-1]; last.Build.IsTofu() && !strings.Contains(strings.Join(alternatives, " "), "tofu") {
		alternatives = append(alternatives, "tofu > "+last.Build.Version())
	}
	return strings.Join(alternatives, " || ")
}
