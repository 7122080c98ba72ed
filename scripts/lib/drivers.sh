# shellcheck shell=bash
# Installs what the client packages and the examples import into the cache, once for each set of pinned versions.
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "${BASH_SOURCE[0]}")/tools.sh"

python_has() { "$1" -c "import ensurepip, sys; sys.exit(sys.version_info < (${2/./,}))" 2>/dev/null; }

node_has() { printf '%s\n' "v$1" "$(node --version 2>/dev/null)" | sort -CV; }

apt_offers() {
    local candidate
    has_apt || return 1
    need_package_lists
    candidate=$(LC_ALL=C apt-cache policy "$1" | sed -n 's/^ *Candidate: \([0-9]\)/\1/p')
    dpkg --compare-versions "$candidate" ge "$2"
}

# Sets `python` to one of version $1 or later, or to nothing if there is none to be had.
find_python() {
    local conda=$cache/conda/python
    for python in python3 /usr/bin/python3 "$conda/bin/python"; do
        ! python_has "$python" "$1" || return 0
    done
    if apt_offers python3-venv "$1"; then
        need_packages python3-venv
        python=/usr/bin/python3
    elif has_micromamba; then
        fetch_from_conda "Python $1 or later" "$conda" python=3.12
    else
        python=
    fi
}

# Puts Node.js 20.19 or later on PATH, if there is one to be had.
find_node() {
    local conda=$cache/conda/node
    ! node_has 20.19 || return 0
    if [ -x "$conda/bin/node" ]; then
        PATH=$conda/bin:$PATH
    elif has_micromamba; then
        fetch_from_conda "Node.js 20.19 or later" "$conda" 'nodejs>=22.13'
        PATH=$conda/bin:$PATH
    elif ! command -v node >/dev/null && apt_offers nodejs 20.19; then
        need_packages nodejs
    fi
}

# Sets `interpreter_advice` to what the user must install, or to nothing if both are now here.
find_interpreters() {
    local wanted=
    find_python 3.11
    find_node
    [ -n "$python" ] || wanted="Python 3.11 or later (with venv)"
    node_has 20.19 || wanted+="${wanted:+ and }Node.js 20.19 or later"
    # shellcheck disable=SC2034  # for the scripts that source this
    interpreter_advice=${wanted:+put $wanted on PATH, or install micromamba, which fetches what is missing}
}

# Sets `venv` to an environment of `python` with what these arguments of `pip install` name.
need_venv() {
    venv=$cache/clients/python-$({ cat clients/python/tests/requirements.txt && echo "$@"; } | cksum | cut -d' ' -f1)
    [ ! -e "$venv/complete" ] || return 0
    step "Missing Python packages: installing them into $venv"
    "$python" -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet "$@" >&2
    touch "$venv/complete"
}

# The same with what the Python package's tests need, and Django 5.2 unless the arguments name other packages.
# shellcheck disable=SC2120  # some callers name none
need_test_venv() { need_venv -r clients/python/tests/requirements.txt "${@:-Django==5.2.20}"; }

need_ruby() {
    ruby -e 'require "logger"; require "active_record"; require "pg"' 2>/dev/null || need_packages ruby-activerecord ruby-pg
}

need_jdk() { command -v javac >/dev/null || need_packages default-jdk-headless; }

# Sets `node_modules` to a directory with the packages of the project in directory $1.
need_node_modules() {
    local dir
    dir=$cache/clients/node-$(cksum <"$1/package-lock.json" | cut -d' ' -f1)
    node_modules=$dir/node_modules
    [ ! -e "$dir/complete" ] || return 0
    command -v npm >/dev/null || need_packages npm
    step "Missing Node.js packages: installing them into $dir"
    install -D -m 644 -t "$dir" "$1"/package{,-lock}.json
    (cd "$dir" && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier >&2)
    touch "$dir/complete"
}

# Copies clients/js under directory $1, with what its build needs. Imports are looked up from the importing file.
copy_js_package() {
    need_node_modules clients/js
    tar -c --exclude node_modules --exclude dist LICENSE clients/js | tar -x -C "$1"
    ln -s "$project/clients/bundle-sql" "$1/clients"
    ln -s "$node_modules" "$1/clients/js"
}
