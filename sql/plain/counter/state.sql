-- What is stored. A counter is a sequence that holds a tick: a Unix millisecond, shifted by 20 bits, and
-- a number within it. Shard s counts on counter s % 64, and OTIDs on counter 64. They are all made at
-- installation, since making one on first use would block, deadlock, and be undone by a rollback.

--- What shardid.configure has stored
CREATE TABLE shardid.settings (name text PRIMARY KEY, value text NOT NULL);

-- A move from the native edition sets this sequence, or under pg_tle leaves it unused.
--- Holds 2, unless a dump of the native edition was restored and shardid.setup() has yet to run
CREATE SEQUENCE shardid.all_shards START 2;

--- Written by each transaction that takes IDs, so that its commit is flushed and shardid.release finds it
CREATE SEQUENCE shardid.issuers;

-- Only its size counts, which no snapshot hides and no rollback takes back.
--- Emptied by a crash or a failover, after which the counters move past all that may have been lost
--since 0.3.0
CREATE UNLOGGED TABLE shardid.recovery_marker () WITH (vacuum_truncate = false);

-- The name of a counter's sequence.
CREATE FUNCTION shardid._counter_name(counter integer) RETURNS text
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'shardid.ticks_' || CASE WHEN counter = 64 THEN 'otid' ELSE counter::text END
$$;

-- The counter of a shard.
CREATE FUNCTION shardid._counter(shard_id bigint) RETURNS integer LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT (shard_id OPERATOR(pg_catalog.&) 63::bigint)::integer
$$;

-- The Unix millisecond of a counter's next tick, or 0 if it was never moved.
CREATE FUNCTION shardid._counter_ms(counter integer) RETURNS bigint LANGUAGE sql AS $$
    SELECT coalesce(pg_catalog.pg_sequence_last_value(shardid._sequence(counter)) OPERATOR(pg_catalog.+) 1, 0)
           OPERATOR(pg_catalog.>>) 20
$$;

-- Whether a counter has served a shard. One that was only moved along with the others stands just before a millisecond.
CREATE FUNCTION shardid._is_used(tick bigint) RETURNS boolean
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT (tick >> 20 > 0 AND tick & 1048575 <> 1048575) IS TRUE
$$;

-- The millisecond, in the year 2248, at which a counter is exhausted. Far enough below 2^43 that no tick overflows.
CREATE FUNCTION shardid._end_ms() RETURNS bigint LANGUAGE sql IMMUTABLE AS $$ SELECT 8796093022000 $$;

-- Takes the lock that setval on a counter needs, for 65 on the floor, or for -1 that of the margin. They are taken in
-- order. A lock of the session would leak when a cancel lands just after it is taken. This one goes with the
-- subtransaction, so callers take it in a block that they leave by raising SHID0. That frees it at once, uses no
-- subtransaction ID, and does not undo a setval.
CREATE FUNCTION shardid._lock(counter integer) RETURNS boolean LANGUAGE sql AS $$
    SELECT pg_catalog.pg_advisory_xact_lock(1936222564, counter) IS NOT NULL
$$;

-- Refuses anyone but the owner of the counters.
CREATE FUNCTION shardid._require_owner() RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owner regrole := (SELECT nspowner FROM pg_namespace WHERE nspname = 'shardid');
BEGIN
    IF NOT pg_has_role(owner, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = 'must be owner of schema shardid',
            HINT = format('Call it as %s.', owner);
    END IF;
END $$;
