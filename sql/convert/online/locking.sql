-- Changing tables while the application uses them. Others queue behind a lock that waits, so an attempt
-- gives up after a short time, long before a deadlock could be blamed on the application.

-- Keeps vacuums and changes of definition off tables. This lock stops no reader or writer, so it may be waited for.
-- That wait makes autovacuum give way, which the short ones never would, and the lock keeps the tables' definitions as
-- they are.
CREATE FUNCTION shardid._hold_definitions(tables regclass[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
BEGIN
    EXECUTE (SELECT format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', string_agg(tbl::text, ', ' ORDER BY tbl))
             FROM (SELECT DISTINCT unnest(tables)) t (tbl));
END $$;

-- The statements that lock tables, in a random order. The application may take the tables in any order, so each attempt
-- tries another.
CREATE FUNCTION shardid._exclusive_locks(tables regclass[]) RETURNS text[]
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', tbl) FROM unnest(tables) tbl GROUP BY tbl ORDER BY random())
$$;

-- Runs all of the statements, or none if their locks are not to be had at once.
CREATE FUNCTION shardid._try(statements text[], path text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '50ms' SET client_min_messages = warning AS $$
DECLARE
    -- For all of the statements together.
    deadline CONSTANT timestamptz := clock_timestamp() + interval '50 milliseconds';
    statement text;
BEGIN
    FOREACH statement IN ARRAY statements LOOP
        PERFORM set_config('lock_timeout', least(greatest(extract(epoch FROM deadline - clock_timestamp()) * 1000, 1), 50)::int::text, true);
        PERFORM shardid._execute(statement, path);
    END LOOP;
    RETURN true;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    RETURN false;
END $$;

-- Lets the application run between two attempts. Returns the number of attempts so far.
CREATE FUNCTION shardid._pause(tbl regclass, attempts integer) RETURNS integer
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF attempts % 40 = 3 THEN
        RAISE NOTICE 'the conversion of % is waiting for other transactions to end', tbl
            USING HINT = 'The application goes on meanwhile. Look in pg_stat_activity for the oldest xact_start.';
    END IF;
    PERFORM pg_sleep(0.1 + random() * 0.3);
    RETURN attempts + 1;
END $$;
