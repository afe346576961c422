package github

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
)

// maxPages bounds a thread at 10,000 comments. GitHub closes one at 2,500.
const maxPages = 100

var nextPageRE = regexp.MustCompile(`<([^>]+)>\s*;\s*rel="next"`)

// comments reads a thread page by page, but for the comment with the id except. With an error it
// returns the comments so far.
func (c Client) comments(ctx context.Context, first *url.URL, except string) (bodies []string, err error) {
	page, size := *first, 0
	page.RawQuery = "per_page=100"
	for range maxPages {
		// A hundred comments of the most that GitHub allows are far more than Limit.
		data, header, err := c.get(ctx, &page, 8*c.Limit)
		if err != nil {
			return bodies, err
		}
		var comments []struct {
			ID   json.Number
			Body string
		}
		if json.Unmarshal(data, &comments) != nil {
			return bodies, fmt.Errorf("%w: the answer of %s is not a list of comments", ErrUnreachable, page.Host)
		}
		for _, comment := range comments {
			if size += len(comment.Body); size > c.Limit {
				return bodies, fmt.Errorf("the comments are larger than %d MiB, the limit for an issue text", c.Limit>>20)
			}
			if except == "" || comment.ID.String() != except {
				bodies = append(bodies, comment.Body)
			}
		}
		m := nextPageRE.FindStringSubmatch(header.Get("Link"))
		if m == nil {
			return bodies, nil
		}
		next, err := page.Parse(m[1])
		if err != nil || !sameOrigin(next, first) {
			return bodies, fmt.Errorf("%w: not following a link to the next page away from %s", ErrUnreachable, first.Host)
		}
		page = *next
	}
	return bodies, fmt.Errorf("the thread has more than %d pages, which is the limit", maxPages)
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }
