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
	"io"
	"net/http"
	"net/url"
	"sync"

	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/web"
)

// Public is the address of the public registry.
const Public = "https://registry.terraform.io"

// maxDocument is several times the list of versions of the largest module.
const maxDocument = 64 << 20

// ErrNotFound is wrapped by the error for what the registry does not have.
var ErrNotFound = web.ErrNotFound

// A Client is safe for concurrent use if its transport is.
type Client struct {
	*Site
	transport http.RoundTripper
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

// NewSite returns the registry at an address such as Public.
func NewSite(address string) *Site { return &Site{address: address, services: map[service]*url.URL{}} }

// Over returns a client of the registry. Its transport must follow redirects, and give package web's
// error for an answer that is no success.
func (s *Site) Over(transport http.RoundTripper) *Client { return &Client{s, transport} }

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
	if errors.Is(err, ErrNotFound) { // which must not read as a provider or a module that does not exist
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

// open returns an answer that is a success. Its body must be closed.
func (c *Client) open(ctx context.Context, address *url.URL) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	return c.transport.RoundTrip(request)
}

func (c *Client) get(ctx context.Context, address *url.URL) ([]byte, error) {
	response, err := c.open(ctx, address)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return text.ReadLimited(response.Body, maxDocument, "a file from a registry")
}

// getJSON decodes a document into what into points to, and returns the address that it came from after redirects.
func (c *Client) getJSON(ctx context.Context, address *url.URL, into any) (from *url.URL, err error) {
	response, err := c.open(ctx, address)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(io.LimitReader(response.Body, maxDocument)).Decode(into); err != nil {
		return nil, fmt.Errorf("%s does not answer as a registry does: %w", address.Redacted(), err)
	}
	return response.Request.URL, nil
}
