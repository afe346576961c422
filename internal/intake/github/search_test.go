package github_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tfrepro/tfrepro/internal/intake/github"
	"github.com/tfrepro/tfrepro/internal/testenv/sites"
)

func TestIsSearch(t *testing.T) {
	for address, want := range map[string]bool{
		"https://github.com/o/r/issues": true, "github.com/o/r/issues/?q=a://b": true, "https://git.example.com/o/r/labels/backend%2Fs3": true,
		"https://github.com/o/r/issues/1": false, "https://github.com/o/r/issues/new": false, "https://github.com/o/r/labels/": false,
		"https://github.com/o/r/pulls": false, "/o/r/issues": false, "issues": false,
	} {
		if github.IsSearch(address) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
}

func search(t *testing.T, site *sites.GitHub, path string) (found []github.Match, err error) {
	for m, err := range (github.Client{API: site.URL + "/api/v3", Limit: 1 << 20}).Search(t.Context(), site.URL+"/o/r/"+path) {
		if err != nil {
			return found, err
		}
		found = append(found, m)
	}
	return found, nil
}

func TestSearch(t *testing.T) {
	site, day := sites.NewGitHub(t), time.Date(2026, 5, 4, 3, 2, 1, 0, time.UTC)
	for n := 1; n <= 1100; n++ {
		site.Issues = append(site.Issues, sites.Issue{Number: n, Title: fmt.Sprint("T", n), Updated: day, Closed: n > 250, Pull: n == 9})
	}
	site.Issues[2].Labels, site.Issues[299].Labels = []string{"new bug"}, []string{"new bug"}
	for path, want := range map[string]int{"issues": 249, "issues?q=": 249, "labels/new%20bug": 1, `issues?q=label:"new+bug"`: 2, "labels/none": 0} {
		if found, err := search(t, site, path); err != nil || len(found) != want {
			t.Errorf("%s: %d issues, %v; want %d", path, len(found), err, want)
		}
	}
	want := github.Match{Number: 250, Title: "T250", URL: site.URL + "/o/r/issues/250", Updated: day}
	if found, err := search(t, site, "issues"); err != nil || found[0] != want {
		t.Errorf("got %v, want %v first", err, want)
	}
	for path, want := range map[string]string{
		"issues?q=is:issue": "finds 1099 issues, and GitHub gives only the first 1000", "issues?q=repo:a/b": "take \"repo:a/b\" out", "issues?q=%zz": "cannot read",
	} {
		if found, err := search(t, site, path); found != nil || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %d issues, %v; want %q", path, len(found), err, want)
		}
	}
}

func TestSearchAnswers(t *testing.T) {
	for answer, want := range map[string]string{
		`{"total_count": 2, "items": [{"number": 1, "pull_request": {}}, {"number": 2}]}`: "1 <nil>",
		`{"total_count": 1, "incomplete_results": true, "items": [{"number": 1}]}`:        "its results are incomplete",
		`{"total_count": 2, "items": [{"number": 1}, {"number": 1}]}`:                     "gave 1 of the search's 2 issues",
		`{}`: "not the result of a search",
	} {
		site := sites.NewGitHub(t)
		site.Fault = func(w http.ResponseWriter, r *http.Request) bool {
			if got := r.FormValue("q") + ", " + r.FormValue("sort") + " " + r.FormValue("order"); got != "repo:o/r is:issue (a OR b), updated asc" {
				t.Errorf("the API was asked for %q", got)
			}
			fmt.Fprint(w, answer)
			return true
		}
		found, err := search(t, site, "issues?q=a+OR+b+sort:updated-asc")
		if got := fmt.Sprint(len(found), " ", err); !strings.Contains(got, want) || (err != nil && found != nil) {
			t.Errorf("%s: got %s, want %s", answer, got, want)
		}
	}
}
