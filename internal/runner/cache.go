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
	"strings"
	"time"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

func (r *Runner) resultsDir() string { return filepath.Join(r.Store.Dir(), "results") }

// key names all that a verdict depends on. It is "" if this program cannot tell its own version.
func (r *Runner) key(c *cell) string {
	if r.version() == "" {
		return ""
	}
	m := c.mode
	parts := []string{r.version(), r.Store.Platforms()[0].String(), runDigest(c.program), installedPrograms(c.program),
		fmt.Sprint(m.Faithful, m.Fast, c.spendsMemory, m.Timeout, m.Survey, m.Vars, c.jail != nil, r.options.Memory, c.available)}
	for _, core := range c.cores {
		parts = append(parts, core.release.String(), core.binary.SHA256)
	}
	for _, t := range c.tools {
		parts = append(parts, t.name, t.stamp)
	}
	for _, p := range c.providers {
		parts = append(parts, p.source.String(), p.offeredAs, p.binary.SHA256)
	}
	return fsx.Hash(parts...)
}

// runDigest identifies a scenario apart from the headers that only predict its verdicts, so that
// writing those from results does not lose the results. Results name lines, so line numbers count.
func runDigest(p *script.Program) string {
	var parts []string
	for line := range strings.Lines(p.Script) {
		if key, _, _ := scenario.HeaderLine(line); key != "affected" && key != scenario.UnknownKey {
			parts = append(parts, line)
		}
	}
	for _, l := range p.Lines {
		parts = append(parts, fmt.Sprint(l.Number))
	}
	for _, f := range p.Files {
		parts = append(parts, f.Name, fmt.Sprint(f.Line, f.Executable), string(f.Data))
	}
	return fsx.Hash(parts...)
}

var runsProgramsRE = text.Regexp(`local-exec|external|exec:`)

// installedPrograms returns a stamp of the programs that a scenario could start besides Terraform:
// all on its PATH, and those that it names by an absolute path. It is "" if it starts none.
func installedPrograms(p *script.Program) string {
	var paths []string
	folders := filepath.SplitList(os.Getenv("PATH"))
	starts := runsProgramsRE().Match(p.Format())
	for _, s := range p.Steps {
		for _, c := range s.When {
			paths = append(paths, c.Name)
		}
		if s.Program != nil && s.Terraform == nil {
			starts, paths = true, append(paths, s.Program[0].Literal())
		}
		for _, entry := range s.Operands {
			if list, ok := strings.CutPrefix(entry, "PATH="); ok && s.Command == "env" {
				folders = append(folders, filepath.SplitList(list)...)
			}
		}
	}
	if !starts {
		return ""
	}
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder)
		for _, e := range entries {
			paths = append(paths, filepath.Join(folder, e.Name()))
		}
	}
	var stamps []string
	for _, path := range paths {
		if stamp, err := fsx.Stamp(path); err == nil && filepath.IsAbs(path) {
			stamps = append(stamps, path, stamp)
		}
	}
	return fsx.Hash(stamps...)
}

func (r *Runner) resultPath(key string) string { return filepath.Join(r.resultsDir(), key[:2], key) }

// A stored result is a line with a checksum of the key and the JSON, then the JSON. One that is
// damaged is simply not found.
func (r *Runner) lookUp(c *cell) (res result.Result, found bool) {
	if c.key == "" {
		return res, false
	}
	data, _ := os.ReadFile(r.resultPath(c.key))
	sum, body, _ := bytes.Cut(data, []byte("\n"))
	if string(sum) != fsx.Hash(c.key, string(body)) || res.UnmarshalJSON(body) != nil {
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
	if c.key == "" {
		return
	}
	path := r.resultPath(c.key)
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
		err = fsx.WriteAtomic(path, append([]byte(fsx.Hash(c.key, string(body))+"\n"), body...), 0o600) // the output may hold secrets
	}
	if err != nil {
		r.Store.Warn("results are not being cached, because " + r.resultsDir() + " cannot be written")
	}
}

// Cached returns the verdict that is stored for a cell, or "". It fetches no release to find out.
func (r *Runner) Cached(ctx context.Context, p *script.Program, t Target) result.Verdict {
	if admitted, _ := r.Admits(ctx, p, t); !admitted || !r.IsReady(t) {
		return ""
	}
	c, err := r.prepare(ctx, p, t, Mode{Cache: UseCache})
	if err != nil {
		return ""
	}
	res, _ := r.lookUp(c)
	return res.Verdict
}

// Remember stores the sum of several runs of a cell in place of what is stored for it.
func (r *Runner) Remember(ctx context.Context, p *script.Program, t Target, sum result.Result) {
	if c, err := r.prepare(ctx, p, t, Mode{Cache: RefreshCache}); err == nil {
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

var buildIDRE = text.Regexp(`[\w-]{20}(?:/[\w-]{20}){3}`)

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
	if id := buildIDRE().Find(note); id != nil {
		return string(id)
	}
	sum, _ := fsx.HashFile(self)
	return sum
}
