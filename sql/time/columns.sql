-- Which columns hold IDs, and in which layout, as the catalogs tell it. src/planner/column.rs reads
-- the same facts for the planner. Nothing here runs a default: it is code of the table's owner.

-- The layout of a text, or null if it is none.
CREATE FUNCTION shardid._layout_or_null(typed text) RETURNS @extschema@.id_layout
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT layout FROM shardid.describe(typed::@extschema@.id_layout));
EXCEPTION WHEN invalid_text_representation THEN
    RETURN NULL;
END $$;

-- The layout that a function names, if returning it is all that the function does.
CREATE FUNCTION shardid._returned_literal(signature text) RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
    SELECT substring(regexp_replace(body, '[[:space:];]+', ' ', 'g') FROM
        '(?i)^ ?(?:BEGIN (?:ATOMIC )?)?(?:SELECT|RETURN) [(]?''([^'']*)''(?:::text[)])?(?:::[^ ''|]+)?(?: AS [^ ]+)?(?: END)? ?$')
    FROM pg_proc p,
         coalesce(nullif(p.prosrc, ''), substring(pg_get_functiondef(p.oid) FROM '(?:BEGIN ATOMIC|RETURN ).*')) body
    WHERE p.prorettype = '@extschema@.id_layout'::regtype::oid AND p.pronargs = 0 AND p.provolatile = 'i'
      AND p.prokind = 'f' AND p.oid::regprocedure::text = signature
$$;

-- The shard and the layout of a default, or no row if it is not a call of a generator.
CREATE FUNCTION shardid._read_default(expression pg_node_tree)
RETURNS TABLE (shard_id integer, layout @extschema@.id_layout)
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

-- The shard and the layout of a column, or no row if nothing says that it holds IDs.
CREATE FUNCTION shardid._read_column(tbl regclass, column_name name)
RETURNS TABLE (shard_id integer, layout @extschema@.id_layout)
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

--- The columns that hold IDs or OTIDs, with their shards and layouts
CREATE VIEW shardid.id_columns AS
    SELECT c.oid::regclass AS tbl, a.attname AS column_name, filled.shard_id, filled.layout
    FROM pg_class c
    JOIN pg_attribute a ON a.attrelid = c.oid
    JOIN pg_type t ON t.oid = a.atttypid,
    shardid._read_column(c.oid::regclass, a.attname) filled
    WHERE c.relkind = ANY ('{r,p,f}'::"char"[])
      -- A domain has the output function of the type under it.
      AND t.typoutput::oid = 'pg_catalog.int8out'::regproc::oid;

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

--- The layout of a column's IDs
CREATE FUNCTION shardid.layout_of(tbl regclass, column_name name DEFAULT NULL) RETURNS @extschema@.id_layout
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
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
