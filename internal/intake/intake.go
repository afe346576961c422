// Package intake turns a bug report, a folder or a zip into a scenario. It runs none of its input.
//
// It tells the kinds of input apart, and has package issue or project read one into a draft.Draft,
// which builds the scenario. Input that is a scenario already is kept as it is.
package intake

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/assertion"
	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/github"
	"github.com/tfrepro/tfrepro/internal/intake/issue"
	"github.com/tfrepro/tfrepro/internal/intake/markdown"
	"github.com/tfrepro/tfrepro/internal/intake/modules"
	"github.com/tfrepro/tfrepro/internal/intake/project"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/judge"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// MaxText is the most bytes that an issue text may have.
const MaxText = 4 << 20

// Options hold what the user says about the bug. Each one that is set wins over the report.
type Options struct {
	Title    string
	Reported release.Release
	// Steps are command lines for a shell; "apply" stands for "terraform apply".
	Steps    []string
	Symptoms []string
	// Purpose says what the steps are for. Only a bug needs a symptom.
	Purpose draft.Purpose
	// Schema is the output of "terraform providers schema -json".
	Schema []byte
	// Store is asked for the versions of a real provider that is pinned. If it is nil, pins stay as they are.
	Store *store.Store
	// RealSchemas has Store fetch each provider that becomes a stand-in, and ask it for its schema.
	RealSchemas bool
	// FetchModules has Import copy the modules of the public registry into the draft, if that is among Store's sources.
	FetchModules bool
	// ForTofu says that OpenTofu is to run the draft, so that what it needs comes from OpenTofu's registry.
	ForTofu bool
	Project project.Options
	// API and Token are the base of GitHub's REST API and the credentials for it. Both may be empty.
	API, Token string

	// Repository, if set, has a folder or a zip read as one that reproduces a bug.
	Repository *Repository

	// everyRoot has a project with several root modules give only their names.
	everyRoot bool
}

// A Result is a scenario that passes script.Check.
type Result struct {
	Scenario *scenario.Scenario
	// Notes say what was guessed, changed or not found. In a new draft they are comments too.
	Notes []string
	// Read lists the files that were read from a folder.
	Read []string
	// Root is the folder of the root module, if ImportRoots found several.
	Root string
	// Unchecked holds the inputs of the user's own runs that the scenario lacks.
	Unchecked []result.Unchecked
}

// An Input is what a source holds, before any scenario is built from it. One of Kept, Draft and Refusal is set.
type Input struct {
	// Kept is for a source that is a scenario already.
	Kept  *Result
	Draft *draft.Draft
	// Refusal says why a report gives no draft. It wraps issue.ErrNoConfig.
	Refusal error
	// Thread is the report, if the source is one, and Blank a draft with only what the user gave.
	Thread *github.Issue
	Blank  *draft.Draft
	// Account is what the report says happened.
	Account issue.Account
	// Attached says that the files of Draft are those that are attached to the report.
	Attached bool
	// InFolder says that they are those of a folder, so that no configuration in the report counts.
	InFolder bool
	// Read lists the files that were read from a folder.
	Read []string

	roots []string
}

// Import reads a file, a folder, a zip or the address of an issue, or stdin if source is "-".
func Import(ctx context.Context, source string, stdin io.Reader, o Options) (Result, error) {
	return interruptibly(ctx, source, func() (Result, error) {
		in, err := o.read(ctx, source, stdin)
		if err != nil {
			return Result{}, err
		}
		return o.build(ctx, in)
	})
}

// ImportRoots is Import for a folder or a zip. It gives a scenario for each root module, unless the steps choose theirs.
func ImportRoots(ctx context.Context, source string, o Options) ([]Result, error) {
	return interruptibly(ctx, source, func() (results []Result, err error) {
		o.everyRoot = true
		in, err := o.read(ctx, source, nil)
		if err != nil {
			return nil, err
		} else if in.roots == nil {
			only, err := o.build(ctx, in)
			return []Result{only}, err
		}
		o.everyRoot = false
		for _, o.Project.Root = range in.roots {
			var r Result
			one, err := o.read(ctx, source, nil)
			if err == nil {
				r, err = o.build(ctx, one)
			}
			if r.Root = o.Project.Root; err != nil {
				return nil, fmt.Errorf("%s: %w", r.Root, err)
			}
			results = append(results, r)
		}
		return results, nil
	})
}

