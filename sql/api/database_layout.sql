-- A database's layouts are the text of the function shardid_layouts(): its own, and then those that are allowed too.
-- That is no member of the extension and lies outside schema shardid, so any dump of the schemas creates it before
-- any data. It is read and never run. src/backend/layouts.rs reads it for the library.

-- to_regprocedure and pg_get_functiondef see past the transaction's snapshot, as a cached plan needs.
CREATE FUNCTION shardid._layouts() RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    holder oid;
    names text;
BEGIN
    IF has_schema_privilege('@extschema@'::regnamespace::oid, 'USAGE') THEN
        holder := to_regprocedure('@extschema@.shardid_layouts()');
    ELSE
        holder := (SELECT oid FROM pg_proc
                   WHERE (proname, pronargs, pronamespace) = ('shardid_layouts', 0, '@extschema@'::regnamespace::oid));
    END IF;
    IF holder IS NULL THEN
        RETURN '{instagram}';
    END IF;
    names := substring(pg_get_functiondef(holder) FROM 'SELECT ''([^'']+)''');
    IF names IS NULL OR EXISTS (
        SELECT FROM pg_proc, pg_namespace, pg_database
        WHERE pg_proc.oid = holder AND nspname = 'shardid' AND datname = current_database()
          AND NOT pg_has_role(proowner, nspowner, 'MEMBER') AND NOT pg_has_role(proowner, datdba, 'MEMBER'))
    THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'function shardid_layouts() was not written by shardid.use_layout',
            HINT = 'If it names the right layouts, give it to the owner of schema shardid. Otherwise drop it.';
    END IF;
    RETURN string_to_array(names, ' ');
END $$;

-- The planner folds this into a constant, so _store_layouts discards all plans.
--- The database's layout, which the readers and builders use when they are given none
CREATE FUNCTION shardid.layout() RETURNS @extschema@.id_layout IMMUTABLE PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'database_layout_wrapper'
@plain LANGUAGE plpgsql AS $$
BEGIN
    RETURN (shardid._layouts())[1];
END $$;

-- The text that a layout prints as. In the SQL edition, a value is whatever was typed.
CREATE FUNCTION shardid._layout_name(layout @extschema@.id_layout) RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF layout IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'layout must not be null';
    ELSIF layout::text = 'instagram' THEN
        RETURN layout;
    END IF;
    RETURN (SELECT described.layout::text FROM shardid.describe(layout) AS described);
END $$;

-- Whether the generators may make IDs in a layout. For a constant, the planner asks once.
CREATE FUNCTION shardid._is_allowed(layout @extschema@.id_layout) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN shardid._layout_name(layout) = ANY (shardid._layouts());
END $$;

CREATE FUNCTION shardid._refuse_layout(layout @extschema@.id_layout) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name CONSTANT text := shardid._layout_name(layout);
    own CONSTANT text := (shardid._layouts())[1];
BEGIN
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('layout %s is not allowed in this database', name),
        DETAIL = format('A call that names no layout would read its IDs in %s.', own),
        HINT = CASE own WHEN 'instagram' THEN format('Run SELECT shardid.use_layout(%L).', name)
                        ELSE format('Name the database''s layout, as in next_id(5, %L).', own) END
            || format(' To mix layouts, run SELECT shardid.allow_layout(%L).', name);
END $$;

