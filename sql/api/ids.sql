--- The time, shard and sequence number of an ID
CREATE FUNCTION @extschema@.id_decode(id bigint, layout @extschema@.id_layout DEFAULT 'instagram')
RETURNS @extschema@.id_parts IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'id_decode_wrapper'
@plain LANGUAGE sql AS $$
    SELECT shardid._id_decode(id, shardid._read_layout(layout))
$$;

-- Two functions and not a default, so that the usual one is compiled for its layout.
--- The time of an ID
CREATE FUNCTION @extschema@.id_time(id bigint) RETURNS timestamptz IMMUTABLE PARALLEL SAFE
@native LANGUAGE c STRICT SUPPORT shardid._planner_support AS 'MODULE_PATHNAME', 'id_time_wrapper'
-- Written out for its layout, which saves the planner reading that and inlining five functions.
@plain LANGUAGE sql AS $$
    SELECT shardid._near_timestamp((shardid._not_negative('id', id) OPERATOR(pg_catalog.>>) 23) OPERATOR(pg_catalog.+) 1314220021721)
$$;

--- The time of an ID, in a layout
CREATE FUNCTION @extschema@.id_time(id bigint, layout @extschema@.id_layout) RETURNS timestamptz IMMUTABLE PARALLEL SAFE
@native LANGUAGE c STRICT SUPPORT shardid._planner_support AS 'MODULE_PATHNAME', 'id_time_in_layout_wrapper'
@plain LANGUAGE sql AS $$
    SELECT shardid._id_time(id, shardid._read_layout(layout))
$$;

--- The shard of an ID
CREATE FUNCTION @extschema@.id_shard(id bigint, layout @extschema@.id_layout DEFAULT 'instagram') RETURNS integer
IMMUTABLE PARALLEL SAFE
@native LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'id_shard_wrapper'
@plain LANGUAGE sql AS $$
    SELECT shardid._id_shard(id, shardid._read_layout(layout))
$$;

--- The sequence number of an ID
CREATE FUNCTION @extschema@.id_sequence(id bigint, layout @extschema@.id_layout DEFAULT 'instagram') RETURNS integer
IMMUTABLE PARALLEL SAFE
@native LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'id_sequence_wrapper'
@plain LANGUAGE sql AS $$
    SELECT shardid._id_sequence(id, shardid._read_layout(layout))
$$;

--- The ID with these fields; touches no counter
CREATE FUNCTION @extschema@.id_make(
    created_at timestamptz, shard_id bigint, sequence bigint, layout @extschema@.id_layout DEFAULT 'instagram')
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'id_make_wrapper'
@plain LANGUAGE sql AS $$
    SELECT shardid._id_make(shardid._unix_ms(created_at), shard_id, sequence, shardid._read_layout(layout))
$$;

--- The lowest ID of a millisecond; saturates at both ends
CREATE FUNCTION @extschema@.id_floor(created_at timestamptz, layout @extschema@.id_layout DEFAULT 'instagram')
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c SUPPORT shardid._planner_support AS 'MODULE_PATHNAME', 'id_floor_wrapper'
@plain LANGUAGE sql AS $$
    SELECT shardid._id_floor(shardid._unix_ms(created_at), shardid._read_layout(layout))
$$;

--- An ID, as a string, with its fields
CREATE FUNCTION @extschema@.id_json(id bigint, layout @extschema@.id_layout DEFAULT 'instagram') RETURNS jsonb
IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'id_json_wrapper'
@plain LANGUAGE sql AS $$
    SELECT shardid._id_json(id, shardid._read_layout(layout))
$$;
