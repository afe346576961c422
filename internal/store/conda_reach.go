package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"
)

// guarded is run, ended early if the channel's server cannot be reached. The clients retry for ten
// seconds and more, whatever they are told. address is a URL on that server, or "" if unknown.
func (c *conda) guarded(ctx context.Context, address string, env []string, args ...string) (string, error) {
	c.mu.Lock()
	down := c.down
	c.mu.Unlock()
	if down != nil {
		return "", down
	}
	guardedCtx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case <-guardedCtx.Done():
		case <-time.After(c.connectTimeout / 8):
			down = c.reach(guardedCtx, address)
			if down != nil {
				cancel()
			}
		}
	})
	stdout, err := c.run(guardedCtx, env, args...)
	cancel()
	watcher.Wait()
	if err != nil && down != nil && ctx.Err() == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.down = down
		return "", down
	}
	return stdout, err
}

// reach returns an error only if it is sure that the client cannot connect.
func (c *conda) reach(ctx context.Context, address string) error {
	if address == "" {
		address = c.channel
	}
	if !strings.Contains(address, "://") {
		var info struct{ Channels []string }
		stdout, _ := c.run(ctx, []string{"CONDA_CHANNELS=" + c.channel}, "info", "--json")
		_ = json.Unmarshal([]byte(stdout), &info)
		if len(info.Channels) == 0 {
			return nil
		}
		address = info.Channels[0]
	}
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return nil //nolint:nilerr // an address that we cannot read may still suit the client
	}
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: u}); proxy != nil {
		u = proxy
	}
	dialer := net.Dialer{Timeout: c.connectTimeout * 3 / 4}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), u.Scheme)))
	if err == nil {
		_ = conn.Close()
		return nil
	}
	if !c.hasOwnRoute(ctx) && ctx.Err() == nil {
		return fmt.Errorf("unreachable: %w", err)
	}
	return nil
}

var condaRouteRE = regexp.MustCompile(`(?m)^(proxy_servers|mirrored_channels):\s*$`)

// hasOwnRoute reports whether the client's settings name a proxy or a mirror.
func (c *conda) hasOwnRoute(ctx context.Context) bool {
	settings, err := c.run(ctx, nil, "config", "list")
	if err != nil { // conda spells it differently
		settings, _ = c.run(ctx, nil, "config", "--show", "proxy_servers")
	}
	return condaRouteRE.MatchString(settings)
}
