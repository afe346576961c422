package intake_test

import (
	"errors"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

// A stack is a project in testdata/stacks, with what its import and a run of its draft must give.
// The archive starts with a sentence and a blank line. Each line after those is one of:
//
//	folder DIR       the folder to import; the default is the top
//	step COMMAND     as --step; the default is apply
//	symptom REGEXP   as --symptom
//	state            as --include-state
//	run-provisioners as --run-provisioners
//	env NAME=VALUE   in the user's environment
//	releases LIST    where the draft runs; the default is 1.15.5
//	verdict VERDICT  what each run gives
//	output TEXT      in what the steps print
//	message TEXT     in the verdict's message
//	draft TEXT       in the draft, or after "!draft" not in it
//	blames TEXT      on the line of the draft that the verdict's message names
type stack struct {
	files    map[string]string
	folder   string
	options  intake.Options
	releases []string
	verdict  result.Verdict
	draft    shape
	blames   string

	outputs, messages []string
}

func readStack(t *testing.T, path string) stack {
	t.Helper()
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	s := stack{files: map[string]string{}, releases: []string{"1.15.5"}}
	for _, f := range archive.Files {
		s.files[f.Name] = string(f.Data)
	}
	_, settings, _ := strings.Cut(string(archive.Comment), "\n\n")
	for line := range strings.Lines(settings) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), " "); key {
		case "folder":
			s.folder = value
		case "step":
			s.options.Steps = append(s.options.Steps, value)
		case "symptom":
			s.options.Symptoms = append(s.options.Symptoms, value)
		case "state":
			s.options.Project.State = true
		case "run-provisioners":
			s.options.Project.RunProvisioners = true
		case "env":
			s.options.Project.Environ = append(s.options.Project.Environ, value)
		case "releases":
			s.releases = strings.Fields(value)
		case "verdict":
			s.verdict = result.Verdict(value)
		case "output":
			s.outputs = append(s.outputs, value)
		case "message":
			s.messages = append(s.messages, value)
		case "draft":
			s.draft.has = append(s.draft.has, value)
		case "!draft":
			s.draft.lacks = append(s.draft.lacks, value)
		case "blames":
			s.blames = value
		default:
			t.Fatalf("%s: unknown line %q", path, line)
		}
	}
	return s
}

// check imports the stack, and runs its draft.
func (s stack) check(t *testing.T) {
	t.Helper()
	imported := importPath(t, filepath.Join(writeFolder(t, s.files), s.folder), s.options)
	for _, name := range s.releases {
		got, printed := verdict(t, imported, name), ""
		for _, step := range got.Steps {
			printed += step.Output()
		}
		if got.Verdict != s.verdict {
			t.Errorf("%s on %s, want %s: %s", got.Verdict, name, s.verdict, got.Message)
		}
		for _, want := range s.outputs {
			if !strings.Contains(observe.Flatten(printed), want) {
				t.Errorf("the output on %s lacks %q", name, want)
			}
		}
		for _, want := range s.messages {
			if !strings.Contains(got.Message, want) {
				t.Errorf("the message on %s lacks %q: %s", name, want, got.Message)
			}
		}
		if line := blamedLine(t, imported, got.Message); !strings.Contains(line, s.blames) {
			t.Errorf("the message on %s names the line %q, want one with %q: %s", name, line, s.blames, got.Message)
		}
		if t.Failed() {
			t.Log(printed)
			break
		}
	}
	s.draft.check(t, imported)
}

var blameRE = regexp.MustCompile(`on line (\d+) of (\S+) \(line (\d+) of the scenario\)`)

// blamedLine returns the line of a draft that a message names, or "". Both its numbers must lead to it.
func blamedLine(t *testing.T, imported intake.Result, message string) string {
	t.Helper()
	m := blameRE.FindStringSubmatch(message)
	if m == nil {
		return ""
	}
	line := func(data []byte, number string) string {
		n, _ := strconv.Atoi(number)
		return strings.Split(string(data), "\n")[n-1]
	}
	file, _ := imported.Scenario.File(m[2])
	inFile, inScenario := line(file.Data, m[1]), line(imported.Scenario.Format(), m[3])
	if inFile != inScenario {
		t.Errorf("the message names both %q and %q", inFile, inScenario)
	}
	return inFile
}

func openStore(t testing.TB, config store.Config) *store.Store {
	t.Helper()
	session := &proc.Session{}
	s := store.Open(config, session)
	t.Cleanup(func() {
		if err := errors.Join(s.Close(), session.Close()); err != nil {
			t.Error(err)
		}
	})
	return s
}

func TestStacks(t *testing.T) {
	paths, err := filepath.Glob("testdata/stacks/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatal("no stacks", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			s := readStack(t, path)
			s.options.Store = openStore(t, testenv.Binaries(t))
			s.check(t)
		})
	}
}
