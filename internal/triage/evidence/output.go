package evidence

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A unit is one statement of some output: a line, with the elements of a list that it opens.
type unit struct {
	// key is what it is about, such as an attribute, an address or "Plan:". It is "" for a bare value.
	key string
	// text is as it was printed, and bare the same with nothing of its layout.
	text, bare string
	// routine marks a line that ends any successful run.
	routine bool
}

var (
	summaryRE = regexp.MustCompile(`^(?:(Plan:|Apply complete!|Destroy complete!)|(No changes)\.|(Success|Failure)!|(Import successful)!|` +
		`(Note: Objects have changed outside|Changes to Outputs))`)
	headingRE    = regexp.MustCompile(`^# (\S+) (?:\(.*\) )?(?:will|must|has|is tainted)\b|^(run ".*")\.\.\. (?:pass|fail|skip)`)
	assignmentRE = regexp.MustCompile(`^(?:[-+~] +)?("[^"]*"|[\w.-]+) *(?:=|:(?: |$))`)
	// blockRE matches the line that opens a block in a plan, and progressRE one that tells how a run goes.
	blockRE    = regexp.MustCompile(`^(?:[-+~<=/]+ +)?[\w-]+(?: "[^"]*")* \{\}?$`)
	progressRE = regexp.MustCompile(`^\S.*: (?:Still |\w+ing\b|\w+ complete|Import prepared)|^# \(|^- (?:Finding|Install|Using|Reusing)|^[-+~<=/]+ (?:create|destroy|update|read)\b`)
	// unstableRE matches what no other run would print: an id, a time, a path, or a part that was left out.
	unstableRE = regexp.MustCompile(`[0-9a-f]{8}|\d{6}|\d\d:\d\d|\barn:|(?:^|[" ])/\w+/|\.\.\.|…|<[^>]*>|\*{3}|(?i:xxx|redacted)`)
	createsRE  = regexp.MustCompile(`will be created$|^Plan: [1-9]\d* to add, 0 to change, 0 to destroy|= \(known after apply\)$`)
	layoutRE   = regexp.MustCompile(`[\s,]+`)
	spanRE     = regexp.MustCompile("`([^`\n]+)`|\"([^\"\n]+)\"")
	productRE  = regexp.MustCompile(`Terraform|OpenTofu`)
)

func bare(s string) string {
	return productRE.ReplaceAllString(layoutRE.ReplaceAllString(s, ""), "Terraform")
}

// units divides output into its statements, and leaves its sentences out.
func units(output string) (all []unit) {
	var indented bytes.Buffer
	if strings.HasPrefix(output, "{") && json.Indent(&indented, []byte(output), "", " ") == nil {
		output = indented.String()
	}
	open := false // the last unit may go on
	for line := range strings.Lines(text.StripColour(output)) {
		line = strings.TrimSpace(line)
		_, prompted := shell.CutPrompt(line)
		u := unit{text: line}
		if m := summaryRE.FindStringSubmatch(line); m != nil {
			u.key, u.routine = strings.Join(m[1:], ""), m[1] != "Plan:" && m[3] != "Failure"
			if m[1] == "" && m[3] == "" {
				u.text = m[0] // the rest is worded in many ways
			}
			// A plan that changes nothing says so in place of its numbers.
			u.key = strings.NewReplacer("No changes", "Plan:", "Failure", "Success").Replace(u.key)
		} else if m := headingRE.FindStringSubmatch(line); m != nil {
			u.key = m[1] + m[2]
		} else if m := assignmentRE.FindStringSubmatch(line); m != nil && !progressRE.MatchString(line) && !strings.HasPrefix(line, "Outputs:") {
			u.key, u.text = strings.Trim(m[1], `"`), strings.TrimLeft(line, "-+~ ")
		}
		// A first plan creates everything, whether or not it has the bug.
		u.routine = u.routine || createsRE.MatchString(line)
		isSentence := u.key == "" && !strings.ContainsAny(line[:min(1, len(line))], `"[{(-+~#`) && len(strings.Fields(line)) > 2
		switch {
		case line == "", prompted, isSentence, shell.Starts(line), strings.HasPrefix(line, ">"), strings.HasSuffix(line, ":") && u.key == "",
			u.key == "" && (progressRE.MatchString(line) || blockRE.MatchString(line)):
			open = false
		case u.key == "" && open:
			all[len(all)-1].text += "\n" + line
			open = !strings.ContainsAny(line[:1], "]})")
		case u.key != "" || len(words(line)) > 0 || strings.ContainsAny(line, `0123456789"[{`):
			all, open = append(all, u), strings.ContainsAny(line[len(line)-1:], "[{(")
		}
	}
	for i, u := range all {
		all[i].bare, all[i].routine = bare(u.text), u.routine || strings.ContainsAny(u.text[len(u.text)-1:], "[{(")
	}
	return all
}

