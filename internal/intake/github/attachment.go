package github

import (
	"context"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/web"
)

// maxAttachment is a little more than the 25 MB that GitHub takes.
const maxAttachment = 32 << 20

// An Attachment is a zip, a tar.gz or a text that was uploaded to an issue.
type Attachment struct {
	URL string
	// Post is the first that links to it: 0 for the issue's Body, and from 1 on its Comments.
	Post int
}

// Name returns the file's name.
func (a Attachment) Name() string {
	name, _ := url.PathUnescape(path.Base(a.URL)) // attachments has escaped it
	return name
}

// IsText reports whether it is a .txt file, and not an archive.
func (a Attachment) IsText() bool { return strings.EqualFold(path.Ext(a.URL), ".txt") }

var oddRE = text.Regexp(`[^A-Za-z0-9]+`)

// IsUploadOf reports whether it is a file of this name, in which GitHub replaces spaces and other signs.
func (a Attachment) IsUploadOf(name string) bool {
	return oddRE().ReplaceAllString(a.Name(), "") == oddRE().ReplaceAllString(name, "")
}

var (
	linkRE = text.Regexp(`https?://[^\s)>\]"'` + "`]+")
	// GitHub kept uploads under the repository until 2024.
	uploadRE = text.Regexp(`(?i)^/(?:user-attachments|\w[\w-]*/[\w.-]*[\w-][\w.-]*)/files/\d+/[^/]+\.(?:zip|tar\.gz|tgz|txt)$`)
)

// attachments returns the files that an issue links to among the uploads of its own site, in order.
// No other address in a stranger's text is ever fetched.
func attachments(issue Issue, site *url.URL) (found []Attachment) {
	for i, body := range append([]string{issue.Body}, issue.Comments...) {
		for _, link := range linkRE().FindAllString(body, -1) {
			u, err := url.Parse(strings.TrimRight(link, ".,;:"))
			if err != nil || webHost(u) != webHost(site) || !uploadRE().MatchString(u.Path) {
				continue
			}
			address := (&url.URL{Scheme: site.Scheme, Host: webHost(site), Path: u.Path}).String()
			if !slices.ContainsFunc(found, func(a Attachment) bool { return a.URL == address }) {
				found = append(found, Attachment{URL: address, Post: i})
			}
		}
	}
	return found
}

func webHost(u *url.URL) string { return strings.TrimPrefix(strings.ToLower(u.Host), "www.") }

// Download returns the content of an attachment. GitHub redirects to its file store, and the token goes to neither.
func (a Attachment) Download(ctx context.Context) ([]byte, error) {
	data, _, err := download(ctx, web.Client{}, a.URL, maxAttachment, "an attachment")
	if errors.Is(err, web.ErrNotFound) {
		return nil, errors.New("GitHub has no such file (404); if the repository is private, download it in a browser and import that")
	}
	return data, err
}
