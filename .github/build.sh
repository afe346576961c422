#!/usr/bin/env bash
# Builds tfrepro into the folder $1, with the newest patch of the Go series that go.mod names.
# actions/setup-go would change PATH and GOTOOLCHAIN for the rest of the caller's job. So this Go, its
# settings and its caches stay in a folder of their own, which a second use in the job finds again.
set -euo pipefail

source=$(cd "$(dirname "$0")/.." && pwd)
own=$RUNNER_TEMP/tfrepro-go
downloads=${TFREPRO_GO_DOWNLOADS:-https://go.dev/dl}
get() { curl --silent --show-error --fail --location --retry 4 "$@"; }

if [[ ! -d $own/go ]]; then
	series=$(sed -nE 's/^go ([0-9]+\.[0-9]+).*/\1/p' "$source/go.mod")
	platform=$(tr '[:upper:]' '[:lower:]' <<<"$RUNNER_OS-$RUNNER_ARCH" | sed 's/macos/darwin/; s/x64/amd64/; s/x86/386/; s/arm$/armv6l/')
	mkdir -p "$own/new"
	get --output "$own/new/list" "$downloads/?mode=json&include=all"
	if ! name=$(grep -oE "go${series/./[.]}[.][0-9]+[.]${platform}[.](tar[.]gz|zip)" "$own/new/list" | sort -t. -k3,3n | tail -n 1); then
		echo "::error::$downloads has no Go $series for $platform"
		exit 1
	fi
	get --output "$own/new/$name" "$downloads/$name"
	want=$(jq --raw-output --arg name "$name" 'first(.[].files[] | select(.filename == $name) | .sha256)' "$own/new/list")
	if [[ $(openssl dgst -sha256 -r <"$own/new/$name" | cut -c1-64) != "$want" ]]; then
		echo "::error::$name does not have the checksum that $downloads lists"
		exit 1
	fi
	(cd "$own/new" && if [[ $name == *.zip ]]; then unzip -qo "$name"; else tar -xzf "$name"; fi)
	mv "$own/new/go" "$own/go"
fi
# The caller's GOPROXY stays, since a runner may have no other way out.
env -u GOROOT -u GOOS -u GOARCH -u GOEXPERIMENT GOTOOLCHAIN=local GOWORK=off GOFLAGS=-modcacherw CGO_ENABLED=0 \
	GOPATH="$own/path" GOMODCACHE="$own/modules" GOCACHE="$own/cache" \
	"$own/go/bin/go" build -C "$source" -o "$1/" ./cmd/tfrepro
