--- The time, shard and sequence number of an ID
CREATE FUNCTION @extschema@.id_decode(id bigint, layout @extschema@.id_layout DEFAULT shardid.layout())
RETURNS @extschema@.id_parts IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'id_decode_wrapper'
@plain LANGUAGE sql AS $$
    SELECT shardid._id_decode(id, shardid._read_layout(layout))
$$;

-- Two functions and not a default, so that the usual one is compiled for its layout.
--- The time of an ID, or null for an old key
CREATE FUNCTION @extschema@.id_time(id bigint) RETURNS timestamptz IMMUTABLE PARALLEL SAFE
@native LANGUAGE c STRICT SUPPORT shardid._planner_support AS 'MODULE_PATHNAME', 'id_time_wrapper'
-- Written out for instagram, which saves the planner reading that and inlining five functions.
@plain LANGUAGE sql AS $$
    SELECT CASE WHEN shardid.layout()::pg_catalog.text OPERATOR(pg_catalog.<>) 'instagram'
                THEN shardid._id_time(id, shardid._read_layout(shardid.layout()))
                WHEN id OPERATOR(pg_catalog.>=) 1099511627776
                THEN shardid._near_timestamp((id OPERATOR(pg_catalog.>>) 23) OPERATOR(pg_catalog.+) 1314220021721)
                WHEN id OPERATOR(pg_catalog.<) 0 THEN shardid._near_timestamp(shardid._refuse_negative('id', id)) END
$$;

--- The time of an ID, in a layout
CREATE FUNCTION @extschema@.id_time(id bigint, layout @extschema@.id_layout) RETURNS timestamptz IMMUTABLE PARALLEL SAFE
@native LANGUAGE c STRICT SUPPORT shardid._planner_support AS 'MODULE_PATHNAME', 'id_time_in_layout_wrapper'
@plain LANGUAGE sql AS $$
    SELECT shardid._id_time(id, shardid._read_layout(layout))
$$;

--- The shard of an ID
CREATE FUNCTION @extschema@.id_shard(id bigint, layout @extschema@.id_layout DEFAULT shardid.layout())
RETURNS integer IMMUTABLE PARALLEL SAFE
@native LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'id_shard_wrapper'
@plain LANGUAGE sql AS $$
    SELECT shardid._id_shard(id, shardid._read_layout(layout))
$$;

--- The sequence number of an ID
CREATE FUNCTION @extschema@.id_sequence(id bigint, layout @extschema@.id_layout DEFAULT shardid.layout())
RETURNS integer IMMUTABLE PARALLEL SAFE
@native LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'id_sequence_wrapper'
@plain LANGUAGE sql AS $$
    SELECT shardid._id_sequence(id, shardid._read_layout(layout))
$$;

--- The ID with these fields; touches no counter
CREATE FUNCTION @extschema@.id_make(
    created_at timestamptz, shard_id bigint, sequence bigint, layout @extschema@.id_layout DEFAULT shardid.layout())
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'id_make_wrapper'
@plain LANGUAGE sql AS $$
    SELECT shardid._id_make(shardid._unix_ms(created_at), shard_id, sequence, shardid._read_layout(layout))
$$;

--- The lowest ID of a millisecond; saturates at both ends
CREATE FUNCTION @extschema@.id_floor(created_at timestamptz, layout @extschema@.id_layout DEFAULT shardid.layout())
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c SUPPORT shardid._planner_support AS 'MODULE_PATHNAME', 'id_floor_wrapper'
@plain LANGUAGE sql AS $$
    SELECT shardid._id_floor(shardid._unix_ms(created_at), shardid._read_layout(layout))
$$;

-- The planner inlines this, and drops the null from a condition. That leaves two bounds on id, and an old key meets
-- neither the condition nor its negation.
--- Whether an ID's time is from since up to, and without, until
CREATE FUNCTION @extschema@.id_during(
    id bigint, since timestamptz, until timestamptz, layout @extschema@.id_layout DEFAULT shardid.layout())
RETURNS boolean IMMUTABLE PARALLEL SAFE
@native LANGUAGE sql SUPPORT shardid._planner_support AS $$
    SELECT (id OPERATOR(pg_catalog.>=) shardid._id_bound(since, '>='::pg_catalog.text, layout)
            OR id OPERATOR(pg_catalog.<)
               shardid._id_bound('-infinity'::pg_catalog.timestamptz, '>='::pg_catalog.text, layout) AND NULL)
       AND id OPERATOR(pg_catalog.<=) shardid._id_bound(until, '<'::pg_catalog.text, layout)
$$
@plain LANGUAGE sql AS $$
    SELECT (id OPERATOR(pg_catalog.>=) shardid._first_id_from(since, shardid._read_layout(layout))
            OR id OPERATOR(pg_catalog.<) shardid._first_id(shardid._read_layout(layout)) AND NULL)
       AND id OPERATOR(pg_catalog.<=) shardid._last_id_before(until, shardid._read_layout(layout))
$$;

--- An ID, as a string, with its fields
CREATE FUNCTION @extschema@.id_json(id bigint, layout @extschema@.id_layout DEFAULT shardid.layout())
RETURNS jsonb IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'id_json_wrapper'
@plain LANGUAGE sql AS $$
    SELECT shardid._id_json(id, shardid._read_layout(layout))
$$;
