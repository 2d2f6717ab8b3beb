# The host changes every few weeks. This shows a break before a plugin's users meet it.
name: Newest host

on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  real-host:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: tests/host/go.mod
          cache-dependency-path: tests/host/go.sum
      - run: bash .ci/install
      - name: Download the newest release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          mkdir -p target/newest && cd target/newest
          gh release download --repo router-for-me/CLIProxyAPI \
            --pattern 'CLIProxyAPI_*_linux_amd64.tar.gz' --pattern checksums.txt
          sha256sum --check --ignore-missing checksums.txt
          tar -xzf CLIProxyAPI_*_linux_amd64.tar.gz cli-proxy-api
      - run: cargo test --locked -p cliproxy-tests --test real_host
        env:
          CLIPROXY_HOST: ${{ github.workspace }}/target/newest/cli-proxy-api
          CLIPROXY_PYTHON: ${{ github.workspace }}/target/venv/bin/python
