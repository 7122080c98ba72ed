-- Adding the copy of a column, and filling it in committed batches. A procedure that commits can have
-- no SET clause, so those here use no operator or unqualified name, and leave the work to functions.

-- One attempt to add a column's copy, unless it is there.
CREATE FUNCTION shardid._try_add(tbl regclass, column_name name, path text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._hold_definitions(ARRAY[tbl]);
    IF shardid._has_shadow(tbl, column_name)
       OR NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = tbl AND attname = column_name AND shardid._is_narrow(atttypid)) THEN
        RETURN true;
    END IF;
    RETURN shardid._try(shardid._shadow_creation(tbl, column_name), path);
END $$;

-- The step of an online conversion that adds a column's copy.
CREATE PROCEDURE shardid._online_add(tbl regclass, column_name name) LANGUAGE plpgsql AS $$
DECLARE
    attempts pg_catalog.int4 := 0;
BEGIN
    -- This fails at once inside a transaction block, which would keep the lock.
    COMMIT;
    WHILE NOT shardid._try_add(tbl, column_name, shardid._callers_path()) LOOP
        COMMIT;
        attempts := shardid._pause(tbl, attempts);
    END LOOP;
END $$;

-- Whether the caller may set session_replication_role.
CREATE FUNCTION shardid._may_act_as_replica() RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM set_config('session_replication_role', current_setting('session_replication_role'), true);
    RETURN true;
EXCEPTION WHEN insufficient_privilege THEN
    RETURN false;
END $$;

-- The statements that keep a table's triggers and rules out of an UPDATE. An owner can switch them off and on again
-- within one transaction, so that no other ever sees them off.
CREATE FUNCTION shardid._silencers(tbl regclass, as_replica boolean) RETURNS TABLE (before text, after text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('ALTER TABLE %s DISABLE %s', tbl, named), format('ALTER TABLE %s %s %s', tbl, shardid._firing_mode(mode), named)
    FROM (
        -- The bit stands for UPDATE. With a list of columns, a trigger fires only for those, or for a generated one.
        SELECT format('TRIGGER %I', tgname), tgenabled FROM pg_trigger
        WHERE tgrelid = tbl AND NOT tgisinternal AND tgtype & 16 <> 0 AND tgname !~ '^~shardid_new_'
          AND (cardinality(tgattr) = 0 OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = tbl AND attnum = ANY (tgattr) AND attgenerated <> ''))
        UNION ALL
        SELECT format('RULE %I', rulename), ev_enabled FROM pg_rewrite WHERE ev_class = tbl AND ev_type = '2'
    ) firing (named, mode)
    WHERE mode IN ('A', CASE WHEN as_replica THEN 'R' ELSE 'O' END::"char")
$$;

-- The columns of a table that have a copy.
CREATE FUNCTION shardid._shadowed_columns(tbl regclass) RETURNS name[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = tbl AND attnum > 0 AND shardid._has_shadow(tbl, attname) ORDER BY attnum)
$$;

-- How many pages of a table the filling must visit. A row that is written from now on passes the trigger, so the pages
-- that there are now hold all the others.
CREATE FUNCTION shardid._pages_to_fill(tbl regclass) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._check_isolation();
    IF shardid._shadowed_columns(tbl) = '{}' THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('table %s has no new column to fill', tbl),
            HINT = 'An earlier step did not run, or the conversion is over. Ask shardid.convert_online_plan for what is left.';
    END IF;
    RETURN pg_relation_size(tbl) / current_setting('block_size')::bigint;
END $$;

-- The condition for the rows on some pages whose copies are still to fill. PostgreSQL 13 would read the whole table for
-- a range, so there each row is named. None takes under 28 bytes.
CREATE FUNCTION shardid._unfilled_on(tbl regclass, first bigint, beyond bigint) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    pages text := format('ctid >= ''(%s,0)'' AND ctid < ''(%s,0)''', first, beyond);
BEGIN
    IF current_setting('server_version_num')::int < 140000 THEN
        pages := format('ctid = ANY (%L::tid[])', ARRAY(
            SELECT '(' || p || ',' || r || ')'
            FROM generate_series(first, beyond - 1) p, generate_series(1, current_setting('block_size')::int / 28) r));
    END IF;
    RETURN (SELECT format('%s AND (%s)', pages, string_agg(format('%I IS DISTINCT FROM %I', shardid._shadow_name(c), c), ' OR '))
            FROM unnest(shardid._shadowed_columns(tbl)) c);
