#!/usr/bin/env bash
# Makes --sandbox work on a CI runner. It changes only what is in the way.
set -euo pipefail

if [[ ${RUNNER_OS:-Linux} != Linux ]]; then
	echo "::error::the sandbox needs a Linux runner, and this one has $RUNNER_OS"
	exit 1
fi
as_root() { if command -v sudo >/dev/null; then sudo "$@"; else "$@"; fi; }
works() { bwrap --unshare-all --ro-bind / / /bin/sh -c :; }

if ! command -v bwrap >/dev/null; then
	as_root apt-get update -qq
	as_root apt-get install -y -qq bubblewrap
fi
# From Ubuntu 24.04 on, AppArmor denies the user namespace that bubblewrap needs.
if ! works 2>/dev/null; then
	as_root sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
	works
fi
