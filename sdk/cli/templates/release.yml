# Pushing the tag v<version> publishes a release that the plugin store can install.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  package:
    strategy:
      matrix:
        include:
          - os: ubuntu-latest
            targets: x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu
          - os: macos-latest
            targets: x86_64-apple-darwin aarch64-apple-darwin
          - os: windows-latest
            targets: x86_64-pc-windows-msvc
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
          persist-credentials: false
      - name: Install cargo-zigbuild, which links against glibc 2.17
        if: runner.os == 'Linux'
        run: |
          python3 -m venv "$RUNNER_TEMP/zig"
          "$RUNNER_TEMP/zig/bin/pip" install cargo-zigbuild==0.24.1 ziglang==0.17.1
          echo "$RUNNER_TEMP/zig/bin" >> "$GITHUB_PATH"
      - name: Install cargo-cliproxy from the SDK in Cargo.lock
        run: |
          sdk=$(cargo metadata --locked --format-version 1 |
            jq -j '.packages[] | select(.name == "cliproxy-sdk") | .manifest_path')
          cargo install --locked --path "${sdk%Cargo.toml}cli" --target-dir "$RUNNER_TEMP/tool"
      - run: cargo test --locked -p {{id}}
      - name: Test in an old proxy and in the newest
        if: runner.os == 'Linux'
        run: |
          old=$(cargo cliproxy host v7.2.140)
          newest=$(cargo cliproxy host)
          for proxy in "$old" "$newest"; do
            CLIPROXY_HOST=$proxy cargo test --locked -p {{id}} -- --ignored
          done
      - name: Package
        env:
          TARGETS: ${{ matrix.targets }}
        run: |
          for target in $TARGETS; do
            rustup target add "$target"
            cargo cliproxy package --locked -p {{id}} --target "$target" --tag "$GITHUB_REF_NAME" --out dist
          done
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.os }}
          path: dist/*.zip
          if-no-files-found: error

  publish:
    needs: package
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.zip > checksums.txt
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes -- *.zip checksums.txt
