# shellcheck shell=bash
# Sourced by scripts/test: stages the server that tests/faults/pg_upgrade.rs upgrades from. That is 15
# when a later major is under test, and otherwise the one under test.
# shellcheck disable=SC2154  # scripts/test sets `major` and `bindir`

export SHARDID_OLD_BINDIR=$bindir
if [ "$major" -gt 15 ] && will_run faults::pg_upgrade; then
    if can_fetch_postgres 15; then
        SHARDID_OLD_BINDIR=$(
            PG=15 PG_CONFIG='' stage_edition
            echo "$bindir"
        )
    else
        step "Neither apt nor micromamba can fetch PostgreSQL 15, so pg_upgrade is tested from $major to $major"
    fi
fi
