# shellcheck shell=bash
# Puts the distribution's pg_partman into the staged server. Apart from a background worker, which
# the tests do not use, it is plain SQL, so one package serves every major.
# shellcheck disable=SC2154  # prepare_harness sets the variables

partman_package() { apt-cache search --names-only '^postgresql-[0-9]+-partman$' | cut -d' ' -f1 | sort -V | tail -1; }

fetch_partman() {
    local download=$scratch/partman unpacked
    has_apt || die "no apt here: put pg_partman's control file and SQL script into $cache/partman"
    step "Missing pg_partman: unpacking the distribution's package into $cache/partman"
    mkdir "$download"
    if ! (cd "$download" && apt-get download -qq "$(partman_package)" 2>/dev/null); then
        refresh_apt
        (cd "$download" && apt-get download -qq "$(partman_package)") || die "apt has no postgresql-*-partman"
    fi
    dpkg-deb -x "$download"/*.deb "$download"
    # A rename, so that an interrupted or concurrent run never finds half of it.
    unpacked=$(mktemp -d "$cache/partman.XXXXXX")
    cp "$download"/usr/share/postgresql/*/extension/pg_partman* "$unpacked"
    chmod 755 "$unpacked"
    mv -T "$unpacked" "$cache/partman" 2>/dev/null || rm -rf "$unpacked"
}

[ -e "$cache/partman/pg_partman.control" ] || fetch_partman
install -m 644 -t "$("$bindir/pg_config" --sharedir)/extension" "$cache"/partman/pg_partman*
