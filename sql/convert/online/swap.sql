-- Putting the copies in the place of their tables, in one short transaction that reads none of them.

-- What a copy takes over from its table once it has the table's name. The privileges come last, in _table_privileges.
CREATE FUNCTION shardid._table_properties(source regclass, names name[]) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat('ALTER TABLE ', source, CASE WHEN relrowsecurity THEN ' ENABLE' ELSE ' DISABLE' END,
                  ' ROW LEVEL SECURITY', CASE WHEN relforcerowsecurity THEN ', FORCE ROW LEVEL SECURITY' END,
                  ', REPLICA IDENTITY ',
                  CASE relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING' ELSE 'DEFAULT' END)
    FROM pg_class WHERE oid = source
    UNION ALL
    SELECT shardid._definition('pg_constraint'::regclass, oid)
    FROM pg_constraint WHERE conrelid = source AND contype = 'c' AND NOT convalidated
    UNION ALL
    SELECT shardid._comments('pg_constraint'::regclass, oid, 0)
    FROM pg_constraint WHERE conrelid = source AND contype IN ('c', 'n')
      -- ALTER TABLE makes a widened column's inherited constraints anew, with the parent's names and no comments.
      AND (conislocal OR NOT EXISTS (
          SELECT FROM pg_attribute WHERE attrelid = source AND attname = ANY (names) AND attnum = ANY (conkey)))
    UNION ALL
    SELECT format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', source, own.conname, top.conname)
    FROM unnest(names) name, shardid._not_null(source, name) own, shardid._not_null(pg_partition_root(source), name) top
    WHERE own.conname <> top.conname
    UNION ALL
    SELECT shardid._index_properties(indexrelid::regclass) FROM pg_index WHERE indrelid = source
    UNION ALL
    SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence, source, column_name)
    FROM shardid._table_sequences(source) WHERE identity IS NULL
$$;

-- The comments and privileges of a table, its columns and its identities' sequences.
CREATE FUNCTION shardid._table_privileges(source regclass) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT statement FROM pg_class c, LATERAL (
        SELECT shardid._comments('pg_class'::regclass, c.oid, 0)
        UNION ALL
        SELECT shardid._privileges('TABLE ' || c.oid::regclass, relacl,
                                   acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner),
                                   relowner::regrole)
    ) s (statement)
    WHERE c.oid = ANY (source || ARRAY(SELECT sequence FROM shardid._table_sequences(source)
                                      WHERE identity IS NOT NULL))
    UNION ALL
    SELECT shardid._column_properties(source, attnum) FROM pg_attribute
    WHERE attrelid = source AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT shardid._grants('TABLE ' || source, attname, attacl, shardid._owner_of('pg_class'::regclass, attrelid))
    FROM pg_attribute WHERE attrelid = source AND attnum < 0
$$;

-- The statements that drop a table and move its copy to its name.
CREATE FUNCTION shardid._replacement(source regclass, schema text) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN identity IS NULL THEN format('ALTER SEQUENCE %s OWNED BY NONE', sequence)
                ELSE format('SELECT pg_catalog.setval(%L::regclass, last_value, is_called) FROM %s',
                            shardid._copy_name(sequence, schema), sequence) END
    FROM shardid._table_sequences(source)
    UNION ALL
    SELECT unnest(ARRAY[
        format('DROP TABLE %s.shardid_log, %s', schema, source),
        format('ALTER TABLE %s SET SCHEMA %s', shardid._copy_name(source, schema), relnamespace::regnamespace),
        format('DROP SCHEMA %s CASCADE', schema)])
    FROM pg_class WHERE oid = source
$$;

-- Default partitions go last, or each of the others would have them scanned.
CREATE FUNCTION shardid._attachments(sources regclass[]) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    SELECT format('ALTER TABLE %1$s ATTACH PARTITION %2$s %3$s; ALTER TABLE %2$s DROP CONSTRAINT shardid_bounds',
                  inhparent::regclass, c.oid::regclass, bound)
    FROM pg_class c JOIN pg_inherits ON inhrelid = c.oid, pg_get_expr(c.relpartbound, c.oid) bound
    WHERE c.oid = ANY (sources)
    ORDER BY (SELECT count(*) FROM pg_partition_ancestors(c.oid) JOIN pg_partitioned_table ON partdefid = relid), c.oid
