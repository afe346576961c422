name: Full matrix

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  plan:
    runs-on: ubuntu-24.04
    outputs:
      versions: ${{ steps.releases.outputs.versions }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version: "1.26"
          check-latest: true
      - run: go build -o tfrepro ./cmd/tfrepro
      - uses: actions/upload-artifact@v7
        with:
          name: tfrepro
          path: tfrepro
      # The list is made once, so that all shards split the same one even if a release comes out.
      - name: List every stable release, and the newest prereleases
        id: releases
        shell: bash
        run: |
          versions=$({ ./tfrepro releases all,tofu --json; ./tfrepro releases latest,tofu@latest --pre --json; } |
            jq -rs '[.[].releases[].release] | unique | join(",")')
          echo "versions=$versions" >> "$GITHUB_OUTPUT"

  shard:
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: tfrepro
      - name: Run this shard's releases
        env:
          TFREPRO_VERSIONS: ${{ needs.plan.outputs.versions }}
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        # Status 1 is a surprise, which the merge reports.
        run: |
          chmod +x tfrepro
          ./tfrepro run scenarios --shard "$SHARD/$SHARDS" --json > "shard-$SHARD.json" || [ $? -eq 1 ]
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: shard-*.json

  publish:
    needs: [plan, shard]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - name: Merge
        run: |
          chmod +x tfrepro
          mkdir results
          status=0
          ./tfrepro merge shard-*.json --json --html results/index.html --junit results/junit.xml \
            --markdown results/summary.md > results/results.json || status=$?
          cat results/summary.md >> "$GITHUB_STEP_SUMMARY"
          exit "$status"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results
          path: results
