name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly

env:
  RUSTUP_TOOLCHAIN: 1.95.0
  NIGHTLY_OUT: upgauge-out/nightly
  BASELINE: upgauge-out/baseline
  HELM_CONTROLLER: upstream
  # If the matrix below disagrees with these two, the gate finds cases missing and closes.
  CLUSTERS: local kind
  SHARDS: 3

jobs:
  shard:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        cluster: [local, kind]
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/upgauge
            ~/.cargo/registry
            target
          key: nightly-${{ matrix.cluster }}-${{ hashFiles('Cargo.lock', 'harness/tools/src/pins.rs') }}
          restore-keys: nightly-${{ matrix.cluster }}-
      - run: make nightly-shard
        # Shorter than the job's, so that what was recorded is still uploaded.
        timeout-minutes: 110
        env:
          CLUSTERS: ${{ matrix.cluster }}
          SHARD: ${{ matrix.shard }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: runs-${{ matrix.cluster }}-${{ matrix.shard }}
          path: ${{ env.NIGHTLY_OUT }}/runs
          include-hidden-files: true

  upgrades:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/cache/restore@v4
        with:
          path: |
            ~/.cache/upgauge
            ~/.cargo/registry
            target
          key: nightly-local-${{ hashFiles('Cargo.lock', 'harness/tools/src/pins.rs') }}
          restore-keys: nightly-local-
      - run: make upgrades
      - run: make test-kind LONG=1
        if: ${{ !cancelled() }}

  gate:
    needs: shard
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/cache/restore@v4
        with:
          path: |
            ~/.cache/upgauge
            ~/.cargo/registry
            target
          key: nightly-local-${{ hashFiles('Cargo.lock', 'harness/tools/src/pins.rs') }}
          restore-keys: nightly-local-
      # A cache is saved only when its job succeeds, so the newest is that of the last open gate.
      - uses: actions/cache@v4
        with:
          path: ${{ env.BASELINE }}
          key: baseline-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: baseline-
      - uses: actions/download-artifact@v5
        with:
          pattern: runs-*
          merge-multiple: true
          path: ${{ env.NIGHTLY_OUT }}/runs
      - run: make nightly-gate
        if: always()
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gate
          path: ${{ env.NIGHTLY_OUT }}/gate
