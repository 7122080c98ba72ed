# shellcheck shell=bash
# A temporary directory for throwaway servers. However the script ends, they stop and it goes.
# shellcheck source=scripts/lib/postgres.sh
source "$(dirname "${BASH_SOURCE[0]}")/postgres.sh"

remove_scratch() {
    local pid_file pid
    while read -r pid_file; do
        pid=$(sed -n 1p "$pid_file")
        # A stale file may name a process that is no longer ours.
        [[ $(readlink "/proc/$pid/cwd") == "$scratch"/* ]] || continue
        kill -QUIT "$pid" || continue
        while [ -e "/proc/$pid/cwd" ]; do sleep 0.1; done
    done < <(find "$scratch" -name postmaster.pid)
    rm -rf "$scratch"
}

make_scratch() {
    # Not TMPDIR: a socket's path must be short, and another account must be able to reach it.
    scratch=$(realpath "$(mktemp -d /tmp/shardid.XXXXXX)")
    chmod 755 "$scratch"
    trap remove_scratch EXIT
    trap 'exit 130' INT TERM HUP
}

# Sets `bindir` to a copy of the server for the edition in EDITION. The SQL edition's has none of our files.
stage_edition() {
    case ${EDITION:=native} in
    native)
        choose_postgres
        stage_server
        ;;
    sql)
        need_cargo
        # It needs no pgrx, and so runs on a major that the native edition has yet to reach.
        majors="$majors 19" choose_server
        bindir=$(copy_postgres "$copies/bare")
        ;;
    *) die "EDITION is native or sql, not $EDITION" ;;
    esac
}

# Puts each release's scripts beside the present ones. An early one has some in sql/released.
stage_releases() {
    local release commit tree generator
    while read -r release commit _; do
        [ "$release" != "$version" ] || continue
        git cat-file -e "$commit" || die "the tests take $release from git history. Run them in a full clone"
        tree=$scratch/releases/$release
        mkdir -p "$tree"
        git archive "$commit" | tar -x -C "$tree"
        for generator in "$tree"/scripts/{sql,generate-sql}; do
            [ ! -e "$generator" ] || "$generator" "$tree/sql/released" 2>/dev/null
        done
        find "$tree/sql/released" -name "pg_shardid-$release*.sql" -exec cp {} "$scratch/sql" \; \
            -o -name "pg_shardid--$release.sql" -exec cp {} "$scratch/sql/extension" \;
    done < <(grep -v '^#' sql/releases)
    # For CREATE EXTENSION ... VERSION.
    [ "$EDITION" != native ] || install -m 644 -t "$("$bindir/pg_config" --sharedir)/extension" "$scratch"/sql/extension/*.sql
}

# Stages a server, assembles the SQL edition, and exports what tests/harness reads.
prepare_harness() {
    stage_edition
    make_scratch
    need_python
    scripts/generate-sql "$scratch/sql"
    stage_releases
    export SHARDID_EDITION=$EDITION SHARDID_SQL=$scratch/sql
    cargo build -p pg_shardid_tests --example preload --target-dir "$target"
    install -m 644 "$target/debug/examples/libpreload.so" "$scratch"
    export SHARDID_BINDIR=$bindir SHARDID_SCRATCH=$scratch SHARDID_PRELOAD=$scratch/libpreload.so
}
