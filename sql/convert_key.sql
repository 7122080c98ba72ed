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
            HINT = 'Give the name as it is stored, without double quotes.';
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

-- Without this, a conversion could succeed and leave a table that turns every new row away.
CREATE FUNCTION shardid._check_accepts(tbl pg_catalog.regclass, key pg_catalog.name, id pg_catalog.int8) RETURNS pg_catalog.void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    probe CONSTANT text := 'SELECT (%s) IS NOT FALSE FROM (SELECT $1 AS %I) new_row';
    key_number int2 := (SELECT attnum FROM pg_attribute WHERE attrelid = tbl AND attname = key);
    rule record;
    accepted boolean;
BEGIN
    FOR rule IN
        SELECT conname, pg_get_expr(conbin, conrelid) AS test FROM pg_constraint
        WHERE conrelid = tbl AND contype = 'c' AND conkey = ARRAY[key_number]
    LOOP
        EXECUTE format(probe, rule.test, key) INTO accepted USING id;
        IF NOT accepted THEN
            RAISE check_violation USING
                MESSAGE = format('check constraint %I of %s would refuse new IDs', rule.conname, tbl),
                DETAIL = format('They start near %s.', id),
                HINT = 'Drop or loosen the constraint first.';
        END IF;
    END LOOP;

    PERFORM FROM pg_partitioned_table WHERE partrelid = tbl AND partstrat <> 'h' AND partnatts = 1 AND partattrs[0] = key_number;
    IF FOUND THEN
        FOR rule IN SELECT coalesce(pg_get_partition_constraintdef(inhrelid), 'true') AS test FROM pg_inherits WHERE inhparent = tbl LOOP
            EXECUTE format(probe, rule.test, key) INTO accepted USING id;
            IF accepted THEN
                RETURN;
            END IF;
        END LOOP;
        RAISE check_violation USING
            MESSAGE = format('no partition of %s would hold new IDs', tbl),
            DETAIL = format('They start near %s.', id),
            HINT = 'First add a partition for the present, with bounds from id_floor, or a default partition.';
    END IF;
END $$;
COMMENT ON FUNCTION shardid._check_accepts IS 'Refuses a table whose checks or partitions have no room for an ID';
