package cli

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/diff"
	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// isSuite reports whether diff is given scenarios, and not one scenario or a project. A folder with scenarios is a
// project all the same if it has configuration at its top, or other configuration and no scenario that includes any.
func isSuite(paths []string) bool {
	if info, err := os.Stat(paths[0]); len(paths) > 1 || err != nil || !info.IsDir() {
		return len(paths) > 1
	}
	found, _ := scenario.Find(paths...)
	hasConfig, hasConfigAtTop := false, false
	_ = fs.WalkDir(os.DirFS(paths[0]), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && name != "." && strings.HasPrefix(d.Name(), ".") {
			return fs.SkipDir
		} else if err == nil && tfconfig.IsConfig(name) {
			hasConfig, hasConfigAtTop = true, hasConfigAtTop || name == d.Name()
		}
		return nil
	})
	includes := func(f scenario.Found) bool { s, err := scenario.Read(f.Path); return err == nil && len(s.Includes) > 0 }
	return len(found) > 0 && !hasConfigAtTop && (!hasConfig || slices.ContainsFunc(found, includes))
}

// runSuite is diff for many scenarios.
func (o *diffOptions) runSuite(cmd *cobra.Command, paths []string) error {
	if o.from != "" {
		return errors.New("--from takes one scenario or a project; to compare many scenarios on two releases, give both in --versions")
	} else if err := o.refuseFolderFlags(); err != nil {
		return err
	}
	programs, err := script.LoadAll(paths...)
	if err != nil {
		return err
	}
	s, err := o.open(cmd, programs...)
	if err != nil {
		return err
	}
	defer s.close()
	for _, p := range programs {
		s.Progress.Warn(p.Warnings...)
	}
	targets, _, err := o.targets(cmd, s, programs)
	if err != nil {
		return err
	}
	suite := diff.Suite{Runner: s.Runner, Programs: programs, Options: diff.Options{Jobs: o.jobs, Repeat: o.repeat, Fresh: o.fresh, Ignore: o.ignore}}
	if o.output != "" {
		suite.Follow = func(study *diff.Study, c *result.Comparison) error { return o.follow(cmd, s, study, c, targets) }
	}
	impact, err := suite.Impact(cmd.Context(), targets)
	if s.Progress.Stop(); err != nil {
		return err
	}
	if impact.Name = projectName(paths[0]); len(paths) > 1 {
		impact.Name = projectName(filepath.Dir(paths[0]))
	}
	impact.Sources = result.Sources{}
	for i := 0; o.html != "" && i < len(programs); i++ {
		impact.Sources[programs[i].Name] = sourceOf(programs[i], secret.Find(programs[i]))
	}
	perm := fsx.Permissions(slices.ContainsFunc(programs, func(p *script.Program) bool { return p.IsPrivate() }))
	err = writePages(cmd.ErrOrStderr(), perm, impact, map[string]func(io.Writer, *result.Impact) error{o.markdown: render.ImpactMarkdown, o.html: render.ImpactHTML})
	if o.json {
		err = errors.Join(err, impact.WriteJSON(cmd.OutOrStdout()))
	} else {
		render.NewTerminal(cmd.OutOrStdout()).Impact(impact, o.verbose)
	}
	if err != nil {
		return &result.Refusal{Err: err}
	} else if slices.ContainsFunc(impact.Effects, func(e result.Effect) bool { return !e.IsNone() }) {
		return errSaid
	}
	return nil
}