// Prints reports whether a step printed some text, or wrote it to a file, in whatever layout.
func Prints(step observe.Step, file, printed string) bool {
	return regexp.MustCompile(Pattern(printed)).MatchString(content(step, file))
}

func content(step observe.Step, file string) string {
	if w := step.Files[file]; w.Now != nil {
		return w.Now.Text
	} else if file != "" {
		return ""
	}
	return step.Stdout
}

var tokenRE = regexp.MustCompile(`[\pL\pN_]+|[^\s,]`)

// Pattern returns a regular expression for some output in any layout, and from either product. It
// matches no longer number or name.
func Pattern(printed string) string {
	if summaryRE.MatchString(printed) || headingRE.MatchString(printed) {
		return productRE.ReplaceAllString(strings.ReplaceAll(regexp.QuoteMeta(printed), "\n", `\s*`), "(Terraform|OpenTofu)")
	}
	var b strings.Builder
	end := 0
	for i, at := range tokenRE.FindAllStringIndex(printed, -1) {
		if gap := printed[end:at[0]]; i > 0 && strings.Contains(gap, ",") {
			b.WriteString(`,?\s*`)
		} else if i > 0 && gap != "" {
			b.WriteString(`\s*`)
		}
		b.WriteString(productRE.ReplaceAllString(regexp.QuoteMeta(printed[at[0]:at[1]]), "(Terraform|OpenTofu)"))
		end = at[1]
	}
	pattern := strings.ToValidUTF8(b.String(), ".")
	// A value must be the whole of what is printed, and not the old side of a change.
	if !strings.ContainsAny(printed[max(0, end-1):end], "[{(") {
		pattern += `\s*([,}\]#]|$)`
	}
	return `(?m)(^|[^\w.-])` + pattern
}

// pastedUnits returns the statements of the output that the report shows and does not expect. Outside the actual behaviour,
// a block counts only if that has none.
func (e *Evidence) pastedUnits() (all []unit) {
	for _, p := range e.parts[:2] {
		for _, code := range p.Code {
			all = append(all, units(code)...)
		}
		// In prose only Terraform's summaries can be told from the reporter's words.
		for _, m := range spanRE.FindAllStringSubmatch(p.Prose, -1) {
			p.Prose += "\n" + m[1] + m[2]
		}
		all = append(all, slices.DeleteFunc(units(p.Prose), func(u unit) bool { return !summaryRE.MatchString(u.text) && !headingRE.MatchString(u.text) })...)
		if len(all) > 0 {
			break
		}
	}
	wanted := units(strings.Join(e.expected.Code, "\n\n"))
	return slices.DeleteFunc(all, func(u unit) bool { return slices.ContainsFunc(wanted, func(o unit) bool { return o.bare == u.bare }) })
}

// A place is the output of a step, or a file that it wrote.
type place struct {
	step  observe.Step
	file  string
	units []unit
}

// places returns where a run has output, the last step first.
func places(steps []observe.Step) (all []place) {
	for _, step := range slices.Backward(steps) {
		if step.Subcommand != "init" {
			all = append(all, place{step, "", units(step.Stdout)})
		}
		for _, name := range slices.Sorted(maps.Keys(step.Files)) {
			all = append(all, place{step, name, units(content(step, name))})
		}
	}
	return all
}

// outputs finds the pasted output in a run. Nothing says which line of it is the wrong one, unless the
// expected behaviour contradicts some. So otherwise the run must show every line that it could.
func (e *Evidence) outputs(steps []observe.Step, config string) []Clue {
	wanted, all := units(strings.Join(e.expected.Code, "\n\n")), places(steps)
	var contradicted, others []Clue
	complete := true
	hasState := slices.ContainsFunc(steps[:len(steps)-1], func(s observe.Step) bool { return s.Subcommand == "apply" || s.Subcommand == "import" })
	for _, u := range e.pastedUnits() {
		sameKey, same := func(o unit) bool { return o.key == u.key }, func(o unit) bool { return o.bare == u.bare }
		isContradicted := slices.ContainsFunc(wanted, sameKey) || (e.WantsNoChanges && isChange(u) && (hasState || !u.routine))
		// An earlier step may print the line rightly, so it counts in the last that speaks of its subject.
		at := slices.IndexFunc(all, func(p place) bool { return u.key != "" && slices.ContainsFunc(p.units, sameKey) })
		if at < 0 || (!isContradicted && !slices.ContainsFunc(all[at].units, same)) {
			at = slices.IndexFunc(all, func(p place) bool { return slices.ContainsFunc(p.units, same) })
		}
		if at >= 0 && slices.ContainsFunc(all[at].units, same) {
			c := Clue{Kind: Output, Step: all[at].step, File: all[at].file, Text: all[at].units[slices.IndexFunc(all[at].units, same)].text, Weak: u.routine}
			if isContradicted {
				c.Weak, contradicted = false, append(contradicted, c)
			} else {
				others = append(others, c)
			}
			continue
		}
		// A stand-in prints neither the ids nor the defaults of the real provider.
		isOwn := u.key == "" || summaryRE.MatchString(u.text) || headingRE.MatchString(u.text) || text.Mentions(config+"\n"+e.prose(), u.key)
		if isOwn && !unstableRE.MatchString(u.text) {
			if isContradicted {
				return nil
			}
			complete = false
		}
	}
	switch {
	case len(contradicted) > 0:
		return contradicted
	case !complete:
		return nil
	}
	clues := slices.Concat(others, e.quotedValues(all))
	if last := steps[len(steps)-1]; e.WantsError && !e.Fails && !slices.ContainsFunc(steps, observe.Step.Failed) {
		// Output shows that this is the reporter's run. Without any, success is what a draft that lacks the bug gives too.
		return append([]Clue{{Kind: Success, Step: last, Weak: len(clues) == 0}}, clues...)
	}
	slices.SortStableFunc(clues, func(a, b Clue) int { return e.rank(b) - e.rank(a) })
	return clues
}

