name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test PG=13, test PG=14, test PG=15, test PG=16, test PG=17, test PG=18]
        include:
          - target: test EDITION=sql PG=13
          - target: test EDITION=sql PG=18
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: ~/.cache/pg_shardid/tools
          key: tools-ubuntu-24.04-${{ hashFiles('pgrx.toml') }}
      - run: rustup default 1.95.0
      - run: make ${{ matrix.target }}
