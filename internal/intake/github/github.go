// Package github reads an issue from GitHub's REST API, or from the JSON that gh prints.
package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tfrepro/tfrepro/internal/text"
)

// An Issue is a report. Only Body is always there.
type Issue struct {
	Title, URL, Body string
	Comments         []string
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
	issue := Issue{Title: raw.Title, URL: cmp.Or(raw.HTMLURL, raw.URL)}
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

// ErrUnreachable marks a failure that is not the fault of the address: the network, or a rate limit.
var ErrUnreachable = errors.New("cannot get the issue from GitHub")

// A Client fetches issues.
type Client struct {
	// API is the base of the REST API; the default is GitHub's own.
	API string
	// Token is sent to API, and nowhere else. It may be empty.
	Token string
	// Limit is the most bytes that an answer may have.
	Limit int
}

var (
	issuePathRE = regexp.MustCompile(`^/(\w[\w-]*/[\w.-]*[\w-][\w.-]*)/(?:issues|pull)/(\d+)(?:/[a-z]*)?$`)
	commentRE   = regexp.MustCompile(`^issuecomment-(\d+)$`)
)

// IsURL reports whether an argument is a web address and not a file.
func IsURL(arg string) bool {
	return strings.HasPrefix(arg, "https://") || strings.HasPrefix(arg, "http://") || strings.HasPrefix(arg, "github.com/")
}

// Fetch returns the issue at a web address, with all its comments. If the address points to a comment,
// that is the body, and the issue's own text comes first among the comments.
func (c Client) Fetch(ctx context.Context, address string) (Issue, error) {
	api, err := url.Parse(cmp.Or(c.API, "https://api.github.com"))
	if err != nil || api.Host == "" || (api.Scheme != "https" && api.Scheme != "http") {
		return Issue{}, fmt.Errorf("GITHUB_API_URL is %q, which is not an http or https address", c.API)
	}
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	page, err := url.Parse(address)
	if err != nil {
		return Issue{}, err
	}
	m := issuePathRE.FindStringSubmatch(page.Path)
	if m == nil {
		return Issue{}, errors.New("not the address of an issue; write one like https://github.com/OWNER/REPO/issues/NUMBER")
	}
	if host := webHost(page); host != "github.com" && host != api.Host && "api."+host != api.Host {
		return Issue{}, fmt.Errorf("%s is not GitHub; for GitHub Enterprise, set GITHUB_API_URL to its API", page.Host)
	}
	thread := api.JoinPath("repos", m[1], "issues", m[2])
	issue, count, err := c.post(ctx, thread)
	if err != nil {
		return Issue{}, err
	}
	issue.URL = cmp.Or(issue.URL, address)
	var pointedTo string
	if id := commentRE.FindStringSubmatch(page.Fragment); id != nil {
		comment, _, err := c.post(ctx, api.JoinPath("repos", m[1], "issues", "comments", id[1]))
		if err != nil {
			return Issue{}, err
		}
		issue, pointedTo = Issue{Title: issue.Title, URL: address, Body: comment.Body, Comments: []string{issue.Body}}, id[1]
	}
	if count > 0 {
		comments, err := c.comments(ctx, thread.JoinPath("comments"), pointedTo)
		if issue.Comments = append(issue.Comments, comments...); err != nil {
			issue.Unread = fmt.Errorf("only %d of %s could be read: %w", len(comments), text.Count(count, "comment"), err)
		}
	}
	issue.Attachments = attachments(issue, page)
	return issue, ctx.Err()
}

// post returns an issue or a comment, and the number of comments on it.
func (c Client) post(ctx context.Context, address *url.URL) (issue Issue, comments int, err error) {
	data, _, err := c.get(ctx, address, c.Limit)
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

const maxRedirects = 5

func (c Client) get(ctx context.Context, address *url.URL, limit int) ([]byte, http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Accept", "application/vnd.github+json")
	request.Header.Set("User-Agent", "tfrepro")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	// net/http would pass the token on to a subdomain, and to another port of the same host.
	client := http.Client{Timeout: time.Minute, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if !sameOrigin(next.URL, address) {
			return fmt.Errorf("not following a redirect away from %s", address.Host)
		}
		if len(via) > maxRedirects {
			return errors.New("too many redirects")
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, nil, c.refusal(response)
	}
	data, err := text.ReadLimited(response.Body, limit, "an issue text")
	return data, response.Header, err
}

func (c Client) refusal(response *http.Response) error {
	status, header := response.StatusCode, response.Header
	switch {
	case status == http.StatusNotFound, status == http.StatusGone:
		return fmt.Errorf("GitHub has no such issue (%d); a private repository needs a GITHUB_TOKEN that can read it", status)
	case status == http.StatusUnauthorized:
		return errors.New("GitHub rejected the credentials (401); correct GITHUB_TOKEN, or unset it")
	case status == http.StatusTooManyRequests, header.Get("X-RateLimit-Remaining") == "0",
		status == http.StatusForbidden && header.Get("Retry-After") != "":
		advice := "later"
		if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
			advice = "in " + text.Count(seconds, "second")
		} else if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil {
			advice = "after " + time.Unix(reset, 0).UTC().Format("15:04 MST")
		}
		if c.Token == "" {
			advice += ", or set GITHUB_TOKEN for a higher limit"
		}
		return fmt.Errorf("%w: the rate limit is used up; try again %s", ErrUnreachable, advice)
	}
	return fmt.Errorf("%w: it answered %s", ErrUnreachable, response.Status)
}
