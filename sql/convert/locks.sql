-- The locks of a conversion: whether the server has room for them, and taking them.

-- How many locks converting these keys takes, at most. A transaction keeps a lock on each relation that it makes or
-- changes, and on each object that it drops. The weights are a little above what pg_locks shows.
CREATE FUNCTION shardid._locks_needed(job shardid._conversion) RETURNS bigint
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH narrow AS (SELECT * FROM shardid._narrow_columns(job.keys || job.also) columns),
    touched AS (
        SELECT relation, bool_or(rewritten) AS rewritten FROM (
            SELECT shardid._table_tree(relation), false FROM unnest(job.keys)
            UNION ALL SELECT relation, true FROM narrow, unnest(columns)) t (relation, rewritten)
        GROUP BY relation)
    SELECT (coalesce(sum(CASE WHEN NOT rewritten THEN 4 WHEN c.reltoastrelid = 0 THEN 10 ELSE 16 END
                         + (SELECT count(*) FROM pg_index WHERE indrelid = c.oid)), 0)
            + (SELECT count(*) FROM narrow, shardid._column_indexes(columns))
            -- A foreign key has four triggers, and is made anew for each of its two ends.
            + (SELECT coalesce(sum(CASE contype WHEN 'f' THEN 12 ELSE 1 END), 0)
               FROM narrow, shardid._column_constraints(columns))
            + (SELECT coalesce(sum(CASE kind WHEN 'materialized view' THEN 20 WHEN 'view' THEN 8 ELSE 2 END), 0)
               FROM narrow, shardid._dependents(columns)))::bigint
    FROM touched JOIN pg_class c ON c.oid = relation
$$;

-- A row if the server's lock table is too small for a conversion.
CREATE FUNCTION shardid._lock_shortage(job shardid._conversion) RETURNS TABLE (problem text, cure text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('the conversion takes up to %s locks, and the server has room for %s',
                  needed, per_process * processes),
           format('Set max_locks_per_transaction to %s or more and restart the server, '
                  'or convert fewer tables in a transaction.',
                  needed / processes + 1)
    FROM shardid._locks_needed(job) needed,
         LATERAL (SELECT current_setting('max_locks_per_transaction')::bigint, sum(setting::int) FROM pg_settings
                  WHERE name IN ('max_connections', 'max_prepared_transactions', 'autovacuum_max_workers',
                                 'max_worker_processes', 'max_wal_senders')) room (per_process, processes)
    WHERE needed > per_process * processes
$$;

-- Refuses a transaction that keeps one snapshot.
CREATE FUNCTION shardid._check_isolation() RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = format('cannot convert a table at isolation level %s', current_setting('transaction_isolation')),
            DETAIL = 'The transaction''s snapshot would hide keys that were inserted before the table is locked.',
            HINT = 'Use BEGIN ISOLATION LEVEL READ COMMITTED, or set default_transaction_isolation for the session.';
    END IF;
END $$;

-- Locks the tables of keys, and those that must widen with them. LOCK goes by name, and a name may change while it
-- waits. So may the tables that refer to a key.
CREATE FUNCTION shardid._lock_for_conversion(job shardid._conversion) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shortage record;
    wanted text;
    locked text;
BEGIN
    PERFORM shardid._check_isolation();
    FOR shortage IN SELECT * FROM shardid._lock_shortage(job) LOOP
        RAISE out_of_memory USING MESSAGE = shortage.problem, HINT = shortage.cure;
    END LOOP;
    LOOP
        -- The plan refuses those that this leaves out.
        SELECT string_agg(c.oid::regclass::text, ', '
                          ORDER BY c.oid NOT IN (SELECT relation FROM unnest(job.keys)), c.oid)
        INTO wanted FROM pg_class c
        WHERE c.oid IN (SELECT relation FROM unnest(job.keys || shardid._narrow_columns(job.keys || job.also)))
          AND c.relkind IN ('r', 'p') AND pg_has_role(c.relowner, 'USAGE') AND shardid._may_lock(c.oid::regclass);
        EXIT WHEN wanted IS NULL OR wanted = locked;
        EXECUTE format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', wanted);
        locked := wanted;
    END LOOP;
END $$;