END $$;

-- The first of some pages that has a row to fill, or null.
CREATE FUNCTION shardid._first_unfilled(tbl regclass, first bigint, beyond bigint, path text) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (shardid._evaluate(format('SELECT pg_catalog.min(ctid) FROM ONLY %s WHERE %s', tbl, shardid._unfilled_on(tbl, first, beyond)), path)::point)[0];
END $$;

-- Gives a notice at each tenth of a table's pages.
CREATE FUNCTION shardid._report_filling(tbl regclass, was bigint, done bigint, pages bigint) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF done * 10 / pages > was * 10 / pages THEN
        RAISE NOTICE 'filled % of %', done * 100 / pages || '%', tbl;
    END IF;
END $$;

-- Fills the copies on some pages, and says where and when to go on. A batch holds its rows until it commits, so its
-- size follows the time that the last one took.
CREATE FUNCTION shardid._fill_batch(
    tbl regclass, pages bigint, path text, INOUT page bigint, INOUT size integer, INOUT attempts integer,
    OUT rest float8)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
DECLARE
    aim CONSTANT float8 := 0.02;
    most CONSTANT int := 32;
    as_replica CONSTANT boolean := shardid._may_act_as_replica();
    first bigint;
    last bigint := least(page + most, pages);
    statements text[];
    started timestamptz;
BEGIN
    PERFORM shardid._hold_definitions(ARRAY[tbl]);
    IF shardid._shadowed_columns(tbl) = '{}' THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('the online conversion of %s was cancelled', tbl);
    END IF;
    -- Pages with nothing to fill are passed over, because their time says nothing of what a batch takes.
    -- The very next one is asked first, which is cheaper and mostly enough.
    first := coalesce(shardid._first_unfilled(tbl, page, page + 1, path), shardid._first_unfilled(tbl, page, last, path));
    IF first IS NULL THEN
        PERFORM shardid._report_filling(tbl, page, last, pages);
        page := last;
        rest := 0;
        RETURN;
    END IF;
    last := least(first + size, pages);
    SELECT ARRAY[format('UPDATE ONLY %s SET %s WHERE %s', tbl,
                        string_agg(format('%I = %I', shardid._shadow_name(c), c), ', '), shardid._unfilled_on(tbl, first, last))]
    INTO statements FROM unnest(shardid._shadowed_columns(tbl)) c;
    SELECT array_agg(before) || statements || array_agg(after) INTO statements FROM shardid._silencers(tbl, as_replica);
    -- A change of this setting discards every cached plan, so it is made only where it has an effect.
    IF as_replica AND EXISTS (SELECT FROM shardid._silencers(tbl, current_setting('session_replication_role') = 'replica')) THEN
        PERFORM set_config('session_replication_role', 'replica', true);
    END IF;
    -- A batch that a crash loses is found again. Waiting for the disk would only hold the rows longer.
    PERFORM set_config('synchronous_commit', 'off', true);

    started := clock_timestamp();
    IF shardid._try(statements, path) THEN
        PERFORM shardid._report_filling(tbl, page, last, pages);
        page := last;
        attempts := 0;
        -- Writers that were held up get as much time again.
        rest := CASE WHEN cardinality(statements) > 1 THEN aim ELSE 0 END;
        -- The upper limit bounds a batch that follows pages with little to fill.
        size := greatest(1, least(size * 2, most, size * aim / greatest(extract(epoch FROM clock_timestamp() - started), 0.001)));
    ELSE
        attempts := shardid._pause(tbl, attempts);
        rest := 0;
        size := greatest(1, size / 2);
    END IF;
END $$;

-- The step of an online conversion that fills a table's copies.
CREATE PROCEDURE shardid._online_fill(tbl regclass) LANGUAGE plpgsql AS $$
DECLARE
    pages CONSTANT pg_catalog.int8 := shardid._pages_to_fill(tbl);
    page pg_catalog.int8 := 0;
    size pg_catalog.int4 := 1;
    attempts pg_catalog.int4 := 0;
    rest pg_catalog.float8;
BEGIN
    WHILE page OPERATOR(pg_catalog.<) pages LOOP
        SELECT * INTO page, size, attempts, rest FROM shardid._fill_batch(tbl, pages, shardid._callers_path(), page, size, attempts);
        COMMIT;
        PERFORM pg_catalog.pg_sleep(rest);
    END LOOP;
END $$;
