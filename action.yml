name: tfrepro
description: Run tfrepro scenarios on real Terraform and OpenTofu releases, or triage an issue and reply to it.

inputs:
  mode:
    description: What to do. "run" runs the scenarios, "triage" triages an issue in the sandbox, and "reply" posts the reply of a triage.
    default: run
  scenarios:
    description: The folder of scenarios.
    default: scenarios
  versions:
    description: The release set. The default is tfrepro's pinned matrix, and for a triage any release.
    default: ""
  sandbox:
    description: Whether to confine all scenarios, and not only those that ask for it. On Linux, the action installs and enables bubblewrap.
    default: "false"
  issue:
    description: The number of the issue of this repository to triage or to reply to.
    default: ${{ github.event.issue.number }}
  budget:
    description: The time that a triage may take.
    default: 10m
  reply:
    description: The reply.md to post.
    default: reply.md
  repro-url:
    description: Where the repro.zip that lies beside the reply was uploaded. The reply links to it, or else to the run's artifacts.
    default: ""
  token:
    description: The token with which a triage reads the issue, and a reply is posted.
    default: ${{ github.token }}
  author:
    description: The login behind the token, whose earlier reply is updated.
    default: github-actions[bot]

outputs:
  results:
    description: A folder with results.json, junit.xml, summary.md and index.html, or with the files of a triage.
    value: ${{ steps.run.outputs.results || steps.triage.outputs.results }}
  outcome:
    description: The outcome of a triage.
    value: ${{ steps.triage.outputs.outcome }}

runs:
  using: composite
  steps:
    - if: inputs.mode != 'run' && inputs.mode != 'triage' && inputs.mode != 'reply'
      shell: bash
      run: |
        echo "::error::mode must be run, triage or reply"
        exit 2
    - if: inputs.sandbox == 'true' || inputs.mode == 'triage'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/enable-sandbox.sh"
    - id: run
      if: inputs.mode == 'run'
      shell: bash
      env:
        SCENARIOS: ${{ inputs.scenarios }}
        VERSIONS: ${{ inputs.versions }}
        SANDBOX: ${{ inputs.sandbox }}
      run: |
        work=$(mktemp -d "$RUNNER_TEMP/tfrepro.XXXXXX")
        results=$work/results
        mkdir "$results"
        echo "results=$results" >> "$GITHUB_OUTPUT"
        bash "$GITHUB_ACTION_PATH/.github/build.sh" "$work"
        if grep -rqiE '^# *(sandbox *: *required|draft: unconfirmed|guessed: )' -- "$SCENARIOS"; then
          bash "$GITHUB_ACTION_PATH/.github/enable-sandbox.sh"
        fi
        status=0
        "$work/tfrepro" run --versions="$VERSIONS" --sandbox="$SANDBOX" --json --junit "$results/junit.xml" \
          --markdown "$results/summary.md" --html "$results/index.html" -- "$SCENARIOS" > "$results/results.json" || status=$?
        if [ -f "$results/summary.md" ]; then cat "$results/summary.md" >> "$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
    - id: triage
      if: inputs.mode == 'triage'
      shell: bash
      env:
        ISSUE: ${{ github.server_url }}/${{ github.repository }}/issues/${{ inputs.issue }}
        VERSIONS: ${{ inputs.versions }}
        BUDGET: ${{ inputs.budget }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        work=$(mktemp -d "$RUNNER_TEMP/tfrepro.XXXXXX")
        mkdir "$work/results"
        echo "results=$work/results" >> "$GITHUB_OUTPUT"
        bash "$GITHUB_ACTION_PATH/.github/build.sh" "$work"
        TFREPRO=$work/tfrepro RESULTS=$work/results bash "$GITHUB_ACTION_PATH/.github/triage.sh"
    - if: inputs.mode == 'reply'
      shell: bash
      env:
        NUMBER: ${{ inputs.issue }}
        REPLY: ${{ inputs.reply }}
        REPRO_URL: ${{ inputs.repro-url }}
        AUTHOR: ${{ inputs.author }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/.github/reply.sh"
