-- Brings a database of 0.1.0 to what a fresh 0.2.0 has.

-- Layouts of columns, and time.

CREATE FUNCTION @extschema@.id_to_prefixed(id bigint, prefix pg_catalog.text) RETURNS pg_catalog.text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_to_prefixed_wrapper';
COMMENT ON FUNCTION @extschema@.id_to_prefixed(bigint, pg_catalog.text) IS
    'The prefix, an underscore, and the base32 form in lower case';

CREATE FUNCTION @extschema@.id_from_prefixed(code pg_catalog.text, prefix pg_catalog.text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_from_prefixed_wrapper';
COMMENT ON FUNCTION @extschema@.id_from_prefixed(pg_catalog.text, pg_catalog.text) IS
    'The ID of a code that has this prefix';

CREATE FUNCTION shardid._planner_support(request pg_catalog.internal) RETURNS pg_catalog.internal
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'planner_support_wrapper';
COMMENT ON FUNCTION shardid._planner_support(pg_catalog.internal) IS 'Loads the library while a query is planned, and answers the planner';

ALTER FUNCTION @extschema@.id_time(bigint) SUPPORT shardid._planner_support;
ALTER FUNCTION @extschema@.id_time(bigint, @extschema@.id_layout) SUPPORT shardid._planner_support;
ALTER FUNCTION @extschema@.id_floor(pg_catalog.timestamptz, @extschema@.id_layout) SUPPORT shardid._planner_support;
ALTER FUNCTION @extschema@.id_decode(bigint, @extschema@.id_layout) SUPPORT shardid._planner_support;
ALTER FUNCTION @extschema@.id_json(bigint, @extschema@.id_layout) SUPPORT shardid._planner_support;
ALTER FUNCTION @extschema@.id_shard(bigint, @extschema@.id_layout) SUPPORT shardid._planner_support;
ALTER FUNCTION @extschema@.id_sequence(bigint, @extschema@.id_layout) SUPPORT shardid._planner_support;
ALTER FUNCTION @extschema@.otid_time(bigint) SUPPORT shardid._planner_support;
ALTER FUNCTION @extschema@.otid_floor(pg_catalog.timestamptz) SUPPORT shardid._planner_support;

CREATE FUNCTION shardid._id_bound(bound pg_catalog.timestamptz, comparison pg_catalog.text, layout @extschema@.id_layout)
    RETURNS bigint LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_bound_wrapper';
COMMENT ON FUNCTION shardid._id_bound(pg_catalog.timestamptz, pg_catalog.text, @extschema@.id_layout) IS
    'The first ID whose time is > or >= the bound, or the last whose time is < or <= it; null if there is none';

CREATE FUNCTION shardid._id_bound(bound pg_catalog.timestamp, comparison pg_catalog.text, layout @extschema@.id_layout)
    RETURNS bigint LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_bound_of_timestamp_wrapper';
COMMENT ON FUNCTION shardid._id_bound(pg_catalog.timestamp, pg_catalog.text, @extschema@.id_layout) IS
    'The bound on IDs for a time in the session''s time zone';

CREATE FUNCTION shardid._id_bound(bound pg_catalog.date, comparison pg_catalog.text, layout @extschema@.id_layout)
    RETURNS bigint LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_bound_of_date_wrapper';
COMMENT ON FUNCTION shardid._id_bound(pg_catalog.date, pg_catalog.text, @extschema@.id_layout) IS
    'The bound on IDs for a midnight in the session''s time zone';

CREATE FUNCTION shardid._implied(key pg_catalog.anyelement, condition boolean) RETURNS boolean
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT shardid._planner_support AS 'MODULE_PATHNAME', 'implied_wrapper';
COMMENT ON FUNCTION shardid._implied(pg_catalog.anyelement, boolean) IS
    'The condition, which an index on the key can serve and which row estimates leave out';

CREATE FUNCTION shardid._range_key(tbl pg_catalog.regclass) RETURNS pg_catalog.name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key name;
BEGIN
    IF tbl IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'tbl must not be null';
    END IF;
    SELECT attname INTO key FROM pg_partitioned_table JOIN pg_attribute ON (attrelid, attnum) = (partrelid, partattrs[0])
    WHERE partrelid = tbl::oid AND partstrat = 'r' AND partnatts = 1;
    IF NOT FOUND THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not partitioned by the range of one column', tbl),
            HINT = 'Create the table with PARTITION BY RANGE (id).';
    END IF;
    RETURN key;
END $$;
COMMENT ON FUNCTION shardid._range_key(pg_catalog.regclass) IS 'The column by whose ranges a table is partitioned';

CREATE FUNCTION shardid._partition_ranges(tbl pg_catalog.regclass)
RETURNS TABLE (part pg_catalog.regclass, kind pg_catalog."char", ids pg_catalog.int8range)
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT c.oid::regclass, c.relkind, int8range(substring(bound FROM 'FROM [(]''?(-?[0-9]+)')::bigint,
                                                 substring(bound FROM 'TO [(]''?(-?[0-9]+)')::bigint)
    FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid, pg_get_expr(c.relpartbound, 0::oid) bound
    WHERE inhparent = tbl::oid AND bound <> 'DEFAULT'
$$;
COMMENT ON FUNCTION shardid._partition_ranges(pg_catalog.regclass) IS 'The keys of each partition but the default one';

CREATE FUNCTION shardid._uncovered(wanted pg_catalog.int8range, covered pg_catalog.int8range[]) RETURNS SETOF pg_catalog.int8range
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH near AS (SELECT ids FROM unnest(covered) ids WHERE ids && wanted)
    SELECT int8range(start, least(upper(wanted), (SELECT min(lower(ids)) FROM near WHERE lower(ids) > start)))
    FROM (SELECT lower(wanted) UNION SELECT upper(ids) FROM near) starts (start)
    WHERE start <@ wanted AND NOT EXISTS (SELECT FROM near WHERE start <@ ids)
    ORDER BY start
$$;
COMMENT ON FUNCTION shardid._uncovered(pg_catalog.int8range, pg_catalog.int8range[]) IS 'The parts of a range that none of the others covers';

CREATE FUNCTION shardid._partition_name(tbl pg_catalog.regclass, stamp pg_catalog.text, taken pg_catalog.text[]) RETURNS pg_catalog.text
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    stem text;
    schema_id oid;
    suffix text := stamp;
    tries int := 1;
    qualified text;
BEGIN
    SELECT relname, relnamespace INTO stem, schema_id FROM pg_class WHERE oid = tbl::oid;
    LOOP
        WHILE octet_length(stem || suffix) > current_setting('max_identifier_length')::int LOOP
            stem := left(stem, -1);
        END LOOP;
        qualified := format('%s.%I', schema_id::regnamespace, stem || suffix);
        EXIT WHEN qualified <> ALL (taken) AND to_regclass(qualified) IS NULL AND to_regtype(qualified) IS NULL;
        tries := tries + 1;
        suffix := format('%s_%s', stamp, tries);
    END LOOP;
    RETURN qualified;
END $$;
COMMENT ON FUNCTION shardid._partition_name(pg_catalog.regclass, pg_catalog.text, pg_catalog.text[]) IS
    'A free name for a partition, quoted and with its schema';

CREATE FUNCTION shardid.keep_partitions_plan(
    tbl pg_catalog.regclass,
    unit pg_catalog.text,
    ahead pg_catalog.int4,
    keep pg_catalog.interval DEFAULT NULL
) RETURNS TABLE (statement pg_catalog.text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET jit = off AS $$
DECLARE
    most CONSTANT int := 10000;
    key CONSTANT name := shardid._range_key(tbl);
    layout CONSTANT @extschema@.id_layout := shardid.layout_of(tbl, key);
    max_id CONSTANT bigint := (SELECT d.max_id FROM shardid.describe(layout) d);
    period CONSTANT text := substring(lower(unit) FROM '^ *(?:1 +)?(hour|day|week|month)s? *$');
    width CONSTANT interval := '1 ' || period;
    table_owner CONSTANT name := (SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = tbl::oid);
    default_part CONSTANT regclass := (SELECT nullif(partdefid, 0::oid) FROM pg_partitioned_table WHERE partrelid = tbl::oid);
    covered CONSTANT int8range[] := ARRAY(SELECT ids FROM shardid._partition_ranges(tbl));
    names text[] := '{}';
    start timestamptz;
    missing int8range;
    occupied boolean;
BEGIN
    IF unit IS NULL OR ahead IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = format('%s must not be null', CASE WHEN unit IS NULL THEN 'unit' ELSE 'ahead' END);
    ELSIF period IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('unit "%s" is not known', unit),
            HINT = 'Write ''hour'', ''day'', ''week'' or ''month''.';
    ELSIF ahead NOT BETWEEN 0 AND most THEN
        RAISE invalid_parameter_value USING MESSAGE = format('ahead %s is out of range', ahead),
            HINT = format('Give the number of partitions after the present one, from 0 to %s.', most);
    ELSIF now() - keep > now() THEN
        RAISE invalid_parameter_value USING MESSAGE = format('keep %s is out of range', keep),
            HINT = 'Give how long rows are kept, such as ''30 days'', or leave it out to keep them all.';
    END IF;

    FOR start, missing IN
        SELECT since, gap FROM generate_series(date_trunc(period, now()), now() + ahead * width + width, width) WITH ORDINALITY s (since, n),
            shardid._uncovered(int8range(@extschema@.id_floor(since, layout), @extschema@.id_floor(since + width, layout)), covered) gap
        WHERE n <= ahead + 1 ORDER BY gap
    LOOP
        IF default_part IS NOT NULL THEN
            EXECUTE format('SELECT EXISTS (SELECT FROM %1$s WHERE %2$I >= $1 AND %2$I < $2)', default_part, key)
            INTO occupied USING lower(missing), upper(missing);
        END IF;
        IF occupied THEN
            -- Moving them would fire the triggers and cascades of a DELETE.
            RAISE WARNING 'no partition of % is made for %, since % holds rows of that time', tbl, start, default_part
                USING HINT = 'They stay there, and never expire. Raise ahead, or run keep_partitions more often.';
            CONTINUE;
        END IF;
        names := shardid._partition_name(tbl, to_char(start, CASE period WHEN 'hour' THEN '_YYYYMMDD_HH24' ELSE '_YYYYMMDD' END), names) || names;
        statement := format('CREATE TABLE %s PARTITION OF %s FOR VALUES FROM (%s) TO (%s)', names[1], tbl, lower(missing), upper(missing));
        IF table_owner <> current_user THEN
            statement := format('%s; ALTER TABLE %s OWNER TO %I', statement, names[1], table_owner);
        END IF;
        RETURN NEXT;
    END LOOP;

    -- A partition that a foreign key refers to must be detached first, which checks that no row does.
    RETURN QUERY
        SELECT CASE WHEN EXISTS (SELECT FROM pg_constraint WHERE confrelid = p.part::oid AND conparentid <> 0 AND conrelid <> p.part::oid)
                    THEN format('ALTER TABLE %s DETACH PARTITION %s; ', tbl, p.part) ELSE '' END || format('DROP TABLE %s', p.part)
        FROM shardid._partition_ranges(tbl) p,
             date_trunc(period, @extschema@.id_time(least(greatest(lower(p.ids), 0::bigint), max_id), layout)) since
        WHERE lower(p.ids) > 0 AND p.kind <> 'f' AND since + width <= now() - keep
          AND p.ids = int8range(@extschema@.id_floor(since, layout), @extschema@.id_floor(since + width, layout))
        ORDER BY since;
END $$;
COMMENT ON FUNCTION shardid.keep_partitions_plan(pg_catalog.regclass, pg_catalog.text, pg_catalog.int4, pg_catalog.interval) IS
    'The statements that keep_partitions would run';

CREATE FUNCTION shardid.keep_partitions(
    tbl pg_catalog.regclass,
    unit pg_catalog.text,
    ahead pg_catalog.int4,
    keep pg_catalog.interval DEFAULT NULL
) RETURNS TABLE (statement pg_catalog.text) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    cause text;
BEGIN
    PERFORM shardid._range_key(tbl);
    IF NOT pg_has_role((SELECT relowner FROM pg_class WHERE oid = tbl::oid), 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s to keep its partitions', tbl);
    END IF;
    -- This makes a second caller wait, and no reader or writer.
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', tbl);
    -- Unlike a query of the catalogs, pg_partition_tree sees past the transaction's snapshot.
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        IF ARRAY(SELECT relid::oid FROM pg_partition_tree(tbl) WHERE parentrelid = tbl ORDER BY 1)
            <> ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = tbl::oid ORDER BY 1)
        THEN
            RAISE serialization_failure USING MESSAGE = format('the partitions of %s changed after this transaction began', tbl),
                HINT = 'Run it again.';
        END IF;
    END IF;

    FOREACH statement IN ARRAY ARRAY(SELECT p.statement FROM shardid.keep_partitions_plan(tbl, unit, ahead, keep) p) LOOP
        BEGIN
            EXECUTE statement;
            RETURN NEXT;
        -- One partition that is in use must not keep the others from being made.
        EXCEPTION WHEN dependent_objects_still_exist OR foreign_key_violation OR check_violation THEN
            GET STACKED DIAGNOSTICS cause = PG_EXCEPTION_DETAIL;
            RAISE WARNING 'passed over: %', statement USING DETAIL = concat_ws(': ', SQLERRM, nullif(cause, '')),
                HINT = 'The next run tries it again.';
        END;
    END LOOP;
END $$;
COMMENT ON FUNCTION shardid.keep_partitions(pg_catalog.regclass, pg_catalog.text, pg_catalog.int4, pg_catalog.interval) IS
    'Makes the partitions for now and ahead, drops those that ended more than keep ago, and returns the statements';

CREATE FUNCTION shardid._begin_late_ids(tbl pg_catalog.regclass, column_name pg_catalog.name) RETURNS pg_catalog.text[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key CONSTANT name := shardid._id_column(tbl, column_name);
    whole CONSTANT regclass := coalesce(pg_partition_root(tbl), tbl);
BEGIN
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE feature_not_supported USING
            MESSAGE = format('id_at cannot run at isolation level %s', upper(current_setting('transaction_isolation'))),
            DETAIL = 'It would not see the rows that were committed after the transaction began.',
            HINT = 'Call it after BEGIN ISOLATION LEVEL READ COMMITTED.';
    ELSIF row_security_active(whole) THEN
        RAISE insufficient_privilege USING MESSAGE = format('row-level security may hide IDs of %s', whole),
            HINT = 'Call id_at as a role that sees every row, or from a SECURITY DEFINER function of such a role.';
    END IF;
    PERFORM pg_advisory_xact_lock(hashtext('shardid.id_at'), whole::oid::int);
    RETURN (
        SELECT ARRAY[whole::oid::text, key::text, d.layout::text, d.shard_bits::text, d.sequence_bits::text,
                     format('%s.%s', attrelid, attnum)]
        FROM shardid.describe(shardid.layout_of(tbl, key)) d, pg_attribute WHERE attrelid = whole::oid AND attname = key);
END $$;
COMMENT ON FUNCTION shardid._begin_late_ids(pg_catalog.regclass, pg_catalog.name) IS
    'Takes the turn of a table, and returns what id_at needs to know of its column';

CREATE FUNCTION shardid.id_at(
    tbl pg_catalog.regclass,
    created_at pg_catalog.timestamptz,
    shard_id pg_catalog.int8,
    column_name pg_catalog.name DEFAULT NULL
) RETURNS pg_catalog.int8 LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- Reading the catalogs takes longer than all the rest, so a statement does it once. The facts are: 1 the
    -- table, 2 the column, 3 its layout, 4 and 5 the bits of shard and sequence, 6 its label in the notes,
    -- 7 what was asked, 8 the last shard, and 9 that shard's first ID that is too recent.
    asked CONSTANT text := format('%s %L %s', tbl::oid, column_name, statement_timestamp());
    facts text[] := nullif(current_setting('shardid_id_at.facts', true), '');
    layout @extschema@.id_layout;
    per_ms bigint;
    next_ms bigint;
    issued bigint;
    too_recent bigint;
    first_ms bigint;
    this_ms bigint;
    id bigint;
    taken bigint;
    setting text;
    label text;
    notes text;
BEGIN
    IF created_at IS NULL OR shard_id IS NULL THEN
        RAISE null_value_not_allowed USING
            MESSAGE = format('%s must not be null', CASE WHEN created_at IS NULL THEN 'created_at' ELSE 'shard_id' END);
    ELSIF facts[7] IS DISTINCT FROM asked THEN
        facts := shardid._begin_late_ids(tbl, column_name) || asked;
    END IF;
    layout := facts[3];
    per_ms := 1::bigint << facts[5]::int;
    next_ms := per_ms << facts[4]::int;
    first_ms := @extschema@.id_make(created_at, shard_id, 0::bigint, layout);

    -- Once the counter has issued an ID, it issues none below it, whatever the clock does.
    IF facts[8] IS DISTINCT FROM shard_id::text THEN
        issued := CASE facts[3] WHEN '41/0/22@1970-01-01' THEN @extschema@.otid_generate()::bigint
                                ELSE @extschema@.next_id(shard_id, layout) END;
        facts[8] := shard_id;
        facts[9] := least(issued - issued % next_ms, @extschema@.id_floor(now(), layout));
        PERFORM set_config('shardid_id_at.facts', facts::text, true);
    END IF;
    too_recent := facts[9];

    -- A note on a millisecond says up to which ID, of it or a later one, none is free. They are
    -- spread over 256 settings, which keeps each short.
    id := first_ms;
    LOOP
        IF id >= too_recent THEN
            RAISE invalid_parameter_value USING MESSAGE = format('created_at %s is too recent', created_at),
                DETAIL = CASE WHEN id > first_ms THEN 'Every ID from then until now is taken.'
                              ELSE 'The generator may still issue IDs of that time.' END,
                HINT = 'For the present, leave the ID to the column''s default.';
        END IF;
        this_ms := id - id % per_ms;
        notes := current_setting('shardid_id_at.notes_' || (hashint8(this_ms) & 255), true);
        taken := nullif(split_part(split_part(notes, format(' %s:%s=', facts[6], this_ms), 2), ' ', 1), '');
        IF taken >= id THEN
            id := taken + 1 + CASE (taken + 1) % per_ms WHEN 0 THEN next_ms - per_ms ELSE 0 END;
            CONTINUE WHEN id >= this_ms + per_ms;
        END IF;
        FOR taken IN EXECUTE format('SELECT %2$I FROM %1$s WHERE %2$I BETWEEN $1 AND $2 ORDER BY 1', facts[1]::oid::regclass, facts[2])
            USING id, this_ms + per_ms - 1
        LOOP
            EXIT WHEN taken > id;
            id := taken + 1;
        END LOOP;
        EXIT WHEN id < this_ms + per_ms;
        id := this_ms + next_ms;
    END LOOP;

    FOREACH this_ms IN ARRAY CASE this_ms WHEN first_ms THEN ARRAY[this_ms] ELSE ARRAY[first_ms, this_ms] END LOOP
        setting := 'shardid_id_at.notes_' || (hashint8(this_ms) & 255);
        label := format(' %s:%s=', facts[6], this_ms);
        notes := coalesce(current_setting(setting, true), '');
        notes := replace(notes, label || split_part(split_part(notes, label, 2), ' ', 1), '');
        notes := set_config(setting, label || id || notes, true);
    END LOOP;
    RETURN id;
END $$;
COMMENT ON FUNCTION shardid.id_at(pg_catalog.regclass, pg_catalog.timestamptz, pg_catalog.int8, pg_catalog.name) IS
    'An ID of a past time that no row of the table has, for a row that this transaction inserts';

CREATE FUNCTION shardid._layout_or_null(typed pg_catalog.text) RETURNS @extschema@.id_layout
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT layout FROM shardid.describe(typed::@extschema@.id_layout));
EXCEPTION WHEN invalid_text_representation THEN
    RETURN NULL;
END $$;
COMMENT ON FUNCTION shardid._layout_or_null(pg_catalog.text) IS 'The layout of a text, or null if it is none';

CREATE FUNCTION shardid._returned_literal(signature pg_catalog.text) RETURNS pg_catalog.text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
    SELECT substring(regexp_replace(body, '[[:space:];]+', ' ', 'g') FROM
        '(?i)^ ?(?:BEGIN (?:ATOMIC )?)?(?:SELECT|RETURN) [(]?''([^'']*)''(?:::text[)])?(?:::[^ ''|]+)?(?: AS [^ ]+)?(?: END)? ?$')
    FROM pg_proc p,
         coalesce(nullif(p.prosrc, ''), substring(pg_get_functiondef(p.oid) FROM '(?:BEGIN ATOMIC|RETURN ).*')) body
    WHERE p.prorettype = '@extschema@.id_layout'::regtype::oid AND p.pronargs = 0 AND p.provolatile = 'i'
      AND p.prokind = 'f' AND p.oid::regprocedure::text = signature
$$;
COMMENT ON FUNCTION shardid._returned_literal(pg_catalog.text) IS
    'The layout that a function names, if returning it is all that the function does';

CREATE FUNCTION shardid._read_default(expression pg_catalog.pg_node_tree)
RETURNS TABLE (shard_id pg_catalog.int4, layout @extschema@.id_layout)
LANGUAGE plpgsql STABLE STRICT ROWS 1 SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
DECLARE
    number CONSTANT text := '[(]*''?([0-9]{1,10})''?(?:[)]*::(?:smallint|integer|bigint))+';
    named_layout CONSTANT text := '(?:[(]?''([^'']*)''(?:::text[)])?::id_layout|((?:[^ "(),]|"[^"]*")+[(][)]))';
    closing CONSTANT text := '[)](?:[)]::[^()]+)*$';
    -- Only the outermost call counts, and printed SQL does not show which that is.
    called regprocedure := substring(expression::text FROM '^(?:[{](?:COERCETODOMAIN|RELABELTYPE) :arg )*[{]FUNCEXPR :funcid ([0-9]+) ')::oid;
    arguments text;
    found_layout text[];
    shard bigint;
BEGIN
    IF called IN ('@extschema@.otid_generate()'::regprocedure, '@extschema@.otid_generate(timestamptz)'::regprocedure) THEN
        layout := '41/0/22@1970-01-01';
    ELSIF called IN ('@extschema@.next_id()'::regprocedure, '@extschema@.next_id(bigint)'::regprocedure) THEN
        layout := 'instagram';
    ELSIF called IS DISTINCT FROM '@extschema@.next_id(bigint, @extschema@.id_layout)'::regprocedure THEN
        RETURN;
    END IF;

    arguments := substring(replace(pg_get_expr(expression, 0::oid), '@extschema@.id_layout'::regtype::text, 'id_layout')
                           FROM '[.]next_id[(](.*)');
    IF layout IS NULL THEN
        found_layout := coalesce(regexp_match(arguments, '^layout => ' || named_layout || ', '),
                                 regexp_match(arguments, ', (?:layout => )?' || named_layout || closing));
        layout := shardid._layout_or_null(coalesce(found_layout[1], shardid._returned_literal(found_layout[2])));
    END IF;
    shard := coalesce(substring(arguments FROM '^(?:shard_id => )?' || number || '(?:, |' || closing || ')'),
                      substring(arguments FROM ', shard_id => ' || number || closing));
    shard_id := CASE WHEN shard <= 2147483647 THEN shard END;
    RETURN NEXT;
END $$;
COMMENT ON FUNCTION shardid._read_default(pg_catalog.pg_node_tree) IS
    'The shard and the layout of a default, or no row if it is not a call of a generator';

CREATE FUNCTION shardid._read_column(tbl pg_catalog.regclass, column_name pg_catalog.name)
RETURNS TABLE (shard_id pg_catalog.int4, layout @extschema@.id_layout)
LANGUAGE plpgsql STABLE STRICT ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    type_id oid;
    expression pg_node_tree;
    arguments text[];
BEGIN
    SELECT a.atttypid, coalesce(d.adbin, t.typdefaultbin) INTO type_id, expression
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    WHERE a.attrelid = tbl::oid AND a.attname = column_name;
    RETURN QUERY SELECT * FROM shardid._read_default(expression);
    IF FOUND THEN
        RETURN;
    END IF;

    -- Triggers fire in the order of their names. Each argument is stored with a zero byte after it.
    FOR arguments IN
        SELECT ARRAY(SELECT convert_from(decode(hex[1], 'hex'), getdatabaseencoding())
                     FROM regexp_matches(encode(tgargs, 'hex'), '((?:[1-9a-f].|0[1-9a-f])*)00', 'g') hex)
        FROM pg_trigger WHERE tgrelid = tbl::oid AND tgfoid = '@extschema@.next_id_trigger()'::regprocedure::oid
        ORDER BY tgname
    LOOP
        IF arguments[1] = column_name::text THEN
            RETURN QUERY SELECT CASE WHEN btrim(arguments[3]) = '1' THEN 0 END,
                                shardid._layout_or_null(coalesce(arguments[4], 'instagram'));
            RETURN;
        END IF;
    END LOOP;

    WHILE type_id NOT IN (0, '@extschema@.otid'::regtype::oid) LOOP
        type_id := (SELECT typbasetype FROM pg_type WHERE oid = type_id);
    END LOOP;
    IF type_id <> 0 THEN
        RETURN QUERY SELECT NULL::integer, '41/0/22@1970-01-01'::@extschema@.id_layout;
    ELSE
        -- A partition that was attached need not have the default that fills it.
        RETURN QUERY SELECT above.* FROM pg_class c JOIN pg_inherits i ON i.inhrelid = c.oid,
                                         shardid._read_column(i.inhparent::regclass, column_name) above
                     WHERE c.oid = tbl::oid AND c.relispartition;
    END IF;
END $$;
COMMENT ON FUNCTION shardid._read_column(pg_catalog.regclass, pg_catalog.name) IS
    'The shard and the layout of a column, or no row if nothing says that it holds IDs';

CREATE VIEW shardid.id_columns AS
    SELECT c.oid::pg_catalog.regclass AS tbl, a.attname AS column_name, filled.shard_id, filled.layout
    FROM pg_catalog.pg_class c
    JOIN pg_catalog.pg_attribute a ON a.attrelid OPERATOR(pg_catalog.=) c.oid
    JOIN pg_catalog.pg_type t ON t.oid OPERATOR(pg_catalog.=) a.atttypid,
    shardid._read_column(c.oid::pg_catalog.regclass, a.attname) filled
    WHERE c.relkind OPERATOR(pg_catalog.=) ANY ('{r,p,f}'::pg_catalog."char"[])
      -- A domain has the output function of the type under it.
      AND t.typoutput::pg_catalog.oid OPERATOR(pg_catalog.=) 'pg_catalog.int8out'::pg_catalog.regproc::pg_catalog.oid;
COMMENT ON VIEW shardid.id_columns IS 'The columns that hold IDs or OTIDs, with their shards and layouts';
GRANT SELECT ON shardid.id_columns TO PUBLIC;

CREATE FUNCTION shardid._id_column(tbl pg_catalog.regclass, column_name pg_catalog.name) RETURNS pg_catalog.name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    keys name[];
    holding_ids name[];
BEGIN
    IF tbl IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'tbl must not be null';
    ELSIF NOT EXISTS (SELECT FROM pg_class WHERE oid = tbl::oid) THEN
        RAISE undefined_table USING MESSAGE = format('relation with OID %s does not exist', tbl::oid);
    ELSIF NOT EXISTS (SELECT FROM pg_class WHERE oid = tbl::oid AND relkind IN ('r', 'p', 'f')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', tbl),
            HINT = 'Name the table that holds the rows.';
    ELSIF column_name IS NOT NULL THEN
        IF NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = tbl::oid AND attname = column_name AND NOT attisdropped) THEN
            RAISE undefined_column USING MESSAGE = format('column "%s" of table %s does not exist', column_name, tbl),
                HINT = 'Give the name as it is stored, without double quotes.';
        END IF;
        RETURN column_name;
    END IF;

    SELECT array_agg(attname ORDER BY attnum),
           array_agg(attname) FILTER (WHERE EXISTS (SELECT FROM shardid._read_column(tbl, attname)))
    INTO keys, holding_ids
    FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
    WHERE conrelid = tbl::oid AND contype = 'p';
    IF keys IS NULL THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('table %s has no primary key', tbl),
            HINT = 'Name the column with column_name.';
    ELSIF cardinality(keys) > 1 AND cardinality(holding_ids) IS DISTINCT FROM 1 THEN
        RAISE ambiguous_column USING MESSAGE = format('table %s has a composite primary key', tbl),
            DETAIL = format('Its columns are %s.', array_to_string(keys, ', ')),
            HINT = 'Name the one that holds the IDs with column_name.';
    END IF;
    RETURN coalesce(holding_ids[1], keys[1]);
END $$;
COMMENT ON FUNCTION shardid._id_column(pg_catalog.regclass, pg_catalog.name) IS
    'The named column, or else the column of the primary key that holds IDs';

CREATE FUNCTION shardid.layout_of(tbl pg_catalog.regclass, column_name pg_catalog.name DEFAULT NULL)
RETURNS @extschema@.id_layout LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key CONSTANT name := shardid._id_column(tbl, column_name);
    told @extschema@.id_layout;
BEGIN
    SELECT layout INTO told FROM shardid._read_column(tbl, key);
    IF told IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot tell the layout of column %I of %s', key, tbl),
            DETAIL = CASE WHEN FOUND THEN 'The layout in its default or trigger is computed, or is not valid.'
                          ELSE 'It is no OTID, its default is not a call of next_id, and next_id_trigger does not fill it.' END,
            HINT = 'Give it a default that names the layout, such as next_id(5, ''41/13/10@2026-01-01'').';
    END IF;
    RETURN told;
END $$;
COMMENT ON FUNCTION shardid.layout_of(pg_catalog.regclass, pg_catalog.name) IS 'The layout of a column''s IDs';

-- Calls that cover every counter, and a status that walks them once.
CREATE FUNCTION shardid.advance_all(margin pg_catalog.interval) RETURNS pg_catalog.void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'advance_all_wrapper';
COMMENT ON FUNCTION shardid.advance_all(pg_catalog.interval) IS
    'Puts every counter, known here or not, that far past both the clock and where it is';

CREATE FUNCTION shardid.rewind_all()
    RETURNS TABLE (shard_id integer, kind pg_catalog.text, since pg_catalog.timestamptz, until pg_catalog.timestamptz)
    LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 100 AS 'MODULE_PATHNAME', 'rewind_all_wrapper';
COMMENT ON FUNCTION shardid.rewind_all() IS
    'Brings every counter back from the future, and returns the times whose IDs could come again';

-- Unlike a query, it keeps no lock on shardid.fences, which a VACUUM FULL would queue behind.
CREATE FUNCTION shardid._read_counters()
    RETURNS TABLE (
        shard_id integer, counter_ms bigint, ceiling_ms bigint, lead_ms bigint,
        clock_behind boolean, listed boolean, fenced boolean, generation bigint)
    LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 100 AS 'MODULE_PATHNAME', 'read_counters_wrapper';
COMMENT ON FUNCTION shardid._read_counters() IS 'The counters that are in use or have a fence, and that of OTIDs';

CREATE OR REPLACE FUNCTION shardid._status()
    RETURNS TABLE (
        shard_id integer, kind pg_catalog.text, state pg_catalog.text, lead interval,
        counter_time pg_catalog.timestamptz, ceiling pg_catalog.timestamptz, generation bigint)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE ROWS 100 SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
    SELECT shard_id,
           CASE WHEN shard_id IS NULL THEN 'otid' ELSE 'shard' END,
           CASE WHEN counter.fenced THEN 'fenced'
                WHEN NOT counter.listed THEN 'not_listed'
                WHEN counter.clock_behind THEN 'clock_behind'
                ELSE 'ok' END,
           justify_hours(counter.lead_ms::float8 * interval '1 ms'),
           -- A sequence that was never written holds 1.
           CASE WHEN counter.counter_ms > 1 THEN timestamptz 'epoch' + counter.counter_ms::float8 * interval '1 ms' END,
           CASE WHEN counter.ceiling_ms > 1 THEN timestamptz 'epoch' + counter.ceiling_ms::float8 * interval '1 ms' END,
           counter.generation
    FROM shardid._read_counters() AS counter
    ORDER BY shard_id
$$;
DROP FUNCTION shardid._shards_in_use(), shardid._read_counter(integer);

-- Roles, privileges and restores. This section stays last.

CREATE FUNCTION shardid._attach(sequence pg_catalog.regclass) RETURNS pg_catalog.void
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'attach_wrapper';
COMMENT ON FUNCTION shardid._attach(pg_catalog.regclass) IS 'Makes DROP SCHEMA shardid take a sequence with it';

-- A dump has a counter as a plain CREATE SEQUENCE. This adds what src/pg/create_sequence.rs does beyond that.
CREATE FUNCTION shardid.attach_sequences() RETURNS integer
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    counter record;
    writer text;
    attached integer := 0;
BEGIN
    FOR counter IN
        SELECT oid::regclass AS sequence, relowner, relacl
        FROM pg_class
        WHERE relnamespace = 'shardid'::regnamespace::oid AND relkind = 'S'
          AND relname ~ '^(shard_[0-9]+|otid_counter|all_shards_copy)$'
          AND NOT EXISTS (
              SELECT FROM pg_depend
              WHERE (classid, objid, refobjid, deptype) = (pg_class.tableoid, pg_class.oid, relnamespace, 'a'))
    LOOP
        PERFORM shardid._attach(counter.sequence);
        attached := attached + 1;
        CONTINUE WHEN NOT pg_has_role(counter.relowner, 'USAGE');

        -- Default privileges are meant for the application's sequences.
        FOR writer IN
            SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
            FROM (SELECT grantee, privilege_type FROM aclexplode(counter.relacl)
                  INTERSECT
                  SELECT grantee, privilege_type FROM pg_default_acl, aclexplode(defaclacl)
                  WHERE defaclobjtype = 'S' AND defaclnamespace IN (0, 'shardid'::regnamespace::oid)) AS by_default
            WHERE grantee <> counter.relowner AND privilege_type <> 'SELECT'
        LOOP
            EXECUTE format('REVOKE USAGE, UPDATE ON SEQUENCE %s FROM %s CASCADE', counter.sequence, writer);
        END LOOP;
        -- A restore may leave privileges out, and dumps of 0.1.0 lack this one for all_shards_copy.
        IF NOT has_sequence_privilege('public', counter.sequence::oid, 'SELECT') THEN
            EXECUTE format('GRANT SELECT ON SEQUENCE %s TO PUBLIC', counter.sequence);
        END IF;
    END LOOP;
    RETURN attached;
END
$$;
COMMENT ON FUNCTION shardid.attach_sequences() IS
    'Makes restored counters like those that a first use creates, and returns how many there were';

CREATE FUNCTION shardid._is_owner() RETURNS boolean
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT pg_has_role(nspowner, 'USAGE') OR pg_has_role(extowner, 'USAGE')
    FROM pg_namespace, pg_extension WHERE nspname = 'shardid' AND extname = 'pg_shardid'
$$;
COMMENT ON FUNCTION shardid._is_owner() IS 'Whether the caller owns the extension or schema shardid';

-- A restore fills fences after it has created the sequences, even if with no rows.
CREATE FUNCTION shardid._attach_restored() RETURNS pg_catalog.trigger
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF shardid._is_owner() AND NOT EXISTS (SELECT FROM shardid.fences) THEN
        PERFORM shardid.attach_sequences();
    END IF;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION shardid._attach_restored() IS 'Attaches the counters that a restore has created';

CREATE TRIGGER attach_restored BEFORE INSERT ON shardid.fences
    FOR EACH STATEMENT EXECUTE FUNCTION shardid._attach_restored();
ALTER TABLE shardid.fences ENABLE ALWAYS TRIGGER attach_restored;
COMMENT ON TRIGGER attach_restored ON shardid.fences IS 'Attaches the counters that a restore has created';

-- The owners must write to fences, to restore it and to hand shards over. A grant would not follow
-- a change of owner, and a table of their own could run their triggers as whoever calls release.
-- So privileges.sql grants the columns to PUBLIC, and a constraint decides who may write. Unlike a
-- trigger, it holds while a bulk load has triggers disabled.
CREATE FUNCTION shardid._check_fences_writer() RETURNS boolean
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF shardid._is_owner() OR has_table_privilege('shardid.fences', 'INSERT, UPDATE') THEN
        RETURN true;
    END IF;
    RAISE insufficient_privilege USING
        MESSAGE = 'permission denied for table fences',
        DETAIL = 'Only the owner of extension pg_shardid may hand a shard over.';
END
$$;
COMMENT ON FUNCTION shardid._check_fences_writer() IS 'Lets only the owners write to shardid.fences';

ALTER TABLE shardid.fences ADD CONSTRAINT fences_writer_check CHECK (shardid._check_fences_writer());
COMMENT ON CONSTRAINT fences_writer_check ON shardid.fences IS 'Lets only the owners write';

-- This comes last, and leaves no role in a privilege that a script made. Then REASSIGN OWNED and
-- DROP ROLE have nothing to miss. Role 10 is the bootstrap superuser, who cannot be dropped.
SET LOCAL search_path = pg_catalog, pg_temp;

SELECT shardid.attach_sequences();

DO $$
DECLARE
    schema pg_namespace := (SELECT pg_namespace FROM pg_namespace WHERE nspname = 'shardid');
    members oid[] := ARRAY(
        SELECT pg_class.oid
        FROM pg_class JOIN pg_depend ON (classid, objid, deptype) = (pg_class.tableoid, pg_class.oid, 'e')
        WHERE relnamespace = schema.oid AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_shardid'));
    statement text;
BEGIN
    -- Of what default privileges or an earlier script granted, only reading stays.
    FOR statement IN
        SELECT format('REVOKE %s ON %s FROM %s CASCADE', privilege_type, object,
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM (SELECT oid::regclass::text, grantee, privilege_type
              FROM pg_class JOIN pg_init_privs ON (classoid, objoid, objsubid) = (pg_class.tableoid, oid, 0),
                   aclexplode(initprivs)
              WHERE oid = ANY (members) AND grantee <> relowner AND privilege_type <> 'SELECT'
              UNION
              SELECT 'SCHEMA shardid', grantee, privilege_type
              FROM pg_default_acl, aclexplode(defaclacl)
              WHERE defaclobjtype = 'n' AND grantee <> schema.nspowner AND privilege_type = 'CREATE'
             ) AS granted (object, grantee, privilege_type)
        WHERE grantee = 0 OR grantee IN (SELECT oid FROM pg_roles)
    LOOP
        EXECUTE statement;
    END LOOP;

    -- A superuser who created the extension may leave too. What a lesser role owns must stay theirs.
    FOR statement IN
        SELECT format('ALTER TABLE %s OWNER TO %I', pg_class.oid::regclass, pg_get_userbyid(10))
        FROM pg_class JOIN pg_roles ON pg_roles.oid = relowner
        WHERE pg_class.oid = ANY (members) AND relkind IN ('r', 'v') AND rolsuper
    LOOP
        EXECUTE statement;
    END LOOP;
    EXECUTE format('ALTER SEQUENCE shardid.all_shards OWNER TO %I', pg_get_userbyid(schema.nspowner));
    -- Constraint fences_writer_check narrows this. A grant on the whole table would let anyone lock it.
    GRANT INSERT (shard_id, generation, fenced, ceiling_ms), UPDATE (generation, fenced, ceiling_ms)
        ON shardid.fences TO PUBLIC;

    -- Each GRANT in a script copies its object's privileges to pg_init_privs, even for an object that
    -- is no member, and pg_dump prints only how they differ since. Before PostgreSQL 17 that copy
    -- follows no change of owner and no DROP ROLE. No command corrects it.
    WITH object (class, id, is_fixed) AS (
        SELECT tableoid, oid, relowner = 10 AND relkind <> 'S'
        FROM pg_class WHERE oid = ANY (members) OR (relnamespace = schema.oid AND relkind = 'S')
        UNION ALL
        SELECT 'pg_namespace'::regclass::oid, schema.oid, false
    ), corrected AS (
        UPDATE pg_init_privs SET initprivs = acldefault('r', 10) || makeaclitem(0, 10, 'SELECT', false)
        FROM object WHERE (classoid, objoid, objsubid) = (class, id, 0) AND is_fixed
    ), forgotten AS (
        DELETE FROM pg_init_privs USING object WHERE (classoid, objoid) = (class, id) AND NOT is_fixed
    )
    DELETE FROM pg_shdepend USING object, pg_database
    WHERE datname = current_database() AND (dbid, classid, objid, deptype) = (pg_database.oid, class, id, 'i');
END
$$;

-- PostgreSQL reads an untyped argument as text where it can, so id_decode($1) prefers pg_hashids' function.
DO $$
DECLARE
    namesakes text := (
        WITH function AS (
            SELECT pg_proc.oid, proname, objid IS NOT NULL AS is_ours
            FROM pg_extension JOIN pg_proc ON pronamespace = extnamespace
            LEFT JOIN pg_depend
                ON (classid, objid, refobjid, deptype) = (pg_proc.tableoid, pg_proc.oid, pg_extension.oid, 'e')
            WHERE extname = 'pg_shardid')
        SELECT string_agg(oid::regprocedure::text, ', ' ORDER BY proname, oid)
        FROM function WHERE NOT is_ours AND proname IN (SELECT proname FROM function WHERE is_ours));
BEGIN
    IF namesakes IS NOT NULL THEN
        RAISE WARNING USING
            ERRCODE = 'ambiguous_function',
            MESSAGE = format('functions of pg_shardid share their names with %s', namesakes),
            DETAIL = 'A call whose arguments are not exactly of pg_shardid''s types may run the other function.',
            HINT = 'Cast the arguments, as in id_decode($1::bigint), or keep the two in different schemas and qualify the calls.';
    END IF;
END
$$;

-- Converting. The two public functions are replaced in place, which keeps their grants and what depends on them.

DROP FUNCTION shardid._table_tree, shardid._next_id_call, shardid._alterations, shardid._is_indexed, shardid._convert_plan,
    shardid._convert, shardid._callers_path, shardid._check_convertible, shardid._base_type, shardid._key_column,
    shardid._evaluate, shardid._check_accepts, shardid._warn_of_neighbours, shardid._refuse_future_key, shardid._overtake,
    shardid._reached_columns, shardid._narrow_columns, shardid._widening_blockers, shardid._check_widening;

-- Which column a conversion is about, and whether it can hold IDs at all.

CREATE FUNCTION shardid._table_tree(tbl pg_catalog.regclass) RETURNS SETOF pg_catalog.regclass
LANGUAGE plpgsql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE tree (relid) AS (SELECT tbl::oid UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = relid)
    SELECT relid::regclass FROM tree;
END $$;
COMMENT ON FUNCTION shardid._table_tree IS 'A table with its partitions or children';

CREATE FUNCTION shardid._check_convertible(tbl pg_catalog.regclass) RETURNS pg_catalog.void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    class pg_class;
BEGIN
    IF tbl IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'the table to convert must not be null';
    END IF;
    SELECT * INTO class FROM pg_class WHERE oid = tbl;
    IF NOT FOUND THEN
        RAISE undefined_table USING MESSAGE = format('relation with OID %s does not exist', tbl::oid);
    ELSIF class.relkind NOT IN ('r', 'p') THEN
        RAISE wrong_object_type USING
            MESSAGE = format('cannot convert %s, which is not a table', pg_describe_object('pg_class'::regclass, tbl, 0)),
            HINT = 'Convert the table that holds the rows.';
    ELSIF class.relispartition THEN
        RAISE wrong_object_type USING
            MESSAGE = format('cannot convert %s, which is a partition', tbl),
            HINT = format('Convert %s, and its partitions follow.', pg_partition_root(tbl));
    ELSIF NOT pg_has_role(class.relowner, 'USAGE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s to convert it', tbl),
            HINT = format('Convert it as %s.', class.relowner::regrole);
    ELSIF row_security_active(tbl) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('row-level security may hide the highest key of %s', tbl),
            HINT = format('Convert it as a role with BYPASSRLS, or run ALTER TABLE %s NO FORCE ROW LEVEL SECURITY '
                          'before and FORCE after, in one transaction.', tbl);
    END IF;
END $$;
COMMENT ON FUNCTION shardid._check_convertible IS 'Refuses anything but a whole table that the caller owns and sees';

CREATE FUNCTION shardid._base_type(type_id pg_catalog.oid) RETURNS pg_catalog.regtype
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    base CONSTANT oid := (SELECT typbasetype FROM pg_type WHERE oid = type_id);
BEGIN
    RETURN CASE base WHEN 0 THEN type_id::regtype ELSE shardid._base_type(base) END;
END $$;
COMMENT ON FUNCTION shardid._base_type IS 'The type under any number of domains';

CREATE FUNCTION shardid._is_narrow(type_id pg_catalog.oid) RETURNS pg_catalog.bool
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN shardid._base_type(type_id) IN ('int2'::regtype, 'int4'::regtype);
END $$;
COMMENT ON FUNCTION shardid._is_narrow IS 'Whether a type is an integer too small for an ID';

CREATE FUNCTION shardid._referred_table(tbl pg_catalog.regclass, number pg_catalog.int2) RETURNS pg_catalog.regclass
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT min(confrelid)::regclass FROM pg_constraint WHERE conrelid = tbl AND contype = 'f' AND number = ANY (conkey));
END $$;
COMMENT ON FUNCTION shardid._referred_table IS 'A table that a column refers to by a foreign key, or null';

CREATE FUNCTION shardid._key_column(tbl pg_catalog.regclass, column_name pg_catalog.name) RETURNS pg_catalog.name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    primary_key int2[] := (SELECT conkey FROM pg_constraint WHERE conrelid = tbl AND contype = 'p');
    own text := (SELECT string_agg(quote_literal(attname), ' or ' ORDER BY attnum) FROM pg_attribute
                 WHERE attrelid = tbl AND attnum = ANY (primary_key) AND shardid._referred_table(tbl, attnum) IS NULL);
    key pg_attribute;
BEGIN
    IF column_name IS NULL AND primary_key IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('table %s has no primary key', tbl),
            HINT = 'Name the column to convert with column_name.';
    ELSIF column_name IS NULL AND cardinality(primary_key) > 1 THEN
        RAISE feature_not_supported USING
            MESSAGE = format('table %s has a composite primary key', tbl),
            DETAIL = format('Its columns are %s.', (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum)
                                                    FROM pg_attribute WHERE attrelid = tbl AND attnum = ANY (primary_key))),
            HINT = CASE WHEN own IS NULL THEN 'Each is a foreign key. Convert the tables that they refer to, and they are widened too.'
                        ELSE format('Name the one that is to hold the IDs with column_name: %s. A foreign key needs none.', own) END;
    END IF;

    SELECT * INTO key FROM pg_attribute
    WHERE attrelid = tbl AND attnum > 0 AND NOT attisdropped AND coalesce(attname = column_name, attnum = primary_key[1]);
    IF NOT FOUND THEN
        RAISE undefined_column USING
            MESSAGE = format('column "%s" of table %s does not exist', column_name, tbl),
            HINT = 'Give the name as it is stored, without double quotes. A layout goes fourth, or as layout => ''twitter''.';
    ELSIF shardid._base_type(key.atttypid) NOT IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)
       OR key.atttypid = '@extschema@.otid'::regtype THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('cannot convert column %I of %s, which is of type %s', key.attname, tbl, key.atttypid::regtype),
            DETAIL = 'Existing keys are kept, so they must be smallint, integer or bigint.',
            HINT = 'Add a bigint column, fill it with next_id or the native edition''s id_backfill, and name it with column_name.';
    ELSIF key.attgenerated <> '' THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot convert column %I of %s, which is a generated column', key.attname, tbl),
            HINT = format('Run ALTER TABLE %s ALTER COLUMN %I DROP EXPRESSION first.', tbl, key.attname);
    END IF;
    RETURN key.attname;
END $$;
COMMENT ON FUNCTION shardid._key_column IS 'The named column or else the primary key, if it can hold IDs';

-- Which keys of a schema convert, and why the other tables are passed over.

-- A function in the default counts only for a key that stands alone. Beside another column, it is
-- more likely to give a tenant or a partition.
CREATE FUNCTION shardid._is_generated(tbl pg_catalog.regclass, number pg_catalog.int2, alone pg_catalog.bool) RETURNS pg_catalog.bool
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT a.attidentity <> '' OR a.attgenerated = '' AND EXISTS (
            SELECT FROM pg_attrdef def
            LEFT JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = ('pg_attrdef'::regclass, def.oid, 'pg_proc'::regclass)
            LEFT JOIN pg_proc p ON p.oid = d.refobjid
            WHERE (def.adrelid, def.adnum) = (tbl, number)
              AND (pg_get_expr(def.adbin, tbl) ~ '\m(nextval|next_id)[(]' OR alone AND p.provolatile = 'v'))
        FROM pg_attribute a WHERE (a.attrelid, a.attnum) = (tbl, number));
