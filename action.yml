name: tfrepro
description: Run tfrepro scenarios on real Terraform and OpenTofu releases, or triage issues.

inputs:
  mode:
    description: >-
      What to do. "run" runs the scenarios. "triage" triages an issue in the sandbox, and "reply" posts its reply.
      "backlog" triages all the issues of a search. "merge" joins the results of shards.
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
  tool:
    description: A program or a folder that the scenarios need, also in the sandbox.
    default: ""
  query:
    description: The search among this repository's issues that gives the backlog.
    default: is:open
  shard:
    description: The part of the releases or of the backlog that this job takes, such as 2/4.
    default: ""
  shards:
    description: The folder into which the results of all shards were downloaded, to merge them.
    default: .
  cache:
    description: Whether to keep the downloaded releases from run to run, and for a backlog also its results.
    default: "true"
  issue:
    description: The number of the issue of this repository to triage or to reply to.
    default: ${{ github.event.issue.number }}
  budget:
    description: The time that the triage of one report may take.
    default: 10m
  reply:
    description: The reply.md to post.
    default: reply.md
  repro-url:
    description: Where the repro.zip that lies beside the reply was uploaded. The reply links to it, or else to the run's artifacts.
    default: ""
  token:
    description: The token with which a triage reads issues, and a reply is posted.
    default: ${{ github.token }}
  author:
    description: The login behind the token, whose earlier reply is updated.
    default: github-actions[bot]

outputs:
  results:
    description: A folder with results.json, junit.xml, summary.md and index.html, or with the files of a triage or a backlog.
    value: ${{ steps.run.outputs.results || steps.triage.outputs.results || steps.backlog.outputs.results }}
  outcome:
    description: The outcome of a triage.
    value: ${{ steps.triage.outputs.outcome }}

