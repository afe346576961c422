package github

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"

	"github.com/tfrepro/tfrepro/internal/text"
)

// comments reads a thread, but for the comment with the id except. With an error it returns the comments so far.
func (a api) comments(ctx context.Context, thread *url.URL, except string) (bodies []string, err error) {
	size := 0
	for data, err := range a.pages(ctx, *thread, url.Values{}, "issue") {
		if err != nil {
			return bodies, err
		}
		var comments []struct {
			ID   json.Number
			Body string
		}
		if json.Unmarshal(data, &comments) != nil {
			return bodies, fmt.Errorf("%w: the answer of %s is not a list of comments", ErrUnreachable, thread.Host)
		}
		for _, comment := range comments {
			if size += len(comment.Body); size > a.limit {
				return bodies, fmt.Errorf("the comments are larger than %s, the limit for an issue text", text.Size(int64(a.limit)))
			}
			if except == "" || comment.ID.String() != except {
				bodies = append(bodies, comment.Body)
			}
		}
	}
	return bodies, nil
}
