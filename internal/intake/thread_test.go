package intake_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/intake/github"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/testenv/sites"
)

// A thread is one issue on a loopback GitHub. SITE and ELSEWHERE in its texts stand for that server and another.
type thread struct {
	body     string
	comments []string
	// zip is the content of repro.zip and of repro.tar.gz, and uploads are other attachments.
	zip, uploads map[string]string
	// limited has the rate limit run out at the comments.
	limited bool
}

func (th thread) draft(t *testing.T) (string, error) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("an address that the report names was fetched: %s", r.URL)
	}))
	defer elsewhere.Close()
	site, files := sites.NewGitHub(t), sites.New(t)
	files.Files["/repro.zip"], files.Files["/repro.tar.gz"] = sites.Zip(t, th.zip), sites.TarGz(t, th.zip)
	for name, content := range th.uploads {
		files.Files["/"+name] = []byte(content)
	}
	files.Fault = func(_ http.ResponseWriter, r *http.Request, n int) bool {
		if r.Header.Get("Authorization") != "" || n > 1 || strings.Contains(r.URL.Path, "trace") {
			t.Errorf("%s was asked for with the token, twice, or for nothing", r.URL)
		}
		return false
	}
	site.Fault = func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case th.limited && strings.HasSuffix(r.URL.Path, "/comments"):
			w.WriteHeader(http.StatusTooManyRequests)
		case strings.Contains(r.URL.Path, "/files/") && r.Header.Get("Authorization") == "":
			http.Redirect(w, r, files.URL+"/"+path.Base(r.URL.Path), http.StatusFound)
		default:
			return false
		}
		return true
	}
	expand := strings.NewReplacer("SITE", site.URL, "ELSEWHERE", elsewhere.URL).Replace
	site.Issues = []sites.Issue{{Number: 1, Body: expand(th.body)}}
	for _, body := range th.comments {
		site.Issues[0].Comments = append(site.Issues[0].Comments, expand(body))
	}
	got, err := intake.Import(t.Context(), site.URL+"/o/r/issues/1", nil, intake.Options{API: site.URL, Token: "t0ken"})
	if err != nil {
		return "", err
	}
	return string(got.Scenario.Format()), nil
}

func attached(names ...string) string {
	return "SITE/user-attachments/files/5/" + strings.Join(names, " SITE/user-attachments/files/5/") + "\n"
}

func TestThreads(t *testing.T) {
	const (
		link     = "See [repro.zip](SITE/user-attachments/files/5/repro.zip).\n"
		inText   = "```hcl\noutput \"text\" {\n  value = 1\n}\n```\n"
		story    = "### Terraform Version\n\nTerraform v1.9.8\n\n### Actual Behavior\n\n```\nError: Invalid index\n```\n\n### Steps to Reproduce\n\n"
		whole    = "output \"whole\" { value = 1 }\n"
		scenario = "# symptom: oops\nterraform plan\n-- dos --\na\r\n"
		steps    = "```\nunzip repro.zip\ncd repro\nterraform init\nterraform plan -var-file=a.tfvars\n```\n"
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
		"zip and an excerpt":  {thread{body: link + inText, zip: project("")}, []string{`output "zip"`}, []string{`output "text"`}},
		"zip in a comment":    {thread{body: "It fails.", comments: []string{"SITE/o/r/files/5/repro.zip"}, zip: project("")}, []string{`output "zip"`}, nil},
		"somebody else's zip": {thread{body: inText, comments: []string{link}, zip: project("")}, []string{`output "text"`, "is not used"}, nil},
		"zip of logs":         {thread{body: link + inText, zip: map[string]string{"log": "x"}}, []string{`output "text"`, "no .tf file"}, nil},
		"zip on another site": {thread{body: "ELSEWHERE/user-attachments/files/5/repro.zip\n" + inText}, []string{`output "text"`}, nil},
		"tar.gz": {
			thread{body: attached("repro.tar.gz") + story + strings.Replace(steps, "unzip repro.zip", "tar xzf repro.tar.gz", 1), zip: project("./repro/")},
			[]string{"cd repro\n", "-- repro/a.tfvars --"}, []string{"\nskip", "xzf"},
		},
		"tgz from a Mac": {
			thread{body: attached("a.tgz"), uploads: map[string]string{"a.tgz": string(sites.TarGz(t, map[string]string{"main.tf": whole, "._main.tf": "\x00\x05"}))}},
			[]string{`output "whole"`}, []string{"._main.tf --"},
		},
		"texts": {
			thread{body: attached("main.tf.txt", "terraform.tfvars.txt", "more.txt", "notes.txt", "trace.txt"), uploads: map[string]string{
				"main.tf.txt": whole, "terraform.tfvars.txt": "a = 1\n", "more.txt": "variable \"a\" {}\n", "notes.txt": "Some words.",
			}},
			[]string{"-- main.tf --", "-- terraform.tfvars --", "-- more.tf --"}, []string{"notes", "trace"},
		},
		"a text and its excerpt": {
			thread{body: attached("main.txt") + inText, uploads: map[string]string{"main.txt": whole + "output \"text\" { value = 2 }\n"}},
			[]string{`output "whole"`, "value = 2"}, nil,
		},
		"a text that is only a part": {
			thread{body: attached("main.txt") + inText, uploads: map[string]string{"main.txt": whole}}, []string{`output "text"`, "is not used"}, nil,
		},
		"the scenario that a report names": {
			thread{
				body: inText + "The tfrepro scenario is attached as `my bug.txt`.\n", comments: []string{attached("other.txt", "my.bug.txt")},
				uploads: map[string]string{"my.bug.txt": scenario},
			},
			[]string{"sandbox: required", "-- dos --\na\r\n"}, []string{`output "text"`},
		},
		"a scenario that is only attached": {
			thread{body: attached("bug.txt"), uploads: map[string]string{"bug.txt": scenario}}, []string{"sandbox: required", "-- dos --"}, nil,
		},
		"somebody else's scenario": {
			thread{body: inText, comments: []string{attached("bug.txt")}, uploads: map[string]string{"bug.txt": scenario}}, []string{`output "text"`}, []string{"-- dos"},
		},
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

func TestTarGzHasTheLimitsOfAZip(t *testing.T) {
	link := func(kind byte, name, target string) tar.Header {
		return tar.Header{Typeflag: kind, Name: name, Linkname: target}
	}
	var many []tar.Header
	for i := range scenario.MaxFiles + 1 {
		many = append(many, tar.Header{Name: fmt.Sprint(i)})
	}
	for want, headers := range map[string][]tar.Header{
		`"../x.tf" in the archive leaves`:     {{Name: "../x.tf"}},
		`link "soft" in the archive leaves`:   {link(tar.TypeSymlink, "soft", "/etc/hosts")},
		`link "a/hard" in the archive leaves`: {link(tar.TypeLink, "a/hard", "../hosts")},
		"named twice":                         {{Name: "main.tf"}, {Name: "./main.tf"}},
		"files, the limit":                    many,
		"unpacks to more than 256 MiB":        {{Name: "big", Size: 1 << 30}},
		"cannot read the tar.gz":              {{Name: "cut.tf", Size: 100}},
	} {
		var packed bytes.Buffer
		gz, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		w := tar.NewWriter(gz)
		for _, h := range headers {
			_ = w.WriteHeader(&h)
		}
		_, _ = w.Close(), gz.Close()
		if _, err := (thread{body: attached("a.tgz"), uploads: map[string]string{"a.tgz": packed.String()}}).draft(t); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
