package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/web"
)

// conda is a conda channel, reached through micromamba, mamba or conda with the user's settings.
type conda struct {
	session *proc.Session
	channel string
	config  Config
	outage  outage
}

func (c *conda) identity() string { return c.channel }

func (*conda) serves(product) bool { return true }

// condaSubdir returns conda's name for a platform.
func condaSubdir(p OSArch) string {
	system := cmp.Or(map[string]string{"darwin": "osx", "windows": "win"}[p.OS], p.OS)
	if p.Arch == "arm64" && p.OS == "linux" {
		return "linux-aarch64"
	}
	return system + "-" + cmp.Or(map[string]string{"amd64": "64", "386": "32"}[p.Arch], p.Arch)
}

func condaPackage(p product) string {
	if p.tofu {
		return "opentofu"
	}
	return p.program()
}

// run runs the client and returns its standard output.
func (c *conda) run(ctx context.Context, env []string, args ...string) (stdout string, err error) {
	var client string
	for _, name := range []string{"conda", "mamba", "micromamba"} {
		if path, err := exec.LookPath(name); err == nil {
			client = path
		}
	}
	if client == "" {
		return "", fmt.Errorf("%w: none of micromamba, mamba and conda is on PATH", errAbsent)
	}
	err = scratch(c.session, func(g *proc.Group, dir string) error {
		ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
		defer cancel()
		out, err := g.Run(ctx, proc.Spec{Path: client, Args: args, Dir: dir, Env: slices.Concat(os.Environ(), []string{"TMPDIR=" + dir}, env)})
		stdout = out.Stdout
		if err == nil && out.Exit != 0 {
			err = fmt.Errorf("%s %s failed: %s", filepath.Base(client), args[0], complaint(out))
		}
		return err
	})
	return stdout, err
}

// complaint finds the cause of a failure in the client's output.
func complaint(out proc.Outcome) string {
	var report struct {
		Message string
		Log     []struct{ Level, Message string } `json:"log_history"`
	}
	_ = json.Unmarshal([]byte(out.Stdout), &report)
	for _, entry := range report.Log {
		if entry.Level == "error" || entry.Level == "critical" {
			report.Message += " " + entry.Message
		}
	}
	message := strings.Join(strings.Fields(cmp.Or(report.Message, out.Stderr, fmt.Sprint("exit status ", out.Exit))), " ")
	return fmt.Sprintf("%.400s", message)
}

type condaRecord struct {
	Name, Version, URL, SHA256, MD5 string
	BuildNumber                     int `json:"build_number"`
	Size                            int64
}

// list offers each version for the best platform that has it.
func (c *conda) list(ctx context.Context, p product) (all []offer, err error) {
	for _, platform := range c.config.Platforms {
		offers, err := c.listFor(ctx, p, platform)
		if err != nil {
			return nil, err
		}
		for _, o := range offers {
			if !slices.ContainsFunc(all, func(better offer) bool { return better.Version == o.Version }) {
				all = append(all, o)
			}
		}
	}
	return all, nil
}

func (c *conda) listFor(ctx context.Context, p product, platform OSArch) ([]offer, error) {
	name := condaPackage(p)
	var env []string
	if platform != running() {
		env = []string{"CONDA_SUBDIR=" + condaSubdir(platform)}
	}
	stdout, err := c.guarded(ctx, "", env, "search", "--override-channels", "-c", c.channel, "--json", name)
	if err != nil && !strings.Contains(stdout, "PackagesNotFoundError") {
		return nil, err
	}
	// micromamba and mamba answer under "result", conda under the package's name.
	var answer map[string]json.RawMessage
	var result struct{ Pkgs []condaRecord }
	err = json.Unmarshal([]byte(stdout), &answer)
	if answer["result"] != nil {
		err = json.Unmarshal(answer["result"], &result)
	} else if answer[name] != nil {
		err = json.Unmarshal(answer[name], &result.Pkgs)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the client's search result: %w", err)
	}
	records := slices.DeleteFunc(result.Pkgs, func(r condaRecord) bool { return r.Name != name || r.SHA256+r.MD5 == "" })
	slices.SortStableFunc(records, func(a, b condaRecord) int {
		return cmp.Or(cmp.Compare(a.Version, b.Version), cmp.Compare(b.BuildNumber, a.BuildNumber))
	})
	var offers []offer
	for _, r := range slices.CompactFunc(records, func(a, b condaRecord) bool { return a.Version == b.Version }) {
		version := condaPreRE().ReplaceAllString(r.Version, "$1-$2")
		offers = append(offers, offer{Version: version, Size: r.Size, Where: []string{r.URL + "#" + cmp.Or(r.SHA256, r.MD5)}})
	}
	return offers, nil
}

