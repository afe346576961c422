package intake_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/intake/github"
)

// A thread is one issue on a loopback GitHub. SITE and ELSEWHERE in its texts stand for that server and another.
type thread struct {
	body     string
	comments []string
	zip      map[string]string
	// limited has the rate limit run out at the comments.
	limited bool
}

func (th thread) draft(t *testing.T) (string, error) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("an address that the report names was fetched: %s", r.URL)
	}))
	defer elsewhere.Close()
	var archive bytes.Buffer
	z := zip.NewWriter(&archive)
	for name, content := range th.zip {
		w, _ := z.Create(name)
		_, _ = io.WriteString(w, content)
	}
	if err := z.Close(); err != nil {
		t.Fatal(err)
	}
	anonymous := func(r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("the token went to %s", r.URL)
		}
	}
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		anonymous(r)
		_, _ = w.Write(archive.Bytes())
	}))
	defer files.Close()
	mux := http.NewServeMux()
	site := httptest.NewServer(mux)
	defer site.Close()
	type post struct {
		Body     string `json:"body"`
		Comments int    `json:"comments,omitempty"`
	}
	expand := strings.NewReplacer("SITE", site.URL, "ELSEWHERE", elsewhere.URL).Replace
	mux.HandleFunc("/repos/o/r/issues/1", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(post{expand(th.body), len(th.comments)})
	})
	for _, path := range []string{"/repos/o/r/issues/1/comments", "/repositories/9/issues/1/comments"} {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			if th.limited {
				w.WriteHeader(http.StatusTooManyRequests)
				return
			}
			page, _ := strconv.Atoi(cmp.Or(r.FormValue("page"), "1"))
			size, _ := strconv.Atoi(cmp.Or(r.FormValue("per_page"), "30"))
			if page*size < len(th.comments) {
				w.Header().Set("Link", fmt.Sprintf(`<%[1]s&page=1>; rel="first", <%[1]s&page=%d>; rel="next"`,
					fmt.Sprint(site.URL, "/repositories/9/issues/1/comments?per_page=", size), page+1))
			}
			var posts []post
			for _, body := range th.comments[(page-1)*size : min(page*size, len(th.comments))] {
				posts = append(posts, post{Body: expand(body)})
			}
			_ = json.NewEncoder(w).Encode(posts)
		})
	}
	for _, path := range []string{"/user-attachments/files/5/repro.zip", "/o/r/files/5/repro.zip"} {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			anonymous(r)
			http.Redirect(w, r, files.URL, http.StatusFound)
		})
	}
	got, err := intake.Import(t.Context(), site.URL+"/o/r/issues/1", nil, intake.Options{API: site.URL, Token: "t0ken"})
	if err != nil {
		return "", err
	}
	return string(got.Scenario.Format()), nil
}

func TestThreads(t *testing.T) {
	const (
		link   = "See [repro.zip](SITE/user-attachments/files/5/repro.zip).\n"
		inText = "```hcl\noutput \"text\" {\n  value = 1\n}\n```\n"
		story  = "### Terraform Version\n\nTerraform v1.9.8\n\n### Actual Behavior\n\n```\nError: Invalid index\n```\n\n### Steps to Reproduce\n\n"
		steps  = "```\nunzip repro.zip\ncd repro\nterraform init\nterraform plan -var-file=a.tfvars\n```\n"
	)
	project := func(dir string) map[string]string {
		return map[string]string{dir + "main.tf": "output \"zip\" {\n  value = 1\n}\n", dir + "a.tfvars": "a = 1\n"}
	}
	for name, c := range map[string]struct {
		thread
		want, unwanted []string
	}{
		"configuration on the third page": {
			thread{body: "It fails.", comments: append(strings.Split(strings.Repeat("+1,", 220), ","), inText)}, []string{`output "text"`}, nil,
		},
		"zip with a folder": {
			thread{body: link + story + steps, zip: project("repro/")},
			[]string{"# reported: 1.9.8", "# symptom: Invalid index", "cd repro\n", "-- repro/a.tfvars --", "terraform plan -var-file=a.tfvars"},
			[]string{"\nskip", "unzip"},
		},
		"zip without the folder": {
			thread{body: link + story + steps, zip: project("")}, []string{"-- main.tf --", "-- a.tfvars --"}, []string{"\nskip", "cd repro"},
		},
		"zip and an excerpt":   {thread{body: link + inText, zip: project("")}, []string{`output "zip"`}, []string{`output "text"`}},
		"zip in a comment":     {thread{body: "It fails.", comments: []string{"SITE/o/r/files/5/repro.zip"}, zip: project("")}, []string{`output "zip"`}, nil},
		"somebody else's zip":  {thread{body: inText, comments: []string{link}, zip: project("")}, []string{`output "text"`, "is not used"}, nil},
		"zip of logs":          {thread{body: link + inText, zip: map[string]string{"log": "x"}}, []string{`output "text"`, "no .tf file"}, nil},
		"zip on another site":  {thread{body: "ELSEWHERE/user-attachments/files/5/repro.zip\n" + inText}, []string{`output "text"`}, nil},
		"comments not to hand": {thread{body: inText, comments: []string{"+1"}, limited: true}, []string{"only 0 of 1 comment"}, nil},
	} {
		got, err := c.draft(t)
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("%s: %v; want %q in:\n%s", name, err, want, got)
			}
		}
		for _, unwanted := range c.unwanted {
			if strings.Contains(got, unwanted) {
				t.Errorf("%s: %q is in:\n%s", name, unwanted, got)
			}
		}
	}
	if _, err := (thread{body: "It fails.", comments: []string{inText}, limited: true}).draft(t); !errors.Is(err, github.ErrUnreachable) {
		t.Errorf("a report whose comments cannot be read is refused with %v", err)
	}
	if _, err := (thread{body: "SITE/user-attachments/files/6/gone.zip"}).draft(t); !strings.Contains(fmt.Sprint(err), "gone.zip cannot be used") {
		t.Errorf("a report whose zip is gone is refused with %v", err)
	}
}

func TestOwnStandinsLeaveNoRealProvider(t *testing.T) {
	got, err := thread{body: "SITE/user-attachments/files/5/repro.zip", zip: map[string]string{
		"standin.hcl": "provider \"own\" {\n  resource \"own_r\" {}\n}\n",
		"main.tf": "resource \"own_r\" \"a\" {}\nresource \"cloud_r\" \"a\" {}\n" +
			"terraform {\n  required_providers {\n    cloud = { source = \"acme/cloud\" }\n  }\n}\n",
	}}.draft(t)
	if strings.Count(got, `provider "own" {`) != 1 || !strings.Contains(got, `provider "cloud" {`) {
		t.Errorf("%v\n%s", err, got)
	}
}
