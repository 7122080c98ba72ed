#!/bin/sh
# Copies a database into an empty one, and changes the edition of pg_shardid on the way: from the extension to the file
# that lies beside this script, or from the file to the extension. Stop writing to the old database first.
set -eu
[ $# = 2 ] || { echo "usage: sh $0 OLD_DATABASE NEW_DATABASE" >&2; exit 2; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
run() { psql -XqAt -F ' ' -v ON_ERROR_STOP=1 -d "$@"; }
# Stops with a message and what was found, if anything was.
refuse() { [ -z "$2" ] || { printf '%s\n%s\n' "$1" "$2" >&2; exit 1; }; }

schema=$(run "$1" -c "SELECT typnamespace::regnamespace FROM pg_type JOIN pg_proc ON pg_type.oid = proargtypes[0]
                      WHERE pg_proc.oid = 'shardid.describe'::regproc")
# What the new edition makes for itself, by catalog and OID, as pg_restore lists it.
both="SELECT tableoid, oid FROM pg_namespace WHERE nspname = 'shardid'
      UNION SELECT tableoid, oid FROM pg_class WHERE oid = to_regclass('shardid.all_shards_copy')"
# The settings that a superuser has stored for a database, which no dump of it has.
stored="SELECT parts[1] AS name, parts[2] AS value FROM pg_db_role_setting JOIN pg_database ON oid = setdatabase,
            unnest(setconfig) AS setting,
            regexp_matches(setting, '^shardid[.](shards|shard_id|max_lead|on_clock_behind)=(.*)') AS parts
        WHERE datname = current_database() AND setrole = 0"
# The values that a connection has, from the server's configuration too.
live="SELECT name, current_setting('shardid.' || name, true) AS value
      FROM unnest('{shards,shard_id,max_lead,on_clock_behind}'::text[]) AS name"
extension=$(run "$1" -c "SELECT extversion FROM pg_extension WHERE extname = 'pg_shardid'")
if [ -n "$extension" ]; then
    # In the SQL edition, the server's value would replace or narrow the one that was stored for the database.
    kept=$(run "$1" -c "SELECT format('SELECT %L, %L UNION', name, value) FROM ($stored) AS stored")
    hidden=$(run "$2" -c "SELECT format('ALTER DATABASE %I SET shardid.%s = %L;', current_database(), name, kept.value)
                          FROM ($kept SELECT NULL, NULL) AS kept (name, value) JOIN ($live) AS live USING (name)
                          WHERE live.value NOT IN ('', kept.value) AND (name, kept.value) NOT IN ($stored)
                            AND lower(live.value) <> 'all'")
    refuse 'The new database has other settings than the old one. As a superuser, run:' "$hidden"
    ours="$both UNION SELECT tableoid, oid FROM pg_extension WHERE extname = 'pg_shardid'"
    run "$1" -c "SELECT format('SELECT shardid.configure(%L, %L);', name, value) FROM ($stored) AS stored" \
        >"$work/setup"
else
    twice=$(run "$1" -c "SELECT format('%s is %s and %s', name, settings.value, live.value) FROM shardid.settings
                         JOIN ($live) AS live USING (name) WHERE live.value NOT IN ('', settings.value)
                           AND (lower(live.value) <> 'all' OR (name, live.value) IN ($stored))")
    refuse 'shardid.configure and the server disagree in the old database. Keep one value:' "$twice"
    wanted=$(run "$1" -c "SELECT format('SELECT %L, %L UNION', name, value)
                          FROM (SELECT name, value FROM shardid.settings UNION $stored) AS wanted")
    missing=$(run "$2" -c "SELECT format('ALTER DATABASE %I SET shardid.%s = %L;', current_database(), name, value)
                           FROM ($wanted $stored EXCEPT $stored) AS missing (name, value) ORDER BY 1")
    refuse 'The new database lacks settings of the old one. As a superuser, run:' "$missing"
    ours="WITH members AS (SELECT split_part(member, ' ', 1) AS kind, substring(member FROM ' (.*)') AS name
                           FROM unnest(shardid._members()) AS member),
               relations AS (SELECT name::regclass::oid FROM members WHERE kind IN ('table', 'view', 'sequence')
                             UNION SELECT shardid._sequence(counter) FROM generate_series(0, 64) AS counter)
          $both
          UNION SELECT 'pg_proc'::regclass, name::regprocedure FROM members WHERE kind = 'routine'
          UNION SELECT 'pg_type'::regclass, name::regtype FROM members WHERE kind = 'type'
          UNION SELECT 'pg_operator'::regclass, name::regoperator FROM members WHERE kind = 'operator'
          UNION SELECT unnest(ARRAY[tableoid, 0]), oid FROM pg_class WHERE oid IN (TABLE relations)
          UNION SELECT tableoid, oid FROM pg_trigger WHERE tgrelid IN (TABLE relations)
          UNION SELECT tableoid, oid FROM pg_constraint WHERE conrelid IN (TABLE relations)"
fi
run "$1" -c "$ours" >"$work/ours"
pg_dump -d "$1" -Fc -f "$work/dump"
pg_restore -lv "$work/dump" >"$work/contents"

# A comment, a grant or a sequence's value has no OID, and goes with its object. The fences and the floor come along.
awk 'NR == FNR { ours[$1 " " $2]; next }
     FNR == 1 { pass++ }
     /^[0-9]/ { entry = $1 + 0; is_part = $2 + $3 == 0 }
     pass == 1 && /^[0-9]/ && ($2 " " $3) in ours { omitted[entry] }
     pass == 2 && /^;.depends on/ && is_part { for (n = 4; n <= NF; n++) if ($n in omitted) omitted[entry] }
     pass == 3 && /^[0-9]/ && (!(entry in omitted) || / (TABLE DATA shardid fences|SET shardid all_shards_copy) /)' \
    "$work/ours" "$work/contents" "$work/contents" "$work/contents" >"$work/list"

# The schemas come first, since one of them gets the everyday functions.
schemas='^[0-9]*; [0-9]* [0-9]* SCHEMA - '
sed -n "/$schemas/p" "$work/list" >"$work/first"
sed "/$schemas/d" "$work/list" >"$work/rest"
pg_restore -d "$2" -L "$work/first" --single-transaction "$work/dump"
if [ -n "$extension" ]; then
    run "$2" -c "SET search_path = $schema" -f "$(dirname "$0")/pg_shardid-@version@.sql"
    # With a time there, it makes no IDs until it has taken the extension's counters over.
    run "$2" -c "SELECT setval('shardid.all_shards', (extract(epoch FROM now()) * 1000)::bigint)" >/dev/null
else
    run "$2" -c "CREATE EXTENSION pg_shardid SCHEMA $schema"
fi
pg_restore -d "$2" -L "$work/rest" --single-transaction "$work/dump"
[ -z "$extension" ] || run "$2" -c 'SELECT shardid.setup()' -f "$work/setup" >/dev/null
