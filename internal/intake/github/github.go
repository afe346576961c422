// Package github reads issues and searches from GitHub's REST API, and an issue from the JSON that gh prints.
package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
)

// An Issue is a report. Only Body is always there.
type Issue struct {
	Title, URL, Body string
	Comments         []string
	// LacksBody tells JSON that was written without the body from an issue whose body is empty.
	LacksBody bool
	// Attachments are set by Fetch. So is Unread, if it could not get all of the comments.
	Attachments []Attachment
	Unread      error
}

// Decode reads the JSON of "gh issue view --json" or of the REST API. It returns false for other text.
func Decode(data []byte) (Issue, bool) {
	var raw struct {
		Title, URL string
		HTMLURL    string `json:"html_url"`
		Body       json.RawMessage
		// The API has a count here, and gh a list.
		Comments json.RawMessage
	}
	if json.Unmarshal(data, &raw) != nil || (raw.Body == nil && raw.Title == "" && raw.URL == "") {
		return Issue{}, false
	}
	issue := Issue{Title: raw.Title, URL: cmp.Or(raw.HTMLURL, raw.URL), LacksBody: raw.Body == nil}
	if raw.Body != nil && json.Unmarshal(raw.Body, &issue.Body) != nil {
		return Issue{}, false
	}
	var comments []struct{ Body string }
	if json.Unmarshal(raw.Comments, &comments) == nil {
		for _, c := range comments {
			issue.Comments = append(issue.Comments, c.Body)
		}
	}
	return issue, true
}

// repositoryPath matches /OWNER/REPO, and takes it without the first slash.
const repositoryPath = `^/(\w[\w-]*/[\w.-]*[\w-][\w.-]*)`

var (
	issuePathRE = text.Regexp(repositoryPath + `/(?:issues|pull)/(\d+)(?:/[a-z]*)?$`)
	commentRE   = text.Regexp(`^issuecomment-(\d+)$`)
)

// IsURL reports whether an argument is a web address and not a file.
func IsURL(arg string) bool {
	return strings.HasPrefix(arg, "https://") || strings.HasPrefix(arg, "http://") || strings.HasPrefix(arg, "github.com/")
}

// parsePage reads an address for which IsURL holds.
func parsePage(address string) (*url.URL, error) {
	if strings.HasPrefix(address, "github.com/") {
		address = "https://" + address
	}
	return url.Parse(address)
}

// Fetch returns the issue at a web address, with all its comments. If the address points to a comment,
// that is the body, and the issue's own text comes first among the comments.
func (c Client) Fetch(ctx context.Context, address string) (Issue, error) {
	page, err := parsePage(address)
	if err != nil {
		return Issue{}, err
	}
	m := issuePathRE().FindStringSubmatch(page.Path)
	if m == nil {
		return Issue{}, errors.New("not the address of an issue; write one like https://github.com/OWNER/REPO/issues/NUMBER")
	}
	api, err := c.apiFor(page)
	if err != nil {
		return Issue{}, err
	}
	thread := api.base.JoinPath("repos", m[1], "issues", m[2])
	issue, count, err := api.post(ctx, thread)
	if err == nil {
		err = api.checkSite(issue.URL)
	}
	if err != nil {
		return Issue{}, err
	}
	issue.URL = cmp.Or(issue.URL, page.String())
	var pointedTo string
	if id := commentRE().FindStringSubmatch(page.Fragment); id != nil {
		comment, _, err := api.post(ctx, api.base.JoinPath("repos", m[1], "issues", "comments", id[1]))
		if err != nil {
			return Issue{}, err
		}
		issue, pointedTo = Issue{Title: issue.Title, URL: page.String(), Body: comment.Body, Comments: []string{issue.Body}}, id[1]
	}
	if count > 0 {
		comments, err := api.comments(ctx, thread.JoinPath("comments"), pointedTo)
		if issue.Comments = append(issue.Comments, comments...); err != nil {
			issue.Unread = fmt.Errorf("only %d of %s could be read: %w", len(comments), text.Count(count, "comment"), err)
		}
	}
	issue.Attachments = attachments(issue, page)
	return issue, ctx.Err()
}

// post returns an issue or a comment, and the number of comments on it.
func (a api) post(ctx context.Context, address *url.URL) (issue Issue, comments int, err error) {
	data, _, err := a.get(ctx, address, a.limit, "issue")
	if err != nil {
		return Issue{}, 0, err
	}
	issue, ok := Decode(data)
	if !ok {
		return Issue{}, 0, fmt.Errorf("%w: the answer of %s is not an issue", ErrUnreachable, address.Host)
	}
	var count struct{ Comments int }
	_ = json.Unmarshal(data, &count) // a comment has no count
	return issue, count.Comments, nil
}
