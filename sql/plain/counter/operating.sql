-- Looking at the counters, and moving them.

-- Checks the caller, and makes the transaction's commit flush the counters.
CREATE FUNCTION shardid._operate(command text) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._require_writable(command), shardid._require_owner(), shardid._enter(command);
END $$;

-- Puts a counter past an ID's millisecond, if that is near or forced. Two servers' clocks differ by less than an hour,
-- and a wrong layout is off by years.
CREATE FUNCTION shardid._advance_past(counter integer, id bigint, past_ms bigint, force boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    ahead_ms bigint := past_ms - shardid._clock_ms();
BEGIN
    IF NOT shardid._not_null('force', force) AND ahead_ms > 3600000 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('ID %s is %s in the future', id, shardid._duration(ahead_ms)),
            DETAIL = format('It reads as %s, and at most an hour ahead is accepted.', shardid._iso(past_ms)),
            HINT = 'It was most likely made with another layout. If it is right, add force => true.';
    END IF;
    PERFORM shardid._advance(counter, past_ms + 1);
END $$;

-- Brings a counter that the clock is behind back to it, and returns the time that it went back over. The floor comes
-- down too, so it takes every lock: no counter may be on its way up meanwhile.
CREATE FUNCTION shardid._rewind(counter integer, OUT since_ms bigint, OUT until_ms bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter_ms bigint;
    now_ms bigint;
BEGIN
    PERFORM shardid._lock(every) FROM generate_series(0, 65) AS every;
    counter_ms := shardid._counter_ms(counter);
    now_ms := shardid._clock_ms();
    IF shardid._is_clock_behind(counter_ms, now_ms) THEN
        PERFORM setval(shardid._sequence(counter), now_ms << 20);
        PERFORM setval('shardid.all_shards_copy', max(shardid._counter_ms(every)) + 100) FROM generate_series(0, 64) AS every;
        since_ms := now_ms;
        until_ms := counter_ms + 1;
        IF counter < 64 THEN
            RAISE NOTICE 'rewound every shard that is % modulo 64', counter USING DETAIL = format(
                'Shards %s, %s, %s and so on share one counter, and the IDs of each could come again.', counter, counter + 64, counter + 128);
        END IF;
    END IF;
    RAISE SQLSTATE 'SHID0';
EXCEPTION WHEN SQLSTATE 'SHID0' THEN
END $$;

-- Rewinds a counter, and returns the IDs that could come again.
CREATE FUNCTION shardid._rewind_ids(counter integer, layout shardid._packing) RETURNS int8range
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN since_ms IS NULL THEN 'empty'
                ELSE int8range(shardid._id_floor(since_ms, layout), nullif(shardid._id_floor(until_ms, layout), 9223372036854775807)) END
    FROM shardid._rewind(counter)
$$;

-- Whether a list allows any shard of a counter.
CREATE FUNCTION shardid._has_listed_shard(counter integer, list text) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (SELECT FROM unnest(shardid._read_shards(list)) AS shards WHERE lower(shards) + ((counter - lower(shards)) & 63) < upper(shards));
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN false;
END $$;

-- The counters that are in use, the shards that have a fence, and the counter of OTIDs.
CREATE FUNCTION shardid._read_counters()
RETURNS TABLE (
    shard_id integer, counter_ms bigint, ceiling_ms bigint, lead_ms bigint, clock_behind boolean, listed boolean,
    fenced boolean, generation bigint)
LANGUAGE sql ROWS 65 SET search_path = pg_catalog, pg_temp AS $$
    SELECT shard_id, counter_ms, counter_ms + 1, greatest(counter_ms - now_ms, 0), shardid._is_clock_behind(counter_ms, now_ms),
           counter = 64 OR (SELECT bool_and(shardid._has_listed_shard(counter, list)) FROM unnest(shardid._shard_lists()) AS list),
           fence.fenced, fence.generation
    FROM (SELECT counter FROM generate_series(0, 63) AS counter WHERE shardid._counter_ms(counter) > 0
          UNION SELECT shard_id FROM shardid.fences
          UNION SELECT NULL) AS used (shard_id)
    LEFT JOIN shardid.fences AS fence USING (shard_id),
    coalesce(shardid._counter(shard_id::bigint), 64) AS counter,
    LATERAL (SELECT shardid._counter_ms(counter), shardid._clock_ms()) AS reading (counter_ms, now_ms)
$$;
