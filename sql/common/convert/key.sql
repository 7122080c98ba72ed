-- Which column a conversion is about, and whether it can hold IDs at all.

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
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE chain AS (
        SELECT oid, typbasetype FROM pg_type WHERE oid = type_id
        UNION ALL
        SELECT t.oid, t.typbasetype FROM chain JOIN pg_type t ON t.oid = chain.typbasetype
    )
    SELECT oid::regtype FROM chain WHERE typbasetype = 0
$$;
COMMENT ON FUNCTION shardid._base_type IS 'The type under any number of domains';

CREATE FUNCTION shardid._key_column(tbl pg_catalog.regclass, column_name pg_catalog.name) RETURNS pg_catalog.name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    primary_key int2[] := (SELECT conkey FROM pg_constraint WHERE conrelid = tbl AND contype = 'p');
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
            HINT = 'Name the one that is to hold the IDs with column_name.';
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
            HINT = 'Add a bigint column, fill it with id_backfill, and name it with column_name.';
    ELSIF key.attgenerated <> '' THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot convert column %I of %s, which is a generated column', key.attname, tbl),
            HINT = format('Run ALTER TABLE %s ALTER COLUMN %I DROP EXPRESSION first.', tbl, key.attname);
    END IF;
    RETURN key.attname;
END $$;
COMMENT ON FUNCTION shardid._key_column IS 'The named column or else the primary key, if it can hold IDs';

-- Planning a query reads the table's index expressions, and the functions in those and in its checks
-- may look for other objects on the caller's path. The SET clause undoes the change on return.
CREATE FUNCTION shardid._evaluate(query pg_catalog.text, path pg_catalog.text) RETURNS pg_catalog.text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    result text;
BEGIN
    PERFORM set_config('search_path', path, true);
    EXECUTE query INTO result;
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
CREATE FUNCTION shardid._warn_of_neighbours(tbl pg_catalog.regclass, key pg_catalog.name, id pg_catalog.int8, path pg_catalog.text)
RETURNS pg_catalog.void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    other record;
    published text;
BEGIN
    FOR other IN
        SELECT r.relation, r.column_name FROM shardid._reached_columns(tbl, key) r JOIN pg_class c ON c.oid = r.relation
        WHERE (r.relation, r.column_name) <> (tbl, key) AND (NOT r.inherited OR c.relkind = 'p')
          -- Another role's checks are code that the caller never chose to run.
          AND c.relowner = (SELECT relowner FROM pg_class WHERE oid = tbl)
          -- Under a table that is partitioned by the column, most partitions are meant for old keys.
          AND NOT EXISTS (
              SELECT FROM pg_partition_ancestors(c.oid) above
              JOIN pg_partitioned_table p ON p.partrelid = above.relid AND p.partstrat <> 'h'
              JOIN pg_attribute a ON (a.attrelid, a.attnum) = (p.partrelid, p.partattrs[0])
              WHERE above.relid <> c.oid AND a.attname = r.column_name)
    LOOP
        BEGIN
            PERFORM shardid._check_accepts(other.relation, other.column_name, id, path);
        EXCEPTION WHEN check_violation THEN
            RAISE WARNING '%', SQLERRM USING
                DETAIL = format('Its column %I holds keys of %s, which will start near %s.', other.column_name, tbl, id),
                HINT = 'Make room for them, unless it is meant only for old keys.';
        WHEN undefined_function OR data_exception THEN
            RAISE WARNING 'a check or partition bound of % fails on new IDs: %', other.relation, SQLERRM;
        END;
    END LOOP;

    FOR other IN
        SELECT c.confrelid::regclass AS relation FROM pg_constraint c JOIN pg_attribute a ON a.attrelid = c.conrelid
        WHERE c.conrelid = tbl AND c.contype = 'f' AND c.conparentid = 0 AND a.attname = key AND c.conkey = ARRAY[a.attnum]
    LOOP
        RAISE WARNING 'column % of % refers to %, which will not have its new IDs', quote_ident(key), tbl, other.relation
            USING HINT = format('Convert %s instead, and this column is widened with it.', other.relation);
    END LOOP;

    SELECT string_agg(DISTINCT n.relation::text, ', ') INTO published
    FROM shardid._narrow_columns(tbl, key) n
    JOIN pg_publication_tables p ON format('%I.%I', p.schemaname, p.tablename) = n.relation::text;
    IF published IS NOT NULL THEN
        RAISE WARNING 'logical replication will not widen the subscribers'' copies of %', published
            USING HINT = 'Change their columns to bigint first, or replication stops at the first new ID.';
    END IF;
END $$;
COMMENT ON FUNCTION shardid._warn_of_neighbours IS 'Warns of other tables and subscribers that would turn new IDs away';
