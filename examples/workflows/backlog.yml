# Copy this to .github/workflows/. Each week it triages the open bug reports, and sorts them on one page. It posts nothing.
name: backlog
on:
  schedule:
    - cron: "23 4 * * 1"
  workflow_dispatch:
permissions: {}

jobs:
  # These jobs run strangers' configurations, so their token can only read.
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      issues: read
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - id: backlog
        uses: tfrepro/tfrepro@main
        with:
          mode: backlog
          query: is:open label:bug
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          budget: 3m
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ steps.backlog.outputs.results }}

  page:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: backlog
          merge-multiple: true
      - uses: tfrepro/tfrepro@main
        with:
          mode: merge
          shards: backlog
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: backlog
          path: backlog
