name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  package:
    # The packages need the glibc that they were built with, at most, so this is an old image.
    runs-on: ubuntu-22.04
    timeout-minutes: 45
    strategy:
      matrix:
        major: [13, 14, 15, 16, 17, 18]
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag names this version, and that its SQL is frozen
        run: |
          test "$GITHUB_REF_NAME" = "v$(jq -r .version META.json)"
          test -e "sql/released/pg_shardid--${GITHUB_REF_NAME#v}.sql"
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup default 1.95.0
      - run: make package PG=${{ matrix.major }}
      - uses: actions/upload-artifact@v4
        with:
          name: pg${{ matrix.major }}
          path: dist/*
          if-no-files-found: error

  sql:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: make sql
      - uses: actions/upload-artifact@v4
        with:
          name: sql
          path: dist/*
          if-no-files-found: error

  draft:
    needs: [test, package, sql]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- *.deb *.tar.gz *.sql >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
