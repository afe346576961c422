package issue

import (
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var (
	// A marker is a line that only names a file, in a comment, between rules, after cat, or bare.
	markerRE = text.Regexp(`(?i)^\s*((?:#|//|/\*|--|==|\*\*)[-#/*=> \t]*(?:(?:in|the|(?:\$ )?cat|file(?: ?name)?|contents? of|path|from|root|module|new|updated|step \d+)[:,.]? +)*)?` +
		"[`\"']?(" + fileName + ")[`\"']?" + `( +(?:file|contents?))?:?( *[(\[].{0,60}[)\]]| +- .{0,60})?[-#/*=<: \t]*$`)
	catRE     = text.Regexp(`^(?:cat|type|bat) +(` + fileName + `)$`)
	dividerRE = text.Regexp(`(?i)^(?:#|//)[-#/= ]*(?:(?:in )?(?:the )?(?:root|parent|child|sub|calling)[ -]?module|before|after|step \d+)\W*$`)
)

// A segment is the part of a block of code between two markers.
type segment struct{ marker, name, lead, text string }

// segments divides a block that holds several files.
func segments(text string) []segment {
	all := []segment{{}}
	var body strings.Builder
	next := func(s segment) {
		if last := &all[len(all)-1]; strings.TrimSpace(body.String()) == "" && last.marker == "" {
			*last = s
		} else {
			last.text = body.String()
			all = append(all, s)
		}
		body.Reset()
	}
	depth, inCat := 0, false
	for line := range strings.Lines(text) {
		trimmed := strings.TrimRight(line, " \t\n")
		name, lead, command, prompted := "", "", "", false
		if len(trimmed) < 300 && (inCat || strings.Contains(trimmed, ".")) {
			command, prompted = shell.CutPrompt(trimmed)
			if m := marker(trimmed); m != nil {
				name, lead = m[2], trimmed
			}
		}
		switch m := catRE().FindStringSubmatch(command); {
		case m != nil && (prompted || depth <= 0):
			next(segment{marker: line, name: m[1]})
			depth, inCat = 0, true
		case inCat && prompted:
			next(segment{marker: line})
			depth, inCat = 0, false
		case name != "" && (depth <= 0 || (tfconfig.IsConfig(name) && line[0] != ' ' && line[0] != '\t')):
			// A script's name follows its #! line.
			if shebang := body.String(); strings.HasPrefix(shebang, "#!") && strings.Count(shebang, "\n") == 1 {
				all[len(all)-1].name = name
				continue
			}
			next(segment{marker: line, name: name, lead: lead})
			depth, inCat = 0, false
		case depth <= 0 && len(trimmed) < 80 && dividerRE().MatchString(trimmed) && (body.Len() > 0 || all[len(all)-1].name == ""):
			next(segment{marker: line, lead: trimmed})
		default:
			depth += nesting(line)
			body.WriteString(line)
		}
	}
	all[len(all)-1].text = body.String()
	return all
}

// marker returns the submatches of markerRE. A name with no sign before it must be Terraform's.
func marker(line string) []string {
	if !strings.Contains(line, ".tf") && !strings.ContainsAny(line, "#/-*") && !strings.Contains(line, "==") {
		return nil
	}
	if m := markerRE().FindStringSubmatch(line); m != nil && (m[1] != "" || strings.Contains(m[2], ".tf")) {
		return m
	}
	return nil
}

// piece returns the file in a segment, or nil if it holds none.
func (s segment) piece() *piece {
	name := strings.ReplaceAll(s.name, `\`, "/")
	if strings.TrimSpace(s.text) == "" {
		return nil
	}
	p := newPiece(name, s.text)
	switch {
	case p == nil && name != "" && !tfconfig.IsConfig(name):
		p = &piece{name: name, text: strings.Trim(s.text, "\n") + "\n"}
	case p == nil && name != "" && configStartRE().MatchString(firstCode(uncommented(s.text))):
		p = &piece{kind: config, name: name, text: s.text}
	case p == nil:
		return nil
	case name == "" || !p.suits(name):
		p.name = p.nameIn(s.lead)
	}
	p.lead = s.lead
	return p
}
