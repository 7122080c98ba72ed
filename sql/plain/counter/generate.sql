-- The generators. A call draws a tick with nextval, and accepts it if its millisecond is not behind the
-- clock and its number fits the layout. Otherwise the counter is raised.

-- Readies a transaction to rely on the counters. Writing a sequence gives the transaction an ID and some WAL, so that
-- its commit flushes the counters and waits for synchronous standbys. It also takes a lock, which outlives a savepoint
-- and which release waits for. A statement after it sees every fence that release would not wait for it on.
CREATE FUNCTION shardid._enter(command text) RETURNS boolean LANGUAGE sql AS $$
    SELECT CASE WHEN (pg_catalog.current_setting('transaction_read_only') OPERATOR(pg_catalog.=) 'off' OR shardid._require_writable(command))
                 AND (pg_catalog.pg_sequence_last_value('shardid.all_shards') OPERATOR(pg_catalog.=) 2 OR shardid._require_setup())
                THEN pg_catalog.setval('shardid.issuers', 1::bigint) IS NOT NULL END
$$;

-- Whether this transaction has entered, with no adoption in doubt.
CREATE FUNCTION shardid._is_admitted() RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT pg_catalog.current_setting('pg_shardid.issuer', true) OPERATOR(pg_catalog.=) 'on'
$$;

-- Enters, once a transaction.
CREATE FUNCTION shardid._admit(command text) RETURNS boolean LANGUAGE sql AS $$
    SELECT CASE WHEN shardid._is_admitted() THEN true
                WHEN shardid._enter(command) THEN pg_catalog.set_config('pg_shardid.issuer',
        CASE WHEN pg_catalog.current_setting('pg_shardid.adopting', true) OPERATOR(pg_catalog.<>) '' THEN '' ELSE 'on' END, true) IS NOT NULL END
$$;

-- Whether nothing can stand in the way of a shard's next ID.
CREATE FUNCTION shardid._may_draw(shard_id bigint, layout shardid._packing) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT ((shard_id OPERATOR(pg_catalog.&) (OPERATOR(pg_catalog.~) (layout).max_shard)) OPERATOR(pg_catalog.=) 0)
       AND shardid._is_open(shard_id) AND shardid._is_admitted() AND pg_catalog.current_setting('shardid.shards', true) IS NULL
$$;

-- A shard's next tick, or null if there is more to do first.
CREATE FUNCTION shardid._draw(shard_id bigint, layout shardid._packing) RETURNS bigint LANGUAGE sql AS $$
    SELECT CASE WHEN shardid._may_draw(shard_id, layout) THEN pg_catalog.nextval(shardid._sequence(shardid._counter(shard_id))) END
$$;

-- A shard's counter, or the error for what stands in the way of its next ID.
CREATE FUNCTION shardid._check_draw(shard_id bigint, layout shardid._packing) RETURNS integer
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter integer := shardid._counter(shardid._valid_shard(shard_id, layout)::bigint);
    list text := shardid._list_without(shard_id);
    unix_ms bigint := greatest(shardid._clock_ms(), shardid._counter_ms(counter));
BEGIN
    IF list IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('shard %s is not in shardid.shards', shard_id),
            DETAIL = format('shardid.shards is %s.', shardid._quote(list)),
            HINT = CASE WHEN list = '' THEN 'It also reads so once a SET has been undone. If that is the cause, reconnect.'
                        ELSE 'Write to the server that owns the shard, or add it to the list here.' END;
    ELSIF NOT shardid._is_open(shard_id) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('shard %s is fenced in this database', shard_id),
            DETAIL = 'It was given up with shardid.release.',
            HINT = 'Write to the server that adopted it, or take it back with shardid.adopt.';
    ELSIF shard_id::text = ANY (string_to_array(current_setting('pg_shardid.adopting', true), ',')) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the adoption of shard %s could still be undone', shard_id),
            DETAIL = 'It was made inside a savepoint, and IDs could be committed without it.',
            HINT = 'Commit the shardid.adopt, and then take the IDs.';
    ELSIF NOT shardid._is_in_lifetime(unix_ms, layout) THEN
        PERFORM shardid._refuse_time(unix_ms, layout);
    END IF;
    RETURN counter;
END $$;

-- Whether a tick fits the layout, and is of the present or only a little ahead.
CREATE FUNCTION shardid._is_usable(tick bigint, layout shardid._packing) RETURNS boolean LANGUAGE sql AS $$
    SELECT ((tick OPERATOR(pg_catalog.&) (1048575 OPERATOR(pg_catalog.-) (layout).max_number)) OPERATOR(pg_catalog.=) 0)
       AND shardid._is_in_lifetime(tick OPERATOR(pg_catalog.>>) 20, layout)
       AND (pg_catalog.clock_timestamp() OPERATOR(pg_catalog.<)
            shardid._near_timestamp((tick OPERATOR(pg_catalog.>>) 20) OPERATOR(pg_catalog.+) 1))
       AND (pg_catalog.clock_timestamp() OPERATOR(pg_catalog.>=)
            shardid._near_timestamp((tick OPERATOR(pg_catalog.>>) 20) OPERATOR(pg_catalog.-) 100))
$$;

-- The ID of a tick.
CREATE FUNCTION shardid._pack(tick bigint, shard_id bigint, layout shardid._packing) RETURNS bigint
LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT shardid._join(tick OPERATOR(pg_catalog.>>) 20, shard_id, tick OPERATOR(pg_catalog.&) 1048575::bigint, layout)
$$;

-- next_id, for a layout that has been read.
CREATE FUNCTION shardid._next_id(shard_id bigint, layout shardid._packing) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    tick bigint := shardid._draw(shard_id, layout);
    admitted boolean;
BEGIN
    IF tick IS NULL THEN
        admitted := shardid._admit('next_id()');
        tick := pg_catalog.nextval(shardid._sequence(
            CASE WHEN shardid._may_draw(shard_id, layout) AND shardid._is_in_lifetime(shardid._clock_ms(), layout)
                 THEN shardid._counter(shard_id) ELSE shardid._check_draw(shard_id, layout) END));
    END IF;
    IF NOT shardid._is_usable(tick, layout) THEN
        tick := shardid._raise(shardid._counter(shard_id), tick, layout);
    END IF;
    RETURN shardid._pack(tick, shard_id, layout);
END $$;
