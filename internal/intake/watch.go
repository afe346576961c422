package intake

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/modules"
	"github.com/tfrepro/tfrepro/internal/intake/project"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/record"
	"github.com/tfrepro/tfrepro/internal/record/tap"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

// maxWatched is the most commands that are taken from a script. One that has more is in a loop.
const maxWatched = 50

var (
	startsTerraformRE = text.Regexp(`(?i)\b(?:terraform|tofu)\b`)
	reproNameRE       = text.Regexp(`(?i)^(?:run|repro|test|bug|issue|demo|trigger)`)
	makeRE            = text.Regexp("(?m)(?:^|[`$>])[ \t]*(make(?: [\\w.=-]+)*)[ \t]*(?:`|$)")
	smallProviderRE   = text.Regexp(`\b(null|local|random)_[a-z]+"`)
)

func isScript(name string, data []byte) bool {
	return path.Ext(name) == ".sh" || strings.HasPrefix(string(data[:min(len(data), 2)]), "#!")
}

// scriptCommand returns the command line that runs a folder's script, or "": what the report names, or else the
// one script at the top that can be meant.
func scriptCommand(files map[string][]byte, report string) string {
	top := "."
	for name := range files { // a zip may have it all in one folder
		first, _, isBelow := strings.Cut(name, "/")
		if !isBelow || (top != "." && top != first) {
			top = "."
			break
		}
		top = first
	}
	// named holds the commands by their place in the report, and those of atTop at -1, -2 and so on.
	named, atTop := map[int]string{}, []string{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !isScript(name, files[name]) || !startsTerraformRE().Match(files[name]) {
			continue
		}
		command := fmt.Sprintf("(cd %s && ./%s", text.ShellQuote(path.Dir(name)), text.ShellQuote(path.Base(name)))
		if !strings.HasPrefix(string(files[name]), "#!") {
			command = strings.Replace(command, "&& ./", `&& "$(command -v bash || echo sh)" ./`, 1)
		}
		// Its arguments count only where it stands as a command.
		asCommand := regexp.MustCompile("(?m)(?:^|[`$>])[ \t]*(?:(?:ba)?sh )?(?:[\\w./-]*/)?" + regexp.QuoteMeta(path.Base(name)) + "((?: [\\w.=/-]+)*)[ \t]*(?:`|$)")
		if m := asCommand.FindStringSubmatchIndex(report); m != nil {
			named[m[0]] = cmp.Or(named[m[0]], command+report[m[2]:m[3]]+")")
		} else if at := text.Find(report, path.Base(name)); len(at) > 0 {
			named[at[0]] = cmp.Or(named[at[0]], command+")")
		}
		if path.Dir(name) == top {
			atTop = append(atTop, name)
			named[-len(atTop)] = command + ")"
		}
	}
	makefile := files[path.Join(top, "Makefile")]
	for _, m := range makeRE().FindAllStringSubmatchIndex(report, -1) {
		if startsTerraformRE().Match(makefile) {
			named[m[0]] = fmt.Sprintf("(cd %s && %s)", text.ShellQuote(top), report[m[2]:m[3]])
		}
	}
	var commands []string
	for _, at := range slices.Sorted(maps.Keys(named)) {
		if at >= 0 {
			commands = append(commands, named[at])
		}
	}
	likely := slices.DeleteFunc(slices.Clone(atTop), func(name string) bool { return len(atTop) > 1 && !reproNameRE().MatchString(path.Base(name)) })
	if len(commands) == 0 && len(likely) == 1 {
		return named[-1-slices.Index(atTop, likely[0])]
	}
	return strings.Join(commands, "; ")
}

// watchScript runs a folder's script, and gives a draft the commands and the files that it sees. seen is false if there is no
// script, or if it ran no Terraform.
func (r *Repository) watchScript(ctx context.Context, d *draft.Draft, source project.Source, report string) (seen bool, err error) {
	files, err := source.All()
	command := scriptCommand(files, report)
	switch {
	case err != nil || command == "": // a folder that is too large to run is still one to import
		return false, nil //nolint:nilerr // see above
	case !r.Runner.ConfinesAll():
		d.Notef("the folder's script is not run, since that is done only in the sandbox")
		return false, nil
	}
	session, err := tap.Open(tap.Options{Programs: map[string]string{"terraform": "", "tofu": ""}, OnlyCommands: true, Include: []string{"terraform.tfstate"}})
	if err != nil {
		return false, err
	}
	p, err := r.scenarioFor(ctx, d, files, "PATH="+text.ShellQuote(session.Dir)+":$PATH; "+command)
	var target runner.Target
	if err == nil {
		target, err = r.targetFor(ctx, d.Reported)
	}
	var res result.Result
	if err == nil {
		r.Runner.Progress.Printf("running the folder's script on %s, to see its commands", target)
		res, err = r.Runner.Run(ctx, p, target, runner.Mode{Quiet: true, Readable: []string{session.Self}, Writable: []string{session.Dir}})
	}
	steps := slices.DeleteFunc(session.Close(), func(s *tap.Step) bool { return !s.Ended || len(s.Files) == 0 })
	if ctx.Err() != nil || len(steps) == 0 {
		why := cmp.Or(res.Message, "it started none")
		if err != nil {
			why = err.Error()
		}
		d.Notef("no Terraform command of the folder's script was seen: %s", why)
		return false, ctx.Err()
	}
	if len(steps) > maxWatched {
		d.Guessf("only the first %d commands of the folder's script are taken", maxWatched)
	}
	if last, _ := res.LastStep(); last.Exit != 0 && steps[len(steps)-1].Output.Exit == 0 {
		d.Guessf("the folder's script failed after its last Terraform command, so it may have more")
	}
	// The draft is to have the files as they were written, and not as they were made to run.
	original := map[string][]byte{}
	for _, f := range p.Files {
		if data, ok := files[f.Name]; ok {
			original[string(f.Data)] = data
		}
	}
	take(d, steps[:min(len(steps), maxWatched)], original)
	d.Notef("the steps are those that the folder's script ran on %s", target)
	return true, nil
}

