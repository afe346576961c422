package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/web"
)

const publicSite, publicAPI = "github.com", "https://api.github.com"

// ErrUnreachable marks a failure that is not the fault of the address: the network, or a rate limit.
var ErrUnreachable = errors.New("cannot read from GitHub")

// A Client fetches issues.
type Client struct {
	// API is the base of the REST API; the default is GitHub's own. That of an Enterprise host serves
	// only that host's addresses. Any other is taken for a proxy of GitHub's own.
	API string
	// Token is sent to API, and nowhere else. It may be empty.
	Token string
	// Limit is the most bytes that an issue's text may have.
	Limit int

	// public takes the place of publicAPI in tests.
	public string
}

// An api is the REST API of one site.
type api struct {
	base        *url.URL
	site, token string
	limit       int
	// isOther says that this is not the Client's API, so that no token could be sent to it.
	isOther bool
}

// apiFor returns the API that has the issues of a page's site.
func (c Client) apiFor(page *url.URL) (api, error) {
	public := cmp.Or(c.public, publicAPI)
	base, err := url.Parse(cmp.Or(c.API, public))
	if err != nil || !web.IsAddress(base) {
		return api{}, fmt.Errorf("GITHUB_API_URL is %q, which is not an http or https address", c.API)
	}
	a := api{base: base, site: webHost(page), token: c.Token, limit: c.Limit}
	// An Enterprise host has its API at HOST/api/v3 or at api.HOST.
	own, isSubdomain := strings.CutPrefix(webHost(base), "api.")
	isEnterprise := isSubdomain || strings.Trim(base.Path, "/") == "api/v3"
	switch {
	case a.site == own, a.site == webHost(base):
	case a.site != publicSite:
		return api{}, fmt.Errorf("%s is not GitHub; for GitHub Enterprise, set GITHUB_API_URL to its API", page.Host)
	case isEnterprise:
		a.base, err = url.Parse(public)
		a.token, a.isOther = "", true
	}
	return a, err
}

// checkSite refuses an issue that, by its own address, is not on the site that was asked for.
func (a api) checkSite(address string) error {
	if u, err := url.Parse(address); err == nil && u.Host != "" && a.site == publicSite && webHost(u) != publicSite {
		return fmt.Errorf("GITHUB_API_URL is the API of %s, and not of %s; unset it for this address", u.Host, publicSite)
	}
	return nil
}

// get returns one answer. what names the thing that a 404 denies.
func (a api) get(ctx context.Context, address *url.URL, limit int, what string) ([]byte, http.Header, error) {
	client := web.Client{Header: http.Header{"Accept": {"application/vnd.github+json"}}, SameOrigin: true, Retry: isWorthRetrying}
	if a.token != "" {
		client.Header.Set("Authorization", "Bearer "+a.token)
	}
	data, header, err := download(ctx, client, address.String(), limit, "an issue text")
	if status, ok := errors.AsType[*web.StatusError](err); ok {
		err = a.refusal(status, what)
	}
	return data, header, err
}

