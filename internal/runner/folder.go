package runner

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// ShellScript is the file in a kept folder that starts a shell with the run's environment.
const ShellScript = "shell.sh"

// A folder is the layout of one run.
type folder struct {
	dir, work, home, tmp, mirror, standins, cliConfig string
	onWindows                                         bool
}

// bin returns the folder that has the cell's ith core.
func (f folder) bin(i int) string { return filepath.Join(f.dir, "bin"+strconv.Itoa(i)) }

// tools returns the folder that has the user's own programs.
func (f folder) tools() string { return filepath.Join(f.dir, "tools") }

// hasPluginsBeside reports whether a core gets its providers in its own folder. On Windows 0.12 asks
// the system for the user's folder, whatever APPDATA says, and so would not see the run's. It also
// looks beside itself, which must then be a copy.
func (f folder) hasPluginsBeside(c core) bool { return f.onWindows && script.IsLegacy(c.release) }

// layOut fills dir with all that a run needs, and returns the run's world.
func (r *Runner) layOut(c *cell, dir string) (script.Env, error) {
	in := func(name string) string { return filepath.Join(dir, name) }
	f := folder{dir, in("work"), in("home"), in("tmp"), in("mirror"), in("standin"), in("cli.tfrc"), r.onWindows}
	env := script.Env{
		Work: f.work, Scratch: dir, Temp: f.tmp, Survey: c.mode.Survey != "", Vars: c.environment(f), Available: c.available,
		Writable: []string{f.work, f.home, f.tmp, f.mirror}, WholeOutput: c.mode.WholeOutput,
	}
	for _, path := range env.Writable {
		if err := os.Mkdir(path, 0o755); err != nil {
			return env, err
		}
	}
	// With no "direct" method, nothing but the mirror is asked for providers.
	settings := fmt.Sprintf("disable_checkpoint = true\nprovider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n",
		filepath.ToSlash(f.mirror))
	if err := errors.Join(os.WriteFile(f.cliConfig, []byte(settings), 0o644), c.writeFiles(f.work)); err != nil {
		return env, err
	}
	readOnly, err := c.placeTools(f)
	if err != nil {
		return env, err
	}
	readOnly = append(readOnly, f.cliConfig)
	for i, core := range c.cores {
		tool := script.Tool{Release: core.release, Dir: f.bin(i)}
		put := fsx.LinkProgram
		if f.hasPluginsBeside(core) {
			put = fsx.CopyProgram
		}
		if err := placeCore(tool.Dir, core.binary.Path, put); err != nil {
			return env, err
		}
		env.Tools, readOnly = append(env.Tools, tool), append(readOnly, tool.Dir, core.binary.Path)
	}
	programs, err := c.fillMirror(f)
	if err != nil {
		return env, err
	}
	writable := slices.Clone(env.Writable)
	if len(c.program.Standins.Providers) > 0 {
		if env.Remote, err = c.program.Standins.Install(f.standins, f.work); err != nil {
			return env, err
		}
		writable = append(writable, f.standins)
	}
	if c.jail != nil {
		env.Jail = c.jail.Show(slices.Concat(readOnly, programs, c.mode.Readable), append(writable, c.mode.Writable...))
	}
	return env, nil
}

// environment is built from nothing but an allow-list, so that no TF_ variable and no credential gets in.
func (c *cell) environment(f folder) []string {
	vars := []string{
		"WORK=" + f.work, "HOME=" + f.home, "TMPDIR=" + f.tmp, "PATH=" + strings.Join(append(c.toolFolders(f), os.Getenv("PATH")), string(os.PathListSeparator)),
		"TF_CLI_CONFIG_FILE=" + f.cliConfig, "TF_CLI_ARGS=-no-color", "CHECKPOINT_DISABLE=1",
		// Without credentials, cloud providers and backends would ask the machine for its own.
		"AWS_EC2_METADATA_DISABLED=true",
	}
	if f.onWindows {
		vars = append(vars, "USERPROFILE="+f.home, "APPDATA="+f.home, "TMP="+f.tmp, "TEMP="+f.tmp)
		for _, name := range []string{"SYSTEMROOT", "COMSPEC", "PATHEXT", "WINDIR"} {
			vars = append(vars, name+"="+os.Getenv(name))
		}
	}
	if c.underRosetta {
		vars = append(vars, "GODEBUG="+store.RosettaGODEBUG)
	}
	if len(c.program.Standins.Providers) > 0 {
		vars = append(vars, standin.DirVariable+"="+f.standins)
	}
	if !c.mode.Faithful {
		vars = append(vars, "TF_DISABLE_PLUGIN_TLS=1")
	}
	if c.spendsMemory {
		vars = append(vars, "GOGC=400")
	}
	for _, entry := range c.mode.Vars {
		vars = append(vars, strings.ReplaceAll(entry, "$WORK", f.work))
	}
	return vars
}

