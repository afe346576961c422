package record

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/record/tap"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Run is what the user's command did.
type Run struct {
	Steps []*tap.Step
	// Status is the command's exit status.
	Status int
}

// coreNameRE matches the name of a Terraform binary, which may have its version in it.
var coreNameRE = text.Regexp(`^(?:terraform|tofu)(?:[-_.]?v?\d[\w.+-]*)?$`)

// Watch runs the user's command on their terminal, or with none their shell, and returns the steps that it saw.
// The error says that the command has not run.
func Watch(command []string, o Options) (Run, error) {
	programs, environ := map[string]string{}, os.Environ()
	for _, name := range []string{"terraform", "tofu"} {
		if _, err := exec.LookPath(name); err == nil { // Terragrunt goes by which of them there is
			programs[name] = ""
		}
	}
	if len(programs) == 0 { // a script may put one on PATH
		programs = map[string]string{"terraform": "", "tofu": ""}
	}
	// Where a path names the binary, no shim on PATH would be asked.
	shimFor := func(program string) string {
		path, err := exec.LookPath(program)
		if path, _ = filepath.Abs(path); err != nil {
			return ""
		}
		name := fmt.Sprint(strings.TrimSuffix(filepath.Base(path), fsx.Exe), "-", len(programs))
		programs[name] = path
		return name
	}
	named := map[string]string{}
	for _, variable := range []string{"TG_TF_PATH", "TERRAGRUNT_TFPATH"} {
		if value := os.Getenv(variable); value != "" {
			named[variable] = shimFor(value)
		}
	}
	first := ""
	if len(command) > 0 {
		if _, err := exec.LookPath(command[0]); err != nil {
			return Run{}, fmt.Errorf("cannot run %s: %w", command[0], errors.Unwrap(err))
		}
		if coreNameRE().MatchString(strings.TrimSuffix(filepath.Base(command[0]), fsx.Exe)) {
			first = shimFor(command[0])
		}
	}
	session, err := tap.Open(tap.Options{Programs: programs, Keys: o.Keys, Include: o.Include})
	if err != nil {
		return Run{}, err
	}
	environ = append(environ, "PATH="+session.Dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	for variable, name := range named {
		if name != "" {
			environ = append(environ, variable+"="+session.Shim(name))
		}
	}
	var cmd *exec.Cmd
	switch {
	case len(command) == 0:
		cmd, err = shell(session.Dir)
	case first != "":
		cmd = exec.Command(session.Shim(first), command[1:]...)
	default:
		cmd = exec.Command(command[0], command[1:]...)
	}
	var run Run
	if err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, os.Stdout, os.Stderr, append(environ, cmd.Env...)
		run.Status, err = proc.Foreground(cmd)
	}
	run.Steps = session.Close()
	return run, err
}

// shell returns the user's shell. Its start-up files may put a version manager first on PATH, so it is told to put
// the shims back there afterwards.
func shell(shims string) (*exec.Cmd, error) {
	program := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
	if runtime.GOOS == "windows" {
		program = cmp.Or(os.Getenv("COMSPEC"), "cmd.exe")
	}
	again := "PATH=" + text.ShellQuote(shims) + `:"$PATH"` + "\n"
	startUp := func(name, content string) error {
		return os.WriteFile(filepath.Join(shims, name), []byte(content), 0o600)
	}
	switch cmd := exec.Command(program); filepath.Base(program) {
	case "bash":
		cmd.Args = append(cmd.Args, "--rcfile", filepath.Join(shims, "bashrc"))
		return cmd, startUp("bashrc", "[ ! -f ~/.bashrc ] || . ~/.bashrc\n"+again)
	case "zsh":
		own := text.ShellQuote(cmp.Or(os.Getenv("ZDOTDIR"), os.Getenv("HOME")))
		cmd.Env = []string{"ZDOTDIR=" + shims}
		return cmd, errors.Join(
			startUp(".zshenv", "ZDOTDIR="+own+"\n[ ! -f $ZDOTDIR/.zshenv ] || . $ZDOTDIR/.zshenv\n"+
				"if [[ -o interactive ]]; then tfrepro_dir=$ZDOTDIR ZDOTDIR="+text.ShellQuote(shims)+"; fi\n"),
			startUp(".zshrc", "ZDOTDIR=$tfrepro_dir\n[ ! -f $ZDOTDIR/.zshrc ] || . $ZDOTDIR/.zshrc\n"+again))
	case "fish":
		cmd.Args = append(cmd.Args, "--init-command", "set -gx PATH "+text.ShellQuote(shims)+" $PATH")
		return cmd, nil
	default:
		return cmd, nil
	}
}
