package standin

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5/tf5server"

	"github.com/tfrepro/tfrepro/internal/text"
)

// DirVariable names the folder that Install wrote, in the environment of Terraform.
const DirVariable = "TFREPRO_STANDIN"

const (
	nameVariable  = "TFREPRO_STANDIN_NAME"
	programPrefix = "terraform-provider-"
)

// Launcher returns a shell script that starts the program self as this stand-in. Terraform hashes
// a provider's file in every command, so a small one is much faster than the program itself.
func (p *Provider) Launcher(self string) string {
	return fmt.Sprintf("#!/bin/sh\n%s=%s exec %s\n", nameVariable, p.Source.Name, text.ShellQuote(self))
}

// Any program that links this package can be a stand-in, a user's test binary too, so it turns
// into one before its main function or its tests start.
func init() {
	dir, name := os.Getenv(DirVariable), os.Getenv(nameVariable)
	if copied, ok := strings.CutPrefix(filepath.Base(os.Args[0]), programPrefix); ok { // there is no shell on Windows
		name, _, _ = strings.Cut(copied, "_v")
	}
	if dir == "" || name == "" {
		return
	}
	if err := serve(dir, name); err != nil {
		_ = os.WriteFile(filepath.Join(dir, mistakeFile), []byte(err.Error()), 0o644)
		fmt.Fprintln(os.Stderr, "tfrepro stand-in:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(dir, name string) error {
	readFile := func(name string) ([]byte, error) {
		return os.ReadFile(filepath.Join(dir, filesDir, filepath.FromSlash(name)))
	}
	src, err := readFile(FileName)
	if err != nil {
		return err
	}
	d, diags := parse(src, 1, readFile)
	if diags.HasErrors() {
		return diags
	}
	p := d.provider(name)
	if p == nil {
		return fmt.Errorf("%s declares no provider %s", FileName, name)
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
	s := newServer(p, &Remote{declaration: d, root: root})
	return tf5server.Serve("registry.terraform.io/"+p.Source.Namespace+"/"+name, func() tfprotov5.ProviderServer { return s })
}
