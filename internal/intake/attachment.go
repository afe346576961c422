package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/issue"
	"github.com/tfrepro/tfrepro/internal/intake/project"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/text"
)

// unpackRE matches a step that gets or unpacks the attachment, which a draft has no need of.
var unpackRE = text.Regexp(`(?i)^(?:unzip|curl|wget|tar|7z|expand-archive|download|extract|unpack)\b.*\b(?:zip|tar|tgz|attach\w+)\b`)

// fromAttachment fills a draft with the first project among the attachments, and with the steps and the
// symptom of the report's text. With false it leaves only notes, and the error says why.
//
// An archive is taken over configuration in the text, which is mostly an excerpt. But a text that changes
// its configuration between steps tells more than files can, and those in a comment may be somebody else's.
func (o Options) fromAttachment(ctx context.Context, d *draft.Draft, body string, uploads []*upload) (used bool, err error) {
	all := bundles(uploads)
	if len(all) == 0 {
		return false, nil
	}
	alone := d.Clone()
	hasConfig := issue.Read(alone, body) == nil
	hasEdits := slices.ContainsFunc(alone.Steps, func(c shell.Command) bool { return c.Kind == shell.Write })
	for _, b := range all {
		if hasConfig && (hasEdits || b[0].Post > 0) {
			d.Notef("the attached %s is not used, since the report's text has the configuration", b)
			continue
		}
		with := d.Clone()
		source, read, failure := b.open(ctx)
		if failure == nil && hasConfig && b[0].IsText() && !read.covers(alone.Files) {
			failure = errors.New("the report's text has configuration that it lacks")
		}
		if failure == nil {
			failure = o.readAttached(with, body, source)
		}
		if failure == nil {
			*d = *with
			d.Notef("the files are those of the attached %s, and the steps and the symptom are from the report's text", read)
			return true, nil
		}
		d.Notef("the attached %s is not used: %v", b, failure)
		err = cmp.Or(err, fmt.Errorf("the attached %s cannot be used: %w", b, failure))
	}
	return false, err
}

func (o Options) readAttached(d *draft.Draft, body string, source project.Source) error {
	given := len(d.Steps) > 0
	if err := issue.ReadWithoutConfig(d, body); err != nil {
		return err
	}
	d.Steps = slices.DeleteFunc(d.Steps, func(c shell.Command) bool { return c.Kind == shell.Other && unpackRE().MatchString(c.Text) })
	values := d.Files
	d.Files, d.Dir = nil, ""
	whole := d.Clone()
	err := source.Attach(whole, o.Project)
	// Unpacking makes a folder of the archive's name, which is not in the archive.
	if len(d.Steps) > 0 && !given && d.Steps[0].Kind == shell.Chdir && !hasFolder(whole, d.Steps[0].Name) {
		d.Steps = d.Steps[1:]
		whole = d.Clone()
		err = source.Attach(whole, o.Project)
	}
	*d = *whole
	for _, f := range values {
		f.Name = path.Join(d.Dir, path.Base(f.Name))
		if !slices.ContainsFunc(d.Files, func(other *draft.File) bool { return other.Name == f.Name }) {
			d.Files = append(d.Files, f)
		}
	}
	return err
}

func hasFolder(d *draft.Draft, dir string) bool {
	return slices.ContainsFunc(d.Files, func(f *draft.File) bool { return !draft.Leaves(".", dir) && isBelow(f.Name, path.Clean(dir)) })
}

func isBelow(name, dir string) bool {
	for name != "." && name != "/" && name != dir {
		name = path.Dir(name)
	}
	return name == dir
}

// whyNoConfig adds to the refusal of a report what kept its configuration from being read.
func whyNoConfig(refusal error, causes ...error) error {
	if cause := cmp.Or(causes...); cause != nil && errors.Is(refusal, issue.ErrNoConfig) {
		return fmt.Errorf("%w in its text, and %w", issue.ErrNoConfig, cause)
	}
	return refusal
}
