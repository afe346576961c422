package observe

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
)

// A Statement is one thing that some output says: a line, with the elements of a list that it opens.
// Output that was pasted and output of a run are compared statement by statement.
type Statement struct {
	Form Form
	// Key is what it is about, such as an attribute, an address or "Plan:". It is "" for a bare value.
	Key string
	// Text is as it was printed, and Bare the same with nothing of its layout, its ids or its times.
	Text, Bare string
	// Routine marks one that any successful run may print, whether or not it has a bug.
	Routine bool
}

// A Form is the kind of a Statement.
type Form int

// The forms.
const (
	BareValue  Form = iota
	Assignment      // a name and its value
	Heading         // what a plan does to an address, or how a run of a test ends
	Summary         // how the command ends, such as "Plan: 1 to add"
	Relayed         // a line of a provisioner
)

var (
	summaryLineRE = text.Regexp(`^(?:(Plan:|Apply complete!|Destroy complete!)|(No changes)\.|(Success|Failure)!|(Import successful)!|` +
		`(Note: Objects have changed outside|Changes to Outputs))`)
	otherHeadingRE = text.Regexp(`^(run ".*")\.\.\. (?:pass|fail|skip)|^(?:[-.]/\+|\+/[-.]) (resource .*) \{`)
	relayedRE      = text.Regexp(`^(\S+ \(\w+-exec\)): (.+)`)
	assignmentRE   = text.Regexp(`^(?:[-+~] +)?("[^"]*"|[\w.-]+) *(?:=|:(?: |$))`)
	// frameworkRE matches the lines around the statements: those that open a block, tell how a run goes, or give the version.
	frameworkRE = text.Regexp(`^(?:[-+~<=/.]+ +)?[\w-]+(?: "[^"]*")* \{\}?$|^\S.*: (?:Still |\w+ing\b|\w+ complete|Import prepared)|^# \(|` +
		`^\(because |^# (?:imported using |  +["\]}]|\}$)|` +
		`^- (?:Finding|Install|Using|Reusing)|^[-+~<=/.]+ (?:create|destroy|update|read|forget)\b|^Outputs:|^Enter a value:|^(?:Error|Warning): |` +
		`^(?:Terraform |OpenTofu )?v?\d+\.\d+\.\d+(?:-\w+)?$|^on \w+_\w+$|^\+ provider|^[╷│╵>]`)
	createsRE = text.Regexp(`will be created$|^Plan: [1-9]\d* to add, 0 to change, 0 to destroy(?:\.?$|\. [^A])|= \(known after apply\)$|[\[{(]$`)
	layoutRE  = text.Regexp(`[\s,]+`)
	productRE = text.Regexp(`Terraform|OpenTofu`)
	madeUpRE  = text.Regexp(madeUpPattern)
)

// madeUpPattern matches what no other run would print again.
const madeUpPattern = timePattern + `|` + uuidPattern

// Bare returns printed text without its layout, its ids and its times.
func Bare(printed string) string {
	return productRE().ReplaceAllString(layoutRE().ReplaceAllString(madeUpRE().ReplaceAllString(printed, "_"), ""), "Terraform")
}

// statementOn reads one line, and reports whether that says anything by itself.
func statementOn(line string) (s Statement, says bool) {
	s = Statement{Text: line, Routine: createsRE().MatchString(line)}
	summary, relayed, assigned := summaryLineRE().FindStringSubmatch(line), relayedRE().FindStringSubmatch(line), assignmentRE().FindStringSubmatch(line)
	planned, other := planHeadingRE().FindStringSubmatch("  "+line), otherHeadingRE().FindStringSubmatch(line)
	switch {
	case summary != nil:
		if summary[1] == "" && summary[3] == "" {
			s.Text = summary[0] // the rest is worded in many ways
		}
		// A plan that changes nothing says so in place of its numbers.
		s.Form, s.Key = Summary, strings.NewReplacer("No changes", "Plan:", "Failure", "Success").Replace(strings.Join(summary[1:], ""))
		s.Routine = s.Routine || (summary[1] != "Plan:" && summary[3] != "Failure")
	case planned != nil:
		s.Form, s.Key = Heading, planned[1]
	case other != nil:
		s.Form, s.Key = Heading, other[1]+other[2]
	case relayed != nil && !strings.HasPrefix(relayed[2], "Executing: "):
		s.Form, s.Key = Relayed, relayed[1]
	case line == "", frameworkRE().MatchString(line):
		return s, false
	case assigned != nil:
		s.Form, s.Key, s.Text = Assignment, strings.Trim(assigned[1], `"`), strings.TrimLeft(line, "-+~ ")
	default:
		isSentence := strings.HasSuffix(line, ":") || (!strings.ContainsAny(line[:1], `"[{(-+~#`) && len(strings.Fields(line)) > 2)
		return s, !isSentence
	}
	return s, true
}

// Statements divides output into its statements, and leaves its sentences out.
func Statements(output string) (all []Statement) {
	var indented bytes.Buffer
	if strings.HasPrefix(output, "{") && json.Indent(&indented, []byte(output), "", " ") == nil {
		output = indented.String()
	}
	open := false // the last statement may go on
	for line := range strings.Lines(text.StripColour(output)) {
		switch s, says := statementOn(strings.TrimSpace(line)); {
		case !says:
			open = false
		case s.Form == BareValue && open:
			last := &all[len(all)-1]
			last.Text, last.Routine = last.Text+"\n"+s.Text, createsRE().MatchString(s.Text)
			open = !strings.ContainsAny(s.Text[:1], "]})")
		case strings.Trim(s.Text, "]}),-+~─ ") != "":
			all, open = append(all, s), strings.ContainsAny(s.Text[len(s.Text)-1:], "[{(")
		}
	}
	for i, s := range all {
		all[i].Bare = Bare(s.Text)
	}
	return all
}

