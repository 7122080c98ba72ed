-- Putting the copies in the place of the columns, in one short transaction that reads no table.

-- Refuses a swap unless every copy is complete.
CREATE FUNCTION shardid._check_ready(relations regclass[], columns name[]) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    missing text;
BEGIN
    SELECT string_agg(what, E'\n') INTO missing FROM (
        SELECT format('Column %I of %s has no complete copy.', name, relation) FROM unnest(relations, columns) c (relation, name)
        WHERE NOT shardid._is_filled(relation, name)
        UNION ALL
        SELECT format('Index %s has no valid copy.', index) FROM shardid._shadow_indexes(relations, columns) WHERE NOT valid
    ) steps (what);
    IF missing IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot swap the columns before the earlier steps are done',
            DETAIL = missing,
            HINT = 'Ask shardid.convert_online_plan for what is left.';
    END IF;
END $$;

-- Whether another transaction may still see copies unfilled. A transaction that has not touched a table yet holds no
-- lock on it, and after the swap its snapshot would show the rows as they were before the filling, with null keys. The
-- check of a copy was validated after its last batch.
CREATE FUNCTION shardid._has_older_snapshot(relations regclass[], columns name[]) RETURNS boolean
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (
        SELECT FROM unnest(relations, columns) c (relation, name)
        JOIN pg_constraint proof ON (proof.conrelid, proof.conname) = (relation, shardid._shadow_name(name))
        JOIN pg_stat_activity other ON age(other.backend_xmin) >= age(proof.xmin)
        -- Autovacuum has no user.
        WHERE other.datname = current_database() AND other.pid <> pg_backend_pid() AND other.usesysid IS NOT NULL)
$$;

