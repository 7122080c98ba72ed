-- Taking IDs apart and putting them together. Each public function only reads the layout and passes it
-- on, so that the planner, having inlined it, reads a constant layout once and not for every row.

-- The error for a number that is no ID of a layout.
CREATE FUNCTION shardid._refuse_id(id bigint, layout text, max_id bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._out_of_range('id', shardid._not_negative('id', id)::text,
        format('Layout %s has IDs 0 to %s.', layout, max_id),
                                 'Check that the ID was made with this layout.')
$$;

-- Its argument, or an error if the layout has no such ID.
CREATE FUNCTION shardid._valid_id(id bigint, layout shardid._packing) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN (id OPERATOR(pg_catalog.&) (OPERATOR(pg_catalog.~) (layout).max_id)) OPERATOR(pg_catalog.=) 0
        THEN id
                ELSE shardid._refuse_id(id, (layout).name, (layout).max_id) END
$$;

-- Its argument, or an error if the layout has no such shard.
CREATE FUNCTION shardid._valid_shard(shard_id bigint, layout shardid._packing) RETURNS integer
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF shardid._not_null('layout', layout.name) IS NOT NULL AND shardid._not_null('shard_id', shard_id) BETWEEN 0
        AND layout.max_shard THEN
        RETURN shard_id;
    END IF;
    RETURN shardid._out_of_range('shard_id', shard_id::text,
        format('This layout has shards 0 to %s.', layout.max_shard));
END $$;

-- The Unix millisecond of an ID.
CREATE FUNCTION shardid._id_ms(id bigint, layout shardid._packing) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT (shardid._valid_id(id, layout) OPERATOR(pg_catalog.>>) (layout).time_shift)
        OPERATOR(pg_catalog.+) (layout).epoch_ms
$$;

-- The lowest number that has a time. Those below it are old keys: below 2^40, and in the layout's first hour.
-- OTIDs have none.
CREATE FUNCTION shardid._first_id(layout shardid._packing) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN (layout).name OPERATOR(pg_catalog.=) '41/0/22@1970-01-01' THEN 0 ELSE pg_catalog.int8smaller(
        3600000::bigint OPERATOR(pg_catalog.<<) least((layout).time_shift, 40), 1099511627776) END
$$;

-- The first Unix millisecond that has no old keys, which is where the generators begin.
CREATE FUNCTION shardid._first_ms(layout shardid._packing) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT (layout).epoch_ms
        OPERATOR(pg_catalog.+) greatest(shardid._first_id(layout) OPERATOR(pg_catalog.>>) (layout).time_shift, 1)
$$;

-- id_time, for a layout that has been read. The last arm only raises the error.
CREATE FUNCTION shardid._id_time(id bigint, layout shardid._packing) RETURNS timestamptz
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN id OPERATOR(pg_catalog.>=) shardid._first_id(layout)
                 AND id OPERATOR(pg_catalog.<=) (layout).max_id
                THEN CASE WHEN (layout).last_ms OPERATOR(pg_catalog.<) 4294967296000
                          THEN shardid._near_timestamp(
                              (id OPERATOR(pg_catalog.>>) (layout).time_shift) OPERATOR(pg_catalog.+) (layout).epoch_ms)
                          ELSE shardid._timestamp(shardid._id_ms(id, layout)) END
                WHEN shardid._valid_id(id, layout) IS NULL THEN NULL END
$$;

-- The lowest ID whose time is not before a moment, or null if there is none.
CREATE FUNCTION shardid._first_id_from(moment timestamptz, layout shardid._packing) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unix_ms bigint := greatest(shardid._unix_ms(moment), layout.epoch_ms);
BEGIN
    IF unix_ms <= layout.last_ms AND shardid._timestamp(least(unix_ms, layout.last_ms)) < moment THEN
        unix_ms := unix_ms + 1;
    END IF;
    RETURN CASE WHEN unix_ms <= layout.last_ms
                THEN greatest((unix_ms - layout.epoch_ms) << layout.time_shift, shardid._first_id(layout)) END;
END $$;

-- The highest number that has no time from a moment on.
CREATE FUNCTION shardid._last_id_before(moment timestamptz, layout shardid._packing) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN coalesce(shardid._first_id_from(moment, layout) OPERATOR(pg_catalog.-) 1, layout.max_id);
END $$;

-- id_shard, for a layout that has been read.
CREATE FUNCTION shardid._id_shard(id bigint, layout shardid._packing) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ((shardid._valid_id(id, layout) OPERATOR(pg_catalog.>>) (layout).sequence_bits)
        OPERATOR(pg_catalog.&) (layout).max_shard)::integer
$$;

-- id_sequence, for a layout that has been read.
CREATE FUNCTION shardid._id_sequence(id bigint, layout shardid._packing) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT (shardid._valid_id(id, layout) OPERATOR(pg_catalog.&) (layout).max_sequence)::integer
$$;

-- id_decode, for a layout that has been read.
CREATE FUNCTION shardid._id_decode(id bigint, layout shardid._packing) RETURNS @extschema@.id_parts
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN (shardid._id_time(id, layout), shardid._id_shard(id, layout), shardid._id_sequence(id, layout));
END $$;

-- id_json, for a layout that has been read. The ID is a string, because JavaScript rounds numbers above 2^53.
CREATE FUNCTION shardid._id_json(id bigint, layout shardid._packing) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN pg_catalog.jsonb_build_object(
        'id', id::pg_catalog.text, 'shard_id', shardid._id_shard(id, layout),
        'created_at', shardid._iso(shardid._unix_ms(shardid._id_time(id, layout))),
        'sequence', shardid._id_sequence(id, layout));
END $$;

-- The ID with these fields, which must be in range.
CREATE FUNCTION shardid._join(unix_ms bigint, shard_id bigint, sequence bigint, layout shardid._packing) RETURNS bigint
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT (((unix_ms OPERATOR(pg_catalog.-) (layout).epoch_ms) OPERATOR(pg_catalog.<<) (layout).time_shift)
        OPERATOR(pg_catalog.|) (shard_id OPERATOR(pg_catalog.<<) (layout).sequence_bits))
            OPERATOR(pg_catalog.|) sequence
$$;

-- id_make, for a layout that has been read.
CREATE FUNCTION shardid._id_make(unix_ms bigint, shard_id bigint, sequence bigint, layout shardid._packing)
RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF unix_ms NOT BETWEEN layout.epoch_ms AND layout.last_ms THEN
        RETURN shardid._out_of_range('created_at', shardid._iso(unix_ms),
            format('This layout has times from %s to %s.', shardid._iso(layout.epoch_ms), shardid._iso(layout.last_ms)),
            'Use a layout whose epoch suits that time.');
    ELSIF shard_id NOT BETWEEN 0 AND layout.max_shard THEN
        RETURN shardid._valid_shard(shard_id, layout);
    ELSIF sequence NOT BETWEEN 0 AND layout.max_sequence THEN
        RETURN shardid._out_of_range('sequence', sequence::text,
            format('This layout has sequence numbers 0 to %s.', layout.max_sequence));
    END IF;
    RETURN shardid._join(unix_ms, shard_id, sequence, layout);
END $$;

-- id_floor, for a layout that has been read. In numeric, which cannot overflow. Unlike least and greatest, these
-- functions keep a null.
CREATE FUNCTION shardid._id_floor(unix_ms bigint, layout shardid._packing) RETURNS bigint
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT pg_catalog.numeric_smaller(
        pg_catalog.int8larger(unix_ms OPERATOR(pg_catalog.-) (layout).epoch_ms, 0::bigint)::numeric
            OPERATOR(pg_catalog.*) (1::bigint OPERATOR(pg_catalog.<<) (layout).time_shift)::numeric,
        (pg_catalog.int8smaller((layout).max_id, 9223372036854775806) OPERATOR(pg_catalog.+) 1)::numeric)::bigint
$$;
