package standin

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/text"
)

// DirVariable names the folder that Install wrote, in the environment of Terraform.
const DirVariable = "TFREPRO_STANDIN"

const (
	sourceVariable = "TFREPRO_STANDIN_SOURCE"
	programPrefix  = "terraform-provider-"
)

// Launcher returns a shell script that starts the program self as this stand-in. Terraform hashes
// a provider's file in every command, so a small one is much faster than the program itself.
func (p *Provider) Launcher(self string) string {
	return fmt.Sprintf("#!/bin/sh\n%s=%s exec %s\n", sourceVariable, text.ShellQuote(p.Source.String()), text.ShellQuote(self))
}

// Any program that links this package can be a stand-in, a user's test binary too, so it turns
// into one before its main function or its tests start.
func init() {
	dir, source := os.Getenv(DirVariable), os.Getenv(sourceVariable)
	copied := strings.HasPrefix(filepath.Base(os.Args[0]), programPrefix) // there is no shell on Windows
	if dir == "" || (source == "" && !copied) {
		return
	}
	if err := serve(dir, func(d *Declaration) *Provider {
		if copied {
			return d.installedAt(os.Args[0])
		}
		return d.withSource(source)
	}); err != nil {
		_ = os.WriteFile(filepath.Join(dir, mistakeFile), []byte(err.Error()), 0o644)
		fmt.Fprintln(os.Stderr, "tfrepro stand-in:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func (d *Declaration) withSource(source string) *Provider {
	for _, p := range d.Providers {
		if p.Source.String() == source {
			return p
		}
	}
	return nil
}

// installedAt returns the provider that a copy of the program at path stands for. The file has the
// provider's name, and the folders above it have the host and the namespace.
func (d *Declaration) installedAt(path string) (found *Provider) {
	name, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(path), programPrefix), "_v")
	candidates := d.named(name)
	for _, p := range candidates {
		inFolder := strings.Contains(filepath.ToSlash(path), "/"+p.Source.String()+"/")
		if len(candidates) == 1 || (inFolder && (found == nil || p.Source.Host != "")) {
			found = p
		}
	}
	return found
}

// serve reads the declaration that Install wrote into dir, and serves the provider that choose picks.
func serve(dir string, choose func(*Declaration) *Provider) error {
	readFile := func(name string) ([]byte, error) {
		return os.ReadFile(filepath.Join(dir, filesDir, filepath.FromSlash(name)))
	}
	src, err := readFile(FileName)
	if err != nil {
		return err
	}
	var stateIdentities identitySchemas
	data, err := os.ReadFile(filepath.Join(dir, identitiesFile))
	if err == nil {
		err = json.Unmarshal(data, &stateIdentities)
	}
	if err != nil {
		return err
	}
	d, diags := parse(src, 1, stateIdentities, readFile, nil)
	if diags.HasErrors() {
		return diags
	}
	p := choose(d)
	if p == nil {
		return fmt.Errorf("%s does not declare the provider that Terraform started", FileName)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	// The library logs every call at trace level, for Terraform to throw away.
	if os.Getenv("TF_LOG")+os.Getenv("TF_LOG_PROVIDER")+os.Getenv("TF_LOG_SDK") == "" {
		_ = os.Setenv("TF_LOG_SDK", "off")
		_ = os.Setenv("TF_LOG_SDK_PROTO", "off")
	}
	step, _ := strconv.Atoi(os.Getenv(recording.StepVariable)) // with none, the first answers count
	return newServer(p, &Remote{declaration: d, root: root, step: step}).listen()
}
