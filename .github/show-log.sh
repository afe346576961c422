#!/usr/bin/env bash
# Prints the log $1. It may quote a report, and a line of it must not be taken for a command to the runner.
set -euo pipefail

pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$pause"
cat -- "$1"
echo "::$pause::"
