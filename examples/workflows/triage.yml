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
    outputs:
      repro-url: ${{ steps.repro.outputs.artifact-url }}
    steps:
      - id: triage
        uses: tfrepro/tfrepro@main
        with:
          mode: triage
      - uses: actions/upload-artifact@v7
        with:
          name: triage
          path: ${{ steps.triage.outputs.results }}
      - id: repro
        uses: actions/upload-artifact@v7
        with:
          path: ${{ steps.triage.outputs.results }}/repro.zip
          archive: false
          if-no-files-found: ignore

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
          repro-url: ${{ needs.triage.outputs.repro-url }}
