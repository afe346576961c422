package scenario

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The scenarios that a triage writes into its folder.
const (
	BugFile     = "bug.txtar"
	MinimalFile = "minimal.txtar"
	// DraftFile is the best attempt, where there is no BugFile.
	DraftFile = "draft.txtar"
	// ProposalFile is the given scenario that a backlog keeps for a report.
	ProposalFile = "proposal.txtar"
)

// Other things that a triage leaves in its folder, and by which that is known.
const (
	ReplyFile  = "reply.md"
	ScratchDir = ".tfrepro"
	// EntryFile is what a backlog knows of the report.
	EntryFile = "triage.json"
	// BacklogFile lists the reports of a backlog, beside their folders.
	BacklogFile = "backlog.json"
)

// ReplyMark starts the reply that triage writes beside its scenarios. A workflow finds its earlier comment by it.
const ReplyMark = "<!-- tfrepro triage -->"

// isFromTriage reports whether a file lies where triage put it. A reduced scenario has no comments to go by.
func isFromTriage(path string) bool {
	if !slices.Contains([]string{BugFile, MinimalFile, DraftFile, ProposalFile}, filepath.Base(path)) {
		return false
	}
	beside := func(name string) string { return filepath.Join(filepath.Dir(path), name) }
	reply, _ := os.ReadFile(beside(ReplyFile))
	_, errScratch := os.Stat(beside(ScratchDir))
	_, errEntry := os.Stat(beside(EntryFile))
	return strings.HasPrefix(string(reply), ReplyMark) || errScratch == nil || errEntry == nil
}

// backlogAt returns a test for whether a BugFile is current. In a backlog's folder, one that the list lacks is of a report
// that has changed or was closed. The list of a shard speaks only of its own reports.
func backlogAt(dir string) func(path string) bool {
	var b struct {
		Shards  int
		Reports []struct {
			Name  string
			Files []string
		}
	}
	data, _ := os.ReadFile(filepath.Join(dir, BacklogFile))
	if json.Unmarshal(data, &b) != nil || b.Reports == nil {
		return func(string) bool { return true }
	}
	hasBug := map[string]bool{}
	for _, r := range b.Reports {
		hasBug[r.Name] = slices.Contains(r.Files, r.Name+"/"+BugFile)
	}
	return func(path string) bool {
		has, isListed := hasBug[filepath.Base(filepath.Dir(path))]
		return has || (!isListed && b.Shards > 0)
	}
}

// A Found is a scenario's file, and the name that it has among the others.
type Found struct{ Path, Name string }

// Find returns the scenario files that paths name: each file, and the .txtar and .txt files in and below each
// folder. Below a folder it leaves out testdata and names that start with a dot or an underscore.
//
// The folder of a triage is one scenario, its BugFile, unless it is all that paths name. That scenario, and those
// of several triages that are named one by one, are called after their folders.
func Find(paths ...string) ([]Found, error) {
	var found []Found
	add := func(path string, byFolder bool) {
		f := Found{filepath.Clean(path), newScenario(path).Name}
		if abs, err := filepath.Abs(path); err == nil && byFolder {
			f.Name = filepath.Base(filepath.Dir(abs))
		}
		found = append(found, f)
	}
	for _, root := range paths {
		info, err := os.Stat(root)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			hasNamesake := slices.ContainsFunc(paths, func(other string) bool {
				return filepath.Clean(other) != filepath.Clean(root) && filepath.Base(other) == filepath.Base(root)
			})
			add(root, hasNamesake && isFromTriage(root))
			continue
		}
		holdsAny, isInBacklog := false, backlogAt(root)
		err = filepath.WalkDir(root+string(filepath.Separator), func(path string, d os.DirEntry, err error) error {
			if err != nil || filepath.Clean(path) == filepath.Clean(root) {
				return err
			}
			hidden := strings.HasPrefix(d.Name(), ".") || strings.HasPrefix(d.Name(), "_") || d.Name() == "testdata"
			isAlone := len(paths) == 1 && filepath.Dir(path) == filepath.Clean(root)
			switch ext := strings.ToLower(filepath.Ext(path)); {
			case d.IsDir() && hidden && !isFromTriage(filepath.Join(path, BugFile)):
				return filepath.SkipDir
			case d.IsDir(), hidden, ext != ".txtar" && ext != ".txt":
				return nil
			case isAlone || !isFromTriage(path):
				add(path, false)
			case d.Name() == BugFile && isInBacklog(path):
				add(path, true)
			}
			holdsAny = holdsAny || !d.IsDir()
			return nil
		})
		if err != nil {
			return nil, err
		} else if !holdsAny && !isFromTriage(filepath.Join(root, BugFile)) {
			return nil, fmt.Errorf("%s holds no .txtar or .txt file", root)
		}
	}
	if len(found) == 0 && len(paths) > 0 {
		return nil, fmt.Errorf("no triage in %s has written a %s", strings.Join(paths, ", "), BugFile)
	}
	slices.SortFunc(found, func(a, b Found) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(found, func(a, b Found) bool { return a.Path == b.Path }), nil
}
