# shellcheck shell=bash
# Finds what is missing from this machine, says so, and installs it.
# shellcheck source=scripts/lib/project.sh
source "$(dirname "${BASH_SOURCE[0]}")/project.sh"

has_apt() { command -v apt-get >/dev/null; }

# A package that is there for two architectures has two lines.
has_package() { dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -x installed >/dev/null; }

has_micromamba() { command -v micromamba >/dev/null; }

refresh_apt() {
    if [ -z "${apt_refreshed:-}" ]; then
        step "Reading the package lists"
        as_root apt-get update -qq >&2 || step "Going on with the package lists that are here"
        apt_refreshed=1
    fi
}

need_package_lists() { apt-cache show postgresql >/dev/null 2>&1 || refresh_apt; }

# Installs package $3, which the user knows as $1, into directory $2.
fetch_from_conda() {
    step "Missing $1: fetching it from conda-forge into $2"
    micromamba create -y -q -p "$2" -c conda-forge "$3" >&2
}

need_packages() {
    local package missing=()
    if ! has_apt; then
        step "No apt here, so assuming the equivalents of: $*"
        return
    fi
    for package; do has_package "$package" || missing+=("$package"); done
    [ ${#missing[@]} -gt 0 ] || return 0
    step "Missing packages: ${missing[*]}"
    is_root || { command -v sudo >/dev/null && sudo true; } ||
        die "ask an administrator to run: apt-get install ${missing[*]}"
    refresh_apt
    as_root bash "$project/scripts/apt-install" "${missing[@]}" >&2
}

need_cargo() {
    command -v cargo >/dev/null ||
        die "cargo is not on PATH. Install Rust with rustup, and run make as that user, without sudo."
}

need_build_tools() {
    need_cargo
    need_python
    need_packages gcc libc6-dev libclang-dev libssl-dev pkg-config
}

need_python() { command -v python3 >/dev/null || need_packages python3; }

need_cargo_pgrx() {
    if [ "$(cargo pgrx --version 2>/dev/null)" != "cargo-pgrx $pgrx_version" ]; then
        step "Missing cargo-pgrx $pgrx_version: building it into $cache/tools (a few minutes, once)"
        cargo install --locked --debug --root "$cache/tools" cargo-pgrx --version "$pgrx_version"
    fi
}
