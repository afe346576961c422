package proc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const probeVariable = "TFREPRO_PROBE"

// A probeTask is what this program tries when it is started inside a jail. All of it is aimed at
// things that the probe has made, but for the list of the home folder.
type probeTask struct {
	// Inside is a folder that the jail shows, and Outside one that it does not, which holds probeSecret.
	Inside, Outside string
	Home, Address   string
}

// The files of a probe.
const probeSecret, probeWritten = "secret", "written"

// A probeFinding is what came of a probeTask.
type probeFinding struct {
	// Trouble says what failed of that which a run needs, or is "".
	Trouble         string
	Read, Connected bool
	InHome          []string
}

func (t probeTask) try() (f probeFinding) {
	_ = os.WriteFile(filepath.Join(t.Outside, probeWritten), nil, 0o600) // only the outside can tell whether that arrived
	_, err := os.ReadFile(filepath.Join(t.Outside, probeSecret))
	f.Read = err == nil
	entries, _ := os.ReadDir(t.Home)
	for _, e := range entries {
		f.InHome = append(f.InHome, filepath.Join(t.Home, e.Name()))
	}
	_, err = net.DialTimeout("tcp", t.Address, 5*time.Second)
	f.Connected = err == nil
	socket := filepath.Join(t.Inside, "s")
	if _, err = net.Listen("unix", socket); err == nil {
		_, err = net.Dial("unix", socket)
	}
	if err != nil {
		f.Trouble = err.Error()
	}
	return f
}

// Like the reaper, the probe is any program that links this package, before its main function starts.
func init() {
	var task probeTask
	if json.Unmarshal([]byte(os.Getenv(probeVariable)), &task) == nil {
		_ = json.NewEncoder(os.Stdout).Encode(task.try())
		os.Exit(0)
	}
}

// probe makes sure that a jail confines, and that a program can work in it. Any doubt is an error.
func (j *Jail) probe(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(TempBase(), "tfrepro-p")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	task := probeTask{Inside: filepath.Join(dir, "in"), Outside: dir, Home: homeToHide(), Address: listener.Addr().String()}
	encoded, err := json.Marshal(task)
	if err := cmp.Or(err, os.Mkdir(task.Inside, 0o700), os.WriteFile(filepath.Join(dir, probeSecret), nil, 0o600)); err != nil {
		return err
	}
	shown := []string{self, task.Inside}
	words := j.Show(shown[:1], shown[1:]).Command(Spec{Path: self, Dir: task.Inside, Env: []string{probeVariable + "=" + string(encoded)}})
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = task.Inside, []string{}, &stderr
	out, err := cmd.Output()
	var found probeFinding
	if err = cmp.Or(err, json.Unmarshal(out, &found)); err != nil {
		return fmt.Errorf("%s cannot run here (%w): %s%s", filepath.Base(words[0]), err, strings.TrimSpace(stderr.String()), j.confiner.remedy(stderr.String()))
	}
	_, unwritten := os.Stat(filepath.Join(dir, probeWritten))
	switch {
	case !errors.Is(unwritten, os.ErrNotExist):
		return errors.New("a program in it could write outside")
	case found.Read:
		return errors.New("a program in it could read a file outside")
	case showsMore(found.InHome, shown):
		return errors.New("a program in it could read the home folder")
	case found.Connected:
		return errors.New("a program in it could connect to a port of this machine")
	case found.Trouble != "":
		return errors.New("a program in it could not use a socket, as providers must: " + found.Trouble)
	}
	return nil
}

// homeToHide returns the user's home folder, or "" if that is one of the system's, as for a service.
func homeToHide() string {
	home, _ := os.UserHomeDir()
	home, err := filepath.EvalSymlinks(home)
	if err != nil || home == "/" || isSystemFolder(home) {
		return ""
	}
	return home
}

// showsMore reports whether some entries of a folder hold one that is not on the way to a path which is shown.
func showsMore(entries, shown []string) bool {
	onTheWay := map[string]bool{}
	for _, path := range shown {
		for ; path != filepath.Dir(path); path = filepath.Dir(path) {
			onTheWay[path] = true
		}
	}
	for _, entry := range entries {
		if !onTheWay[entry] {
			return true
		}
	}
	return false
}
