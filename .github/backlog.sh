#!/usr/bin/env bash
# Triages the issues that $QUERY finds at the address $ISSUES into the folder $RESULTS, with the program $TFREPRO.
# With a $SHARD such as 2/4, it takes that part, and leaves shard-2.json for merge.sh.
set -euo pipefail

status=0
"$TFREPRO" triage --json --shard="$SHARD" --versions="$VERSIONS" --budget="$BUDGET" --markdown "$RUNNER_TEMP/backlog.md" -o "$RESULTS" \
	-- "$ISSUES?q=$(jq --null-input --raw-output --arg query "$QUERY" '$query | @uri')" >"$RUNNER_TEMP/backlog.json" 2>"$RUNNER_TEMP/backlog.log" ||
	status=$?
bash "$(dirname "$0")/show-log.sh" "$RUNNER_TEMP/backlog.log"
# A report that could not be triaged is on the page, and does not fail the job.
if [[ $status -gt 1 || ! -s $RUNNER_TEMP/backlog.json ]]; then
	exit $((status > 0 ? status : 1))
fi
rm -f "$RESULTS"/shard-*.json
if [[ -n $SHARD ]]; then
	cp "$RUNNER_TEMP/backlog.json" "$RESULTS/shard-${SHARD%%/*}.json"
else
	cat "$RUNNER_TEMP/backlog.md" >>"$GITHUB_STEP_SUMMARY"
fi
