package github_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfrepro/tfrepro/internal/intake/github"
	"github.com/tfrepro/tfrepro/internal/testenv/sites"
)

func TestFetch(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("another server was asked, with the credentials %q", r.Header.Get("Authorization"))
	}))
	defer elsewhere.Close()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer t0ken" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		switch strings.TrimPrefix(r.URL.Path, "/v3/repos/o/r/issues/") {
		case "1":
			fmt.Fprint(w, `{"title": "T", "body": "B", "url": "api", "html_url": "https://github.com/o/r/issues/1", "comments": 2}`)
		case "1/comments":
			fmt.Fprint(w, `[{"id": 7, "body": "C"}, {"id": 8, "body": "D"}]`)
		case "2/comments":
			http.Redirect(w, r, "/v3/repos/o/r/issues/1/comments", http.StatusMovedPermanently)
		case "8":
			fmt.Fprint(w, `{"title": "T", "body": "B", "comments": 2}`)
		case "8/comments":
			w.Header().Set("Link", "<"+elsewhere.URL+`/page2>; rel="next"`)
			fmt.Fprint(w, `[{"id": 7, "body": "C"}]`)
		case "comments/7":
			fmt.Fprint(w, `{"body": "C"}`)
		case "2":
			http.Redirect(w, r, "/v3/repos/o/r/issues/1", http.StatusMovedPermanently)
		case "3":
			http.Redirect(w, r, elsewhere.URL, http.StatusFound)
		case "4":
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.Header().Set("X-RateLimit-Reset", "3600")
			w.WriteHeader(http.StatusForbidden)
		case "5":
			w.Header().Set("Retry-After", "30")
			w.WriteHeader(http.StatusTooManyRequests)
		case "9":
			http.Error(w, `{"message": "You have exceeded a secondary rate limit. Please wait a few minutes."}`, http.StatusForbidden)
		case "10":
			http.Error(w, `{"message": "Resource protected by organization SAML enforcement.\u001b[2J"}`, http.StatusForbidden)
		case "11":
			fmt.Fprint(w, `{"title": "T", "body": "B", "html_url": "https://git.example.com/o/r/issues/11"}`)
		case "6":
			fmt.Fprint(w, strings.Repeat(" ", 1<<20+1))
		case "7":
			fmt.Fprint(w, "<html>")
		default:
			http.NotFound(w, r)
		}
	}))
	defer api.Close()
	client := github.Client{API: api.URL + "/v3/", Token: "t0ken", Limit: 1 << 20}
	const issues = "https://github.com/o/r/issues/"

	first := github.Issue{Title: "T", Body: "B", URL: issues + "1", Comments: []string{"C", "D"}}
	for address, want := range map[string]github.Issue{
		issues + "1":                first,
		issues + "2?x=y":            first,
		"github.com/o/r/issues/1/":  first,
		issues + "1#issuecomment-7": {Title: "T", Body: "C", URL: issues + "1#issuecomment-7", Comments: []string{"B", "D"}},
	} {
		if got, err := client.Fetch(t.Context(), address); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: got %+v, %v", address, got, err)
		}
	}
	for _, c := range []struct {
		address, want string
		unreachable   bool
	}{
		{issues + "3", "not following a redirect", true},
		{issues + "4", "rate limit is used up; try again after 01:00 UTC", true},
		{issues + "5", "in 30 seconds", true},
		{issues + "9", "secondary rate limit; try again in a minute", true},
		{issues + "10", `403 Forbidden: "Resource protected by organization SAML enforcement.\x1b[2J"`, true},
		{issues + "11", "GITHUB_API_URL is the API of git.example.com, and not of github.com", false},
		{issues + "6", "larger than 1 MiB", false},
		{issues + "7", "is not an issue", true},
		{issues + "404", "no such issue (404)", false},
		{"https://github.com/o/r", "not the address of an issue", false},
		{elsewhere.URL + "/o/r/issues/1", "is not GitHub", false},
	} {
		_, err := client.Fetch(t.Context(), c.address)
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, github.ErrUnreachable) != c.unreachable {
			t.Errorf("%s: got the error %v, want one with %q", c.address, err, c.want)
		}
	}
	if got, err := client.Fetch(t.Context(), issues+"8"); err != nil || !strings.Contains(fmt.Sprint(got.Unread), "only 1 of 2 comments") {
		t.Errorf("with the next page on another host: got %+v, %v", got, err)
	}
	client.Token = ""
	if _, err := client.Fetch(t.Context(), issues+"1"); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("with no token: %v", err)
	}
}

func TestEnterpriseAndPublicIssuesAreKeptApart(t *testing.T) {
	public, enterprise := sites.NewGitHub(t), sites.NewGitHub(t)
	public.Site, public.Issues = "https://github.com", []sites.Issue{{Number: 1, Body: "public"}}
	enterprise.Issues = []sites.Issue{{Number: 1, Body: "private"}}
	public.Fault = func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") != "" {
			t.Error("the Enterprise token went to the public API")
		}
		return false
	}
	client := github.Client{API: enterprise.URL + "/api/v3", Token: "t0ken", Limit: 1 << 20}.WithPublicAPI(public.URL)
	for site, want := range map[string]string{"https://github.com": "public", enterprise.URL: "private"} {
		if got, err := client.Fetch(t.Context(), site+"/o/r/issues/1"); err != nil || got.Body != want || got.URL != site+"/o/r/issues/1" {
			t.Errorf("%s: got %+v, %v", site, got, err)
		}
	}
}

func TestPassingFailureIsTriedAgain(t *testing.T) {
	site := sites.NewGitHub(t)
	site.Issues = []sites.Issue{{Number: 1, Body: "B"}}
	var requests atomic.Int32
	site.Fault = func(w http.ResponseWriter, _ *http.Request) bool {
		switch requests.Add(1) {
		case 1:
			w.WriteHeader(http.StatusBadGateway)
		case 2: // a rate limit with a short wait
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusForbidden)
		default:
			return false
		}
		return true
	}
	if got, err := (github.Client{API: site.URL, Limit: 1 << 20}).Fetch(t.Context(), site.URL+"/o/r/issues/1"); err != nil || got.Body != "B" {
		t.Errorf("got %+v, %v", got, err)
	}
}
