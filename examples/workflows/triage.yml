# Copy this to .github/workflows/. It triages an issue when a maintainer gives it the label "triage".
name: triage
on:
  issues:
    types: [labeled]
permissions: {}

jobs:
  # This job runs a stranger's configuration, so its token can only read.
  triage:
    if: github.event.label.name == 'triage'
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      issues: read
    steps:
      - id: triage
        uses: tfrepro/tfrepro@main
        with:
          mode: triage
      - uses: actions/upload-artifact@v7
        with:
          name: triage
          path: ${{ steps.triage.outputs.results }}

  # This job can write, and runs nothing of the report.
  reply:
    needs: triage
    runs-on: ubuntu-latest
    concurrency: reply-${{ github.event.issue.number }}
    permissions:
      issues: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: triage
          path: triage
      - uses: tfrepro/tfrepro@main
        with:
          mode: reply
          reply: triage/reply.md
