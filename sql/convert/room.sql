-- Whether checks and partitions have room for new IDs.

-- The value of a query under a search_path. Planning a query reads the table's index expressions, and the functions in
-- those and in its checks may look for other objects on the caller's path. Leaving the block by an error restores the
-- path, and frees the query's locks, of which a large schema would otherwise take too many.
CREATE FUNCTION shardid._evaluate(query text, path text) RETURNS text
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

-- Whether a constraint is enforced. Before PostgreSQL 18 all are, and the catalog does not say.
CREATE FUNCTION shardid._is_enforced(constraint_id oid) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT NOT to_jsonb(c) @> '{"conenforced": false}' FROM pg_constraint c WHERE oid = constraint_id
$$;

-- Refuses a table whose checks or partitions have no room for an ID. Without this, a conversion could succeed and leave
-- a table that turns every new row away.
CREATE FUNCTION shardid._check_accepts(tbl regclass, key name, id bigint, path text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    probe CONSTANT text := 'SELECT (%s) IS NOT FALSE FROM (SELECT %s::bigint AS %I) new_row';
    key_number int2 := (SELECT attnum FROM pg_attribute WHERE attrelid = tbl AND attname = key);
    rule record;
    holds boolean;
    failure text;
BEGIN
    FOR rule IN
        SELECT conname, pg_get_expr(conbin, conrelid) AS test FROM pg_constraint
        WHERE conrelid = tbl AND contype = 'c' AND conkey = ARRAY[key_number] AND shardid._is_enforced(oid)
    LOOP
        BEGIN
            holds := shardid._evaluate(format(probe, rule.test, id, key), path);
        EXCEPTION WHEN data_exception THEN
            holds := false;
            failure := ' It fails with: ' || SQLERRM;
        END;
        IF NOT holds THEN
            RAISE check_violation USING
                MESSAGE = format('check constraint %I of %s would refuse new IDs', rule.conname, tbl),
                DETAIL = format('They start near %s.%s', id, failure),
                HINT = 'Drop or loosen the constraint first.';
        END IF;
    END LOOP;

    PERFORM FROM pg_partitioned_table
    WHERE partrelid = tbl AND partstrat <> 'h' AND partnatts = 1 AND partattrs[0] = key_number;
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

-- The checks, partitions and foreign keys that would turn a key's new IDs away. Each of these may be meant, as in a
-- table that only ever refers to old rows, so each can be accepted.
CREATE FUNCTION shardid._neighbour_risks(tbl regclass, key name, id bigint, path text)
RETURNS TABLE (relation regclass, object text, problem text, cure text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    other record;
BEGIN
    FOR other IN
        SELECT r.attrelid::regclass AS relation, r.attname AS column_name, r.attnum AS number
        FROM shardid._attributes(shardid._reached_columns(ARRAY[(tbl, key)::shardid._column])) r
        JOIN pg_class c ON c.oid = r.attrelid
        WHERE (r.attinhcount = 0 OR c.relkind = 'p')
          -- Another role's checks are code that the caller never chose to run.
          AND c.relowner = (SELECT relowner FROM pg_class WHERE oid = tbl)
          -- Under a table that is partitioned by the column, most partitions are meant for old keys.
          AND NOT EXISTS (
              SELECT FROM pg_partition_ancestors(c.oid) above
              JOIN pg_partitioned_table p ON p.partrelid = above.relid AND p.partstrat <> 'h'
              JOIN pg_attribute a ON (a.attrelid, a.attnum) = (p.partrelid, p.partattrs[0])
              WHERE above.relid <> c.oid AND a.attname = r.attname)
    LOOP
        relation := other.relation;
        object := pg_describe_object('pg_class'::regclass, other.relation, other.number);
        cure := format('Column %I holds keys of %s, which will be near %s. '
                       'Make room for them, unless it is meant only for old keys.',
                       other.column_name, tbl, id);
        BEGIN
            PERFORM shardid._check_accepts(other.relation, other.column_name, id, path);
        EXCEPTION WHEN check_violation THEN
            problem := SQLERRM;
            RETURN NEXT;
        WHEN undefined_function THEN
            problem := format('a check of %s fails on new IDs: %s', other.relation, SQLERRM);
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