END $$;
COMMENT ON FUNCTION shardid._is_generated IS 'Whether an identity or a default makes a key column''s values';

CREATE FUNCTION shardid._schema_keys(schema pg_catalog.regnamespace) RETURNS TABLE (tbl pg_catalog.regclass, key pg_catalog.name, problem pg_catalog.text, cure pg_catalog.text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    naming CONSTANT text := 'If one of its columns is to hold IDs, name it in a call of shardid.convert.';
    primary_key int2[];
    generated int2[];
    candidate record;
    referred regclass;
BEGIN
    IF schema IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'the schema to convert must not be null';
    ELSIF NOT EXISTS (SELECT FROM pg_namespace WHERE oid = schema) THEN
        RAISE invalid_schema_name USING MESSAGE = format('schema with OID %s does not exist', schema::oid);
    END IF;
    FOR tbl IN SELECT oid FROM pg_class WHERE relnamespace = schema AND relkind IN ('r', 'p') AND NOT relispartition ORDER BY relname LOOP
        primary_key := (SELECT conkey FROM pg_constraint WHERE conrelid = tbl AND contype = 'p');
        generated := ARRAY(SELECT n FROM unnest(primary_key) n WHERE shardid._is_generated(tbl, n, cardinality(primary_key) = 1));
        SELECT attname, atttypid, attinhcount INTO candidate FROM pg_attribute WHERE attrelid = tbl AND attnum = generated[1];
        referred := shardid._referred_table(tbl, coalesce(generated[1], primary_key[1]));
        key := NULL;
        IF EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, tbl, 'e')) THEN
            problem := 'it belongs to an extension';
            cure := 'Leave it to that extension.';
        ELSIF candidate.attinhcount > 0 OR primary_key IS NULL AND EXISTS (SELECT FROM pg_inherits WHERE inhrelid = tbl) THEN
            problem := 'it inherits its columns';
            cure := 'It follows when its parent is converted.';
        ELSIF primary_key IS NULL THEN
            problem := 'it has no primary key';
            cure := naming;
        ELSIF referred IS NOT NULL AND cardinality(generated) <= 1 THEN
            problem := format('its key refers to %s', referred);
            cure := 'It needs no IDs of its own, and is widened with the tables that it refers to.';
        ELSIF cardinality(generated) > 1 THEN
            problem := 'several columns of its key are generated';
            cure := naming;
        ELSIF cardinality(generated) = 0 THEN
            problem := 'no default or identity of the column generates its key';
            cure := naming;
        ELSIF shardid._base_type(candidate.atttypid) NOT IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)
           OR candidate.atttypid = '@extschema@.otid'::regtype THEN
            problem := format('its key is of type %s', candidate.atttypid::regtype);
            cure := 'To give it IDs, add a bigint column, fill it with next_id or the native edition''s id_backfill, and name it in a call of shardid.convert.';
        ELSE
            SELECT candidate.attname, NULL, NULL INTO key, problem, cure;
        END IF;
        problem := format('table %s is passed over, because ', tbl) || problem;
        RETURN NEXT;
    END LOOP;
