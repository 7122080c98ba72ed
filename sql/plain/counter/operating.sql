-- Looking at the counters, and moving them.

-- Checks the caller, and makes the transaction's commit flush the counters.
CREATE FUNCTION shardid._operate(command text) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._require_writable(command), shardid._require_owner(), shardid._require_setup(), shardid._sign_in();
END $$;

-- _advance for one shard, after which shardid.status shows its counter.
CREATE FUNCTION shardid._advance_for_use(counter integer, unix_ms bigint) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._advance(counter, unix_ms);
    IF NOT shardid._is_used(pg_sequence_last_value(shardid._sequence(counter))) THEN
        PERFORM nextval(shardid._sequence(counter));
    END IF;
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
    PERFORM shardid._advance_for_use(counter, past_ms + 1);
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
        PERFORM setval(shardid._sequence(counter), (now_ms << 20)
                       - (NOT shardid._is_used(pg_sequence_last_value(shardid._sequence(counter))))::integer);
        PERFORM setval('shardid.all_shards_copy', (max(shardid._counter_ms(every)) + 99) | 1)
        FROM generate_series(0, 64) AS every;
        since_ms := now_ms;
        until_ms := counter_ms + 1;
        IF counter < 64 THEN
            RAISE NOTICE 'rewound every shard that is % modulo 64', counter USING DETAIL = format(
                'Shards %s, %s, %s and so on share one counter, and the IDs of each could come again.',
                counter, counter + 64, counter + 128);
        END IF;
    END IF;
    RAISE SQLSTATE 'SHID0';
EXCEPTION WHEN SQLSTATE 'SHID0' THEN
END $$;

-- Rewinds a counter, and returns the IDs that could come again.
CREATE FUNCTION shardid._rewind_ids(counter integer, layout shardid._packing) RETURNS int8range
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN since_ms IS NULL THEN 'empty'
                ELSE int8range(shardid._id_floor(since_ms, layout),
                               nullif(shardid._id_floor(until_ms, layout), 9223372036854775807)) END
    FROM shardid._rewind(counter)
$$;

-- The ranges of a list of shards, or none if it cannot be read.
CREATE FUNCTION shardid._ranges_or_none(list text) RETURNS int8range[]
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN shardid._read_shards(list);
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN '{}';
END $$;

-- The shards that have a fence, those that may be in use, and the counter of OTIDs. A counter does not know which of
-- its shards it has served. So it is shown under each that is listed, of the first 8,192 in a range. Where that leaves
-- it without a row, or with no list under fences alone, it is shown by itself, as its number less 64.
CREATE FUNCTION shardid._read_counters()
RETURNS TABLE (
    shard_id integer, counter_ms bigint, ceiling_ms bigint, lead_ms bigint, clock_behind boolean, listed boolean,
    fenced boolean, generation bigint)
LANGUAGE sql ROWS 65 SET search_path = pg_catalog, pg_temp AS $$
    WITH lists AS MATERIALIZED (
             SELECT shardid._ranges_or_none(list) AS ranges FROM unnest(shardid._shard_lists()) AS list
             WHERE lower(btrim(list)) <> 'all'),
         counters AS MATERIALIZED (
             SELECT counter, shardid._is_used(pg_sequence_last_value(shardid._sequence(counter))) AS is_used,
                    shardid._counter_ms(counter) AS counter_ms, shardid._clock_ms() AS now_ms
             FROM generate_series(0, 64) AS counter),
         named (shard_id) AS (
             SELECT shard_id::bigint FROM shardid.fences
             UNION
             SELECT shard FROM lists, unnest(ranges) AS shards,
                               generate_series(lower(shards), least(upper(shards), lower(shards) + 8192) - 1) AS shard
             WHERE shard & 63 IN (SELECT counter FROM counters WHERE is_used)
               AND NOT EXISTS (SELECT FROM lists WHERE NOT shard <@ ANY (ranges))),
         others (shard_id) AS (
             SELECT counter - 64 FROM counters WHERE is_used AND counter < 64
             EXCEPT
             SELECT (shard_id & 63) - 64 FROM named WHERE EXISTS (TABLE lists) OR NOT shardid._is_fenced(shard_id))
    SELECT shard_id::integer, counter_ms, counter_ms + 1, greatest(counter_ms - now_ms, 0),
           shardid._is_clock_behind(counter_ms, now_ms),
           shard_id IS NULL OR NOT EXISTS (SELECT FROM lists WHERE NOT shard_id <@ ANY (ranges)),
           fence.fenced, fence.generation
    FROM (TABLE named UNION ALL TABLE others UNION ALL SELECT NULL) AS shown
    LEFT JOIN shardid.fences AS fence USING (shard_id)
    JOIN counters ON counter = coalesce(shard_id & 63, 64)
$$;