$$;

-- All of these name their objects, so what is read from a table here is later done to its copy.
CREATE FUNCTION shardid._swap_statements(home regnamespace, columns shardid._column[]) RETURNS text[]
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH copies AS MATERIALIZED (SELECT * FROM shardid._copies(home)),
    dependents AS MATERIALIZED (SELECT * FROM shardid._table_dependents(shardid._tables_of(columns))),
    keys AS MATERIALIZED (SELECT * FROM shardid._foreign_key_steps(shardid._tables_of(columns)) WITH ORDINALITY),
    later (statement, locks, place) AS (
        SELECT statement, locks, ordinality FROM keys WHERE later
        UNION ALL
        -- Partitioned tables and extended statistics have none yet.
        SELECT format('ANALYZE %s', oid::regclass), NULL, (SELECT count(*) + 1 FROM keys)
        FROM pg_class WHERE oid = ANY (shardid._tables_of(columns)) AND NOT relispartition)
    SELECT ARRAY(SELECT statement FROM shardid._compiled_functions(columns) WHERE allowed)
        || ARRAY(SELECT removal FROM dependents, shardid._removal(catalog, object) removal
                 WHERE removal IS NOT NULL ORDER BY depth DESC, catalog, object)
        || ARRAY(SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname)
                 FROM shardid._foreign_keys(shardid._tables_of(columns)))
        || ARRAY(SELECT shardid._replacement(source, schema) FROM copies)
        || ARRAY(SELECT statement FROM shardid._widening_steps(ARRAY(
                     SELECT c FROM unnest(columns) c JOIN pg_class ON oid = c.relation WHERE relkind = 'p')))
        || ARRAY(SELECT shardid._table_properties(source, names) FROM shardid._sources(columns))
        || ARRAY(SELECT shardid._attachments(ARRAY(SELECT source FROM copies)))
        || ARRAY(SELECT statement FROM keys WHERE NOT later ORDER BY ordinality)
        || ARRAY(SELECT statement
                 FROM dependents, shardid._recreation(catalog, object, kind) WITH ORDINALITY s (statement, part)
                 ORDER BY depth, catalog, object, part)
        || ARRAY(SELECT shardid._table_privileges(source) FROM copies)
        || ARRAY(SELECT format('INSERT INTO %s.shardid_remaining VALUES (%s, %L, %L)', home, place, statement, locks)
                 FROM later)
        || format('DELETE FROM %s.shardid_copies', home)
$$;

-- A query locks a view before its tables, and so does the swap. LOCK would take a view's tables too, and takes no
-- sequence, so these are locked by a change that changes nothing.
CREATE FUNCTION shardid._swap_locks(key_table regclass, tables regclass[]) RETURNS text[]
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('ALTER VIEW %s OWNER TO %s', object::regclass, shardid._owner_of(catalog, object))
                 FROM shardid._table_dependents(tables) WHERE kind = 'view' ORDER BY depth DESC)
        || shardid._table_locks(key_table || shardid._tables_around(tables), 'ACCESS EXCLUSIVE'::text)
        || ARRAY(SELECT format('ALTER SEQUENCE %s OWNER TO %s', sequence, relowner::regrole)
                 FROM unnest(tables) tbl, shardid._table_sequences(tbl) JOIN pg_class ON oid = sequence)
$$;

-- A transaction that has not touched a table yet holds no lock on it, and after the swap it reads the copy with the
-- snapshot that it has. Standbys report theirs through their senders or their slots.
CREATE FUNCTION shardid._older_snapshots(home regnamespace) RETURNS text
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'These are older than the copies: ' || string_agg(holder, ', ') || '.'
    FROM (
        SELECT 'process ' || pid, backend_xmin FROM pg_stat_activity
        WHERE coalesce(datname = current_database(), true) AND usesysid IS NOT NULL AND pid <> pg_backend_pid()
          AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
        UNION ALL SELECT 'the transaction of process ' || pid, backend_xid FROM pg_stat_activity
        UNION ALL SELECT 'prepared transaction ' || gid, transaction FROM pg_prepared_xacts
        UNION ALL SELECT 'replication slot ' || slot_name, xmin FROM pg_replication_slots
    ) holders (holder, oldest)
    WHERE age(oldest) >= (SELECT min(age(written_by)) FROM shardid._copies(home))