END $$;
COMMENT ON FUNCTION shardid._schema_keys IS 'Each table of a schema, with its generated integer key or the reason why it has none';

-- The shard and the layout of a column's new IDs.

CREATE FUNCTION shardid._shard_if_set() RETURNS pg_catalog.int8
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN shardid.current_shard();
EXCEPTION WHEN object_not_in_prerequisite_state THEN
    RETURN NULL;
END $$;
COMMENT ON FUNCTION shardid._shard_if_set IS 'The shard of next_id(), or null while there is none';

CREATE FUNCTION shardid._next_id_call(shard_id pg_catalog.int8, layout @extschema@.id_layout) RETURNS pg_catalog.text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The cast keeps a user's own next_id(integer) from being chosen.
    SELECT '@extschema@.next_id(' || CASE
        WHEN layout::text = 'instagram' THEN coalesce(shard_id::text || '::bigint', '')
        ELSE format('%s::bigint, %L::%s', coalesce(shard_id::text, 'shardid.current_shard()'), layout, pg_typeof(layout))
    END || ')'
$$;
COMMENT ON FUNCTION shardid._next_id_call IS 'The text of a default';

CREATE FUNCTION shardid._presets_reading(id pg_catalog.int8, within pg_catalog.interval) RETURNS TABLE (preset pg_catalog.text, made_at pg_catalog.timestamptz)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT name, made_at
    FROM shardid.layouts preset,
         LATERAL (SELECT CASE WHEN id BETWEEN 0 AND preset.max_id THEN @extschema@.id_time(id, preset.layout) END) AS key (made_at)
    WHERE made_at BETWEEN clock_timestamp() - within AND clock_timestamp() + interval '1 hour'
$$;
COMMENT ON FUNCTION shardid._presets_reading IS 'The presets under which a key reads as a recent time';

-- For a column that does not use next_id yet. New IDs of the wrong layout could never be told from the old.
CREATE FUNCTION shardid._infer_layout(tbl pg_catalog.regclass, highest pg_catalog.int8) RETURNS @extschema@.id_layout
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A counter that gives 1,000 keys a second takes 35 years to get here.
    largest_count CONSTANT bigint := 1::bigint << 40;
    presets text;
    fits_default boolean;
BEGIN
    IF highest > largest_count THEN
        SELECT string_agg(format('%L (%s)', preset, made_at::date), ' or ' ORDER BY made_at DESC), bool_or(preset = 'instagram')
        INTO presets, fits_default FROM shardid._presets_reading(highest, interval '30 days');
        IF NOT fits_default THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('existing keys of %s look like IDs of another layout than the default', tbl),
                DETAIL = format('The highest is %s.', highest),
                HINT = format('They look like the present under layout => %s. Name the layout that new IDs are to have.', presets);
        ELSIF presets IS NULL THEN
            RAISE WARNING 'existing keys of % are too large to come from a counter', tbl USING
                DETAIL = format('The highest is %s, which the default layout reads as %s.', highest, @extschema@.id_time(highest)),
                HINT = 'If they are IDs of another time, what is their epoch? Give it as layout => ''41/13/10@2020-01-01''.';
        END IF;
    END IF;
    RETURN 'instagram';
END $$;
COMMENT ON FUNCTION shardid._infer_layout IS 'The default layout, unless the existing keys speak against it';

CREATE FUNCTION shardid._present_id(shard pg_catalog.int8, layout @extschema@.id_layout) RETURNS pg_catalog.int8
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    present CONSTANT timestamptz := clock_timestamp();
    span record;
BEGIN
    SELECT epoch, last_time INTO span FROM shardid.describe(layout);
    IF present NOT BETWEEN span.epoch AND span.last_time THEN
        RAISE invalid_parameter_value USING
            MESSAGE = CASE WHEN present < span.epoch THEN format('layout %s does not begin until %s', layout, span.epoch)
                           ELSE format('layout %s ended at %s', layout, span.last_time) END,
            HINT = 'Choose a layout whose epoch is in the past, and whose time bits reach into the future.';
    END IF;
    RETURN @extschema@.id_make(present, coalesce(shard, 0), 0::bigint, layout);
END $$;
COMMENT ON FUNCTION shardid._present_id IS 'An ID of this moment, if the layout has room for it and for the shard';

CREATE FUNCTION shardid._key_layouts(tables pg_catalog.regclass[], keys pg_catalog.name[], given @extschema@.id_layout)
RETURNS TABLE (tbl pg_catalog.regclass, key pg_catalog.name, layout @extschema@.id_layout)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Where the view cannot tell, layout_of says why.
    SELECT k.tbl, k.key, coalesce(given, known.layout, CASE WHEN known.tbl IS NOT NULL THEN shardid.layout_of(k.tbl, k.key) END)
    FROM unnest(tables, keys) WITH ORDINALITY k (tbl, key, position)
    LEFT JOIN LATERAL (SELECT * FROM shardid.id_columns WHERE tbl = k.tbl AND column_name = k.key LIMIT 1) known ON true
    ORDER BY k.position
$$;
COMMENT ON FUNCTION shardid._key_layouts IS 'Keys, each with the given layout, or else the one that it already has, or else null';

-- What it takes for new IDs to sort above a table's existing keys.

CREATE FUNCTION shardid._refuse_future_key(tbl pg_catalog.regclass, highest pg_catalog.int8, layout @extschema@.id_layout)
RETURNS pg_catalog.void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    last_id bigint := (SELECT max_id FROM shardid.describe(layout));
    presets text;
BEGIN
    SELECT string_agg(format('%L (%s)', preset, made_at::date), ' or ' ORDER BY made_at DESC) INTO presets
    FROM shardid._presets_reading(highest, interval '1 year');
    RAISE invalid_parameter_value USING
        MESSAGE = format('existing keys of %s lie in the future of layout %s', tbl, layout),
        DETAIL = CASE WHEN highest > last_id THEN format('The highest is %s, and this layout ends at %s.', highest, last_id)
                      ELSE format('The highest is %s, which reads as %s.', highest, @extschema@.id_time(highest, layout)) END,
        HINT = coalesce('They look like the present under layout => ' || presets || '.',
                        'No preset reads them as the present. Pass the layout that made them, or look for stray keys.');
END $$;
COMMENT ON FUNCTION shardid._refuse_future_key IS 'The error for keys of another layout';

-- The statement that gets the generator past `highest`, or NULL if it is there already.
CREATE FUNCTION shardid._overtake(tbl pg_catalog.regclass, highest pg_catalog.int8, shard pg_catalog.int8, layout @extschema@.id_layout)
RETURNS pg_catalog.text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    present timestamptz := clock_timestamp();
    lead interval;
BEGIN
    IF highest IS NULL OR highest < @extschema@.id_floor(present, layout) THEN
        RETURN NULL;
    ELSIF highest < @extschema@.id_floor((SELECT counter_time FROM shardid.status WHERE shard_id = shard), layout) THEN
        RETURN NULL;
    ELSIF highest >= @extschema@.id_floor(present + interval '1 hour', layout) THEN
        PERFORM shardid._refuse_future_key(tbl, highest, layout);
    END IF;

    lead := @extschema@.id_time(highest, layout) + interval '1 millisecond' - present;
    IF shard IS NOT NULL AND (pg_has_role((SELECT extowner FROM pg_extension WHERE extname = 'pg_shardid'), 'USAGE')
                              OR pg_has_role((SELECT nspowner FROM pg_namespace WHERE nspname = 'shardid'), 'USAGE')) THEN
        RETURN format('SELECT shardid.advance(%s::bigint, %s::bigint, %L::%s)', shard, highest, layout, pg_typeof(layout));
    ELSIF lead <= interval '2 seconds' THEN
        -- A busy table's newest key is of this very moment. Waiting it out needs no privilege.
        RETURN format('SELECT pg_catalog.pg_sleep(%s)', extract(epoch FROM lead));
    ELSIF shard IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('existing keys of %s are %s ahead of the clock, and shardid.shard_id is not set', tbl, lead),
            HINT = 'Set shardid.shard_id, so that its counter can be moved past them, or wait that long.';
    END IF;
    RAISE insufficient_privilege USING
        MESSAGE = format('existing keys of %s are %s ahead of the clock', tbl, lead),
        DETAIL = 'Only the extension''s owner may move a counter past them.',
        HINT = format('Wait that long, or have that role run shardid.advance(%s, %s, %L) first.', shard,
                      @extschema@.id_floor(present + lead + interval '1 millisecond', layout), layout);
END $$;
COMMENT ON FUNCTION shardid._overtake IS 'The statement, if any, that puts new IDs above an existing key';

-- The columns that must become bigint for keys to hold IDs, and their indexes and constraints. A set of
-- columns is passed as two arrays of the same length, of tables and of names.

CREATE FUNCTION shardid._reached_columns(tbl pg_catalog.regclass, key pg_catalog.name)
RETURNS TABLE (relation pg_catalog.regclass, column_name pg_catalog.name, number pg_catalog.int2, inherited pg_catalog.bool)
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE reached (relid, name) AS (
        SELECT tbl::oid, key
        UNION
        SELECT next.* FROM reached
        JOIN pg_attribute a ON (a.attrelid, a.attname) = (reached.relid, reached.name),
        LATERAL (
            -- pg_depend has the index that pg_constraint lacks, which counts with many partitions.
            SELECT c.conrelid, referencing.attname
            FROM pg_depend d
            JOIN pg_constraint c ON (d.classid, d.objid) = ('pg_constraint'::regclass, c.oid)
            JOIN pg_attribute referencing
              ON (referencing.attrelid, referencing.attnum) = (c.conrelid, c.conkey[array_position(c.confkey, a.attnum)])
            WHERE (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, a.attrelid, a.attnum) AND c.confrelid = d.refobjid
            UNION ALL
            SELECT inhrelid, a.attname FROM pg_inherits WHERE inhparent = a.attrelid
            UNION ALL
            -- An inherited column can only be widened through its parent.
            SELECT inhparent, a.attname FROM pg_inherits WHERE inhrelid = a.attrelid
        ) next
    )
    SELECT a.attrelid::regclass, a.attname, a.attnum, a.attinhcount > 0
    FROM reached JOIN pg_attribute a ON (a.attrelid, a.attname) = (reached.relid, reached.name)
$$;
COMMENT ON FUNCTION shardid._reached_columns IS 'The columns that a key''s values reach';

