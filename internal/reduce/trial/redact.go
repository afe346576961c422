package trial

import (
	"context"
	"fmt"

	"github.com/tfrepro/tfrepro/internal/reduce"
	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
)

// A NeedsSecrets is the reason for not giving a scenario out: its bug does not show without these.
type NeedsSecrets struct{ Secrets secret.List }

func (e NeedsSecrets) Error() string {
	return fmt.Sprintf("the bug does not show with another value for %s", e.Secrets)
}

// Redact replaces each of Options.Secrets that the bug can do without, and returns those that are left.
// It runs nothing if the scenario holds none.
func Redact(ctx context.Context, p *script.Program, options Options) (*script.Program, secret.List, error) {
	secrets := options.Secrets.In(p.Scenario)
	if len(secrets) == 0 {
		return p, nil, nil
	}
	o := newOracle(p, options, "replacing secrets")
	defer o.bar.Remove()
	if _, err := o.learn(ctx, ctx, p); err != nil {
		return nil, nil, err
	}
	d, err := reduce.Redact(ctx, testcase.New(p), secrets, reduce.Options{Holds: o.holdsRenamed, Jobs: o.Jobs})
	if err != nil {
		return nil, nil, err
	}
	if p, err = script.Check(d.Scenario); err != nil {
		return nil, nil, err
	}
	left := secrets.In(p.Scenario)
	if replaced := secrets.Without(left); len(replaced) > 0 {
		o.Progress.Note("replaced %s; the bug still shows on %s", replaced, o.Bad)
	}
	return p, left, nil
}
