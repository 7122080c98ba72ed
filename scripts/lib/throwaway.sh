# shellcheck shell=bash
# Throwaway servers for the demos. Each listens only on a socket in its own directory, and has a
# database `app` that belongs to `owner`, who is no superuser.
# shellcheck source=scripts/lib/scratch.sh
source "$(dirname "${BASH_SOURCE[0]}")/scratch.sh"

# SHARDID_BINDIR names a server that already has the extension in it.
prepare_throwaways() {
    if [ -n "${SHARDID_BINDIR:-}" ]; then
        bindir=$SHARDID_BINDIR
    else
        choose_postgres
        stage_server
    fi
    make_scratch
}

# An empty environment, so that no PG* variable of the caller's can lead to another cluster.
isolated() { env -i PATH=/usr/bin:/bin TZ=UTC PGSERVICEFILE="$scratch/services" "$@"; }

as_server_account() {
    local account=()
    if is_root; then account=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups); fi
    (cd "$scratch" && isolated "${account[@]}" "$@")
}

# Runs psql on server $1 as `owner`, to the first error. A script reaches another with `\connect service=NAME`.
psql_on() {
    local connection=service=$1
    shift
    (cd "$scratch" && isolated "$bindir/psql" -X -v ON_ERROR_STOP=1 -P pager=off -d "$connection" "$@")
}

# Like psql_on, and prints each line of the script before its output.
show_on() { psql_on "$@" --echo-all; }

start_server() {
    as_server_account "$bindir/pg_ctl" start -s -t 180 -D "$scratch/$1/data" -l "$scratch/$1/log" ||
        die "server $1 did not start: $(tail -n 5 "$scratch/$1/log")"
}

stop_server() { as_server_account "$bindir/pg_ctl" stop -s -t 180 -D "$scratch/$1/data"; }

# Makes and starts server $1. Further arguments are lines for its postgresql.conf.
create_server() {
    local name=$1 dir=$scratch/$1
    shift
    step "Starting the throwaway server \"$name\" in $dir"
    # The server trusts whoever reaches its socket, so other accounts are kept out of the directory.
    mkdir -m 700 "$dir"
    if is_root; then chown nobody "$dir"; fi
    as_server_account "$bindir/initdb" -U postgres -A trust -E UTF8 --no-locale --no-sync "$dir/data" >/dev/null
    printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$dir'" "fsync = off" "$@" >>"$dir/data/postgresql.conf"
    printf '%s\n' "[$name]" "host=$dir" dbname=app user=owner >>"$scratch/services"
    start_server "$name"
    psql_on "$name user=postgres dbname=postgres" -q -c 'CREATE ROLE owner LOGIN' -c 'CREATE DATABASE app OWNER owner'
}