$$;

-- Under the swap's locks. Fails as a lock would, so that the swap is tried again.
CREATE FUNCTION shardid._check_mirrored(schema text, since xid8) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF shardid._has_entries(schema, since) THEN
        RAISE lock_not_available;
    END IF;
END $$;

-- Puts new IDs above a locked table's keys.
CREATE FUNCTION shardid._pass_highest(tbl regclass, key name, shard bigint, layout @extschema@.id_layout, path text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A narrow key need not be read.
    highest bigint := (SELECT 2147483647 FROM pg_attribute
                       WHERE attrelid = tbl AND attname = key AND shardid._is_narrow(atttypid));
BEGIN
    IF highest IS NULL THEN
        highest := shardid._evaluate(format('SELECT pg_catalog.max(%I) FROM %s', key, tbl), path);
    END IF;
    PERFORM shardid._execute(overtake, path) FROM shardid._overtake(tbl, highest, shard, layout) overtake
    WHERE overtake IS NOT NULL;
END $$;

-- One attempt. Returns what was in the way, or null. Every statement is made before a strong lock is asked for.
-- The catalogs do not say what a function's body uses, so that may be made after the function.
CREATE FUNCTION shardid._try_swap(job shardid._conversion) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET check_function_bodies = off AS $$
DECLARE
    tbl CONSTANT regclass := job.keys[1].relation;
    key CONSTANT name := job.keys[1].name;
    new_default CONSTANT text := shardid._next_id_call(job.shard_id, job.layout);
    shard CONSTANT bigint := coalesce(job.shard_id, shardid._shard_if_set());
    passing CONSTANT text[] :=
        format('SELECT shardid._pass_highest(%L::regclass, %L::name, %L::bigint, %L::%s, %L::text)',
               tbl, key, shard, job.layout, pg_typeof(job.layout), job.path)
        || ARRAY(SELECT 'SELECT ' || new_default WHERE shard IS NOT NULL);
    horizon CONSTANT xid8 := pg_snapshot_xmin(pg_current_snapshot());
    columns shardid._column[] := shardid._narrow_columns(job.keys || job.also);
    home regnamespace;
    obstacle text;
    swap text[];
BEGIN
    IF columns <> '{}' THEN
        home := shardid._enter_home(tbl);
        obstacle := shardid._older_snapshots(home);
        IF obstacle IS NOT NULL THEN
            RETURN obstacle;
        END IF;
    END IF;
    PERFORM shardid._hold_definitions(
        tbl || shardid._tables_around(shardid._tables_of(columns))
        || ARRAY(SELECT shardid._tables_in(schema) FROM shardid._copies(home)));
    columns := shardid._narrow_columns(job.keys || job.also);
    IF EXISTS (
        SELECT FROM shardid._sources(columns) FULL JOIN shardid._copies(home) USING (source)
        WHERE CASE WHEN names IS NOT NULL AND shardid._is_built(home, source, names)
                   THEN shardid._has_entries(schema, '0'::xid8) OR NOT shardid._is_mirrored(schema) ELSE true END)
    THEN
        RETURN 'A copy has yet to catch up with its table.';
    END IF;
    PERFORM shardid._check_widening('the keys of ' || tbl, columns);
    PERFORM shardid._check_online(tbl, key, columns);
    IF home IS NOT NULL THEN
        swap := shardid._swap_statements(home, columns) || shardid._body_checks(job, columns);
    END IF;
    -- Any waiting for the clock is done here, and little is left of it under the lock.
    PERFORM shardid._execute(statement, job.path) FROM unnest(passing) statement;

    RETURN shardid._attempt(
        shardid._swap_locks(tbl, shardid._tables_of(columns)),
        ARRAY(SELECT format('SELECT shardid._check_mirrored(%L::text, %L::xid8)', schema, horizon)
              FROM shardid._copies(home))
        || passing || swap || ARRAY(SELECT statement FROM shardid._default_steps(tbl, key, new_default)),
        job.path);
END $$;
