# shellcheck shell=bash
# Installs the drivers and the pooler for tests/clients.rs, if `filter` selects any of its tests.
# shellcheck source=scripts/drivers.sh
source "$(dirname "${BASH_SOURCE[0]}")/drivers.sh"

client_tests=$(sed -n '/^#\[test\]/{n;s/^fn \([a-z0-9_]*\).*/clients::\1/p}' tests/clients.rs)
if [[ $client_tests == *"${filter:-}"* ]]; then
    # shellcheck disable=SC2119  # no packages beyond the requirements
    need_venv
    need_node_modules
    PATH=$PATH:/usr/sbin command -v pgbouncer >/dev/null || need_packages pgbouncer
    export SHARDID_PYTHON=$venv/bin/python SHARDID_NODE_MODULES=$node_project/node_modules
fi
