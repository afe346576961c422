// Package sites is a loopback server that is laid out as HashiCorp's releases, OpenTofu's releases
// and a registry are, and signs with a key of its own.
package sites

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// A Server is filled before it is first asked.
type Server struct {
	*httptest.Server
	Key *openpgp.Entity
	// Files maps paths to content.
	Files map[string][]byte
	// Fault may answer a request in the server's place. n counts the requests for its path.
	Fault func(w http.ResponseWriter, r *http.Request, n int) (answered bool)

	t testing.TB
	// entries holds the JSON of each item of a list, by the list's path.
	entries map[string][]string
	// locations maps the download path of a module to its X-Terraform-Get header.
	locations map[string]string

	mu       sync.Mutex
	requests map[string]int
}

// New starts a server, which ends with the test.
func New(t testing.TB) *Server {
	s := &Server{
		t: t, Key: NewKey(t, nil), entries: map[string][]string{}, locations: map[string]string{}, requests: map[string]int{},
		Files: map[string][]byte{
			"/.well-known/terraform.json": []byte(`{"modules.v1": "/v1/modules/", "providers.v1": "/v1/providers/", "login.v1": {}}`),
		},
	}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// NewKey makes a signing key. config may be nil.
func NewKey(t testing.TB, config *packet.Config) *openpgp.Entity {
	if config == nil {
		config = &packet.Config{}
	}
	config.Algorithm = packet.PubKeyAlgoEdDSA
	key, err := openpgp.NewEntity("test", "", "test@example.com", config)
	must(t, err)
	return key
}

// PublicKey returns the server's key, armoured.
func (s *Server) PublicKey() string { return Armoured(s.t, s.Key) }

// Armoured returns the public part of a key.
func Armoured(t testing.TB, key *openpgp.Entity) string {
	var text strings.Builder
	w, err := armor.Encode(&text, openpgp.PublicKeyType, nil)
	must(t, err, key.Serialize(w), w.Close())
	return text.String()
}

// Sign returns a detached signature, dated when the key was made.
func (s *Server) Sign(key *openpgp.Entity, data []byte) []byte {
	var signature bytes.Buffer
	config := &packet.Config{Time: func() time.Time { return key.PrimaryKey.CreationTime }}
	must(s.t, openpgp.DetachSign(&signature, key, bytes.NewReader(data), config))
	return signature.Bytes()
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests[r.URL.Path]++
	n, data, fault := s.requests[r.URL.Path], s.Files[r.URL.Path], s.Fault
	s.mu.Unlock()
	switch {
	case fault != nil && fault(w, r, n):
	case s.locations[r.URL.Path] != "":
		w.Header().Set("X-Terraform-Get", s.locations[r.URL.Path])
		w.WriteHeader(http.StatusNoContent)
	case data == nil:
		http.NotFound(w, r)
	default: // with neither a type nor a length, as a plain file server may
		w.Header().Set("Content-Type", "application/octet-stream")
		_ = http.NewResponseController(w).Flush()
		_, _ = w.Write(data)
	}
}

// Count returns the number of requests for paths that end in a suffix.
func (s *Server) Count(suffix string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for path, count := range s.requests {
		if strings.HasSuffix(path, suffix) {
			n += count
		}
	}
	return n
}

// Change replaces the files whose paths end in one of the suffixes.
func (s *Server) Change(edit func(path string, data []byte) []byte, suffixes ...string) {
	for path, data := range s.Files {
		if slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(path, suffix) }) {
			s.Files[path] = edit(path, data)
		}
	}
}

// Builds maps platforms, such as darwin_amd64, to the program for each.
type Builds map[string]string

// Here returns a program as the only build, for the running platform.
func Here(program string) Builds { return Builds{runtime.GOOS + "_" + runtime.GOARCH: program} }

// Script returns a program that does nothing but tell a version, for a test in which only the download matters.
func Script(version string) string {
	return fmt.Sprintf("#!/bin/sh\necho '{\"terraform_version\": \"%s\"}'\n", version)
}

