package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tfrepro/tfrepro/internal/text"
)

// maxResults is the most that the search API gives for one query.
const maxResults = 1000

// A Match is an issue that a search found.
type Match struct {
	Number  int       `json:"number"`
	Title   string    `json:"title"`
	URL     string    `json:"html_url"`
	Updated time.Time `json:"updated_at"`
}

var (
	searchPathRE = text.Regexp(repositoryPath + `/(?:issues|labels/(.+?))/?$`)
	termRE       = text.Regexp(`(?:"[^"]*"|\S)+`)
	scopeRE      = text.Regexp(`^\(*(?:repo|org|user):`)
)

// IsSearch reports whether an argument is the address of a repository's issues: all that are open, those
// of a query after ?q=, or those of a label. Whether its host is GitHub is for Search to say.
func IsSearch(arg string) bool {
	page, err := parsePage(arg)
	return IsURL(arg) && err == nil && searchPathRE().MatchString(page.Path)
}

// Search yields the issues of an address for which IsSearch holds, without pull requests. They come newest
// first, unless the query has a sort. It yields all of them, or only an error.
//
// Every page is read before the first issue is yielded, since the results move if the caller takes its time.
func (c Client) Search(ctx context.Context, address string) iter.Seq2[Match, error] {
	return func(yield func(Match, error) bool) {
		matches, err := c.search(ctx, address)
		if err != nil {
			yield(Match{}, err)
			return
		}
		for _, m := range matches {
			if !yield(m, nil) {
				return
			}
		}
	}
}

func (c Client) search(ctx context.Context, address string) (matches []Match, err error) {
	page, err := parsePage(address)
	if err != nil {
		return nil, err
	}
	query, err := searchQuery(page)
	if err != nil {
		return nil, err
	}
	api, err := c.apiFor(page)
	if err != nil {
		return nil, err
	}
	seen, total := map[int]bool{}, 0
	for data, err := range api.pages(ctx, *api.base.JoinPath("search", "issues"), query, "repository") {
		if err != nil {
			return nil, err
		}
		var answer struct {
			Total      int  `json:"total_count"`
			Incomplete bool `json:"incomplete_results"`
			Items      []struct {
				Match
				Pull *struct{} `json:"pull_request"`
			}
		}
		switch err := json.Unmarshal(data, &answer); {
		case err != nil, answer.Items == nil:
			return nil, fmt.Errorf("%w: the answer of %s is not the result of a search", ErrUnreachable, api.base.Host)
		case answer.Total > maxResults:
			return nil, fmt.Errorf("the search finds %d issues, and GitHub gives only the first %d; narrow it, for example by label or by date",
				answer.Total, maxResults)
		case answer.Incomplete:
			return nil, fmt.Errorf("%w: the search ran out of time there, so its results are incomplete; try again, or narrow it", ErrUnreachable)
		}
		total = max(total, answer.Total)
		for _, item := range answer.Items {
			if err := api.checkSite(item.URL); err != nil {
				return nil, err
			}
			if item.Pull == nil && !seen[item.Number] {
				matches = append(matches, item.Match)
			}
			seen[item.Number] = true
		}
	}
	if len(seen) < total {
		return nil, fmt.Errorf("%w: it gave %d of the search's %d issues, which may have changed meanwhile; try again", ErrUnreachable, len(seen), total)
	}
	return matches, nil
}

// searchQuery returns the parameters with which the API finds what a page shows.
func searchQuery(page *url.URL) (url.Values, error) {
	m := searchPathRE().FindStringSubmatch(page.Path)
	if m == nil {
		return nil, errors.New("not the address of a search; write one like https://github.com/OWNER/REPO/issues?q=label:bug")
	}
	// A pair that cannot be read would be left out, and the search be another. ParseQuery takes no semicolon.
	given, err := url.ParseQuery(strings.ReplaceAll(page.RawQuery, ";", "%3B"))
	if err != nil {
		return nil, fmt.Errorf("cannot read the search: %w", err)
	}
	query := url.Values{"sort": {"created"}, "order": {"desc"}, "advanced_search": {"true"}}
	var terms []string
	for _, term := range termRE().FindAllString(cmp.Or(strings.TrimSpace(given.Get("q")), "is:open"), -1) {
		order, isSort := strings.CutPrefix(term, "sort:")
		switch {
		case scopeRE().MatchString(term):
			return nil, fmt.Errorf("the search is one in %s, so take %q out of it", m[1], term)
		case isSort:
			key, isAscending := strings.CutSuffix(strings.TrimSuffix(order, "-desc"), "-asc")
			query.Set("sort", key)
			if isAscending {
				query.Set("order", "asc")
			}
		default:
			terms = append(terms, term)
		}
	}
	if query.Get("sort") == "relevance" { // the API's default, for which it has no name
		query.Del("sort")
	}
	// AND binds tighter than OR. Older Enterprise hosts know neither these nor parentheses.
	if slices.Contains(terms, "OR") {
		terms = []string{"(" + strings.Join(terms, " ") + ")"}
	}
	if m[2] != "" {
		terms = append(terms, `label:"`+strings.ReplaceAll(m[2], `"`, `\"`)+`"`)
	}
	query.Set("q", strings.Join(append([]string{"repo:" + m[1], "is:issue"}, terms...), " "))
	return query, nil
}