// IsChange reports whether a statement says that a plan is not empty.
func (s Statement) IsChange() bool {
	isEmpty := strings.HasPrefix(s.Text, "No changes")
	return strings.HasPrefix(s.Text, "# ") && s.Form == Heading || (s.Form == Summary && !isEmpty && !strings.Contains(s.Text, "!"))
}

var tokenRE = text.Regexp(madeUpPattern + `|[\pL\pN_]+|[^\s,]`)

// PrintedPattern returns a regular expression for some output in any layout, from either product, and
// with any ids and times. It matches no longer number or name.
func PrintedPattern(printed string) string {
	eitherProduct := func(s string) string {
		return productRE().ReplaceAllString(regexp.QuoteMeta(s), "(Terraform|OpenTofu)")
	}
	if s, _ := statementOn(printed); s.Form > Assignment && !strings.Contains(printed, "\n") && !madeUpRE().MatchString(printed) {
		return eitherProduct(printed)
	}
	var b strings.Builder
	end := 0
	for i, at := range tokenRE().FindAllStringIndex(printed, -1) {
		if gap := printed[end:at[0]]; i > 0 && strings.Contains(gap, ",") {
			b.WriteString(`,?\s*`)
		} else if i > 0 && gap != "" {
			b.WriteString(`\s*`)
		}
		if token := printed[at[0]:at[1]]; madeUpRE().MatchString(token) {
			b.WriteString(`[\w:.+-]+`)
		} else {
			b.WriteString(eitherProduct(token))
		}
		end = at[1]
	}
	pattern := strings.ToValidUTF8(b.String(), ".")
	// A value must be the whole of what is printed, and not the old side of a change.
	if !strings.ContainsAny(printed[max(0, end-1):end], "[{(") {
		pattern += `\s*([,}\]#]|$)`
	}
	return `(?m)(^|[^\w.-])` + pattern
}

var (
	actionRE  = text.Regexp(`(?:will|must) be \w+|has (?:been )?(?:changed|deleted|moved)`)
	forgetsRE = text.Regexp(`will not be destroyed`)
	countRE   = text.Regexp(`[1-9]\d*`)
)

// PlanShape returns what a printed plan does, without its names and numbers. isOdd says that it has more
// than any plan may: drift, a null that becomes an empty collection, or a summary with nothing in it.
func PlanShape(output string) (shape []string, isOdd bool) {
	for _, s := range Statements(output) {
		switch {
		case s.Form == Heading && forgetsRE().MatchString(s.Text):
			shape = append(shape, "will be forgotten")
		case s.Form == Heading:
			shape = append(shape, strings.Replace(actionRE().FindString(s.Text), "been ", "", 1))
		case s.Key == "Plan:", strings.HasPrefix(s.Key, "Note: "):
			shape = append(shape, countRE().ReplaceAllString(s.Text, "N"))
			isOdd = isOdd || (s.IsChange() && !countRE().MatchString(s.Text))
		case strings.HasSuffix(s.Bare, "=[]"), strings.HasSuffix(s.Bare, "={}"):
			shape = append(shape, "empty")
		}
	}
	slices.Sort(shape)
	return slices.Compact(shape), isOdd
}

var (
	refreshedRE = text.Regexp(`^(\S+): Refreshing state`)
	changedRE   = text.Regexp(`^~ (\w+) += ("[^"$%\\\n]*"|\d+|true|false) -> `)
)

// PriorState returns what a printed plan shows of the state before it: each address that was there, with
// the constants that the plan changes, as they were.
func PriorState(output string) map[string]map[string]string {
	prior, address := map[string]map[string]string{}, ""
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		if m := planHeadingRE().FindStringSubmatch("  " + line); m != nil {
			if address = m[1]; slices.Contains([]string{"create", "read", "no-op, imported", "invoke", "defer"}, plannedAction(m[3])) {
				address = ""
			}
		} else if m := refreshedRE().FindStringSubmatch(line); m != nil {
			address = m[1]
		}
		if prior[address] == nil {
			prior[address] = map[string]string{}
		}
		if m := changedRE().FindStringSubmatch(line); m != nil {
			prior[address][m[1]] = m[2]
		}
	}
	delete(prior, "")
	return prior
}

var impliedREs = [][2]string{
	{`Resource targeting is in effect|Applied changes may be incomplete|\W-target\b`, "-target="},
	{`# (\S+) will be replaced, as requested`, "-replace=$1"},
	{`This is a refresh-only plan|still matches the configuration`, "-refresh-only"},
	{`Saved the plan to: (\S+)`, "-out=$1"},
	{`Config generation is experimental`, "-generate-config-out=generated.tf"},
}

// ImpliedOptions returns the options without which Terraform would not have printed some output, or that it names. One whose
// value the output does not tell ends in "=".
func ImpliedOptions(output string) (options []string) {
	for _, pair := range impliedREs {
		re := regexp.MustCompile(pair[0])
		if at := re.FindStringSubmatchIndex(output); at != nil {
			options = append(options, string(re.ExpandString(nil, pair[1], output, at)))
		}
	}
	return options
}
