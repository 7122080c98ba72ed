#!/bin/sh
# Installs the files beside it into a PostgreSQL: ./install.sh [/path/to/pg_config]
set -eu

major=@MAJOR@
glibc=@GLIBC@
here=$(dirname "$0")
pg_config=${1:-${PG_CONFIG:-pg_config}}

die() {
    echo "error: $*" >&2
    exit 1
}

found=$("$pg_config" --version 2>/dev/null) || die "cannot run $pg_config; usage: $0 /path/to/pg_config"
case $found in
"PostgreSQL $major"[!0-9]*) ;;
*) die "this build is for PostgreSQL $major, and $pg_config is of $found" ;;
esac

if [ -n "$glibc" ]; then
    libc=$(getconf GNU_LIBC_VERSION 2>/dev/null) || libc="another C library"
    oldest=$(printf '%s\n' "glibc $glibc" "$libc" | sort -V | head -n 1)
    [ "$oldest" = "glibc $glibc" ] ||
        die "this build needs glibc $glibc or later, and this machine has $libc; build from source with make install"
fi

library_dir=${DESTDIR:-}$("$pg_config" --pkglibdir)
script_dir=${DESTDIR:-}$("$pg_config" --sharedir)/extension
# `install` makes a new file, so connections that have loaded an earlier library keep theirs.
{
    mkdir -p "$library_dir" "$script_dir" &&
        install -m 755 "$here/pg_shardid.so" "$library_dir" &&
        install -m 644 "$here"/pg_shardid--*.sql "$here/pg_shardid.control" "$script_dir"
} || die "cannot write to $library_dir and $script_dir; run this as their owner, or with sudo"
echo "Installed. In each database that needs it, run: CREATE EXTENSION pg_shardid;"
