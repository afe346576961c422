#!/usr/bin/env bash
# Joins the shard-*.json in the folder $RESULTS, with the program $TFREPRO. They are all of runs, or all of a backlog.
set -euo pipefail

cd -- "$RESULTS"
# These are each shard's own, and the last that was unpacked has replaced the others.
rm -f index.html summary.md junit.xml results.json backlog.json
whole=results.json more=(--junit junit.xml)
if jq --exit-status 'has("reports")' shard-*.json >/dev/null; then
	whole=backlog.json more=()
fi
status=0
"$TFREPRO" merge --json --html index.html --markdown summary.md ${more[@]+"${more[@]}"} shard-*.json >"$whole" || status=$?
if [[ -f summary.md ]]; then cat summary.md >>"$GITHUB_STEP_SUMMARY"; fi
exit "$status"
