package scenario

import (
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/text"
)

// SandboxKey is the key of the header that sets Header.Sandbox. Like UnknownKey it is not among
// HeaderKeys: a line is this header only if its value is "required" or "optional".
const SandboxKey = "sandbox"

// SandboxLine is the header of every scenario that holds code which its user did not write as a scenario.
const SandboxLine = "# " + SandboxKey + ": " + required

// The values of the header. With optional, a person vouches for a scenario that import once drafted.
const required, optional = "required", "optional"

func isSandboxValue(value string) bool {
	return strings.EqualFold(value, required) || strings.EqualFold(value, optional)
}

// nearSandbox reports whether a comment was probably meant as SandboxLine. It then counts as that line,
// since a slip of the keyboard must not let a stranger's code out.
func nearSandbox(line string) bool {
	words := strings.FieldsFunc(strings.ToLower(line), func(r rune) bool { return r < 'a' || r > 'z' })
	if len(words) < 2 || text.Nearest(words[0], []string{SandboxKey}) == "" {
		return false
	}
	return text.Nearest(words[1], []string{required}) != "" || (len(words) == 2 && slices.Contains([]string{"true", "yes", "on"}, words[1]))
}

// draftedRE matches the comments that only import and triage write. They give away a draft that has no
// sandbox header, since it is from before there was one.
var draftedRE = text.Regexp(`(?m)^# (?:draft: unconfirmed|guessed: (?:which files|(?:types and |version and )?values$)|repair: |What \S+ does is taken to be right, and what |note: (?:` +
	strings.Join([]string{
		`\S+ is a stand-in(?:[,;] |$)`, `.*, which runs what its author chose;`, `\S+: the .* block is replaced by local state,`,
		`no (?:step|symptom|value) is given(?:[,;]| for var\.)`, `missing: the (?:release|module|file) `, `guessed (?:that|the|terraform) `,
		`\S+ is left out[:,] `, `\S+ is included; check it`, `\S+: required_version .* is removed,`, `this is not run, and is left as a comment`,
	}, "|") + `))`)

// symptomChecksRE matches the three lines that import writes for --symptom, which may be all that a folder's draft has to show.
var symptomChecksRE = text.Regexp(`(?m)^! stdout (.+)\n! stderr (.+)\n! diag (.+)$`)

func hasSymptomChecks(script string) bool {
	return slices.ContainsFunc(symptomChecksRE().FindAllStringSubmatch(script, -1), func(m []string) bool { return m[1] == m[2] && m[2] == m[3] })
}

// settleSandbox sets Header.Sandbox, from the header or else from the signs of a draft. A recording gives itself away too.
func (s *Scenario) settleSandbox() {
	for line := range strings.Lines(s.Script) {
		key, value, isHeader := HeaderLine(line)
		s.vouched = s.vouched || (key == SandboxKey && strings.EqualFold(value, optional))
		isComment := strings.HasPrefix(strings.TrimSpace(line), "#")
		s.Sandbox = s.Sandbox || (key == SandboxKey && strings.EqualFold(value, required)) || (!isHeader && isComment && nearSandbox(line))
	}
	s.Recorded = s.Recorded || slices.ContainsFunc(s.Files, func(f File) bool { return recording.Is(f.Data) })
	standins, _ := s.File("standin.hcl")
	s.Sandbox = s.Sandbox || (!s.vouched && (draftedRE().MatchString(s.Script) || hasSymptomChecks(s.Script) || draftedRE().Match(standins.Data)))
}

// Derive is Build for a scenario that is made from s. It needs the sandbox if s does.
func (s *Scenario) Derive(script string, files []File) (*Scenario, error) {
	derived, err := Build(s.Path, script, files)
	if err == nil && s.Sandbox && !derived.Sandbox {
		return derived.Confined()
	}
	return derived, err
}

// Confined returns the scenario with SandboxLine, in place of any other value of that header.
func (s *Scenario) Confined() (*Scenario, error) {
	kept := []string{SandboxLine + "\n"}
	for line := range strings.Lines(s.Script) {
		switch key, value, _ := HeaderLine(line); {
		case key != SandboxKey:
			kept = append(kept, line)
		case strings.EqualFold(value, required):
			return s, nil
		}
	}
	return Build(s.Path, strings.Join(kept, ""), s.Files)
}
