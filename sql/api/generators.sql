-- The generators are not STRICT, so that a null shard is an error and not a null key. There is no
-- next_id(id_layout): beside next_id(bigint), it would make next_id($1) ambiguous.
--- The next ID of a shard
CREATE FUNCTION @extschema@.next_id(shard_id bigint) RETURNS bigint
@native LANGUAGE c SUPPORT shardid._planner_support AS 'MODULE_PATHNAME', 'next_id_wrapper'
-- _next_id's steps, with a constant layout that the planner works into them.
@plain LANGUAGE plpgsql AS $$
DECLARE
    tick bigint := CASE WHEN shardid._is_allowed('instagram')
                        THEN shardid._draw(shard_id, shardid._read_layout('instagram'))
                        ELSE shardid._refuse_layout('instagram') END;
BEGIN
    IF NOT shardid._accepts(tick, shard_id, shardid._read_layout('instagram')) THEN
        tick := shardid._redraw(tick, shard_id, shardid._read_layout('instagram'));
    END IF;
    RETURN shardid._pack(tick, shard_id, shardid._read_layout('instagram'));
END $$;

--- The next ID of a shard, in a layout
CREATE FUNCTION @extschema@.next_id(shard_id bigint, layout @extschema@.id_layout) RETURNS bigint
@native LANGUAGE c SUPPORT shardid._planner_support AS 'MODULE_PATHNAME', 'next_id_in_layout_wrapper'
@plain LANGUAGE sql AS $$
    SELECT CASE WHEN shardid._is_allowed(layout) THEN shardid._next_id(shard_id, shardid._read_layout(layout))
                ELSE shardid._refuse_layout(layout) END
$$;

--- The next ID of the shard in shardid.shard_id
CREATE FUNCTION @extschema@.next_id() RETURNS bigint
@native LANGUAGE c SUPPORT shardid._planner_support AS 'MODULE_PATHNAME', 'next_id_of_setting_wrapper'
@plain LANGUAGE plpgsql AS $$
BEGIN
    RETURN @extschema@.next_id(shardid.current_shard());
END $$;

--- The value of shardid.shard_id, or an error while it is unset
CREATE FUNCTION shardid.current_shard() RETURNS bigint STABLE PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'current_shard_wrapper'
@plain LANGUAGE plpgsql AS $$
DECLARE
    typed pg_catalog.text COLLATE pg_catalog."C" := pg_catalog.current_setting('shardid.shard_id', true);
    shard bigint := CASE WHEN typed OPERATOR(pg_catalog.~) '^[1-9][0-9]{0,8}$|^0$' THEN typed::bigint
                         WHEN typed OPERATOR(pg_catalog.<>) '' THEN shardid._read_shard_id(typed)
                         ELSE (shardid._stored()).shard_id END;
BEGIN
    IF shard IS NULL THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'shardid.shard_id is not set',
            HINT = 'Set it for the session, store it with shardid.configure, or name a shard: next_id(5).';
    END IF;
    RETURN shard;
END $$;

--- The next OTID of this database
CREATE FUNCTION @extschema@.otid_generate() RETURNS @extschema@.otid
@native LANGUAGE c SUPPORT shardid._planner_support AS 'MODULE_PATHNAME', 'otid_generate_wrapper'
@plain LANGUAGE plpgsql AS $$
DECLARE
    tick bigint;
BEGIN
    IF NOT shardid._is_writable() THEN
        RETURN @extschema@.otid_generate(pg_catalog.clock_timestamp());
    END IF;
    tick := CASE WHEN shardid._admit('otid_generate()') IS NOT NULL THEN pg_catalog.nextval(shardid._sequence(64)) END;
    IF NOT shardid._is_usable(tick, shardid._otid_packing()) THEN
        tick := shardid._raise(64, tick, shardid._otid_packing());
    END IF;
    RETURN shardid._join(tick OPERATOR(pg_catalog.>>) 20, 0::bigint,
                         (tick OPERATOR(pg_catalog.&) 65535::bigint) OPERATOR(pg_catalog.<<) 6, shardid._otid_packing())
           OPERATOR(pg_catalog.|) (shardid._random_bits() OPERATOR(pg_catalog.&) 63)::bigint;
END $$;

--- An OTID of that time with fresh random bits, as a client makes one
CREATE FUNCTION @extschema@.otid_generate(created_at timestamptz) RETURNS @extschema@.otid PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'otid_generate_at_wrapper'
@plain LANGUAGE sql AS $$
    SELECT @extschema@.otid_make(shardid._not_null('created_at', created_at),
                                 shardid._random_bits() OPERATOR(pg_catalog.&) 4194303)
$$;
