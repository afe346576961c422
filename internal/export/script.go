package export

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

const usage = `#
# Run it with: sh repro.sh. It works on a temporary copy of the files, and exits 0 for ok, 1 for
# the bug and 125 if it cannot tell. TERRAFORM names the binary; ` + Library + ` has the rest.
trap 'exit 125' EXIT
# shellcheck source=` + Library + `
. "$(dirname -- "$0")/` + Library + `"
`

const libraryHeading = `# What ` + Script + ` needs to run its steps and judge them. Written by tfrepro export.
#
#   TERRAFORM            the binary to test; by default terraform, or else tofu, on PATH
#   TF_CLI_CONFIG_FILE   settings that name a provider mirror; by default ~/.terraformrc
#   REPRO_PLUGIN_DIR     a folder of providers, for 0.12; by default ~/.terraform.d/plugins
#   REPRO_ANY_RELEASE=1  run also on a release outside those that the scenario requires
#
# Patterns are POSIX regular expressions, as awk -v reads them.
# shellcheck shell=sh disable=SC1003,SC2015,SC2016,SC2034,SC2119,SC2120,SC2317,SC2329 # text is quoted on purpose; functions are called by name
`

// comment returns a user's text as a shell comment of one line.
func comment(s string) string { return "# " + strings.Join(strings.Fields(text.Plain(s)), " ") }

func heading(p *script.Program) string {
	s := "#!/bin/sh\n"
	lines := [][2]string{{"Reproduces", cmp.Or(p.Title, p.PublicName())}, {"Issue", p.Issue}, {"Requires", p.Requires.String()}}
	for _, symptom := range p.Symptoms {
		lines = append(lines, [2]string{"Symptom", symptom.String()})
	}
	if p.Sandbox {
		lines = append(lines, [2]string{"Not confined", "this script runs the configuration as you. tfrepro run would confine it."})
	}
	for _, line := range lines {
		if line[1] != "" {
			s += comment(line[0]+": "+line[1]) + "\n"
		}
	}
	return s
}

// reproScript returns Script and Library for files that lie in folder, or else what stands in their way.
func reproScript(p *script.Program, folder string) (content, library string, obstacles []string) {
	if len(p.Standins.Providers) > 0 {
		obstacles = append(obstacles, "the scenario declares a stand-in provider, which only tfrepro can serve")
	}
	required := "true"
	if !p.Requires.IsZero() {
		var err error
		if required, err = releaseTest(p.Requires); err != nil {
			obstacles = append(obstacles, "requires: "+err.Error())
		}
	}
	symptomTest, err := symptomTest(p.Symptoms)
	if err != nil {
		obstacles = append(obstacles, err.Error())
	}
	own := func(pattern string) string { // the harness's own patterns all have a POSIX form
		ere, err := toERE(pattern)
		if err != nil {
			obstacles = append(obstacles, err.Error())
		}
		return ere
	}
	notFetched, notApproved := own(observe.NotFetchedPattern), own(observe.NotApprovedPattern)
	trailer, faults := own(observe.Trailer), own(machineFaults(p))
	t := newTranslator(p)
	steps, more := t.steps()
	obstacles = append(obstacles, more...)
	if len(obstacles) > 0 {
		return "", "", obstacles
	}

	content = heading(p) + usage + "\nsteps() {\n" + steps + "}\n\nmain \"$@\"\n"
	var b strings.Builder
	b.WriteString(libraryHeading)
	function := func(name, body string) { fmt.Fprintf(&b, "\n%s() {\n%s}\n", name, body) }
	for _, name := range slices.Sorted(maps.Keys(t.checks)) {
		function(name, t.checks[name])
	}
	function("judge", "  # The first rule that applies decides.\n"+judgeFunction())
	function("symptom", "  "+symptomTest+"\n")
	function("required", "  "+required+"\n")
	function("files", copyCommands(p))
	function("check_pins", pinCommands(p))
	b.WriteString("\n")
	for _, setting := range [][2]string{
		{"files_folder", folder},
		{"requires", p.Requires.String()},
		{"timeout", fmt.Sprint(int64(math.Ceil(p.Timeout.Seconds())))},
		{"repeat", fmt.Sprint(p.Repeat)},
		{"faithful", flag(p.Faithful)},
		{string(runner.HasSymptom), flag(p.HasSymptom())},
		{string(runner.Positive), flag(observe.AnyPositive(p.Symptoms))},
		{"not_fetched", notFetched},
		{"not_approved", notApproved},
		{"trailer", trailer},
		{"machine_faults", faults},
		{"min_free_kb", fmt.Sprint(runner.MinFreeSpace >> 10)},
		{"uses_providers", flag(len(p.Needs)+len(p.Providers) > 0)},
		{"has_guesses", flag(guess.In(p.Scenario))},
		{"unconfirmed", flag(p.Unconfirmed)},
	} {
		fmt.Fprintf(&b, "%s=%s\n", setting[0], text.ShellQuote(setting[1]))
	}
	parts, err := runtime(content+b.String(), t.optional)
	if err != nil {
		return "", "", []string{"the steps have no form in a POSIX shell: " + err.Error()}
	}
	return content, strings.TrimSuffix(b.String(), "\n") + parts, nil
}

