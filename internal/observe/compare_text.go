package observe

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tfrepro/tfrepro/internal/text"
)

var (
	// proseRE finds the messages of a plan, an apply or an init in what another program printed.
	proseRE       = text.Regexp(`(?m)` + Trailer + `|^Initializing (the backend|provider plugins|modules)|^│ (Error|Warning): |^(Error|Warning): .*\n\n|^(Terraform|OpenTofu) v\d|^\{"@level"`)
	provisionerRE = text.Regexp(`(?m)^(\S.* \((?:local-exec|remote-exec|file)\)): (.*)$`)
	// conversionRE matches what releases from 0.14 print around a value to tell its type.
	conversionRE = text.Regexp(`\bto(?:list|map|set|string|number|bool)\(|/\* of .*? \*/|<<-?EOT|(?m)^\s*EOT$`)
	testRunRE    = text.Regexp(`(?m)^ +run ".*"\.\.\. (?:pass|fail|skip)$`)
	progressRE   = text.Regexp(`: Still \w+\.\.\. `)
)

// isProse reports whether a text holds Terraform's messages, whose wording changes all the time.
func isProse(s string) bool { return proseRE().MatchString(s) }

func words(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
}

// data returns a text that is no message, without what the run made up and without the product's name.
func (s *side) data(content string) string {
	content = s.text(content)
	if s.Release.IsTofu() {
		content = strings.ReplaceAll(content, "OpenTofu", "Terraform")
	}
	return content
}

// data compares what the current step printed that is no message.
func (x *comparison) data() {
	a, b := x.a.step, x.b.step
	x.provisioners()
	documentA, documentB := x.a.printedDocument(), x.b.printedDocument()
	isValue := a.Subcommand == "console" || a.Subcommand == "output"
	isList := strings.Contains(a.Command, " state list") || strings.Contains(a.Command, " workspace list") || strings.Contains(a.Command, " workspace show")
	switch {
	case documentA != nil && documentB != nil:
		x.documents(InOutput, documentA, documentB)
	case a.Subcommand == "test":
		x.add(Difference{Aspect: Prints, Before: testResults(a.Stdout), After: testResults(b.Stdout)})
	case a.Failed(), isProse(a.Stdout), isProse(b.Stdout):
	case isValue && x.a.lacks(OutputChanges) != x.b.lacks(OutputChanges) && slices.Equal(valueWords(a.Stdout), valueWords(b.Stdout)):
		// 0.14 began to print values in HCL's syntax.
	case isValue, isList, a.Subcommand == "", a.Subcommand == "fmt":
		x.add(Difference{
			Aspect: Prints, Before: x.a.data(a.Stdout), After: x.b.data(b.Stdout),
			Sensitive: x.holdsSecret(a.Stdout) || x.holdsSecret(b.Stdout),
		})
	}
}

// testResults returns the lines that say how each run of a test ended. They are sorted, since runs may be parallel.
func testResults(output string) string {
	lines := testRunRE().FindAllString(text.StripColour(output), -1)
	slices.Sort(lines)
	return strings.Join(append(lines, ""), "\n")
}

func valueWords(output string) []string { return words(conversionRE().ReplaceAllString(output, " ")) }

// printedDocument returns the plan or the state that the current step printed as JSON, or nil.
func (s *side) printedDocument() *Document {
	if s.step.Subcommand == "output" && strings.Contains(s.step.Stdout, `"sensitive"`) {
		d, _ := ReadOutputs(s.step.Stdout, s.Release)
		return d
	}
	return readAnyDocument(s.step.Stdout, s.Release)
}

// provisioners compares what each provisioner printed, whatever ran at the same time.
func (x *comparison) provisioners() {
	var printed [2]map[string]string
	for i, s := range []*side{x.a, x.b} {
		printed[i] = map[string]string{}
		if !strings.Contains(s.step.Stdout, "): ") {
			continue
		}
		for _, m := range provisionerRE().FindAllStringSubmatch(s.step.Stdout, -1) {
			printed[i][withoutDeposedKey(m[1])] += s.data(m[2]) + "\n"
		}
	}
	for _, name := range union(printed[0], printed[1]) {
		a, b := printed[0][name], printed[1][name]
		x.add(Difference{Aspect: Prints, Subject: name, Before: when(a != "", a), After: when(b != "", b), Sensitive: x.holdsSecret(a + b)})
	}
}

