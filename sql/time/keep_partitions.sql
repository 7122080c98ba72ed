-- Range partitions on an ID, one for each UTC hour, day, week or month.

-- The column by whose ranges a table is partitioned.
CREATE FUNCTION shardid._range_key(tbl regclass) RETURNS name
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

-- The keys of each partition but the default one.
CREATE FUNCTION shardid._partition_ranges(tbl regclass) RETURNS TABLE (part regclass, kind "char", ids int8range)
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT c.oid::regclass, c.relkind, int8range(substring(bound FROM 'FROM [(]''?(-?[0-9]+)')::bigint,
                                                 substring(bound FROM 'TO [(]''?(-?[0-9]+)')::bigint)
    FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid, pg_get_expr(c.relpartbound, 0::oid) bound
    WHERE inhparent = tbl::oid AND bound <> 'DEFAULT'
$$;

-- The parts of a range that none of the others covers.
CREATE FUNCTION shardid._uncovered(wanted int8range, covered int8range[]) RETURNS SETOF int8range
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH near AS (SELECT ids FROM unnest(covered) ids WHERE ids && wanted)
    SELECT int8range(start, least(upper(wanted), (SELECT min(lower(ids)) FROM near WHERE lower(ids) > start)))
    FROM (SELECT lower(wanted) UNION SELECT upper(ids) FROM near) starts (start)
    WHERE start <@ wanted AND NOT EXISTS (SELECT FROM near WHERE start <@ ids)
    ORDER BY start
$$;

-- A free name for a partition, quoted and with its schema.
CREATE FUNCTION shardid._partition_name(tbl regclass, stamp text, taken text[]) RETURNS text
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

--- The statements that keep_partitions would run
CREATE FUNCTION shardid.keep_partitions_plan(tbl regclass, unit text, ahead integer, keep interval DEFAULT NULL)
RETURNS TABLE (statement text)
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

--- Makes the partitions for now and ahead, drops those that ended more than keep ago, and returns the statements
CREATE FUNCTION shardid.keep_partitions(tbl regclass, unit text, ahead integer, keep interval DEFAULT NULL)
RETURNS TABLE (statement text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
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
