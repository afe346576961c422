package render

import (
	"encoding/xml"
	"io"

	"github.com/tfrepro/tfrepro/internal/result"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Seconds float32    `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Skipped *junitNote `xml:"skipped"`
	Output  string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Body    string `xml:",chardata"`
}

func (c *junitCounts) add(r result.Result) {
	c.Tests++
	switch {
	case r.Verdict == result.Skip, r.Verdict == result.Error && !r.Surprise():
		c.Skipped++
	case r.Verdict == result.Error:
		c.Errors++
	case r.Surprise():
		c.Failures++
	}
}

// JUnit writes a suite for each scenario and a case for each release. A bug that was expected passes.
func JUnit(w io.Writer, results []result.Result) error {
	results = public(results)
	report := struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []junitSuite `xml:"testsuite"`
	}{junitCounts: junitCounts{Name: "tfrepro"}}
	for _, row := range newMatrix(results).Rows {
		suite := junitSuite{junitCounts: junitCounts{Name: row.Name}}
		for _, r := range row.Cells {
			if r == nil {
				continue
			}
			c := junitCase{Name: r.Build.Core().String(), Class: row.Name, Seconds: float32(int(r.Seconds*1000)) / 1000}
			switch {
			case r.Verdict == result.Skip:
				c.Skipped = &junitNote{Message: r.Message}
			case r.Verdict == result.Error && !r.Surprise():
				c.Skipped = &junitNote{headline(*r), Transcript(*r)}
			case r.Verdict == result.Error:
				c.Error = &junitNote{headline(*r), Transcript(*r)}
			case r.Surprise():
				c.Failure = &junitNote{headline(*r), Transcript(*r)}
			default:
				c.Output = headline(*r)
			}
			suite.add(*r)
			report.add(*r)
			suite.Cases = append(suite.Cases, c)
		}
		report.Suites = append(report.Suites, suite)
	}
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	if err := encoder.Encode(report); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}
