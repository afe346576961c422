package draft

import (
	"context"
	"slices"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// declareMissing is declare for a draft that may have come with stand-ins of its own. It adds those
// that are missing, since a provider without one would be the real one.
func (d *Draft) declareMissing(ctx context.Context, remote []tfconfig.Need) error {
	at := slices.IndexFunc(d.Files, func(f *File) bool { return f.Name == standin.FileName })
	if at < 0 {
		return d.declare(ctx, remote)
	}
	files, _ := d.store()
	s, err := scenario.Build("draft.txtar", "terraform init\n", files)
	if err != nil {
		return err
	}
	given, err := standin.Load(s)
	if err != nil {
		return nil //nolint:nilerr // Build refuses the draft, with the right line
	}
	remote = slices.DeleteFunc(remote, func(need tfconfig.Need) bool {
		return slices.ContainsFunc(given.Providers, func(p *standin.Provider) bool {
			return p.Source == need.Source || (p.AnySource && p.Source.Name == need.Source.Name)
		})
	})
	if len(remote) == 0 {
		return nil
	}
	own := d.Files[at]
	d.Files = slices.Delete(d.Files, at, at+1)
	err = d.declare(ctx, remote)
	for _, f := range d.Files {
		if f.Name == standin.FileName {
			f.Data = slices.Concat(own.Data, []byte("\n"), f.Data)
		}
	}
	return err
}
