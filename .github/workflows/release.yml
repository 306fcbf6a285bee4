# Builds the command and the wheel for each system, tries both there, and keeps them as artifacts.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The command needs a glibc as new as the one it was built on, so these are old systems.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2022, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup update stable --no-self-update
      - name: Build the command
        run: cargo install --locked --path crates/cli --root command
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --locked --manifest-path crates/python/Cargo.toml --out dist
      - name: Fit with one and score with the other
        run: |
          python -m pip install dist/*.whl
          printf '1.0,0.5\n2.0,0.1\n3.0,0.7\n4.0,0.2\n' > x.csv
          printf '1.1,2.0\n2.0,4.1\n3.1,6.0\n3.9,8.1\n' > y.csv
          command/bin/polyad fit holrr x.csv y.csv -o model.polyad
          python -c '
          import numpy, polyad
          x, y = (numpy.loadtxt(name, delimiter=",") for name in ("x.csv", "y.csv"))
          assert polyad.load("model.polyad").score(x, y) > 0.99
          '
      - name: Pack the command with its licences
        run: |
          cp LICENSE-APACHE LICENSE-MIT command/bin
          tar -czf "polyad-${{ matrix.target }}.tar.gz" -C command/bin .
      - uses: actions/upload-artifact@v4
        with:
          name: polyad-${{ matrix.target }}
          path: |
            dist/*.whl
            polyad-*.tar.gz
          if-no-files-found: error
