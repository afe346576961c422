package proc

import (
	"maps"
	"slices"
	"time"
)

// DefaultMemory is the most that the programs of one run may take together. Terraform and the largest
// real provider take about a quarter of it.
const DefaultMemory = 4 << 30

// LimitMemory ends the group's programs whenever they take more than limit bytes together. It looks a
// few times in a second, until the group is closed: the systems' own limits either need root, or are
// for one process, whose failure to allocate would look like a crash.
func (g *Group) LimitMemory(limit int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	const interval = 200 * time.Millisecond
	g.watch = time.AfterFunc(interval, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.watch == nil {
			return
		}
		g.watch.Reset(interval)
		live := slices.Collect(maps.Keys(g.live))
		if len(live) == 0 || g.memoryOf(live) <= limit {
			return
		}
		g.overMemory.Store(true)
		for _, p := range live {
			p.tree.kill()
		}
	})
}

// OverMemory reports whether the group's programs were ended for taking too much memory.
func (g *Group) OverMemory() bool { return g.overMemory.Load() }