func flag(set bool) string {
	if set {
		return "1"
	}
	return ""
}

// symptomTest returns the shell's form of observe.Holds.
func symptomTest(symptoms []observe.Symptom) (string, error) {
	if len(symptoms) == 0 {
		return "false", nil
	}
	var tests, inOwnWords []string
	hangDeclared := false
	for _, s := range symptoms {
		negated, body := s.Parts()
		test, own := `[ -n "$crashed" ]`, "true"
		if body == observe.Hang {
			test, hangDeclared = `[ -n "$hung" ]`, true
		} else if body != observe.Crash {
			ere, err := toERE(body)
			if err != nil {
				return "", fmt.Errorf("the symptom %.80q has no POSIX form: %w", s, err)
			}
			test, own = text.ShellJoin("printed", ere), text.ShellJoin("not_only_quoted", ere)
		}
		if negated {
			test = "! " + test
		} else {
			inOwnWords = append(inOwnWords, own)
		}
		tests = append(tests, test)
	}
	if inOwnWords != nil {
		tests = append(tests, "{ "+strings.Join(inOwnWords, " || ")+"; }")
	}
	if !hangDeclared {
		tests = append(tests, `[ -z "$hung" ]`)
	}
	return strings.Join(tests, " &&\n    "), nil
}

// machineFaults returns a pattern for the runner's signs of trouble, and for those of a registry
// that is out of reach, which the runner never meets.
func machineFaults(p *script.Program) string {
	patterns := slices.DeleteFunc([]string{
		"could not connect to registry", "registry service unreachable", "failed to request discovery document", "error installing provider",
	}, func(pattern string) bool { return strings.Contains(strings.ToLower(p.Script), pattern) })
	for _, sign := range observe.Signs() {
		if !runner.IsAbout(p, sign) {
			patterns = append(patterns, sign.Patterns...)
		}
	}
	return strings.Join(patterns, "|")
}

func copyCommands(p *script.Program) string {
	var b strings.Builder
	for _, f := range p.Files {
		b.WriteString("  " + text.ShellJoin("copy", f.Name) + "\n")
	}
	return orNothing(b.String())
}

// pins returns the versions that the providers header demands, by the provider's name.
func pins(p *script.Program) map[string][]string {
	versions := map[string][]string{}
	for _, pin := range p.Providers {
		if name := path.Base(pin.Source); pin.Version != "" {
			versions[name] = append(versions[name], pin.Version)
		}
	}
	return versions
}

func pinCommands(p *script.Program) string {
	var b strings.Builder
	versions := pins(p)
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		b.WriteString("  pinned " + text.ShellJoin(append([]string{name}, versions[name]...)...) + "\n")
	}
	return orNothing(b.String())
}

func orNothing(body string) string {
	if body == "" {
		return "  :\n"
	}
	return body
}

// refusingScript returns the repro.sh of a scenario that only tfrepro can run.
func refusingScript(p *script.Program, explanation string) string {
	return heading(p) + "# shellcheck disable=SC1003,SC2016 # text is quoted on purpose\n" +
		"printf '%s' " + text.ShellQuote("cannot tell: "+explanation) + "\nexit 125\n"
}
