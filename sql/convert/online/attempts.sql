-- Changing tables while the application uses them. Others queue behind a lock that waits, so an attempt gives up
-- after a short time, before a deadlock could be blamed on the application.

-- This lock stops no reader or writer, so it may be waited for. That wait makes autovacuum give way, which the short
-- ones never would, and the lock keeps the tables' definitions as they are. To wait while holding another of the
-- tables could deadlock with the application, so this gives them all back, and begins with the one that was busy.
CREATE FUNCTION shardid._hold_definitions(tables regclass[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
DECLARE
    tbl regclass;
    busy regclass;
BEGIN
    LOOP
        BEGIN
            FOR tbl IN
                SELECT oid FROM pg_class
                WHERE oid IN (SELECT shardid._table_tree(root) FROM unnest(tables) root)
                  AND relkind IN ('r', 'p') AND pg_has_role(relowner, 'USAGE')
                ORDER BY oid = busy DESC, oid
            LOOP
                EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE %s',
                               tbl, CASE WHEN tbl IS DISTINCT FROM busy THEN 'NOWAIT' END);
            END LOOP;
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            busy := tbl;
        END;
    END LOOP;
END $$;

-- The application may take the tables in any order, so each attempt tries another. A table of another role is left
-- to the statement that needs it.
CREATE FUNCTION shardid._table_locks(tables regclass[], mode text) RETURNS text[]
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('LOCK TABLE %s IN %s MODE', oid::regclass, mode) FROM pg_class
                 WHERE oid = ANY (tables) AND pg_has_role(relowner, 'USAGE') ORDER BY random())
$$;

-- Runs the locks and then the statements, or nothing. Returns what was in the way, or null.
CREATE FUNCTION shardid._attempt(locks text[], statements text[], path text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
DECLARE
    own_timeout CONSTANT text := current_setting('lock_timeout');
    patience CONSTANT interval := least(coalesce(nullif(own_timeout::interval, '0'), '20 ms'),
                                        current_setting('deadlock_timeout')::interval / 2);
    deadline CONSTANT timestamptz := clock_timestamp() + patience;
    statement text;
BEGIN
    FOREACH statement IN ARRAY locks || statements LOOP
        PERFORM set_config('lock_timeout', greatest(
            extract(epoch FROM least(deadline - clock_timestamp(), patience)) * 1000, 1)::integer::text, true);
        PERFORM shardid._execute(statement, path);
    END LOOP;
    PERFORM set_config('lock_timeout', own_timeout, true);
    RETURN NULL;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    RETURN format('Other transactions were in the way of: %s', statement);
END $$;

-- Lets the application run if there was an obstacle. Returns how many there have been.
CREATE FUNCTION shardid._pause(tbl regclass, obstacle text, attempts integer) RETURNS integer
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF obstacle IS NULL THEN
        RETURN attempts;
    ELSIF attempts % 40 = 3 THEN
        RAISE NOTICE 'the conversion of % is waiting, and the application goes on', tbl USING DETAIL = obstacle;
    END IF;
    PERFORM pg_sleep(0.1 + random() * 0.3);
    RETURN attempts + 1;
END $$;
