package report

import "testing"

func TestScrubber(t *testing.T) {
	clean := Local{
		Paths: []Replacement{{"/srv/acme", "/home/user"}, {"/srv/acme/infra", "/path/to/project"}},
		Users: []string{"jdoe", "root"}, Host: "laptop",
	}.scrubber()
	for s, want := range map[string]string{
		`"/srv/acme/infra/main.tf" /srv/acme/x`: `"/path/to/project/main.tf" /home/user/x`,
		`a\n/srv/acme file:///srv/acme`:         `a\n/home/user file:///home/user`,
		"Who: root@laptop, jdoe-test":           "Who: user@host, user-test",
		`/Users/jdoe C:\Users\root`:             `/Users/user C:\Users\user`,
		"the root module of jdoes":              "the root module of jdoes",
		"/srv/acme2 ./srv/acme /a/srv/acme":     "/srv/acme2 ./srv/acme /a/srv/acme",
	} {
		if got := clean(s); got != want {
			t.Errorf("%q became %q, want %q", s, got, want)
		}
	}
}
