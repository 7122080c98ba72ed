--- The OTID with these fields
CREATE FUNCTION @extschema@.otid_make(created_at timestamptz, random integer) RETURNS @extschema@.otid
IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'otid_make_wrapper'
@plain LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unix_ms bigint := shardid._unix_ms(created_at);
BEGIN
    IF unix_ms NOT BETWEEN 0 AND (shardid._otid_packing()).last_ms THEN
        RETURN shardid._out_of_range('created_at', shardid._iso(unix_ms),
            format('OTIDs have times from %s to %s.', shardid._iso(0),
                shardid._iso((shardid._otid_packing()).last_ms)));
    ELSIF random NOT BETWEEN 0 AND 4194303 THEN
        RETURN shardid._out_of_range('random', random::text, 'The random part of an OTID is 0 to 4194303.');
    END IF;
    RETURN (unix_ms << 22) | random;
END $$;

--- The time of an OTID
CREATE FUNCTION @extschema@.otid_time(otid bigint) RETURNS timestamptz IMMUTABLE PARALLEL SAFE
@native LANGUAGE c STRICT SUPPORT shardid._planner_support AS 'MODULE_PATHNAME', 'otid_time_wrapper'
@plain LANGUAGE sql AS $$
    SELECT shardid._near_timestamp(shardid._not_negative('otid', otid) OPERATOR(pg_catalog.>>) 22)
$$;

--- The 22 low bits of an OTID
CREATE FUNCTION @extschema@.otid_random(otid bigint) RETURNS integer IMMUTABLE PARALLEL SAFE
@native LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'otid_random_wrapper'
@plain LANGUAGE sql AS $$
    SELECT (shardid._not_negative('otid', otid) OPERATOR(pg_catalog.&) 4194303::bigint)::integer
$$;

--- The lowest OTID of a millisecond; saturates at both ends
CREATE FUNCTION @extschema@.otid_floor(created_at timestamptz) RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c SUPPORT shardid._planner_support AS 'MODULE_PATHNAME', 'otid_floor_wrapper'
@plain LANGUAGE sql AS $$
    SELECT shardid._id_floor(shardid._unix_ms(created_at), shardid._otid_packing())
$$;

--- -1, 0 or 1 as a is below, equal to or above b
CREATE FUNCTION @extschema@.otid_cmp(a bigint, b bigint) RETURNS integer IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'otid_cmp_wrapper'
@plain LANGUAGE sql AS $$
    SELECT pg_catalog.btint8cmp(shardid._not_negative('otid', a), shardid._not_negative('otid', b))
$$;

--- The ID of the thread that this message opens
CREATE FUNCTION @extschema@.otid_thread_id(otid bigint) RETURNS text IMMUTABLE PARALLEL SAFE
@native LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'otid_thread_id_wrapper'
@plain LANGUAGE sql AS $$
    SELECT pg_catalog.textcat('root:', shardid._not_negative('otid', otid)::pg_catalog.text)
$$;