// scenarioFor returns a scenario that runs a command line among a folder's files, with stand-ins and local state.
func (r *Repository) scenarioFor(ctx context.Context, like *draft.Draft, files map[string][]byte, command string) (*script.Program, error) {
	d := &draft.Draft{
		Steps: []shell.Command{shell.Run("init")}, Check: draft.Check{None: true}, Purpose: draft.Upgrade,
		Schema: like.Schema, Store: like.Store, RealSchemas: like.RealSchemas,
	}
	lines, small := "", text.Set{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if d.Files = append(d.Files, &draft.File{Name: name, Data: files[name]}); isScript(name, files[name]) {
			lines += "chmod 755 " + string(scenario.Quote(name)) + "\n"
			for _, m := range smallProviderRE().FindAllSubmatch(files[name], -1) { // it may write its configuration itself
				small[string(m[1])] = true
			}
		}
	}
	if err := modules.New(r.Runner.Store).Fetch(ctx, d); err != nil {
		return nil, err
	}
	s, err := d.Build(ctx, "script.txtar")
	if err != nil {
		return nil, err
	}
	var prepared strings.Builder
	for line := range strings.Lines(s.Script) {
		if key, _, _ := scenario.HeaderLine(line); key == "providers" || strings.HasPrefix(line, "unquote ") {
			prepared.WriteString(line)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(small)) {
		prepared.WriteString("# providers: " + name + "\n")
	}
	lines += "env TF_CLI_ARGS_apply=-auto-approve TF_CLI_ARGS_destroy=-auto-approve\n? exec sh -c " + string(scenario.Quote(command)) + "\n"
	if s, err = s.Derive(prepared.String()+lines, s.Files); err != nil {
		return nil, err
	}
	return script.Check(s)
}

// targetFor returns the reported release, or the last before it, or with none the newest.
func (r *Repository) targetFor(ctx context.Context, reported release.Release) (runner.Target, error) {
	set := r.Versions
	if set.IsZero() {
		set = release.All(reported.IsTofu())
	}
	targets, err := r.Runner.Targets(ctx, set, false)
	if err != nil {
		return runner.Target{}, err
	}
	for _, t := range slices.Backward(targets) {
		if t.IsTofu() == reported.IsTofu() && (reported.IsZero() || release.Compare(t.Release, reported) <= 0) {
			return t, nil
		}
	}
	return targets[0], nil
}

// take gives a draft some steps, with their files and the edits between them. original maps the content of a file to what to
// take in its place.
func take(d *draft.Draft, steps []*tap.Step, original map[string][]byte) {
	content := func(data []byte) []byte {
		if before, ok := original[string(data)]; ok {
			return before
		}
		return data
	}
	layout, cwd, environ := record.NewLayout(steps), ".", map[string]string{}
	d.Steps, d.Files, d.Dir = nil, nil, layout.Name(steps[0].Dir, ".")
	for i, s := range steps {
		for _, e := range layout.Next(s) {
			kind := shell.Write
			if e.Data == nil {
				kind = shell.Remove
			}
			d.Steps = append(d.Steps, shell.Command{Kind: kind, Text: "edit " + e.Name, Name: e.Name, Value: string(content(e.Data))})
		}
		layout.Settle(s)
		if dir := layout.Name(s.Dir, "."); dir != cwd {
			to, _ := filepath.Rel(cwd, dir) // both are from the top
			d.Steps, cwd = append(d.Steps, shell.Command{Kind: shell.Chdir, Text: "cd " + to, Name: filepath.ToSlash(to)}), dir
		}
		for _, name := range slices.Sorted(maps.Keys(environ)) {
			if _, stays := s.Environ()[name]; !stays {
				d.Steps = append(d.Steps, shell.Command{Kind: shell.Unset, Text: "unset " + name, Name: name})
			}
		}
		for _, name := range slices.Sorted(maps.Keys(s.Environ())) {
			if now, isSet := environ[name]; !isSet || now != s.Environ()[name] {
				d.Steps = append(d.Steps, shell.Command{Kind: shell.Assign, Text: "export " + name, Name: name, Value: s.Environ()[name]})
			}
		}
		environ = s.Environ()
		var args []string
		for _, arg := range s.Args {
			isRepeated := arg == "-auto-approve" && slices.Contains(args, arg)
			if arg != "-no-color" && arg != "-get-plugins=false" && !strings.HasPrefix(arg, "-chdir=") && !isRepeated {
				args = append(args, strings.ReplaceAll(arg, s.Dir+"/", ""))
			}
		}
		command := shell.Run(args...)
		command.Stdin, command.MayFail = s.Stdin, s.Output.Exit != 0 && i < len(steps)-1
		d.Steps = append(d.Steps, command)
	}
	for _, name := range slices.Sorted(maps.Keys(layout.Initial)) {
		if text.IsText(layout.Initial[name]) {
			d.Files = append(d.Files, &draft.File{Name: name, Data: content(layout.Initial[name])})
		}
	}
}
