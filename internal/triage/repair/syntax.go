package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/intake/infer"
	"github.com/tfrepro/tfrepro/internal/text"
)

var (
	elisionRE = text.Regexp(`,?\s*` + english.Elision)
	valueRE   = text.Regexp(`^(\s*"?([\w-]+)"?\s*=\s*)` + english.Elision + `(,?\s*)$`)
)

// setLine replaces the line at the place.
func (s *site) setLine(with ...string) {
	s.write(strings.Join(slices.Replace(strings.Split(s.source, "\n"), s.line-1, s.line, with...), "\n"))
}

func (s *site) text() string { return strings.Split(s.source, "\n")[s.line-1] }

// placeholder deals with "..." and "<your value>", where they keep a file from being parsed.
func (s *site) placeholder() string {
	if s.path == "" || !elisionRE().MatchString(s.text()) {
		return ""
	}
	line := s.text()
	if m := valueRE().FindStringSubmatch(line); m != nil {
		s.setLine(m[1] + infer.Example(cty.String, m[2]) + m[3])
		return fmt.Sprintf("made up the value of %s in %s, which the report leaves out", m[2], s.path)
	}
	s.setLine(elisionRE().ReplaceAllString(line, ""))
	return fmt.Sprintf("removed %s from %s", strings.Trim(elisionRE().FindString(line), ", \t"), s.path)
}

// unclosed closes a block that was cut off.
func (s *site) unclosed() string {
	if s.write == nil || strings.Count(s.source, "{") <= strings.Count(s.source, "}") {
		return ""
	}
	s.write(s.source + "}\n")
	return "closed a block at the end of " + s.File
}

// stray removes a line that is no configuration. Old releases say the same of a block that is not closed.
func (s *site) stray() string {
	if s.path == "" {
		return s.unclosed()
	}
	line := strings.TrimSpace(s.text())
	if line == "" || strings.ContainsAny(line, "={") || (line == "}" && strings.Count(s.source, "{") >= strings.Count(s.source, "}")) {
		return s.unclosed()
	}
	s.setLine()
	return fmt.Sprintf("removed a line from %s that is no configuration: %.80s", s.path, line)
}
