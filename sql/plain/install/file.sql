-- pg_shardid @version@, the SQL edition. Run it as the database's owner: psql -1 -f pg_shardid-@version@.sql
-- It installs into the first schema of search_path, or updates the installation that is there. It is one
-- statement, so it does all of that or nothing. SELECT shardid.uninstall() removes it again.
DO $install$
DECLARE
    -- An update runs all of these again. That replaces functions and views, and leaves the other objects.
    -- So a release that removes a function, or changes its arguments or result, must begin the list with
    -- DROP FUNCTION IF EXISTS of the old signature, after dropping any view or trigger of ours that uses it.
    -- One that changes a type, a table or a trigger must add an ALTER or a DROP that can run again. Every
    -- later release keeps those statements. A function that users' defaults or indexes call cannot be dropped.
    statements CONSTANT pg_catalog.text[] := ARRAY[
@statements@
    ];
    -- The objects of both schemas, but for the counters, which outlive an installation. A function's row
    -- moves when it is replaced.
    inventory CONSTANT pg_catalog.text := $inventory$
        SELECT jsonb_object_agg(kind || ' ' || (pg_identify_object(class, oid, 0)).identity, place) FROM (
            SELECT 'routine', tableoid, oid, pronamespace, ctid::text FROM pg_proc
            UNION ALL SELECT 'operator', tableoid, oid, oprnamespace, '' FROM pg_operator
            UNION ALL SELECT 'type', tableoid, oid, typnamespace, '' FROM pg_type
                      WHERE typtype IN ('d', 'e') OR typrelid IN (SELECT oid FROM pg_class WHERE relkind = 'c')
            UNION ALL SELECT CASE relkind WHEN 'v' THEN 'view' WHEN 'r' THEN 'table' ELSE 'sequence' END, tableoid, oid, relnamespace, ''
                      FROM pg_class WHERE relkind IN ('v', 'r', 'S') AND relname !~ '^(ticks_|all_shards_copy$)'
        ) AS objects (kind, class, oid, namespace, place) WHERE namespace IN ($1::regnamespace, 'shardid'::regnamespace)
    $inventory$;
    callers_path CONSTANT pg_catalog.text := pg_catalog.current_setting('search_path');
    callers_checks CONSTANT pg_catalog.text := pg_catalog.current_setting('check_function_bodies');
    target pg_catalog.text := pg_catalog.quote_ident(pg_catalog.current_schema());
    members pg_catalog.text[] := '{}';
    others pg_catalog.jsonb;
    objects pg_catalog.jsonb;
    statement pg_catalog.text;
    clash pg_catalog.text;
    owner pg_catalog.name;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true), pg_catalog.set_config('check_function_bodies', 'off', true);
    IF current_setting('server_version_num')::integer < 130000 THEN
        RAISE feature_not_supported USING MESSAGE = 'pg_shardid needs PostgreSQL 13 or later';
    ELSIF EXISTS (SELECT FROM pg_extension WHERE extname = 'pg_shardid') THEN
        RAISE duplicate_object USING MESSAGE = 'this database has pg_shardid as an extension',
            HINT = 'Update it with ALTER EXTENSION. To change editions, move to a new database as the manual describes.';
    ELSIF to_regproc('shardid._members') IS NOT NULL THEN
        members := shardid._members();
        target := (SELECT substring(member FROM '^type (.*)[.]id_layout$') FROM unnest(members) AS member WHERE member ~ '^type .*[.]id_layout$');
        IF string_to_array(shardid.version(), '.')::integer[] > string_to_array('@version@', '.')::integer[] THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('this database has pg_shardid %s, which is later than @version@', shardid.version());
        END IF;
    ELSIF target IS NULL THEN
        RAISE invalid_schema_name USING MESSAGE = 'search_path names no schema to install pg_shardid into',
            HINT = 'Create the schema, and put it first in search_path.';
    ELSIF btrim(target, '"') ~ E'["$''\\\\]' THEN
        RAISE invalid_schema_name USING MESSAGE = format('cannot install pg_shardid into schema %s', target),
            DETAIL = 'As for an extension, its name must not hold a quote, a dollar sign or a backslash.';
    END IF;

    SELECT pg_get_userbyid(nspowner) INTO owner FROM pg_namespace WHERE nspname = 'shardid';
    IF owner <> current_user THEN
        -- That role could replace what runs with the installer's rights, and could not operate what it does not own.
        RAISE insufficient_privilege USING MESSAGE = format('schema shardid belongs to role %I', owner),
            HINT = format('Run SET ROLE %I first.', owner);
    ELSIF owner IS NULL THEN
        CREATE SCHEMA shardid;
        COMMENT ON SCHEMA shardid IS 'The counters of pg_shardid, and the functions that operate on them';
    END IF;
    EXECUTE inventory INTO others USING target;
    others := coalesce(others, '{}') - members;

    FOREACH statement IN ARRAY statements LOOP
        BEGIN
            EXECUTE replace(replace(statement, '@colon@', ':'), '@extschema@', target);
        EXCEPTION WHEN duplicate_object OR duplicate_table OR duplicate_function OR invalid_function_definition THEN
            -- Types, tables, triggers and operators cannot be replaced, so an update leaves them.
            IF members = '{}' OR statement ~ '(?n)^CREATE OR REPLACE' THEN
                clash := format('%s (%s)', replace(substring(statement FROM '(?n)^CREATE [A-Z ]+([^ (]+)'), '@extschema@', target), SQLERRM);
                EXIT;
            END IF;
        END;
    END LOOP;
    EXECUTE inventory INTO objects USING target;
    clash := coalesce(clash, (SELECT string_agg(substr(key, length('routine ') + 1), ', ')
                              FROM jsonb_each(others) WHERE objects -> key <> value));
    IF clash IS NOT NULL THEN
        RAISE duplicate_object USING MESSAGE = format('pg_shardid cannot be installed beside an existing %s', clash),
            HINT = 'Rename that with ALTER, or put another schema first in search_path to install there.';
    END IF;

    members := ARRAY(SELECT key FROM jsonb_object_keys(objects) AS key WHERE NOT others ? key
                     UNION SELECT 'routine shardid._members()' UNION SELECT 'routine shardid.version()');
    PERFORM shardid._define('shardid._members()', 'text[]',
                            format('SELECT %L::pg_catalog.text[]', ARRAY(SELECT unnest(members) COLLATE "C" ORDER BY 1))),
            shardid._define('shardid.version()', 'text', 'SELECT ''@version@''');
    COMMENT ON FUNCTION shardid._members IS 'The objects that the SQL edition''s file has made';
    COMMENT ON FUNCTION shardid.version IS 'The release of the SQL edition''s file';
    -- Default privileges may have withheld what an extension's functions have.
    FOR statement IN SELECT 'GRANT EXECUTE ON ' || member || ' TO PUBLIC' FROM unnest(members) AS member
                     WHERE member ^@ 'routine ' AND EXISTS (SELECT FROM pg_default_acl WHERE defaclobjtype = 'f') LOOP
        EXECUTE statement;
    END LOOP;
    PERFORM shardid.setup();
    PERFORM set_config('check_function_bodies', callers_checks, true), set_config('search_path', callers_path, true);
END
$install$;
