# shellcheck shell=bash
# Builds the distribution's PostgreSQL from its source package, with assertions, into the cache.
# shellcheck source=scripts/lib/postgres.sh
source "$(dirname "${BASH_SOURCE[0]}")/postgres.sh"

# Unpacks the source of package $1 into $2/source. It asks the machine's own repositories, through
# private lists, so apt's configuration stays as it is.
fetch_source() {
    local apt=$2/apt file release
    local options=(-q -o "Dir::Etc::SourceList=$apt/parts/sources.list" -o "Dir::Etc::SourceParts=$apt/parts"
        -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt" -o "APT::Sandbox::User=$(id -un)")
    mkdir -p "$apt/parts" "$apt/lists/partial"
    for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
        [ ! -e "$file" ] || sed -E 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$file" >"$apt/parts/own-${file##*/}"
    done
    apt-get "${options[@]}" update >&2 || step "Going on with the repositories that have sources"
    # A mirror may list a version whose files it does not have.
    for release in $(apt-cache "${options[@]}" showsrc "$1" | sed -n 's/^Version: //p' | sort -ruV); do
        if (cd "$apt" && apt-get "${options[@]}" source --download-only "$1=$release" >&2); then break; fi
        rm -f "$apt"/*.dsc
    done
    compgen -G "$apt/*.dsc" >/dev/null || die "apt has no source of $1"
    # The distribution's patches move the installation's directories.
    dpkg-source --skip-patches -x "$apt"/*.dsc "$2/source" >&2
    rm -rf "$apt"
}

compile_with_assertions() {
    local part
    ../source/configure --prefix="$1" --enable-cassert --with-openssl --without-icu --without-readline CFLAGS=-O0
    for part in . contrib/{bloom,btree_gist,citext,pg_stat_statements,pgcrypto,postgres_fdw}; do
        make -C "$part" -j "$(nproc)" install
    done
}

# Sets `origin` to the pg_config of a PostgreSQL $1 with assertions.
build_with_assertions() {
    local dir=$cache/asserts/pg$1
    origin=$dir/server/bin/pg_config
    [ ! -e "$dir/complete" ] || return 0
    has_apt || die "the source comes from apt, and there is no apt here"
    need_packages gcc libc6-dev dpkg-dev bison flex libssl-dev zlib1g-dev
    step "Missing PostgreSQL $1 with assertions: building it into $dir (a few minutes, once)"
    rm -rf "$dir"
    mkdir -p "$dir/objects"
    fetch_source "postgresql-$1" "$dir"
    # One assertion forgets that a subtransaction may run during COMMIT or PREPARE. It fails for any
    # deferred trigger that catches an error, as an online conversion's does.
    sed -i '/^RollbackAndReleaseCurrentSubTransaction/,/^}/s/== TBLOCK_STARTED);/== TBLOCK_STARTED || s->blockState == TBLOCK_END || s->blockState == TBLOCK_PREPARE);/' \
        "$dir/source/src/backend/access/transam/xact.c"
    # PostgreSQL's makefiles generate their headers only at the top level of make.
    (cd "$dir/objects" && unset MAKELEVEL MAKEFLAGS DESTDIR && compile_with_assertions "$dir/server" >"$dir/log")
    # initdb copies this file, so the setting reaches every server that a test starts.
    echo "wal_consistency_checking = all" >>"$("$origin" --sharedir)/postgresql.conf.sample"
    rm -rf "$dir/objects"
    touch "$dir/complete"
}
