-- The statements that make a table's copy. It starts as the table is, and ALTER TABLE widens it while it is empty,
-- so it comes out as shardid.convert would leave the table.

CREATE FUNCTION shardid._copy_name(source regclass, schema text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('%s.%I', schema, relname) FROM pg_class WHERE oid = source
$$;

-- The columns that a row is written with, each after the prefix. With `stored`, also the generated ones that it keeps.
CREATE FUNCTION shardid._column_list(source regclass, prefix text, stored boolean) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(prefix || quote_ident(attname), ', ' ORDER BY attnum)
    FROM pg_attribute
    WHERE attrelid = source AND attnum > 0 AND NOT attisdropped AND (attgenerated = '' OR stored AND attgenerated = 's')
$$;

-- What a copy and its log begin with. Row security with no policy hides their rows from roles that may read every
-- table, but also fails those roles' dumps. A publication of all tables would fail writes that have no identity.
CREATE FUNCTION shardid._copy_settings(source regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('OWNER TO %s, REPLICA IDENTITY FULL%s',
                  relowner::regrole, CASE WHEN relrowsecurity THEN ', ENABLE ROW LEVEL SECURITY' END)
    FROM pg_class WHERE oid = source
$$;

-- The statement that sends what is created next to the tablespace of a table or an index.
CREATE FUNCTION shardid._tablespace_of(relation regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('SET LOCAL default_tablespace = %L; ', coalesce(spcname, ''))
    FROM pg_class c LEFT JOIN pg_tablespace t ON t.oid = c.reltablespace WHERE c.oid = relation
$$;

-- The sequences of a table's identity columns, and those that its columns own.
CREATE FUNCTION shardid._table_sequences(source regclass)
RETURNS TABLE (sequence regclass, column_name name, identity "char")
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT s.seqrelid::regclass, a.attname, CASE d.deptype WHEN 'i' THEN a.attidentity END
    FROM pg_depend d
    JOIN pg_sequence s ON (d.classid, d.objid) = ('pg_class'::regclass, s.seqrelid)
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
    WHERE (d.refclassid, d.refobjid) = ('pg_class'::regclass, source) ORDER BY a.attnum, s.seqrelid
$$;

CREATE FUNCTION shardid._copy_definition(source regclass, names name[], schema text) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC SET extra_float_digits = 3 AS $$
    SELECT ARRAY[
            shardid._tablespace_of(source) || format(
                'CREATE %s TABLE %s (LIKE %s INCLUDING ALL EXCLUDING COMMENTS EXCLUDING CONSTRAINTS '
                'EXCLUDING IDENTITY EXCLUDING INDEXES EXCLUDING STATISTICS) USING %I %s',
                CASE c.relpersistence WHEN 'u' THEN 'UNLOGGED' END, copy, source, am.amname,
                'WITH (' || shardid._option_list(c.reloptions || ARRAY(
                    SELECT 'toast.' || unnest(reloptions) FROM pg_class WHERE oid = c.reltoastrelid)) || ')'),
            format('ALTER TABLE %s %s', copy, shardid._copy_settings(source))]
        || ARRAY(
            SELECT format('ALTER TABLE %s ALTER %I ADD GENERATED %s AS IDENTITY '
                          '(SEQUENCE NAME %s START %s INCREMENT %s MINVALUE %s MAXVALUE %s CACHE %s %s)',
                          copy, column_name, CASE identity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END,
                          shardid._copy_name(sequence, schema), seqstart, seqincrement, seqmin, seqmax, seqcache,
                          CASE WHEN seqcycle THEN 'CYCLE' END)
            FROM shardid._table_sequences(source) JOIN pg_sequence ON seqrelid = sequence
            WHERE identity IS NOT NULL ORDER BY column_name)
        || ARRAY(SELECT format('ALTER TABLE %s ALTER %I TYPE %s', copy, attname, shardid._wide_type(atttypid))
                 FROM pg_attribute WHERE attrelid = source AND attname = ANY (names) ORDER BY attnum)
        || ARRAY(
            SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', copy, conname, pg_get_constraintdef(oid))
            FROM pg_constraint WHERE conrelid = source AND contype = 'c' AND convalidated ORDER BY oid)
        -- This spares ATTACH PARTITION its scan.
        || ARRAY(
            SELECT format('ALTER TABLE %s ADD CONSTRAINT shardid_bounds CHECK (%s)', copy,
                          coalesce(pg_get_partition_constraintdef(source), 'true'))
            WHERE c.relispartition)
    FROM pg_class c JOIN pg_am am ON am.oid = c.relam, shardid._copy_name(source, schema) copy WHERE c.oid = source
$$;

-- The long statements, each for a transaction of its own. No writer touches the copy before they have all run.
CREATE FUNCTION shardid._copy_builds(source regclass, schema text) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC SET extra_float_digits = 3 AS $$
    -- Under one snapshot, so the log keeps exactly the changes that the copy lacks.
    SELECT format('WITH included AS (DELETE FROM %1$s.shardid_log) '
                  'INSERT INTO %2$s (%3$s) OVERRIDING SYSTEM VALUE SELECT %3$s FROM ONLY %4$s',
                  schema, copy, shardid._column_list(source, ''::text, false), source)
        || ARRAY(
            SELECT shardid._tablespace_of(c.oid::regclass) || CASE
                WHEN k.oid IS NULL
                THEN head || copy || substr(pg_get_indexdef(c.oid), length(head || source::text) + 1)
                ELSE format('ALTER TABLE %s ADD CONSTRAINT %I %s', copy, k.conname, pg_get_constraintdef(k.oid)) END
            FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
            LEFT JOIN pg_constraint k ON (k.conrelid, k.conindid) = (source, c.oid) AND k.contype IN ('p', 'u', 'x'),
            format('CREATE %sINDEX %I ON ', CASE WHEN i.indisunique THEN 'UNIQUE ' END, c.relname) head
            WHERE i.indrelid = source ORDER BY c.relname)
        || ARRAY(
            SELECT format('CREATE INDEX shardid_rows ON %s (%s.shardid_hash(ROW(%s)))',
                          copy, schema, shardid._column_list(source, ''::text, false))
            WHERE shardid._same_key(source) IS NULL)
        || format('ANALYZE %s', copy)
    FROM shardid._copy_name(source, schema) copy
$$;

-- Empty without the trigger that writes the log, and different after each change of it.
CREATE FUNCTION shardid._capture_version(source regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat((SELECT xmin FROM pg_trigger WHERE tgrelid = source AND tgname = 'shardid_capture'))
$$;

-- This changes with anything that the copy would miss: a new definition, a TRUNCATE or a rewrite, which give the
-- table another file, and a trigger that was off for a while.
CREATE FUNCTION shardid._fingerprint(source regclass, names name[], schema text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT encode(sha256(convert_to(concat(
        shardid._copy_definition(source, names, schema), shardid._copy_builds(source, schema),
        (SELECT relfilenode FROM pg_class WHERE oid = source),
        ARRAY(SELECT to_jsonb(a) - '{attacl,attoptions,attstattarget,attmissingval}'::text[]
              FROM pg_attribute a WHERE attrelid = source AND attnum > 0 ORDER BY attnum),
        ARRAY(SELECT oid FROM pg_attrdef WHERE adrelid = source ORDER BY oid),
        ARRAY(SELECT conname FROM pg_constraint WHERE conrelid = source AND contype = 'n' ORDER BY conname)),
        getdatabaseencoding())), 'hex') || shardid._capture_version(source)
$$;

-- Whether a table's copy is still true to it, and has its rows and indexes.
CREATE FUNCTION shardid._is_built(home regnamespace, source regclass, names name[]) RETURNS boolean
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (
        SELECT FROM shardid._copies(home) c
        WHERE CASE WHEN c.source = _is_built.source
                   THEN fingerprint = shardid._fingerprint(c.source, names, schema)
                        AND built = cardinality(shardid._copy_builds(c.source, schema)) END)
$$;
