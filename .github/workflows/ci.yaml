name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/upgauge
            ~/.cargo/registry
            target
          key: ci-${{ hashFiles('Cargo.lock', 'harness/tools/src/pins.rs', 'fixtures/*/go.sum') }}
          restore-keys: ci-
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends docker-registry faketime libxml2-utils
      # The tests of a full disk mount a small one in a user namespace.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # These machines reach the registries, so unlike .ci/run this uses Flux's own releases.
      - run: make lint test test-kind
        env:
          CHROMIUM: /usr/bin/google-chrome
