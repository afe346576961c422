package sites

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A GitHub is a site with one repository, o/r. Its REST API is at URL, and also under /api/v3 as on an
// Enterprise host. Change it only while nobody asks.
type GitHub struct {
	*httptest.Server
	// Site is where the issues say that they are. The default is URL.
	Site   string
	Issues []Issue
	// Fault may answer a request in the server's place.
	Fault func(w http.ResponseWriter, r *http.Request) (answered bool)
}

// An Issue is an issue or a pull request of a GitHub.
type Issue struct {
	Number           int
	Title, Body      string
	Comments, Labels []string
	Closed, Pull     bool
	Updated          time.Time
}

// A post is an issue or a comment as the API gives it.
type post struct {
	Number   int       `json:"number,omitzero"`
	Title    string    `json:"title,omitzero"`
	Body     string    `json:"body"`
	URL      string    `json:"html_url,omitzero"`
	Comments int       `json:"comments,omitzero"`
	Updated  time.Time `json:"updated_at,omitzero"`
	Pull     *struct{} `json:"pull_request,omitzero"`
}

// NewGitHub starts a server, which ends with the test.
func NewGitHub(t testing.TB) *GitHub {
	g, mux := &GitHub{}, http.NewServeMux()
	for _, base := range []string{"GET ", "GET /api/v3"} {
		mux.HandleFunc(base+"/search/issues", g.search)
		mux.HandleFunc(base+"/repos/o/r/issues/{number}", g.withIssue(func(w http.ResponseWriter, _ *http.Request, issue Issue) {
			_ = json.NewEncoder(w).Encode(g.post(issue))
		}))
		mux.HandleFunc(base+"/repos/o/r/issues/{number}/comments", g.withIssue(func(w http.ResponseWriter, r *http.Request, issue Issue) {
			var posts []post
			for _, body := range issue.Comments {
				posts = append(posts, post{Body: body})
			}
			_ = json.NewEncoder(w).Encode(g.page(w, r, posts))
		}))
	}
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if g.Fault == nil || !g.Fault(w, r) {
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(g.Close)
	return g
}

func (g *GitHub) withIssue(serve func(http.ResponseWriter, *http.Request, Issue)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if i := slices.IndexFunc(g.Issues, func(issue Issue) bool { return strconv.Itoa(issue.Number) == r.PathValue("number") }); i >= 0 {
			serve(w, r, g.Issues[i])
		} else {
			http.NotFound(w, r)
		}
	}
}

func (g *GitHub) post(issue Issue) post {
	address := fmt.Sprint(cmp.Or(g.Site, g.URL), "/o/r/issues/", issue.Number)
	p := post{Number: issue.Number, Title: issue.Title, Body: issue.Body, URL: address, Comments: len(issue.Comments), Updated: issue.Updated}
	if issue.Pull {
		p.Pull = &struct{}{}
	}
	return p
}

// page returns the part of a list that a request asks for, and links to the next.
func (g *GitHub) page(w http.ResponseWriter, r *http.Request, posts []post) []post {
	query := r.URL.Query()
	number, _ := strconv.Atoi(cmp.Or(query.Get("page"), "1"))
	size, _ := strconv.Atoi(cmp.Or(query.Get("per_page"), "30"))
	link := func(number int, relation string) string {
		query.Set("page", strconv.Itoa(number))
		return fmt.Sprintf("<%s%s?%s>; rel=%q", g.URL, r.URL.Path, query.Encode(), relation)
	}
	if number*size < len(posts) {
		w.Header().Set("Link", link(1, "first")+", "+link(number+1, "next"))
	}
	return append([]post{}, posts[min(len(posts), (number-1)*size):min(len(posts), number*size)]...)
}

var termRE = regexp.MustCompile(`(?:"[^"]*"|\S)+`)

// search knows repo:, is:, state:, label: and plain words. It gives the highest number first, and 1,000 issues at most.
func (g *GitHub) search(w http.ResponseWriter, r *http.Request) {
	terms := termRE.FindAllString(r.FormValue("q"), -1)
	if !slices.Contains(terms, "repo:o/r") {
		http.Error(w, `{"message": "Validation Failed", "errors": [{"message": "The listed repositories cannot be searched"}]}`, http.StatusUnprocessableEntity)
		return
	}
	var posts []post
	for _, issue := range g.Issues {
		if !slices.ContainsFunc(terms, func(term string) bool { return !issue.matches(term) }) {
			posts = append(posts, g.post(issue))
		}
	}
	slices.SortFunc(posts, func(a, b post) int { return b.Number - a.Number })
	_ = json.NewEncoder(w).Encode(struct {
		Total      int    `json:"total_count"`
		Incomplete bool   `json:"incomplete_results"`
		Items      []post `json:"items"`
	}{Total: len(posts), Items: g.page(w, r, posts[:min(len(posts), 1000)])})
}

func (issue Issue) matches(term string) bool {
	switch key, value, _ := strings.Cut(strings.ReplaceAll(term, `"`, ""), ":"); key {
	case "repo":
		return true
	case "is", "state":
		return map[string]bool{"issue": !issue.Pull, "pr": issue.Pull, "open": !issue.Closed, "closed": issue.Closed}[value]
	case "label":
		return slices.Contains(issue.Labels, value)
	}
	return strings.Contains(issue.Title+"\n"+issue.Body, term)
}
