package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/hashicorp/go-version"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// listingLife is how long a source's list of versions is used before the source is asked again.
const listingLife = 6 * time.Hour

// errAbsent marks a source that this machine is not set up for, which deserves no warning.
var errAbsent = errors.New("not set up")

type listing struct {
	Fetched time.Time `json:"fetched"`
	Offers  []offer   `json:"offers"`
	// err is why the source could not be asked. Offers are then those of the last list, if there is one.
	err error
	// asked says that the source was asked by this process, which asks twice only after a hurry.
	asked bool
}

// list returns what a source offers, from a list no older than maxAge if the source can be
// reached, and else from the last one.
func (s *Store) list(ctx context.Context, name string, p product, maxAge time.Duration) ([]offer, error) {
	l := s.listing(ctx, name, p, maxAge)
	if !l.Fetched.IsZero() {
		return l.Offers, nil
	}
	return nil, l.err
}

func (s *Store) listing(ctx context.Context, name string, p product, maxAge time.Duration) listing {
	src := s.sources[name]
	if !src.serves(p) {
		return listing{}
	}
	if !s.isRemote(name) {
		offers, err := s.ask(ctx, src, p)
		return listing{Fetched: time.Now(), Offers: offers, err: err}
	}
	key := fsx.Hash(strings.Join(s.config.Platforms.names(), ","), src.identity())
	path := filepath.Join(s.config.Dir, "listings", fmt.Sprintf("%s-%s-%.12s.json", name, p.key(), key))
	done, err := s.turn(ctx, path)
	if err != nil {
		return listing{err: err}
	}
	defer done()
	s.mu.Lock()
	l := s.listings[path]
	s.mu.Unlock()
	if (!l.asked || (isHurried(l.err) && isPatient(ctx))) && time.Since(l.Fetched) > maxAge {
		l = s.refresh(ctx, name, p, path, maxAge)
		if ctx.Err() != nil {
			return listing{err: ctx.Err()}
		}
		s.mu.Lock()
		s.listings[path] = l
		s.mu.Unlock()
	}
	return l
}

func readListing(path string) listing {
	var l listing
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &l) != nil || time.Until(l.Fetched) > time.Minute {
		return listing{}
	}
	return l
}

func (s *Store) refresh(ctx context.Context, name string, p product, path string, maxAge time.Duration) listing {
	if l := readListing(path); time.Since(l.Fetched) <= maxAge {
		return l
	}
	// The lock spares a source eight equal questions from eight processes. Nothing depends on it.
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	lock := flock.New(path+".lock", flock.SetPermissions(0o644))
	waiting, cancel := context.WithTimeout(ctx, 30*time.Second)
	_, _ = lock.TryLockContext(waiting, lockPoll)
	cancel()
	defer lock.Close()
	old := readListing(path)
	if time.Since(old.Fetched) <= maxAge {
		return old
	}
	offers, err := s.askUnlessDown(ctx, name, p, path, maxAge == 0)
	if err != nil {
		if ctx.Err() == nil && !errors.Is(err, errAbsent) {
			s.Warn(fmt.Sprintf("source %s: %v", name, err))
		}
		old.asked, old.err = true, err
		return old
	}
	l := listing{Fetched: time.Now(), Offers: offers, asked: true}
	if data, err := json.Marshal(l); err == nil {
		_ = fsx.WriteAtomic(path, data, 0o644) // a read-only cache asks again next time
	}
	return l
}

// askUnlessDown lets processes that come soon after, or that waited for the lock, learn from a slow
// failure without paying for it again. That holds only for those that are in a hurry.
func (s *Store) askUnlessDown(ctx context.Context, name string, p product, path string, insist bool) ([]offer, error) {
	note := fmt.Sprintf("%s.down-%d", path, s.config.ConnectTimeout.Milliseconds())
	if info, err := os.Stat(note); err == nil && !insist && !isPatient(ctx) && time.Since(info.ModTime()).Abs() < downFor {
		cause, _ := os.ReadFile(note)
		return nil, hurriedError{fmt.Errorf("%s, less than a minute ago", cause)}
	}
	started := time.Now()
	offers, err := s.ask(ctx, s.sources[name], p)
	if err == nil {
		_ = os.Remove(note)
	} else if ctx.Err() == nil && time.Since(started) > s.config.ConnectTimeout*3/4 {
		_ = fsx.WriteAtomic(note, []byte(err.Error()), 0o644)
	}
	return offers, err
}

// ask leaves out versions that are malformed or unsupported.
func (s *Store) ask(ctx context.Context, src source, p product) ([]offer, error) {
	offers, err := src.list(ctx, p)
	return slices.DeleteFunc(offers, func(o offer) bool {
		if p.isProvider() {
			v, err := version.NewSemver(o.Version)
			return err != nil || v.String() != o.Version
		}
		r, err := p.release(o.Version)
		return err != nil || r.Version() != o.Version
	}), err
}

// A catalogue is what the cache and all sources have of a product.
type catalogue struct {
	// sources maps each version that can be had to the sources that offer it.
	sources map[string][]string
	// flaws holds the other versions that some source lists.
	flaws map[string]flaw
}

