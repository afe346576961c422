package backlog

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/intake/github"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/triage"
)

// An Item is a report that has not been read yet.
type Item struct {
	Name, Title, Address string
	// source is a path or an address for intake.Open.
	source string
	// stamp changes whenever the report may have. It is "" if only reading the report can tell.
	stamp string
	// err says why there is nothing to read.
	err error
}

var (
	listRE   = text.Regexp(`^\s*\[\s*(?:\{\s*"|\[\s*\{\s*"|\]\s*$)`)
	numberRE = text.Regexp(`/(?:issues|pull)/(\d+)`)
)

// NewReader returns a reader for IsList, with room for a whole issue.
func NewReader(r io.Reader) *bufio.Reader { return bufio.NewReaderSize(r, intake.MaxText) }

// IsList reports whether a stream is issues in JSON: a list, or one after another. It leaves the stream unread.
func IsList(r *bufio.Reader) bool {
	start, _ := r.Peek(r.Size())
	content, _ := text.Decode(start)
	var first listed
	decoder := json.NewDecoder(strings.NewReader(content))
	return listRE().MatchString(content) || (decoder.Decode(&first) == nil && strings.HasPrefix(strings.TrimSpace(content[decoder.InputOffset():]), "{"))
}

// List returns the reports that some inputs name, in their order. An input is a report as intake.Open takes it, a list of
// issues in JSON, or the address of a search. Only one issue of a list is in memory at a time.
func (f *Folder) List(ctx context.Context, inputs []string, stdin io.Reader) (items []Item, err error) {
	seen := map[string]Item{}
	for _, input := range inputs {
		found, err := f.list(ctx, input, stdin)
		if err != nil && input == "-" {
			return nil, fmt.Errorf("standard input: %w", err)
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", input, err)
		}
		for _, item := range found {
			// Folders that differ only in case are one on macOS and Windows.
			other, isTaken := seen[strings.ToLower(item.Name)]
			switch {
			case isTaken && (other.source == item.source || (other.Address == item.Address && item.Address != "")):
			case isTaken:
				return nil, fmt.Errorf("%s and %s would both go to the folder %s; rename one, or triage them into two backlogs",
					cmp.Or(other.Address, other.source), cmp.Or(item.Address, item.source), item.Name)
			case !result.IsReportName(item.Name) || item.Name == PageFile || item.Name == ListFile:
				return nil, fmt.Errorf("%s: a report's folder cannot be called %q; rename the file", input, item.Name)
			case fsx.SameFile(item.source, filepath.Join(f.Dir, item.Name)):
				return nil, fmt.Errorf("%s is where its own results would go; name another folder with -o", input)
			default:
				seen[strings.ToLower(item.Name)], items = item, append(items, item)
			}
		}
	}
	return items, nil
}

func (f *Folder) list(ctx context.Context, input string, stdin io.Reader) (items []Item, err error) {
	info, err := os.Stat(input)
	switch {
	case input == "-":
		return f.listStream(stdin, "")
	case err != nil && github.IsSearch(input):
		for m, err := range f.Intake.GitHub().Search(ctx, input) {
			if err != nil {
				return nil, err
			}
			items = append(items, Item{Name: strconv.Itoa(m.Number), Title: m.Title, Address: m.URL, source: m.URL, stamp: m.Updated.UTC().String()})
		}
		return items, nil
	case err != nil && github.IsURL(input) && numberRE().MatchString(input):
		return []Item{{Name: numberRE().FindStringSubmatch(input)[1], source: input}}, nil
	case err != nil && github.IsURL(input):
		return nil, errors.New("not the address of an issue, or of a search in a repository's issues")
	case err != nil:
		return nil, errors.Unwrap(err)
	case fsx.SameFile(input, f.Dir): // as a second "triage * -o out" gives it
		return nil, nil
	}
	item := Item{}
	if item.source, err = filepath.Abs(input); err != nil {
		return nil, err
	}
	if item.Name = filepath.Base(item.source); info.IsDir() {
		item.stamp = stampFolder(item.source, f.Dir)
		return []Item{item}, nil
	}
	item.Name = strings.TrimSuffix(item.Name, filepath.Ext(item.Name))
	file, err := os.Open(input)
	if item.err = err; err != nil {
		return []Item{item}, nil // one report that cannot be read does not stop the rest
	}
	defer file.Close()
	if r := NewReader(file); !info.Mode().IsRegular() || IsList(r) {
		return f.listStream(r, item.Name)
	}
	item.stamp, item.err = fsx.HashFile(input)
	return []Item{item}, nil
}

