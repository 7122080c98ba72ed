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
    name: make ${{ matrix.target }} on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04]
        target: [lint, test PG=13, test PG=14, test PG=15, test PG=16, test PG=17, test PG=18]
        include:
          - { runner: ubuntu-24.04, target: test EDITION=sql PG=13 }
          - { runner: ubuntu-24.04, target: test EDITION=sql PG=18 }
          - { runner: ubuntu-24.04, target: test-asserts }
          # The counter relies on the order of memory operations, which ARM keeps less strictly.
          - { runner: ubuntu-24.04-arm, target: test PG=16 }
          - { runner: ubuntu-24.04-arm, target: soak PG=16 }
    steps:
      # The tests take earlier releases from the history.
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v3
      - uses: actions/cache@v5
        with:
          path: ~/.cache/pg_shardid/tools
          key: tools-${{ matrix.runner }}-${{ hashFiles('pgrx.toml') }}
      - run: rustup default 1.95.0
      - run: make ${{ matrix.target }}

  # The suite needs Linux, so here the library is only built, loaded and called.
  macos:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - run: rustup default 1.95.0
      - run: |
          brew install postgresql@18
          echo "$(brew --prefix postgresql@18)/bin" >>"$GITHUB_PATH"
      - run: cargo install --locked cargo-pgrx --version "$(sed -n 's/^pgrx = "\(.*\)"/\1/p' pgrx.toml)"
      - run: cargo pgrx init --pg18 "$(command -v pg_config)"
      - run: cargo pgrx install --release --package pg_shardid --pg-config "$(command -v pg_config)"
      - run: |
          pg_ctl init -D "$RUNNER_TEMP/data"
          pg_ctl start -D "$RUNNER_TEMP/data" -l "$RUNNER_TEMP/log"
          test "$(psql -qAt -d postgres -c 'CREATE EXTENSION pg_shardid' -c 'SELECT id_shard(next_id(5))')" = 5