func (o Options) build(ctx context.Context, in Input) (Result, error) {
	if in.Refusal != nil {
		return Result{}, in.Refusal
	} else if in.Kept != nil {
		return *in.Kept, nil
	}
	if in.Thread != nil && in.Draft.Check.Symptoms == nil {
		in.Draft.Check = judge.New(in.Account).Predict(in.Draft)
	}
	if o.FetchModules {
		if err := modules.New(o.Store).Fetch(ctx, in.Draft); err != nil {
			return Result{}, err
		}
	}
	s, err := in.Draft.Build(ctx, "draft.txtar")
	return Result{Scenario: s, Notes: in.Draft.Notes(), Read: in.Read, Unchecked: in.Draft.Unchecked()}, err
}

// Open is Import for a caller that builds the draft itself.
func Open(ctx context.Context, source string, stdin io.Reader, o Options) (Input, error) {
	return interruptibly(ctx, source, func() (Input, error) { return o.read(ctx, source, stdin) })
}

// OpenReport is Open for the text of a report, or the address of an issue. It reads no file.
func OpenReport(ctx context.Context, report string, o Options) (Input, error) {
	return interruptibly(ctx, "the report", func() (Input, error) {
		d, err := o.draft()
		if err != nil {
			return Input{}, err
		} else if address := strings.TrimSpace(report); github.IsURL(address) && !strings.ContainsAny(address, " \n") {
			return o.fromAddress(ctx, d, address)
		}
		return o.fromText(ctx, d, strings.NewReader(report))
	})
}

// GitHub returns the client with which issues are fetched.
func (o Options) GitHub() github.Client {
	return github.Client{API: o.API, Token: o.Token, Limit: MaxText}
}

func (o Options) fromAddress(ctx context.Context, d *draft.Draft, address string) (Input, error) {
	found, err := o.GitHub().Fetch(ctx, address)
	if err != nil {
		return Input{}, err
	}
	return o.fromIssue(ctx, d, found)
}

// interruptibly calls read, and names the source in its error. Neither the parsers nor a read of stdin
// can be interrupted, so they are left behind if ctx ends.
func interruptibly[T Result | []Result | Input](ctx context.Context, source string, read func() (T, error)) (T, error) {
	var found, none T
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		found, err = read()
	}()
	select {
	case <-done:
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if err != nil && source == "-" {
		err = fmt.Errorf("standard input: %w", err)
	} else if err != nil && !errors.As(err, new(*os.PathError)) {
		err = fmt.Errorf("%s: %w", source, err)
	}
	return found, err
}

func (o Options) read(ctx context.Context, source string, stdin io.Reader) (Input, error) {
	d, err := o.draft()
	if err != nil {
		return Input{}, err
	}
	if source == "-" {
		buffered := bufio.NewReader(stdin)
		if start, _ := buffered.Peek(4); project.IsArchive(start) {
			return Input{}, errors.New("a zip or a tar.gz cannot be read from a pipe; give its file name")
		}
		return o.fromText(ctx, d, buffered)
	}
	info, err := os.Stat(source)
	if err != nil && github.IsURL(source) {
		return o.fromAddress(ctx, d, source)
	}
	if err != nil {
		return Input{}, err
	}
	if info.IsDir() {
		folder, err := project.Folder(source)
		if err != nil {
			return Input{}, err
		}
		return o.fromRepository(ctx, d, folder)
	}
	f, err := os.Open(source)
	if err != nil {
		return Input{}, err
	}
	defer f.Close()
	// A scenario may be far larger than an issue text.
	if ext := filepath.Ext(source); info.Size() > MaxText && (ext == ".txtar" || ext == ".txt") {
		if s, err := scenario.Read(source); err == nil {
			kept, err := o.kept(s)
			return Input{Kept: &kept}, err
		}
	}
	start := make([]byte, 4)
	if n, _ := f.ReadAt(start, 0); !project.IsArchive(start[:n]) && !strings.HasSuffix(strings.ToLower(source), ".zip") {
		return o.fromText(ctx, d, f)
	}
	if tfconfig.IsSavedPlan(f, info.Size()) {
		return Input{}, errSavedPlan
	}
	zipped, err := project.Archive(f, info.Size())
	if err != nil {
		return Input{}, err
	}
	return o.fromRepository(ctx, d, zipped)
}

