package tap

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/intake/project"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

const (
	providerPrefix = "terraform-provider-"
	// providerFile has a provider, beside the proxy that takes its place.
	providerFile = "tfrepro-provider.json"
	// unseenVariable has a proxy report nothing.
	unseenVariable = "TFREPRO_UNSEEN"
)

// A provider is a real one that a proxy stands before.
type provider struct {
	Source, Version string
	// Program is its file. Session is the session's folder, and Step the number of the step.
	Program, Session string
	Step             int
	// Dir is the folder of the stack that it was installed for, and Overrides that of the settings if the command may run a provisioner.
	Dir, Overrides string
	// Outer says how to give it the user's own environment.
	Outer outer

	// hashes are those that the lock file allows for its folder.
	hashes []string
}

// overrides are the settings and the proxies with which Terraform starts its providers through this program.
type overrides struct {
	// dir holds them. It is not the session's, which may end first.
	dir       string
	providers []provider
	// addsWarning says that Terraform warns of overrides only because of these.
	addsWarning bool
	// refusal is why they must not be used.
	refusal error
}

// The files of settings among the overrides. A provisioner may start a Terraform that no shim sees, and that inherits the
// name of commandSettings. So once the user's command has read that file, ownSettings takes its place.
const commandSettings, asideSettings, ownSettings = "command.tfrc", "aside.tfrc", "own.tfrc"

// environ names one of the files of settings.
func (o overrides) environ(file string) []string {
	if len(o.providers) == 0 {
		return nil
	}
	return []string{settingsVariable + "=" + filepath.Join(o.dir, file)}
}

func (o overrides) remove() {
	if o.dir != "" {
		_ = os.RemoveAll(o.dir)
	}
}

// override writes the overrides for the providers that init has installed, and for those that the user overrides.
func (s *shim) override(step int) (o overrides, err error) {
	if os.Getenv("TF_REATTACH_PROVIDERS") != "" {
		return o, errors.New("TF_REATTACH_PROVIDERS is set")
	}
	own, err := readSettings(strings.Contains(filepath.Base(s.step.Program), "tofu"))
	if err != nil {
		return o, fmt.Errorf("the CLI configuration cannot be read: %w", err)
	}
	o.providers = s.installed(own.overrides)
	if o.dir, err = os.MkdirTemp(proc.TempBase(), "tfrepro-tap"); err != nil {
		return o, err
	}
	self, err := os.Executable()
	o.addsWarning = len(own.overrides) == 0 && len(o.providers) > 0
	for i, p := range o.providers {
		if value, ok := os.LookupEnv(settingsVariable); ok {
			p.Outer.Settings = &value
		}
		if p.Session, p.Step, p.Dir = s.dir, step, s.step.Dir; slices.Contains([]string{"apply", "destroy", "test"}, s.step.Invocation().Subcommand) {
			p.Overrides = o.dir
		}
		dir := filepath.Join(o.dir, strconv.Itoa(i))
		data, errJSON := json.Marshal(p)
		err = errors.Join(err, errJSON, os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, providerFile), data, 0o600),
			fsx.LinkProgram(filepath.Join(dir, filepath.Base(p.Program)), self))
		own.overrides[p.Source] = dir
	}
	if len(o.providers) == 0 {
		return o, err
	}
	plain, overridden, errFormat := own.format()
	for name, data := range map[string][]byte{commandSettings: overridden, asideSettings: overridden, ownSettings: plain} {
		err = errors.Join(err, os.WriteFile(filepath.Join(o.dir, name), data, 0o600)) // they may have credentials
	}
	return o, errors.Join(err, errFormat)
}

// installed returns the providers that Terraform would start. An override turns off its checks of the lock file,
// so a provider that would fail one is left out.
func (s *shim) installed(own map[string]string) (providers []provider) {
	overridden := map[tfconfig.Source]bool{}
	for _, address := range slices.Sorted(maps.Keys(own)) {
		source, _ := tfconfig.ParseSource(address)
		if program := programIn(From(s.step.Dir, own[address]), source.Name); program != "" {
			providers, overridden[source] = append(providers, provider{Source: address, Program: program}), true
		}
	}
	constraints := map[tfconfig.Source][]string{}
	for _, need := range tfconfig.Providers(s.step.Files) {
		constraints[need.Source] = need.Constraints
	}
	data, _ := readFile(filepath.Join(s.step.Dir, observe.LockFile)) // without one, nothing is installed
	lock, _ := tfconfig.Parse(observe.LockFile, data, 1)
	for _, b := range tfconfig.Blocks(lock.Body, "provider", 1) {
		p := provider{Source: b.Labels[0], Version: tfconfig.Setting(b.Body, "version")}
		source, err := tfconfig.ParseSource(p.Source)
		if err != nil || overridden[source] {
			continue
		}
		builds, _ := filepath.Glob(filepath.Join(project.DataDir(s.step.Dir, os.Environ()), "providers", p.Source, p.Version, runtime.GOOS+"_*"))
		for _, dir := range builds {
			if p.Program == "" || strings.HasSuffix(dir, "_"+runtime.GOARCH) {
				p.Program = programIn(dir, source.Name)
			}
		}
		if _, unmet := tfconfig.ChooseVersions([]string{p.Version}, constraints[source]); unmet != "" || p.Program == "" {
			continue // Terraform says so, and asks for init
		}
		if a := tfconfig.Attribute(b.Body, "hashes"); a != nil {
			hashes, _ := hcl.ExprList(a.Expr)
			for _, hash := range hashes {
				p.hashes = append(p.hashes, tfconfig.String(hash))
			}
		}
		providers = append(providers, p)
	}
	return providers
}

// programIn returns the provider's program in a folder, as Terraform finds it, or "".
func programIn(dir, name string) string {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if rest, ok := strings.CutPrefix(e.Name(), providerPrefix+name); ok && !e.IsDir() && (rest == "" || rest[0] == '_' || rest[0] == '.') {
			return filepath.Join(dir, e.Name())
		}
	}
	return ""
}

// verify checks the providers against the lock file, as Terraform would have.
func (o *overrides) verify() {
	var checks sync.WaitGroup
	errs := make([]error, len(o.providers))
	for i, p := range o.providers {
		if len(p.hashes) == 0 {
			continue
		}
		checks.Go(func() {
			dir, err := filepath.EvalSymlinks(filepath.Dir(p.Program))
			hash := ""
			if err == nil {
				hash, err = dirhash.HashDir(dir, "", dirhash.Hash1)
			}
			if err != nil || !slices.Contains(p.hashes, hash) {
				errs[i] = fmt.Errorf("%s does not match the lock file", p.Source)
			}
		})
	}
	checks.Wait()
	o.refusal = errors.Join(errs...)
}
