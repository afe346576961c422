package store

import (
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
)

// Platform is the running platform, as Terraform writes it.
const Platform = runtime.GOOS + "_" + runtime.GOARCH

// An OSArch is a platform that programs are built for.
type OSArch struct{ OS, Arch string }

// String returns "darwin_arm64".
func (p OSArch) String() string { return p.OS + "_" + p.Arch }

func running() OSArch { return OSArch{runtime.GOOS, runtime.GOARCH} }

func appleSilicon() OSArch { return OSArch{"darwin", "arm64"} }

// Platforms are those whose programs a machine can run: its own, and then any that it emulates.
type Platforms []OSArch

func (ps Platforms) names() (names []string) {
	for _, p := range ps {
		names = append(names, p.String())
	}
	return names
}

// isRosettaInstalled holds only on Apple silicon.
func isRosettaInstalled() bool {
	_, err := os.Stat("/Library/Apple/usr/libexec/oah/libRosettaRuntime")
	return err == nil
}

func thisMachine() Platforms { return runnableOn(running(), isRosettaInstalled()) }

// RosettaGODEBUG is what a Go program needs in GODEBUG under Rosetta. Without it the signals that
// preempt goroutines make it stall and crash at random, which would pass for a bug of its own.
const RosettaGODEBUG = "asyncpreemptoff=1"

// UnderRosetta reports whether a program would run under Rosetta. A script counts, since it may start any build.
func (s *Store) UnderRosetta(path string) bool {
	// An amd64 build of tfrepro takes the machine for an Intel one.
	mayEmulate := isRosettaInstalled() || (len(s.config.Platforms) > 1 && s.config.Platforms[0] == appleSilicon())
	return mayEmulate && archOf(path) != "arm64"
}

func runnableOn(own OSArch, hasRosetta bool) Platforms {
	if (own == appleSilicon() && hasRosetta) || own == (OSArch{"windows", "arm64"}) {
		return Platforms{own, {own.OS, "amd64"}}
	}
	return Platforms{own}
}

var platformRE = text.Regexp(`^([a-z]+)[_/]([a-z0-9]+)$`)

func parsePlatforms(list string) (ps Platforms, err error) {
	for _, name := range words(list) {
		m := platformRE().FindStringSubmatch(name)
		if m == nil {
			return nil, fmt.Errorf("%q is not a platform like darwin_amd64", name)
		}
		ps = append(ps, OSArch{m[1], m[2]})
	}
	return ps, nil
}

// first returns the best of the platforms that something is built for.
func (ps Platforms) first(isBuilt func(OSArch) bool) (OSArch, bool) {
	if i := slices.IndexFunc(ps, isBuilt); i >= 0 {
		return ps[i], true
	}
	return OSArch{}, false
}

// ErrNoBuild is wrapped, beside ErrUnavailable, by the error for a version that exists and has no build that runs here.
var ErrNoBuild = errors.New("no build")

func (ps Platforms) noBuild() error {
	advice := ""
	if slices.Equal(ps, Platforms{appleSilicon()}) {
		advice = "; with Rosetta, which softwareupdate --install-rosetta installs, the amd64 build is used"
	}
	return fmt.Errorf("%w for %s%s", ErrNoBuild, text.List(ps.names(), "or"), advice)
}

// predates reports whether a version is known to be older than the first build for these platforms.
// That holds whichever sources there are, also those that do not list other platforms' builds.
func (ps Platforms) predates(p product, version string) bool {
	r, err := p.release(version)
	return err == nil && p == product{} && slices.Equal(ps, Platforms{appleSilicon()}) && r.Before("1.0.2")
}

// Platforms returns the platforms whose programs run here, best first.
func (s *Store) Platforms() Platforms { return s.config.Platforms }

// PlatformsOf returns the platform that a core runs as, which is the one that it wants providers for.
// It goes by the file, since a version manager may hold any build. For a script it could be any of Platforms.
func (s *Store) PlatformsOf(core Binary) Platforms {
	all := s.config.Platforms
	if len(all) == 1 {
		return all
	}
	arch := archOf(core.Path)
	if p, ok := all.first(func(p OSArch) bool { return p.Arch == arch }); ok {
		return Platforms{p}
	}
	return all
}

// archOf returns "amd64" or "arm64" for an executable of any system, and otherwise "".
func archOf(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	if file, err := macho.NewFile(f); err == nil {
		return map[macho.Cpu]string{macho.CpuAmd64: "amd64", macho.CpuArm64: "arm64"}[file.Cpu]
	}
	if file, err := elf.NewFile(f); err == nil {
		return map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}[file.Machine]
	}
	if file, err := pe.NewFile(f); err == nil {
		return map[uint16]string{pe.IMAGE_FILE_MACHINE_AMD64: "amd64", pe.IMAGE_FILE_MACHINE_ARM64: "arm64"}[file.Machine]
	}
	return ""
}

// words splits a list at commas and spaces, and lowers its case.
func words(list string) []string {
	return strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' })
}