// download wraps ErrUnreachable around each failure but an answer that is too large.
func download(ctx context.Context, client web.Client, address string, limit int, what string) (data []byte, header http.Header, err error) {
	var readErr error
	err = client.Get(ctx, address, func(response *http.Response) error {
		header = response.Header
		data, readErr = text.ReadLimited(response.Body, limit, what)
		return readErr
	})
	if err != nil && (web.IsPassing(err) || !errors.Is(err, readErr)) {
		err = fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return data, header, err
}

// maxPages bounds a list at 10,000 items. GitHub closes a thread at 2,500 comments.
const maxPages = 100

var nextPageRE = text.Regexp(`<([^>]+)>\s*;\s*rel="next"`)

// pages yields the answers for a list, of a hundred items each. An error is the last that it yields.
func (a api) pages(ctx context.Context, list url.URL, query url.Values, what string) iter.Seq2[[]byte, error] {
	query.Set("per_page", "100")
	list.RawQuery = query.Encode()
	return func(yield func([]byte, error) bool) {
		page := &list
		for range maxPages {
			// A hundred texts of the most that GitHub allows are far more than the limit for one.
			data, header, err := a.get(ctx, page, 8*a.limit, what)
			m := nextPageRE().FindStringSubmatch(header.Get("Link"))
			if !yield(data, err) || err != nil || m == nil {
				return
			}
			if page, err = page.Parse(m[1]); err != nil || !web.SameOrigin(page, &list) {
				yield(nil, fmt.Errorf("%w: not following a link to the next page away from %s", ErrUnreachable, list.Host))
				return
			}
		}
		yield(nil, fmt.Errorf("the list has more than %d pages, which is the limit", maxPages))
	}
}

// shortWait is the longest that a rate limit is waited out.
const shortWait = 10 * time.Second

// isWorthRetrying leaves a rate limit alone unless it names a short wait. GitHub bans clients that keep asking.
func isWorthRetrying(err error, attempt int) bool {
	if status, ok := errors.AsType[*web.StatusError](err); ok && status.Code < http.StatusInternalServerError {
		return status.RetryAfter > 0 && status.RetryAfter <= shortWait
	}
	return web.WorthRetrying(err, attempt)
}

func (a api) refusal(status *web.StatusError, what string) error {
	var answer struct {
		Message string
		Errors  []struct{ Message string }
	}
	_ = json.Unmarshal(status.Body, &answer) // a proxy's answer is no JSON
	if len(answer.Errors) > 0 {
		answer.Message = cmp.Or(answer.Errors[0].Message, answer.Message)
	}
	switch status.Code {
	case http.StatusNotFound, http.StatusGone:
		return fmt.Errorf("GitHub has no such %s (%d); for a private repository, %s that can read it", what, status.Code, a.tokenAdvice())
	case http.StatusUnauthorized:
		return errors.New("GitHub rejected the credentials (401); correct GITHUB_TOKEN, or unset it")
	case http.StatusUnprocessableEntity:
		return fmt.Errorf("GitHub refuses the request (422): %.300q", answer.Message)
	case http.StatusForbidden, http.StatusTooManyRequests:
		if limit := rateLimit(status, answer.Message); limit != "" && a.token == "" {
			return fmt.Errorf("%w: %s, or %s for a higher limit", ErrUnreachable, limit, a.tokenAdvice())
		} else if limit != "" {
			return fmt.Errorf("%w: %s", ErrUnreachable, limit)
		}
	}
	if answer.Message != "" {
		return fmt.Errorf("%w: it answered %s: %.300q", ErrUnreachable, status.Status, answer.Message)
	}
	return fmt.Errorf("%w: it answered %s", ErrUnreachable, status.Status)
}

func (a api) tokenAdvice() string {
	if a.isOther {
		return "unset GITHUB_API_URL and set a GITHUB_TOKEN"
	}
	return "set a GITHUB_TOKEN"
}

// A secondary limit may show only in the message. Older Enterprise hosts call it abuse detection.
var secondaryLimitRE = text.Regexp(`(?i)secondary rate limit|abuse detection`)

// rateLimit says which limit a 403 or a 429 is, and when to try again. It returns "" for any other refusal.
func rateLimit(status *web.StatusError, message string) string {
	const primary, secondary = "the rate limit is used up", "the requests came too fast for its secondary rate limit"
	isUsedUp := status.Header.Get("X-RateLimit-Remaining") == "0"
	limit := primary
	if secondaryLimitRE().MatchString(message) {
		limit = secondary
	}
	switch reset, err := strconv.ParseInt(status.Header.Get("X-RateLimit-Reset"), 10, 64); {
	case status.RetryAfter > 0:
		return limit + "; try again in " + text.Count(int(status.RetryAfter.Seconds()), "second")
	case isUsedUp && err == nil:
		return limit + "; try again after " + time.Unix(reset, 0).UTC().Format("15:04 MST")
	case limit == secondary:
		return limit + "; try again in a minute"
	case isUsedUp, status.Code == http.StatusTooManyRequests:
		return limit + "; try again later"
	}
	return ""
}