-- Checks the caller of use_layout or allow_layout, makes others wait, and returns the layout's name.
CREATE FUNCTION shardid._begin_layout_change(layout @extschema@.id_layout) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owner CONSTANT regrole := (SELECT nspowner FROM pg_namespace WHERE nspname = 'shardid');
BEGIN
    IF NOT pg_has_role(owner, 'USAGE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'must be owner of schema shardid to choose the layouts', HINT = format('Call it as %s.', owner);
    END IF;
    PERFORM pg_advisory_xact_lock(hashtext('shardid.layouts'), 0);
    -- A first lock on a relation delivers what the last holder of that lock has committed.
    PERFORM FROM pg_transform;
    RETURN shardid._layout_name(layout);
END $$;

CREATE FUNCTION shardid._store_layouts(names text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owner CONSTANT regrole := (SELECT nspowner FROM pg_namespace WHERE nspname = 'shardid');
BEGIN
    EXECUTE format('CREATE OR REPLACE FUNCTION @extschema@.shardid_layouts() RETURNS text LANGUAGE sql AS %L',
                   format('SELECT %L', array_to_string(names, ' ')));
    EXECUTE format('ALTER FUNCTION @extschema@.shardid_layouts() OWNER TO %s', owner);
    COMMENT ON FUNCTION @extschema@.shardid_layouts() IS
        'The layout of this database''s IDs, and any others that are allowed. shardid.use_layout writes it.';
    -- This grants nothing new. Any write to a schema's row makes each connection discard its plans, on standbys too.
    EXECUTE format('GRANT USAGE ON SCHEMA shardid TO %s', owner);
END $$;

-- The stored results of calls that name no layout.
CREATE FUNCTION shardid._results_of_layout() RETURNS SETOF shardid._definition
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM shardid._stored_results((
        SELECT jsonb_object_agg(proname, pronargs) || '{"shardid_layout": 1}' FROM pg_proc
        WHERE proname ^@ 'id_' AND proargtypes[pronargs - 1] = '@extschema@.id_layout'::regtype::oid))
$$;

-- Refuses a layout in which a column that names it already holds IDs of the future, as those of an earlier epoch are.
-- A query runs code of the table's owner, so it reads only the tables of roles that have all the caller's rights.
CREATE FUNCTION shardid._check_stored_ids(chosen @extschema@.id_layout) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    holder record;
    highest bigint;
BEGIN
    FOR holder IN
        SELECT tbl, column_name FROM shardid.id_columns JOIN pg_class ON oid = tbl::oid
        WHERE layout::text = chosen::text AND relkind = 'r'
          AND pg_has_role(relowner, current_user, 'USAGE') AND has_column_privilege(oid, column_name::text, 'SELECT')
    LOOP
        EXECUTE format('SELECT max(%I) FROM ONLY %s', holder.column_name, holder.tbl) INTO highest;
        IF highest >= @extschema@.id_floor(now() + interval '1 day', chosen) THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('cannot use layout %s while columns hold IDs of another', chosen),
                DETAIL = format('Column %I of %s has %s, which would lie in the future.',
                                holder.column_name, holder.tbl, highest),
                HINT = 'Keep the layout that made them. New IDs would fall below them, and could repeat them.';
        END IF;
    END LOOP;
END $$;

--- Makes a layout the database's, in place of instagram or of an earlier choice
CREATE FUNCTION shardid.use_layout(layout @extschema@.id_layout) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    chosen CONSTANT text := shardid._begin_layout_change(layout);
    span CONSTANT record := shardid.describe(layout);
    names text[] := shardid._layouts();
    obstacles text;
    cure text;
    empty_index regclass;
BEGIN
    IF chosen = names[1] THEN
        RETURN;
    ELSIF now() NOT BETWEEN span.epoch AND span.last_time THEN
        RAISE invalid_parameter_value USING MESSAGE = format('layout %s has no IDs of the present', chosen),
            DETAIL = format('It lasts from %s to %s.', span.epoch, span.last_time),
            HINT = 'Choose an epoch in the recent past.';
    END IF;

    -- A layout that is computed may well be the present one.
    SELECT string_agg(format('The %s makes IDs in layout %s.', name, made), E'\n' ORDER BY name),
           string_agg(DISTINCT format('shardid.allow_layout(%L)', made), ', ')
    INTO obstacles, cure FROM shardid._generators() AS g, coalesce(g.layout, names[1]) AS made
    WHERE made <> ALL (chosen || names[2:]);
    names := chosen || names[2:];
    IF obstacles IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot use layout %s while columns make IDs in another', chosen), DETAIL = obstacles,
            HINT = format('If they have made none, change them. To mix layouts, first run SELECT %s.', cure);
    END IF;

    -- Connections keep a partition key or a domain's check as they first read it, so those count with no rows too.
    SELECT string_agg(format('The %s follows the database''s layout.', name), E'\n' ORDER BY name) INTO obstacles
    FROM shardid._results_of_layout()
    WHERE tbl IS NULL OR kind = 'partition key' OR pg_relation_size(tbl) > 0;
    IF obstacles IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot use layout %s while that would change a stored result', chosen),
            DETAIL = obstacles,
            HINT = 'Name the layout in each, or drop it and create it again afterwards. TRUNCATE an empty table.';
    END IF;
    PERFORM shardid._check_stored_ids(chosen::@extschema@.id_layout);

    PERFORM shardid._store_layouts(names);
    -- They keep an index's expression too, until it is rebuilt.
    FOR empty_index IN SELECT object FROM shardid._results_of_layout() WHERE kind = 'index' LOOP
        EXECUTE format('REINDEX INDEX %s', empty_index);
    END LOOP;
    PERFORM shardid._note_mixed(other, chosen) FROM unnest(names) AS other;
END $$;

CREATE FUNCTION shardid._note_mixed(other text, own text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF other <> own THEN
        RAISE NOTICE 'calls on a column of layout % must name it', other USING
            DETAIL = format('A call that names no layout reads IDs in %s.', own),
            HINT = format('Write id_time(id, %L).', other);
    END IF;
END $$;

--- Lets the generators make IDs in a further layout
CREATE FUNCTION shardid.allow_layout(layout @extschema@.id_layout) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    chosen CONSTANT text := shardid._begin_layout_change(layout);
    names CONSTANT text[] := shardid._layouts();
BEGIN
    -- The database's own is noted too, so that it stays allowed when another takes its place.
    IF chosen <> ALL (names[2:]) THEN
        PERFORM shardid._store_layouts(names || chosen);
    END IF;
    PERFORM shardid._note_mixed(chosen, names[1]);
END $$;
