# shellcheck shell=bash
# Sourced by scripts/test: installs the drivers and the pooler for tests/clients. Where their
# interpreters cannot be had, it sets `skipped` to the arguments that leave those tests out.
# shellcheck disable=SC2034  # scripts/test reads `skipped`
# shellcheck source=scripts/lib/drivers.sh
source "$(dirname "${BASH_SOURCE[0]}")/drivers.sh"

skipped=()
will_run clients || return 0
find_interpreters
if [ -n "$interpreter_advice" ]; then
    step "Leaving out the client tests, so this run will fail: $interpreter_advice"
    skipped=(--skip clients::)
    return 0
fi
# shellcheck disable=SC2119  # no packages beyond the requirements
need_venv
need_node_modules
PATH=$PATH:/usr/sbin command -v pgbouncer >/dev/null || need_packages pgbouncer
ruby -e 'require "logger"; require "active_record"; require "pg"' 2>/dev/null || need_packages ruby-activerecord ruby-pg
export SHARDID_PYTHON=$venv/bin/python SHARDID_NODE_MODULES=$node_project/node_modules
