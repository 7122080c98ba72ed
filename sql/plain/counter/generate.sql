-- The generators. A call enters its transaction and draws a tick with nextval. It accepts the tick if its millisecond
-- is not behind the clock and its number fits the layout. Otherwise the counter is raised.
--
-- The planner inlines _draw, _accepts and _redraw into each generator. PL/pgSQL prepares every operator of a statement
-- anew in each transaction, which is most of the cost of a single row. So whatever is rare is a call of its own.

-- Readies a transaction to rely on the counters. Writing a sequence gives the transaction an ID and some WAL, so that
-- its commit flushes the counters and waits for synchronous standbys. It also takes a lock, which outlives a savepoint.
-- release waits for those that have both. Any other must see the fence in its next statement. A new lock brings the
-- latest definitions, but one that has read pg_sequences holds ours already, so this also locks a relation that is not
-- there.
CREATE FUNCTION shardid._sign_in() RETURNS boolean LANGUAGE sql AS $$
    SELECT CASE WHEN pg_catalog.setval('shardid.issuers', 1::bigint) IS NOT NULL
                THEN pg_catalog.pg_relation_size(0::pg_catalog.regclass, 'main') IS NULL END
$$;

-- Whether this transaction has entered, with no adoption in doubt.
CREATE FUNCTION shardid._is_admitted() RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT pg_catalog.current_setting('pg_shardid.issuer', true) OPERATOR(pg_catalog.=) 'on'
$$;

-- Whether this connection has checked the counters. No connection that could write outlives a recovery.
CREATE FUNCTION shardid._is_ready() RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT pg_catalog.current_setting('pg_shardid.issuer', true) OPERATOR(pg_catalog.=) 'ready'
$$;

-- Signs in, and notes that for the rest of the transaction. Returns false where _check_draw must see each call: on
-- Citus, and while an adoption is in doubt.
CREATE FUNCTION shardid._enter(command text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF (shardid._is_ready() AND shardid._is_writable()) IS NOT TRUE THEN
        PERFORM shardid._require_writable(command), shardid._require_setup();
        IF shardid._is_citus_node() THEN
            RETURN NOT shardid._sign_in();
        END IF;
        PERFORM pg_catalog.set_config('pg_shardid.issuer', 'ready', false);
    END IF;
    RETURN CASE WHEN shardid._sign_in()
                 AND (pg_catalog.current_setting('pg_shardid.adopting', true) OPERATOR(pg_catalog.<>) '') IS NOT TRUE
                THEN pg_catalog.set_config('pg_shardid.issuer', 'on', true) IS NOT NULL ELSE false END;
END $$;

-- _enter, once a transaction. Most take one ID, so a call before the first write makes no note.
CREATE FUNCTION shardid._admit(command text) RETURNS boolean LANGUAGE sql AS $$
    SELECT CASE WHEN shardid._is_admitted() THEN true
                WHEN pg_catalog.pg_current_xact_id_if_assigned() IS NULL AND shardid._is_ready()
                 AND shardid._is_writable() THEN shardid._sign_in()
                ELSE shardid._enter(command) END
$$;

-- Whether nothing stands in the way of a shard's next ID. Where this is not true, _check_draw decides.
CREATE FUNCTION shardid._may_draw(shard_id bigint, layout shardid._packing) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT ((shard_id OPERATOR(pg_catalog.&) (OPERATOR(pg_catalog.~) (layout).max_shard)) OPERATOR(pg_catalog.=) 0)
       AND shardid._is_open(shard_id) AND pg_catalog.current_setting('shardid.shards', true) IS NULL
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
            HINT = CASE WHEN list = ''
                        THEN 'It also reads so once a SET is undone: then reconnect. '
                             'If you took it out of the server''s configuration, set it to ''all'' there.'
                        ELSE 'Write to the server that owns the shard, or add it to the list here.' END;
    ELSIF (current_setting('shardid.shards', true) !~* '^ *all *$|^$') IS NOT TRUE AND shardid._is_citus_node() THEN
        -- A stored list will not do, since Citus sends the function that holds it to every node.
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('another Citus node may make IDs for shard %s', shard_id),
            DETAIL = 'Any node may fill a default, and the SQL edition does not number them.',
            HINT = 'Use the native edition, or give each node its own shardid.shards in postgresql.conf.';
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
    -- A counter that may have been doubled is left to the raise, which repairs or refuses it.
    ELSIF NOT shardid._is_in_lifetime(unix_ms, layout) AND unix_ms < shardid._doubled_ms() THEN
        PERFORM shardid._refuse_time(unix_ms, layout);
    END IF;
    RETURN counter;
END $$;

-- A shard's next tick.
CREATE FUNCTION shardid._draw(shard_id bigint, layout shardid._packing) RETURNS bigint LANGUAGE sql AS $$
    SELECT pg_catalog.nextval(shardid._sequence(
        CASE WHEN shardid._admit('next_id()') AND shardid._may_draw(shard_id, layout) THEN shardid._counter(shard_id)
             ELSE shardid._check_draw(shard_id, layout) END))
$$;

-- Whether a tick fits the layout, and is of the present or too little ahead for the clock to be behind.
CREATE FUNCTION shardid._is_usable(tick bigint, layout shardid._packing) RETURNS boolean LANGUAGE sql AS $$
    SELECT ((tick OPERATOR(pg_catalog.&) (1048575 OPERATOR(pg_catalog.-) (layout).max_number)) OPERATOR(pg_catalog.=) 0)
       AND shardid._is_well_in_lifetime(tick OPERATOR(pg_catalog.>>) 20, layout)
       AND (pg_catalog.width_bucket(
                shardid._near_timestamp(tick OPERATOR(pg_catalog.>>) 20)
                    OPERATOR(pg_catalog.-) pg_catalog.clock_timestamp(),
                '{-999 us, 2300 ms}'::interval[]) OPERATOR(pg_catalog.=) 1)
$$;

-- Whether a tick that _draw gave may become an ID. It must be asked in a later statement, which sees a fence that was
-- committed before the transaction signed in.
CREATE FUNCTION shardid._accepts(tick bigint, shard_id bigint, layout shardid._packing) RETURNS boolean
LANGUAGE sql AS $$
    SELECT shardid._is_open(shard_id) AND shardid._is_usable(tick, layout)
$$;

-- A tick in place of one that was not accepted, or the error for that fence.
CREATE FUNCTION shardid._redraw(tick bigint, shard_id bigint, layout shardid._packing) RETURNS bigint LANGUAGE sql AS $$
    SELECT shardid._raise(CASE WHEN shardid._is_open(shard_id) THEN shardid._counter(shard_id)
                               ELSE shardid._check_draw(shard_id, layout) END, tick, layout)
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
BEGIN
    IF NOT shardid._accepts(tick, shard_id, layout) THEN
        tick := shardid._redraw(tick, shard_id, layout);
    END IF;
    RETURN shardid._pack(tick, shard_id, layout);
END $$;
