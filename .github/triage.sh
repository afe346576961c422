#!/usr/bin/env bash
# Triages the issue at the address $ISSUE into the folder $RESULTS, with the program $TFREPRO.
# tfrepro fetches the issue itself, so its text never passes through a shell.
set -euo pipefail

status=0
"$TFREPRO" triage --json --versions="$VERSIONS" --budget="$BUDGET" -o "$RESULTS" -- "$ISSUE" >"$RESULTS/triage.json" 2>"$RESULTS/triage.log" ||
	status=$?
bash "$(dirname "$0")/show-log.sh" "$RESULTS/triage.log"
# "Not reproduced" is an answer too.
if [[ $status -gt 1 || ! -f $RESULTS/reply.md ]]; then
	exit $((status > 0 ? status : 1))
fi
echo "outcome=$(jq -r .outcome "$RESULTS/triage.json")" >>"$GITHUB_OUTPUT"
cat "$RESULTS/reply.md" >>"$GITHUB_STEP_SUMMARY"
