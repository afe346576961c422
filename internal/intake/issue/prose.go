package issue

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/text"
)

// An action is one thing that the steps say to do.
type action struct {
	command *shell.Command
	// edit is a sentence that asks for a change, and piece the new text if the report gives it there.
	edit  string
	piece *piece
	at    int // in its sentence
	// vague marks an edit that is only a step which was not understood.
	vague bool
}

// assigns reports whether the action sets a variable, or stands for a line that does.
func (a action) assigns() bool {
	return a.command != nil && (a.command.Kind == shell.Assign || len(a.command.Env) > 0 || a.command.Essential)
}

const clause = `(?:^|[,;.] +|\b(?:and|then|now|first|next|finally|just|simply) +)`

var (
	listMarkRE = text.Regexp(`^\s*(?:\d+[.)]|[-*+])\s+`)
	spanRE     = text.Regexp("`+([^`]+)`+")
	bareRE     = text.Regexp(`\b(?:[Tt]erraform|tofu|tf) +(?:` + shell.Subcommands + `)\b`)
	verbRE     = text.Regexp(`(?i)(?:` + clause + `(?:re-?)?|\b(?:run|do|execute|try) (?:an? |the |another )?)(plan|apply|destroy|validate)\b`)
	editRE     = text.Regexp(`(?i)` + clause + `(?:manually )?(edit|change|replace|modify|update|un-?comment|comment|remove|delete|add|rename|swap|switch|set|move|bump|upgrade|downgrade|interrupt|cancel|press|kill)\b`)
	negationRE = text.Regexp(`(?i)\b(?:don't|do not|never|without|instead of|unlike)(?: \w+)? $`)
	plainRE    = text.Regexp(`^(?:again|and|then|to|with|on|in|it|for|the|a|as|twice|once|will|which|that|or|but|fails?|works?|succeeds|crashes|shows|should|is|was|-+>?)$`)
)

// sentence returns the actions in a line of prose. Only where it is known to be a step do bare verbs count.
func (r *report) sentence(line string, isStep bool) (actions []action) {
	const longest = 2000
	if len(line) < len("plan") ||
		(!isStep && !strings.ContainsAny(line, "`=") && !strings.Contains(line, "terraform") && !strings.Contains(line, "tofu")) {
		return nil
	}
	line = strings.TrimSpace(listMarkRE().ReplaceAllString(line[:min(len(line), longest)], ""))
	add := func(at int, commands []shell.Command) {
		for i := range commands {
			actions = append(actions, action{command: &commands[i], at: at})
		}
	}
	if command, prompted := shell.CutPrompt(line); (prompted || shell.Starts(line)) && !strings.Contains(line, "`") &&
		!slices.ContainsFunc(strings.Fields(command), plainRE().MatchString) {
		add(0, r.shell.Line(strings.TrimSuffix(command, ".")))
		return actions
	}
	masked := []byte(line)
	for _, m := range spanRE().FindAllStringSubmatchIndex(line, -1) {
		copy(masked[m[0]:], strings.Repeat("_", m[1]-m[0]))
		code, _ := shell.CutPrompt(line[m[2]:m[3]])
		switch {
		case negationRE().MatchString(line[:m[0]]):
		case shell.Starts(code), isStep && shellWordRE().MatchString(code):
			add(m[0], r.shell.Line(code))
		case isStep && shell.Starts("terraform "+code) &&
			(strings.Contains(code, " ") || m[0] == 0 || strings.HasSuffix(strings.ToLower(line[:m[0]]), "run ")):
			add(m[0], r.shell.Line("terraform "+code))
		}
	}
	if !isStep {
		return actions
	}
	for _, m := range bareRE().FindAllIndex(masked, -1) {
		if !negationRE().Match(masked[:m[0]]) && !strings.HasSuffix(line[m[0]:m[1]], "state") &&
			!strings.HasSuffix(line[m[0]:m[1]], "output") {
			add(m[0], r.shell.Line(strings.ToLower(line[m[0]:m[1]])+bareArguments(string(masked[m[1]:]))))
		}
	}
	if !slices.ContainsFunc(actions, func(a action) bool { return a.command.Kind == shell.Terraform }) {
		for _, m := range verbRE().FindAllSubmatchIndex(masked, -1) {
			if !observationRE().Match(masked[m[1]:]) {
				add(m[2], []shell.Command{shell.Run(strings.ToLower(line[m[2]:m[3]]))})
				r.draft.Guessf("guessed %s from: %s", actions[len(actions)-1].command.Text, line)
			}
		}
	}
	if n := len(actions); n > 0 {
		last := slices.MaxFunc(actions, func(a, b action) int { return cmp.Compare(a.at, b.at) })
		after := masked[last.at:]
		last.command.MayFail = last.command.MayFail || english.Failure.Affirmed(string(after))
		if bareTwiceRE().Match(after) {
			actions = append(actions, last)
		}
	}
	if !slices.ContainsFunc(actions, action.assigns) {
		add(-1, r.variables(line))
	}
	isDone := slices.ContainsFunc(actions, func(a action) bool { return a.command.Kind != shell.Terraform || len(a.command.Env) > 0 })
	if m := editRE().FindSubmatchIndex(masked); m != nil && !isDone && !viaCommandRE().Match(masked[m[1]:]) {
		actions = append(actions, action{edit: line, at: m[2]})
	} else if m != nil && !isDone && len(actions) == 0 {
		actions = append(actions, action{edit: line})
	}
	slices.SortStableFunc(actions, func(a, b action) int { return cmp.Compare(a.at, b.at) })
	if len(actions) == 0 {
		return r.described(line)
	}
	return actions
}

