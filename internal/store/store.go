// Package store keeps verified binaries of Terraform, OpenTofu and providers in a cache that
// processes can share, and fetches them from the configured sources.
//
// A source lists what it has and fetches one program: installed.go, official.go, registry.go and
// conda.go are the four. Their lists are kept on disk (listing.go). A fetched program is verified in a staging folder
// and renamed into the cache (fetch.go, entry.go), so an entry that exists is always whole.
package store

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A product is Terraform, OpenTofu or a provider.
type product struct {
	tofu     bool
	provider tfconfig.Source
}

func (p product) isProvider() bool { return p.provider.Name != "" }

// program is the name of the product's executable, without a version.
func (p product) program() string {
	switch {
	case p.isProvider():
		return "terraform-provider-" + p.provider.Name
	case p.tofu:
		return "tofu"
	}
	return "terraform"
}

// key is a name for the product that is safe in a path.
func (p product) key() string {
	if p.isProvider() {
		return "provider+" + strings.NewReplacer("/", "+", ":", "+").Replace(p.provider.String())
	}
	return p.program()
}

// label names a version of the product for people.
func (p product) label(version string) string {
	switch {
	case p.isProvider():
		return strings.TrimSpace("provider " + p.provider.String() + " " + version)
	case p.tofu:
		return strings.TrimSpace("OpenTofu " + version)
	}
	return strings.TrimSpace("Terraform " + version)
}

// An offer is a version that a source has, with whatever the source needs to fetch it.
type offer struct {
	Version string   `json:"version"`
	Where   []string `json:"where,omitempty"`
	// Size is that of the download in bytes, or 0 if the source's list does not say.
	Size int64 `json:"size,omitempty"`
	Flaw flaw  `json:"flaw,omitempty"`
}

// A source is somewhere that binaries come from. Any error of its methods sends the store on to
// the next source, except a stopError and signed.ErrUnverified.
type source interface {
	// identity changes when the source is pointed elsewhere. It is "" for one that is so quick to
	// ask that its lists are not kept.
	identity() string
	// serves reports whether the source is meant for a product at all.
	serves(p product) bool
	list(ctx context.Context, p product) ([]offer, error)
	// fetch puts the verified program somewhere under dir and returns its path.
	fetch(ctx context.Context, p product, o offer, dir string, progress func(done, total int64)) (string, error)
}

// A stopError is a failure that another source must not paper over: a failed verification, or a
// fault of this machine.
type stopError struct{ error }

func (e stopError) Unwrap() error { return e.error }

// ErrUnavailable is wrapped by the error for a binary that no source could supply.
var ErrUnavailable = errors.New("not available")

// A Binary is a program that is ready to run.
type Binary struct {
	Path   string
	SHA256 string
	stamp  string
}

// Intact reports whether the file is still what it was when it was verified.
func (b Binary) Intact() bool {
	if stamp, err := fsx.Stamp(b.Path); err == nil && stamp == b.stamp {
		return true
	}
	sum, err := fsx.HashFile(b.Path)
	return err == nil && sum == b.SHA256
}

// A Store is safe for concurrent use.
type Store struct {
	config   Config
	session  *proc.Session
	sources  map[string]source
	registry *registrySource

	mu       sync.Mutex
	turns    map[string]chan struct{}
	binaries map[string]Binary
	failures map[string]error
	listings map[string]listing
	inUse    map[string]*flock.Flock
	warned   map[string]bool
}

// Open returns a store that runs other programs in session. It touches neither disk nor network.
func Open(config Config, session *proc.Session) *Store {
	config.Progress = cmp.Or(config.Progress, progress.New(io.Discard))
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 1700*time.Millisecond)
	config.patience = cmp.Or(config.patience, defaultPatience)
	if len(config.Platforms) == 0 {
		config.Platforms = thisMachine()
	}
	registry := newRegistrySource(config)
	return &Store{
		config:   config,
		session:  session,
		registry: registry,
		sources: map[string]source{
			"installed":  installed{},
			"official":   newOfficial(config),
			registryName: registry,
			"conda":      &conda{session: session, channel: cmp.Or(config.CondaChannel, "conda-forge"), config: config},
		},
		turns:    map[string]chan struct{}{},
		binaries: map[string]Binary{},
		failures: map[string]error{},
		listings: map[string]listing{},
		inUse:    map[string]*flock.Flock{},
		warned:   map[string]bool{},
	}
}

// Close lets a prune remove the binaries that this store handed out.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, lock := range s.inUse {
		errs = append(errs, lock.Close())
	}
	clear(s.inUse)
	clear(s.binaries)
	return errors.Join(errs...)
}

// Dir returns the cache folder.
func (s *Store) Dir() string { return s.config.Dir }

// Core returns the binary of a release, and fetches it if the cache lacks it.
func (s *Store) Core(ctx context.Context, r release.Release) (Binary, error) {
	return s.binary(ctx, product{tofu: r.IsTofu()}, r.Version())
}

// Has reports whether a release is in the cache.
func (s *Store) Has(r release.Release) bool {
	_, err := readManifest(s.entryDir(product{tofu: r.IsTofu()}, r.Version()))
	return err == nil
}

// binariesDir is named for the machine's own platform, and also holds the builds that it emulates.
func (s *Store) binariesDir() string {
	return filepath.Join(s.config.Dir, "binaries", s.config.Platforms[0].String())
}

// sourcesOf returns the names of the sources that are meant for a product, in order.
func (s *Store) sourcesOf(p product) []string {
	return slices.DeleteFunc(slices.Clone(s.config.Sources), func(name string) bool { return !s.sources[name].serves(p) })
}

// isRemote reports whether a source is reached over a network.
func (s *Store) isRemote(name string) bool { return s.sources[name].identity() != "" }

func (s *Store) entryDir(p product, version string) string {
	return filepath.Join(s.binariesDir(), p.key(), version)
}

// turn makes the goroutines that want the same thing go one at a time.
func (s *Store) turn(ctx context.Context, key string) (done func(), err error) {
	s.mu.Lock()
	if s.turns[key] == nil {
		s.turns[key] = make(chan struct{}, 1)
	}
	turn := s.turns[key]
	s.mu.Unlock()
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Warn passes a warning to the user, once.
func (s *Store) Warn(message string) {
	if s.isNews(message) {
		s.config.Progress.Warn(message)
	}
}

// Note passes a note to the user, once.
func (s *Store) Note(message string) {
	if s.isNews(message) {
		s.config.Progress.Note("%s", message)
	}
}

func (s *Store) isNews(message string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := s.warned[message]
	s.warned[message] = true
	return !seen
}