// Zip returns a zip of files, by name. It is not compressed, which would take seconds for a real binary.
func Zip(t testing.TB, files map[string]string) []byte {
	var archive bytes.Buffer
	z := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		w, err := z.CreateHeader(&zip.FileHeader{Name: name})
		must(t, err)
		_, _ = io.WriteString(w, files[name])
	}
	must(t, z.Close())
	return archive.Bytes()
}

// TarGz returns a tar.gz of files, by name. It starts with the global header that git archive writes.
func TarGz(t testing.TB, files map[string]string) []byte {
	var archive bytes.Buffer
	gz := gzip.NewWriter(&archive)
	w := tar.NewWriter(gz)
	must(t, w.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "0123abc"}}))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must(t, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name])), Mode: 0o755}))
		_, _ = io.WriteString(w, files[name])
	}
	must(t, w.Close(), gz.Close())
	return archive.Bytes()
}

// list adds an entry to the list at a path. format has a place for all entries.
func (s *Server) list(path, format, entry string) {
	s.entries[path] = append(s.entries[path], entry)
	s.Files[path] = fmt.Appendf(nil, format, strings.Join(s.entries[path], ",\n"))
}

// publish puts an archive beside the file of checksums that ends in base+"SHA256SUMS", and signs that anew.
func (s *Server) publish(dir, base, name string, archive []byte, signatureEnding string) {
	sums := dir + base + "SHA256SUMS"
	s.Files[dir+name] = archive
	s.Files[sums] = fmt.Appendf(s.Files[sums], "%x  %s\n", sha256.Sum256(archive), name)
	s.Files[sums+signatureEnding] = s.Sign(s.Key, s.Files[sums])
}

// HashiCorp publishes a version of "terraform" or of "terraform-provider-NAME".
func (s *Server) HashiCorp(name, version string, builds Builds) {
	dir, base, program := "/"+name+"/"+version+"/", name+"_"+version+"_", name
	if name != "terraform" {
		program += "_v" + version + "_x5"
	}
	var listed []string
	for platform, content := range builds {
		file := base + platform + ".zip"
		s.publish(dir, base, file, Zip(s.t, map[string]string{"LICENSE.txt": "terms", program: content}), ".sig")
		system, arch, _ := strings.Cut(platform, "_")
		listed = append(listed, fmt.Sprintf(`{"os": %q, "arch": %q, "filename": %q, "url": %q}`, system, arch, file, s.URL+dir+file))
	}
	index := fmt.Sprintf(`{"name": %q, "version": %q, "shasums": "%[3]sSHA256SUMS", "shasums_signature": "%[3]sSHA256SUMS.sig", "builds": [%s]}`,
		name, version, base, strings.Join(listed, ","))
	s.Files[dir+"index.json"] = []byte(index)
	s.Listed(name, version, index)
}

// Listed adds a version to HashiCorp's list, with the given JSON and no files.
func (s *Server) Listed(name, version, details string) {
	s.list("/"+name+"/index.json", `{"versions": {%s}}`, fmt.Sprintf("%q: %s", version, details))
}

// Tofu publishes a release of OpenTofu in one format, ".tar.gz" or ".zip".
func (s *Server) Tofu(version, format string, builds Builds, signed bool) {
	dir, base := "/v"+version+"/", "tofu_"+version+"_"
	files := []string{base + "SHA256SUMS"}
	pack := map[string]func(testing.TB, map[string]string) []byte{".zip": Zip, ".tar.gz": TarGz}[format]
	for platform, content := range builds {
		files = append(files, base+platform+format)
		s.publish(dir, base, base+platform+format, pack(s.t, map[string]string{"LICENSE": "terms", "tofu": content}), ".gpgsig")
	}
	if signed {
		files = append(files, base+"SHA256SUMS.gpgsig")
	}
	names, err := json.Marshal(files)
	must(s.t, err)
	s.list("/api.json", `{"versions": [{"id": "nightly"}, %s]}`, fmt.Sprintf(`{"id": %q, "files": %s}`, version, names))
}

