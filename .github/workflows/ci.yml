name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # scripts/check-api and tests/releases take each release from git history.
      - uses: mamba-org/setup-micromamba@v2
      - name: Allow the user namespaces that bubblewrap and Chromium's sandbox need
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Check and test, as root, which the Kubernetes test needs
        run: sudo env "PATH=$PATH" CI=true SETUP_FROM_PACKAGES=0 .ci/run

  nix:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: cachix/install-nix-action@v31
      - name: Allow the user namespaces that bubblewrap and Chromium's sandbox need
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: nix flake check --print-build-logs
      - name: Run a skill without Docker
        env:
          SKILLCELL_SANDBOX: bubblewrap
        run: nix run . -- run hackernews-frontpage --replay | jq --exit-status '.count == 30'
