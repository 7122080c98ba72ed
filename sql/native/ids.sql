-- The generators are not STRICT, so that a null shard is an error and not a null key. There is no
-- next_id(id_layout): beside next_id(bigint), it would make next_id($1) ambiguous.
CREATE FUNCTION @extschema@.next_id(shard_id bigint) RETURNS bigint
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'next_id_wrapper';

CREATE FUNCTION @extschema@.next_id(shard_id bigint, layout @extschema@.id_layout) RETURNS bigint
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'next_id_in_layout_wrapper';

CREATE FUNCTION @extschema@.next_id() RETURNS bigint
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'next_id_of_setting_wrapper';

CREATE FUNCTION shardid.current_shard() RETURNS bigint
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'current_shard_wrapper';

CREATE FUNCTION @extschema@.id_decode(id bigint, layout @extschema@.id_layout DEFAULT 'instagram')
    RETURNS @extschema@.id_parts
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_decode_wrapper';

-- Two functions and not a default, so that the usual one is compiled for its layout.
CREATE FUNCTION @extschema@.id_time(id bigint) RETURNS pg_catalog.timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_time_wrapper';

CREATE FUNCTION @extschema@.id_time(id bigint, layout @extschema@.id_layout) RETURNS pg_catalog.timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_time_in_layout_wrapper';

CREATE FUNCTION @extschema@.id_shard(id bigint, layout @extschema@.id_layout DEFAULT 'instagram')
    RETURNS integer
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_shard_wrapper';

CREATE FUNCTION @extschema@.id_sequence(id bigint, layout @extschema@.id_layout DEFAULT 'instagram')
    RETURNS integer
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_sequence_wrapper';

CREATE FUNCTION @extschema@.id_make(
    created_at pg_catalog.timestamptz,
    shard_id bigint,
    sequence bigint,
    layout @extschema@.id_layout DEFAULT 'instagram') RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_make_wrapper';

CREATE FUNCTION @extschema@.id_floor(
    created_at pg_catalog.timestamptz,
    layout @extschema@.id_layout DEFAULT 'instagram') RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_floor_wrapper';

CREATE FUNCTION @extschema@.id_json(id bigint, layout @extschema@.id_layout DEFAULT 'instagram')
    RETURNS pg_catalog.jsonb
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_json_wrapper';

CREATE FUNCTION @extschema@.id_backfill(
    created_at pg_catalog.timestamptz,
    shard_id bigint,
    layout @extschema@.id_layout DEFAULT 'instagram') RETURNS bigint
    LANGUAGE c WINDOW IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_backfill_wrapper';
COMMENT ON FUNCTION @extschema@.id_backfill(pg_catalog.timestamptz, bigint, @extschema@.id_layout) IS
    'Increasing IDs for old rows; consults no counter, so give it a shard or a time that has no live IDs';

CREATE FUNCTION shardid.describe(layout @extschema@.id_layout)
    RETURNS TABLE (
        layout @extschema@.id_layout, epoch pg_catalog.timestamptz,
        time_bits integer, shard_bits integer, sequence_bits integer,
        shards bigint, ids_per_ms bigint, last_time pg_catalog.timestamptz, max_id bigint)
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp
AS $$
    -- A counter has 16 bits for the numbers of a millisecond, however wide the layout's field is.
    SELECT $1, @extschema@.id_time(0::bigint, $1), time_bits, shard_bits, sequence_bits,
           1::bigint << shard_bits, 1::bigint << least(sequence_bits, 16),
           @extschema@.id_time(max_id, $1), max_id
    FROM shardid._layout_widths($1)
$$;
