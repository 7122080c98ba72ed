-- The layout of one column, which may have it from the column that it refers to.

-- The tables where a column's IDs are made: its own, or else those at the ends of its chains of foreign keys.
CREATE FUNCTION shardid._origins(tbl regclass, column_name name)
RETURNS TABLE (origin regclass, layout @extschema@.id_layout)
LANGUAGE sql STABLE STRICT ROWS 1 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE reached (rel, col) AS (
        SELECT tbl, column_name COLLATE "C"
        UNION
        SELECT k.confrelid::regclass, referred.attname
        FROM reached
        JOIN pg_attribute a ON (a.attrelid, a.attname) = (rel::oid, col)
        JOIN pg_constraint k ON k.conrelid = a.attrelid AND k.contype = 'f'
        JOIN pg_attribute referred
            ON (referred.attrelid, referred.attnum) = (k.confrelid, k.confkey[array_position(k.conkey, a.attnum)])
        WHERE NOT EXISTS (SELECT FROM shardid._read_column(rel, col))
          -- A key to a partitioned table has a copy for each partition.
          AND NOT EXISTS (SELECT FROM pg_constraint WHERE (oid, conrelid) = (k.conparentid, k.conrelid))
    )
    SELECT rel, made.layout FROM reached, shardid._read_column(rel, col) made
$$;

-- The named column, or else the column of the primary key that holds IDs.
CREATE FUNCTION shardid._id_column(tbl regclass, column_name name) RETURNS name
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
        IF NOT EXISTS (SELECT FROM pg_attribute
                       WHERE attrelid = tbl::oid AND attname = column_name AND NOT attisdropped) THEN
            RAISE undefined_column USING MESSAGE = format('column "%s" of table %s does not exist', column_name, tbl),
                HINT = 'Give the name as it is stored, without double quotes.';
        END IF;
        RETURN column_name;
    END IF;

    SELECT array_agg(attname ORDER BY attnum),
           coalesce(array_agg(attname) FILTER (WHERE EXISTS (SELECT FROM shardid._read_column(tbl, attname))),
                    array_agg(attname) FILTER (WHERE EXISTS (SELECT FROM shardid._origins(tbl, attname))))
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

-- The table that has a column's layout. This and the next are IMMUTABLE only for layout_of.
CREATE FUNCTION shardid._look_up_origin(tbl regclass, column_name name) RETURNS oid
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT coalesce(min(origin::oid), tbl::oid)
            FROM shardid._origins(tbl, shardid._id_column(tbl, column_name)));
END $$;

-- A column's layout, or an error that says why it cannot be told.
CREATE FUNCTION shardid._look_up_layout(tbl regclass, column_name name) RETURNS @extschema@.id_layout
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key CONSTANT name := shardid._id_column(tbl, column_name);
    layouts text[];
    cause text;
BEGIN
    SELECT array_agg(DISTINCT layout::text) INTO layouts FROM shardid._origins(tbl, key);
    cause := CASE
        WHEN layouts IS NULL THEN
            'It is no OTID, neither next_id nor next_id_trigger fills it, and it refers to no column that has a layout.'
        WHEN array_position(layouts, NULL) IS NOT NULL THEN
            'The layout in the default or trigger is computed, comes from another role''s function, or is not valid.'
        WHEN cardinality(layouts) > 1 THEN
            format('Its foreign keys lead to the layouts %s.', array_to_string(layouts, ' and '))
    END;
    IF cause IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot tell the layout of column %I of %s', key, tbl), DETAIL = cause,
            HINT = 'Give it a default that names the layout, such as next_id(5, ''41/13/10@2026-01-01''), '
                   'or a foreign key to such a column.';
    END IF;
    RETURN layouts[1]::@extschema@.id_layout;
END $$;

-- The planner inlines this and makes constants of the lookups, so no row pays for them. The condition is always true.
-- It ties a cached plan to the table that has the layout, and keeps the call out of indexes and generated columns.
-- At a higher cost, id_during would not be inlined around it.
--- The layout of a column's IDs
CREATE FUNCTION shardid.layout_of(tbl regclass, column_name name DEFAULT NULL) RETURNS @extschema@.id_layout
LANGUAGE sql STABLE COST 5 AS $$
    SELECT CASE WHEN pg_catalog.row_security_active(shardid._look_up_origin(tbl, column_name)) IS NOT NULL
                THEN shardid._look_up_layout(tbl, column_name) END
$$;
