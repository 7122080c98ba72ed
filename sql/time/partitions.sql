-- The ranges, the times and the names of a table's partitions.

-- The column by whose ranges a table is partitioned.
CREATE FUNCTION shardid._range_key(tbl regclass) RETURNS name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key name;
BEGIN
    IF tbl IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'tbl must not be null';
    END IF;
    SELECT attname INTO key
    FROM pg_partitioned_table JOIN pg_attribute ON (attrelid, attnum) = (partrelid, partattrs[0])
    WHERE partrelid = tbl::oid AND partstrat = 'r' AND partnatts = 1;
    IF NOT FOUND THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not partitioned by the range of one column', tbl),
            HINT = 'Create the table with PARTITION BY RANGE (id).';
    END IF;
    RETURN key;
END $$;

-- The keys of each partition but the default one.
CREATE FUNCTION shardid._partition_ranges(tbl regclass)
RETURNS TABLE (part regclass, kind "char", ids int8range)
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

-- The keys of a time, in a layout.
CREATE FUNCTION shardid._ids_of(since timestamptz, width interval, layout @extschema@.id_layout) RETURNS int8range
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' AS $$
    SELECT int8range(@extschema@.id_floor(since, layout), @extschema@.id_floor(since + width, layout))
$$;

-- The partitions that span exactly one period, each with its start. A converted table's old keys have no time: they
-- are below 2^40, in the layout's first hour. No partition that may hold them is among these.
CREATE FUNCTION shardid._whole_periods(tbl regclass, period text, layout @extschema@.id_layout)
RETURNS TABLE (part regclass, since timestamptz)
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' AS $$
    SELECT part, since
    FROM shardid.describe(layout) d, shardid._partition_ranges(tbl),
         least(1::bigint << 40, @extschema@.id_floor(d.epoch + interval '1 hour', $3)) first_timed,
         date_trunc(period, @extschema@.id_time(least(greatest(lower(ids), first_timed), d.max_id), $3)) since
    WHERE kind <> 'f' AND lower(ids) >= first_timed AND ids = shardid._ids_of(since, ('1 ' || period)::interval, $3)
$$;

-- The statements that make a partition, for the table's owner.
CREATE FUNCTION shardid._new_partition(tbl regclass, name text, ids int8range) RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat_ws('; ',
        format('CREATE TABLE %s PARTITION OF %s FOR VALUES FROM (%s) TO (%s)', name, tbl, lower(ids), upper(ids)),
        CASE WHEN pg_get_userbyid(relowner) <> current_user
             THEN format('ALTER TABLE %s OWNER TO %s', name, relowner::regrole) END)
    FROM pg_class WHERE oid = tbl::oid
$$;