// writeFiles does not leave this to testscript, which would write outside the folder if a name said so.
func (c *cell) writeFiles(work string) error {
	for _, file := range c.program.Files {
		path := filepath.Join(work, filepath.FromSlash(file.Name))
		if strings.Contains(file.Name, "/") {
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				return err
			}
		}
		var err error
		if file.Executable {
			err = fsx.WriteProgram(path, bytes.NewReader(file.Data))
		} else {
			err = os.WriteFile(path, file.Data, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// placeCore makes both names lead to the binary, so that no other on PATH is run by mistake.
func placeCore(dir, binary string, put func(path, binary string) error) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	for _, name := range []string{"terraform", "tofu"} {
		if err := put(filepath.Join(dir, name+fsx.Exe), binary); err != nil {
			return err
		}
	}
	return nil
}

// fillMirror gives the run providers of its own: launchers, or copies. Terraform links
// .terraform/providers to them, so a scenario that writes there never reaches the cache.
// It returns the programs that the launchers start.
func (c *cell) fillMirror(f folder) (programs []string, err error) {
	realFiles := f.onWindows || (len(c.providers) > 0 && c.wantsRealFiles())
	for _, p := range c.providers {
		program, launcher := p.binary.Path, "#!/bin/sh\nexec "+text.ShellQuote(p.binary.Path)+" \"$@\"\n"
		if p.standin != nil {
			if program, err = c.self(f); err != nil {
				return nil, err
			}
			launcher = p.standin.Launcher(program)
		}
		programs = append(programs, program)
		for _, dir := range c.providerDirs(f, p) {
			path := filepath.Join(dir, fmt.Sprintf("terraform-provider-%s_v%s%s", p.source.Name, p.offeredAs, fsx.Exe))
			if err = os.MkdirAll(dir, 0o755); err != nil {
				return nil, err
			}
			if realFiles && (p.standin == nil || f.onWindows) {
				err = fsx.CopyProgram(path, program)
			} else {
				err = fsx.WriteProgram(path, strings.NewReader(launcher))
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return programs, nil
}

// self returns this program, which serves the stand-ins. A kept folder gets a copy, since go run
// and go test delete theirs.
func (c *cell) self(f folder) (string, error) {
	self, err := os.Executable()
	if err != nil || !c.mode.Keep {
		return self, err
	}
	kept := filepath.Join(f.dir, "stand-in"+fsx.Exe)
	return kept, fsx.CopyProgram(kept, self)
}

// providerDirs returns the folders in which the cell's releases look for a provider.
func (c *cell) providerDirs(f folder, p *provider) []string {
	var dirs []string
	// State and configuration may name Terraform's registry outright, also for OpenTofu.
	for i, core := range c.cores {
		// The folder is named for the core's platform. The provider is a process of its own, so its build may be another.
		unpacked := func(host, namespace string) {
			for _, platform := range core.platforms {
				dirs = append(dirs, filepath.Join(f.mirror, cmp.Or(p.source.Host, host), namespace, p.source.Name, p.offeredAs, platform.String()))
			}
		}
		switch {
		case f.hasPluginsBeside(core):
			dirs = append(dirs, f.bin(i))
		case script.IsLegacy(core.release):
			dirs = append(dirs, filepath.Join(f.home, ".terraform.d", "plugins"))
		case core.release.IsTofu():
			unpacked(tfconfig.OpenTofuHost, p.source.Namespace)
			unpacked(tfconfig.TerraformHost, p.source.Namespace)
		default:
			unpacked(tfconfig.TerraformHost, p.source.Namespace)
			if p.inOpenTofu {
				unpacked(tfconfig.OpenTofuHost, p.source.Namespace)
			}
			// 0.13 looks under "-" for the providers of a state that 0.12 wrote.
			if major, minor, _ := core.release.Numbers(); major == 0 && minor == 13 && p.source.Host == "" {
				unpacked(tfconfig.TerraformHost, "-")
			}
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// writeShell writes ShellScript. For a confined run the shell is confined too, since the scenario has
// chosen its PATH, and may have left programs there.
func writeShell(dir string, jail *proc.Jail, environ []string, cwd string) error {
	command := `env -i "TERM=$TERM" ` + text.ShellJoin(environ...)
	if jail != nil {
		command = "env -i " + text.ShellJoin(jail.Command(proc.Spec{Path: "/usr/bin/env", Dir: cwd, Env: environ, OnUsersTerminal: true})...) + ` "TERM=$TERM"`
	}
	content := fmt.Sprintf("#!/bin/sh\n# A shell, or the given command, with the environment that the scenario had at its end.\n"+
		"cd %s || exit\n[ $# -gt 0 ] || set -- /bin/sh\nexec %s \"$@\"\n", text.ShellQuote(cwd), command)
	return fsx.WriteProgram(filepath.Join(dir, ShellScript), strings.NewReader(content))
}
