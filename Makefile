GO ?= go
FUZZTIME ?= 30s
CROSS ?= ./...

.PHONY: runs test test-all test-race race-short lint cross fuzz bench docs dist

# Nearly all of the tests' time goes on other programs, so a quick build is worth more than quick code. With no inlining
# it takes a third less, and with one thread for each package an eighth less again.
# The checks share these flags, and so one cache.
test test-all runs lint cross race-short: export GOFLAGS += '-gcflags=all=-l -dwarf=false -c=1'
test test-all runs lint cross: export CGO_ENABLED = 0
test test-all runs lint cross race-short: export GOGC = 400

# Every test, with each scenario of the corpus on a bad and a good release. Binaries are fetched as TFREPRO_SOURCES says.
test:
	TFREPRO_TEST_FAST=1 $(GO) test -vet=off -timeout 30m ./...

# The corpus and its exports on every release that the sources have, and the search of triage on real runs.
test-all:
	TFREPRO_VERSIONS=$${TFREPRO_VERSIONS:-all,tofu} $(GO) test -count=1 -timeout 24h ./scenarios ./internal/export
	TFREPRO_TEST_RUNS=real $(GO) test -count=1 -timeout 1h ./internal/triage

# Saves again the runs that the tests of triage play back.
runs:
	rm -f internal/triage/testdata/runs/*
	TFREPRO_TEST_RUNS=save $(GO) test -count=1 -timeout 1h ./internal/triage

test-race:
	$(GO) test -race -timeout 60m ./...

# The packages that run things concurrently, without real binaries. The tests that are skipped only repeat those paths many times.
race-short:
	$(GO) test -vet=off -race -short -skip 'FlakySimulation|TenTimesTheBlocks|TheCorpusSurvives' $(addprefix ./internal/,bisect proc reduce runner search standin store)

lint:
	$(GO) vet ./...
	golangci-lint run ./...
	actionlint .github/workflows/*.yml examples/workflows/*.yml
	$(GO) mod tidy -diff

# Type-checks the code and the tests of the other platforms, and links their commands.
cross:
	for target in darwin/arm64 windows/amd64; do \
		export GOOS=$${target%/*} GOARCH=$${target#*/}; \
		$(GO) vet $(CROSS) && $(GO) build $(CROSS) || exit 1; \
	done

# By default Go would spend a minute on minimising each new input, and hardly fuzz at all.
fuzz:
	grep -rH --include='*_test.go' -o '^func Fuzz[A-Za-z]*' . | while IFS=: read -r file target; do \
		$(GO) test -run '^$$' -fuzz "^$${target#func }\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x "$$(dirname "$$file")" || exit 1; \
	done

bench:
	$(GO) test -p 1 -run '^$$' -bench . -benchtime 1x -timeout 2h ./...

# Rewrites the generated pages and tables.
docs:
	TFREPRO_TEST_UPDATE=1 $(GO) test -count=1 -run 'Reference|FlakySimulation' ./internal/script ./internal/cli ./internal/search

dist:
	goreleaser release --snapshot --clean