func (o Options) fromProject(d *draft.Draft, source project.Source) (Input, error) {
	if o.everyRoot && !project.ChangesFolder(d.Steps) {
		if roots := source.Roots(); len(roots) > 1 {
			return Input{roots: roots}, nil
		}
	}
	read, err := source.Copy(d, o.Project)
	return Input{Draft: d, Read: read}, err
}

// draft checks the options, and returns a draft that has them.
func (o Options) draft() (*draft.Draft, error) {
	given, err := assertion.Given(o.Symptoms)
	if err != nil {
		return nil, err
	}
	check := draft.Check{Check: given}
	check.None = o.Purpose != draft.ShowsBug
	if (o.RealSchemas || o.FetchModules) && o.Store == nil {
		return nil, errors.New("real schemas and modules need a store to come from")
	}
	d := &draft.Draft{
		Title: o.Title, Reported: o.Reported, Check: check, Purpose: o.Purpose,
		Schema: o.Schema, Store: o.Store, RealSchemas: o.RealSchemas, ForTofu: o.ForTofu,
	}
	var reader shell.Reader
	for _, step := range o.Steps {
		if !shell.Starts(step) && shell.Starts("terraform "+step) {
			step = "terraform " + step
		}
		commands := reader.Line(step)
		for _, c := range commands {
			if c.Kind != shell.Terraform && c.Kind != shell.Assign && c.Kind != shell.Chdir {
				return nil, fmt.Errorf("the step %q is not a terraform command, an assignment or cd; add it to the draft afterwards, with exec", c.Text)
			}
		}
		d.Steps = append(d.Steps, commands...)
	}
	return d, nil
}

func (o Options) fromText(ctx context.Context, d *draft.Draft, r io.Reader) (Input, error) {
	data, err := text.ReadLimited(r, MaxText, "an issue text")
	if err != nil {
		return Input{}, err
	}
	content, err := text.Decode(data)
	switch {
	case err != nil:
		return Input{}, err
	case isPlanAsJSON(content):
		return Input{}, errSavedPlan
	case strings.TrimSpace(content) == "":
		return Input{}, errors.New("it is empty")
	case strings.Contains(content[:min(len(content), 1<<10)], "\x00"):
		return Input{}, errors.New("this is not text, or it is UTF-16 without a byte-order mark; save it as UTF-8")
	}
	if kept, ok, err := o.wholeScenario(content); ok {
		return Input{Kept: &kept}, err
	}
	content = markdown.Unwrap(content)
	found, ok := github.Decode([]byte(content))
	if !ok {
		found = github.Issue{Body: content}
	} else if found.LacksBody && found.Comments == nil {
		return Input{}, errors.New("the JSON has no body; use gh issue view NUMBER --json title,body,url")
	}
	return o.fromIssue(ctx, d, found)
}

func (o Options) fromIssue(ctx context.Context, d *draft.Draft, found github.Issue) (Input, error) {
	body, err := text.Decode([]byte(found.Body))
	if err != nil {
		return Input{}, err
	}
	// An earlier reply of ours is no part of the report.
	found.Comments = slices.DeleteFunc(found.Comments, func(c string) bool { return strings.HasPrefix(c, scenario.ReplyMark) })
	uploads := newUploads(found.Attachments)
	if kept, ok, err := o.embeddedScenario(body); ok {
		return Input{Kept: &kept}, err
	} else if kept, ok, err := o.attachedScenario(ctx, body, uploads); ok {
		return Input{Kept: &kept}, err
	}
	d.Title, d.Issue = cmp.Or(d.Title, found.Title), found.URL
	if found.Unread != nil {
		d.Notef("%v", found.Unread)
	}
	found.Body = body
	account, err := issue.ReadAccount(d.Title, body, found.Comments)
	if err != nil {
		return Input{}, err
	}
	in := Input{Draft: d, Thread: &found, Blank: d.Clone(), Account: account}
	used, unusable := o.fromAttachment(ctx, d, body, uploads)
	if in.Attached = used; used {
		return in, nil
	}
	fresh := *d
	err = issue.Read(d, body)
	if errors.Is(err, issue.ErrNoConfig) && len(found.Comments) > 0 {
		*d = fresh
		d.Notef("the report itself has no configuration, so the rest of the thread was read too")
		err = issue.Read(d, issue.Joined(body, found.Comments))
	}
	if errors.Is(err, issue.ErrNoConfig) {
		in.Draft, in.Refusal, err = nil, whyNoConfig(err, unusable, found.Unread), nil
	}
	return in, err
}
