package testenv

import (
	"slices"
	"testing"

	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/store"
)

// Offered returns the stable releases that the sources have. Those that most tests use come first, so that few others
// are fetched. Of those, 0.13 and 0.12 are last, since they take longest.
func Offered(t testing.TB) (releases []release.Release) {
	t.Helper()
	for _, name := range []string{"1.10.0", "1.9.8", "1.15.5", "1.5.7", "1.3.9", "tofu@1.11.5", "0.13.7", "0.12.31"} {
		releases = append(releases, release.MustParse(name))
	}
	var session proc.Session
	s := store.Open(Binaries(t), &session)
	defer func() { _, _ = s.Close(), session.Close() }()
	for _, isTofu := range []bool{false, true} {
		available, err := s.Available(t.Context(), release.All(isTofu))
		if err != nil {
			t.Fatal(err)
		}
		releases = append(releases, release.All(isTofu).Select(available, false)...)
	}
	return releases
}

// BadAndGood returns the first of some releases that a scenario's headers call bug, and the first that they call ok.
// The good one is of the bad one's product, if any is.
func BadAndGood(p *script.Program, releases []release.Release) map[result.Verdict]release.Release {
	chosen := map[result.Verdict]release.Release{}
	choose := func(v result.Verdict, suits func(release.Release) bool) {
		i := slices.IndexFunc(releases, func(r release.Release) bool {
			_, isTooOld := p.Standins.TooOld(r)
			canRun := !isTooOld && (p.Requires.IsZero() || p.Requires.Admits(r))
			return canRun && !p.Unknown.Contains(r) && p.Affected.Contains(r) == (v == result.Bug) && suits(r)
		})
		if _, taken := chosen[v]; i >= 0 && !taken {
			chosen[v] = releases[i]
		}
	}
	all := func(release.Release) bool { return true }
	choose(result.Bug, all)
	choose(result.OK, func(r release.Release) bool { return r.IsTofu() == chosen[result.Bug].IsTofu() })
	choose(result.OK, all)
	return chosen
}
