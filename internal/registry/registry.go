// Package registry is a client of the protocols in which a Terraform registry serves providers and modules.
//
// It speaks to the one registry that it is made with, and to the addresses which that gives for files.
// It sends no credentials, so all that it can get is public.
package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"

	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
	"github.com/tfrepro/tfrepro/internal/web"
)

// The addresses of the two public registries.
const (
	Terraform = "https://" + tfconfig.TerraformHost
	OpenTofu  = "https://" + tfconfig.OpenTofuHost
)

// maxDocument is several times the list of versions of the largest module.
const maxDocument = 64 << 20

// A Getter fetches as web.Client's Get does. What the registry does not have gives web.ErrNotFound.
type Getter func(ctx context.Context, address string, read func(*http.Response) error) error

// A Client is safe for concurrent use if its Getter is.
type Client struct {
	*Site
	get Getter
}

// A Site is a registry, with what its discovery document said once that has been read.
type Site struct {
	address string

	mu       sync.Mutex
	services map[service]*url.URL
}

type service string

const (
	providers service = "providers.v1"
	modules   service = "modules.v1"
)

// NewSite returns the registry at an address such as OpenTofu.
func NewSite(address string) *Site { return &Site{address: address, services: map[service]*url.URL{}} }

// Over returns a client of the registry.
func (s *Site) Over(get Getter) *Client { return &Client{s, get} }

// endpoint returns an address below a service. terraform-svchost could discover it, but it takes no
// context, writes to the standard logger, and cannot be pointed at a mirror's URL.
func (c *Client) endpoint(ctx context.Context, s service, path ...string) (*url.URL, error) {
	c.mu.Lock()
	base := c.services[s]
	c.mu.Unlock()
	if base != nil {
		return base.JoinPath(path...), nil
	}
	address, err := url.Parse(c.address)
	if err != nil {
		return nil, err
	}
	var document map[service]json.RawMessage
	from, err := c.getJSON(ctx, address.JoinPath(".well-known", "terraform.json"), &document)
	if errors.Is(err, web.ErrNotFound) { // which must not read as a provider or a module that does not exist
		return nil, fmt.Errorf("%s is not a registry: it has no /.well-known/terraform.json", address.Redacted())
	} else if err != nil {
		return nil, err
	}
	var reference string
	if json.Unmarshal(document[s], &reference) != nil {
		return nil, fmt.Errorf("the registry %s does not offer %s", address.Redacted(), s)
	}
	if base, err = resolve(from, reference); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.services[s] = base
	return base.JoinPath(path...), nil
}

// resolve reads an address in an answer that came from another. It never steps down from https.
func resolve(from *url.URL, reference string) (*url.URL, error) {
	u, err := from.Parse(reference)
	if err != nil || reference == "" || (u.Scheme != "https" && u.Scheme != from.Scheme) {
		return nil, fmt.Errorf("the registry gives %.200q, which is not an https address", reference)
	}
	return u, nil
}

// file returns a file, and the answer that it came in.
func (c *Client) file(ctx context.Context, address *url.URL) (data []byte, from answer, err error) {
	err = c.get(ctx, address.String(), func(response *http.Response) (err error) {
		from = answer{response.Request.URL, response.Header}
		data, err = text.ReadLimited(response.Body, maxDocument, "a file from a registry")
		return err
	})
	return data, from, err
}

// An answer has the address that a file came from after redirects.
type answer struct {
	address *url.URL
	header  http.Header
}

// getJSON decodes a document into what into points to, and returns the address that it came from after redirects.
func (c *Client) getJSON(ctx context.Context, address *url.URL, into any) (*url.URL, error) {
	data, from, err := c.file(ctx, address)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return nil, fmt.Errorf("%s does not answer as a registry does: %w", address.Redacted(), err)
	}
	return from.address, nil
}
