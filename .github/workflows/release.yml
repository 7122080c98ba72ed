name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  sql:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - name: Check that the tag names this version
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version META.json)"
      - run: make sql
      - uses: actions/upload-artifact@v7
        with:
          name: sql
          path: dist/pg_shardid-*
          if-no-files-found: error

  clients:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
      - run: make clients
      - uses: actions/upload-artifact@v7
        with:
          name: clients
          path: dist/*
          if-no-files-found: error

  package:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        major: [13, 14, 15, 16, 17, 18]
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
      - run: rustup default 1.95.0
      - run: make package PG=${{ matrix.major }}
      - uses: actions/upload-artifact@v7
        with:
          name: pg${{ matrix.major }}-${{ runner.arch }}
          path: dist/*
          if-no-files-found: error

  image:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    steps:
      - uses: actions/checkout@v7
      - run: docker build -t "pg_shardid:${GITHUB_REF_NAME#v}" .
      - name: Make an ID in it
        timeout-minutes: 3
        run: |
          docker run -d --name server -e POSTGRES_HOST_AUTH_METHOD=trust "pg_shardid:${GITHUB_REF_NAME#v}"
          until docker exec server pg_isready -h localhost; do sleep 1; done
          test "$(docker exec server psql -qAt -U postgres -c 'CREATE EXTENSION pg_shardid' -c 'SELECT id_shard(next_id(5))')" = 5
      - run: docker save -o "pg_shardid-${GITHUB_REF_NAME#v}-image-$(uname -m).tar" "pg_shardid:${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v7
        with:
          name: image-${{ runner.arch }}
          path: "*.tar"
          if-no-files-found: error

  draft:
    needs: [test, sql, clients, package, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: sha256sum -- *.deb *.tar.gz *.whl *.tgz *.tar *.sql >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
