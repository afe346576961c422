package runner

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/store"
)

func (r *Runner) resultsDir() string { return filepath.Join(r.Store.Dir(), "results") }

// key names all that a verdict depends on, short of the programs on PATH.
func (r *Runner) key(c *cell) string {
	m := c.mode
	parts := []string{r.version(), store.Platform, c.program.Digest,
		fmt.Sprint(m.Faithful, m.Fast, m.Timeout, m.Vars, r.jail != nil, c.available)}
	for _, core := range c.cores {
		parts = append(parts, core.release.String(), core.binary.SHA256)
	}
	for _, p := range c.providers {
		parts = append(parts, p.source.String(), p.version, p.binary.SHA256)
	}
	return fsx.Hash(parts...)
}

func (r *Runner) resultPath(key string) string { return filepath.Join(r.resultsDir(), key[:2], key) }

// A stored result is a line with a checksum of the key and the JSON, then the JSON. One that is
// damaged is simply not found.
func (r *Runner) lookUp(c *cell) (res result.Result, found bool) {
	key := r.key(c)
	data, _ := os.ReadFile(r.resultPath(key))
	sum, body, _ := bytes.Cut(data, []byte("\n"))
	if r.version() == "" || string(sum) != fsx.Hash(key, string(body)) || json.Unmarshal(body, &res) != nil {
		return result.Result{}, false
	}
	// An ok from fewer runs than the scenario asks for may have missed the bug.
	if res.Verdict == result.OK && res.Runs < cmp.Or(c.mode.Repeat, c.program.Repeat) {
		return result.Result{}, false
	}
	res.Cached = true
	return res, true
}

func (r *Runner) save(c *cell, res result.Result) {
	key := r.key(c)
	path := r.resultPath(key)
	if res.Verdict == result.Error {
		_ = os.Remove(path) // an older verdict is now in doubt
		return
	}
	res.Kept = ""
	body, err := json.Marshal(res)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err == nil {
		err = fsx.WriteAtomic(path, append([]byte(fsx.Hash(key, string(body))+"\n"), body...), 0o644)
	}
	if err != nil {
		r.Store.Warn("results are not being cached, because " + r.resultsDir() + " cannot be written")
	}
}

// Remember stores the sum of several runs of a cell in place of what is stored for it.
func (r *Runner) Remember(ctx context.Context, p *script.Program, t Target, sum result.Result) {
	if c, err := r.prepare(ctx, p, t, Mode{}); err == nil {
		r.save(c, sum)
	}
}

// PruneResults removes the results that were stored before a time, and returns their number and size.
func (r *Runner) PruneResults(before time.Time, dryRun bool) (count int, size int64) {
	_ = filepath.WalkDir(r.resultsDir(), func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		if info, err := d.Info(); err == nil && info.ModTime().Before(before) && (dryRun || os.Remove(path) == nil) {
			count, size = count+1, size+info.Size()
		}
		return nil
	})
	return count, size
}

var buildIDRE = regexp.MustCompile(`[\w-]{20}(?:/[\w-]{20}){3}`)

// buildID returns what the linker recorded of this program's content, or else its hash, or else "".
func buildID() string {
	self, err := os.Executable()
	if err != nil {
		return ""
	}
	f, err := os.Open(self)
	if err != nil {
		return ""
	}
	defer f.Close()
	var note []byte
	if file, err := elf.NewFile(f); err != nil {
		head, _ := io.ReadAll(io.LimitReader(f, 64<<10))
		_, note, _ = bytes.Cut(head, []byte("\xff Go build"+" ID: "))
	} else if section := file.Section(".note.go.buildid"); section != nil {
		note, _ = section.Data()
	}
	if id := buildIDRE.Find(note); id != nil {
		return string(id)
	}
	sum, _ := fsx.HashFile(self)
	return sum
}
