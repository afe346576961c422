package report

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/text"
)

var (
	mentionRE = text.Regexp(`(^|\W)@`)
	numberRE  = text.Regexp(`0x[0-9a-f]+\??|goroutine \d+`)
)

// prose returns a user's text as Markdown that shows it and notifies nobody.
func prose(s string) string {
	return mentionRE().ReplaceAllString(render.Escape(fmt.Sprintf("%.500s", s)), "$1@&#8203;")
}

// code returns a user's text as inline code.
func code(s string) string {
	s = strings.Join(strings.Fields(text.Plain(fmt.Sprintf("%.500s", s))), " ")
	if !strings.Contains(s, "`") {
		return "`" + s + "`"
	}
	ticks, _, _ := strings.Cut(text.Fence("", s), "\n")
	return ticks + " " + s + " " + ticks
}

func fence(language, content string) string { return text.Fence(language, text.Plain(content)) }

func (w *writer) fields() []field {
	form := string(formOf(w.Subject))
	fields := []field{
		{id: "tf-version", label: form + " Version", text: w.version(), language: "shell"},
		{id: "tf-config", label: form + " Configuration Files", text: w.files()},
		{id: "tf-debug", label: "Debug Output", text: w.debug()},
		{id: "tf-expected", label: "Expected Behavior", text: w.expected()},
		{id: "tf-actual", label: "Actual Behavior", text: w.actual()},
		{id: "tf-repro-steps", label: "Steps to Reproduce", text: w.steps()},
		{id: "tf-add-context", label: "Additional Context", text: strings.TrimSpace(w.context()) + "\n\n" + w.scenario()},
		{id: "tf-references", label: "References", text: w.references()},
	}
	for i := range fields {
		fields[i].text = strings.TrimSpace(fields[i].text)
	}
	return fields
}

func (w *writer) markdown() string {
	var sections []string
	for _, f := range w.fields() {
		sections = append(sections, f.markdown())
	}
	return strings.Join(sections, "\n")
}

func (w *writer) scenario() string {
	if w.attachScenario {
		return fmt.Sprintf("The tfrepro scenario is attached as %s.", code(w.names.Scenario))
	}
	return fold("The tfrepro scenario", text.Fence("txtar", string(w.Program.Format())))
}

// version holds no backtick, since the form fences it with three.
func (w *writer) version() string {
	lines := []string{productName(w.Subject.Build.Release), "on " + cmp.Or(w.Platform, store.Platform)}
	for _, step := range w.Subject.Steps {
		for _, installed := range step.InstalledProviders() {
			line := fmt.Sprintf("+ provider %.100s v%.40s", installed.Source, installed.Version)
			if slices.ContainsFunc(w.Program.Standins.Providers, func(p *standin.Provider) bool {
				return p.Source.Name == path.Base(installed.Source)
			}) {
				line += " (a stand-in, not the real provider)"
			}
			if !slices.Contains(lines, line) && len(lines) < 20 {
				lines = append(lines, line)
			}
		}
	}
	if w.Subject.Build.Own {
		lines = append(lines, "# This is a local build.")
	}
	return strings.ReplaceAll(text.Plain(strings.Join(lines, "\n")), "`", "'")
}

func language(name string) string {
	return cmp.Or(map[string]string{
		".tf": "terraform", ".tofu": "terraform", ".tfvars": "terraform",
		".hcl": "hcl", ".json": "json", ".tfstate": "json", ".sh": "shell",
	}[path.Ext(name)], "text")
}

func fileBlock(f scenario.File) string {
	return code(f.Name) + "\n\n" + fence(language(f.Name), string(f.Data)) + "\n"
}

func (w *writer) files() string {
	var b, blocks strings.Builder
	var left []string
	for _, f := range w.Program.Files {
		if w.omitted[f.Name] {
			left = append(left, code(f.Name))
		} else {
			blocks.WriteString(fileBlock(f))
		}
	}
	if blocks.Len() > 0 {
		b.WriteString(strings.TrimSpace(foldIfLong(text.Count(len(w.Program.Files)-len(left), "file"), blocks.String())) + "\n\n")
	}
	if most := 5; len(left) > most {
		left = append(left[:most], fmt.Sprintf("%d more", len(left)-most))
	}
	if len(left) > 0 {
		fmt.Fprintf(&b, "Left out here for size, and whole in the attached %s: %s.\n\n", code(w.names.Scenario), text.List(left, "and"))
	}
	if len(w.Program.Standins.Providers) > 0 {
		fmt.Fprintf(&b, "%s is no part of the configuration. It declares a stand-in provider, which tfrepro serves, so that no cloud account is needed.\n", code(standin.FileName))
	}
	return cmp.Or(b.String(), "None are needed.")
}

func (w *writer) debug() string {
	switch {
	case w.Trace == nil:
		return "No trace log was taken. The steps below give one with `TF_LOG=trace` set."
	case w.Trace.Missing != "":
		return "There is no trace log: " + prose(w.Trace.Missing) + "."
	case w.Trace.Result.Verdict != result.Bug:
		return fmt.Sprintf("The `TF_LOG=trace` log is attached as %s. With logging on the verdict was %s, so the log may not show the bug.",
			code(w.names.Trace), render.Escape(w.Trace.Result.Label()))
	}
	return fmt.Sprintf("The `TF_LOG=trace` log of a run that shows the bug is attached as %s.", code(w.names.Trace))
}

