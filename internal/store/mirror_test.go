//go:build unix

package store

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// A mirror serves signed releases on loopback, in the layouts of both makers. Its programs are
// shell scripts, since only the download is under test.
type mirror struct {
	*httptest.Server
	t   *testing.T
	key *openpgp.Entity

	mu       sync.Mutex
	files    map[string][]byte
	requests map[string]int
	// fault may answer a request in the mirror's place. n counts the requests for its path.
	fault func(w http.ResponseWriter, r *http.Request, n int) (answered bool)
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func newKey(t *testing.T) *openpgp.Entity {
	key, err := openpgp.NewEntity("test", "", "test@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	must(t, err)
	return key
}

func fakeCore(version string) string {
	return fmt.Sprintf("#!/bin/sh\necho '{\"terraform_version\": \"%s\"}'\n", version)
}

func newMirror(t *testing.T) *mirror {
	m := &mirror{t: t, key: newKey(t), files: map[string][]byte{}, requests: map[string]int{}}
	m.Server = httptest.NewServer(m)
	t.Cleanup(m.Close)
	m.files["/terraform/index.json"] = []byte(`{"versions": {"0.11.14": {}, "1.5.7": {}, "1.6.0-beta2": {}, "1.6.0-beta10": {}, "1.7.0": {}}}`)
	m.files["/terraform-provider-null/index.json"] = []byte(`{"versions": {"3.1.0": {}}}`)
	m.hashicorp("terraform", "1.5.7", "terraform", fakeCore("1.5.7"))
	m.hashicorp("terraform-provider-null", "3.1.0", "terraform-provider-null_v3.1.0_x5", "a provider")
	m.tofu("1.9.1")
	return m
}

func (m *mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	m.requests[r.URL.Path]++
	n, data, fault := m.requests[r.URL.Path], m.files[r.URL.Path], m.fault
	m.mu.Unlock()
	switch {
	case fault != nil && fault(w, r, n):
	case data == nil:
		http.NotFound(w, r)
	default: // with neither the type nor the length that hc-install demands
		w.Header().Set("Content-Type", "application/octet-stream")
		_ = http.NewResponseController(w).Flush()
		_, _ = w.Write(data)
	}
}

func (m *mirror) count(suffix string) (n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for path, count := range m.requests {
		if strings.HasSuffix(path, suffix) {
			n += count
		}
	}
	return n
}

// change replaces the files whose paths end in one of the suffixes.
func (m *mirror) change(edit func(path string, data []byte) []byte, suffixes ...string) {
	for path, data := range m.files {
		for _, suffix := range suffixes {
			if strings.HasSuffix(path, suffix) {
				m.files[path] = edit(path, data)
			}
		}
	}
}

func (m *mirror) sign(key *openpgp.Entity, data []byte) []byte {
	var signature bytes.Buffer
	must(m.t, openpgp.DetachSign(&signature, key, bytes.NewReader(data), nil))
	return signature.Bytes()
}

func (m *mirror) publish(dir, archiveName string, archive []byte, sums, signature string) {
	m.files[dir+archiveName] = archive
	m.files[dir+sums] = fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(archive), archiveName)
	m.files[dir+signature] = m.sign(m.key, m.files[dir+sums])
}

func (m *mirror) hashicorp(name, version, program, content string) {
	var archive bytes.Buffer
	z := zip.NewWriter(&archive)
	for _, file := range [][2]string{{"LICENSE.txt", "terms"}, {program, content}} {
		w, err := z.Create(file[0])
		must(m.t, err)
		_, _ = io.WriteString(w, file[1])
	}
	must(m.t, z.Close())
	dir, base := "/"+name+"/"+version+"/", name+"_"+version+"_"
	m.publish(dir, base+Platform+".zip", archive.Bytes(), base+"SHA256SUMS", base+"SHA256SUMS.sig")
	m.files[dir+"index.json"] = fmt.Appendf(nil,
		`{"name": %q, "version": %q, "shasums": "%[3]sSHA256SUMS", "shasums_signature": "%[3]sSHA256SUMS.sig",
		"builds": [{"os": %q, "arch": %q, "filename": "%[3]s%[6]s.zip", "url": "%[7]s%[3]s%[6]s.zip"}]}`,
		name, version, base, runtime.GOOS, runtime.GOARCH, Platform, dir)
}

func (m *mirror) tofu(version string) {
	var archive bytes.Buffer
	gz := gzip.NewWriter(&archive)
	w := tar.NewWriter(gz)
	must(m.t, w.WriteHeader(&tar.Header{Name: "tofu", Size: int64(len(fakeCore(version))), Mode: 0o755}))
	_, _ = io.WriteString(w, fakeCore(version))
	must(m.t, w.Close(), gz.Close())
	base := "tofu_" + version + "_"
	m.publish("/v"+version+"/", base+Platform+".tar.gz", archive.Bytes(), base+"SHA256SUMS", base+"SHA256SUMS.gpgsig")
	m.files["/api.json"] = fmt.Appendf(nil,
		`{"versions": [{"id": "nightly"}, {"id": %q, "files": ["%[2]s%[3]s.tar.gz", "%[2]sSHA256SUMS", "%[2]sSHA256SUMS.gpgsig"]}]}`,
		version, base, Platform)
}

func (m *mirror) config(sources ...string) Config {
	var key strings.Builder
	w, err := armor.Encode(&key, openpgp.PublicKeyType, nil)
	must(m.t, err, m.key.Serialize(w), w.Close())
	return Config{
		Dir: m.t.TempDir(), Sources: sources, ConnectTimeout: patient,
		TerraformMirror: m.URL, TerraformKey: key.String(), TofuMirror: m.URL, TofuKey: key.String(),
	}
}
