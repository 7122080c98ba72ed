-- Brings a database of 0.1.0 to what a fresh 0.2.0 has.

-- Layouts of columns, and time.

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

-- Converting.

CREATE FUNCTION shardid._shard_if_set() RETURNS pg_catalog.int8
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN shardid.current_shard();
EXCEPTION WHEN object_not_in_prerequisite_state THEN
    RETURN NULL;
END $$;
COMMENT ON FUNCTION shardid._shard_if_set IS 'The shard of next_id(), or null while there is none';

CREATE OR REPLACE FUNCTION shardid._convert_plan(
    tbl pg_catalog.regclass,
    shard_id pg_catalog.int8,
    column_name pg_catalog.name,
    layout @extschema@.id_layout,
    path pg_catalog.text
) RETURNS TABLE (
    step pg_catalog.int4,
    statement pg_catalog.text,
    lock pg_catalog.text,
    relations pg_catalog.regclass[],
    rewrites pg_catalog.bool,
    scans pg_catalog.bool
) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shard bigint := coalesce(shard_id, shardid._shard_if_set());
    key name;
    key_type regtype;
    highest bigint;
    overtake text;
    new_default text := shardid._next_id_call(shard_id, layout);
    present_id bigint;
BEGIN
    IF layout IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'layout must not be null', HINT = 'Leave it out for the default layout.';
    END IF;
    present_id := @extschema@.id_make(clock_timestamp(), coalesce(shard, 0), 0::bigint, layout);
    PERFORM shardid._check_convertible(tbl);
    key := shardid._key_column(tbl, column_name);
    PERFORM shardid._check_widening(tbl, key);
    highest := shardid._evaluate(format('SELECT pg_catalog.max(%I) FROM %s', key, tbl), path);
    overtake := shardid._overtake(tbl, highest, shard, layout);
    IF NOT EXISTS (SELECT FROM shardid._alterations(tbl, key, new_default)) THEN
        RETURN;
    END IF;
    PERFORM shardid._check_accepts(tbl, key, greatest(present_id, highest), path);
    PERFORM shardid._warn_of_neighbours(tbl, key, greatest(present_id, highest), path);
    IF shard IS NULL THEN
        RAISE WARNING 'shardid.shard_id is not set'
            USING HINT = format('Inserts into %s will fail in sessions that do not have it.', tbl);
    END IF;
    SELECT CASE WHEN shardid._base_type(atttypid) = 'int8'::regtype THEN atttypid ELSE 'int8'::regtype END INTO key_type
    FROM pg_attribute WHERE attrelid = tbl AND attname = key;

    RETURN QUERY
    SELECT row_number() OVER (ORDER BY phase, position)::int, s.statement, s.lock, s.relations, s.rewrites, s.scans FROM (
        -- The highest key is read under this lock.
        SELECT 1, 1::bigint, format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', tbl), 'ACCESS EXCLUSIVE',
               ARRAY(SELECT shardid._table_tree(tbl)), false, NOT shardid._is_indexed(tbl, key)
        UNION ALL
        SELECT 2, 1, overtake, NULL, '{}', false, false WHERE overtake IS NOT NULL
        UNION ALL
        -- Taking one ID shows that this server may issue for the shard and that the column's domain
        -- allows it. It also leaves the counter above the old keys, whatever the clock does next.
        SELECT 3, 1, format('SELECT %s::%s', new_default, key_type), NULL, '{}', false, false WHERE shard IS NOT NULL
        UNION ALL
        SELECT 4, a.ordinality, a.statement, a.lock, a.relations, a.rewrites, a.rewrites
        FROM shardid._alterations(tbl, key, new_default) WITH ORDINALITY a
    ) s (phase, position, statement, lock, relations, rewrites, scans)
    ORDER BY 1;
END $$;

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

-- The owners must write to fences, to restore it and to hand shards over. A grant would not follow
-- a change of owner, and a table of their own could run their triggers as whoever calls release.
-- So privileges.sql grants the columns to PUBLIC, and this trigger decides who may write.
CREATE FUNCTION shardid._guard_fences() RETURNS pg_catalog.trigger
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF pg_has_role((SELECT nspowner FROM pg_namespace WHERE nspname = 'shardid'), 'USAGE')
        OR pg_has_role((SELECT extowner FROM pg_extension WHERE extname = 'pg_shardid'), 'USAGE')
    THEN
        -- A restore fills this table after it has created the sequences, even if with no rows.
        IF NOT EXISTS (SELECT FROM shardid.fences) THEN
            PERFORM shardid.attach_sequences();
        END IF;
    ELSIF NOT has_table_privilege(TG_RELID, TG_OP) THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'permission denied for table fences',
            DETAIL = 'Only the owner of extension pg_shardid may hand a shard over.';
    END IF;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION shardid._guard_fences() IS 'Lets only the owners write to shardid.fences';

CREATE TRIGGER guard BEFORE INSERT OR UPDATE ON shardid.fences
    FOR EACH STATEMENT EXECUTE FUNCTION shardid._guard_fences();
ALTER TABLE shardid.fences ENABLE ALWAYS TRIGGER guard;
COMMENT ON TRIGGER guard ON shardid.fences IS 'Lets only the owners write';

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
    -- The trigger shardid._guard_fences narrows this. A grant on the whole table would let anyone lock it.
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