// described returns the action of a step that names no command and no edit. One that it cannot make out
// becomes an edit, so that the timeline either finds the configuration for it or notes that it is missing.
func (r *report) described(line string) []action {
	switch guess := draft.GuessSteps(line)[0]; {
	case english.Look.In(line), strings.HasPrefix(line, "#"):
	case guess.Weight > 0 && len(guess.Steps) == 1 && guess.Steps[0].Subcommand() != "plan":
		r.draft.Guessf("guessed %s from: %s", guess.Steps[0].Text, line)
		return []action{{command: &guess.Steps[0]}}
	case !strings.HasSuffix(line, ":") && !strings.Contains(line, "://"):
		return []action{{edit: line, vague: true}}
	}
	return nil
}

var (
	shellWordRE   = text.Regexp(`^(?:source|\.|eval|rm|mv|cp|sed|git|touch|mkdir|curl|wget|tfenv|tenv|chmod|bash|sh|make|aws|az|gcloud|kubectl) `)
	variableRE    = text.Regexp("\\b(TF_VAR_[\\w-]+)(?:`? (?:set )?to `([^`]+)`)?")
	observationRE = text.Regexp(`^ +(?:fails|failed|shows|is|was|crashes|succeeds|will|should|output)\b`)
	bareTwiceRE   = text.Regexp(`\btwice\b`)
	// In "switch workspace: `terraform workspace new x`" the command is the change.
	viaCommandRE = text.Regexp(`^[^,;.]*?(?::|\b(?:with|using|via|by running)) +_{12,}[.:]?$`)
)

// variables returns the assignments in a sentence such as "set `TF_VAR_a` to `1`". One whose value
// is only described is a step that cannot be run.
func (r *report) variables(sentence string) (steps []shell.Command) {
	mentions := variableRE().FindAllStringSubmatch(sentence, -1)
	if len(mentions) == 0 || !english.Assign.Affirmed(sentence) {
		return nil
	}
	for _, m := range mentions {
		name, value := m[1], m[2]
		if len(value) > 1 && strings.ContainsAny(value[:1], `'"`) && value[len(value)-1] == value[0] {
			value = value[1 : len(value)-1]
		}
		if m[2] == "" {
			steps = append(steps, shell.Command{Text: sentence, SetsUp: true})
			continue
		}
		r.draft.Guessf("guessed the value of %s from: %s", name, sentence)
		steps = append(steps, shell.Command{Kind: shell.Assign, Text: sentence, Name: name, Value: value})
	}
	return steps
}

// bareArguments returns the start of a sentence's rest that still belongs to a command.
func bareArguments(rest string) string {
	if !strings.HasPrefix(rest, " ") {
		return ""
	}
	var args strings.Builder
	takesValue := false
	for _, word := range strings.Fields(rest) {
		trimmed := strings.TrimRight(word, ".,;:)")
		isOption := len(trimmed) > 1 && trimmed[0] == '-' && trimmed[1] != '>'
		if !isOption && !takesValue && !strings.Contains(trimmed, "plan") && !strings.Contains(trimmed, ".") {
			break
		}
		args.WriteString(" " + trimmed)
		if trimmed != word {
			break
		}
		takesValue = slices.Contains([]string{"-var", "-var-file", "-out", "-target", "-replace"}, word)
	}
	return args.String()
}

// typed returns what a line of prose says to type into terraform console.
func typed(line string) (input string) {
	for _, m := range spanRE().FindAllStringSubmatch(line, 8) {
		code := strings.TrimPrefix(m[1], "> ")
		if _, ok := parse("x = " + code + "\n"); ok && strings.ContainsAny(code, ".(") &&
			!fileNameRE().MatchString(code) && !shell.Starts(code) {
			input += code + "\n"
		}
	}
	if input == "" {
		if code := typedRE().FindString(line); code != "" {
			return strings.TrimSuffix(code, ".") + "\n"
		}
	}
	return input
}

var typedRE = text.Regexp(`\b(?:var|local|module|data)\.[\w.-]+`)
