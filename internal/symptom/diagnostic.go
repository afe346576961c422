package symptom

import (
	"encoding/json"
	"regexp"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// A Diagnostic is an error or a warning that Terraform printed. Its texts are flattened.
type Diagnostic struct {
	Warning bool
	Summary string
	// Detail is the explanation, without the quoted source and the values shown under it.
	Detail string
	// Address is the resource that the diagnostic is about, if it names one.
	Address string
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
	`(Terraform|OpenTofu) (has been successfully|used the selected|will perform|planned the following)|` +
	`\S+: (Creating|Refreshing state|Reading|Destroying|Modifying)\.\.\.|.*\.\.\. (pass|fail|skip|tearing down)$)`

var (
	headingRE  = regexp.MustCompile(`^\s{0,4}(Error|Warning): (.*)$`)
	trailerRE  = regexp.MustCompile(Trailer)
	locationRE = regexp.MustCompile(`^\s+(on .* line \d+.*|with \S+,|\(source code not available\))$`)
)

// Diagnostics finds the diagnostics in one output stream, in the form for people or that of -json.
func Diagnostics(output string) []Diagnostic {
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
	output = StripColour(output)
	for raw := range strings.Lines(output) {
		raw = strings.TrimRight(raw, " \t\r\n")
		line, inBox := strings.CutPrefix(strings.TrimLeft(raw, " "), "│")
		line = strings.TrimPrefix(line, " ")
		if !inBox || (open && !boxed) {
			line, inBox = raw, false
		}
		if m := headingRE.FindStringSubmatch(line); m != nil && !inSnippet {
			finish()
			found = append(found, Diagnostic{Warning: m[1] == "Warning", Summary: Flatten(m[2])})
			open, boxed = true, inBox
			continue
		}
		switch {
		case strings.HasPrefix(line, `{"@level"`):
			finish()
			found = append(found, jsonDiagnostics(line)...)
		case !open:
		case line == "":
			inSnippet = false
		case strings.HasPrefix(line, "╵"), boxed && !inBox, !boxed && !inSnippet && afterBlank && trailerRE.MatchString(line):
			finish()
		case inSnippet, len(detail) == 0 && locationRE.MatchString(line):
			if address, ok := strings.CutPrefix(strings.TrimSpace(line), "with "); ok && !inSnippet {
				found[len(found)-1].Address = strings.TrimSuffix(address, ",")
			}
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
	return found
}

// jsonDiagnostics reads one message of the -json stream, or the output of validate -json.
func jsonDiagnostics(text string) []Diagnostic {
	var message struct {
		Diagnostic  *tfjson.Diagnostic
		Diagnostics []tfjson.Diagnostic
	}
	if json.Unmarshal([]byte(text), &message) != nil {
		return nil
	}
	if message.Diagnostic != nil {
		message.Diagnostics = append(message.Diagnostics, *message.Diagnostic)
	}
	var found []Diagnostic
	for _, d := range message.Diagnostics {
		found = append(found, Diagnostic{
			Warning: d.Severity == tfjson.DiagnosticSeverityWarning,
			Summary: Flatten(d.Summary),
			Detail:  Flatten(d.Detail),
		})
	}
	return found
}