// versions is the catalogue's sources.
func (s *Store) versions(ctx context.Context, p product, maxAge time.Duration) (map[string][]string, error) {
	c, err := s.catalogue(ctx, p, maxAge)
	return c.sources, err
}

// catalogue fails only if it is empty, and a source could not be asked.
func (s *Store) catalogue(ctx context.Context, p product, maxAge time.Duration) (catalogue, error) {
	names := s.sourcesOf(p)
	lists := s.listAll(ctx, names, p, maxAge)
	if ctx.Err() != nil {
		return catalogue{}, ctx.Err()
	}
	c := catalogue{sources: map[string][]string{}, flaws: map[string]flaw{}}
	for _, v := range s.cachedVersions(p) {
		c.sources[v] = nil
	}
	var failed []string
	for i, name := range names {
		for _, o := range lists[i].Offers {
			if o.Flaw == "" {
				c.sources[o.Version] = append(c.sources[o.Version], name)
			} else {
				c.flaws[o.Version] = o.Flaw
			}
		}
		if lists[i].err != nil {
			failed = append(failed, fmt.Sprintf("%s (%v)", name, lists[i].err))
		}
	}
	maps.DeleteFunc(c.flaws, func(v string, _ flaw) bool { _, ok := c.sources[v]; return ok })
	if len(c.sources)+len(c.flaws) == 0 && len(failed) > 0 {
		return c, fmt.Errorf("the list of versions of %s is %w: tried %s", p.label(""), ErrUnavailable, strings.Join(failed, ", "))
	}
	return c, nil
}

// listAll asks sources side by side. A slow one is waited for unless another remote source has a list.
// What this machine holds is too little to take its place.
func (s *Store) listAll(ctx context.Context, names []string, p product, maxAge time.Duration) []listing {
	lists := make([]listing, len(names))
	ask := func(ctx context.Context) {
		var wg sync.WaitGroup
		for i, name := range names {
			wg.Go(func() { lists[i] = s.listing(ctx, name, p, maxAge) })
		}
		wg.Wait()
	}
	if remote := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !s.isRemote(name) }); len(remote) > 1 {
		ask(ctx)
	}
	for i, l := range lists {
		if s.isRemote(names[i]) && l.err == nil && len(l.Offers) > 0 {
			return lists
		}
	}
	ask(patiently(ctx))
	return lists
}

func (s *Store) cachedVersions(p product) []string {
	var versions []string
	entries, _ := os.ReadDir(filepath.Join(s.binariesDir(), p.key()))
	for _, e := range entries {
		if _, staging := stagingOf(e.Name()); e.IsDir() && !staging {
			versions = append(versions, e.Name())
		}
	}
	return versions
}

// An Offer is a release, or a version of a provider, that can be had.
type Offer struct {
	Release release.Release
	Sources []string
	Cached  bool
}

// Offers returns the releases of one product that the cache or any source has, in order.
// With refresh, the sources are asked even if their lists are recent.
func (s *Store) Offers(ctx context.Context, tofu, refresh bool) ([]Offer, error) {
	return s.offers(ctx, product{tofu: tofu}, refresh)
}

// ProviderOffers is Offers for the versions of a provider.
func (s *Store) ProviderOffers(ctx context.Context, source tfconfig.Source, refresh bool) ([]Offer, error) {
	return s.offers(ctx, s.providerOf(source), refresh)
}

func (s *Store) offers(ctx context.Context, p product, refresh bool) ([]Offer, error) {
	maxAge := listingLife
	if refresh {
		maxAge = 0
	}
	versions, err := s.versions(ctx, p, maxAge)
	if err != nil {
		return nil, err
	}
	cached := s.cachedVersions(p)
	var offers []Offer
	for _, v := range slices.SortedFunc(maps.Keys(versions), compareVersions) {
		if r, err := p.release(v); err == nil {
			offers = append(offers, Offer{Release: r, Sources: versions[v], Cached: slices.Contains(cached, v)})
		}
	}
	return offers, nil
}

// Available returns the releases that set needs to know of. For a set of exact releases it asks nobody.
func (s *Store) Available(ctx context.Context, set release.Set) ([]release.Release, error) {
	var available []release.Release
	terraform, tofu := set.Needs()
	for i, needed := range []bool{terraform, tofu} {
		if !needed {
			continue
		}
		offers, err := s.Offers(ctx, i == 1, false)
		if err != nil {
			return nil, err
		}
		for _, o := range offers {
			available = append(available, o.Release)
		}
	}
	return available, nil
}

// compareVersions orders as package release does where it can, since go-version puts beta10 before beta2.
func compareVersions(a, b string) int {
	if x, err := release.Parse(a); err == nil {
		if y, err := release.Parse(b); err == nil {
			return release.Compare(x, y)
		}
	}
	x, errX := version.NewVersion(a)
	y, errY := version.NewVersion(b)
	if errX != nil || errY != nil {
		return strings.Compare(a, b)
	}
	return x.Compare(y)
}
