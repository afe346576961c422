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

// Fetch returns the issue at a web address. If that points to a comment, the comment is the body,
// and the issue's own text follows as the only comment.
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
	if host := strings.TrimPrefix(strings.ToLower(page.Host), "www."); host != "github.com" && host != api.Host && "api."+host != api.Host {
		return Issue{}, fmt.Errorf("%s is not GitHub; for GitHub Enterprise, set GITHUB_API_URL to its API", page.Host)
	}
	issue, err := c.get(ctx, api.JoinPath("repos", m[1], "issues", m[2]))
	issue.URL = cmp.Or(issue.URL, address)
	if id := commentRE.FindStringSubmatch(page.Fragment); id != nil && err == nil {
		comment, err := c.get(ctx, api.JoinPath("repos", m[1], "issues", "comments", id[1]))
		return Issue{Title: issue.Title, URL: address, Body: comment.Body, Comments: []string{issue.Body}}, err
	}
	return issue, err
}

func (c Client) get(ctx context.Context, address *url.URL) (Issue, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return Issue{}, err
	}
	request.Header.Set("Accept", "application/vnd.github+json")
	request.Header.Set("User-Agent", "tfrepro")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	// net/http would pass the token on to a subdomain, and to another port of the same host.
	client := http.Client{Timeout: time.Minute, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.URL.Scheme != address.Scheme || next.URL.Host != address.Host {
			return fmt.Errorf("not following a redirect away from %s", address.Host)
		}
		if len(via) > 5 {
			return errors.New("too many redirects")
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		return Issue{}, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return Issue{}, c.refusal(response)
	}
	data, err := text.ReadLimited(response.Body, c.Limit, "an issue text")
	if err != nil {
		return Issue{}, err
	}
	issue, ok := Decode(data)
	if !ok {
		return Issue{}, fmt.Errorf("%w: the answer of %s is not an issue", ErrUnreachable, address.Host)
	}
	return issue, nil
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
