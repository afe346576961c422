package observe

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfrepro/tfrepro/internal/text"
)

// A Diagnostic is an error or a warning that Terraform printed. Its texts are flattened.
type Diagnostic struct {
	Warning bool   `json:"warning,omitempty"`
	Summary string `json:"summary"`
	// Detail is the explanation, without the quoted source and the values shown under it.
	Detail string `json:"detail,omitempty"`
	// Compact says that the detail was not printed, because of -compact-warnings.
	Compact bool `json:"compact,omitempty"`
	// File and Line say where in the configuration it is, and Address which resource it is about.
	// Each is zero if Terraform did not say.
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Address string `json:"address,omitempty"`
	// Block is the head of the block around that place, such as resource "a" "b".
	Block string `json:"-"`
}

// String returns the diagnostic on one line.
func (d Diagnostic) String() string {
	severity := "Error: "
	if d.Warning {
		severity = "Warning: "
	}
	return strings.TrimSpace(severity + d.Summary + " " + d.Detail)
}

// Trailer matches the lines with which Terraform goes on after a diagnostic. One that has no box
// lasts until such a line, or until another begins.
const Trailer = `^(Apply complete!|Destroy complete!|Success! |Failure! |Plan: |No changes\.|Outputs:$|Changes to Outputs:|` +
	`Import successful!|Saved the plan|Note: |Planning failed\.|An execution plan|Do you (really )?want|──|-{20}|` +
	`(Terraform|OpenTofu) (has been successfully|used the selected|will perform|planned the following|left the following)|` +
	`\S+: (Creating|Refreshing state|Reading|Destroying|Modifying)\.\.\.|.*\.\.\. (pass|fail|skip|tearing down)$)`

var (
	headingRE  = text.Regexp(`^\s{0,4}(Error|Warning): (.*)$`)
	trailerRE  = text.Regexp(Trailer)
	locationRE = text.Regexp(`^\s+(?:on (.*?) line (\d+)(?:, in (.*):|.*)|with (\S+(?:\[".*"\])?),|\(source code not available\))$`)
	// With -compact-warnings, each is a line under this heading, and perhaps one more with its place.
	compactRE = text.Regexp(`Warnings:\r?\n\r?\n((?:(?:- |  ).*\n)+)`)
)

// Diagnostics finds the diagnostics in one output stream, in the form for people or that of -json.
func Diagnostics(output string) []Diagnostic {
	if !strings.Contains(output, "Error") && !strings.Contains(output, "Warning") && !strings.Contains(output, `"diagnostic`) {
		return nil
	}
	var (
		found      []Diagnostic
		detail     []string
		open       bool // the last diagnostic is still being read
		boxed      bool
		inSnippet  bool
		afterBlank bool
	)
	finish := func() {
		if open {
			found[len(found)-1].Detail = Flatten(detail...)
		}
		open, detail, inSnippet = false, nil, false
	}
	output = text.StripColour(output)
	for raw := range strings.Lines(output) {
		raw = strings.TrimRight(raw, " \t\r\n")
		line, inBox := strings.CutPrefix(strings.TrimLeft(raw, " "), "│")
		line = strings.TrimPrefix(line, " ")
		if !inBox || (open && !boxed) {
			line, inBox = raw, false
		}
		if m := headingRE().FindStringSubmatch(line); m != nil && !inSnippet {
			finish()
			found = append(found, Diagnostic{Warning: m[1] == "Warning", Summary: Flatten(m[2])})
			open, boxed = true, inBox
			continue
		}
		switch {
		case strings.HasPrefix(line, `{"@`):
			finish()
			found = append(found, jsonDiagnostics(line)...)
		case !open:
		case line == "":
			inSnippet = false
		case strings.HasPrefix(line, "╵"), boxed && !inBox, !boxed && !inSnippet && afterBlank && trailerRE().MatchString(line):
			finish()
		case inSnippet, len(detail) == 0 && locationRE().MatchString(line):
			found[len(found)-1].locate(line)
			inSnippet = true
		default:
			detail = append(detail, line)
		}
		afterBlank = line == ""
	}
	finish()
	if len(found) == 0 && strings.HasPrefix(output, "{") {
		return jsonDiagnostics(output)
	}
	for _, list := range compactRE().FindAllStringSubmatch(output, -1) {
		for entry := range strings.SplitSeq("\n"+list[1], "\n- ") {
			if summary, place, _ := strings.Cut(entry, "\n"); summary != "" {
				found = append(found, Diagnostic{Warning: true, Summary: Flatten(summary), Compact: true})
				found[len(found)-1].locate(strings.TrimRight(place, "\r\n"))
			}
		}
	}
	return found
}

// locate takes the file, the line or the address from a line that says where a diagnostic is.
func (d *Diagnostic) locate(line string) {
	if m := locationRE().FindStringSubmatch(line); m != nil {
		number, _ := strconv.Atoi(m[2])
		d.File, d.Line, d.Address = cmp.Or(d.File, inWork(m[1])), cmp.Or(d.Line, number), cmp.Or(d.Address, m[4])
		d.Block = cmp.Or(d.Block, m[3])
	}
}

// jsonDiagnostics reads one message of the -json stream, or the output of validate -json.
func jsonDiagnostics(content string) []Diagnostic {
	var message struct {
		Diagnostic  *tfjson.Diagnostic
		Diagnostics []tfjson.Diagnostic
	}
	if json.Unmarshal([]byte(content), &message) != nil {
		return nil
	}
	if message.Diagnostic != nil {
		message.Diagnostics = append(message.Diagnostics, *message.Diagnostic)
	}
	var found []Diagnostic
	for _, d := range message.Diagnostics {
		at := cmp.Or(d.Range, &tfjson.Range{})
		found = append(found, Diagnostic{
			Warning: d.Severity == tfjson.DiagnosticSeverityWarning, Summary: Flatten(d.Summary), Detail: Flatten(d.Detail),
			File: inWork(at.Filename), Line: at.Start.Line, Address: d.Address,
		})
	}
	return found
}

var forgetWarningRE = text.Regexp(`^(?:Some objects will no longer be managed|Resource (?:going to|will) be removed from the state)`)

// restatesPlan reports whether a warning only says what the plan's actions do. Each product has its own words for that.
func (d Diagnostic) restatesPlan() bool { return d.Warning && forgetWarningRE().MatchString(d.Summary) }
