// Package backlog triages many reports into one folder, and keeps that up to date.
//
// List turns the inputs into items (list.go). Each gets a folder of its own, with the files of one triage and an entry
// that says what came of it and from what (entry.go). Run triages those whose entry is not current, and then writes the
// list and its page. Duplicates are found by fingerprints (fingerprint.go), so that shards can be merged from their JSON.
//
// A report is checked on a new release by triaging it again. The search is deterministic and its runs are cached,
// so little but that release is run.
package backlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/triage"
)

// The files at the top of a backlog's folder.
const (
	PageFile = "index.html"
	ListFile = scenario.BacklogFile
)

// A Folder is a backlog on disk, and how to triage into it.
type Folder struct {
	Dir    string
	Intake intake.Options
	// Options hold for every report. Their Jobs are shared among the reports that are triaged at once.
	Options triage.Options
	// KnownDirs are where the user's own known bugs among the Options came from.
	KnownDirs []string
	// Budget is the most time that one report may take.
	Budget time.Duration
	// Shard, unless it is zero, leaves the other reports out.
	Shard runner.Shard
	// Triage does one, and writes its files into a folder.
	Triage func(ctx context.Context, r *runner.Runner, in intake.Input, dir string, o triage.Options) (result.Triage, error)
	// WritePage writes a file, and keeps whatever somebody else had put there.
	WritePage func(path string, perm fs.FileMode, write func(io.Writer) error) error
}

// Read returns the backlog in a folder. The error wraps fs.ErrNotExist if there is none.
func Read(dir string) (result.Backlog, error) {
	path := filepath.Join(dir, ListFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return result.Backlog{}, err
	}
	b, err := result.ParseBacklog(data)
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return b, err
}

// inShard deals reports out by name, so that shards agree even if the list changes between their starts.
func (f *Folder) inShard(item Item) bool {
	n, err := strconv.Atoi(item.Name)
	if err != nil || n < 0 {
		h := fnv.New32a()
		_, _ = io.WriteString(h, item.Name)
		n = int(h.Sum32() >> 8)
	}
	return f.Shard.Count == 0 || n%f.Shard.Count == f.Shard.Index-1
}

// lock takes the folder, and returns the backlog that is in it.
func (f *Folder) lock() (b result.Backlog, unlock func(), err error) {
	if unlock, err = triage.Lock(f.Dir); err != nil {
		return b, nil, err
	}
	if b, err = Read(f.Dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		unlock()
		return b, nil, fmt.Errorf("%w; move it, or name another folder with -o", err)
	}
	return b, unlock, nil
}

// Run makes the items the backlog, and triages those that are new, that have changed, or that a new release may tell more
// about. If ctx ends, it returns the backlog so far. A report that is no longer among the items keeps its folder.
func (f *Folder) Run(ctx context.Context, r *runner.Runner, items []Item) (result.Backlog, error) {
	_, unlock, err := f.lock()
	if err != nil {
		return result.Backlog{}, err
	}
	defer unlock()
	asked, err := f.asked(ctx, r, f.Options)
	if err != nil {
		return result.Backlog{}, err
	}
	b := result.Backlog{Shard: f.Shard.Index, Shards: f.Shard.Count}
	var waiting, stopped []Item
	for _, item := range items {
		if !f.inShard(item) {
			continue
		}
		report := f.untriaged(item)
		switch old, _ := f.entry(item.Name); { // triage reports what is wrong with an entry
		case item.stamp != "" && item.stamp == old.Basis.Stamp && f.isCurrent(old, asked) && !old.isOtherThan(item.Address):
			report, err = old.Report, cmp.Or(err, f.remember(item))
		case old.Unfinished: // it has had its turn
			stopped = append(stopped, item)
		default:
			waiting = append(waiting, item)
		}
		b.Reports = append(b.Reports, report)
	}
	if waiting = append(waiting, stopped...); len(waiting) < len(b.Reports) {
		r.Progress.Printf("%d of %s are up to date", len(b.Reports)-len(waiting), text.Count(len(b.Reports), "report"))
	}
	if err = cmp.Or(err, f.publish(&b)); err != nil {
		return b, err
	}
	return b, cmp.Or(f.triageAll(ctx, r, &b, waiting, asked), f.publish(&b))
}

// triageAll gives each job a report of its own, since the search of one keeps few busy.
func (f *Folder) triageAll(ctx context.Context, r *runner.Runner, b *result.Backlog, items []Item, asked basis) error {
	const republish = 10 * time.Second
	workers, options := max(1, min(f.Options.Jobs, len(items))), f.Options
	options.Jobs /= workers
	bar, done, published := r.Progress.Bar("triaging"), 0, time.Now()
	defer bar.Remove()
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(workers)
	for _, item := range items {
		group.Go(func() error {
			if ctx.Err() != nil {
				return nil
			}
			report, _, err := f.triage(ctx, r, item, options, asked, true)
			if err != nil && ctx.Err() != nil {
				return nil
			} else if err != nil {
				report = f.untriaged(item)
				report.Error = text.Shorten(strings.TrimPrefix(err.Error(), item.source+": "), 1000)
			}
			mu.Lock()
			defer mu.Unlock()
			*b.Report(item.Name), done = report, done+1
			bar.Set(int64(done), int64(len(items)), fmt.Sprintf("%d/%d", done, len(items)))
			r.Progress.Printf("[%d/%d] %s", done, len(items), text.Plain(item.Name+": "+report.Label()))
			if time.Since(published) < republish {
				return nil
			}
			published = time.Now()
			return f.publish(b)
		})
	}
	return group.Wait()
}

// Add triages one report into the backlog, and leaves the others as they are. It judges the proposal of the
// folder's options if they have one. One that is rejected changes nothing.
func (f *Folder) Add(ctx context.Context, r *runner.Runner, item Item) (result.Triage, error) {
	b, unlock, err := f.lock()
	if err != nil {
		return result.Triage{}, err
	}
	defer unlock()
	options := f.Options
	if old, _ := f.entry(item.Name); old.Basis.Settings.Anonymize { // or a proposal would bring the names back
		options.Anonymize = true
	}
	asked, err := f.asked(ctx, r, options)
	if err != nil {
		return result.Triage{}, err
	}
	report, t, err := f.triage(ctx, r, item, options, asked, false)
	if err != nil || report.Name == "" {
		return t, err
	}
	b.Reports = append(slices.DeleteFunc(b.Reports, func(other result.Report) bool { return other.Name == item.Name }), report)
	return t, f.publish(&b)
}

func (f *Folder) untriaged(item Item) result.Report {
	return result.Report{Name: item.Name, Title: f.title(item.Title), Address: item.Address, Private: f.Options.KeepSecrets}
}

// title returns a report's title as the backlog shows it.
func (f *Folder) title(s string) string {
	if f.Options.Anonymize {
		return ""
	}
	return text.Shorten(text.Plain(s), 300)
}

// publish sorts the backlog, and writes its list and its page.
func (f *Folder) publish(b *result.Backlog) error {
	b.Sort()
	perm := fsx.Permissions(b.HasPrivate())
	return errors.Join(
		fsx.StreamAtomic(filepath.Join(f.Dir, ListFile), perm, b.WriteJSON),
		f.WritePage(filepath.Join(f.Dir, PageFile), perm, func(w io.Writer) error { return render.BacklogHTML(w, *b) }),
	)
}
