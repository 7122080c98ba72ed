# shellcheck shell=bash
# Chooses a PostgreSQL, fetches it if need be, and builds the extension for it. Builds and
# throwaway servers use private copies of it, so the machine's own installation is never written to.
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "${BASH_SOURCE[0]}")/tools.sh"

major_of() { "$1" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'; }

need_supported() {
    [[ " $majors " == *" $1 "* ]] || die "PostgreSQL $1 is not supported; choose one of: $majors"
}

# The major of the pg_config on PATH, or else the one that the distribution ships.
default_major() {
    if pg_config --version >/dev/null 2>&1; then
        major_of pg_config
    else
        has_apt || die "no PostgreSQL found; name one with PG_CONFIG=/path/to/pg_config"
        need_package_lists
        apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p' | sed -n 1p
    fi
}

apt_has_postgres() {
    has_apt || return 1
    need_package_lists
    apt-cache show "postgresql-server-dev-$1" 2>/dev/null | grep '^Version' >/dev/null
}

can_fetch_postgres() { [ -x "$cache/conda/pg$1/bin/pg_config" ] || has_micromamba || apt_has_postgres "$1"; }

# Sets `origin` to a pg_config of major $1: the distribution's if it has one, or else conda-forge's.
fetch_postgres() {
    local conda=$cache/conda/pg$1
    need_supported "$1"
    can_fetch_postgres "$1" ||
        die "apt has no PostgreSQL $1. Install micromamba, or name a server with PG_CONFIG=/path/to/pg_config"
    if [ ! -x "$conda/bin/pg_config" ]; then
        if apt_has_postgres "$1"; then
            need_packages "postgresql-$1" "postgresql-server-dev-$1"
            origin=/usr/lib/postgresql/$1/bin/pg_config
            return
        fi
        fetch_from_conda "PostgreSQL $1" "$conda" "postgresql=$1"
    fi
    origin=$conda/bin/pg_config
}

# Sets `origin` to the pg_config that PG_CONFIG, PG or else PATH names. It fetches nothing.
find_postgres() {
    if [ -n "${PG_CONFIG:-}" ]; then
        origin=$(command -v "$PG_CONFIG") || die "PG_CONFIG=$PG_CONFIG is not a program"
        origin=$(realpath -s "$origin")
    elif [ -n "${PG:-}" ]; then
        origin=/usr/lib/postgresql/$PG/bin/pg_config
        [ -x "$origin" ] || die "PostgreSQL $PG is not in /usr/lib/postgresql; name it with PG_CONFIG=/path/to/pg_config"
    else
        origin=$(pg_config --bindir 2>/dev/null)/pg_config ||
            die "no PostgreSQL found; install one, or name it with PG_CONFIG=/path/to/pg_config"
    fi
    [[ $("$origin" --version 2>/dev/null) == PostgreSQL* ]] || die "$origin is not PostgreSQL's pg_config"
}

# PostgreSQL finds its other directories relative to its programs, so a copy keeps their full paths.
copy_directories() {
    local option dir
    for option in --bindir --pkglibdir --sharedir --includedir --includedir-server; do
        dir=$("$origin" "$option")
        [ ! -e "$1$dir" ] || continue
        mkdir -p "$(dirname "$1$dir")"
        case $option in
        --include*) ln -s "$dir" "$1$dir" ;;
        *) cp -R -P "$dir/." "$1$dir" ;;
        esac
    done
    find "$1" -mindepth 1 -name 'pg_shardid*' ! -type d -delete
    ln -s "$1$("$origin" --bindir)" "$1/programs"
}

# Copies the installation of `origin` to $1, unless it is there, and prints the copy's bin directory.
copy_postgres() {
    if [ ! -e "$1/programs" ]; then
        rm -rf "$1"
        if [ -d "$("$origin" --bindir)/../conda-meta" ] && has_micromamba; then
            # conda writes absolute paths into the programs, so this takes a second installation.
            micromamba create -y -q -p "$1" -c conda-forge "postgresql=$("$origin" --version | cut -d' ' -f2)" >&2
            ln -s bin "$1/programs"
        else
            copy_directories "$1"
        fi
    fi
    realpath "$1/programs"
}

fingerprint() { printf '%s\n' "$@" | cksum | cut -d' ' -f1; }

# Chooses the PostgreSQL that PG_CONFIG or PG names. Sets `origin`, `major` and `copies`.
choose_server() {
    if [ -n "${PG_CONFIG:-}" ] || { [ -z "${PG:-}" ] && [ -x "$(pg_config --bindir 2>/dev/null)/postgres" ]; }; then
        find_postgres
    else
        major=${PG:-$(default_major)}
        fetch_postgres "$major"
    fi
    major=$(major_of "$origin")
    need_supported "$major"
    copies=$cache/pg$major-$(fingerprint "$("$origin" --bindir)" "$("$origin" --version)")
}

# Chooses as choose_server does, and points pgrx at a copy of it. Sets `cargo_features` too.
choose_postgres() {
    need_cargo
    choose_server
    need_build_tools
    if [ ! -e "$("$origin" --includedir-server)/postgres.h" ]; then
        need_packages "postgresql-server-dev-$major"
    fi
    cargo_features=(--no-default-features --features "pg$major")

    PGRX_PG_CONFIG_PATH=$(copy_postgres "$copies/build")/pg_config
    export PGRX_PG_CONFIG_PATH PGRX_HOME=$cache/pgrx
    mkdir -p "$PGRX_HOME" "$cache/include"
    # While this file is missing, cargo generates the bindings again for every build.
    [ -e "$PGRX_HOME/config.toml" ] || echo "[configs]" >"$PGRX_HOME/config.toml"
    # Some builds of 18 include a header that glibc has dropped.
    echo '#include <locale.h>' >"$cache/include/xlocale.h"
    [[ :${CPATH:-}: == *":$cache/include:"* ]] || export CPATH=$cache/include${CPATH:+:$CPATH}
}

# Makes a release build, and leaves its files in the directory `built`.
build_extension() {
    built=$target/extension/pg$major
    step "Building pg_shardid $version for PostgreSQL $major"
    cargo build --release --lib "${cargo_features[@]}" >&2
    rm -rf "$built" "$built.sql"
    scripts/generate-sql "$built.sql"
    mv "$built.sql/extension" "$built"
    cp "$target/release/libpg_shardid.so" "$built/pg_shardid.so"
}

# Sets `library_dir` and `script_dir` to where the PostgreSQL of pg_config $1 keeps its extensions.
find_extension_dirs() {
    library_dir=${DESTDIR:-}$("$1" --pkglibdir)
    script_dir=${DESTDIR:-}$("$1" --sharedir)/extension
}

install_extension() {
    find_extension_dirs "$1"
    as_writer_of "$library_dir" install -D -m 755 -t "$library_dir" "$built"/*.so
    as_writer_of "$script_dir" install -D -m 644 -t "$script_dir" "$built"/*.control "$built"/*.sql
}

# Builds the extension into this checkout's own copy of the server, whose programs are then in `bindir`.
stage_server() {
    build_extension
    bindir=$(copy_postgres "$copies/run-$(fingerprint "$project")")
    [ "$("$bindir/pg_config" --sharedir)" != "$("$origin" --sharedir)" ] ||
        die "the PostgreSQL of $origin does not run from a copy; use PG=$major in place of PG_CONFIG"
    DESTDIR='' install_extension "$bindir/pg_config"
}
