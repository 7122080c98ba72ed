-- pg_shardid @version@, the SQL edition. Run it as the database's owner: psql -1 -f FILE
-- It installs into the first schema of search_path, or updates or repairs the installation that is there. This one
-- statement does all of that or nothing. SELECT shardid.uninstall() removes it again.
DO $install$
DECLARE
    callers_path CONSTANT pg_catalog.text := pg_catalog.current_setting('search_path');
    callers_checks CONSTANT pg_catalog.text := pg_catalog.current_setting('check_function_bodies');
    target pg_catalog.text := pg_catalog.quote_ident(pg_catalog.current_schema());
    installed pg_catalog.text := 'none';
    -- Schema shardid, or some of its relations, were dropped from under an installation.
    is_damaged boolean := false;
    -- The steps, as rows of a VALUES list, here or from the statements before. Each names the releases that need it.
    parts CONSTANT pg_catalog.text[] := ARRAY[@parts@];
    -- Our objects as DROP names them, before and after.
    earlier pg_catalog.text[] := '{}';
    members pg_catalog.text[] := '{}';
    earlier_routines pg_catalog.oid[];
    step record;
    is_new boolean;
    owner pg_catalog.name;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    PERFORM set_config('check_function_bodies', 'off', true);
    IF current_setting('server_version_num')::integer < 130000 THEN
        RAISE feature_not_supported USING MESSAGE = 'pg_shardid needs PostgreSQL 13 or later';
    ELSIF EXISTS (SELECT FROM pg_extension WHERE extname = 'pg_shardid') THEN
        RAISE duplicate_object USING MESSAGE = 'this database has pg_shardid as an extension',
            HINT = 'Update it with ALTER EXTENSION. The manual describes how to change editions.';
    ELSIF ('' <> ALL (parts)) IS NOT TRUE THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'a part of the file of pg_shardid has not run',
            HINT = 'Run all its statements in order, in one transaction.';
    END IF;

    SELECT pg_get_userbyid(nspowner) INTO owner FROM pg_namespace WHERE nspname = 'shardid';
    IF owner <> current_user THEN
        -- That role could replace what runs with the installer's rights, and could not operate what it does not own.
        RAISE insufficient_privilege USING MESSAGE = format('schema shardid belongs to role %I', owner),
            HINT = format('Run SET ROLE %I first.', owner);
    ELSIF to_regproc('shardid._members') IS NOT NULL THEN
        earlier := shardid._members();
        installed := shardid.version();
        target := (SELECT max(substring(member FROM '^type (.*)[.]id_layout$')) FROM unnest(earlier) AS member);
        is_damaged := EXISTS (SELECT FROM unnest(earlier) AS member, split_part(member, ' ', 1) AS kind
                              WHERE CASE WHEN kind IN ('table', 'view', 'sequence')
                                         THEN to_regclass(split_part(member, ' ', 2)) IS NULL END);
        IF installed <> ALL ('{@releases@}') THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('this database has pg_shardid %s, which @version@ cannot update', installed),
                HINT = 'Run the file of that release, or of a later one.';
        ELSIF installed = '@version@' THEN
            members := earlier;
        ELSIF NOT @has_tools@ AND to_regproc('shardid.keep_partitions') IS NOT NULL THEN
            RAISE object_not_in_prerequisite_state USING MESSAGE = 'this database has more of pg_shardid than the core',
                HINT = 'Update it with pg_shardid-@version@.sql.';
        END IF;
    ELSE
        SELECT coalesce(min(pronamespace::regnamespace::text), target), count(*) > 0 INTO target, is_damaged
        FROM pg_proc WHERE proname = 'next_id' AND prosrc ~ 'shardid[.]_draw[(]'
                       AND pg_get_userbyid(proowner) = current_user;
        IF target IS NULL THEN
            RAISE invalid_schema_name USING MESSAGE = 'search_path names no schema to install pg_shardid into',
                HINT = 'Create the schema, and put it first in search_path.';
        ELSIF btrim(target, '"') ~ E'["$''\\\\]' THEN
            RAISE invalid_schema_name USING MESSAGE = format('cannot install pg_shardid into schema %s', target),
                DETAIL = 'As for an extension, its name must not hold a quote, a dollar sign or a backslash.';
        ELSIF owner IS NULL THEN
            CREATE SCHEMA shardid;
            COMMENT ON SCHEMA shardid IS 'The counters of pg_shardid, and the functions that operate on them';
        END IF;
    END IF;
    earlier_routines := ARRAY(SELECT to_regprocedure(substring(member FROM '^routine (.*)'))
                              FROM unnest(earlier) AS member);

    FOR step IN EXECUTE format(
        'SELECT * FROM (VALUES %s) AS steps (creates, runs_from, statement)',
        replace(replace(array_to_string(parts, ','), '@colon@', ':'), '@extschema@', target))
    LOOP
        is_new := CASE WHEN step.creates ^@ 'routine ' AND is_damaged
                       THEN to_regprocedure(substr(step.creates, 9)) IS NULL
                       WHEN step.creates ^@ 'routine '
                       THEN (to_regprocedure(substr(step.creates, 9)) = ANY (earlier_routines)) IS NOT TRUE
                       ELSE step.creates <> ALL (earlier) AND step.creates IS NOT NULL END;
        members := members || step.creates;
        CONTINUE WHEN NOT (is_new OR step.runs_from::text[] && ARRAY[installed, CASE WHEN is_damaged THEN 'none' END]);
        BEGIN
            EXECUTE CASE WHEN is_new THEN step.statement ELSE
                regexp_replace(step.statement, '^CREATE (?=FUNCTION|PROCEDURE|VIEW)', 'CREATE OR REPLACE ') END;
        EXCEPTION WHEN duplicate_object OR duplicate_table OR duplicate_function THEN
            IF NOT is_damaged THEN
                RAISE duplicate_object USING
                    MESSAGE = format('pg_shardid cannot create its %s', step.creates), DETAIL = SQLERRM,
                    HINT = 'Rename that with ALTER, or put another schema first in search_path to install there.';
            END IF;
        END;
        -- Default privileges may have withheld what an extension's functions have.
        IF is_new AND step.creates ^@ 'routine ' AND EXISTS (SELECT FROM pg_default_acl WHERE defaclobjtype = 'f') THEN
            EXECUTE format('GRANT EXECUTE ON %s TO PUBLIC', step.creates);
        END IF;
    END LOOP;

    PERFORM shardid._record_members(members), shardid.setup();
    EXECUTE current_setting('pg_shardid.revokes');
    IF is_damaged THEN
        RAISE WARNING 'pg_shardid had lost objects of schema shardid, and is repaired' USING
            DETAIL = 'Its counters are above the stored IDs. Its settings and fences may be gone.',
            HINT = 'Repeat any shardid.configure and shardid.release.';
    END IF;
    PERFORM set_config('pg_shardid.part_' || number, '', false) FROM generate_subscripts(parts, 1) AS number;
    PERFORM set_config('check_function_bodies', callers_checks, true), set_config('search_path', callers_path, true);
END
$install$;
