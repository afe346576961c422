package result

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Backlog is what became of many reports.
type Backlog struct {
	// Shard and Shards are set if it is one part of a backlog. Shard counts from 1.
	Shard  int `json:"shard,omitempty"`
	Shards int `json:"shards,omitempty"`
	// Reports are in order of name once they are sorted.
	Reports []Report `json:"reports"`
}

// A Report is one of a backlog. It holds nothing large, and all of it is in its JSON.
type Report struct {
	// Name is the number or the file's name, and also that of the report's folder.
	Name string `json:"name"`
	// Title is a stranger's text. Address is that of the issue, or "".
	Title   string `json:"title"`
	Address string `json:"url,omitempty"`
	// Pile, Why and DuplicateOf are set by Backlog.Sort. Why is a sentence or two.
	Pile        Pile   `json:"pile"`
	Why         string `json:"why"`
	DuplicateOf string `json:"duplicate_of,omitempty"`
	// Triage is zero if the report has not been reached, or if Error says why it could not be triaged.
	// Its Files are relative to the backlog's folder, and use slashes.
	Triage
	Edges
	Error string `json:"error,omitempty"`
	// Source is the minimal scenario, as far as a page has room for it, or "".
	Source string `json:"minimal,omitempty"`
	// Private says that secrets were kept, so the report may quote a secret or a recording.
	Private bool `json:"private,omitempty"`
	// Named are the releases that its thread speaks of.
	Named []release.Build `json:"named,omitempty"`
	// Verdicts are those of its scenario on each release that it ran on, in order.
	Verdicts []Sighted `json:"verdicts"`
	// Fingerprints are equal for duplicates.
	Fingerprints Fingerprints `json:"fingerprints,omitzero"`
}

// Fingerprints are hashes by which duplicates are found. One that is "" equals no other.
type Fingerprints struct {
	// Failure is the way in which the scenario fails, with the releases in which that came and went.
	Failure string `json:"failure,omitempty"`
	// Scenario is the minimal scenario, apart from its names and its layout.
	Scenario string `json:"scenario,omitempty"`
}

// Report returns the report with a name, or nil.
func (b *Backlog) Report(name string) *Report {
	if i := slices.IndexFunc(b.Reports, func(r Report) bool { return r.Name == name }); i >= 0 {
		return &b.Reports[i]
	}
	return nil
}

// In returns the reports of a pile.
func (b Backlog) In(p Pile) []Report {
	return slices.DeleteFunc(slices.Clone(b.Reports), func(r Report) bool { return r.Pile != p })
}

// HasPrivate reports whether one of the reports is private.
func (b Backlog) HasPrivate() bool {
	return slices.ContainsFunc(b.Reports, func(r Report) bool { return r.Private })
}

// IsDone reports whether the triage of the report came to its end.
func (r Report) IsDone() bool { return r.Outcome != "" && !r.Unfinished }

// Undone counts the reports that failed, were stopped or have not been reached.
func (b Backlog) Undone() int { return len(slices.DeleteFunc(slices.Clone(b.Reports), Report.IsDone)) }

// Label returns the outcome for a line of progress.
func (r Report) Label() string {
	switch {
	case r.Error != "":
		return "failed"
	case r.Unfinished:
		return string(r.Outcome) + ", unfinished"
	}
	return string(r.Outcome)
}

// verdictOn returns the verdict on a release, or "".
func (r Report) verdictOn(b release.Build) Verdict {
	if i := slices.IndexFunc(r.Verdicts, func(s Sighted) bool { return s.Release == b }); i >= 0 {
		return r.Verdicts[i].Verdict
	}
	return ""
}

// CompareNames orders the names of reports, with numbers by their value and before the rest.
func CompareNames(a, b string) int {
	length := func(name string) int {
		if strings.Trim(name, "0123456789") == "" {
			return len(name)
		}
		return 1 << 20
	}
	return cmp.Or(length(a)-length(b), strings.Compare(a, b))
}

// WriteJSON writes the backlog with one report to a line.
func (b Backlog) WriteJSON(w io.Writer) error {
	shard := ""
	if b.Shards > 0 {
		shard = fmt.Sprintf(`"shard":%d,"shards":%d,`, b.Shard, b.Shards)
	}
	if _, err := fmt.Fprintf(w, `{"schema":%d,%s"reports":[`, Schema, shard); err != nil {
		return err
	}
	for i, r := range b.Reports {
		r.Triage, r.Edges, r.Verdicts = r.Triage.withLists(), r.Edges.withLists(), append([]Sighted{}, r.Verdicts...)
		data, err := json.Marshal(r)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "%s\n%s", ","[:min(i, 1)], data); err != nil {
			return err
		}
	}
	_, err := io.WriteString(w, "\n]}\n")
	return err
}

// ErrNoBacklog is wrapped by the error of ParseBacklog for something that is not one.
var ErrNoBacklog = errors.New("not the output of triage --json for a backlog")

// ParseBacklog reads what WriteJSON wrote.
func ParseBacklog(data []byte) (Backlog, error) {
	var d struct {
		Schema int
		Backlog
	}
	content, err := text.Decode(data)
	if err == nil {
		err = json.Unmarshal([]byte(content), &d)
	}
	switch {
	case err != nil:
		return Backlog{}, fmt.Errorf("%w: %w", ErrNoBacklog, err)
	case d.Schema < 1 || d.Reports == nil:
		return Backlog{}, ErrNoBacklog
	case d.Schema > Schema:
		return Backlog{}, fmt.Errorf("its schema is %d, and this tfrepro knows only up to %d", d.Schema, Schema)
	}
	for i, r := range d.Reports {
		if !IsReportName(r.Name) {
			return Backlog{}, fmt.Errorf("report %d has the name %q, which is not that of a folder", i+1, r.Name)
		}
	}
	return d.Backlog, nil
}

// IsReportName reports whether a name can be that of a folder inside a backlog's.
func IsReportName(name string) bool {
	return name != "" && !strings.HasPrefix(name, ".") && !strings.ContainsAny(name, `/\`) && name == text.Plain(name)
}

// MergeBacklogs joins the parts of a backlog, and sorts it anew. It returns the shards that are missing, and the
// reports that are in more than one part. Of those, the first that is done is kept.
func MergeBacklogs(parts []Backlog) (whole Backlog, missing, doubled []string) {
	index := map[string]int{}
	for _, part := range parts {
		for i := 1; i <= min(part.Shards, MaxShards); i++ {
			if !slices.ContainsFunc(parts, func(other Backlog) bool { return other.Shard == i && other.Shards == part.Shards }) {
				missing = append(missing, fmt.Sprintf("%d/%d", i, part.Shards))
			}
		}
		for _, r := range part.Reports {
			i, seen := index[r.Name]
			if !seen {
				index[r.Name], whole.Reports = len(whole.Reports), append(whole.Reports, r)
			} else if doubled = append(doubled, r.Name); !whole.Reports[i].IsDone() {
				whole.Reports[i] = r
			}
		}
	}
	whole.Sort()
	slices.Sort(missing)
	return whole, slices.Compact(missing), doubled
}

// MaxShards is the most jobs that GitHub runs for one matrix.
const MaxShards = 256
