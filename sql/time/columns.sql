-- Which columns hold IDs, and in which layout, as the catalogs tell it. Nothing here runs a default: it is code of
-- the table's owner.

-- The layout of a text, or null if it is none.
CREATE FUNCTION shardid._layout_or_null(typed text) RETURNS @extschema@.id_layout
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT layout FROM shardid.describe(typed::@extschema@.id_layout));
EXCEPTION WHEN invalid_text_representation THEN
    RETURN NULL;
END $$;

-- The result of a function such as app_layout(). It is called only if its owner has all the caller's rights already.
CREATE FUNCTION shardid._layout_from(function regprocedure) RETURNS @extschema@.id_layout
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    typed text;
BEGIN
    IF (SELECT provolatile = 'i' AND pg_has_role(proowner, quote_ident(current_user)::regrole::oid, 'USAGE')
        FROM pg_proc WHERE oid = function::oid)
    THEN
        EXECUTE format('SELECT %s', function) INTO typed;
    END IF;
    RETURN shardid._layout_or_null(typed);
EXCEPTION WHEN OTHERS THEN
    RETURN NULL;
END $$;

-- The shard and the layout of the default of a column or a domain, or no row if it is not a call of a generator.
CREATE FUNCTION shardid._read_default(catalog oid, object oid, expression pg_node_tree)
RETURNS TABLE (shard_id integer, layout @extschema@.id_layout)
LANGUAGE plpgsql STABLE STRICT ROWS 1 SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
DECLARE
    number CONSTANT text := '[(]*''?([0-9]{1,10})''?(?:[)]*::(?:smallint|integer|bigint))+';
    named_layout CONSTANT text := '(?:[(]?''([^'']*)''(?:::text[)])?::id_layout|((?:[^ "(),]|"[^"]*")+[(][)]))';
    called CONSTANT regprocedure[] := ARRAY(
        SELECT refobjid FROM pg_depend
        WHERE (classid, objid, refclassid) = (catalog, object, 'pg_proc'::regclass::oid));
    generator regprocedure;
    printed text;
    arguments text;
    found_layout text[];
    shard bigint;
BEGIN
    SELECT ours INTO generator FROM unnest(ARRAY[
        '@extschema@.next_id(bigint, @extschema@.id_layout)', '@extschema@.next_id(bigint)', '@extschema@.next_id()',
        '@extschema@.otid_generate()', '@extschema@.otid_generate(timestamptz)']::regprocedure[]) ours
    WHERE ours = ANY (called);
    IF NOT FOUND THEN
        RETURN;
    END IF;
    -- Only casts may stand around the call. An operator's result is printed in brackets, and so does not begin with it.
    printed := pg_get_expr(expression, 0::oid);
    WHILE printed ~ '^[(].*[)]::[^()]+$' LOOP
        printed := substring(printed FROM '^[(](.*)[)]::[^()]+$');
    END LOOP;
    IF NOT printed ^@ substring(generator::text FROM '.*[(]') THEN
        RETURN;
    END IF;

    arguments := substring(replace(printed, '@extschema@.id_layout'::regtype::text, 'id_layout')
                           FROM '[.]next_id[(](.*)[)]');
    IF arguments IS NULL THEN
        layout := '41/0/22@1970-01-01';
    ELSIF generator <> '@extschema@.next_id(bigint, @extschema@.id_layout)'::regprocedure THEN
        layout := 'instagram';
    ELSE
        found_layout := coalesce(regexp_match(arguments, '^layout => ' || named_layout || ', '),
                                 regexp_match(arguments, ', (?:layout => )?' || named_layout || '$'));
        layout := coalesce(shardid._layout_or_null(found_layout[1]),
                           (SELECT shardid._layout_from(f) FROM unnest(called) f
                            WHERE f::text = found_layout[2] LIMIT 1));
    END IF;
    shard := coalesce(substring(arguments FROM '^(?:shard_id => )?' || number || '(?:, |$)'),
                      substring(arguments FROM ', shard_id => ' || number || '$'));
    shard_id := CASE WHEN shard <= 2147483647 THEN shard END;
    RETURN NEXT;
END $$;

-- The shard and the layout of a column, or no row if nothing says that it holds IDs.
CREATE FUNCTION shardid._read_column(tbl regclass, column_name name)
RETURNS TABLE (shard_id integer, layout @extschema@.id_layout)
LANGUAGE plpgsql STABLE STRICT ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    type_id oid;
    catalog oid;
    object oid;
    expression pg_node_tree;
    arguments text[];
    counts_shards boolean;
BEGIN
    SELECT a.atttypid, coalesce(d.tableoid, t.tableoid), coalesce(d.oid, t.oid), coalesce(d.adbin, t.typdefaultbin)
    INTO type_id, catalog, object, expression
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    WHERE a.attrelid = tbl::oid AND a.attname = column_name AND t.typoutput::oid = 'int8out'::regproc::oid;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    RETURN QUERY SELECT * FROM shardid._read_default(catalog, object, expression);
    IF FOUND THEN
        RETURN;
    END IF;

    -- Triggers fire in the order of their names. Each argument is stored with a zero byte after it.
    FOR arguments, counts_shards IN
        SELECT ARRAY(SELECT convert_from(decode(hex[1], 'hex'), getdatabaseencoding())
                     FROM regexp_matches(encode(tgargs, 'hex'), '((?:[1-9a-f].|0[1-9a-f])*)00', 'g') hex),
               tgfoid = '@extschema@.next_id_trigger()'::regprocedure::oid
        FROM pg_trigger
        WHERE tgrelid = tbl::oid AND tgfoid IN ('@extschema@.next_id_trigger()'::regprocedure::oid,
                                                '@extschema@.next_id_parent_trigger()'::regprocedure::oid)
        ORDER BY tgname
    LOOP
        IF arguments[1] = column_name::text THEN
            RETURN QUERY SELECT CASE WHEN counts_shards AND btrim(arguments[3]) = '1' THEN 0 END,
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
