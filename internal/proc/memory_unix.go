//go:build unix

package proc

// A usage is one process of the machine.
type usage struct {
	parent, group int
	bytes         int64
}

// memoryOf adds up the memory of some programs, of their process groups, and of all that descend from those.
func (g *Group) memoryOf(programs []*Process) (total int64) {
	leaders := map[int]bool{}
	for _, p := range programs {
		leaders[int(p.tree)] = true
	}
	all := usages(g.firstPID)
	for pid, u := range all {
		for range len(all) { // pids that were used again could make a loop
			above, known := all[pid]
			if leaders[above.group] {
				total += u.bytes
			}
			if pid = above.parent; leaders[above.group] || !known {
				break
			}
		}
	}
	return total
}