// decorationRE matches the parts of a printed plan's line that are the renderer's own.
var decorationRE = text.Regexp(`(?:^|\s)#.*|\(sensitive(?: value)?\)|\bjsonencode\(|<<[-~]?EOT|^\s*EOT$`)

// shownPlans finds what a printed plan says of a new object on one side only, where nothing else
// about the object has differed.
func (x *comparison) shownPlans() {
	if x.a.step.Subcommand == "" && !isProse(x.a.step.Stdout) {
		return
	}
	a, b := readPrintedPlan(x.a.step.Stdout), readPrintedPlan(x.b.step.Stdout)
	for _, address := range union(a.added, b.added) {
		known := slices.ContainsFunc(x.found, func(d Difference) bool {
			return d.Line == x.a.step.Line && (d.Address == address || d.Aspect == Leaks)
		})
		if known || a.added[address] == nil || b.added[address] == nil {
			continue
		}
		bare := func(s *side, line string) string { return decorationRE().ReplaceAllString(s.data(line), " ") }
		if before, after := x.unmatchedLines(a.added[address], b.added[address], bare); before != "" || after != "" {
			x.add(Difference{Aspect: Shows, Subject: address, Address: address, Before: before, After: after, Sensitive: x.holdsSecret(before + after)})
		}
	}
}

// unmatchedLines returns the lines of each side that have a word which the other side lacks, or has less
// often. Neither order nor layout counts. clean gives the part of a line that does.
func (x *comparison) unmatchedLines(a, b []string, clean func(*side, string) string) (before, after string) {
	surplus := map[string]int{}
	var cleaned [2][][]string
	for i, s := range []*side{x.a, x.b} {
		for _, line := range [][]string{a, b}[i] {
			var lineWords []string
			if !x.ignores(line) {
				lineWords = words(clean(s, line))
			}
			cleaned[i] = append(cleaned[i], lineWords)
			for _, word := range lineWords {
				surplus[word] += 1 - 2*i
			}
		}
	}
	var unmatched [2]string
	for i, lines := range [][]string{a, b} {
		for j, line := range lines {
			// A line that the other side has too only shares a common word with the one that differs.
			isShared := slices.ContainsFunc(cleaned[1-i], func(other []string) bool { return slices.Equal(other, cleaned[i][j]) })
			if slices.ContainsFunc(cleaned[i][j], func(word string) bool { return surplus[word]*(1-2*i) > 0 }) && !isShared {
				unmatched[i] += strings.TrimRight(line, " \r") + "\n"
			}
		}
	}
	return unmatched[0], unmatched[1]
}

// wording compares the text of a step in which nothing else differs.
func (x *comparison) wording() {
	step := x.a.step
	isJSON := strings.HasPrefix(step.Stdout, "{")
	if isJSON || step.Hung || step.Subcommand == "version" || step.Failed() != x.b.step.Failed() {
		return
	}
	lines := func(s *side) []string {
		output := s.step.Output()
		switch {
		case s.step.Crashed: // the rest is a stack trace
			output = s.step.Panic
		case step.Subcommand == "init" && !s.step.Failed():
			output = ""
		case step.Subcommand == "init":
			output = s.step.Stderr
		}
		return slices.DeleteFunc(strings.Split(text.StripColour(output), "\n"), progressRE().MatchString)
	}
	clean := func(s *side, line string) string {
		line = s.text(line)
		for _, value := range s.random {
			line = strings.ReplaceAll(line, value, "_")
		}
		return asTerraform.Replace(Mask(line))
	}
	if before, after := x.unmatchedLines(lines(x.a), lines(x.b), clean); before != "" || after != "" {
		x.add(Difference{Aspect: Rewording, Before: before, After: after, Sensitive: x.holdsSecret(before + after)})
	}
}