func (w *writer) expected() string {
	l, last := w.Program.Steps[max(0, w.Program.StepAt(w.Subject.Line))], lastStep(w.Subject)
	var s string
	switch {
	case l.Program == nil && last.Command != "":
		s = fmt.Sprintf("After %s: %s.", code(w.command(last)), prose(l.Demands()))
	case l.Program == nil:
		s = fmt.Sprintf("This holds: %s.", prose(l.Demands()))
	default:
		s = code(w.command(last)) + " " + l.Demands() + "."
	}
	if good, ok := w.good(); ok {
		s += fmt.Sprintf(" That is so with %s.", w.name(good))
		if i := slices.IndexFunc(good.Steps, func(s result.Step) bool { return s.Line == last.Line && !s.Implied }); i >= 0 {
			s += "\n\n" + fold("Its output", fence("console", w.shown(good.Steps[i], w.outputSize/4)))
		}
	}
	return s
}

func lastStep(r result.Result) result.Step {
	step, _ := r.LastStep()
	return step
}

// command returns a step's command as a user of the subject's product types it.
func (w *writer) command(s result.Step) string {
	if rest, ok := strings.CutPrefix(s.Command, "terraform "); ok && formOf(w.Subject) == OpenTofu && !strings.Contains(rest, " # on ") {
		return "tofu " + rest
	}
	return s.Command
}

func (w *writer) shown(s result.Step, limit int) string {
	return text.Clip("$ "+w.command(s)+"\n"+strings.Trim(s.Output(), "\n"), limit)
}

func (w *writer) actual() string {
	var b strings.Builder
	for _, blame := range w.Blames {
		if blame.Decides() {
			fmt.Fprintf(&b, "**%s**\n\n", prose(blame.String()))
		}
	}
	if w.Program.Title != "" {
		fmt.Fprintf(&b, "In short: %s\n\n", prose(w.Program.Title))
	}
	first, _, _ := strings.Cut(w.Subject.Message, "\n")
	fmt.Fprintf(&b, "With %s, %s.", w.name(w.Subject), prose(strings.TrimRight(first, ".:")))
	if w.Subject.Flaky() {
		fmt.Fprintf(&b, " It happened in %d of %d runs.", w.Subject.Bugs, w.Subject.Runs)
	}
	var traces []string
	if _, rest, more := strings.Cut(w.Subject.Message, "\n"); more {
		rest, traces = observe.CutTraces(rest, traceMark)
		b.WriteString("\n\n" + foldIfLong("The details", fence("text", text.Clip(rest, w.outputSize/4))))
	}
	if step, ok := w.Subject.LastStep(); ok {
		shown, inOutput := observe.CutTraces(w.shown(step, math.MaxInt), traceMark)
		traces = append(inOutput, traces...)
		b.WriteString("\n\n" + console(text.Clip(shown, w.outputSize)))
	}
	b.WriteString(w.stackTraces(traces))
	if w.attachOutput() {
		fmt.Fprintf(&b, "\nThe output of all steps is attached as %s.\n", code(w.names.Output))
	}
	return b.String()
}

func (w *writer) steps() string {
	s := "In an empty folder with the files above:\n\n" + foldIfLong("The steps", fence("shell", w.shellSteps()))
	if w.omitSteps {
		s = fmt.Sprintf("The steps are too many for this page; they are the script in %s.\n", code(w.names.Scenario))
	}
	name, how := w.Program.Name+".txtar", "save the scenario under Additional Context as %s, and run:"
	if w.attachScenario {
		name, how = w.names.Scenario, "download %s, and run:"
	}
	intro := "\nOr, with tfrepro, "
	if len(w.Program.Standins.Providers) > 0 {
		intro = "\nThese steps need the stand-in provider, so run them with tfrepro: "
	}
	if strings.HasPrefix(name, "-") {
		name = "./" + name
	}
	return s + intro + fmt.Sprintf(how, code(name)) + "\n\n" +
		fence("shell", text.ShellJoin("tfrepro", "run", name, "--versions", w.Subject.Build.Release.String()))
}

func (w *writer) context() string {
	s := w.newest() + "\n\n"
	for _, b := range w.Blames {
		if !b.Decides() {
			s += prose(b.String()) + "\n\n"
		}
	}
	if w.omitTable {
		return s + fmt.Sprintf("The verdicts of %s are attached in %s.", text.Count(len(w.Results), "release"), code(w.names.Output))
	}
	return s + w.verdicts()
}

func (f Findings) verdicts() string {
	caveat := "Nothing is claimed of releases that are not in the table."
	if slices.ContainsFunc(f.Results, result.Result.Flaky) {
		caveat += " The bug shows only sometimes, so an `ok` may be luck."
	}
	return "Among the releases that were run:\n\n- " + strings.Join(f.edges(), "\n- ") + "\n\n" + caveat + "\n\n" +
		fold("The verdicts of "+text.Count(len(f.Results), "release"), f.table())
}

func (w *writer) references() string {
	if link := render.Link(w.Program.Issue); link != "" && len(link) < 2000 {
		return "- <" + link + ">"
	}
	if w.Program.Issue != "" {
		return "- " + prose(w.Program.Issue)
	}
	return ""
}
