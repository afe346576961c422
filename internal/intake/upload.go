package intake

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/github"
	"github.com/tfrepro/tfrepro/internal/intake/project"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// maxArchives and maxTexts are how many attachments of a thread are read.
const maxArchives, maxTexts = 5, 20

// An upload is an attachment that is downloaded once at most.
type upload struct {
	github.Attachment
	asked bool
	data  []byte
	err   error
}

func newUploads(attachments []github.Attachment) (uploads []*upload) {
	left := map[bool]int{false: maxArchives, true: maxTexts}
	for _, a := range attachments {
		if left[a.IsText()]--; left[a.IsText()] >= 0 {
			uploads = append(uploads, &upload{Attachment: a})
		}
	}
	return uploads
}

func (u *upload) content(ctx context.Context) ([]byte, error) {
	if !u.asked {
		u.asked = true
		u.data, u.err = u.Download(ctx)
	}
	return u.data, u.err
}

var (
	configEndingRE = text.Regexp(`\.(?:tf|tofu|tfvars|hcl)(?:\.json)?$`)
	outputNameRE   = text.Regexp(`(?i)(?:^|[^a-z])(?:logs?|trace|debug|crash|panic|out|output|stderr|stdout)\d*\.txt$`)
)

// stem is the name of a text without the .txt, which it needed because GitHub takes no .tf file.
func (u *upload) stem() string { return strings.TrimSuffix(u.Name(), path.Ext(u.Name())) }

// configName returns "main.tf" for main.tf.txt, and "" for a name that does not say what the text is.
func (u *upload) configName() string {
	if configEndingRE().MatchString(u.stem()) {
		return u.stem()
	}
	return ""
}

// isOutput reports whether a text has the name of a log, which may be large and is not worth getting.
func (u *upload) isOutput() bool { return outputNameRE().MatchString(u.Name()) }

// A bundle is the uploads that may make one project: an archive, or the texts of one post.
type bundle []*upload

// bundles returns the report's own first, and within a post the archives before the texts.
func bundles(uploads []*upload) (all []bundle) {
	texts := map[int]bundle{}
	for i, u := range uploads {
		if !u.IsText() {
			all = append(all, bundle{u})
		} else if !u.isOutput() {
			texts[u.Post] = append(texts[u.Post], u)
		}
		if isLast := i+1 == len(uploads) || uploads[i+1].Post != u.Post; isLast && texts[u.Post] != nil {
			all = append(all, texts[u.Post])
		}
	}
	return all
}

func (b bundle) String() string {
	var names []string
	for _, u := range b {
		names = append(names, u.Name())
	}
	return text.List(names, "and")
}

// open returns the project, and the uploads that it is made of.
func (b bundle) open(ctx context.Context) (source project.Source, used bundle, err error) {
	files := map[string][]byte{}
	for _, u := range b {
		data, err := u.content(ctx)
		if err != nil {
			return source, nil, err
		} else if !u.IsText() {
			source, err = project.Archive(bytes.NewReader(data), int64(len(data)))
			return source, b, err
		}
		name := u.configName()
		if name == "" && blocksIn(data) != nil {
			name = u.stem() + ".tf"
		}
		if _, twice := files[name]; name != "" && !twice {
			files[name], used = data, append(used, u)
		}
	}
	source, err = project.Files(files)
	return source, used, err
}

// blocksIn returns the type and the labels of each block in a file, or nil if it has anything else at the top.
func blocksIn(data []byte) (blocks []string) {
	content, err := text.Decode(data)
	if err != nil || len(content) > MaxText {
		return nil
	}
	file, diags := tfconfig.Parse("main.tf", []byte(content), 1)
	body, isNative := file.Body.(*hclsyntax.Body)
	if diags.HasErrors() || !isNative || len(body.Attributes) > 0 {
		return nil
	}
	for _, b := range body.Blocks {
		blocks = append(blocks, b.Type+" "+strings.Join(b.Labels, " "))
	}
	return blocks
}

// covers reports whether loose texts declare all that some files do, so that those are an excerpt of them.
func (b bundle) covers(files []*draft.File) bool {
	var declared []string
	for _, u := range b {
		declared = append(declared, blocksIn(u.data)...)
	}
	return !slices.ContainsFunc(files, func(f *draft.File) bool {
		return slices.ContainsFunc(blocksIn(f.Data), func(block string) bool { return !slices.Contains(declared, block) })
	})
}