// Provider publishes a version of a provider, such as "acme/widget", in the registry.
func (s *Server) Provider(source, version string, builds Builds) {
	program := "terraform-provider-" + path.Base(source)
	dir, base := "/github/"+source+"/releases/download/v"+version+"/", program+"_"+version+"_"
	var platforms []string
	for platform, content := range builds {
		file := base + platform + ".zip"
		s.publish(dir, base, file, Zip(s.t, map[string]string{"README.md": "text", program + "_v" + version: content}), ".sig")
		system, arch, _ := strings.Cut(platform, "_")
		platforms = append(platforms, fmt.Sprintf(`{"os": %q, "arch": %q}`, system, arch))
		s.Files[path.Join("/v1/providers", source, version, "download", system, arch)] = fmt.Appendf(nil,
			`{"protocols": ["5.0"], "os": %q, "arch": %q, "filename": %q, "download_url": %q, "shasum": "%x",
			"shasums_url": %q, "shasums_signature_url": %q, "signing_keys": {"gpg_public_keys": [{"ascii_armor": %q}]}}`,
			system, arch, file, s.URL+dir+file, sha256.Sum256(s.Files[dir+file]), dir+base+"SHA256SUMS", dir+base+"SHA256SUMS.sig", s.PublicKey())
	}
	s.list("/v1/providers/"+source+"/versions", `{"versions": [%s]}`,
		fmt.Sprintf(`{"version": %q, "protocols": ["5.0"], "platforms": [%s]}`, version, strings.Join(platforms, ",")))
}

// Module publishes a version of a module, such as "acme/net/aws", as the public registry does: it
// points to a tag of a git repository, whose host also serves that as an archive.
func (s *Server) Module(source, version string, files map[string]string) {
	repository, inFolder := "/github/"+path.Dir(source), map[string]string{}
	for name, content := range files {
		inFolder[path.Base(repository)+"-"+version+"/"+name] = content
	}
	s.Files[repository+"/archive/v"+version+".tar.gz"] = TarGz(s.t, inFolder)
	s.ModuleAt(source, version, "git::"+s.URL+repository+"?ref=v"+version)
}

// ModuleAt publishes a version of a module whose files are at a location in go-getter's syntax.
func (s *Server) ModuleAt(source, version, location string) {
	s.locations[path.Join("/v1/modules", source, version, "download")] = location
	s.list("/v1/modules/"+source+"/versions", `{"modules": [{"versions": [%s]}]}`, fmt.Sprintf(`{"version": %q}`, version))
}

// Env returns the variables that point tfrepro at the server, and at no other source.
func (s *Server) Env() []string {
	key := filepath.Join(s.t.TempDir(), "key.asc")
	must(s.t, os.WriteFile(key, []byte(s.PublicKey()), 0o600))
	return []string{
		"TFREPRO_SOURCES=official,registry", "TFREPRO_REGISTRY=" + s.URL,
		"TFREPRO_TERRAFORM_MIRROR=" + s.URL, "TFREPRO_TERRAFORM_KEY=" + key, "TFREPRO_TOFU_MIRROR=" + s.URL, "TFREPRO_TOFU_KEY=" + key,
	}
}

// Series returns 250 stable versions, in twenty series as Terraform has them, oldest first.
func Series() (versions []string) {
	for i, patches := range []int{32, 8, 12, 6, 12, 10, 10, 11, 12, 12, 12, 12, 12, 12, 12, 13, 13, 13, 13, 13} {
		series := fmt.Sprint("1.", i-4)
		if i < 4 {
			series = fmt.Sprint("0.", 12+i)
		}
		for patch := range patches {
			versions = append(versions, fmt.Sprint(series, ".", patch))
		}
	}
	return versions
}
