package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

var nameRE = text.Regexp(`^[A-Za-z_]\w*$`)

// A transcriber writes the script, as the subject's release ran it, as commands to type.
// What has no such form becomes a comment.
type transcriber struct {
	Findings
	lines []string
	// ran holds the lines of the scenario whose programs ran on the subject.
	ran map[int]bool
	// stdin is the redirection for the next program, and odd the variables that only env can set.
	stdin string
	odd   []string
	// program is the index in lines of the last program.
	program  int
	usesWork bool
}

// shellSteps returns the steps up to the line that failed.
func (f Findings) shellSteps() string {
	t := &transcriber{Findings: f, program: -1, ran: map[int]bool{}}
	for _, s := range f.Subject.Steps {
		t.ran[s.Line] = true
	}
	for _, l := range f.Program.Steps {
		if l.Number > f.Subject.Line {
			break
		}
		applies, unsure := t.applies(l)
		if !applies {
			continue
		}
		if len(unsure) > 0 {
			t.lines = append(t.lines, "# the next step only where "+strings.Join(unsure, " ")+" holds")
		}
		t.add(l)
		if l.Number == f.Subject.Line {
			t.lines = append(t.lines, "# ^ the bug shows here")
		}
	}
	if t.usesWork {
		t.lines = slices.Insert(t.lines, 0, `WORK=$PWD`)
	}
	return strings.Join(t.lines, "\n")
}

// applies reports whether the line ran on the subject, and returns the conditions that it cannot settle.
func (t *transcriber) applies(l script.Step) (applies bool, unsure []string) {
	if l.Number == t.Subject.Line {
		return true, nil
	}
	if l.Program != nil && !l.Background {
		return t.ran[l.Number], nil
	}
	if l.Command == "skip" || l.Command == "stop" { // the run went past it
		return false, nil
	}
	for i, c := range l.When {
		if holds, known := c.Holds(t.Subject.Build.Release, nil); !known {
			unsure = append(unsure, l.Conditions[i].String())
		} else if !holds {
			return false, nil
		}
	}
	return true, unsure
}

func (t *transcriber) words(words []scenario.Word) []string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = script.ShellWord(script.ExpandKnown(w, nil), func(name string) string {
			t.usesWork = t.usesWork || name == "WORK"
			if nameRE().MatchString(name) {
				return `"${` + name + `}"`
			}
			return `"$(printenv ` + text.ShellQuote(name) + `)"`
		})
	}
	return quoted
}

func (t *transcriber) add(l script.Step) {
	if l.Program != nil {
		t.addProgram(l)
		return
	}
	write := func(words ...string) { t.lines = append(t.lines, strings.Join(words, " ")) }
	switch l.Command {
	case "env":
		for i, entry := range t.words(l.Args) {
			if name, _, ok := strings.Cut(l.Args[i].Literal(), "="); ok && nameRE().MatchString(name) {
				write("export", entry)
			} else if ok {
				t.odd = append(t.odd, entry)
			}
		}
	case "stdin":
		t.stdin = "<" + t.files(l.Args)[0]
	case "symlink":
		words := t.words(l.Args)
		write("ln -s", words[2], words[0])
	case "unquote", "unix2dos":
		filter := map[string]string{"unquote": `sed 's/^>//'`, "unix2dos": `awk '{ printf "%s\r\n", $0 }'`}[l.Command]
		for _, file := range t.words(l.Args) {
			write(filter, "<"+file, ">"+file+".new", "&& mv", file+".new", file)
		}
	case "wait":
		write("wait")
	case "kill":
		if slices.Contains(l.Args, "-INT") {
			write("kill -INT $!")
		} else {
			write("kill -KILL $!")
		}
	case "remote-set", "remote-delete":
		write("# outside Terraform:", l.Bare())
	case "ttyin":
		write("# type into the next program:", string(l.Args[len(l.Args)-1]))
	default:
		if l.ShellCommand() != "" {
			write(append([]string{l.ShellCommand()}, t.files(l.Args)...)...)
		} else {
			write("# expected:", cmp.Or(l.English(), l.Bare()))
		}
	}
}

// files has the last program write the streams that stand among the sources to files of their names.
func (t *transcriber) files(args []scenario.Word) []string {
	for _, arg := range args {
		redirection, isStream := map[scenario.Word]string{"stdout": " >stdout", "stderr": " 2>stderr"}[arg]
		if isStream && t.program >= 0 && !strings.Contains(t.lines[t.program], redirection) {
			command, background := strings.CutSuffix(t.lines[t.program], " &")
			t.lines[t.program] = command + redirection
			if background {
				t.lines[t.program] += " &"
			}
		}
	}
	return t.words(args)
}

func (t *transcriber) addProgram(l script.Step) {
	words, on := t.words(l.Program), cmp.Or(l.On, t.Subject.Build.Release)
	if !l.On.IsZero() {
		t.lines = append(t.lines, "# the next step with "+productName(on))
	}
	if l.Terraform != nil {
		words[0] = "terraform"
		if on.IsTofu() {
			words[0] = "tofu"
		}
	}
	if len(t.odd) > 0 {
		words = slices.Concat([]string{"env"}, t.odd, words)
	}
	if t.stdin != "" {
		words, t.stdin = append(words, t.stdin), ""
	}
	if l.Background {
		words = append(words, "&")
	}
	t.program = len(t.lines)
	t.lines = append(t.lines, strings.Join(words, " "))
	if l.Prefix == "!" {
		t.lines = append(t.lines, "# expected: that fails")
	}
}
