package result

// A Source is a scenario as a page shows it, and so as it may be posted.
type Source struct {
	// Script is the text before the first file. Its lines have the numbers that results give.
	Script string       `json:"script,omitempty"`
	Files  []SourceFile `json:"files,omitempty"`
	// Redacted says that secrets were replaced in it.
	Redacted bool `json:"redacted,omitempty"`
	// Private marks a recording that is not anonymised. Nothing of it is here.
	Private bool `json:"private,omitempty"`
}

// A SourceFile is one file of a Source.
type SourceFile struct {
	Name string `json:"name"`
	Text string `json:"text,omitempty"`
	// Omitted says why the text is not here, or is "".
	Omitted string `json:"omitted,omitempty"`
}

// Sources holds each scenario's source by its name. Stored results may have none.
type Sources map[string]Source

// HasPrivate reports whether one of the scenarios is a recording that is not anonymised.
func (s Sources) HasPrivate() bool {
	for _, source := range s {
		if source.Private {
			return true
		}
	}
	return false
}

// MergeSources joins the sources of some documents. Where they disagree, a private one stays private.
func MergeSources(documents []Document) Sources {
	merged := Sources{}
	for _, d := range documents {
		for name, source := range d.Sources {
			if _, seen := merged[name]; !seen || source.Private {
				merged[name] = source
			}
		}
	}
	return merged
}

// A Redaction holds the texts of a result with its scenario's secrets replaced. It is stored beside
// them because merge does not have the scenario, and so cannot know its secrets.
type Redaction struct {
	Title   string `json:"title,omitempty"`
	Text    string `json:"text,omitempty"`
	Message string `json:"message,omitempty"`
	// Steps have their output and how they ended, and no diagnostics or documents.
	Steps []Step `json:"steps,omitempty"`
}

// Redact sets r.Redacted, if scrub changes any of the result's texts.
func (r *Result) Redact(scrub func(string) string) {
	changed := false
	clean := func(s string) string {
		scrubbed := scrub(s)
		changed = changed || scrubbed != s
		return scrubbed
	}
	redaction := &Redaction{Title: clean(r.Title), Text: clean(r.Text), Message: clean(r.Message)}
	for _, s := range r.Steps {
		step := Step{Line: s.Line, Command: clean(s.Command), Stdout: clean(s.Stdout), Stderr: clean(s.Stderr), Seconds: s.Seconds, Implied: s.Implied}
		step.Exit, step.Crashed, step.Panic = s.Exit, s.Crashed, clean(s.Panic)
		redaction.Steps = append(redaction.Steps, step)
	}
	if changed {
		r.Redacted = redaction
	}
}

// Public returns the result with the texts that a page shows.
func (r Result) Public() Result {
	if x := r.Redacted; x != nil {
		r.Title, r.Text, r.Message, r.Steps = x.Title, x.Text, x.Message, x.Steps
	}
	return r
}