// stampFolder leaves out hidden folders, and the one that the results go to.
func stampFolder(dir, results string) (stamp string) {
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && filepath.Clean(path) != dir && (strings.HasPrefix(d.Name(), ".") || fsx.SameFile(path, results)) {
			return fs.SkipDir
		} else if err == nil && d.Type().IsRegular() {
			sum, _ := fsx.HashFile(path) // intake says what cannot be read
			stamp = fsx.Hash(stamp, strings.TrimPrefix(path, dir), sum)
		}
		return nil
	})
	return stamp
}

// listStream reads a list of issues, or else one report, which gets a name if it has no number.
func (f *Folder) listStream(stream io.Reader, name string) (items []Item, err error) {
	r := NewReader(stream)
	if !IsList(r) {
		data, err := text.ReadLimited(r, intake.MaxText, "an issue text")
		if err != nil {
			return nil, err
		}
		var issue listed
		_ = json.Unmarshal(data, &issue) // it may be plain text
		item, err := f.keep(cmp.Or(issue.item().Name, name, "report"), issue.item(), data)
		return []Item{item}, err
	}
	// gh api --paginate writes one list after another, with --slurp a list of them, and with --jq an issue on each line.
	decoded := bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	start, _ := decoded.Peek(256)
	decoder, hasBrackets, isInside := json.NewDecoder(decoded), listRE().Match(start), false
	for {
		var element json.RawMessage
		if hasBrackets && (!isInside || !decoder.More()) {
			var token json.Token
			if token, err = decoder.Token(); err == nil && token != json.Delim('[') && token != json.Delim(']') {
				err = errors.New("what follows is no list")
			}
			isInside = isInside != (err == nil)
		} else {
			err = decoder.Decode(&element)
		}
		switch {
		case errors.Is(err, io.EOF) && !isInside:
			return items, nil
		case err != nil:
			return nil, fmt.Errorf("the list breaks off after %s: %w", text.Count(len(items), "issue"), err)
		case element != nil:
			found, err := f.listElement(element, len(items))
			if items = append(items, found...); err != nil {
				return nil, err
			}
		}
	}
}

// A listed is an issue as gh or the REST API lists it.
type listed struct {
	Number     int
	Title, URL string
	HTMLURL    string    `json:"html_url"`
	Pull       *struct{} `json:"pull_request"`
	Body       json.RawMessage
	UpdatedAt  string
}

func (l listed) item() Item {
	item := Item{Title: l.Title, Address: cmp.Or(l.HTMLURL, l.URL)}
	if m := numberRE().FindStringSubmatch(item.Address); l.Number > 0 {
		item.Name = strconv.Itoa(l.Number)
	} else if m != nil {
		item.Name = m[1]
	}
	return item
}

func (f *Folder) listElement(element json.RawMessage, before int) ([]Item, error) {
	if element[0] == '[' {
		return f.listStream(strings.NewReader(string(element)), "")
	}
	const advice = "write the list with gh issue list --json number,title,url,body,comments"
	var issue listed
	err := json.Unmarshal(element, &issue)
	item := issue.item()
	switch {
	case err != nil, item.Name == "":
		return nil, fmt.Errorf("element %d of the list is no issue with a number; %s", before+1, advice)
	case issue.Pull != nil:
		return nil, nil
	case issue.Body == nil && !github.IsURL(item.Address):
		return nil, fmt.Errorf("issue %s has neither a body nor a url; %s", item.Name, advice)
	case issue.Body == nil:
		item.source, item.stamp = item.Address, issue.UpdatedAt
		return []Item{item}, nil
	}
	item, err = f.keep(item.Name, item, element)
	return []Item{item}, err
}

// keep gives a report a file of its own.
func (f *Folder) keep(name string, item Item, data []byte) (Item, error) {
	scratch, errScratch := triage.MakeScratch(f.Dir)
	dir, err := filepath.Abs(filepath.Join(scratch, "reports"))
	item.Name, item.stamp = name, fsx.Hash(string(data))
	item.source = filepath.Join(dir, fsx.Hash(name, item.Address)[:16])
	if err = cmp.Or(errScratch, err, os.MkdirAll(dir, 0o700)); err != nil {
		return item, err
	}
	return item, fsx.WriteAtomic(item.source, data, 0o600)
}