var (
	condaPreRE      = text.Regexp(`^(\d+\.\d+\.\d+)[._]?([a-z].*)$`)
	condaChecksumRE = text.Regexp(`(?i)sha-?256|md5|checksum|not valid`)
)

// fetch installs from an explicit list. That takes no dependencies, skips the solver, and has the
// client verify the checksum.
func (c *conda) fetch(ctx context.Context, p product, o offer, dir string, _ func(done, total int64)) (string, error) {
	explicit := filepath.Join(dir, "explicit.txt")
	if err := os.WriteFile(explicit, []byte("@EXPLICIT\n"+o.Where[0]+"\n"), 0o600); err != nil {
		return "", stopError{err}
	}
	// The clients leave a prefix with "skeleton_" in its name out of the user's list of environments.
	// A package cache of its own means that no file is shared with the user's, and no lock either.
	prefix := filepath.Join(dir, "skeleton_env")
	env := []string{"CONDA_PKGS_DIRS=" + filepath.Join(dir, "pkgs")}
	if _, err := c.guarded(ctx, o.Where[0], env, "create", "-y", "--json", "-p", prefix, "--file", explicit); err != nil {
		if message := err.Error(); strings.Contains(message, "No space left") {
			return "", stopError{err}
		} else if condaChecksumRE().MatchString(message) {
			return "", stopError{fmt.Errorf("verification failed: %w", err)}
		}
		return "", err
	}
	return findProgram(prefix, p)
}

// findProgram returns the largest file named after the product, since packages differ in where
// they put it, and some add a wrapper.
func findProgram(prefix string, p product) (string, error) {
	var best string
	var bestSize int64
	err := filepath.WalkDir(prefix, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() || !strings.HasPrefix(d.Name(), p.program()) || filepath.Ext(path) == ".json" {
			return err
		}
		if info, err := d.Info(); err == nil && info.Size() > bestSize {
			best, bestSize = path, info.Size()
		}
		return nil
	})
	if err != nil || best == "" {
		return "", errors.Join(fmt.Errorf("its package holds no %s", p.program()), err)
	}
	// A package has only the provider's name. Under plugins/HOST/NAMESPACE it says whose it is.
	rel, _ := filepath.Rel(prefix, best)
	if parts := strings.Split(filepath.ToSlash(rel), "/"); p.isProvider() && len(parts) == 7 && parts[0] == "plugins" &&
		!strings.EqualFold(parts[2], p.provider.Namespace) {
		return "", fmt.Errorf("its package is %s/%s", parts[2], parts[3])
	}
	return best, nil
}

// guarded is run, ended early if the channel's server cannot be reached. The clients retry for ten
// seconds and more, whatever they are told. address is a URL on that server, or "" if unknown.
func (c *conda) guarded(ctx context.Context, address string, env []string, args ...string) (string, error) {
	down := c.outage.current(ctx)
	if down != nil {
		return "", down
	}
	guardedCtx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case <-guardedCtx.Done():
		case <-time.After(c.config.ConnectTimeout / 8):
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
		return "", c.outage.begin(ctx, down, !web.IsGone(down))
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
	dialer := net.Dialer{Timeout: c.config.firstAnswerLimit(ctx) * 3 / 4}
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

var condaRouteRE = text.Regexp(`(?m)^(proxy_servers|mirrored_channels):\s*$`)

// hasOwnRoute reports whether the client's settings name a proxy or a mirror.
func (c *conda) hasOwnRoute(ctx context.Context) bool {
	settings, err := c.run(ctx, nil, "config", "list")
	if err != nil { // conda spells it differently
		settings, _ = c.run(ctx, nil, "config", "--show", "proxy_servers")
	}
	return condaRouteRE().MatchString(settings)
}