func isChange(u unit) bool {
	return !strings.HasPrefix(u.text, "No changes") && (u.key == "Plan:" || strings.HasPrefix(u.text, "# ") || strings.Contains(u.text, "hanged outside"))
}

// prose returns the reporter's own words about the behaviour.
func (e *Evidence) prose() string { return e.Title + "\n" + e.parts[0].Prose + "\n" + e.expected.Prose }

// rank says how likely a line is the one that is complained of: more so if the prose has its words.
func (e *Evidence) rank(c Clue) int {
	if c.Weak {
		return -1
	}
	return int(10*share(words(c.Text), words(e.prose()))) + 5*strings.Count(c.Text, "# ")
}

// quotedValues finds the values of a console or of outputs that the prose quotes, as in "it returns `null`".
func (e *Evidence) quotedValues(all []place) (clues []Clue) {
	for _, p := range all {
		for _, u := range p.units {
			_, value, _ := strings.Cut(u.bare, "=")
			if p.step.Subcommand == "console" {
				value = u.bare
			}
			isQuoted := func(prose string) bool {
				return slices.ContainsFunc(spanRE.FindAllStringSubmatch(prose, -1), func(m []string) bool { return bare(m[1]) == value || bare(m[0]) == value })
			}
			if value != "" && isQuoted(e.parts[0].Prose) && !isQuoted(e.expected.Prose) {
				// One value among the many of a plan may be there by chance.
				clues = append(clues, Clue{Kind: Output, Step: p.step, File: p.file, Text: u.text, Weak: len(p.units) > 3})
			}
		}
	}
	return clues
}

// Wishes returns the output that the reporter expects and did not get, whole blocks first.
func (e *Evidence) Wishes() (texts []string) {
	const mostLines = 12
	actual := bare(strings.Join(e.parts[0].Code, "\n"))
	for _, code := range e.expected.Code {
		if code = strings.TrimSpace(code); code != "" && strings.Count(code, "\n") < mostLines {
			texts = append(texts, code)
		}
	}
	for _, code := range e.expected.Code {
		for _, u := range units(code) {
			if !u.routine {
				texts = append(texts, u.text)
			}
		}
	}
	return slices.DeleteFunc(texts, func(s string) bool { return bare(s) == "" || strings.Contains(actual, bare(s)) })
}

// PlanShape returns that of the plan which the report shows.
func (e *Evidence) PlanShape() []string { return PlanShape(e.Happened()) }

var (
	actionRE = regexp.MustCompile(`(?:will|must) be \w+|has (?:been )?(?:changed|deleted|moved)`)
	countRE  = regexp.MustCompile(`[1-9]\d*`)
)

// PlanShape returns what a printed plan does, without its names and numbers: its kinds of action, its
// summary, and whether a null becomes an empty collection.
func PlanShape(output string) (shape []string) {
	for _, u := range units(output) {
		switch {
		case headingRE.MatchString(u.text):
			shape = append(shape, strings.Replace(actionRE.FindString(u.text), "been ", "", 1))
		case u.key == "Plan:", strings.HasPrefix(u.key, "Note: "):
			shape = append(shape, countRE.ReplaceAllString(u.text, "N"))
		case strings.HasSuffix(u.bare, "=[]"), strings.HasSuffix(u.bare, "={}"):
			shape = append(shape, "empty")
		}
	}
	slices.Sort(shape)
	return slices.Compact(shape)
}
