package backlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/triage"
)

// Open reads a report.
func (f *Folder) Open(ctx context.Context, r *runner.Runner, item Item) (intake.Input, error) {
	if item.err != nil {
		return intake.Input{}, item.err
	}
	o := f.Intake
	o.Store, o.Repository = r.Store, &intake.Repository{Runner: r, Versions: f.Options.Versions}
	return intake.Open(ctx, item.source, nil, o)
}

// triage brings one report's folder up to date. The Report is zero if a proposal was not accepted. One of many writes its
// progress to a file, and is left as it is if its text turns out not to have changed.
func (f *Folder) triage(ctx context.Context, r *runner.Runner, item Item, o triage.Options, asked basis, ofMany bool) (_ result.Report, t result.Triage, err error) {
	dir := filepath.Join(f.Dir, item.Name)
	old, err := f.entry(item.Name)
	if err != nil {
		return result.Report{}, t, err
	}
	if ofMany {
		scratch, failure := triage.MakeScratch(dir)
		if failure != nil {
			return result.Report{}, t, failure
		}
		log, failure := os.Create(filepath.Join(scratch, "log"))
		if failure != nil {
			return result.Report{}, t, failure
		}
		defer log.Close()
		r = r.Showing(progress.New(log))
		defer func() {
			if p := recover(); p != nil {
				fmt.Fprintf(log, "%v\n%s", p, debug.Stack())
				err = fmt.Errorf("tfrepro has a bug (%v); %s has the trace", p, log.Name())
			}
		}()
	}
	ctx, cancel := context.WithTimeout(ctx, f.Budget)
	defer cancel()
	in, err := f.Open(ctx, r, item)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("reading it took more than the budget of %s", f.Budget)
	}
	if err != nil {
		return result.Report{}, t, err
	}
	now := entry{Basis: asked}
	now.Basis.Stamp, now.Basis.Content = item.stamp, contentOf(in, item)
	now.Name, now.Title, now.Address = item.Name, cmp.Or(item.Title, in.Account.Title), item.Address
	if in.Thread != nil {
		if now.Address = cmp.Or(now.Address, in.Thread.URL, old.Address); in.Thread.Unread != nil {
			now.Basis.Stamp = "" // so that the thread is fetched again
		}
	} else if in.Kept != nil {
		now.Title = cmp.Or(now.Title, in.Kept.Scenario.Title)
	}
	if now.Title = f.title(now.Title); o.Anonymize || (in.Kept != nil && in.Kept.Scenario.IsPrivate()) {
		now.Title = ""
	}
	if old.isOtherThan(now.Address) {
		return result.Report{}, t, fmt.Errorf("%s holds the triage of %s; give each repository a backlog of its own", dir, old.Address)
	}
	if ofMany && old.Basis.Content == now.Basis.Content && f.isCurrent(old, asked) {
		old.Basis.Stamp = now.Basis.Stamp
		return old.Report, t, cmp.Or(f.remember(item), f.save(old))
	}
	if t, err = f.judge(ctx, r, in, dir, o, old.GivenBy); err != nil || (o.Proposal != nil && !t.Outcome.HasScenario()) {
		return result.Report{}, t, err
	}
	for _, named := range in.Account.Releases {
		now.Named = append(now.Named, release.Build{Release: named})
	}
	if now.Private = o.KeepSecrets; !now.Private { // the list is also printed, and may be published
		now.Source = text.Clip(t.Minimal, 4<<10)
	}
	now.fill(t)
	return now.Report, t, cmp.Or(f.remember(item), f.save(now))
}

// judge triages a report with the options' proposal, or else with the one that was accepted before, or else by searching.
func (f *Folder) judge(ctx context.Context, r *runner.Runner, in intake.Input, dir string, o triage.Options, earlier result.Author) (t result.Triage, err error) {
	kept := filepath.Join(dir, scenario.ProposalFile)
	if o.Proposal != nil {
		if t, err = f.Triage(ctx, r, in, dir, o); err != nil || !t.Outcome.HasScenario() {
			return t, err
		}
		confined, err := o.Proposal.Confined()
		if err != nil {
			return t, err
		}
		return t, fsx.WriteAtomic(kept, confined.Format(), 0o600)
	}
	again := o
	if again.Proposal, err = script.Load(kept); errors.Is(err, fs.ErrNotExist) {
		return f.Triage(ctx, r, in, dir, o)
	} else if err != nil {
		return t, err
	}
	again.GivenBy = cmp.Or(earlier, result.ByPerson)
	if t, err = f.Triage(ctx, r, in, dir, again); err != nil || t.Outcome != result.Rejected {
		return t, err
	}
	t, err = f.Triage(ctx, r, in, dir, o)
	t.Notes = append(t.Notes, scenario.ProposalFile+" does not show the bug of the report as that is now.")
	return t, err
}

// fill takes from a triage what a backlog keeps.
func (e *entry) fill(t result.Triage) {
	e.Verdicts, e.Edges = t.Sightings(), t.Range().Edges()
	e.Fingerprints = fingerprints(t)
	t.Answer, t.Results, t.Wanted, t.Minimal, t.Files = nil, nil, nil, "", slices.Clone(t.Files)
	for i, path := range t.Files {
		t.Files[i] = e.Name + "/" + filepath.Base(path)
	}
	e.Triage = t
	sorted := result.Backlog{Reports: []result.Report{e.Report}}
	sorted.Sort()
	e.Report = sorted.Reports[0]
}
