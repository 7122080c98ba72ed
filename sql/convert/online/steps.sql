-- Running a step, one committed piece of work at a time. Each function here does the next piece, and says whether it
-- is done, or else what it waits for.

-- Removes a copy with its log and its trigger. Returns what was in the way, or null.
CREATE FUNCTION shardid._drop_copy(home regnamespace, source regclass, schema text, path text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._hold_definitions(source || ARRAY(SELECT shardid._tables_in(schema)));
    RETURN shardid._attempt(
        shardid._table_locks(ARRAY[source], 'ACCESS EXCLUSIVE'::text),
        ARRAY[format('DROP SCHEMA IF EXISTS %s CASCADE', schema),
              format('DELETE FROM %s.shardid_copies WHERE source::oid = %L::oid', home, source::oid)], path);
END $$;

-- Makes an empty copy and an empty log.
CREATE FUNCTION shardid._create_copy(home regnamespace, source regclass, names name[], path text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    schema CONSTANT text := 'shardid_copy_' || source::oid;
    owner CONSTANT regrole := shardid._owner_of('pg_class'::regclass, source::oid);
BEGIN
    PERFORM shardid._hold_definitions(ARRAY[source]);
    PERFORM shardid._execute(statement, path) FROM unnest(
        shardid._private_schema(schema, owner) || shardid._copy_definition(source, names, schema)
        || shardid._log_creation(source, schema, path)
        || ARRAY(SELECT shardid._privileges('ALL TABLES IN SCHEMA ' || schema, NULL::aclitem[],
                                            acldefault('r', owner), owner))) statement;
    EXECUTE format('INSERT INTO %s.shardid_copies (source, number, fingerprint, built) VALUES ($1, $1, $2, 0)', home)
    USING source, shardid._fingerprint(source, names, schema);
END $$;

-- Gives a table the trigger that writes its log. Returns what was in the way, or null.
CREATE FUNCTION shardid._start_log(home regnamespace, source regclass, schema text, path text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._hold_definitions(ARRAY[source]);
    RETURN shardid._attempt(shardid._table_locks(ARRAY[source], 'SHARE ROW EXCLUSIVE'::text), ARRAY[format($sql$
        CREATE TRIGGER shardid_capture AFTER INSERT OR UPDATE OR DELETE ON %2$s
            FOR EACH ROW EXECUTE FUNCTION %3$s.shardid_capture();
        ALTER TABLE %2$s ENABLE ALWAYS TRIGGER shardid_capture;
        UPDATE %1$s.shardid_copies SET fingerprint = fingerprint || shardid._capture_version(source)
        WHERE source::oid = %2$L::regclass::oid$sql$, home, source, schema)], path);
END $$;

-- The tables that need a copy, and with null for `names` those whose copy is no longer needed.
CREATE FUNCTION shardid._copy_work(job shardid._conversion) RETURNS TABLE (source regclass, names name[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    tbl CONSTANT regclass := job.keys[1].relation;
    home CONSTANT regnamespace := (SELECT shardid._enter_home(tbl) WHERE shardid._online_home(tbl) IS NOT NULL);
BEGIN
    RETURN QUERY
    SELECT coalesce(s.source, c.source), s.names
    FROM shardid._sources(shardid._narrow_columns(job.keys || job.also)) s
    FULL JOIN shardid._copies(home) c ON c.source = s.source ORDER BY 1;
END $$;

CREATE FUNCTION shardid._advance_copy(
    job shardid._conversion, step text, source regclass, names name[], OUT done boolean, OUT obstacle text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET row_security = off AS $$
DECLARE
    home CONSTANT regnamespace := shardid._enter_home(job.keys[1].relation);
    wanted CONSTANT boolean := names IS NOT NULL AND EXISTS (SELECT FROM pg_class WHERE oid = source);
    mirror CONSTANT boolean := step = 'swap';
    copy record;
    builds text[];
BEGIN
    done := false;
    SELECT * INTO copy FROM shardid._copies(home) c WHERE c.source = _advance_copy.source;
    IF NOT FOUND AND NOT wanted THEN
        done := true;
    ELSIF NOT FOUND THEN
        PERFORM shardid._create_copy(home, source, names, job.path);
    ELSIF NOT wanted OR copy.fingerprint <> shardid._fingerprint(source, names, copy.schema) THEN
        obstacle := shardid._drop_copy(home, source, copy.schema, job.path);
        IF wanted AND obstacle IS NULL THEN
            RAISE NOTICE 'table % was altered or rewritten, so it is copied again', source;
        END IF;
    ELSIF shardid._capture_version(source) = '' THEN
        obstacle := shardid._start_log(home, source, copy.schema, job.path);
    ELSIF copy.built < cardinality(shardid._copy_builds(source, copy.schema)) THEN
        builds := shardid._copy_builds(source, copy.schema);
        RAISE NOTICE 'copying %: part % of %', source, copy.built + 1, cardinality(builds);
        PERFORM shardid._execute(builds[copy.built + 1], job.path);
        -- A function may have been replaced since the step began.
        PERFORM shardid._check_rows(source, job.path) WHERE copy.built = 0;
        PERFORM shardid._record_work(home, source, copy.built + 1);
    ELSIF shardid._has_entries(copy.schema, '0'::xid8) OR mirror AND NOT shardid._is_mirrored(copy.schema) THEN
        SELECT * INTO done, obstacle FROM shardid._catch_up(source, copy.schema, mirror, job.path);
        PERFORM shardid._record_work(home, source, copy.built);
    ELSE
        done := true;
    END IF;
END $$;

-- Runs the next statement that the swap left. Returns what was in the way, or null.
CREATE FUNCTION shardid._run_remaining(home regnamespace, path text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    work record;
    obstacle text;
BEGIN
    SELECT * INTO work FROM shardid._remaining(home) ORDER BY place LIMIT 1;
    BEGIN
        IF work.locks IS NULL THEN
            PERFORM shardid._execute(work.statement, path);
        ELSE
            PERFORM shardid._hold_definitions(work.locks);
            obstacle := shardid._attempt(
                shardid._table_locks(work.locks, 'ACCESS EXCLUSIVE'::text), ARRAY[work.statement], path);
        END IF;
    EXCEPTION WHEN undefined_table OR undefined_object OR duplicate_object THEN
        RAISE WARNING 'the schema changed after the swap, so this is left out: %', work.statement
            USING DETAIL = SQLERRM;
    END;
    IF obstacle IS NULL THEN
        EXECUTE format('DELETE FROM %s.shardid_remaining WHERE statement = $1', home) USING work.statement;
    END IF;
    RETURN obstacle;
END $$;

-- Goes on after a swap until each partitioned table has its foreign keys again.
CREATE FUNCTION shardid._advance_adoption(tbl regclass, path text, OUT done boolean, OUT obstacle text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    home CONSTANT regnamespace := (SELECT shardid._enter_home(tbl) WHERE shardid._online_home(tbl) IS NOT NULL);
BEGIN
    done := NOT EXISTS (SELECT FROM shardid._remaining(home) WHERE locks IS NOT NULL);
    IF NOT done THEN
        obstacle := shardid._run_remaining(home, path);
    END IF;
END $$;

-- Does the next thing that the swap left, or removes the home after the last.
CREATE FUNCTION shardid._advance_validation(job shardid._conversion, OUT done boolean, OUT obstacle text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    home CONSTANT regnamespace := shardid._enter_home(job.keys[1].relation);
BEGIN
    done := NOT EXISTS (SELECT FROM shardid._remaining(home));
    IF done THEN
        EXECUTE format('DROP TABLE %1$s.shardid_copies, %1$s.shardid_remaining; DROP SCHEMA %1$s', home);
    ELSE
        obstacle := shardid._run_remaining(home, job.path);
    END IF;
END $$;

-- The end of a step, once its copies are up to date.
CREATE FUNCTION shardid._advance_step(job shardid._conversion, step text, OUT done boolean, OUT obstacle text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    done := true;
    IF step = 'swap' AND job.layout IS NOT NULL THEN
        obstacle := shardid._try_swap(job);
        done := obstacle IS NULL;
    ELSIF step = 'validate' AND shardid._online_home(job.keys[1].relation) IS NOT NULL THEN
        SELECT * INTO done, obstacle FROM shardid._advance_validation(job);
    END IF;
END $$;

-- Checks a step as its plan did, without the warnings. Only the first step begins a conversion.
CREATE FUNCTION shardid._begin_step(
    step text, tbl regclass, shard_id bigint, column_name name, layout @extschema@.id_layout, also text[],
    accept text[], path text)
RETURNS shardid._conversion
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET client_min_messages = error AS $$
DECLARE
    job shardid._conversion;
BEGIN
    IF step IS NULL OR step NOT IN ('copy', 'swap', 'validate') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('an online conversion has no step %L', step),
            HINT = 'The steps are ''copy'', ''swap'' and ''validate''.';
    END IF;
    job := shardid._checked_job(tbl, shard_id, column_name, layout, also, accept, path);
    IF step = 'validate' AND job.layout IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the online conversion of %s has not had its swap', tbl),
            HINT = 'Ask shardid.convert_online_plan for what is left.';
    ELSIF step = 'copy' AND shardid._online_home(tbl) IS NULL
          AND shardid._narrow_columns(job.keys || job.also) <> '{}' THEN
        PERFORM shardid._execute(statement, path) FROM unnest(shardid._home_creation(tbl)) statement;
    END IF;
    RETURN job;
END $$;

-- A procedure that commits can have no SET clause, so this one uses no operator and no unqualified name.
--- Runs one step of an online conversion, as shardid.convert_online_plan prints it: copy, swap or validate
CREATE PROCEDURE shardid.convert_online_step(
    step text, tbl regclass, shard_id bigint, column_name name DEFAULT NULL, layout @extschema@.id_layout DEFAULT NULL,
    also text[] DEFAULT NULL, accept text[] DEFAULT NULL)
LANGUAGE plpgsql AS $$
DECLARE
    job shardid._conversion;
    source pg_catalog.regclass;
    names pg_catalog.name[];
    table_name pg_catalog.text;
    done boolean;
    obstacle pg_catalog.text;
    attempts integer := 0;
BEGIN
    -- This fails at once inside a transaction block, which would keep the locks.
    COMMIT;
    job := shardid._begin_step(step, tbl, shard_id, column_name, layout, also, accept, shardid._callers_path());
    COMMIT;
    LOOP
        FOR source, names IN SELECT * FROM shardid._copy_work(job) LOOP
            LOOP
                SELECT * INTO done, obstacle FROM shardid._advance_copy(job, step, source, names);
                COMMIT;
                EXIT WHEN done;
                attempts := shardid._pause(tbl, obstacle, attempts);
                COMMIT;
            END LOOP;
        END LOOP;
        table_name := tbl::pg_catalog.text;
        SELECT * INTO done, obstacle FROM shardid._advance_step(job, step);
        -- A swap gives the table another OID.
        tbl := table_name::pg_catalog.regclass;
        COMMIT;
        EXIT WHEN done;
        attempts := shardid._pause(tbl, obstacle, attempts);
        COMMIT;
    END LOOP;
    LOOP
        SELECT * INTO done, obstacle FROM shardid._advance_adoption(tbl, (job).path);
        COMMIT;
        EXIT WHEN done;
        attempts := shardid._pause(tbl, obstacle, attempts);
        COMMIT;
    END LOOP;
END $$;