-- The statements that put a copy in the place of its column.
CREATE FUNCTION shardid._column_swap(tbl regclass, column_name name) RETURNS SETOF text
LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    SELECT statement
    FROM pg_attribute a LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    -- From PostgreSQL 18, NOT NULL has a name.
    LEFT JOIN pg_constraint n ON n.conrelid = tbl AND n.contype = 'n' AND n.conkey = ARRAY[a.attnum],
    shardid._shadow_name(column_name) shadow,
    unnest(ARRAY(SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', owned, tbl, shadow) FROM shardid._owned_sequences(tbl, column_name) owned)
        || ARRAY[
            -- The validated check spares these a scan. It goes with the old column.
            CASE WHEN n.oid IS NOT NULL THEN format('ALTER TABLE %s ADD CONSTRAINT shardid_not_null NOT NULL %I', tbl, shadow)
                 WHEN a.attnotnull THEN format('ALTER TABLE %s ALTER COLUMN %I SET NOT NULL', tbl, shadow) END,
            format('ALTER TABLE %s DROP COLUMN %I', tbl, column_name),
            format('ALTER TABLE %s RENAME COLUMN %I TO %I', tbl, shadow, column_name),
            format('ALTER TABLE %s RENAME CONSTRAINT shardid_not_null TO ', tbl) || quote_ident(n.conname),
            format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT ', tbl, column_name) || pg_get_expr(d.adbin, tbl)]
        || ARRAY(SELECT shardid._comments('pg_constraint'::regclass, n.oid, 0))
        || ARRAY(SELECT shardid._column_properties(tbl, a.attnum))) WITH ORDINALITY s (statement, position)
    WHERE (a.attrelid, a.attname) = (tbl, column_name) AND statement IS NOT NULL
    ORDER BY position
$$;

-- The statements that give a copy the name and the roles of its index.
CREATE FUNCTION shardid._index_swap(index regclass, built regclass) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('ALTER INDEX %s RENAME TO %I', built, relname) FROM pg_class WHERE oid = index
    UNION ALL
    SELECT format('ALTER TABLE %s RENAME COLUMN %I TO %I', index, copy.attname, old.attname)
    FROM pg_attribute old JOIN pg_attribute copy USING (attnum)
    WHERE old.attrelid = index AND copy.attrelid = built AND old.attname <> copy.attname
    UNION ALL
    SELECT format('ALTER TABLE %s ADD CONSTRAINT %2$I %3$s USING INDEX %2$I', conrelid::regclass, conname,
                  CASE contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END)
    FROM pg_constraint WHERE conrelid = (SELECT indrelid FROM pg_index WHERE indexrelid = index) AND conindid = index AND contype IN ('p', 'u')
    UNION ALL
    SELECT shardid._index_properties(index)
$$;

-- The statements that drop checks and foreign keys, and make them again unvalidated. A constraint that is NOT VALID
-- holds for every new write, so no moment goes unchecked.
CREATE FUNCTION shardid._constraint_swap(relations regclass[], columns name[])
RETURNS TABLE (removal text, recreation text[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
           (shardid._definition('pg_constraint'::regclass, c.oid) || CASE WHEN convalidated THEN ' NOT VALID' ELSE '' END)
           || ARRAY(SELECT format('ALTER TABLE %s ADD CONSTRAINT %I CHECK (true) NOT VALID', conrelid::regclass, shardid._note_name(conname))
                    WHERE convalidated AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.conrelid AND conname = shardid._note_name(c.conname)))
           || ARRAY(SELECT shardid._comments('pg_constraint'::regclass, c.oid, 0))
    FROM shardid._column_constraints(shardid._paired(relations, columns)) c
    WHERE contype IN ('c', 'f') AND conname !~ '^shardid_new_'
    ORDER BY c.oid
$$;

-- Puts new IDs above a locked table's keys.
CREATE FUNCTION shardid._pass_highest(tbl regclass, key name, shard bigint, layout @extschema@.id_layout, path text)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A narrow key need not be read.
    highest bigint := (SELECT 2147483647 FROM pg_attribute WHERE attrelid = tbl AND attname = key AND shardid._is_narrow(atttypid));
BEGIN
    highest := coalesce(highest, shardid._evaluate(format('SELECT pg_catalog.max(%I) FROM %s', key, tbl), path)::bigint);
    PERFORM shardid._execute(overtake, path) FROM shardid._overtake(tbl, highest, shard, layout) overtake WHERE overtake IS NOT NULL;
END $$;

-- The statements that put the copies of a set of columns in their places.
CREATE FUNCTION shardid._swap_statements(relations regclass[], columns name[]) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH widened AS (SELECT * FROM unnest(relations, columns) c (relation, name)),
         indexes AS MATERIALIZED (SELECT * FROM shardid._shadow_indexes(relations, columns)),
         constraints AS MATERIALIZED (SELECT * FROM shardid._constraint_swap(relations, columns))
    SELECT ARRAY(SELECT statement FROM shardid._drop_steps(shardid._paired(relations, columns)))
        || ARRAY(SELECT removal FROM constraints)
        || ARRAY(SELECT shardid._shadow_trigger_removal(relation, name) FROM widened)
        -- The copies of indexes that were dropped or changed meanwhile.
        || ARRAY(SELECT format('DROP INDEX %s', copy)
                 FROM shardid._column_indexes(shardid._paired(relations, ARRAY(SELECT shardid._shadow_name(name) FROM widened))) copy
                 WHERE copy NOT IN (SELECT built FROM indexes UNION SELECT index FROM indexes))
        || ARRAY(SELECT shardid._column_swap(relation, name) FROM widened)
        || ARRAY(SELECT shardid._index_swap(index, built) FROM indexes)
        || ARRAY(SELECT unnest(recreation) FROM constraints)
        || ARRAY(SELECT statement FROM shardid._recreate_steps(shardid._paired(relations, columns)))
        || ARRAY(SELECT statement FROM shardid._compiled_functions(shardid._paired(relations, columns)) WHERE allowed)
$$;

-- One attempt to swap every copy in, and to set the key's default. Every statement is made before the first strong lock
-- is asked for.
CREATE FUNCTION shardid._try_swap(tbl regclass, key name, shard_id bigint, layout @extschema@.id_layout, path text)
RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    new_default CONSTANT text := shardid._next_id_call(shard_id, layout);
    shard CONSTANT bigint := coalesce(shard_id, shardid._shard_if_set());
    passing CONSTANT text[] := format('SELECT shardid._pass_highest(%L::regclass, %L::name, %L::bigint, %L::%s, %L::text)',
                                      tbl, key, shard, layout, pg_typeof(layout), path)
                               || ARRAY(SELECT 'SELECT ' || new_default WHERE shard IS NOT NULL);
    relations regclass[];
    columns name[];
BEGIN
    PERFORM shardid._check_isolation();
    SELECT * INTO relations, columns FROM shardid._narrow_pairs(ARRAY[tbl], ARRAY[key]);
    PERFORM shardid._hold_definitions(shardid._tables_around(tbl, relations, columns));
    SELECT * INTO relations, columns FROM shardid._narrow_pairs(ARRAY[tbl], ARRAY[key]);
    IF relations = '{}' AND NOT EXISTS (SELECT FROM shardid._default_steps(tbl, key, new_default)) THEN
        RETURN true;
    END IF;
    PERFORM shardid._check_ready(relations, columns);
    IF shardid._has_older_snapshot(relations, columns) THEN
        RETURN false;
    END IF;
    PERFORM shardid._check_widening(format('the values of column %I of %s', key, tbl), shardid._paired(relations, columns));
    PERFORM shardid._check_online(tbl, key, relations, columns);
    -- Any waiting for the clock is done here, and little is left of it under the lock.
    PERFORM shardid._execute(statement, path) FROM unnest(passing) statement;

    RETURN shardid._try(
        -- A query locks a view before its tables. So does this, by a change that changes nothing.
        ARRAY(SELECT format('ALTER VIEW %s OWNER TO %s', object::regclass, shardid._owner_of(catalog, object))
              FROM shardid._dependents(shardid._paired(relations, columns)) WHERE kind = 'view' ORDER BY depth DESC)
        || shardid._exclusive_locks(shardid._tables_around(tbl, relations, columns))
        || passing
        || shardid._swap_statements(relations, columns)
        -- An identity goes with the old column.
        || ARRAY(SELECT statement FROM shardid._default_steps(tbl, key, new_default)
                 WHERE statement !~ 'DROP IDENTITY$' OR NOT shardid._has_shadow(tbl, key)),
        path);
END $$;

-- The step of an online conversion that switches to the new columns.
CREATE PROCEDURE shardid._online_swap(tbl regclass, key name, shard_id bigint, layout @extschema@.id_layout)
LANGUAGE plpgsql AS $$
DECLARE
    attempts pg_catalog.int4 := 0;
BEGIN
    COMMIT;
    WHILE NOT shardid._try_swap(tbl, key, shard_id, layout, shardid._callers_path()) LOOP
        COMMIT;
        attempts := shardid._pause(tbl, attempts);
    END LOOP;
    COMMIT;
    PERFORM shardid._warn_of_broken_bodies(shardid._paired(pg_catalog.array_agg(relation), pg_catalog.array_agg(column_name)), shardid._callers_path())
    FROM shardid._reached_pairs(tbl, key);
END $$;
