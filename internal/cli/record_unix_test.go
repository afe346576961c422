//go:build unix

package cli_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/testenv"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

func TestRecord(t *testing.T) {
	t.Parallel()
	session := &proc.Session{}
	binaries := store.Open(testenv.Binaries(t), session)
	t.Cleanup(func() { _, _ = binaries.Close(), session.Close() })
	p := params(t)
	p.Dir = filepath.Join("testdata", "record")
	p.Cmds["machine"] = func(ts *testscript.TestScript, _ bool, args []string) { setUpMachine(t.Context(), ts, binaries, args) }
	p.Cmds["remote-runs"] = serveRemoteRuns
	testscript.Run(t, p)
}

// setUpMachine sets up what a user has: "machine RELEASE PROVIDER=VERSION..." puts the release on PATH, and the providers in a
// mirror that ~/.terraformrc names. If there is a file cloud.hcl, the stand-in that it declares is a provider too. It
// is the only one here that speaks protocol 6, has a configuration, and can be made to fail.
func setUpMachine(ctx context.Context, ts *testscript.TestScript, binaries *store.Store, args []string) {
	r, err := release.Parse(args[0])
	ts.Check(err)
	core, err := binaries.Core(ctx, r)
	ts.Check(err)
	home, name, host := ts.MkAbs("home"), "terraform", "registry.terraform.io"
	if r.IsTofu() {
		name, host = "tofu", "registry.opentofu.org"
	}
	ts.Check(os.MkdirAll(filepath.Join(home, "bin"), 0o755))
	ts.Check(os.Symlink(core.Path, filepath.Join(home, "bin", name)))
	install := func(provider, version, launcher string) {
		dir := filepath.Join(home, "mirror", host, "hashicorp", provider, version, runtime.GOOS+"_"+runtime.GOARCH)
		ts.Check(os.MkdirAll(dir, 0o755))
		ts.Check(fsx.WriteProgram(filepath.Join(dir, "terraform-provider-"+provider+"_v"+version), strings.NewReader(launcher)))
	}
	for _, pin := range args[1:] {
		provider, version, _ := strings.Cut(pin, "=")
		binary, err := binaries.Provider(ctx, tfconfig.Source{Namespace: "hashicorp", Name: provider}, version)
		ts.Check(err)
		install(provider, version, "#!/bin/sh\nexec "+text.ShellQuote(binary.Path)+"\n")
	}
	if declaration, err := os.ReadFile(ts.MkAbs("cloud.hcl")); err == nil {
		s, err := scenario.Build("cloud", "terraform init\n", []scenario.File{{Name: standin.FileName, Data: declaration}})
		ts.Check(err)
		d, err := standin.Load(s)
		ts.Check(err)
		remote, err := d.Install(filepath.Join(home, "cloud"), home)
		ts.Check(err)
		ts.Check(remote.Close())
		self, err := os.Executable()
		ts.Check(err)
		export := fmt.Sprintf("\nexport %s=%s\n", standin.DirVariable, text.ShellQuote(filepath.Join(home, "cloud")))
		install("cloud", "1.0.0", strings.Replace(d.Providers[0].Launcher(self), "\n", export, 1))
	}
	settings := fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", filepath.Join(home, "mirror"))
	ts.Check(os.WriteFile(filepath.Join(home, ".terraformrc"), []byte(settings), 0o644))
	for name, value := range map[string]string{
		"HOME": home, "PATH": filepath.Join(home, "bin") + ":" + ts.Getenv("PATH"), "TMPDIR": proc.TempBase(),
		"CHECKPOINT_DISABLE": "1", "TF_DISABLE_PLUGIN_TLS": "1",
	} {
		ts.Setenv(name, value)
	}
}
