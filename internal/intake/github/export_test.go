package github

// WithPublicAPI returns a client that asks another server in place of api.github.com.
func (c Client) WithPublicAPI(address string) Client {
	c.public = address
	return c
}
