name: tfrepro
description: Run a folder of tfrepro scenarios on real Terraform and OpenTofu releases, and write the job summary.

inputs:
  scenarios:
    description: The folder of scenarios.
    default: scenarios
  versions:
    description: The release set. The default is tfrepro's pinned matrix.
    default: ""
  sandbox:
    description: Whether to confine the scenarios. It needs a Linux runner, on which the action installs and enables bubblewrap.
    default: "false"

outputs:
  results:
    description: A folder with results.json, junit.xml, summary.md and index.html.
    value: ${{ steps.run.outputs.results }}

runs:
  using: composite
  steps:
    # go.mod names the first patch of this series, which lacks the later fixes.
    - uses: actions/setup-go@v7
      with:
        go-version: "1.26"
        check-latest: true
        cache: false
    - if: inputs.sandbox == 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/enable-sandbox.sh"
    - id: run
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
        go build -C "$GITHUB_ACTION_PATH" -o "$work/" ./cmd/tfrepro
        status=0
        "$work/tfrepro" run --versions="$VERSIONS" --sandbox="$SANDBOX" --json --junit "$results/junit.xml" \
          --markdown "$results/summary.md" --html "$results/index.html" -- "$SCENARIOS" > "$results/results.json" || status=$?
        if [ -f "$results/summary.md" ]; then cat "$results/summary.md" >> "$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
