package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

func mergeCommand() *cobra.Command {
	var outputs outputFlags
	cmd := &cobra.Command{
		Use:   "merge RESULTS.json...",
		Short: "Join the results of shards, and write them in any format",
		Long: `Merge joins what run --json wrote. If a cell is missing or doubled, it names it
and exits 1. A missing cell is in the result as an error.

It also joins what triage --json wrote for the shards of a backlog, and finds
the duplicates among them. Put the page beside the folders of the reports.`,
		Example: `  tfrepro merge shard-*.json --html results.html --junit results.xml
  tfrepro merge shard-*.json --json > all.json`,
		Args: arguments(1, -1, "files that run --json or triage --json wrote"),
		RunE: func(cmd *cobra.Command, paths []string) error { return merge(cmd, paths, &outputs) },
	}
	outputs.register(cmd)
	return cmd
}

func merge(cmd *cobra.Command, paths []string, outputs *outputFlags) error {
	if err := outputs.check(paths); err != nil {
		return err
	}
	var documents []result.Document
	var backlogs []result.Backlog
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		d, errRun := result.ParseDocument(data)
		if errRun == nil {
			documents = append(documents, d)
			continue
		}
		b, err := result.ParseBacklog(data)
		if errors.Is(err, result.ErrNoBacklog) {
			err = errRun
		}
		if backlogs = append(backlogs, b); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if len(backlogs) > 0 && len(documents) > 0 {
		return errors.New("some of the files are from run and some from triage; merge each kind by itself")
	} else if len(backlogs) > 0 {
		return mergeBacklogs(cmd, backlogs, outputs)
	}
	merged, missing, doubled := result.Merge(documents)
	for _, c := range missing {
		merged = append(merged, result.Result{
			Scenario: c.Scenario, Build: c.Build, Verdict: result.Error, Cause: result.Unavailable,
			Message: "missing: none of the merged files has a result for it",
		})
	}
	result.Sort(merged)
	var incomplete error
	for _, problem := range []struct {
		what  string
		cells []result.Cell
	}{{"missing", missing}, {"doubled", doubled}} {
		if len(problem.cells) == 0 {
			continue
		}
		var list strings.Builder
		for _, c := range problem.cells {
			fmt.Fprintf(&list, "  %s\n", c)
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "%s %s:\n%s", text.Count(len(problem.cells), "cell"), problem.what, text.Plain(list.String()))
		incomplete = errSaid
	}
	// Every cell that was planned is now among the results, so a further merge must ask for no more.
	complete := &result.Plan{Scenarios: []string{}, Releases: []release.Build{}}
	return cmp.Or(outputs.write(cmd, result.Document{Results: merged, Plan: complete, Sources: result.MergeSources(documents)}), incomplete)
}
