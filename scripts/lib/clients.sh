# shellcheck shell=bash
# Sourced by scripts/test: installs the drivers and the programs that tests/clients runs. Where their
# interpreters cannot be had, it sets `skipped` to the arguments that leave those tests out.
# shellcheck disable=SC2034,SC2154  # scripts/test reads `skipped`, and sets `scratch`
# shellcheck source=scripts/lib/drivers.sh
source "$(dirname "${BASH_SOURCE[0]}")/drivers.sh"

# Unpacks the distribution's exporter and promtool into $1. Installing them would add services to the machine.
fetch_prometheus() {
    local download=$scratch/prometheus package=promtool deb
    has_apt || die "no apt here: put prometheus-postgres-exporter and promtool into $1"
    step "Missing postgres_exporter and promtool: unpacking the distribution's packages into $1"
    refresh_apt
    apt_offers promtool 2 || package=prometheus
    mkdir "$download"
    (cd "$download" && apt-get download -qq prometheus-postgres-exporter "$package")
    for deb in "$download"/*.deb; do dpkg-deb -x "$deb" "$download"; done
    install -D -t "$1" "$download"/usr/bin/{prometheus-postgres-exporter,promtool}
}

skipped=()
will_run clients || return 0
find_interpreters
if [ -n "$interpreter_advice" ]; then
    step "Leaving out the client tests, so this run will fail: $interpreter_advice"
    skipped=(--skip clients::)
    return 0
fi
export SHARDID_PACKAGES=$scratch/packages
scripts/pack-clients "$SHARDID_PACKAGES"
need_test_venv
export SHARDID_PYTHON=$venv/bin/python
find_python 3.12
if [ -n "$python" ]; then
    need_test_venv Django==6.0.11
    export SHARDID_DJANGO_6_PYTHON=$venv/bin/python
fi
need_node_modules clients/js
export SHARDID_JS_MODULES=$node_modules
need_node_modules clients/js/tests/drizzle-1
export SHARDID_DRIZZLE_1_MODULES=$node_modules
need_node_modules examples/node
export SHARDID_NODE_MODULES=$node_modules

PATH=$PATH:/usr/sbin command -v pgbouncer >/dev/null || need_packages pgbouncer
need_ruby
need_jdk
export SHARDID_JDBC=${SHARDID_JDBC:-/usr/share/java/postgresql.jar}
[ -e "$SHARDID_JDBC" ] || need_packages libpostgresql-jdbc-java
export SHARDID_PROMETHEUS=$cache/clients/prometheus
[ -x "$SHARDID_PROMETHEUS/promtool" ] || fetch_prometheus "$SHARDID_PROMETHEUS"
