name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # .ci/compatibility reads the released commit.
      - uses: actions/setup-go@v6
        with:
          go-version-file: tests/host/go.mod
          cache-dependency-path: tests/host/go.sum
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run
