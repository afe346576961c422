#!/usr/bin/env bash
# Makes the sandbox work on a CI runner. It changes only what is in the way.
set -euo pipefail

case ${RUNNER_OS:-Linux} in
Linux) ;;
macOS) exit 0 ;; # it comes with the system
*)
	echo "::error::the sandbox needs a Linux or macOS runner, and this one has $RUNNER_OS"
	exit 1
	;;
esac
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
