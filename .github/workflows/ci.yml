name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version: "1.26"
          check-latest: true
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - uses: actions/cache@v6
        with:
          path: ~/.cache/tfrepro/binaries
          key: binaries-${{ runner.os }}-${{ hashFiles('internal/runner/target.go', 'internal/testenv/releases.go') }}
      - run: bash .github/enable-sandbox.sh
      - run: .ci/run

  platforms:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version: "1.26"
          check-latest: true
      - name: Have the tests of the sandbox fail, and not skip, if it does not work
        if: runner.os != 'Windows'
        run: |
          bash .github/enable-sandbox.sh
          echo TFREPRO_TEST_SANDBOX=1 >> "$GITHUB_ENV"
      - name: Install Rosetta, for the releases that have no build for Apple silicon
        if: runner.os == 'macOS'
        run: arch -x86_64 /usr/bin/true || sudo softwareupdate --install-rosetta --agree-to-license
      - run: go vet ./...
      - run: go install ./cmd/...
      - run: tfrepro --version
      - uses: actions/cache@v6
        with:
          path: ${{ runner.temp }}/tfrepro/binaries
          key: official-${{ matrix.os }}-${{ hashFiles('internal/runner/target.go') }}
      - name: Test with the official downloads
        run: go test -timeout 55m ./...
        env:
          TFREPRO_CACHE: ${{ runner.temp }}/tfrepro
          TFREPRO_SOURCES: official

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
      - uses: ./
        with:
          scenarios: examples/suite/testdata
          versions: 1.9.8,1.10.0
          sandbox: true
