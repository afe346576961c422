package cli

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/reduce/trial"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
	"github.com/tfrepro/tfrepro/internal/text"
)

// keepSecrets is the flag of each command that writes something to be posted.
type keepSecrets bool

func (k *keepSecrets) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar((*bool)(k), "keep-secrets", false, "write it even if it holds a secret that the bug needs, or is a recording that is not anonymised")
}

// permissions keeps an output private if it may hold a secret or a recording.
func (k keepSecrets) permissions() fs.FileMode { return fsx.Permissions(bool(k)) }

// check refuses to write an output that would hold secrets, unless the user insists.
func (k keepSecrets) check(s *session, output string, left secret.List) error {
	switch {
	case len(left) == 0:
	case bool(k):
		s.Progress.Warn(fmt.Sprintf("%s holds %s, which the bug needs", output, left))
	default:
		return result.Refuse(nil, "%s is not written, because %w.\nPut in a harmless value that shows it too, or give --keep-secrets",
			output, trial.NeedsSecrets{Secrets: left})
	}
	return nil
}

// admit refuses to make something that is meant to be posted from a recording, unless the user insists.
func (k keepSecrets) admit(p *script.Program) error {
	if !p.IsPrivate() || bool(k) {
		return nil
	}
	return result.Refuse(nil, "%s is a recording of a real stack, with its names and its state.\n"+
		"Anonymise it first, with: tfrepro reduce %s --bad RELEASE -o small.txtar\nTo use it as it is, give --keep-secrets", p.Path, text.ShellQuote(p.Path))
}

// anonymizes reports whether a scenario is anonymised even if the user has not asked for that.
func (k keepSecrets) anonymizes(s *scenario.Scenario) bool { return s.IsPrivate() && !bool(k) }

// redact replaces the secrets of a scenario as far as its bug stays on one of the jobs' releases, and
// returns those that are left.
func (s *session) redact(ctx context.Context, p *script.Program, jobs []runner.Job, options trial.Options) (*script.Program, secret.List, error) {
	if options.Secrets = secret.Find(p); len(options.Secrets) == 0 {
		return p, nil, nil
	}
	p, err := p.Packed()
	if err != nil {
		return nil, nil, err
	}
	// The first bug will do, so the likeliest releases go first, and of those the newest.
	likelihood := func(j runner.Job) (n int) {
		for _, sign := range []bool{p.Affected.Contains(j.Target.Release), p.Reported == j.Target.Release, s.IsReady(j.Target)} {
			if n *= 2; sign {
				n++
			}
		}
		return n
	}
	jobs = slices.Clone(jobs)
	slices.Reverse(jobs)
	slices.SortStableFunc(jobs, func(a, b runner.Job) int { return likelihood(b) - likelihood(a) })
	for i, job := range jobs {
		res, err := s.RunJob(ctx, job, runner.Mode{Cache: runner.UseCache, UntilBug: true, Repeat: options.Repeat})
		if err != nil {
			return nil, nil, err
		} else if res.Verdict != result.Bug {
			continue
		}
		for _, other := range slices.Delete(jobs, i, i+1) {
			if s.IsReady(other.Target) && !p.Affected.Contains(other.Target.Release) {
				options.MaybeGood = append(options.MaybeGood, other.Target)
			}
		}
		options.Run, options.Bad, options.Progress = s.Run, job.Target, s.Progress
		return trial.Redact(ctx, p, options)
	}
	s.Progress.Warn(fmt.Sprintf("replaced %s; no release that was run shows the bug, so it is not known whether the bug needs them", options.Secrets))
	var replacements []secret.Replacement
	for _, one := range options.Secrets {
		replacements = append(replacements, one.Replacements()[0])
	}
	replaced, err := secret.Replace(p.Scenario, replacements)
	if err == nil {
		p, err = script.Check(replaced)
	}
	return p, nil, err
}