CREATE FUNCTION shardid._narrow_columns(tables pg_catalog.regclass[], keys pg_catalog.name[], OUT relations pg_catalog.regclass[], OUT columns pg_catalog.name[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(array_agg(relation ORDER BY relation, number), '{}'), coalesce(array_agg(column_name ORDER BY relation, number), '{}')
    FROM (SELECT DISTINCT r.* FROM unnest(tables, keys) k (tbl, key), shardid._reached_columns(k.tbl, k.key) r) reached
    WHERE shardid._is_narrow((SELECT atttypid FROM pg_attribute WHERE (attrelid, attnum) = (relation, number)))
$$;
COMMENT ON FUNCTION shardid._narrow_columns IS 'The columns narrower than bigint that the values of keys reach';

CREATE FUNCTION shardid._attributes(relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS SETOF pg_catalog.pg_attribute
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT a.* FROM unnest(relations, columns) c (relation, name) JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.relation, c.name)
$$;
COMMENT ON FUNCTION shardid._attributes IS 'The catalog''s rows for a set of columns';

CREATE FUNCTION shardid._column_indexes(relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS SETOF pg_catalog.regclass
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT i.indexrelid::regclass
    FROM shardid._attributes(relations, columns) a JOIN pg_index i ON i.indrelid = a.attrelid
    WHERE a.attnum = ANY (i.indkey) OR EXISTS (
        SELECT FROM pg_depend d
        WHERE (d.classid, d.objid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, i.indexrelid, a.attrelid, a.attnum))
$$;
COMMENT ON FUNCTION shardid._column_indexes IS 'The indexes that use any of a set of columns';

CREATE FUNCTION shardid._column_constraints(relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS SETOF pg_catalog.pg_constraint
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT c.* FROM (
        SELECT d.objid FROM shardid._attributes(relations, columns) a
        JOIN pg_depend d ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, a.attrelid, a.attnum)
        WHERE d.classid = 'pg_constraint'::regclass
        UNION
        SELECT d.objid FROM shardid._column_indexes(relations, columns) index
        JOIN pg_depend d ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, index)
        WHERE d.classid = 'pg_constraint'::regclass
    ) users JOIN pg_constraint c ON c.oid = users.objid
$$;
COMMENT ON FUNCTION shardid._column_constraints IS 'The constraints that use any of a set of columns, or an index on one';

-- The objects that must be dropped before columns change their type, and made again afterwards.
-- An object is named as pg_depend names it, by its catalog and its OID.

-- A view stands for its own SELECT rule, and a relation is also used through its row type.
CREATE FUNCTION shardid._users_of(catalog pg_catalog.regclass, object pg_catalog.oid, number pg_catalog.int2) RETURNS TABLE (catalog pg_catalog.regclass, object pg_catalog.oid)
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN view.oid IS NULL THEN d.classid ELSE 'pg_class'::regclass END::regclass, coalesce(view.ev_class, d.objid)
    FROM (SELECT catalog, object
          UNION ALL
          SELECT 'pg_type'::regclass, unnest(ARRAY[t.oid, t.typarray]) FROM pg_class c JOIN pg_type t ON t.oid = c.reltype
          WHERE catalog = 'pg_class'::regclass AND c.oid = object AND number IS NULL) used (classid, objid),
    LATERAL (SELECT * FROM pg_depend WHERE (refclassid, refobjid) = (used.classid, used.objid) OFFSET 0) d
    LEFT JOIN LATERAL (SELECT oid, ev_class FROM pg_rewrite
                       WHERE d.classid = 'pg_rewrite'::regclass AND oid = d.objid AND ev_type = '1' OFFSET 0) view ON true
    WHERE d.deptype <> 'i' AND (number IS NULL OR d.refobjsubid = number)
    EXCEPT SELECT catalog, object
$$;
COMMENT ON FUNCTION shardid._users_of IS 'What depends directly on an object, or on one of its columns';

CREATE FUNCTION shardid._stored_tree(catalog pg_catalog.regclass, object pg_catalog.oid) RETURNS SETOF pg_catalog.text
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT ev_action::text FROM pg_rewrite
    WHERE catalog = 'pg_rewrite'::regclass AND oid = object OR catalog = 'pg_class'::regclass AND ev_class = object AND ev_type = '1'
    UNION ALL SELECT concat(polqual, polwithcheck) FROM pg_policy WHERE catalog = 'pg_policy'::regclass AND oid = object
    UNION ALL SELECT tgqual::text FROM pg_trigger WHERE catalog = 'pg_trigger'::regclass AND oid = object
    -- PostgreSQL 13 has no prosqlbody.
    UNION ALL SELECT concat(proargdefaults, to_jsonb(p) ->> 'prosqlbody') FROM pg_proc p WHERE catalog = 'pg_proc'::regclass AND oid = object
$$;
COMMENT ON FUNCTION shardid._stored_tree IS 'The parsed form of a view, rule, policy, trigger or function, which alone tells its expressions'' types';

CREATE FUNCTION shardid._types_over(row_type pg_catalog.oid) RETURNS pg_catalog.oid[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE found (type) AS (
        SELECT row_type
        UNION SELECT objid FROM found, LATERAL (SELECT * FROM pg_depend WHERE (refclassid, refobjid) = ('pg_type'::regclass, type) OFFSET 0) d
        WHERE classid = 'pg_type'::regclass
    )
    SELECT array_agg(type) FROM found
$$;
COMMENT ON FUNCTION shardid._types_over IS 'A type, and the arrays and domains that are built on it';

-- PostgreSQL prints a function in FROM with a name for each column of its result, and ROW and a row's literal with
-- a value for each. Those lists go by position. A constant of 16 bytes is an empty array.
CREATE FUNCTION shardid._lists_columns_of(catalog pg_catalog.regclass, object pg_catalog.oid, row_type pg_catalog.oid) RETURNS pg_catalog.bool
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (
        SELECT FROM shardid._stored_tree(catalog, object) tree
        WHERE tree ~ format('(:funcexpr [{]\w+ (:funcid \d+ )?:\w+type|:row_typeid) (%1$s) '
                            '|:consttype (%1$s) [^{}]*:constisnull false :location \S+ :constvalue (?!16 )',
                            array_to_string(shardid._types_over(row_type), '|')))
$$;
COMMENT ON FUNCTION shardid._lists_columns_of IS 'Whether an object''s printed definition lists the columns of a row type by position';

-- Each object is deeper than all that it uses. Only a circle reaches the limit.
CREATE FUNCTION shardid._dependents(relations pg_catalog.regclass[], columns pg_catalog.name[])
RETURNS TABLE (catalog pg_catalog.regclass, object pg_catalog.oid, kind pg_catalog.text, depth pg_catalog.int4, circular pg_catalog.bool)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE found (catalog, object, depth) AS (
        SELECT u.catalog, u.object, 1
        FROM shardid._attributes(relations, columns) a, shardid._users_of('pg_class'::regclass, a.attrelid, a.attnum) u
        WHERE u.catalog = ANY ('{pg_rewrite,pg_policy,pg_proc,pg_publication_rel,pg_statistic_ext}'::regclass[])
           -- An online conversion drops its own trigger.
           OR u.catalog = 'pg_trigger'::regclass AND (SELECT tgname !~ '^~shardid_new_' FROM pg_trigger WHERE oid = u.object)
           OR u.catalog = 'pg_class'::regclass AND (SELECT relkind IN ('v', 'm') FROM pg_class WHERE oid = u.object)
        UNION
        -- What makes a value of the row type, as NULL::users does, need not name a column.
        SELECT u.catalog, u.object, 1
        FROM pg_class c, shardid._types_over(c.reltype) types, unnest(types) type, shardid._users_of('pg_type'::regclass, type, NULL::int2) u,
             shardid._stored_tree(u.catalog, u.object) tree
        WHERE c.oid = ANY (relations) AND tree ~ format(':(consttype|row_typeid|array_typeid|resulttype) (%s) ', array_to_string(types, '|'))
        UNION
        -- Before 15, PostgreSQL does not record which columns a query takes from a function that returns a table's rows.
        SELECT u.catalog, u.object, 1
        FROM pg_class c, LATERAL (
            SELECT * FROM shardid._users_of('pg_class'::regclass, c.oid, NULL::int2)
            UNION SELECT u.* FROM unnest(shardid._types_over(c.reltype)) type, shardid._users_of('pg_type'::regclass, type, NULL::int2) u
        ) near, LATERAL (
            SELECT near.* UNION SELECT * FROM shardid._users_of(near.catalog, near.object, NULL::int2) WHERE near.catalog = 'pg_proc'::regclass) u
        WHERE current_setting('server_version_num')::int < 150000 AND c.oid = ANY (relations)
          AND shardid._lists_columns_of(u.catalog, u.object, c.reltype)
        UNION
        SELECT u.catalog, u.object, depth + 1 FROM found, shardid._users_of(found.catalog, found.object, NULL::int2) u WHERE depth < 100
    )
    SELECT catalog, object, (pg_identify_object(catalog, object, 0)).type, max(depth), max(depth) = 100 FROM found GROUP BY catalog, object
$$;
COMMENT ON FUNCTION shardid._dependents IS 'All that keeps a set of columns from changing its type';

CREATE FUNCTION shardid._relation_of(catalog pg_catalog.regclass, object pg_catalog.oid) RETURNS pg_catalog.regclass
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN coalesce(
        (SELECT min(refobjid) FROM pg_depend
         WHERE (classid, objid, refclassid) = (catalog, object, 'pg_class'::regclass) AND deptype IN ('a', 'i')),
        CASE WHEN catalog = 'pg_class'::regclass THEN object END)::regclass;
END $$;
COMMENT ON FUNCTION shardid._relation_of IS 'The table or view that an object is, or is part of';

CREATE FUNCTION shardid._owner_of(catalog pg_catalog.regclass, object pg_catalog.oid) RETURNS pg_catalog.regrole
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE catalog
        WHEN 'pg_proc'::regclass THEN (SELECT proowner FROM pg_proc WHERE oid = object)
        WHEN 'pg_statistic_ext'::regclass THEN (SELECT stxowner FROM pg_statistic_ext WHERE oid = object)
        WHEN 'pg_publication_rel'::regclass THEN
            (SELECT pubowner FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid WHERE r.oid = object)
        ELSE (SELECT relowner FROM pg_class WHERE oid = (SELECT shardid._relation_of(catalog, object)))
    END::regrole;
END $$;
COMMENT ON FUNCTION shardid._owner_of IS 'The role that may drop an object';

-- The statements that give a new object the comments, grants and options of the one that it replaces.

CREATE FUNCTION shardid._object_name(catalog pg_catalog.regclass, object pg_catalog.oid, number pg_catalog.int4) RETURNS pg_catalog.text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT CASE WHEN number <> 0 THEN 'COLUMN' WHEN type = 'statistics object' THEN 'STATISTICS'
                    WHEN type = 'table constraint' THEN 'CONSTRAINT' ELSE upper(type COLLATE "C") END || ' ' || identity
        FROM pg_identify_object(catalog, object, number));
END $$;
COMMENT ON FUNCTION shardid._object_name IS 'An object as DROP and COMMENT ON name it';

CREATE FUNCTION shardid._comments(catalog pg_catalog.regclass, object pg_catalog.oid, number pg_catalog.int4) RETURNS SETOF pg_catalog.text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT format('COMMENT ON %s IS %L', shardid._object_name(catalog, object, number), description)
    FROM pg_description WHERE (objoid, classoid, objsubid) = (object, catalog, number)
    UNION ALL
    SELECT format('SECURITY LABEL FOR %I ON %s IS %L', provider, shardid._object_name(catalog, object, number), label)
    FROM pg_seclabel WHERE (objoid, classoid, objsubid) = (object, catalog, number);
END $$;
COMMENT ON FUNCTION shardid._comments IS 'The statements that restore an object''s comment and security labels';

CREATE FUNCTION shardid._option_list(options pg_catalog.text[]) RETURNS pg_catalog.text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT string_agg(format('%s = %L', option_name, option_value), ', ') FROM pg_options_to_table(options)
        -- Some releases keep this on every column for themselves. pg_dump leaves it out too.
        WHERE option_name <> 'pg_attver');
END $$;
COMMENT ON FUNCTION shardid._option_list IS 'Stored options as WITH and SET take them, or null';

-- A grant that another role passed on is made as that role, so that it still ends with that role's own.
CREATE FUNCTION shardid._grants(target pg_catalog.text, column_name pg_catalog.name, acl pg_catalog.aclitem[], owner pg_catalog.regrole) RETURNS SETOF pg_catalog.text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT statement FROM (
        SELECT grantor, min(ordinality) AS position, format('GRANT %s ON %s TO %s%s',
                   string_agg(concat(privilege_type, ' (' || quote_ident(column_name) || ')'), ', ' ORDER BY ordinality), target,
                   CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                   CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END) AS command
        FROM aclexplode(nullif(acl::text, '{}')::aclitem[]) WITH ORDINALITY GROUP BY grantor, grantee, is_grantable
    ) grants, unnest(CASE WHEN grantor = owner THEN ARRAY[command] ELSE ARRAY[
        format('SET LOCAL ROLE %s', grantor::regrole), command, format('SET LOCAL role = %L', current_setting('role'))] END)
        WITH ORDINALITY s (statement, part)
    ORDER BY position, part;
END $$;
COMMENT ON FUNCTION shardid._grants IS 'The statements that grant what an access list holds';

-- A new object starts with the default privileges of whoever makes it.
CREATE FUNCTION shardid._privileges(target pg_catalog.text, acl pg_catalog.aclitem[], built_in pg_catalog.aclitem[], owner pg_catalog.regrole) RETURNS SETOF pg_catalog.text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    defaults CONSTANT aclitem[] := ARRAY(SELECT unnest(defaclacl) FROM pg_default_acl WHERE pg_get_userbyid(defaclrole) = current_user);
BEGIN
    IF acl IS NOT NULL OR EXISTS (SELECT FROM pg_default_acl WHERE pg_get_userbyid(defaclrole) = current_user) THEN
        RETURN QUERY
        SELECT format('REVOKE ALL ON %s FROM PUBLIC, %s', target, string_agg(DISTINCT grantee::regrole::text, ', '))
        FROM aclexplode(built_in || defaults) WHERE grantee <> 0;
        RETURN QUERY SELECT shardid._grants(target, NULL::name, coalesce(acl, built_in), owner);
    END IF;
END $$;
COMMENT ON FUNCTION shardid._privileges IS 'The statements that leave a new object with exactly these privileges';

CREATE FUNCTION shardid._column_properties(relation pg_catalog.regclass, number pg_catalog.int2) RETURNS SETOF pg_catalog.text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT format('ALTER TABLE %s ALTER COLUMN %I SET %s', relation, attname, setting)
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid, unnest(ARRAY[
        'STATISTICS ' || nullif(attstattarget, -1),
        '(' || shardid._option_list(attoptions) || ')',
        'STORAGE ' || CASE nullif(attstorage, typstorage)
            WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END,
        -- PostgreSQL 13 has no such column.
        'COMPRESSION ' || CASE to_jsonb(a) ->> 'attcompression' WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END]) setting
    WHERE (attrelid, attnum) = (relation, number) AND setting IS NOT NULL
    UNION ALL
    SELECT shardid._comments('pg_class'::regclass, relation::oid, number::int4)
    UNION ALL
    SELECT shardid._grants('TABLE ' || relation, attname, attacl, shardid._owner_of('pg_class'::regclass, attrelid))
    FROM pg_attribute WHERE (attrelid, attnum) = (relation, number) AND attacl IS NOT NULL;
END $$;
COMMENT ON FUNCTION shardid._column_properties IS 'The statements that restore a column''s options, comment and grants';

CREATE FUNCTION shardid._index_properties(index pg_catalog.regclass) RETURNS SETOF pg_catalog.text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT statement FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid, unnest(ARRAY[
        format('ALTER INDEX %s SET (', index) || shardid._option_list(c.reloptions) || ')',
        (SELECT format('ALTER INDEX %s SET TABLESPACE %I', index, spcname) FROM pg_tablespace WHERE oid = c.reltablespace),
        CASE WHEN indisclustered THEN format('ALTER TABLE %s CLUSTER ON %I', indrelid::regclass, relname) END,
        CASE WHEN indisreplident THEN format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', indrelid::regclass, relname) END]) statement
    WHERE i.indexrelid = index AND statement IS NOT NULL
    UNION ALL
    SELECT format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s', index, attnum, attstattarget)
    FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0
    UNION ALL
    SELECT shardid._comments('pg_class'::regclass, index::oid, 0)
    UNION ALL
    SELECT shardid._comments('pg_constraint'::regclass, refobjid, 0)
    FROM pg_depend WHERE (classid, objid, refclassid, deptype) = ('pg_class'::regclass, index, 'pg_constraint'::regclass, 'i')
$$;
COMMENT ON FUNCTION shardid._index_properties IS 'The statements that restore an index''s options, roles and comments';

-- The statements that drop a dependent object, and that make it again as it was.

CREATE FUNCTION shardid._view_definition(view pg_catalog.regclass) RETURNS pg_catalog.text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT concat('CREATE ', shardid._object_name('pg_class'::regclass, c.oid, 0),
                      (SELECT ' USING ' || quote_ident(amname) FROM pg_am WHERE oid = c.relam),
                      ' WITH (' || shardid._option_list(c.reloptions || ARRAY(
                          SELECT 'toast.' || unnest(reloptions) FROM pg_class WHERE oid = c.reltoastrelid)) || ')',
                      (SELECT ' TABLESPACE ' || quote_ident(spcname) FROM pg_tablespace WHERE oid = c.reltablespace),
                      ' AS', rtrim(pg_get_viewdef(c.oid), ';'),
                      -- Its query must not run until it has its owner again.
                      CASE WHEN c.relkind = 'm' THEN ' WITH NO DATA' END)
        FROM pg_class c WHERE c.oid = view);
END $$;
COMMENT ON FUNCTION shardid._view_definition IS 'The statement that creates a view or a materialized view';

CREATE FUNCTION shardid._policy_definition(policy pg_catalog.oid) RETURNS pg_catalog.text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat(format('CREATE POLICY %I ON %s', polname, polrelid::regclass), CASE WHEN NOT polpermissive THEN ' AS RESTRICTIVE' END,
                  ' FOR ', CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
                  ' TO ', (SELECT string_agg(CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END, ', ') FROM unnest(polroles) role),
                  ' USING (' || pg_get_expr(polqual, polrelid) || ')', ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
    FROM pg_policy WHERE oid = policy
$$;
COMMENT ON FUNCTION shardid._policy_definition IS 'The statement that creates a policy';

-- The settings make each constant print in a form that reads back as the same value.
CREATE FUNCTION shardid._definition(catalog pg_catalog.regclass, object pg_catalog.oid) RETURNS pg_catalog.text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
BEGIN
    IF catalog = 'pg_publication_rel'::regclass THEN
        -- Only from PostgreSQL 15 can one depend on a column, and only then has the catalog these.
        RETURN (SELECT concat(format('ALTER PUBLICATION %I ADD TABLE ONLY %s', pubname, prrelid::regclass),
                              (SELECT ' (' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')'
                               FROM pg_attribute WHERE attrelid = prrelid AND attnum = ANY (prattrs)),
                              ' WHERE (' || pg_get_expr(prqual, prrelid) || ')')
                FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid WHERE r.oid = object);
    END IF;
    RETURN CASE (pg_identify_object(catalog, object, 0)).type
        WHEN 'view' THEN shardid._view_definition(object::regclass)
        WHEN 'materialized view' THEN shardid._view_definition(object::regclass)
        WHEN 'index' THEN pg_get_indexdef(object)
        WHEN 'function' THEN pg_get_functiondef(object)
        WHEN 'procedure' THEN pg_get_functiondef(object)
        WHEN 'rule' THEN rtrim(pg_get_ruledef(object), ';')
        WHEN 'trigger' THEN pg_get_triggerdef(object)
        WHEN 'policy' THEN shardid._policy_definition(object)
        WHEN 'statistics object' THEN pg_get_statisticsobjdef(object)
        WHEN 'table constraint' THEN (
            SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
            FROM pg_constraint WHERE oid = object)
        WHEN 'default value' THEN (
            SELECT format('ALTER TABLE ONLY %s ALTER COLUMN %I SET DEFAULT %s', adrelid::regclass, attname, pg_get_expr(adbin, adrelid))
            FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE d.oid = object)
    END;
END $$;
COMMENT ON FUNCTION shardid._definition IS 'The statement that creates an object, or null for a kind that a conversion does not know';

CREATE FUNCTION shardid._is_cloned_trigger(catalog pg_catalog.regclass, object pg_catalog.oid) RETURNS pg_catalog.bool
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN catalog = 'pg_trigger'::regclass AND EXISTS (SELECT FROM pg_trigger WHERE oid = object AND tgparentid <> 0);
END $$;
COMMENT ON FUNCTION shardid._is_cloned_trigger IS 'Whether an object is a partition''s trigger that comes and goes with its parent''s';

CREATE FUNCTION shardid._removal(catalog pg_catalog.regclass, object pg_catalog.oid) RETURNS pg_catalog.text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE catalog
        WHEN 'pg_publication_rel'::regclass THEN (
            SELECT format('ALTER PUBLICATION %I DROP TABLE ONLY %s', pubname, prrelid::regclass)
            FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid WHERE r.oid = object)
        WHEN 'pg_attrdef'::regclass THEN (
            SELECT format('ALTER TABLE ONLY %s ALTER COLUMN %I DROP DEFAULT', adrelid::regclass, attname)
            FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE d.oid = object)
        ELSE 'DROP ' || shardid._object_name(catalog, object, 0)
    END WHERE NOT shardid._is_cloned_trigger(catalog, object)
$$;
COMMENT ON FUNCTION shardid._removal IS 'The statement, if one is needed, that drops an object';

CREATE FUNCTION shardid._firing_mode(mode pg_catalog."char") RETURNS pg_catalog.text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE mode WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE' END
$$;
COMMENT ON FUNCTION shardid._firing_mode IS 'When a trigger or a rule fires, as ALTER TABLE says it';

CREATE FUNCTION shardid._recreation(catalog pg_catalog.regclass, object pg_catalog.oid, kind pg_catalog.text) RETURNS SETOF pg_catalog.text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    named CONSTANT text := shardid._object_name(catalog, object, 0);
    owner CONSTANT regrole := shardid._owner_of(catalog, object);
BEGIN
    IF NOT shardid._is_cloned_trigger(catalog, object) THEN
        RETURN NEXT shardid._definition(catalog, object);
    END IF;
    IF kind IN ('view', 'materialized view', 'function', 'procedure', 'statistics object') AND pg_get_userbyid(owner) <> current_user THEN
        RETURN NEXT format('ALTER %s OWNER TO %s', named, owner);
    END IF;

    IF kind IN ('view', 'materialized view') THEN
        RETURN QUERY SELECT shardid._privileges('TABLE ' || oid::regclass, relacl, acldefault('r', owner), owner) FROM pg_class WHERE oid = object;
        RETURN QUERY SELECT shardid._column_properties(object::regclass, attnum) FROM pg_attribute WHERE attrelid = object AND attnum > 0;
    ELSIF kind IN ('function', 'procedure') THEN
        RETURN QUERY SELECT shardid._privileges(named, proacl, acldefault('f', owner), owner) FROM pg_proc WHERE oid = object;
    ELSIF kind = 'trigger' THEN
        RETURN QUERY SELECT format('ALTER TABLE ONLY %s %s TRIGGER %I', tgrelid::regclass, shardid._firing_mode(tgenabled), tgname)
        FROM pg_trigger WHERE oid = object AND tgenabled <> 'O';
    ELSIF kind = 'rule' THEN
        RETURN QUERY SELECT format('ALTER TABLE %s %s RULE %I', ev_class::regclass, shardid._firing_mode(ev_enabled), rulename)
        FROM pg_rewrite WHERE oid = object AND ev_enabled <> 'O';
    ELSIF kind = 'statistics object' THEN
        RETURN QUERY SELECT format('ALTER %s SET STATISTICS %s', named, stxstattarget) FROM pg_statistic_ext WHERE oid = object AND stxstattarget >= 0;
    ELSIF kind = 'index' THEN
        RETURN QUERY SELECT shardid._index_properties(object::regclass);
        RETURN;
    END IF;
    RETURN QUERY SELECT shardid._comments(catalog, object, 0);
END $$;
COMMENT ON FUNCTION shardid._recreation IS 'The statements that make an object again, with its owner, grants, comments and options';

-- Finding a key in the text of a definition or a function. PostgreSQL records no more than which
-- columns an object uses, and of most functions not even that, so this goes by names.

CREATE FUNCTION shardid._name_pattern(names pg_catalog.name[]) RETURNS pg_catalog.text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT '(?:[\w"]+[.])?"?(?<!\w)(?:' || string_agg(DISTINCT regexp_replace(name, '(\W)', '\\\1', 'g'), '|') || ')(?!\w)"?'
    FROM unnest(names) name
$$;
COMMENT ON FUNCTION shardid._name_pattern IS 'A regular expression for any of these names, quoted or qualified or not';

CREATE FUNCTION shardid._integer_cast(source pg_catalog.text, columns pg_catalog.name[]) RETURNS pg_catalog.text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT (regexp_match(source, format('([(]?%1$s[)]?\s*::\s*%2$s|\mcast\s*[(]\s*%1$s\s+as\s+%2$s[)]?)',
                                        shardid._name_pattern(columns), '(?:integer|int[24]?|smallint)\M'), 'i'))[1]
$$;
COMMENT ON FUNCTION shardid._integer_cast IS 'The first cast of one of these columns to a narrow integer, or null';

CREATE FUNCTION shardid._integer_calls(source pg_catalog.text, columns pg_catalog.name[]) RETURNS TABLE (called pg_catalog.regprocedure, argument pg_catalog.text, needed pg_catalog.text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT p.oid::regprocedure, btrim(argument), format('%s.%I(%s)', p.pronamespace::regnamespace, p.proname, (
        SELECT string_agg(CASE WHEN n = position THEN 'bigint' ELSE type::regtype::text END, ', ' ORDER BY n)
        FROM unnest(p.proargtypes) WITH ORDINALITY types (type, n)))
    FROM regexp_matches(source, '(\w+)"?\s*[(]([^()]*)[)]', 'g') call,
         unnest(string_to_array(call[2], ',')) WITH ORDINALITY arguments (argument, position),
         LATERAL (SELECT * FROM pg_proc WHERE proname IN (call[1]::name, lower(call[1])::name) OFFSET 0) p
    WHERE argument ~* ('^\s*' || shardid._name_pattern(columns) || '\s*$')
      AND p.proargtypes[position - 1] IN ('int2'::regtype, 'int4'::regtype)
      AND NOT EXISTS (
          SELECT FROM pg_proc wider JOIN pg_type t ON t.oid = wider.proargtypes[position - 1]
          WHERE (wider.proname, wider.pronamespace) = (p.proname, p.pronamespace)
            AND (t.typtype = 'p' OR t.oid = ANY ('{int8,numeric,float8}'::regtype[])))
$$;
COMMENT ON FUNCTION shardid._integer_calls IS 'The calls that pass one of these columns to a function with no version for bigint';

CREATE FUNCTION shardid._stored_uses(relations pg_catalog.regclass[], columns pg_catalog.name[])
RETURNS TABLE (catalog pg_catalog.regclass, object pg_catalog.oid, definition pg_catalog.text, names pg_catalog.name[])
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT u.catalog, u.object, shardid._definition(u.catalog, u.object), array_agg(a.attname)
    FROM shardid._attributes(relations, columns) a, shardid._users_of('pg_class'::regclass, a.attrelid, a.attnum) u
    GROUP BY u.catalog, u.object
$$;
COMMENT ON FUNCTION shardid._stored_uses IS 'The objects that use a set of columns, with their text and the columns that each uses';

CREATE FUNCTION shardid._stored_integer_calls(relations pg_catalog.regclass[], columns pg_catalog.name[])
RETURNS TABLE (tbl pg_catalog.regclass, object pg_catalog.text, called pg_catalog.regprocedure, argument pg_catalog.text, needed pg_catalog.text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._relation_of(catalog, object), pg_describe_object(catalog, object, 0), call.*
    FROM shardid._stored_uses(relations, columns), shardid._integer_calls(definition, names) call
    -- This tells a call from the other places where a list of columns follows a name.
    WHERE EXISTS (
        SELECT FROM pg_depend d WHERE (d.refclassid, d.refobjid) = ('pg_proc'::regclass, call.called)
        AND ((d.classid, d.objid) = (catalog, object)
             OR d.classid = 'pg_rewrite'::regclass AND d.objid IN (SELECT oid FROM pg_rewrite WHERE ev_class = object)))
$$;
COMMENT ON FUNCTION shardid._stored_integer_calls IS 'The calls in views, indexes and the like that would not resolve after a widening';

-- What keeps columns from becoming bigint. All of it is found before anything changes.

CREATE FUNCTION shardid._shadow_name(column_name pg_catalog.name) RETURNS pg_catalog.name
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ('shardid_new_' || column_name)::name
$$;
COMMENT ON FUNCTION shardid._shadow_name IS 'The name of the bigint copy that an online conversion keeps of a column';

CREATE FUNCTION shardid._has_shadow(tbl pg_catalog.regclass, column_name pg_catalog.name) RETURNS pg_catalog.bool
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_attribute WHERE attrelid = tbl AND attname = shardid._shadow_name(column_name))
$$;
COMMENT ON FUNCTION shardid._has_shadow IS 'Whether an online conversion has begun to copy a column';

CREATE FUNCTION shardid._widening_blockers(relation pg_catalog.regclass, number pg_catalog.int2)
RETURNS TABLE (cause pg_catalog.text, cure pg_catalog.text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT blocker.* FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid,
    LATERAL (
        SELECT format('is used by generated %s', pg_describe_object('pg_class'::regclass, c.oid, coalesce(def.adnum, d.objsubid))),
               'A generated column cannot be made again in its place. Drop it, convert, and add it again, all in one transaction.'
        FROM pg_depend d LEFT JOIN pg_attrdef def ON d.classid = 'pg_attrdef'::regclass AND def.oid = d.objid
        WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = c.oid AND d.refobjsubid = number
          -- It depends through itself before PostgreSQL 15, and through its expression since.
          AND (d.classid = 'pg_class'::regclass AND d.objsubid <> 0 OR def.adnum <> number)
        UNION ALL
        SELECT 'is inherited from several tables', 'Take it out of all but one of them with NO INHERIT first.'
        WHERE a.attinhcount > 1
        UNION ALL
        SELECT 'is in the partition key', 'A partition key cannot change its type: copy the rows to a table whose key is bigint.'
        FROM pg_depend d
        WHERE c.relkind = 'p' AND d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.objsubid = number
          AND d.refobjid = c.oid AND d.deptype = 'i'
        UNION ALL
        SELECT format('is of the domain %s', a.atttypid::regtype), 'Change the column to bigint, or to a domain over bigint, first.'
        WHERE a.atttypid <> shardid._base_type(a.atttypid)
        UNION ALL
        SELECT format('is stored, as part of its row type, in %s', holder.oid::regclass),
               'Change the type of the column that holds such rows first.'
        FROM pg_type row_type
        JOIN pg_depend d ON d.refclassid = 'pg_type'::regclass AND d.refobjid = ANY (ARRAY[row_type.oid, row_type.typarray])
        JOIN pg_class holder ON (d.classid, d.objid) = ('pg_class'::regclass, holder.oid)
        WHERE row_type.oid = c.reltype AND d.objsubid > 0 AND holder.relkind IN ('r', 'p', 'm')
        UNION ALL
        SELECT format('comes from the type %s', c.reloftype::regtype), 'Widen it with ALTER TYPE ... CASCADE first.'
        WHERE c.reloftype <> 0
        UNION ALL
        SELECT 'is stored on another server', 'Widen the column there, and then here with ALTER TABLE.'
        WHERE c.relkind = 'f'
        UNION ALL
        SELECT format('belongs to %s', c.relowner::regrole), 'Convert as a role that owns every table to be widened.'
        WHERE NOT pg_has_role(c.relowner, 'USAGE')
    ) blocker
    WHERE c.oid = relation AND a.attnum = number
$$;
COMMENT ON FUNCTION shardid._widening_blockers IS 'Why a column cannot become bigint, and the cures';

CREATE FUNCTION shardid._grantors_out_of_reach(acl pg_catalog.aclitem[], owner pg_catalog.regrole) RETURNS SETOF pg_catalog.regrole
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT grantor::regrole FROM unnest(acl) item, aclexplode(ARRAY[item])
    WHERE grantor <> owner AND NOT pg_has_role(session_user, grantor, 'MEMBER')
$$;
COMMENT ON FUNCTION shardid._grantors_out_of_reach IS 'The roles whose grants this session could not make again';

CREATE FUNCTION shardid._dependent_blockers(catalog pg_catalog.regclass, object pg_catalog.oid, kind pg_catalog.text, circular pg_catalog.bool)
RETURNS TABLE (cause pg_catalog.text, cure pg_catalog.text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT blocker.* FROM shardid._owner_of(catalog, object) owner, pg_identify_object(catalog, object, 0) named,
    LATERAL (
        SELECT 'cannot be made again as it is', 'Drop it, convert, and create it again, all in one transaction.'
        WHERE circular OR kind = 'table constraint' OR shardid._definition(catalog, object) IS NULL
           OR kind = 'index' AND EXISTS (SELECT FROM pg_class WHERE oid = object AND relispartition)
           OR kind = 'default value' AND EXISTS (
               SELECT FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE d.oid = object AND attgenerated <> '')
        UNION ALL
        SELECT format('is tied to %s', pg_describe_object(refclassid, refobjid, 0)), 'Drop it, convert, and create it again, all in one transaction.'
        FROM pg_depend WHERE (classid, objid) = (catalog, object) AND deptype IN ('e', 'x')
        UNION ALL
        SELECT format('belongs to %s', owner), 'Convert as a role that owns all that uses the columns.'
        WHERE NOT pg_has_role(owner, 'USAGE')
        UNION ALL
        SELECT format('is in schema %s, where %s may not create it', named.schema, maker), 'Grant CREATE on the schema for the conversion.'
        FROM unnest(ARRAY[owner, quote_ident(current_user)::regrole]) maker
        WHERE kind IN ('view', 'materialized view', 'function', 'procedure', 'statistics object') AND named.schema !~ '^pg_temp'
          AND current_setting('is_superuser') = 'off' AND NOT has_schema_privilege(maker, to_regnamespace(named.schema), 'CREATE')
        UNION ALL
        SELECT format('has privileges that %s granted', grantor), 'Convert as a member of that role, or have it revoke them first.'
        FROM (SELECT relacl FROM pg_class WHERE catalog = 'pg_class'::regclass AND oid = object
              UNION ALL SELECT attacl FROM pg_attribute WHERE catalog = 'pg_class'::regclass AND attrelid = object
              UNION ALL SELECT proacl FROM pg_proc WHERE catalog = 'pg_proc'::regclass AND oid = object) lists (acl),
             shardid._grantors_out_of_reach(acl, owner) grantor
    ) blocker
$$;
COMMENT ON FUNCTION shardid._dependent_blockers IS 'Why an object cannot be carried through a conversion, and the cures';

CREATE FUNCTION shardid._blockers(relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS TABLE (tbl pg_catalog.regclass, object pg_catalog.text, problem pg_catalog.text, cure pg_catalog.text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT attrelid::regclass, pg_describe_object('pg_class'::regclass, attrelid, attnum),
           format('column %I of %s %s', attname, attrelid::regclass, cause), cure
    FROM shardid._attributes(relations, columns), shardid._widening_blockers(attrelid::regclass, attnum)
    UNION
    SELECT shardid._relation_of(catalog, object), described, format('%s depends on a column that must widen, and %s', described, cause), cure
    FROM shardid._dependents(relations, columns), pg_describe_object(catalog, object, 0) described,
         shardid._dependent_blockers(catalog, object, kind, circular)
$$;
COMMENT ON FUNCTION shardid._blockers IS 'All that keeps a set of columns from becoming bigint';

CREATE FUNCTION shardid._refuse(message pg_catalog.text, problems pg_catalog.text[], cures pg_catalog.text[]) RETURNS pg_catalog.void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF cardinality(problems) > 0 THEN
        RAISE feature_not_supported USING
            MESSAGE = message,
            DETAIL = (SELECT string_agg(DISTINCT upper(left(problem, 1) COLLATE "C") || substr(problem, 2) || '.', E'\n') FROM unnest(problems) problem),
            HINT = (SELECT string_agg(DISTINCT cure, E'\n') FROM unnest(cures) cure);
    END IF;
END $$;
COMMENT ON FUNCTION shardid._refuse IS 'One error for all the problems, if there are any';

CREATE FUNCTION shardid._check_widening(subject pg_catalog.text, relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS pg_catalog.void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    call record;
BEGIN
    PERFORM shardid._refuse(format('cannot widen %s, and the columns that refer to them, to bigint', subject), array_agg(problem), array_agg(cure))
    FROM shardid._blockers(relations, columns);

    -- PostgreSQL would raise this too, but only once the tables were rewritten.
    FOR call IN SELECT * FROM shardid._stored_integer_calls(relations, columns) LOOP
        RAISE undefined_function USING
            MESSAGE = format('function %s does not exist', call.needed),
            DETAIL = format('The %s passes %s to %s, and that column must become bigint.', call.object, call.argument, call.called),
            HINT = 'Create that function first.';
    END LOOP;
END $$;
COMMENT ON FUNCTION shardid._check_widening IS 'Refuses a widening with everything that blocks it';

-- Whether checks and partitions have room for new IDs.

-- Planning a query reads the table's index expressions, and the functions in those and in its checks
-- may look for other objects on the caller's path. Leaving the block by an error restores the path,
-- and frees the query's locks, of which a large schema would otherwise take too many.
CREATE FUNCTION shardid._evaluate(query pg_catalog.text, path pg_catalog.text) RETURNS pg_catalog.text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    result text;
BEGIN
    PERFORM set_config('search_path', path, true);
    EXECUTE query INTO result;
    RAISE SQLSTATE 'SHDID';
EXCEPTION WHEN SQLSTATE 'SHDID' THEN
    RETURN result;
END $$;
COMMENT ON FUNCTION shardid._evaluate IS 'The value of a query under a search_path';

-- Without this, a conversion could succeed and leave a table that turns every new row away.
CREATE FUNCTION shardid._check_accepts(tbl pg_catalog.regclass, key pg_catalog.name, id pg_catalog.int8, path pg_catalog.text)
RETURNS pg_catalog.void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    probe CONSTANT text := 'SELECT (%s) IS NOT FALSE FROM (SELECT %s::bigint AS %I) new_row';
    key_number int2 := (SELECT attnum FROM pg_attribute WHERE attrelid = tbl AND attname = key);
    rule record;
BEGIN
    FOR rule IN
        SELECT conname, pg_get_expr(conbin, conrelid) AS test FROM pg_constraint
        WHERE conrelid = tbl AND contype = 'c' AND conkey = ARRAY[key_number]
    LOOP
        IF NOT shardid._evaluate(format(probe, rule.test, id, key), path)::boolean THEN
            RAISE check_violation USING
                MESSAGE = format('check constraint %I of %s would refuse new IDs', rule.conname, tbl),
                DETAIL = format('They start near %s.', id),
                HINT = 'Drop or loosen the constraint first.';
        END IF;
    END LOOP;

    PERFORM FROM pg_partitioned_table WHERE partrelid = tbl AND partstrat <> 'h' AND partnatts = 1 AND partattrs[0] = key_number;
    -- Bounds, because a subpartition's constraint also tests the columns of the levels above.
    IF FOUND AND NOT EXISTS (
        SELECT FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid, pg_get_expr(c.relpartbound, c.oid) bound
        WHERE inhparent = tbl AND (bound = 'DEFAULT' OR bound LIKE 'FOR VALUES FROM %' AND id <@ int8range(
            substring(bound FROM 'FROM [(]''?(-?[0-9]+)')::bigint, substring(bound FROM 'TO [(]''?(-?[0-9]+)')::bigint))
    ) THEN
        RAISE check_violation USING
            MESSAGE = format('no partition of %s would hold new IDs', tbl),
            DETAIL = format('They start near %s.', id),
            HINT = 'First add a partition for the present, with bounds from id_floor, or a default partition.';
    END IF;
END $$;
COMMENT ON FUNCTION shardid._check_accepts IS 'Refuses a table whose checks or partitions have no room for an ID';

-- Each of these may be meant, as in a table that only ever refers to old rows, so none is refused.
CREATE FUNCTION shardid._neighbour_risks(tbl pg_catalog.regclass, key pg_catalog.name, id pg_catalog.int8, path pg_catalog.text)
RETURNS TABLE (relation pg_catalog.regclass, object pg_catalog.text, problem pg_catalog.text, cure pg_catalog.text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    other record;
BEGIN
    FOR other IN
        SELECT r.relation, r.column_name, r.number FROM shardid._reached_columns(tbl, key) r JOIN pg_class c ON c.oid = r.relation
        WHERE (NOT r.inherited OR c.relkind = 'p')
          -- Another role's checks are code that the caller never chose to run.
          AND c.relowner = (SELECT relowner FROM pg_class WHERE oid = tbl)
          -- Under a table that is partitioned by the column, most partitions are meant for old keys.
          AND NOT EXISTS (
              SELECT FROM pg_partition_ancestors(c.oid) above
              JOIN pg_partitioned_table p ON p.partrelid = above.relid AND p.partstrat <> 'h'
              JOIN pg_attribute a ON (a.attrelid, a.attnum) = (p.partrelid, p.partattrs[0])
              WHERE above.relid <> c.oid AND a.attname = r.column_name)
    LOOP
        relation := other.relation;
        object := pg_describe_object('pg_class'::regclass, other.relation, other.number);
        cure := format('Column %I holds keys of %s, which will be near %s. Make room for them, unless it is meant only for old keys.',
                       other.column_name, tbl, id);
        BEGIN
            PERFORM shardid._check_accepts(other.relation, other.column_name, id, path);
        EXCEPTION WHEN check_violation THEN
            problem := SQLERRM;
            RETURN NEXT;
        WHEN undefined_function OR data_exception THEN
            problem := format('a check or partition bound of %s fails on new IDs: %s', other.relation, SQLERRM);
            RETURN NEXT;
        END;
    END LOOP;

    RETURN QUERY
    SELECT tbl, pg_describe_object('pg_constraint'::regclass, c.oid, 0),
           format('column %I of %s refers to %s, which will not have its new IDs', key, tbl, c.confrelid::regclass),
           format('Convert %s instead, and this column is widened with it.', c.confrelid::regclass)
    FROM pg_constraint c JOIN pg_attribute a ON a.attrelid = c.conrelid
    WHERE c.conrelid = tbl AND c.contype = 'f' AND c.conparentid = 0 AND a.attname = key AND c.conkey = ARRAY[a.attnum];
END $$;
COMMENT ON FUNCTION shardid._neighbour_risks IS 'The checks, partitions and foreign keys that would turn a key''s new IDs away';

-- The functions that would fail on a 64-bit key.

CREATE FUNCTION shardid._functions_near(relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS TABLE (routine pg_catalog.oid, tbl pg_catalog.regclass, source pg_catalog.text, names pg_catalog.name[])
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    WITH routines AS MATERIALIZED (
        SELECT p.oid, regexp_replace(pg_get_functiondef(p.oid), '--[^\n]*', '', 'g') AS source
        FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
        WHERE l.lanname NOT IN ('c', 'internal') AND p.pronamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema', 'shardid')
          AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_proc'::regclass, p.oid, 'e'))
          -- An online conversion drops its own.
          AND p.proname !~ '^shardid_new_'
    ), held AS MATERIALIZED (
        SELECT relation, name, lower(c.relname) COLLATE "C" AS table_name
        FROM unnest(relations, columns) h (relation, name) JOIN pg_class c ON c.oid = relation
    ), mentions AS (
        SELECT r.oid, relation, name
        FROM (SELECT DISTINCT oid, word[1] COLLATE "C" AS word
              FROM routines, LATERAL (SELECT regexp_matches(lower(source), '(\w+)', 'g')
                                      UNION ALL SELECT regexp_matches(lower(source), '"([^"]+)"', 'g')) words (word)) r
        JOIN held ON table_name = r.word
        UNION
        SELECT tgfoid, relation, name FROM held JOIN pg_trigger ON tgrelid = relation
    )
    SELECT oid, min(relation::oid)::regclass, source, array_agg(DISTINCT name) FROM routines JOIN mentions USING (oid) GROUP BY oid, source
$$;
COMMENT ON FUNCTION shardid._functions_near IS 'The functions that name a table or are its trigger, with its columns from a set';

-- A session keeps the types that it first saw in a PL/pgSQL function, for NEW.id as for users.id%TYPE, and would
-- fail on every later call. Any ALTER makes all sessions compile the function again, so this one changes nothing.
CREATE FUNCTION shardid._compiled_functions(relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS TABLE (tbl pg_catalog.regclass, object pg_catalog.text, statement pg_catalog.text, allowed pg_catalog.bool)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT f.tbl, pg_describe_object('pg_proc'::regclass, p.oid, 0),
           format('ALTER ROUTINE %s SECURITY %s', p.oid::regprocedure, CASE WHEN prosecdef THEN 'DEFINER' ELSE 'INVOKER' END),
           pg_has_role(proowner, 'USAGE') AND has_schema_privilege(pronamespace, 'USAGE')
    FROM shardid._functions_near(
             relations || ARRAY(SELECT object::regclass FROM shardid._dependents(relations, columns) WHERE kind IN ('view', 'materialized view')),
             columns) f
    JOIN pg_proc p ON p.oid = f.routine JOIN pg_language l ON l.oid = p.prolang
    WHERE l.lanname = 'plpgsql' ORDER BY p.oid
$$;
COMMENT ON FUNCTION shardid._compiled_functions IS 'The functions that open sessions must compile again after a widening, with a statement that makes them';

-- An integer is for a key if it is named after one, or is compared with one, or gets or gives its value.
CREATE FUNCTION shardid._integers_for_keys(routine pg_catalog.oid, source pg_catalog.text, columns pg_catalog.name[]) RETURNS SETOF pg_catalog.text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH key (pattern) AS (SELECT shardid._name_pattern(columns)),
    integers (name) AS (
        SELECT declared[1]
        FROM regexp_matches(source, '(\w+)"?\s+(?:constant\s+)?(?:integer|int[24]?|smallint)\M', 'gi') declared
        WHERE lower(declared[1]) NOT IN ('returns', 'setof', 'as', 'in', 'out', 'inout', 'variadic')
        UNION
        SELECT '$' || n FROM pg_proc, unnest(proargtypes) WITH ORDINALITY a (type, n)
        WHERE oid = routine AND type IN ('int2'::regtype, 'int4'::regtype)
    )
    SELECT name FROM integers, key
    WHERE EXISTS (SELECT FROM unnest(columns) c WHERE right('_' || lower(name), length(c) + 1) = '_' || lower(c))
       OR source ~* format('%1$s\s*(?:[<>!]?=|[<>]|=\s*any\s*[(]|in\s*[(]|[)]?\s+into\s+(?:strict\s+)?)\s*%2$s|%2$s\s*:?=\s*%1$s',
                           pattern, shardid._name_pattern(ARRAY[name::name]))
    UNION ALL
    SELECT 'its result' FROM pg_proc, key
    WHERE oid = routine AND prorettype IN ('int2'::regtype, 'int4'::regtype)
      AND source ~* format('\m(?:select|returning|return)\s+(?:(?:max|min)[(])?%s[)]?\s*(?:from\M|as\M|;|[$])', pattern)
$$;
COMMENT ON FUNCTION shardid._integers_for_keys IS 'A function''s narrow parameters, variables and result that seem to hold a key';

-- PostgreSQL can check the body of an SQL function without running it. For other languages it checks only the syntax.
CREATE FUNCTION shardid._body_error(routine pg_catalog.oid, path pg_catalog.text) RETURNS pg_catalog.text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET check_function_bodies = on AS $$
BEGIN
    IF (SELECT lanname = 'sql' FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang WHERE p.oid = routine) THEN
        PERFORM shardid._evaluate(format('SELECT pg_catalog.fmgr_sql_validator(%s::pg_catalog.oid)', routine), path);
    END IF;
    RETURN NULL;
EXCEPTION WHEN undefined_function OR ambiguous_function OR datatype_mismatch OR invalid_function_definition THEN
    RETURN SQLERRM;
WHEN syntax_error_or_access_rule_violation OR invalid_schema_name THEN
    -- No change of type causes these. The function may be meant for another role or search_path.
    RETURN NULL;
END $$;
COMMENT ON FUNCTION shardid._body_error IS 'The error about types that an SQL function''s body gives now, or null';

CREATE FUNCTION shardid._function_risks(relations pg_catalog.regclass[], columns pg_catalog.name[], path pg_catalog.text)
RETURNS TABLE (tbl pg_catalog.regclass, object pg_catalog.text, problem pg_catalog.text, cure pg_catalog.text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT f.tbl, described, described || ' ' || risk.problem, risk.cure
    FROM shardid._functions_near(relations, columns) f, pg_describe_object('pg_proc'::regclass, f.routine, 0) described,
    LATERAL (
        SELECT format('has an integer for a key in %s', string_agg(name, ', ' ORDER BY name)),
               'Use bigint there. To change a parameter or the result, drop the function and create it again.'
        FROM shardid._integers_for_keys(f.routine, f.source, f.names) name HAVING count(*) > 0
        UNION
        SELECT format('passes %s to %s, which takes no bigint', argument, called), format('Create %s.', needed)
        FROM shardid._integer_calls(f.source, f.names)
        UNION
        SELECT format('narrows a key in %s', narrowing), 'Remove the cast, or cast to bigint.'
        FROM shardid._integer_cast(f.source, f.names) narrowing WHERE narrowing IS NOT NULL
        UNION
        SELECT format('calls %s, which knows nothing of the new IDs', lower(call[1])),
               'If that is for a converted key, take the key from RETURNING or from its default.'
        FROM regexp_match(f.source, '\m(currval|lastval|pg_get_serial_sequence)\s*[(]', 'i') call WHERE call IS NOT NULL
        UNION
        SELECT format('no longer runs: %s', error), 'Change it, or what it calls, to bigint.'
        FROM shardid._body_error(f.routine, path) error WHERE error IS NOT NULL
    ) risk (problem, cure)
$$;
COMMENT ON FUNCTION shardid._function_risks IS 'The functions that would fail on 64-bit values in a set of columns';

CREATE FUNCTION shardid._warn_of_broken_bodies(relations pg_catalog.regclass[], columns pg_catalog.name[], path pg_catalog.text) RETURNS pg_catalog.void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._warn(format('%s no longer runs: %s', pg_describe_object('pg_proc'::regclass, routine, 0), error),
                          'Change it, or what it calls, to bigint.'::text)
    FROM shardid._functions_near(relations, columns), shardid._body_error(routine, path) error WHERE error IS NOT NULL;
END $$;
COMMENT ON FUNCTION shardid._warn_of_broken_bodies IS 'Checks the SQL functions around columns that have just been widened';

-- What a conversion leaves as it is, and may break on a 64-bit key.

CREATE FUNCTION shardid._snake_case(name pg_catalog.name) RETURNS pg_catalog.text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT lower(regexp_replace(name, '([a-z0-9])([A-Z])', '\1_\2', 'g'))
$$;
COMMENT ON FUNCTION shardid._snake_case IS 'A name such as UserId as user_id';

-- A column is taken to hold a key if its name ends in the key's own, as manager_staff_id does, or in
-- that of its table, or if a column beside it names a type. When a whole schema converts, any _id may.
CREATE FUNCTION shardid._loose_columns(tables pg_catalog.regclass[], keys pg_catalog.name[], whole pg_catalog.regnamespace)
RETURNS TABLE (tbl pg_catalog.regclass, object pg_catalog.text, problem pg_catalog.text, cure pg_catalog.text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH endings AS MATERIALIZED (
        SELECT k.tbl, ending COLLATE "C" FROM unnest(tables, keys) k (tbl, key) JOIN pg_class c ON c.oid = k.tbl,
             shardid._snake_case(c.relname) plural,
             unnest(ARRAY[nullif(shardid._snake_case(k.key), 'id'), plural || '_id', regexp_replace(plural, 's$', '') || '_id',
                          regexp_replace(plural, 'es$', '') || '_id', regexp_replace(plural, 'ies$', 'y') || '_id']) ending
    ), loose AS MATERIALIZED (
        SELECT a.attrelid, a.attnum, a.attname, a.atttypid, c.relnamespace, regexp_replace(shardid._snake_case(a.attname), '_ids$', '_id') AS name
        FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
        WHERE c.relkind IN ('r', 'p', 'f') AND c.relnamespace::regnamespace::text !~ '^(pg_|information_schema$|shardid$)'
          AND a.attnum > 0 AND a.attinhcount = 0 AND a.atttypid = ANY ('{int2,int4,int2[],int4[]}'::regtype[])
          AND shardid._referred_table(c.oid::regclass, a.attnum) IS NULL AND NOT shardid._is_generated(c.oid::regclass, a.attnum, false)
          AND (c.oid, a.attname) NOT IN (
              SELECT r.relation::oid, r.column_name FROM unnest(tables, keys) k (tbl, key), shardid._reached_columns(k.tbl, k.key) r)
    ), named AS (
        SELECT attrelid, attnum, min(endings.tbl::text) AS holder
        FROM loose, string_to_array(name, '_') words, generate_subscripts(words, 1) first
        JOIN endings ON true WHERE ending = array_to_string(words[first:], '_')
        GROUP BY attrelid, attnum
    )
    SELECT attrelid::regclass, pg_describe_object('pg_class'::regclass, attrelid, attnum),
           format('column %I of %s may hold keys of %s, and with no foreign key it stays %s',
                  attname, attrelid::regclass, coalesce(holder, 'any table'), atttypid::regtype),
           format('If it does, run ALTER TABLE %s ALTER COLUMN %I TYPE %s, or add the foreign key before you convert.',
                  attrelid::regclass, attname, regexp_replace(atttypid::regtype::text, '^\w+', 'bigint'))
    FROM loose LEFT JOIN named USING (attrelid, attnum)
    WHERE holder IS NOT NULL OR name ~ '_id$' AND (relnamespace = whole OR EXISTS (
        SELECT FROM pg_attribute beside
        WHERE beside.attrelid = loose.attrelid
          AND shardid._snake_case(beside.attname) IN (regexp_replace(name, 'id$', 'type'), 'content_type_id')))
$$;
COMMENT ON FUNCTION shardid._loose_columns IS 'The integer columns that seem to hold keys without a foreign key';

CREATE FUNCTION shardid._expression_risks(relations pg_catalog.regclass[], columns pg_catalog.name[])
RETURNS TABLE (tbl pg_catalog.regclass, object pg_catalog.text, problem pg_catalog.text, cure pg_catalog.text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._relation_of(catalog, object), described, format('%s narrows a key in %s', described, narrowing),
           'Remove the cast, or cast to bigint.'
    FROM (SELECT * FROM shardid._stored_uses(relations, columns)
          UNION ALL
          -- A view on a view is taken to call a key by the name that it has in its table.
          SELECT catalog, object, shardid._definition(catalog, object), ARRAY(SELECT DISTINCT unnest(columns))
          FROM shardid._dependents(relations, columns) WHERE depth > 1) uses,
         pg_describe_object(catalog, object, 0) described, shardid._integer_cast(definition, names) narrowing
    -- Functions are read apart, and checks are either tried or listed below.
    WHERE narrowing IS NOT NULL AND catalog NOT IN ('pg_proc'::regclass, 'pg_constraint'::regclass)
    UNION
    -- A policy or a default often reads the present tenant or user from a setting. The default of a key itself is replaced.
    SELECT shardid._relation_of(catalog, object), described, format('%s may take a key from %s, which cannot hold a new ID', described, origin),
           'If it does, use bigint there.'
    FROM shardid._stored_uses(relations, columns), pg_describe_object(catalog, object, 0) described, LATERAL (
        SELECT 'a cast to ' || type[1] FROM regexp_match(definition, '[)]::(integer|smallint)\M') type
        WHERE type IS NOT NULL AND shardid._integer_cast(definition, names) IS NULL
        UNION
        SELECT 'the result of ' || p.oid::regprocedure FROM pg_depend d JOIN pg_proc p ON (d.refclassid, d.refobjid) = ('pg_proc'::regclass, p.oid)
        WHERE (d.classid, d.objid) = (catalog, object) AND p.prorettype = ANY ('{int2,int4,int2[],int4[]}'::regtype[])
    ) narrow (origin)
    WHERE catalog = 'pg_policy'::regclass
       OR catalog = 'pg_attrdef'::regclass AND (SELECT shardid._referred_table(adrelid::regclass, adnum) FROM pg_attrdef WHERE oid = object) IS NOT NULL
    UNION
    SELECT conrelid::regclass, pg_describe_object('pg_constraint'::regclass, oid, 0),
           format('check constraint %I of %s tests a key together with other columns', conname, conrelid::regclass),
           format('See that %s holds for values near 2^62.', pg_get_expr(conbin, conrelid))
    FROM shardid._column_constraints(relations, columns)
    WHERE contype = 'c' AND cardinality(conkey) > 1 AND coninhcount = 0 AND conname !~ '^shardid_new_'
$$;
COMMENT ON FUNCTION shardid._expression_risks IS 'The casts and checks that may fail on 64-bit values in a set of columns';

CREATE FUNCTION shardid._negative_keys(tbl pg_catalog.regclass, key pg_catalog.name, path pg_catalog.text) RETURNS TABLE (object pg_catalog.text, problem pg_catalog.text, cure pg_catalog.text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_describe_object('pg_class'::regclass, tbl, attnum), format('table %s has negative keys, down to %s', tbl, lowest),
           format('The decoders and text forms refuse them. Give those rows new keys, or decode only where %I >= 0.', key)
    FROM pg_attribute, shardid._evaluate(format('SELECT pg_catalog.min(%I) FROM %s', key, tbl), path) lowest
    WHERE (attrelid, attname) = (tbl, key) AND lowest::bigint < 0
$$;
COMMENT ON FUNCTION shardid._negative_keys IS 'A row if a key has values below zero';

CREATE FUNCTION shardid._risks(tables pg_catalog.regclass[], keys pg_catalog.name[], ids pg_catalog.int8[], whole pg_catalog.regnamespace, path pg_catalog.text)
RETURNS TABLE (tbl pg_catalog.regclass, object pg_catalog.text, problem pg_catalog.text, cure pg_catalog.text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH held AS (
        SELECT array_agg(relation) AS relations, array_agg(column_name) AS columns
        FROM (SELECT DISTINCT r.* FROM unnest(tables, keys) k (tbl, key), shardid._reached_columns(k.tbl, k.key) r) reached
    ), narrow AS MATERIALIZED (
        SELECT * FROM shardid._narrow_columns(tables, keys)
    ), owned AS MATERIALIZED (
        -- These are read, and their checks are run, only for whoever may convert them.
        SELECT * FROM unnest(tables, keys, ids) k (tbl, key, id) WHERE pg_has_role(shardid._owner_of('pg_class'::regclass, k.tbl::oid), 'USAGE')
    )
    SELECT risk.* FROM held, shardid._function_risks(relations, columns, path) risk
    UNION SELECT risk.* FROM held, shardid._expression_risks(relations, columns) risk
    UNION SELECT * FROM shardid._loose_columns(tables, keys, whole)
    UNION SELECT risk.* FROM owned, shardid._neighbour_risks(tbl, key, id, path) risk
    UNION SELECT tbl, risk.* FROM owned, shardid._negative_keys(tbl, key, path) risk
    UNION
    SELECT relation, 'publication ' || quote_ident(p.pubname), format('logical replication will not widen the subscribers'' copies of %s', relation),
           'Change their columns to bigint first, or replication stops at the first new ID.'
    FROM narrow, unnest(relations) relation
    JOIN pg_publication_tables p ON format('%I.%I', p.schemaname, p.tablename) = relation::text
    UNION
    SELECT tbl, object, format('%s belongs to another role, and may fail in sessions that ran it before the conversion', object),
           format('Right after the conversion, have its owner run %s, or reconnect those sessions.', statement)
    FROM narrow, shardid._compiled_functions(relations, columns) WHERE NOT allowed
    ORDER BY 3
$$;
COMMENT ON FUNCTION shardid._risks IS 'All that may break when keys take IDs near the given ones';

CREATE FUNCTION shardid._warn(problem pg_catalog.text, cure pg_catalog.text) RETURNS pg_catalog.void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE WARNING USING MESSAGE = problem, HINT = cure;
END $$;
COMMENT ON FUNCTION shardid._warn IS 'Raises a warning from a query';

CREATE FUNCTION shardid._convert_risks(schema pg_catalog.regnamespace, path pg_catalog.text) RETURNS TABLE (tbl pg_catalog.regclass, object pg_catalog.text, problem pg_catalog.text, cure pg_catalog.text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH found AS MATERIALIZED (SELECT * FROM shardid._schema_keys(schema)),
    chosen AS (
        SELECT array_agg(tbl) AS tables, array_agg(key) AS keys,
               array_agg(@extschema@.id_floor(now(), coalesce(layout, 'instagram'::@extschema@.id_layout))) AS ids
        FROM (SELECT array_agg(tbl), array_agg(key) FROM found WHERE key IS NOT NULL) k (tables, keys),
             shardid._key_layouts(k.tables, k.keys, NULL::@extschema@.id_layout)
    ), narrow AS (SELECT n.* FROM chosen, shardid._narrow_columns(tables, keys) n)
    SELECT tbl, 'table ' || tbl, problem, cure FROM found WHERE key IS NULL
    UNION ALL
    SELECT b.tbl, b.object, 'the conversion is refused, because ' || b.problem, b.cure FROM narrow, shardid._blockers(relations, columns) b
    UNION ALL
    SELECT c.tbl, c.object, format('the conversion is refused, because %s passes %s to %s', c.object, argument, called), format('Create %s.', needed)
    FROM narrow, shardid._stored_integer_calls(relations, columns) c
    UNION ALL
    SELECT risk.* FROM chosen, shardid._risks(tables, keys, ids, schema, path) risk
$$;
COMMENT ON FUNCTION shardid._convert_risks IS 'shardid.convert_risks, given the caller''s search_path';

-- The locks of a conversion: whether the server has room for them, and taking them.

-- A transaction keeps a lock on each relation that it makes or changes, and on each object that it drops.
-- The weights are a little above what pg_locks shows.
CREATE FUNCTION shardid._locks_needed(tables pg_catalog.regclass[], keys pg_catalog.name[]) RETURNS pg_catalog.int8
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH narrow AS (SELECT * FROM shardid._narrow_columns(tables, keys)),
    touched AS (
        SELECT relation, bool_or(rewritten) AS rewritten FROM (
            SELECT shardid._table_tree(tbl), false FROM unnest(tables) tbl
            UNION ALL SELECT unnest(relations), true FROM narrow) t (relation, rewritten)
        GROUP BY relation)
    SELECT (coalesce(sum(CASE WHEN NOT rewritten THEN 4 WHEN c.reltoastrelid = 0 THEN 10 ELSE 16 END
                         + (SELECT count(*) FROM pg_index WHERE indrelid = c.oid)), 0)
            + (SELECT count(*) FROM narrow, shardid._column_indexes(relations, columns))
            -- A foreign key has four triggers, and is made anew for each of its two ends.
            + (SELECT coalesce(sum(CASE contype WHEN 'f' THEN 12 ELSE 1 END), 0) FROM narrow, shardid._column_constraints(relations, columns))
            + (SELECT coalesce(sum(CASE kind WHEN 'materialized view' THEN 20 WHEN 'view' THEN 8 ELSE 2 END), 0)
               FROM narrow, shardid._dependents(relations, columns)))::bigint
    FROM touched JOIN pg_class c ON c.oid = relation
$$;
COMMENT ON FUNCTION shardid._locks_needed IS 'How many locks converting these keys takes, at most';

CREATE FUNCTION shardid._lock_shortage(tables pg_catalog.regclass[], keys pg_catalog.name[]) RETURNS TABLE (problem pg_catalog.text, cure pg_catalog.text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('the conversion takes up to %s locks, and the server has room for %s', needed, per_process * processes),
           format('Set max_locks_per_transaction to %s or more and restart the server, or convert fewer tables in a transaction.',
                  needed / processes + 1)
    FROM shardid._locks_needed(tables, keys) needed,
         LATERAL (SELECT current_setting('max_locks_per_transaction')::bigint, sum(setting::int) FROM pg_settings
                  WHERE name IN ('max_connections', 'max_prepared_transactions', 'autovacuum_max_workers', 'max_worker_processes',
                                 'max_wal_senders')) room (per_process, processes)
    WHERE needed > per_process * processes
$$;
COMMENT ON FUNCTION shardid._lock_shortage IS 'A row if the server''s lock table is too small for a conversion';

CREATE FUNCTION shardid._check_isolation() RETURNS pg_catalog.void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = format('cannot convert a table at isolation level %s', current_setting('transaction_isolation')),
            DETAIL = 'The transaction''s snapshot would hide keys that were inserted before the table is locked.',
            HINT = 'Use BEGIN ISOLATION LEVEL READ COMMITTED, or set default_transaction_isolation for the session.';
    END IF;
END $$;
COMMENT ON FUNCTION shardid._check_isolation IS 'Refuses a transaction that keeps one snapshot';

-- LOCK goes by name, and a name may change while it waits. So may the tables that refer to a key.
CREATE FUNCTION shardid._lock_for_conversion(tables pg_catalog.regclass[], keys pg_catalog.name[]) RETURNS pg_catalog.void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shortage record;
    wanted text;
    locked text;
BEGIN
    PERFORM shardid._check_isolation();
    FOR shortage IN SELECT * FROM shardid._lock_shortage(tables, keys) LOOP
        RAISE out_of_memory USING MESSAGE = shortage.problem, HINT = shortage.cure;
    END LOOP;
    LOOP
        -- The plan refuses those that this leaves out.
        SELECT string_agg(c.oid::regclass::text, ', ' ORDER BY c.oid <> ALL (tables), c.oid) INTO wanted
        FROM pg_class c
        WHERE c.oid IN (SELECT unnest(tables || relations) FROM shardid._narrow_columns(tables, keys))
          AND c.relkind IN ('r', 'p') AND pg_has_role(c.relowner, 'USAGE');
        EXIT WHEN wanted IS NULL OR wanted = locked;
        EXECUTE format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', wanted);
        locked := wanted;
    END LOOP;
END $$;
COMMENT ON FUNCTION shardid._lock_for_conversion IS 'Locks the tables of keys, and those that must widen with them';

-- The statements that change definitions. There are none for what is already as it should be.

CREATE FUNCTION shardid._default_steps(tbl pg_catalog.regclass, key pg_catalog.name, new_default pg_catalog.text) RETURNS TABLE (statement pg_catalog.text, lock pg_catalog.text, relations pg_catalog.regclass[])
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- PostgreSQL prints a default with other casts and brackets than it was written with.
    noise CONSTANT text := '::bigint|::text|[()'']';
    tree CONSTANT regclass[] := ARRAY(SELECT shardid._table_tree(tbl));
BEGIN
    -- An identity column takes no default. From PostgreSQL 17 a partition shares its parent's identity.
    RETURN QUERY
    SELECT format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', c.oid::regclass, key), 'ACCESS EXCLUSIVE', ARRAY[c.oid::regclass]
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.oid = ANY (tree) AND a.attname = key AND a.attidentity <> ''
      AND NOT (c.relispartition AND current_setting('server_version_num')::int >= 170000);

    RETURN QUERY
    SELECT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s', tbl, key, new_default), 'ACCESS EXCLUSIVE', tree
    WHERE EXISTS (
        SELECT FROM pg_attribute a LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
        WHERE a.attrelid = ANY (tree) AND a.attname = key
          AND regexp_replace(pg_get_expr(d.adbin, d.adrelid), noise, '', 'g') IS DISTINCT FROM regexp_replace(new_default, noise, '', 'g'));

    -- Others may use a serial's sequence, so it stays. Tools that find it through the column would
    -- read currval from it, or set it to an ID that it cannot hold.
    RETURN QUERY
    SELECT format('ALTER SEQUENCE %s OWNED BY NONE', owned), 'SHARE ROW EXCLUSIVE', ARRAY[owned]
    FROM unnest(tree) member, shardid._owned_sequences(member, key) owned;
END $$;
COMMENT ON FUNCTION shardid._default_steps IS 'The steps that give a key its new default';

CREATE FUNCTION shardid._owned_sequences(tbl pg_catalog.regclass, column_name pg_catalog.name) RETURNS SETOF pg_catalog.regclass
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT d.objid::regclass
    FROM pg_attribute a JOIN pg_depend d ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, a.attrelid, a.attnum)
    WHERE (a.attrelid, a.attname) = (tbl, column_name) AND (d.classid, d.deptype) = ('pg_class'::regclass, 'a')
      AND (SELECT relkind FROM pg_class WHERE oid = d.objid) = 'S';
END $$;
COMMENT ON FUNCTION shardid._owned_sequences IS 'The sequences that a column owns, as a serial does';

CREATE FUNCTION shardid._drop_steps(relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS TABLE (statement pg_catalog.text, relation pg_catalog.regclass)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT statement, shardid._relation_of(catalog, object)
    FROM shardid._dependents(relations, columns), shardid._removal(catalog, object) statement
    WHERE statement IS NOT NULL ORDER BY depth DESC, catalog, object
$$;
COMMENT ON FUNCTION shardid._drop_steps IS 'The steps that drop what depends on a set of columns';

CREATE FUNCTION shardid._recreate_steps(relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS TABLE (statement pg_catalog.text, relation pg_catalog.regclass, fills pg_catalog.bool)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT statement, shardid._relation_of(catalog, object), fills FROM shardid._dependents(relations, columns),
    LATERAL (
        SELECT *, false FROM shardid._recreation(catalog, object, kind) WITH ORDINALITY
        UNION ALL
        -- Last, since the query may need any of the other objects.
        SELECT format(command, object::regclass), part, true
        FROM unnest(ARRAY['REFRESH MATERIALIZED VIEW %s', 'ANALYZE %s']) WITH ORDINALITY c (command, part)
        WHERE kind = 'materialized view' AND (SELECT relispopulated FROM pg_class WHERE oid = object)
    ) s (statement, part, fills)
    ORDER BY fills, depth, catalog, object, part
$$;
COMMENT ON FUNCTION shardid._recreate_steps IS 'The steps that make again what depends on a set of columns';

-- When ALTER TABLE rebuilds the index of a partitioned table, it names those of the partitions afresh.
CREATE FUNCTION shardid._rename_partition_index(partition pg_catalog.regclass, root_index pg_catalog.regclass, name pg_catalog.name) RETURNS pg_catalog.void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    index regclass;
BEGIN
    FOR index IN
        SELECT c.oid FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
        WHERE i.indrelid = partition AND pg_partition_root(c.oid) = root_index AND c.relname <> name
    LOOP
        EXECUTE format('ALTER INDEX %s RENAME TO %I', index, name);
    END LOOP;
END $$;
COMMENT ON FUNCTION shardid._rename_partition_index IS 'Gives a partition''s part of an index its name back';

CREATE FUNCTION shardid._widening_steps(relations pg_catalog.regclass[], columns pg_catalog.name[])
RETURNS TABLE (statement pg_catalog.text, locked pg_catalog.regclass[], rewrites pg_catalog.bool)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT statement, locked, rewrites FROM (
        -- A foreign key on a widened column is made anew, which locks the table at its other end.
        SELECT 1, relation::oid, 0::bigint, format('ALTER TABLE %s %s', relation, changes), ARRAY(
                   SELECT shardid._table_tree(relation)
                   UNION SELECT unnest(ARRAY[conrelid, confrelid])::regclass
                         FROM shardid._column_constraints(array_fill(relation, ARRAY[cardinality(names)]), names) WHERE contype = 'f'
                   ORDER BY 1), true
        FROM (SELECT attrelid::regclass, array_agg(attname), string_agg(format('ALTER COLUMN %I TYPE bigint', attname), ', ' ORDER BY attnum)
              FROM shardid._attributes(relations, columns) WHERE attinhcount = 0 GROUP BY attrelid) widened (relation, names, changes)
        UNION ALL
        -- What a rebuilt index loses: its statistics targets, and on a partition all that was its own.
        SELECT 2, index::oid, part, statement, ARRAY[i.indrelid::regclass], false
        FROM shardid._column_indexes(relations, columns) index JOIN pg_index i ON i.indexrelid = index JOIN pg_class c ON c.oid = index,
        LATERAL (
            SELECT format('SELECT shardid._rename_partition_index(%L::regclass, %L::regclass, %L::name)',
                          i.indrelid::regclass, pg_partition_root(index), c.relname), 0
            WHERE c.relispartition
            UNION ALL
            SELECT * FROM shardid._index_properties(index) WITH ORDINALITY
            WHERE c.relispartition OR c.relkind = 'I' OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0)
        ) s (statement, part)
    ) steps (phase, subject, part, statement, locked, rewrites)
    ORDER BY phase, subject, part
$$;
COMMENT ON FUNCTION shardid._widening_steps IS 'The steps that make a set of columns bigint, with one rewrite for each table';

-- The checks and the plan for any number of keys. All of the converting runs with the caller's rights,
-- and under a search_path that makes every name print quoted and qualified. Only what can reach the
-- caller's own functions (index expressions, checks, event triggers) runs with the caller's path as well.
-- A function that is called for each table or column is in PL/pgSQL, which keeps its plans between calls.

CREATE FUNCTION shardid._is_indexed(tbl pg_catalog.regclass, key pg_catalog.name) RETURNS pg_catalog.bool
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(bool_and(EXISTS (
        SELECT FROM pg_index i
        WHERE i.indrelid = c.oid AND i.indkey[0] = a.attnum AND i.indisvalid AND i.indpred IS NULL
          AND pg_index_column_has_property(i.indexrelid, 1, 'orderable'))), true)
    FROM shardid._table_tree(tbl) member
    JOIN pg_class c ON c.oid = member AND c.relkind <> 'p'
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = key
$$;
COMMENT ON FUNCTION shardid._is_indexed IS 'Whether indexes give a column''s highest value';

-- Returns the keys that have something left to change, after every check and warning.
CREATE FUNCTION shardid._prepare_keys(
    tables pg_catalog.regclass[],
    keys pg_catalog.name[],
    shard_id pg_catalog.int8,
    given_layout @extschema@.id_layout,
    whole pg_catalog.regnamespace,
    path pg_catalog.text
) RETURNS TABLE (tbl pg_catalog.regclass, key pg_catalog.name, layout @extschema@.id_layout, new_default pg_catalog.text, overtake pg_catalog.text, probe pg_catalog.text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shard CONSTANT bigint := coalesce(shard_id, shardid._shard_if_set());
    subject CONSTANT text := coalesce('the keys of schema ' || whole, format('the values of column %I of %s', keys[1], tables[1]));
    highest bigint;
    first_id bigint;
    pending_tables regclass[];
    pending_keys name[];
    first_ids bigint[];
BEGIN
    PERFORM shardid._present_id(shard, given_layout) WHERE given_layout IS NOT NULL;
    PERFORM shardid._check_convertible(t) FROM unnest(tables) t;
    PERFORM shardid._check_widening(subject, relations, columns) FROM shardid._narrow_columns(tables, keys);

    FOR tbl, key, layout IN SELECT * FROM shardid._key_layouts(tables, keys, given_layout) LOOP
        highest := shardid._evaluate(format('SELECT pg_catalog.max(%I) FROM %s', key, tbl), path);
        layout := coalesce(layout, shardid._infer_layout(tbl, highest));
        first_id := greatest(shardid._present_id(shard, layout), highest);
        overtake := shardid._overtake(tbl, highest, shard, layout);
        new_default := shardid._next_id_call(shard_id, layout);
        CONTINUE WHEN NOT EXISTS (SELECT FROM shardid._default_steps(tbl, key, new_default))
                  AND (shardid._narrow_columns(ARRAY[tbl], ARRAY[key])).relations = '{}';

        PERFORM shardid._check_accepts(tbl, key, first_id, path);
        -- Taking one ID shows that this server may issue for the shard and that the column's domain
        -- allows it. It also leaves the counter above the old keys, whatever the clock does next.
        probe := (SELECT format('SELECT %s::%s', new_default, CASE WHEN shardid._is_narrow(atttypid) THEN 'int8'::regtype ELSE atttypid::regtype END)
                  FROM pg_attribute WHERE attrelid = tbl AND attname = key AND shard IS NOT NULL);
        pending_tables := array_append(pending_tables, tbl);
        pending_keys := array_append(pending_keys, key);
        first_ids := array_append(first_ids, first_id);
        RETURN NEXT;
    END LOOP;

    IF pending_tables IS NOT NULL THEN
        PERFORM shardid._warn(problem, cure) FROM shardid._risks(pending_tables, pending_keys, first_ids, whole, path);
        IF shard IS NULL THEN
            RAISE WARNING 'shardid.shard_id is not set'
                USING HINT = format('Inserts into %s will fail in sessions that do not have it.', coalesce('schema ' || whole, tables[1]::text));
        END IF;
    END IF;
END $$;
COMMENT ON FUNCTION shardid._prepare_keys IS 'Checks keys, and gives the layout and the default of those that have yet to convert';

CREATE FUNCTION shardid._plan(
    tables pg_catalog.regclass[],
    keys pg_catalog.name[],
    shard_id pg_catalog.int8,
    layout @extschema@.id_layout,
    whole pg_catalog.regnamespace,
    path pg_catalog.text
) RETURNS TABLE (step pg_catalog.int4, statement pg_catalog.text, lock pg_catalog.text, relations pg_catalog.regclass[], rewrites pg_catalog.bool, scans pg_catalog.bool)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._refuse('cannot convert while an online conversion is unfinished'::text,
                           array_agg(format('column %I of %s has a copy', name, relation)),
                           ARRAY['Finish it with shardid.convert_online_plan, or call shardid.convert_online_cancel.'])
    FROM shardid._narrow_columns(tables, keys), unnest(relations, columns) c (relation, name) WHERE shardid._has_shadow(relation, name);

    WITH pending AS MATERIALIZED (SELECT * FROM shardid._prepare_keys(tables, keys, shard_id, layout, whole, path) WITH ORDINALITY),
    narrow AS MATERIALIZED (
        SELECT n.* FROM (SELECT array_agg(tbl), array_agg(key) FROM pending) p (tables, keys), shardid._narrow_columns(p.tables, p.keys) n)
    SELECT row_number() OVER (ORDER BY phase, position, part)::int, statement, lock, array_remove(locked, NULL), rewrites, scans FROM (
        -- The highest key is read under this lock.
        SELECT 1, ordinality, 0::bigint, format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', tbl), 'ACCESS EXCLUSIVE',
               ARRAY(SELECT shardid._table_tree(tbl)), false, NOT shardid._is_indexed(tbl, key) FROM pending
        UNION ALL
        SELECT 2, ordinality, 0, overtake, NULL, '{}', false, false FROM pending WHERE overtake IS NOT NULL
        UNION ALL
        SELECT 3, min(ordinality), 0, probe, NULL, '{}', false, false FROM pending WHERE probe IS NOT NULL GROUP BY probe
        UNION ALL
        SELECT 4, ordinality, 0, statement, 'ACCESS EXCLUSIVE', ARRAY[relation], false, false
        FROM narrow, shardid._drop_steps(relations, columns) WITH ORDINALITY
        UNION ALL
        SELECT 5, ordinality, 0, statement, 'ACCESS EXCLUSIVE', locked, rewrites, rewrites
        FROM narrow, shardid._widening_steps(relations, columns) WITH ORDINALITY
        UNION ALL
        SELECT 6, pending.ordinality, s.ordinality, statement, lock, relations, false, false
        FROM pending, shardid._default_steps(tbl, key, new_default) WITH ORDINALITY s
        UNION ALL
        SELECT CASE WHEN fills THEN 10 ELSE 7 END, ordinality, 0, statement, 'ACCESS EXCLUSIVE', ARRAY[relation], false, fills
        FROM narrow, shardid._recreate_steps(relations, columns) WITH ORDINALITY
        UNION ALL
        SELECT 8, ordinality, 0, statement, NULL, '{}', false, false
        FROM narrow, shardid._compiled_functions(relations, columns) WITH ORDINALITY WHERE allowed
        UNION ALL
        -- A change of type throws away the column's statistics, and extended ones that include it.
        SELECT 9, attrelid::bigint, 0, format('ANALYZE %s', attrelid::regclass), 'SHARE UPDATE EXCLUSIVE', ARRAY[attrelid::regclass], false, false
        FROM narrow, shardid._attributes(relations, columns) WHERE attinhcount = 0 GROUP BY attrelid
    ) steps (phase, position, part, statement, lock, locked, rewrites, scans)
    ORDER BY 1
$$;
COMMENT ON FUNCTION shardid._plan IS 'The steps that convert keys in one transaction';

-- Converting a table or a schema in the caller's transaction.

CREATE FUNCTION shardid._table_key(tbl pg_catalog.regclass, column_name pg_catalog.name, OUT tables pg_catalog.regclass[], OUT keys pg_catalog.name[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._check_convertible(tbl);
    SELECT ARRAY[tbl], ARRAY[shardid._key_column(tbl, column_name)];
$$;
COMMENT ON FUNCTION shardid._table_key IS 'A table''s key, as a set of one';

CREATE FUNCTION shardid._generated_keys(schema pg_catalog.regnamespace, OUT tables pg_catalog.regclass[], OUT keys pg_catalog.name[])
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    other record;
BEGIN
    FOR other IN SELECT * FROM shardid._schema_keys(schema) LOOP
        IF other.key IS NULL THEN
            RAISE NOTICE USING MESSAGE = other.problem, HINT = other.cure;
        ELSE
            tables := array_append(tables, other.tbl);
            keys := array_append(keys, other.key);
        END IF;
    END LOOP;
END $$;
COMMENT ON FUNCTION shardid._generated_keys IS 'The keys of a schema that convert, with a notice for each other table';

CREATE FUNCTION shardid._convert_plan(
    tables pg_catalog.regclass[],
    keys pg_catalog.name[],
    shard_id pg_catalog.int8,
    layout @extschema@.id_layout,
    whole pg_catalog.regnamespace,
    path pg_catalog.text
) RETURNS TABLE (step pg_catalog.int4, statement pg_catalog.text, lock pg_catalog.text, relations pg_catalog.regclass[], rewrites pg_catalog.bool, scans pg_catalog.bool)
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT shardid._warn(problem, cure) FROM shardid._lock_shortage(tables, keys);
    SELECT * FROM shardid._plan(tables, keys, shard_id, layout, whole, path);
$$;
COMMENT ON FUNCTION shardid._convert_plan IS 'The plan, with a warning if the server could not run it';

CREATE FUNCTION shardid._execute(statement pg_catalog.text, path pg_catalog.text) RETURNS pg_catalog.void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM set_config('search_path', path, true);
    EXECUTE statement;
END $$;
COMMENT ON FUNCTION shardid._execute IS 'Runs a statement under a search_path';

CREATE FUNCTION shardid._convert(
    tables pg_catalog.regclass[],
    keys pg_catalog.name[],
    shard_id pg_catalog.int8,
    layout @extschema@.id_layout,
    whole pg_catalog.regnamespace,
    path pg_catalog.text
) RETURNS SETOF pg_catalog.text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    narrow record;
    statement text;
BEGIN
    PERFORM shardid._lock_for_conversion(tables, keys);
    SELECT * INTO narrow FROM shardid._narrow_columns(tables, keys);
    FOREACH statement IN ARRAY ARRAY(SELECT p.statement FROM shardid._plan(tables, keys, shard_id, layout, whole, path) p ORDER BY step) LOOP
        PERFORM shardid._execute(statement, path);
        RETURN NEXT statement;
    END LOOP;
    PERFORM shardid._warn_of_broken_bodies(narrow.relations, narrow.columns, path);
END $$;
COMMENT ON FUNCTION shardid._convert IS 'Makes the plan under the locks, and runs it';

-- This and the functions that users call have no SET clause, which would hide the caller's path.
CREATE FUNCTION shardid._callers_path() RETURNS pg_catalog.text LANGUAGE sql STABLE AS $$
    -- The path that the statements were printed under goes first, so that their names keep their meaning.
    SELECT pg_catalog.rtrim(pg_catalog.concat('pg_catalog, pg_temp, ', pg_catalog.current_setting('search_path')), ', ')
$$;
COMMENT ON FUNCTION shardid._callers_path IS 'The search_path under which a conversion''s statements run';

CREATE OR REPLACE FUNCTION shardid.convert_plan(
    tbl pg_catalog.regclass,
    shard_id pg_catalog.int8,
    column_name pg_catalog.name DEFAULT NULL,
    layout @extschema@.id_layout DEFAULT NULL
) RETURNS TABLE (step pg_catalog.int4, statement pg_catalog.text, lock pg_catalog.text, relations pg_catalog.regclass[], rewrites pg_catalog.bool, scans pg_catalog.bool)
LANGUAGE sql AS $$
    SELECT plan.* FROM shardid._table_key(tbl, column_name),
        shardid._convert_plan(tables, keys, shard_id, layout, NULL::pg_catalog.regnamespace, shardid._callers_path()) plan
$$;
COMMENT ON FUNCTION shardid.convert_plan IS 'The statements that shardid.convert would run, with their locks, rewrites and scans';

CREATE OR REPLACE FUNCTION shardid.convert(
    tbl pg_catalog.regclass,
    shard_id pg_catalog.int8,
    column_name pg_catalog.name DEFAULT NULL,
    layout @extschema@.id_layout DEFAULT NULL
) RETURNS SETOF pg_catalog.text LANGUAGE sql AS $$
    SELECT statement FROM shardid._table_key(tbl, column_name),
        shardid._convert(tables, keys, shard_id, layout, NULL::pg_catalog.regnamespace, shardid._callers_path()) statement
$$;
COMMENT ON FUNCTION shardid.convert IS 'Switches a table to next_id, keeping its rows and keys, and returns the statements that it ran';

CREATE FUNCTION shardid.convert_schema_plan(schema pg_catalog.regnamespace, shard_id pg_catalog.int8, layout @extschema@.id_layout DEFAULT NULL)
RETURNS TABLE (step pg_catalog.int4, statement pg_catalog.text, lock pg_catalog.text, relations pg_catalog.regclass[], rewrites pg_catalog.bool, scans pg_catalog.bool)
LANGUAGE sql AS $$
    SELECT plan.* FROM shardid._generated_keys(schema), shardid._convert_plan(tables, keys, shard_id, layout, schema, shardid._callers_path()) plan
$$;
COMMENT ON FUNCTION shardid.convert_schema_plan IS 'The statements that shardid.convert_schema would run, with their locks, rewrites and scans';

CREATE FUNCTION shardid.convert_schema(schema pg_catalog.regnamespace, shard_id pg_catalog.int8, layout @extschema@.id_layout DEFAULT NULL)
RETURNS SETOF pg_catalog.text LANGUAGE sql AS $$
    SELECT statement FROM shardid._generated_keys(schema), shardid._convert(tables, keys, shard_id, layout, schema, shardid._callers_path()) statement
$$;
COMMENT ON FUNCTION shardid.convert_schema IS 'Switches every generated integer key of a schema to next_id, and returns the statements that it ran';

CREATE FUNCTION shardid.convert_risks(schema pg_catalog.regnamespace) RETURNS TABLE (tbl pg_catalog.regclass, object pg_catalog.text, problem pg_catalog.text, cure pg_catalog.text)
LANGUAGE sql AS $$
    SELECT * FROM shardid._convert_risks(schema, shardid._callers_path())
$$;
COMMENT ON FUNCTION shardid.convert_risks IS 'The tables that a conversion of the schema passes over, and what may break on a 64-bit key';

-- An online conversion keeps a bigint copy of each column, and of each index on one, until it swaps them in.
-- All that it adds is found again by its name, so the catalogs tell which steps are done.

-- The copy's check has the copy's name. Once it is validated, it proves that every row is filled.
CREATE FUNCTION shardid._is_filled(tbl pg_catalog.regclass, column_name pg_catalog.name) RETURNS pg_catalog.bool
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_constraint WHERE conrelid = tbl AND conname = shardid._shadow_name(column_name) AND convalidated)
$$;
COMMENT ON FUNCTION shardid._is_filled IS 'Whether a column''s copy is proven equal to it in every row';

-- Triggers fire in the order of their names, and this one must see what the others leave.
CREATE FUNCTION shardid._shadow_trigger(column_name pg_catalog.name) RETURNS pg_catalog.name
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ('~' || shardid._shadow_name(column_name))::name
$$;
COMMENT ON FUNCTION shardid._shadow_trigger IS 'The name of the trigger that keeps a column''s copy';

CREATE FUNCTION shardid._shadow_function(tbl pg_catalog.regclass, column_name pg_catalog.name) RETURNS pg_catalog.text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('%s.shardid_new_%s_%s()', relnamespace::regnamespace, c.oid, attnum)
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid WHERE c.oid = tbl AND attname = column_name
$$;
COMMENT ON FUNCTION shardid._shadow_function IS 'The name of that trigger''s function';

CREATE FUNCTION shardid._shadow_creation(tbl pg_catalog.regclass, column_name pg_catalog.name) RETURNS pg_catalog.text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[
        format('ALTER TABLE %1$s ADD COLUMN %2$I bigint, ADD CONSTRAINT %2$I CHECK (%2$I IS NOT DISTINCT FROM %3$I%4$s) NOT VALID',
               tbl, shadow, column_name, CASE WHEN attnotnull THEN format(' AND %I IS NOT NULL', shadow) END),
        format('CREATE FUNCTION %s RETURNS trigger LANGUAGE plpgsql AS %L',
               copier, format('BEGIN NEW.%I := NEW.%I; RETURN NEW; END', shadow, column_name)),
        format('ALTER FUNCTION %s OWNER TO %s', copier, relowner::regrole),
        format('CREATE TRIGGER %I BEFORE INSERT OR UPDATE ON %s FOR EACH ROW WHEN (NEW.%I IS DISTINCT FROM NEW.%I) EXECUTE FUNCTION %s',
               trigger, tbl, shadow, column_name, copier),
        format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', tbl, trigger)]
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid, shardid._shadow_name(column_name) shadow, shardid._shadow_trigger(column_name) trigger,
         shardid._shadow_function(tbl, column_name) copier
    WHERE c.oid = tbl AND attname = column_name
$$;
COMMENT ON FUNCTION shardid._shadow_creation IS 'The statements that add a column''s copy, with its check and its trigger';

CREATE FUNCTION shardid._shadow_trigger_removal(tbl pg_catalog.regclass, column_name pg_catalog.name) RETURNS SETOF pg_catalog.text
LANGUAGE sql STABLE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
    -- A restore changes the name that the function would get, and someone may have dropped the trigger alone.
    SELECT unnest(array_remove(ARRAY[
        'DROP TRIGGER ' || quote_ident(tgname) || ' ON ' || tbl,
        'DROP FUNCTION ' || coalesce(tgfoid::regprocedure, to_regprocedure(copier))], NULL))
    FROM shardid._shadow_function(tbl, column_name) copier
    LEFT JOIN pg_trigger ON tgrelid = tbl AND tgname = shardid._shadow_trigger(column_name)
$$;
COMMENT ON FUNCTION shardid._shadow_trigger_removal IS 'The statements that drop the trigger of a column''s copy, and its function';

-- PostgreSQL printed the text, so a column has one spelling, and what stands around a word tells
-- a column from a string, a type, a schema, a function or an option.
CREATE FUNCTION shardid._with_shadows(printed pg_catalog.text, columns pg_catalog.name[]) RETURNS pg_catalog.text
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(coalesce((SELECT quote_ident(shardid._shadow_name(c)) FROM unnest(columns) c WHERE quote_ident(c) = token[1]), token[1]),
                      '' ORDER BY position)
    FROM regexp_matches(printed, '''[^'']*''|(?:::|[.]|COLLATE |EXTRACT[(])?(?:(?:"[^"]*")+|\w+)(?:[(=]|(?:[.](?:(?:"[^"]*")+|\w+))+)?|.', 'g')
         WITH ORDINALITY tokens (token, position)
$$;
COMMENT ON FUNCTION shardid._with_shadows IS 'A printed definition, with copies in place of these columns';

-- A copy is named after its definition, so an index that changes meanwhile gets a new one.
CREATE FUNCTION shardid._shadow_indexes(relations pg_catalog.regclass[], columns pg_catalog.name[])
RETURNS TABLE (index pg_catalog.regclass, tbl pg_catalog.regclass, name pg_catalog.name, creation pg_catalog.text, built pg_catalog.regclass, valid pg_catalog.bool)
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC SET extra_float_digits = 3 AS $$
    SELECT index, i.indrelid::regclass, name::name,
           format('CREATE %sINDEX CONCURRENTLY %I ON %s USING %I %s', CASE WHEN i.indisunique THEN 'UNIQUE ' END, name, i.indrelid::regclass, amname, body),
           built, coalesce((SELECT indisvalid FROM pg_index WHERE indexrelid = built), false)
    FROM shardid._column_indexes(relations, columns) index
    JOIN pg_index i ON i.indexrelid = index JOIN pg_class c ON c.oid = index JOIN pg_am am ON am.oid = c.relam,
    LATERAL (SELECT ARRAY(SELECT attname FROM shardid._attributes(relations, columns) WHERE attrelid = i.indrelid)) own (names),
    concat(' WHERE ' || pg_get_expr(i.indpred, i.indrelid)) predicate,
    format('CREATE %sINDEX %I ON %s USING %I ', CASE WHEN i.indisunique THEN 'UNIQUE ' END, c.relname, i.indrelid::regclass, amname) head,
    substr(pg_get_indexdef(index), length(head) + 1) tail,
    concat(shardid._with_shadows(left(tail, length(tail) - length(predicate)), names),
           (SELECT ' TABLESPACE ' || quote_ident(spcname) FROM pg_tablespace WHERE oid = c.reltablespace),
           shardid._with_shadows(predicate, names)) body,
    concat('shardid_new_', left(encode(sha256(convert_to(head || body, 'UTF8')), 'hex'), 16)) name,
    to_regclass(format('%s.%I', c.relnamespace::regnamespace, name)) built
$$;
COMMENT ON FUNCTION shardid._shadow_indexes IS 'The indexes on a set of columns, each with its copy and the copy''s state';

-- The swap makes constraints again as NOT VALID. Beside each that was valid it leaves a check of
-- nothing, as a note that tells it from those that the user left unvalidated.
CREATE FUNCTION shardid._note_name(constraint_name pg_catalog.name) RETURNS pg_catalog.name
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ('shardid_validate_' || left(encode(sha256(convert_to(constraint_name, 'UTF8')), 'hex'), 16))::name
$$;
COMMENT ON FUNCTION shardid._note_name IS 'The name of the note that a constraint has yet to be validated';

CREATE FUNCTION shardid._notes(tbl pg_catalog.regclass, key pg_catalog.name) RETURNS TABLE (relation pg_catalog.regclass, note pg_catalog.name, unvalidated pg_catalog.name)
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT n.conrelid::regclass, n.conname,
           (SELECT conname FROM pg_constraint WHERE conrelid = n.conrelid AND shardid._note_name(conname) = n.conname AND NOT convalidated)
    FROM pg_constraint n
    WHERE n.conname ~ '^shardid_validate_' AND n.conrelid IN (
        SELECT unnest(ARRAY[relation::oid, c.conrelid]) FROM shardid._reached_columns(tbl, key) LEFT JOIN pg_constraint c ON c.confrelid = relation)
    ORDER BY n.oid
$$;
COMMENT ON FUNCTION shardid._notes IS 'The notes that a swap left around a key, with the constraints that are still to validate';

-- Changing tables while the application uses them. Others queue behind a lock that waits, so an attempt
-- gives up after a short time, long before a deadlock could be blamed on the application.

-- This lock stops no reader or writer, so it may be waited for. That wait makes autovacuum give way,
-- which the short ones never would, and the lock keeps the tables' definitions as they are.
CREATE FUNCTION shardid._hold_definitions(tables pg_catalog.regclass[]) RETURNS pg_catalog.void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
BEGIN
    EXECUTE (SELECT format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', string_agg(tbl::text, ', ' ORDER BY tbl))
             FROM (SELECT DISTINCT unnest(tables)) t (tbl));
END $$;
COMMENT ON FUNCTION shardid._hold_definitions IS 'Keeps vacuums and changes of definition off tables';

-- The application may take the tables in any order, so each attempt tries another.
CREATE FUNCTION shardid._exclusive_locks(tables pg_catalog.regclass[]) RETURNS pg_catalog.text[]
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', tbl) FROM unnest(tables) tbl GROUP BY tbl ORDER BY random())
$$;
COMMENT ON FUNCTION shardid._exclusive_locks IS 'The statements that lock tables, in a random order';

CREATE FUNCTION shardid._try(statements pg_catalog.text[], path pg_catalog.text) RETURNS pg_catalog.bool
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '50ms' SET client_min_messages = warning AS $$
DECLARE
    -- For all of the statements together.
    deadline CONSTANT timestamptz := clock_timestamp() + interval '50 milliseconds';
    statement text;
BEGIN
    FOREACH statement IN ARRAY statements LOOP
        PERFORM set_config('lock_timeout', least(greatest(extract(epoch FROM deadline - clock_timestamp()) * 1000, 1), 50)::int::text, true);
        PERFORM shardid._execute(statement, path);
    END LOOP;
    RETURN true;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    RETURN false;
END $$;
COMMENT ON FUNCTION shardid._try IS 'Runs all of the statements, or none if their locks are not to be had at once';

-- Returns the number of attempts so far.
CREATE FUNCTION shardid._pause(tbl pg_catalog.regclass, attempts pg_catalog.int4) RETURNS pg_catalog.int4
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF attempts % 40 = 3 THEN
        RAISE NOTICE 'the conversion of % is waiting for other transactions to end', tbl
            USING HINT = 'The application goes on meanwhile. Look in pg_stat_activity for the oldest xact_start.';
    END IF;
    PERFORM pg_sleep(0.1 + random() * 0.3);
    RETURN attempts + 1;
END $$;
COMMENT ON FUNCTION shardid._pause IS 'Lets the application run between two attempts';

-- What cannot be done online, and what the application will meet.

CREATE FUNCTION shardid._tables_around(tbl pg_catalog.regclass, relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS pg_catalog.regclass[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT unnest(tbl || relations)
                 UNION SELECT unnest(ARRAY[conrelid, confrelid])::regclass FROM shardid._column_constraints(relations, columns) WHERE contype = 'f'
                 ORDER BY 1)
$$;
COMMENT ON FUNCTION shardid._tables_around IS 'The tables that a swap locks';

CREATE FUNCTION shardid._online_table_blockers(relation pg_catalog.regclass, columns pg_catalog.name[]) RETURNS TABLE (problem pg_catalog.text, cure pg_catalog.text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('table %s %s', relation, cause), cure FROM pg_class c, LATERAL (
        SELECT 'is partitioned, or has a parent or children', 'Use shardid.convert, which rewrites it under a lock.'
        WHERE c.relkind = 'p' OR EXISTS (SELECT FROM pg_inherits WHERE c.oid IN (inhrelid, inhparent))
        UNION ALL
        SELECT format('is in publication %I, whose subscribers would lack the new column', pubname),
               'Use shardid.convert, or take the table out of the publication and copy it afresh afterwards.'
        FROM pg_publication_tables p WHERE format('%I.%I', p.schemaname, p.tablename) = relation::text
        UNION ALL
        SELECT 'hides rows from its owner', 'Convert as a role with BYPASSRLS.' WHERE row_security_active(c.oid)
        UNION ALL
        SELECT format('is in a schema where %s may not create the trigger''s function', c.relowner::regrole), 'Grant CREATE on the schema for the conversion.'
        WHERE current_setting('is_superuser') = 'off' AND NOT has_schema_privilege(c.relowner, c.relnamespace, 'CREATE')
        UNION ALL
        SELECT format('has the check %I, which old rows may fail when they are filled', conname), 'Validate the constraint first, or drop it.'
        FROM pg_constraint WHERE conrelid = c.oid AND contype IN ('c', 'n') AND NOT convalidated AND conname !~ '^shardid_(new|validate)_'
        UNION ALL
        SELECT format('has the trigger %I, which would fire after the one that keeps the copy', tgname), 'Give it a name that starts with an ASCII letter.'
        -- The bits stand for BEFORE and FOR EACH ROW.
        FROM pg_trigger WHERE tgrelid = c.oid AND tgtype & 3 = 3 AND tgname > '~' AND tgname !~ '^~shardid_new_'
        UNION ALL
        SELECT format('has the columns %s, whose copies would get the same name', string_agg(quote_ident(name), ' and ')),
               'Rename one, so that they differ within their first 50 bytes.'
        FROM unnest(columns) name GROUP BY shardid._shadow_trigger(name) HAVING count(*) > 1
        UNION ALL
        SELECT format('already has a column %I without its trigger', shardid._shadow_name(name)), 'Call shardid.convert_online_cancel, and start again.'
        FROM unnest(columns) name
        WHERE shardid._has_shadow(relation, name)
          AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgname = shardid._shadow_trigger(name))
    ) blocker (cause, cure)
    WHERE c.oid = relation
$$;
COMMENT ON FUNCTION shardid._online_table_blockers IS 'Why a table''s columns cannot be copied while it is in use';

CREATE FUNCTION shardid._check_online(tbl pg_catalog.regclass, key pg_catalog.name, relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS pg_catalog.void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    again CONSTANT text := 'Drop it before the conversion and create it again afterwards, or use shardid.convert.';
BEGIN
    PERFORM shardid._refuse(format('cannot convert %s online', tbl), array_agg(problem), array_agg(cure)) FROM (
        SELECT b.* FROM (SELECT attrelid::regclass, array_agg(attname) FROM shardid._attributes(relations, columns) GROUP BY attrelid) t (relation, names),
                        shardid._online_table_blockers(relation, names) b
        UNION ALL
        SELECT format('table %s has a foreign key that must be made again, and is partitioned or belongs to another role', c.oid::regclass),
               'Drop that foreign key first, or use shardid.convert.'
        FROM unnest(shardid._tables_around(tbl, relations, columns)) around JOIN pg_class c ON c.oid = around
        WHERE c.oid <> ALL (tbl || relations) AND (c.relkind = 'p' OR NOT pg_has_role(c.relowner, 'USAGE'))
        UNION ALL
        SELECT format('column %I of %s is an identity or generated column', attname, attrelid::regclass), 'Drop its identity or expression first.'
        FROM shardid._attributes(relations, columns) WHERE (attidentity <> '' OR attgenerated <> '') AND (attrelid, attname) <> (tbl, key)
        UNION ALL
        SELECT format('index %s is invalid, deferrable, an exclusion constraint or of an operator class for narrow integers', index), again
        FROM shardid._column_indexes(relations, columns) index JOIN pg_index i ON i.indexrelid = index JOIN pg_class c ON c.oid = index
        WHERE NOT indisvalid AND c.relname !~ '^shardid_new_' OR NOT indimmediate OR indisexclusion OR EXISTS (
            SELECT FROM unnest(i.indkey, i.indclass) part (number, class) JOIN pg_opclass o ON o.oid = class AND NOT o.opcdefault
            JOIN shardid._attributes(relations, columns) a ON (a.attrelid, a.attnum) = (i.indrelid, number))
        UNION ALL
        SELECT format('%s %s', pg_describe_object(catalog, object, 0), cause), cure
        FROM shardid._dependents(relations, columns), LATERAL (
            SELECT 'would be filled again under the lock', again
            WHERE kind IN ('materialized view', 'index') AND (SELECT relispopulated FROM pg_class WHERE oid = shardid._relation_of(catalog, object))
            UNION
            SELECT 'relies on the order of a table''s columns',
                   'Drop it before the conversion and write it again for the new order afterwards, or use shardid.convert. '
                   'In its dumped definition, a list of names after an alias goes by position.'
            FROM unnest(relations) relation JOIN pg_class c ON c.oid = relation
            WHERE kind = 'function' AND (SELECT prorettype FROM pg_proc WHERE oid = object) = c.reltype
               OR shardid._lists_columns_of(catalog, object, c.reltype)
               -- A join with an alias, and a list of names after it. It gets one when both of its sides have a copy of one name.
               OR EXISTS (SELECT FROM shardid._stored_tree(catalog, object) tree, shardid._definition(catalog, object) definition,
                                      regexp_matches(tree, ':alias [{]ALIAS :aliasname (\w*)[^}]*[}] :eref [{][^}]*[}] :rtekind 2 ', 'g') alias
                          WHERE definition ~ format('[)] (%1$s(_\d+)?|"%1$s[^"]*")[(]', alias[1])
                             OR definition ~ ('USING [(][^()]*' || shardid._name_pattern(columns) || '[^()]*[)]'))
               OR shardid._definition(catalog, object) ~ ('(FROM|JOIN|,)[ (\n]+(ONLY )?' || regexp_replace(relation::text, '(\W)', '\\\1', 'g') || ' (\w+|"[^"]+")[(]')
        ) blocker (cause, cure)
        UNION ALL
        SELECT format('no index of %s starts with %I, so its highest value would be sought under the lock', tbl, key), 'Create one concurrently first.'
        WHERE NOT shardid._is_indexed(tbl, key) AND (tbl, key) NOT IN (SELECT * FROM unnest(relations, columns))
    ) blockers (problem, cure);
END $$;
COMMENT ON FUNCTION shardid._check_online IS 'Refuses an online conversion with everything that blocks it';

-- An INSERT into one of the tables that names no columns, an INSERT of a star, a star put into several variables,
-- a result of a table's type that is no star, or a result of another row type that is one.
CREATE FUNCTION shardid._positional_functions(relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS SETOF pg_catalog.text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_describe_object('pg_proc'::regclass, routine, 0)
    FROM shardid._functions_near(relations, columns) JOIN pg_proc p ON p.oid = routine,
         shardid._name_pattern(ARRAY(SELECT relname FROM pg_class WHERE oid = ANY (relations))) tables
    WHERE source ~* ('\minsert\s+into\s+' || tables || '[\s(]*\m(values|select|table|with|overriding)\M')
       OR source ~* '\minsert\s+into\s[^;]*(\mselect|\mvalues\s*[(]|,)\s*([\w"]+[.])?[*]'
       OR source ~* '[*]\s+into\s+(strict\s+)?[\w"]+\s*,'
       OR CASE WHEN p.prorettype IN (SELECT reltype FROM pg_class WHERE oid = ANY (relations))
               THEN source !~* '\m(select|returning)\s+([\w"]+[.])?[*]'
               WHEN p.prorettype = 'record'::regtype OR p.prorettype IN (SELECT reltype FROM pg_class)
               THEN source ~* ('\m(select\s+[*]\s+from\s+' || tables || '|select\s+[\w"]+[.][*]|returning\s+[*])') END
    ORDER BY 1
$$;
COMMENT ON FUNCTION shardid._positional_functions IS 'The functions that seem to rely on the number or the order of a table''s columns';

CREATE FUNCTION shardid._warn_of_online(relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS pg_catalog.void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tables CONSTANT regclass[] := ARRAY(SELECT DISTINCT unnest(relations) ORDER BY 1);
    named CONSTANT text := array_to_string(tables, ', ');
BEGIN
    RAISE WARNING 'the widened columns move to the end of %', named USING
        DETAIL = 'An INSERT or COPY that names no columns would then put values in the wrong ones, and SELECT * changes its order. '
                 'Until then, SELECT * and COPY have an extra column.',
        HINT = 'Name the columns in every statement before you go on.';
    PERFORM shardid._warn(format('%s seems to take the columns of a table by their position', routine),
                          'Name the columns in it before you go on, or it can fail from the first step.'::text)
    FROM shardid._positional_functions(relations, columns) routine;
    RAISE WARNING 'prepared statements on % can fail with "cached plan must not change result type"', named USING
        DETAIL = 'That happens at the swap, and for SELECT * at the first step too. A parameter that was prepared as an integer '
                 'stays one, and refuses new IDs. A transaction at REPEATABLE READ or above can also fail to serialize with '
                 'the filling of the rows, and two INSERT ... ON CONFLICT of one key can collide in the copy of a unique index.',
        HINT = 'Have the application retry, and renew its connections right after the swap.';
    RAISE WARNING 'the conversion needs up to % of free disk, and writes at least as much WAL',
        pg_size_pretty((SELECT sum(pg_relation_size(t) * 1.25 + pg_indexes_size(t)) FROM unnest(tables) t)::bigint
                       + (SELECT coalesce(sum(pg_relation_size(i)), 0) FROM shardid._column_indexes(relations, columns) i)::bigint) USING
        DETAIL = 'Each row gets a new version, and each index on a widened column is built again.';
    PERFORM shardid._warn(format('each batch briefly holds up the writers of %s, to keep its triggers and rules from firing', t),
                          'A role that may set session_replication_role avoids that, but for those that are enabled ALWAYS or REPLICA.'::text)
    FROM unnest(tables) t WHERE EXISTS (SELECT FROM shardid._silencers(t, shardid._may_act_as_replica()));
    IF current_setting('statement_timeout') <> '0' THEN
        RAISE WARNING 'statement_timeout may cut the long steps short' USING HINT = 'Set it to 0 in this session.';
    END IF;
END $$;
COMMENT ON FUNCTION shardid._warn_of_online IS 'Warns of what an online conversion needs, and of what the application will meet';

-- Adding the copy of a column, and filling it in committed batches. A procedure that commits can have
-- no SET clause, so those here use no operator or unqualified name, and leave the work to functions.

CREATE FUNCTION shardid._try_add(tbl pg_catalog.regclass, column_name pg_catalog.name, path pg_catalog.text) RETURNS pg_catalog.bool
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._hold_definitions(ARRAY[tbl]);
    IF shardid._has_shadow(tbl, column_name)
       OR NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = tbl AND attname = column_name AND shardid._is_narrow(atttypid)) THEN
        RETURN true;
    END IF;
    RETURN shardid._try(shardid._shadow_creation(tbl, column_name), path);
END $$;
COMMENT ON FUNCTION shardid._try_add IS 'One attempt to add a column''s copy, unless it is there';

CREATE PROCEDURE shardid._online_add(tbl pg_catalog.regclass, column_name pg_catalog.name) LANGUAGE plpgsql AS $$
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
COMMENT ON PROCEDURE shardid._online_add IS 'The step of an online conversion that adds a column''s copy';

CREATE FUNCTION shardid._may_act_as_replica() RETURNS pg_catalog.bool
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM set_config('session_replication_role', current_setting('session_replication_role'), true);
    RETURN true;
EXCEPTION WHEN insufficient_privilege THEN
    RETURN false;
END $$;
COMMENT ON FUNCTION shardid._may_act_as_replica IS 'Whether the caller may set session_replication_role';

-- An owner can switch them off and on again within one transaction, so that no other ever sees them off.
CREATE FUNCTION shardid._silencers(tbl pg_catalog.regclass, as_replica pg_catalog.bool) RETURNS TABLE (before pg_catalog.text, after pg_catalog.text)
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
COMMENT ON FUNCTION shardid._silencers IS 'The statements that keep a table''s triggers and rules out of an UPDATE';

CREATE FUNCTION shardid._shadowed_columns(tbl pg_catalog.regclass) RETURNS pg_catalog.name[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = tbl AND attnum > 0 AND shardid._has_shadow(tbl, attname) ORDER BY attnum)
$$;
COMMENT ON FUNCTION shardid._shadowed_columns IS 'The columns of a table that have a copy';

-- A row that is written from now on passes the trigger, so the pages that there are now hold all the others.
CREATE FUNCTION shardid._pages_to_fill(tbl pg_catalog.regclass) RETURNS pg_catalog.int8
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
COMMENT ON FUNCTION shardid._pages_to_fill IS 'How many pages of a table the filling must visit';

-- PostgreSQL 13 would read the whole table for a range, so there each row is named. None takes under 28 bytes.
CREATE FUNCTION shardid._unfilled_on(tbl pg_catalog.regclass, first pg_catalog.int8, beyond pg_catalog.int8) RETURNS pg_catalog.text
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
COMMENT ON FUNCTION shardid._unfilled_on IS 'The condition for the rows on some pages whose copies are still to fill';

CREATE FUNCTION shardid._first_unfilled(tbl pg_catalog.regclass, first pg_catalog.int8, beyond pg_catalog.int8, path pg_catalog.text) RETURNS pg_catalog.int8
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (shardid._evaluate(format('SELECT pg_catalog.min(ctid) FROM ONLY %s WHERE %s', tbl, shardid._unfilled_on(tbl, first, beyond)), path)::point)[0];
END $$;
COMMENT ON FUNCTION shardid._first_unfilled IS 'The first of some pages that has a row to fill, or null';

CREATE FUNCTION shardid._report_filling(tbl pg_catalog.regclass, was pg_catalog.int8, done pg_catalog.int8, pages pg_catalog.int8) RETURNS pg_catalog.void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF done * 10 / pages > was * 10 / pages THEN
        RAISE NOTICE 'filled % of %', done * 100 / pages || '%', tbl;
    END IF;
END $$;
COMMENT ON FUNCTION shardid._report_filling IS 'Gives a notice at each tenth of a table''s pages';

-- A batch holds its rows until it commits, so its size follows the time that the last one took.
CREATE FUNCTION shardid._fill_batch(tbl pg_catalog.regclass, pages pg_catalog.int8, path pg_catalog.text, INOUT page pg_catalog.int8, INOUT size pg_catalog.int4, INOUT attempts pg_catalog.int4, OUT rest pg_catalog.float8)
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
COMMENT ON FUNCTION shardid._fill_batch IS 'Fills the copies on some pages, and says where and when to go on';

CREATE PROCEDURE shardid._online_fill(tbl pg_catalog.regclass) LANGUAGE plpgsql AS $$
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
COMMENT ON PROCEDURE shardid._online_fill IS 'The step of an online conversion that fills a table''s copies';

-- Putting the copies in the place of the columns, in one short transaction that reads no table.

CREATE FUNCTION shardid._check_ready(relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS pg_catalog.void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    missing text;
BEGIN
    SELECT string_agg(what, E'\n') INTO missing FROM (
        SELECT format('Column %I of %s has no complete copy.', name, relation) FROM unnest(relations, columns) c (relation, name)
        WHERE NOT shardid._is_filled(relation, name)
        UNION ALL
        SELECT format('Index %s has no valid copy.', index) FROM shardid._shadow_indexes(relations, columns) WHERE NOT valid
    ) steps (what);
    IF missing IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot swap the columns before the earlier steps are done',
            DETAIL = missing,
            HINT = 'Ask shardid.convert_online_plan for what is left.';
    END IF;
END $$;
COMMENT ON FUNCTION shardid._check_ready IS 'Refuses a swap unless every copy is complete';

-- A transaction that has not touched a table yet holds no lock on it, and after the swap its snapshot would show
-- the rows as they were before the filling, with null keys. The check of a copy was validated after its last batch.
CREATE FUNCTION shardid._has_older_snapshot(relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS pg_catalog.bool
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (
        SELECT FROM unnest(relations, columns) c (relation, name)
        JOIN pg_constraint proof ON (proof.conrelid, proof.conname) = (relation, shardid._shadow_name(name))
        JOIN pg_stat_activity other ON age(other.backend_xmin) >= age(proof.xmin)
        -- Autovacuum has no user.
        WHERE other.datname = current_database() AND other.pid <> pg_backend_pid() AND other.usesysid IS NOT NULL)
$$;
COMMENT ON FUNCTION shardid._has_older_snapshot IS 'Whether another transaction may still see copies unfilled';

CREATE FUNCTION shardid._column_swap(tbl pg_catalog.regclass, column_name pg_catalog.name) RETURNS SETOF pg_catalog.text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    SELECT statement
    FROM pg_attribute a LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    -- From PostgreSQL 18, NOT NULL has a name.
    LEFT JOIN pg_constraint n ON n.conrelid = tbl AND n.contype = 'n' AND n.conkey = ARRAY[a.attnum],
    shardid._shadow_name(column_name) shadow,
    unnest(ARRAY(SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', owned, tbl, shadow) FROM shardid._owned_sequences(tbl, column_name) owned)
        || ARRAY[
            -- The validated check spares these a scan. It goes with the old column.
            CASE WHEN n.oid IS NOT NULL THEN format('ALTER TABLE %s ADD CONSTRAINT shardid_not_null NOT NULL %I', tbl, shadow)
                 WHEN a.attnotnull THEN format('ALTER TABLE %s ALTER COLUMN %I SET NOT NULL', tbl, shadow) END,
            format('ALTER TABLE %s DROP COLUMN %I', tbl, column_name),
            format('ALTER TABLE %s RENAME COLUMN %I TO %I', tbl, shadow, column_name),
            format('ALTER TABLE %s RENAME CONSTRAINT shardid_not_null TO ', tbl) || quote_ident(n.conname),
            format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT ', tbl, column_name) || pg_get_expr(d.adbin, tbl)]
        || ARRAY(SELECT shardid._comments('pg_constraint'::regclass, n.oid, 0))
        || ARRAY(SELECT shardid._column_properties(tbl, a.attnum))) WITH ORDINALITY s (statement, position)
    WHERE (a.attrelid, a.attname) = (tbl, column_name) AND statement IS NOT NULL
    ORDER BY position
$$;
COMMENT ON FUNCTION shardid._column_swap IS 'The statements that put a copy in the place of its column';

CREATE FUNCTION shardid._index_swap(index pg_catalog.regclass, built pg_catalog.regclass) RETURNS SETOF pg_catalog.text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('ALTER INDEX %s RENAME TO %I', built, relname) FROM pg_class WHERE oid = index
    UNION ALL
    SELECT format('ALTER TABLE %s RENAME COLUMN %I TO %I', index, copy.attname, old.attname)
    FROM pg_attribute old JOIN pg_attribute copy USING (attnum)
    WHERE old.attrelid = index AND copy.attrelid = built AND old.attname <> copy.attname
    UNION ALL
    SELECT format('ALTER TABLE %s ADD CONSTRAINT %2$I %3$s USING INDEX %2$I', conrelid::regclass, conname,
                  CASE contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END)
    FROM pg_constraint WHERE conrelid = (SELECT indrelid FROM pg_index WHERE indexrelid = index) AND conindid = index AND contype IN ('p', 'u')
    UNION ALL
    SELECT shardid._index_properties(index)
$$;
COMMENT ON FUNCTION shardid._index_swap IS 'The statements that give a copy the name and the roles of its index';

-- A constraint that is NOT VALID holds for every new write, so no moment goes unchecked.
CREATE FUNCTION shardid._constraint_swap(relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS TABLE (removal pg_catalog.text, recreation pg_catalog.text[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
           (shardid._definition('pg_constraint'::regclass, c.oid) || CASE WHEN convalidated THEN ' NOT VALID' ELSE '' END)
           || ARRAY(SELECT format('ALTER TABLE %s ADD CONSTRAINT %I CHECK (true) NOT VALID', conrelid::regclass, shardid._note_name(conname))
                    WHERE convalidated AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.conrelid AND conname = shardid._note_name(c.conname)))
           || ARRAY(SELECT shardid._comments('pg_constraint'::regclass, c.oid, 0))
    FROM shardid._column_constraints(relations, columns) c
    WHERE contype IN ('c', 'f') AND conname !~ '^shardid_new_'
    ORDER BY c.oid
$$;
COMMENT ON FUNCTION shardid._constraint_swap IS 'The statements that drop checks and foreign keys, and make them again unvalidated';

CREATE FUNCTION shardid._pass_highest(tbl pg_catalog.regclass, key pg_catalog.name, shard pg_catalog.int8, layout @extschema@.id_layout, path pg_catalog.text) RETURNS pg_catalog.void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A narrow key need not be read.
    highest bigint := (SELECT 2147483647 FROM pg_attribute WHERE attrelid = tbl AND attname = key AND shardid._is_narrow(atttypid));
BEGIN
    highest := coalesce(highest, shardid._evaluate(format('SELECT pg_catalog.max(%I) FROM %s', key, tbl), path)::bigint);
    PERFORM shardid._execute(overtake, path) FROM shardid._overtake(tbl, highest, shard, layout) overtake WHERE overtake IS NOT NULL;
END $$;
COMMENT ON FUNCTION shardid._pass_highest IS 'Puts new IDs above a locked table''s keys';

CREATE FUNCTION shardid._swap_statements(relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS pg_catalog.text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH widened AS (SELECT * FROM unnest(relations, columns) c (relation, name)),
         indexes AS MATERIALIZED (SELECT * FROM shardid._shadow_indexes(relations, columns)),
         constraints AS MATERIALIZED (SELECT * FROM shardid._constraint_swap(relations, columns))
    SELECT ARRAY(SELECT statement FROM shardid._drop_steps(relations, columns))
        || ARRAY(SELECT removal FROM constraints)
        || ARRAY(SELECT shardid._shadow_trigger_removal(relation, name) FROM widened)
        -- The copies of indexes that were dropped or changed meanwhile.
        || ARRAY(SELECT format('DROP INDEX %s', copy)
                 FROM shardid._column_indexes(relations, ARRAY(SELECT shardid._shadow_name(name) FROM widened)) copy
                 WHERE copy NOT IN (SELECT built FROM indexes UNION SELECT index FROM indexes))
        || ARRAY(SELECT shardid._column_swap(relation, name) FROM widened)
        || ARRAY(SELECT shardid._index_swap(index, built) FROM indexes)
        || ARRAY(SELECT unnest(recreation) FROM constraints)
        || ARRAY(SELECT statement FROM shardid._recreate_steps(relations, columns))
        || ARRAY(SELECT statement FROM shardid._compiled_functions(relations, columns) WHERE allowed)
$$;
COMMENT ON FUNCTION shardid._swap_statements IS 'The statements that put the copies of a set of columns in their places';

-- Every statement is made before the first strong lock is asked for.
CREATE FUNCTION shardid._try_swap(tbl pg_catalog.regclass, key pg_catalog.name, shard_id pg_catalog.int8, layout @extschema@.id_layout, path pg_catalog.text) RETURNS pg_catalog.bool
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    new_default CONSTANT text := shardid._next_id_call(shard_id, layout);
    shard CONSTANT bigint := coalesce(shard_id, shardid._shard_if_set());
    passing CONSTANT text[] := format('SELECT shardid._pass_highest(%L::regclass, %L::name, %L::bigint, %L::%s, %L::text)',
                                      tbl, key, shard, layout, pg_typeof(layout), path)
                               || ARRAY(SELECT 'SELECT ' || new_default WHERE shard IS NOT NULL);
    relations regclass[];
    columns name[];
BEGIN
    PERFORM shardid._check_isolation();
    SELECT * INTO relations, columns FROM shardid._narrow_columns(ARRAY[tbl], ARRAY[key]);
    PERFORM shardid._hold_definitions(shardid._tables_around(tbl, relations, columns));
    SELECT * INTO relations, columns FROM shardid._narrow_columns(ARRAY[tbl], ARRAY[key]);
    IF relations = '{}' AND NOT EXISTS (SELECT FROM shardid._default_steps(tbl, key, new_default)) THEN
        RETURN true;
    END IF;
    PERFORM shardid._check_ready(relations, columns);
    IF shardid._has_older_snapshot(relations, columns) THEN
        RETURN false;
    END IF;
    PERFORM shardid._check_widening(format('the values of column %I of %s', key, tbl), relations, columns);
    PERFORM shardid._check_online(tbl, key, relations, columns);
    -- Any waiting for the clock is done here, and little is left of it under the lock.
    PERFORM shardid._execute(statement, path) FROM unnest(passing) statement;

    RETURN shardid._try(
        -- A query locks a view before its tables. So does this, by a change that changes nothing.
        ARRAY(SELECT format('ALTER VIEW %s OWNER TO %s', object::regclass, shardid._owner_of(catalog, object))
              FROM shardid._dependents(relations, columns) WHERE kind = 'view' ORDER BY depth DESC)
        || shardid._exclusive_locks(shardid._tables_around(tbl, relations, columns))
        || passing
        || shardid._swap_statements(relations, columns)
        -- An identity goes with the old column.
        || ARRAY(SELECT statement FROM shardid._default_steps(tbl, key, new_default)
                 WHERE statement !~ 'DROP IDENTITY$' OR NOT shardid._has_shadow(tbl, key)),
        path);
END $$;
COMMENT ON FUNCTION shardid._try_swap IS 'One attempt to swap every copy in, and to set the key''s default';

CREATE PROCEDURE shardid._online_swap(tbl pg_catalog.regclass, key pg_catalog.name, shard_id pg_catalog.int8, layout @extschema@.id_layout) LANGUAGE plpgsql AS $$
DECLARE
    attempts pg_catalog.int4 := 0;
BEGIN
    COMMIT;
    WHILE NOT shardid._try_swap(tbl, key, shard_id, layout, shardid._callers_path()) LOOP
        COMMIT;
        attempts := shardid._pause(tbl, attempts);
    END LOOP;
    COMMIT;
    PERFORM shardid._warn_of_broken_bodies(pg_catalog.array_agg(relation), pg_catalog.array_agg(column_name), shardid._callers_path())
    FROM shardid._reached_columns(tbl, key);
END $$;
COMMENT ON PROCEDURE shardid._online_swap IS 'The step of an online conversion that switches to the new columns';

-- The steps of an online conversion that are still to run, and its two ends.

CREATE FUNCTION shardid._try_finish(tbl pg_catalog.regclass, key pg_catalog.name, path pg_catalog.text) RETURNS pg_catalog.bool
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (shardid._narrow_columns(ARRAY[tbl], ARRAY[key])).relations <> '{}'
       OR EXISTS (SELECT FROM shardid._notes(tbl, key) WHERE unvalidated IS NOT NULL) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the online conversion of %s is not finished', tbl),
            HINT = 'Ask shardid.convert_online_plan for what is left.';
    END IF;
    PERFORM shardid._hold_definitions(tbl || ARRAY(SELECT relation FROM shardid._notes(tbl, key)));
    RETURN shardid._try(shardid._exclusive_locks(ARRAY(SELECT relation FROM shardid._notes(tbl, key)))
                        || ARRAY(SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', relation, note) FROM shardid._notes(tbl, key)), path);
END $$;
COMMENT ON FUNCTION shardid._try_finish IS 'One attempt to drop the notes of a swap, once all is validated';

CREATE PROCEDURE shardid._online_finish(tbl pg_catalog.regclass, key pg_catalog.name) LANGUAGE plpgsql AS $$
DECLARE
    attempts pg_catalog.int4 := 0;
BEGIN
    COMMIT;
    WHILE NOT shardid._try_finish(tbl, key, shardid._callers_path()) LOOP
        COMMIT;
        attempts := shardid._pause(tbl, attempts);
    END LOOP;
END $$;
COMMENT ON PROCEDURE shardid._online_finish IS 'The last step of an online conversion';

CREATE FUNCTION shardid._online_steps(tbl pg_catalog.regclass, key pg_catalog.name, swap pg_catalog.text, relations pg_catalog.regclass[], columns pg_catalog.name[])
RETURNS TABLE (step pg_catalog.int4, statement pg_catalog.text, lock pg_catalog.text, relations pg_catalog.regclass[], rewrites pg_catalog.bool, scans pg_catalog.bool)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH widened AS (SELECT *, shardid._is_filled(relation, name) AS filled FROM unnest(relations, columns) WITH ORDINALITY c (relation, name)),
    indexes AS (SELECT * FROM shardid._shadow_indexes(relations, columns) WHERE NOT valid),
    validations (relation, name) AS (
        SELECT conrelid::regclass, conname FROM shardid._column_constraints(relations, columns)
        WHERE contype IN ('c', 'f') AND convalidated AND conname !~ '^shardid_new_'
        UNION SELECT relation, unvalidated FROM shardid._notes(tbl, key) WHERE unvalidated IS NOT NULL),
    steps (phase, statement, strong, locked, rewrites, scans) AS (
        -- The copies keep the order that their columns have among themselves.
        SELECT ordinality - cardinality(columns), format('CALL shardid._online_add(%L::regclass, %L::name)', relation, name), true, ARRAY[relation], false, false
        FROM widened WHERE NOT shardid._has_shadow(relation, name)
        UNION SELECT 2, format('CALL shardid._online_fill(%L::regclass)', relation), false, ARRAY[relation], true, true FROM widened WHERE NOT filled
        UNION SELECT 3, format('ALTER TABLE %s VALIDATE CONSTRAINT %I', relation, shardid._shadow_name(name)), false, ARRAY[relation], false, true
              FROM widened WHERE NOT filled
        UNION SELECT 4, format('DROP INDEX CONCURRENTLY %s', built), false, ARRAY[tbl], false, false FROM indexes WHERE built IS NOT NULL
        UNION SELECT 5, creation, false, ARRAY[tbl], false, true FROM indexes
        UNION SELECT 6, format('ANALYZE %s', relation), false, ARRAY[relation], false, false FROM widened
        UNION SELECT 7, swap, true, shardid._tables_around(tbl, relations, columns), false, false WHERE swap IS NOT NULL
        UNION SELECT 8, format('ALTER TABLE %s VALIDATE CONSTRAINT %I', relation, name), false, ARRAY[relation], false, true FROM validations
        -- Extended statistics are made again empty.
        UNION SELECT 9, format('ANALYZE %s', relation), false, ARRAY[relation], false, false
              FROM widened WHERE EXISTS (SELECT FROM pg_statistic_ext WHERE stxrelid = relation)
        UNION SELECT 10, format('CALL shardid._online_finish(%L::regclass, %L::name)', tbl, key), true, array_agg(relation), false, false
              FROM (SELECT relation FROM validations UNION SELECT relation FROM shardid._notes(tbl, key)) noted HAVING count(*) > 0)
    SELECT row_number() OVER (ORDER BY phase, locked, statement COLLATE "C")::int, statement,
           CASE WHEN strong THEN 'ACCESS EXCLUSIVE' ELSE 'SHARE UPDATE EXCLUSIVE' END, locked, rewrites, scans
    FROM steps ORDER BY 1
$$;
COMMENT ON FUNCTION shardid._online_steps IS 'The steps of an online conversion that the catalogs do not show as done';

CREATE FUNCTION shardid._convert_online_plan(tables pg_catalog.regclass[], keys pg_catalog.name[], shard_id pg_catalog.int8, layout @extschema@.id_layout, path pg_catalog.text)
RETURNS TABLE (step pg_catalog.int4, statement pg_catalog.text, lock pg_catalog.text, relations pg_catalog.regclass[], rewrites pg_catalog.bool, scans pg_catalog.bool)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    narrow record;
    swap text;
BEGIN
    PERFORM shardid._check_isolation();
    SELECT * INTO narrow FROM shardid._narrow_columns(tables, keys);
    swap := (SELECT format('CALL shardid._online_swap(%L::regclass, %L::name, %L::bigint, %L::%s)', p.tbl, p.key, shard_id, p.layout, pg_typeof(p.layout))
             FROM shardid._prepare_keys(tables, keys, shard_id, layout, NULL::regnamespace, path) p);
    IF swap IS NOT NULL THEN
        PERFORM shardid._check_online(tables[1], keys[1], narrow.relations, narrow.columns);
        PERFORM shardid._warn_of_online(narrow.relations, narrow.columns) WHERE narrow.relations <> '{}';
    END IF;
    RETURN QUERY SELECT * FROM shardid._online_steps(tables[1], keys[1], swap, narrow.relations, narrow.columns);
END $$;
COMMENT ON FUNCTION shardid._convert_online_plan IS 'shardid.convert_online_plan, given the caller''s search_path';

CREATE FUNCTION shardid.convert_online_plan(
    tbl pg_catalog.regclass,
    shard_id pg_catalog.int8,
    column_name pg_catalog.name DEFAULT NULL,
    layout @extschema@.id_layout DEFAULT NULL
) RETURNS TABLE (step pg_catalog.int4, statement pg_catalog.text, lock pg_catalog.text, relations pg_catalog.regclass[], rewrites pg_catalog.bool, scans pg_catalog.bool)
LANGUAGE sql AS $$
    SELECT plan.* FROM shardid._table_key(tbl, column_name), shardid._convert_online_plan(tables, keys, shard_id, layout, shardid._callers_path()) plan
$$;
COMMENT ON FUNCTION shardid.convert_online_plan IS 'The statements, each for a transaction of its own, that are still to run to convert a table in use';

CREATE FUNCTION shardid._convert_online_cancel(tbl pg_catalog.regclass, path pg_catalog.text) RETURNS SETOF pg_catalog.text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    tables regclass[];
    statements text[];
    attempts int := 0;
BEGIN
    PERFORM shardid._check_convertible(tbl);
    LOOP
        WITH copied AS (
            SELECT DISTINCT r.relation, r.column_name FROM pg_attribute a, shardid._reached_columns(tbl, a.attname) r
            WHERE a.attrelid = tbl AND a.attnum > 0 AND shardid._has_shadow(r.relation, r.column_name))
        -- The copy's check and indexes go with it.
        SELECT ARRAY(SELECT relation FROM copied),
               ARRAY(SELECT shardid._shadow_trigger_removal(relation, column_name) FROM copied)
               || ARRAY(SELECT format('ALTER TABLE %s DROP COLUMN %I', relation, shardid._shadow_name(column_name)) FROM copied)
        INTO tables, statements;
        EXIT WHEN tables = '{}';
        PERFORM shardid._hold_definitions(tables);
        IF shardid._try(shardid._exclusive_locks(tables) || statements, path) THEN
            RETURN QUERY SELECT unnest(statements);
            RETURN;
        END IF;
        attempts := shardid._pause(tbl, attempts);
    END LOOP;
    IF EXISTS (SELECT FROM pg_attribute a, shardid._notes(tbl, a.attname) WHERE a.attrelid = tbl AND a.attnum > 0) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the online conversion of %s is past its swap, and cannot be cancelled', tbl),
            DETAIL = 'The old columns are gone, and new keys may not fit them.',
            HINT = 'Ask shardid.convert_online_plan for what is left.';
    END IF;
END $$;
COMMENT ON FUNCTION shardid._convert_online_cancel IS 'shardid.convert_online_cancel, given the caller''s search_path';

CREATE FUNCTION shardid.convert_online_cancel(tbl pg_catalog.regclass) RETURNS SETOF pg_catalog.text LANGUAGE sql AS $$
    SELECT shardid._convert_online_cancel(tbl, shardid._callers_path())
$$;
COMMENT ON FUNCTION shardid.convert_online_cancel IS 'Removes all that an unfinished online conversion added, and returns the statements that it ran';

-- End of converting.
