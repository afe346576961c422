package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

// updateAffected is run --update for one scenario. The results that it writes down become expected ones.
func updateAffected(stderr *progress.Display, p *script.Program, results []result.Result) error {
	var measured []result.Result
	var cells []*result.Result
	isFlaky := slices.ContainsFunc(results, func(r result.Result) bool { return r.Scenario == p.Name && r.Flaky() })
	for i, r := range results {
		switch {
		case r.Scenario != p.Name, r.Optional:
			continue
		case r.Build.Own:
			stderr.Note("%s is not written down: a binary of yours does not speak for a release", r.Cell())
			continue
		case isFlaky && r.Verdict == result.OK && p.Affected.Contains(r.Build.Release):
			stderr.Note("%s stays in affected: the bug shows only sometimes, so its ok may be luck", r.Cell())
			r.Verdict = result.Skip
		case r.Decided() && r.Unknown:
			stderr.Note("%s is %s; you can take that release out of %s", r.Cell(), r.Verdict, scenario.UnknownKey)
		case r.Decided():
			cells = append(cells, &results[i])
		}
		measured = append(measured, r)
	}
	if p.Affected.IsRelative() {
		if slices.ContainsFunc(cells, func(r *result.Result) bool { return r.Surprise() }) {
			return fmt.Errorf("%s is not updated: what %q means changes with each release, so name releases there", p.Path, p.Affected)
		}
		return nil
	}
	old, value := cmp.Or(p.Affected.String(), "none"), result.Affected(p.Affected, measured)
	if value == old {
		return nil
	}
	if err := writeAffected(p, value); err != nil {
		return fmt.Errorf("%s is not updated: %w", p.Path, err)
	}
	stderr.Printf("updated %s\n  affected: %s\n       was: %s", text.Plain(p.Path), value, text.Plain(old))
	for _, r := range cells {
		r.Expected, r.Unpredicted = r.Verdict, false
	}
	return nil
}

// writeAffected edits the file in place. It keeps no copy, since the one value that is lost gets printed.
func writeAffected(p *script.Program, value string) error {
	path, err := filepath.EvalSymlinks(p.Path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0 {
		return cmp.Or(err, errors.New("it is not a file that can be written"))
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if now, err := scenario.Load(p.Path); err != nil || !slices.Equal(now.Format(), p.Format()) {
		return errors.New("it was changed while it ran")
	}
	if data, err = scenario.SetHeader(p.Path, data, "affected", value); err != nil {
		return err
	}
	return fsx.WriteAtomic(path, data, info.Mode().Perm())
}
