package web_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tfrepro/tfrepro/internal/web"
)

func TestAttempts(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	cut := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "1000")
		fmt.Fprint(w, "half")
	}
	redirect := func(to string) http.HandlerFunc { return http.RedirectHandler(to, http.StatusFound).ServeHTTP }
	for name, c := range map[string]struct {
		fail               http.HandlerFunc
		failures, requests int32
		want               string
	}{
		"502 twice":      {status(http.StatusBadGateway), 2, 3, "whole"},
		"502 for good":   {status(http.StatusBadGateway), 99, web.Attempts, "502 Bad Gateway, in 5 attempts"},
		"404":            {status(http.StatusNotFound), 99, 1, "/file: 404 Not Found"},
		"403":            {status(http.StatusForbidden), 99, 1, "403 Forbidden"},
		"cut once":       {cut, 1, 2, "whole"},
		"cut for good":   {cut, 99, web.Attempts, "the transfer of file was cut"},
		"a circle":       {redirect("/file"), 99, 11, "redirects more than 10 times"},
		"another scheme": {redirect("ftp://127.0.0.1/file"), 99, 1, "not https"},
	} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1) <= c.failures {
				c.fail(w, r)
			} else {
				fmt.Fprint(w, "whole")
			}
		}))
		var body []byte
		err := web.Client{Pause: time.Microsecond}.Get(t.Context(), server.URL+"/file", func(r *http.Response) (err error) {
			body, err = io.ReadAll(r.Body)
			return err
		})
		server.Close()
		got := fmt.Sprint(string(body), " ", err)
		if !strings.Contains(got, c.want) || (err == nil) != (c.want == "whole") || requests.Load() != c.requests {
			t.Errorf("%s: got %q after %d requests, want %q after %d", name, got, requests.Load(), c.want, c.requests)
		}
	}
}

func TestSilenceAndTheReadersOwnError(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/silent" {
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	reads, errOwn := 0, errors.New("the disk is full")
	read := func(*http.Response) error { reads++; return errOwn }
	if err := (web.Client{}).Get(t.Context(), server.URL, read); !errors.Is(err, errOwn) || reads != 1 {
		t.Errorf("got %v after %d reads", err, reads)
	}
	hurried := web.Client{FirstAnswer: time.Millisecond, Pause: time.Microsecond}
	if err := hurried.Get(t.Context(), server.URL+"/silent", read); !errors.Is(err, web.ErrSilent) {
		t.Errorf("got %v", err)
	}
}
