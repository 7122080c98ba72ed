--- A layout's widths, capacity and last date
CREATE FUNCTION shardid.describe(layout @extschema@.id_layout)
RETURNS TABLE (
    layout @extschema@.id_layout, epoch timestamptz, time_bits integer, shard_bits integer, sequence_bits integer,
    shards bigint, ids_per_ms bigint, last_time timestamptz, max_id bigint) IMMUTABLE STRICT PARALLEL SAFE ROWS 1
@native LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- A counter has 16 bits for the numbers of a millisecond, however wide the layout's field is.
    SELECT $1, epoch, time_bits, shard_bits, sequence_bits, 1::bigint << shard_bits,
           1::bigint << least(sequence_bits, 16), last_time, max_id
    FROM shardid._layout_widths($1), shardid._layout_times($1)
$$
@plain LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT name::@extschema@.id_layout, shardid._timestamp(epoch_ms), time_bits, shard_bits, sequence_bits,
           max_shard + 1, max_number + 1, shardid._timestamp(last_ms), max_id
    FROM shardid._read_layout($1)
$$;

COMMENT ON OPERATOR @extschema@.= (@extschema@.id_layout, @extschema@.id_layout) IS 'Whether two layouts are the same';
COMMENT ON OPERATOR @extschema@.<> (@extschema@.id_layout, @extschema@.id_layout) IS 'Whether two layouts differ';
