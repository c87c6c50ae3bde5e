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
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, scripts/test --deploy]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    # The scripts install Debian's packages, and make namespaces and cgroups.
    container:
      image: debian:bookworm
      options: --privileged --init --cgroupns=host
    steps:
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends bzip2 ca-certificates curl git procps
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # The upgrade tests build the released commits.
          fetch-depth: 0
      # The checkout belongs to the runner's user, and the container runs as root.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/cache@v4
        if: matrix.command == '.ci/run'
        with:
          path: ~/.cache/nodeplane/releases
          key: releases-${{ hashFiles('integration-tests/releases.txt') }}
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 25
          cache: maven
      # For the Kubernetes binaries and actionlint.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: ${{ matrix.command }}
