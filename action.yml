name: upgauge
description: Tests the upgrade of a Flux repository or a Helm chart on a new cluster, and reports on the pull request.
branding: {icon: activity, color: blue}

inputs:
  path:
    description: The folder that Flux syncs. Without it or `chart`, upgauge.yaml or the repository decides.
  chart:
    description: A chart's folder, or the URL of a published chart.
  from:
    description: The old ref. By default it is where the pull request left its target branch.
  to:
    description: The new ref. By default it is what is checked out.
  args:
    description: More arguments for `upgauge upgrade`. Quotes group words, and nothing is expanded.
  working-directory:
    description: Where the repository is checked out.
    default: .
  id:
    description: Tells apart the comments and artifacts of several uses in one pull request, as in a matrix.
    default: default
  comment:
    description: "`false` writes no comment."
    default: "true"
  token:
    description: The token that writes the comment. Nothing else gets it.
    default: ${{ github.token }}
  cache:
    description: What to keep between runs, which is `all`, `tools`, `none`, or `installed` for `all` and the installed old ref with its Secrets.
    default: all
  version:
    description: The release of upgauge. By default it is that of the Action.
  release-url:
    description: The folder that has the release's archives. By default it is the release in the Action's repository.
  sha256:
    description: The checksum that the archive must have. By default it is the one that is published beside it.

outputs:
  verdict:
    description: "`passed`, `failed`, `inconclusive`, `unchanged` or `error`."
    value: ${{ steps.upgrade.outputs.verdict }}
  exit-code:
    description: The exit code of `upgauge upgrade`.
    value: ${{ steps.upgrade.outputs.exit-code }}
  out:
    description: The folder of the results.
    value: ${{ steps.upgrade.outputs.out }}

# Text reaches a script only as a variable. An expression in `run` would be pasted into the shell's source.
runs:
  using: composite
  steps:
    - id: install
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action/install"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_RELEASE_URL: ${{ inputs.release-url }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_ID: ${{ inputs.id }}

    - id: restore
      if: steps.install.outputs.cache-paths != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.install.outputs.cache-paths }}
        key: ${{ steps.install.outputs.cache-prefix }}
        restore-keys: ${{ steps.install.outputs.cache-prefix }}

    - id: upgrade
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action/upgrade"'
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_CHART: ${{ inputs.chart }}
        INPUT_FROM: ${{ inputs.from }}
        INPUT_TO: ${{ inputs.to }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        CACHE_PATHS: ${{ steps.install.outputs.cache-paths }}
        CACHE_PREFIX: ${{ steps.install.outputs.cache-prefix }}
        CACHE_RESTORED: ${{ steps.restore.outputs.cache-matched-key }}

    - if: steps.upgrade.outputs.cache-key != ''
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.install.outputs.cache-paths }}
        key: ${{ steps.upgrade.outputs.cache-key }}

    - shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action/report"'
      env:
        OUT: ${{ steps.upgrade.outputs.out }}
        VERDICT: ${{ steps.upgrade.outputs.verdict }}

    - id: upload
      uses: actions/upload-artifact@v4
      # A full artifact store must not hide the verdict.
      continue-on-error: true
      with:
        name: upgauge-${{ inputs.id }}
        path: ${{ steps.upgrade.outputs.out }}
        overwrite: true

    - if: inputs.comment != 'false'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action/comment"'
      env:
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_ID: ${{ inputs.id }}
        OUT: ${{ steps.upgrade.outputs.out }}
        VERDICT: ${{ steps.upgrade.outputs.verdict }}
        ARTIFACT_URL: ${{ steps.upload.outputs.artifact-url }}

    - shell: bash
      run: '[[ $VERDICT == unchanged ]] || exit "$EXIT_CODE"'
      env:
        VERDICT: ${{ steps.upgrade.outputs.verdict }}
        EXIT_CODE: ${{ steps.upgrade.outputs.exit-code }}
