# shellcheck shell=bash
# Sourced by every script: where the project and its cache are, and how to talk to the user.
# shellcheck disable=SC2034  # the variables are for the scripts that source this

set -euo pipefail
shopt -s inherit_errexit
# The account that runs a throwaway server must be able to read what root puts in the cache.
umask 022

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cd "$project"

version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
pgrx_version=$(sed -n 's/^pgrx = "\(.*\)"/\1/p' pgrx.toml)
majors=$(sed -n 's/^majors = \[\(.*\)\]/\1/p' pgrx.toml | tr -d ,)
target=${CARGO_TARGET_DIR:-$project/target}

is_root() { [ "$(id -u)" = 0 ]; }

# PostgreSQL refuses to run as root, and no other account can read under root's home.
if is_root; then
    cache=${SHARDID_CACHE:-/var/cache/pg_shardid}
else
    cache=${SHARDID_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pg_shardid}
fi
mkdir -p "$cache"
export PATH=$cache/tools/bin:$PATH

step() { printf '==> %s\n' "$*" >&2; }

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

# Runs a command that writes under directory $1, with sudo only if that is needed.
as_writer_of() {
    local dir=$1
    shift
    while [ ! -e "$dir" ]; do dir=$(dirname "$dir"); done
    if [ -w "$dir" ]; then "$@"; else as_root "$@"; fi
}

as_root() {
    if is_root; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "this step needs root, and sudo is not installed: $*"
    fi
}
