# shellcheck shell=bash
# Installs what the examples import into the cache, once for each set of pinned versions.
# shellcheck source=scripts/tools.sh
source "$(dirname "${BASH_SOURCE[0]}")/tools.sh"

# Sets `venv` to a Python environment with the examples' requirements and any packages named.
need_venv() {
    local python=python3
    venv=$cache/clients/python-$({ cat examples/*/requirements.txt && echo "$@"; } | cksum | cut -d' ' -f1)
    [ ! -e "$venv/complete" ] || return 0
    if ! "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        need_packages python3-venv
        python=/usr/bin/python3
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
            die "the examples need Python 3.11 or later: put such a python3 on PATH"
    fi
    step "Missing Python packages: installing them into $venv"
    "$python" -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet -r examples/sqlalchemy/requirements.txt -r examples/django/requirements.txt "$@" >&2
    touch "$venv/complete"
}

# Sets `node_project` to a directory with the Node example's node_modules in it.
need_node_modules() {
    command -v node >/dev/null || need_packages nodejs
    [ "$(node -p 'parseInt(process.versions.node)')" -ge 18 ] ||
        die "the examples need Node.js 18 or later: put such a node on PATH"
    node_project=$cache/clients/node-$(cksum <examples/node/package-lock.json | cut -d' ' -f1)
    [ ! -e "$node_project/complete" ] || return 0
    command -v npm >/dev/null || need_packages npm
    step "Missing Node.js packages: installing them into $node_project"
    install -D -m 644 -t "$node_project" examples/node/package{,-lock}.json
    (cd "$node_project" && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier >&2)
    touch "$node_project/complete"
}