runs:
  using: composite
  steps:
    - if: ${{ !contains(fromJSON('["run", "triage", "reply", "backlog", "merge"]'), inputs.mode) }}
      shell: bash
      run: |
        echo "::error::mode must be run, triage, reply, backlog or merge"
        exit 2
    - if: inputs.sandbox == 'true' || inputs.mode == 'triage' || inputs.mode == 'backlog'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/enable-sandbox.sh"
    - id: cache
      if: inputs.cache == 'true' && inputs.mode != 'reply' && inputs.mode != 'merge'
      shell: bash
      env:
        NAME: ${{ runner.os }}-${{ runner.arch }}-${{ inputs.mode }}-${{ inputs.shard }}
      run: |
        echo "dir=${TFREPRO_CACHE:-$RUNNER_TEMP/tfrepro-cache}" >> "$GITHUB_OUTPUT"
        echo "name=tfrepro-${NAME//[^A-Za-z0-9-]/_}" >> "$GITHUB_OUTPUT"
    - id: releases
      if: steps.cache.outputs.dir
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.cache.outputs.dir }}/binaries
        key: ${{ steps.cache.outputs.name }}-releases
        restore-keys: ${{ steps.cache.outputs.name }}-releases-
    # With these, a later run redoes only what has changed. Each run saves its own, since a cache cannot be replaced.
    - if: steps.cache.outputs.dir && inputs.mode == 'backlog'
      uses: actions/cache@v6
      with:
        path: |
          ${{ runner.temp }}/tfrepro-backlog
          ${{ steps.cache.outputs.dir }}/results
          ${{ steps.cache.outputs.dir }}/receipts
          ${{ steps.cache.outputs.dir }}/schemas
        key: ${{ steps.cache.outputs.name }}-results-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.cache.outputs.name }}-results-
    - id: run
      if: inputs.mode == 'run'
      shell: bash
      env:
        SCENARIOS: ${{ inputs.scenarios }}
        VERSIONS: ${{ inputs.versions }}
        SANDBOX: ${{ inputs.sandbox }}
        SHARD: ${{ inputs.shard }}
        TOOL: ${{ inputs.tool }}
        TFREPRO_CACHE: ${{ steps.cache.outputs.dir || env.TFREPRO_CACHE }}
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
        "$work/tfrepro" run --versions="$VERSIONS" --sandbox="$SANDBOX" --shard="$SHARD" ${TOOL:+"--tool=$TOOL"} --json --junit "$results/junit.xml" \
          --markdown "$results/summary.md" --html "$results/index.html" -- "$SCENARIOS" > "$results/results.json" || status=$?
        # One shard's surprises are for the merge to report.
        if [ -n "$SHARD" ] && [ "$status" -le 1 ]; then
          cp "$results/results.json" "$results/shard-${SHARD%%/*}.json"
          exit 0
        fi
        if [ -f "$results/summary.md" ]; then cat "$results/summary.md" >> "$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
    - id: triage
      if: inputs.mode == 'triage'
      shell: bash
      env:
        ISSUE: ${{ github.server_url }}/${{ github.repository }}/issues/${{ inputs.issue }}
        VERSIONS: ${{ inputs.versions }}
        BUDGET: ${{ inputs.budget }}
        TFREPRO_CACHE: ${{ steps.cache.outputs.dir || env.TFREPRO_CACHE }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        work=$(mktemp -d "$RUNNER_TEMP/tfrepro.XXXXXX")
        mkdir "$work/results"
        echo "results=$work/results" >> "$GITHUB_OUTPUT"
        bash "$GITHUB_ACTION_PATH/.github/build.sh" "$work"
        TFREPRO=$work/tfrepro RESULTS=$work/results bash "$GITHUB_ACTION_PATH/.github/triage.sh"
    - id: backlog
      if: inputs.mode == 'backlog'
      shell: bash
      env:
        ISSUES: ${{ github.server_url }}/${{ github.repository }}/issues
        QUERY: ${{ inputs.query }}
        SHARD: ${{ inputs.shard }}
        VERSIONS: ${{ inputs.versions }}
        BUDGET: ${{ inputs.budget }}
        TFREPRO_CACHE: ${{ steps.cache.outputs.dir || env.TFREPRO_CACHE }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        work=$(mktemp -d "$RUNNER_TEMP/tfrepro.XXXXXX")
        echo "results=$RUNNER_TEMP/tfrepro-backlog" >> "$GITHUB_OUTPUT"
        bash "$GITHUB_ACTION_PATH/.github/build.sh" "$work"
        TFREPRO=$work/tfrepro RESULTS=$RUNNER_TEMP/tfrepro-backlog bash "$GITHUB_ACTION_PATH/.github/backlog.sh"
    # The key names what is installed, so the releases are saved again only when there are others.
    - id: installed
      if: ${{ !cancelled() && steps.cache.outputs.dir }}
      shell: bash
      env:
        DIR: ${{ steps.cache.outputs.dir }}/binaries
        NAME: ${{ steps.cache.outputs.name }}
      run: |
        if cd "$DIR" 2>/dev/null; then echo "key=$NAME-releases-$(find . -type d | sort | cksum | tr -dc 0-9)" >> "$GITHUB_OUTPUT"; fi
    - if: ${{ !cancelled() && steps.installed.outputs.key && steps.installed.outputs.key != steps.releases.outputs.cache-matched-key }}
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.cache.outputs.dir }}/binaries
        key: ${{ steps.installed.outputs.key }}
    - if: inputs.mode == 'merge'
      shell: bash
      env:
        RESULTS: ${{ inputs.shards }}
      run: |
        work=$(mktemp -d "$RUNNER_TEMP/tfrepro.XXXXXX")
        bash "$GITHUB_ACTION_PATH/.github/build.sh" "$work"
        TFREPRO=$work/tfrepro bash "$GITHUB_ACTION_PATH/.github/merge.sh"
    - if: inputs.mode == 'reply'
      shell: bash
      env:
        NUMBER: ${{ inputs.issue }}
        REPLY: ${{ inputs.reply }}
        REPRO_URL: ${{ inputs.repro-url }}
        AUTHOR: ${{ inputs.author }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/.github/reply.sh"
