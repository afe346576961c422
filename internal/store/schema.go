package store

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

const (
	// schemaReader is the release that asks a provider for its schema. An older one would leave out
	// identities, actions and list resources.
	schemaReader  = "1.15.5"
	schemaTimeout = 5 * time.Minute
	schemaSuffix  = ".json.gz"
)

func (s *Store) schemasDir(p product) string { return filepath.Join(s.config.Dir, "schemas", p.key()) }

// schemaVersions returns the versions of a provider whose schema is cached.
func (s *Store) schemaVersions(p product) (versions []string) {
	entries, _ := os.ReadDir(s.schemasDir(p))
	for _, e := range entries {
		if version, ok := strings.CutSuffix(e.Name(), schemaSuffix); ok {
			versions = append(versions, version)
		}
	}
	return versions
}

// ProviderSchema returns what "terraform providers schema -json" prints for one version of a provider.
// The provider is never configured, gets none of the user's environment, and runs in the sandbox unless
// the store is Unconfined. The schema is cached, and a binary that was fetched for it is not kept.
func (s *Store) ProviderSchema(ctx context.Context, source tfconfig.Source, version string) ([]byte, error) {
	p := s.providerOf(source)
	path := filepath.Join(s.schemasDir(p), version+schemaSuffix)
	done, err := s.turn(ctx, path)
	if err != nil {
		return nil, err
	}
	defer done()
	schema, err := readCompressed(path)
	if err == nil {
		return schema, nil
	}
	if !errors.Is(err, os.ErrNotExist) {
		s.Warn(fmt.Sprintf("the cached schema of %s is damaged (%v); replacing it", p.label(version), err))
	}
	if schema, err = s.fetchSchema(ctx, p, version); err != nil {
		return nil, err
	}
	if err := writeCompressed(path, schema); err != nil {
		s.Warn(fmt.Sprintf("cannot put the schema of %s in the cache: %v", p.label(version), err))
	}
	return schema, nil
}

func (s *Store) fetchSchema(ctx context.Context, p product, version string) (schema []byte, err error) {
	var jail *proc.Jail
	if !s.config.Unconfined { // anyone can publish a provider, and a report chooses which is asked
		if jail, err = proc.NewJail(ctx); err != nil {
			return nil, fmt.Errorf("a provider is started only in the sandbox or with --no-sandbox, and %w", err)
		}
	}
	cached, notCached := openEntry(s.entryDir(p, version))
	cost := ""
	if notCached != nil {
		cost = s.downloadCost(ctx, p, version)
	}
	s.config.Progress.Printf("getting the schema of %s%s", p.label(version), cost)
	reader, err := s.Core(ctx, release.MustParse(schemaReader))
	if err != nil {
		return nil, err
	}
	err = scratch(s.session, func(g *proc.Group, dir string) (err error) {
		program := cached.Path
		if notCached != nil {
			if program, _, err = s.fromSources(ctx, p, version)(dir); err != nil {
				return err
			}
			if err := os.Chmod(program, 0o555); err != nil {
				return err
			}
		}
		bar := s.config.Progress.Bar("reading the schema of " + p.label(version))
		defer bar.Remove()
		schema, err = s.askSchema(ctx, g, jail, filepath.Join(dir, "work"), p.provider, reader.Path, program)
		return err
	})
	return schema, err
}

// downloadCost tells the size of the download from the first source that has a version.
func (s *Store) downloadCost(ctx context.Context, p product, version string) string {
	for _, name := range s.config.Sources {
		offers, _ := s.list(ctx, name, p, listingLife)
		for _, o := range offers {
			if o.Version == version && o.Size > 0 {
				return ", a download of " + text.Size(o.Size)
			} else if o.Version == version {
				return ""
			}
		}
	}
	return ""
}

// askSchema has the Terraform at reader print the schema of the provider at program.
func (s *Store) askSchema(ctx context.Context, g *proc.Group, jail *proc.Jail, dir string, source tfconfig.Source, reader, program string) ([]byte, error) {
	// An override needs no init, which would hash a binary of a gigabyte.
	plugins, settings := filepath.Join(dir, "plugins"), filepath.Join(dir, "cli.tfrc")
	if err := os.MkdirAll(plugins, 0o700); err != nil {
		return nil, err
	}
	plugin := filepath.Join(plugins, product{provider: source}.program()+fsx.Exe)
	if os.Symlink(program, plugin) != nil {
		if err := fsx.CopyProgram(plugin, program); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(
		os.WriteFile(settings, fmt.Appendf(nil, "provider_installation {\n  dev_overrides {\n    %q = %q\n  }\n}\n",
			source, filepath.ToSlash(plugins)), 0o600),
		os.WriteFile(filepath.Join(dir, "main.tf"), fmt.Appendf(nil, "terraform {\n  required_providers {\n    it = { source = %q }\n  }\n}\n",
			source), 0o600),
	); err != nil {
		return nil, err
	}
	// The shell writes the schema to a file, since it can be larger than the output that is kept of a program.
	spec := proc.Spec{Dir: dir, Env: []string{"TF_CLI_CONFIG_FILE=" + settings, "AWS_EC2_METADATA_DISABLED=true"}}
	spec.Path, spec.Args = proc.Shell("terraform providers schema -json -no-color > schema.json")
	env := s.probeEnv(dir, reader, program)
	env["PATH"] = filepath.Dir(reader)
	for name, value := range env {
		spec.Env = append(spec.Env, name+"="+value)
	}
	if jail != nil {
		spec.Jail = jail.Show([]string{reader, program}, []string{dir})
	}
	g.LimitMemory(proc.DefaultMemory)
	ctx, cancel := context.WithTimeout(ctx, schemaTimeout)
	defer cancel()
	out, err := g.Run(ctx, spec)
	if err != nil {
		return nil, err
	}
	if out.Exit != 0 {
		return nil, fmt.Errorf("the provider gave no schema (exit status %d): %.300s", out.Exit, observe.Flatten(out.Stderr))
	}
	schema, err := os.ReadFile(filepath.Join(dir, "schema.json"))
	if err == nil && !json.Valid(schema) {
		err = errors.New("the provider's schema is not JSON")
	}
	return schema, err
}

func readCompressed(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	r, err := gzip.NewReader(f)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

func writeCompressed(path string, data []byte) error {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := w.Write(data)
	if err := errors.Join(err, w.Close(), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return fsx.WriteAtomic(path, compressed.Bytes(), 0o644)
}
