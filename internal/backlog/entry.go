package backlog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/triage"
)

// An entry is what a report's folder keeps of its last triage.
type entry struct {
	Schema int `json:"schema"`
	result.Report
	Basis basis `json:"basis"`
}

// A basis is all that a triage was made from.
type basis struct {
	// Stamp is the item's, and Content a hash of what the report said.
	Stamp    string   `json:"stamp"`
	Content  string   `json:"content"`
	Settings settings `json:"settings"`
	// Releases are those that could be run. Limited says that the user chose them.
	Releases []string `json:"releases"`
	Limited  bool     `json:"limited"`
}

// settings are the flags on which a triage's files depend.
type settings struct {
	Anonymize   bool `json:"anonymize"`
	KeepSecrets bool `json:"keep_secrets"`
	// Others is a hash of the rest.
	Others string `json:"others"`
}

// entry returns that of a report, or a zero one if there is none.
func (f *Folder) entry(name string) (e entry, err error) {
	path := filepath.Join(f.Dir, name, scenario.EntryFile)
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return e, nil
	case err != nil:
		return e, err
	case json.Unmarshal(data, &e) != nil, e.Schema < 1, e.Schema > result.Schema, e.Name != name:
		return entry{}, fmt.Errorf("%s is not an entry that this tfrepro can read; move it away", path)
	}
	e.Private = e.Basis.Settings.KeepSecrets
	return e, nil
}

func (f *Folder) save(e entry) error {
	e.Schema = result.Schema
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return fsx.WriteAtomic(filepath.Join(f.Dir, e.Name, scenario.EntryFile), append(data, '\n'), fsx.Permissions(e.Private))
}

// isOtherThan reports whether the entry is of another issue, as one of the same number in another repository is.
func (e entry) isOtherThan(address string) bool {
	issue := func(address string) string { page, _, _ := strings.Cut(address, "#"); return strings.ToLower(page) }
	return e.Address != "" && address != "" && issue(e.Address) != issue(address)
}

// asked returns the part of a basis that all reports share.
func (f *Folder) asked(ctx context.Context, r *runner.Runner, o triage.Options) (basis, error) {
	if len(o.Versions.Binaries()) > 0 {
		return basis{}, errors.New("a backlog is sorted by published releases; to see what a build of yours fixes, give the backlog's folder to diff")
	}
	others := fsx.Hash(string(f.Intake.Schema), fmt.Sprint(f.Intake.RealSchemas, f.KnownDirs))[:16]
	b := basis{Settings: settings{o.Anonymize, o.KeepSecrets, others}, Limited: !o.Versions.IsZero()}
	targets, err := triage.Releases(ctx, r, o.Versions, false)
	for _, t := range targets {
		b.Releases = append(b.Releases, t.Release.String())
	}
	return b, err
}

// isCurrent reports whether an entry holds for as long as its report does not change. Any release that has come or gone
// matters to a scenario. Without one, it matters only if it may be the nearest to the reported release.
func (f *Folder) isCurrent(e entry, asked basis) bool {
	isNews := func(name string) bool {
		r, _ := release.Parse(name)
		return slices.Contains(e.Basis.Releases, name) != slices.Contains(asked.Releases, name) &&
			(e.Outcome.HasScenario() || e.Reported.IsZero() || r.Series() == e.Reported.Series())
	}
	isLost := func(name string) bool {
		_, err := os.Stat(filepath.Join(f.Dir, filepath.FromSlash(name)))
		return err != nil
	}
	isAsAsked := !f.Options.Fresh && e.Basis.Settings == asked.Settings
	return e.IsDone() && isAsAsked && !slices.ContainsFunc(slices.Concat(asked.Releases, e.Basis.Releases), isNews) && !slices.ContainsFunc(e.Files, isLost)
}

// contentOf returns a hash of what a report says. A new label is no change.
func contentOf(in intake.Input, item Item) string {
	switch {
	case in.Kept != nil:
		return fsx.Hash(string(in.Kept.Scenario.Format()))
	case in.Thread == nil, in.InFolder:
		return item.stamp
	}
	return fsx.Hash(append([]string{in.Thread.Title, in.Thread.Body}, in.Thread.Comments...)...)
}

func (f *Folder) sourceFile(name string) string {
	return filepath.Join(f.Dir, name, scenario.ScratchDir, "source")
}

// remember keeps where a report is, apart from its entry, which may be published.
func (f *Folder) remember(item Item) error {
	_, err := triage.MakeScratch(filepath.Join(f.Dir, item.Name))
	return cmp.Or(err, fsx.WriteAtomic(f.sourceFile(item.Name), []byte(item.source), 0o600))
}

// Recall returns the item of a report in the backlog, and the releases that it was limited to, or a zero set.
func (f *Folder) Recall(r result.Report) (Item, release.Set, error) {
	source, _ := os.ReadFile(f.sourceFile(r.Name)) // a folder from another machine has none
	e, err := f.entry(r.Name)
	item := Item{Name: r.Name, Title: r.Title, Address: r.Address, source: cmp.Or(string(source), r.Address)}
	if item.source == "" {
		return item, release.Set{}, fmt.Errorf("it is not known where the report %s is; run the backlog's triage command on this machine first", r.Name)
	}
	if e.Basis.Limited {
		set, err := scenario.ParseSet(strings.Join(e.Basis.Releases, ","))
		return item, set, err
	}
	return item, release.Set{}, err
}
